package git

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/overstory-go/overstory/internal/sys/proc"
	"github.com/overstory-go/overstory/internal/sys/safefile"
)

// filledRefs holds, in a submodule, the commits that we checked out, to tell
// them from commits made there.
const filledRefs = "refs/overstory/filled"

// FillSubmodules checks out every submodule, however deep, at the commit that
// is recorded for it, discarding edits. Those that the checkout at source has
// are cloned from there, which needs no network and finds unpushed commits.
func (r Repo) FillSubmodules(ctx context.Context, source string) error {
	if _, err := os.Stat(filepath.Join(r.Dir, ".gitmodules")); err != nil {
		return nil
	}
	entries, err := r.list(ctx, "config", "-z", "--file=.gitmodules", "--get-regexp", `^submodule\..*\.path$`)
	if err != nil && proc.ExitCode(err) != 1 {
		return err
	}
	paths := make([]string, len(entries))
	for i, entry := range entries {
		var key string
		key, paths[i], _ = strings.Cut(entry, "\n")
		r.cloneSubmoduleFrom(ctx, strings.TrimSuffix(key, ".path"), paths[i], source)
	}
	if err := r.runContended(ctx, "submodule", "--quiet", "update", "--init", "--force", "--no-recommend-shallow"); err != nil {
		return err
	}
	for _, path := range paths {
		if inner := (Repo{filepath.Join(r.Dir, path)}); filepath.IsLocal(path) && isRepo(inner.Dir) {
			if err := inner.finishSubmodule(ctx, filepath.Join(source, path)); err != nil {
				return err
			}
		}
	}
	return nil
}

// cloneSubmoduleFrom clones a submodule from source if it can. What it cannot do
// is left to the update from the submodule's own address, which reports why.
func (r Repo) cloneSubmoduleFrom(ctx context.Context, section, path, source string) {
	from, to := filepath.Join(source, path), filepath.Join(r.Dir, path)
	if !filepath.IsLocal(path) || !isRepo(from) || isRepo(to) {
		return
	}
	_, _ = r.run(ctx, "-c", "protocol.file.allow=always", "-c", section+".url="+from, "-c", section+".active=true",
		"--literal-pathspecs", "submodule", "--quiet", "update", "--no-recommend-shallow", "--", path)
	if url, err := (Repo{from}).run(ctx, "config", "remote.origin.url"); err == nil && isRepo(to) {
		_, _ = Repo{to}.run(ctx, "config", "remote.origin.url", url)
	}
}

func (r Repo) finishSubmodule(ctx context.Context, source string) error {
	head, err := r.Resolve(ctx, "HEAD")
	if err != nil {
		return err
	}
	if _, err := r.Keep(ctx, filledRefs, head); err != nil {
		return err
	}
	if _, err := r.run(ctx, "clean", "-ffdq"); err != nil {
		return err
	}
	return r.FillSubmodules(ctx, source)
}

// Nested returns the paths of the repositories directly inside this one:
// submodules that are checked out, and clones that are not ignored.
func (r Repo) Nested(ctx context.Context) ([]string, error) {
	entries, err := r.list(ctx, "ls-files", "-z", "--stage", "--others", "--exclude-standard")
	var paths []string
	for _, entry := range entries {
		// Git does not look into an untracked repository, and lists its folder.
		path, ok := strings.CutSuffix(entry, "/")
		if strings.HasPrefix(entry, "160000 ") {
			_, path, ok = strings.Cut(entry, "\t")
		}
		if ok && isRepo(filepath.Join(r.Dir, path)) {
			paths = append(paths, path)
		}
	}
	return slices.Compact(paths), err
}

// HasNestedCommits reports whether a repository inside this one, however deep,
// has commits that exist nowhere else.
func (r Repo) HasNestedCommits(ctx context.Context) (bool, error) {
	paths, err := r.Nested(ctx)
	for _, path := range paths {
		inner := Repo{filepath.Join(r.Dir, path)}
		if has, err := inner.HasOwnCommits(ctx); err != nil || has {
			return has, err
		}
	}
	return false, err
}

// HasOwnCommits reports whether this repository, or one inside it, has commits that
// exist nowhere else.
func (r Repo) HasOwnCommits(ctx context.Context) (bool, error) {
	if here, err := Find(r.Dir); err != nil || here.Top != safefile.Resolve(r.Dir) {
		return false, err // its .git is none, and git would answer for the one around it
	}
	if own, err := r.ownCommits(ctx); err != nil || len(own) > 0 {
		return err == nil, err
	}
	return r.HasNestedCommits(ctx)
}

// ownCommits returns the tips of the commits that were made in this clone and
// never pushed. The reflog has those that git submodule update has moved away from.
func (r Repo) ownCommits(ctx context.Context) ([]string, error) {
	args := []string{"rev-list", "--parents", "--all", "--reflog", "--not", "--remotes", "--glob=" + filledRefs}
	if r.hasRemote(ctx) {
		args = append(args, "--tags") // which came from there
	}
	out, err := r.run(ctx, args...)
	var tips []string
	isParent := map[string]bool{}
	for line := range strings.Lines(out) {
		ids := strings.Fields(line)
		tips = append(tips, ids[0])
		for _, parent := range ids[1:] {
			isParent[parent] = true
		}
	}
	return slices.DeleteFunc(tips, func(id string) bool { return isParent[id] }), err
}

func isRepo(dir string) bool {
	_, err := os.Lstat(filepath.Join(dir, ".git"))
	return err == nil
}

// FillLFS replaces the pointers of Git LFS with the files that this repository
// has, where the checkout did not. Without the program it does nothing: a
// checkout that required it has failed already.
func (r Repo) FillLFS(ctx context.Context) error {
	if !r.UsesLFS() || !proc.Installed("git-lfs") {
		return nil
	}
	return r.runContended(ctx, "lfs", "checkout")
}

// UsesLFS reports whether the checkout keeps files in Git LFS.
func (r Repo) UsesLFS() bool { return r.usesFilter("lfs") }

func (r Repo) usesFilter(name string) bool {
	attributes, _ := os.ReadFile(filepath.Join(r.Dir, ".gitattributes")) // most repositories have none
	return strings.Contains(string(attributes), "filter="+name)
}
