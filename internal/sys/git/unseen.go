package git

import (
	"context"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// This file finds the files in a worktree that git status does not show.

// Ignored returns the untracked paths that an ignore rule names. A folder is one
// entry that ends in a slash.
func (r Repo) Ignored(ctx context.Context) (paths []string, err error) {
	entries, err := r.list(ctx, "status", "--porcelain", "-z", "--no-renames", "--untracked-files=all", "--ignored=matching", "--ignore-submodules=all")
	for _, entry := range entries {
		if name, ok := strings.CutPrefix(entry, "!! "); ok {
			paths = append(paths, name)
		}
	}
	return paths, err
}

// Index is what a checkout tracks.
type Index struct {
	repo  Repo
	Files []string
	// unwatched has the blobs of the files marked skip-worktree or assume-unchanged.
	unwatched map[string]string
}

// Index reads the index.
func (r Repo) Index(ctx context.Context) (Index, error) {
	index := Index{repo: r, unwatched: map[string]string{}}
	entries, err := r.list(ctx, "ls-files", "-z", "-v", "--stage")
	for _, entry := range entries {
		info, name, _ := strings.Cut(entry, "\t")
		fields := strings.Fields(info)
		tag, blob := fields[0], Blob{fields[1], fields[2]}
		index.Files = append(index.Files, name)
		if blob.Regular() && (tag == "S" || tag == strings.ToLower(tag)) {
			index.unwatched[name] = blob.ID
		}
	}
	return index, err
}

// HiddenEdits returns the edited files that git has been told not to look at.
func (x Index) HiddenEdits(ctx context.Context) (edited []string, err error) {
	present := slices.DeleteFunc(slices.Sorted(maps.Keys(x.unwatched)), func(name string) bool {
		info, err := os.Lstat(filepath.Join(x.repo.Dir, name))
		return err != nil || !info.Mode().IsRegular()
	})
	const fitsACommandLine = 500
	for names := range slices.Chunk(present, fitsACommandLine) {
		out, err := x.repo.run(ctx, append([]string{"hash-object", "--"}, names...)...)
		if err != nil {
			return nil, err
		}
		for i, id := range strings.Fields(out) {
			if id != x.unwatched[names[i]] {
				edited = append(edited, names[i])
			}
		}
	}
	return edited, nil
}

// Repos returns the folders with tracked files that are repositories as well.
func (x Index) Repos() (repos []string) {
	seen := map[string]bool{".": true}
	for _, file := range x.Files {
		for dir := path.Dir(file); !seen[dir]; dir = path.Dir(dir) {
			seen[dir] = true
			if isRepo(filepath.Join(x.repo.Dir, dir)) {
				repos = append(repos, dir)
			}
		}
	}
	return repos
}
