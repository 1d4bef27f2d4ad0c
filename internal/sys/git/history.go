package git

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"

	gogit "github.com/go-git/go-git/v5"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/object"

	"github.com/overstory-go/overstory/internal/base/fault"
)

// Contains reports whether commit is tip or one of its ancestors, which one that
// no longer exists is not. This and MergeBase ask git, whose commit graph spares
// a walk of the whole history.
func (r Repo) Contains(ctx context.Context, tip, commit string) (bool, error) {
	there, err := r.runYesNo(ctx, "merge-base", "--is-ancestor", commit, tip)
	if err != nil {
		if _, gone := r.Resolve(ctx, commit); fault.CodeOf(gone) == fault.NotFound {
			return false, nil
		}
	}
	return there, err
}

// MergeBase returns the commit where the history of a parts from that of all others.
func (r Repo) MergeBase(ctx context.Context, a string, others ...string) (string, error) {
	return r.run(ctx, append([]string{"merge-base", a}, others...)...)
}

// Changed returns, sorted, the paths whose content, mode or kind differs
// between two commits, given by id. A rename counts as both of its names.
func (r Repo) Changed(ctx context.Context, from, to string) ([]string, error) {
	if paths, ok := inProcess(r, func(repo *gogit.Repository) ([]string, error) {
		before, err := treeOf(repo, from)
		if err != nil {
			return nil, err
		}
		after, err := treeOf(repo, to)
		if err != nil {
			return nil, err
		}
		changes, err := object.DiffTreeContext(ctx, before, after)
		names := map[string]bool{}
		for _, change := range changes {
			names[change.From.Name], names[change.To.Name] = true, true
		}
		delete(names, "")
		return slices.Sorted(maps.Keys(names)), err
	}); ok {
		return paths, nil
	}
	return r.list(ctx, "diff-tree", "-r", "-z", "--name-only", "--no-renames", "--ignore-submodules=none", from, to)
}

func treeOf(repo *gogit.Repository, sha string) (*object.Tree, error) {
	commit, err := repo.CommitObject(plumbing.NewHash(sha))
	if err != nil {
		return nil, err
	}
	return commit.Tree()
}

// DiffStat returns how much each file differs between two commits, as text.
func (r Repo) DiffStat(ctx context.Context, from, to string) (string, error) {
	return r.run(ctx, "diff-tree", "-r", "--stat", "--find-renames", from, to)
}

// Patch returns the change between two commits as a unified diff.
func (r Repo) Patch(ctx context.Context, from, to string) (string, error) {
	return r.run(ctx, "diff-tree", "-p", "-M", from, to)
}

// Messages returns, newest first, the messages of at most limit first-parent
// commits after base and up to tip. With paths, only of those that touch one.
func (r Repo) Messages(ctx context.Context, base, tip string, limit int, paths ...string) ([]string, error) {
	args := []string{"log", "-z", "--first-parent", "--no-show-signature", "--format=%B", "-n", strconv.Itoa(limit), base + ".." + tip, "--"}
	for _, path := range paths {
		args = append(args, ":(top,literal)"+path)
	}
	return r.list(ctx, args...)
}

// Commit is a commit and the first line of its message.
type Commit struct {
	SHA     string `json:"sha"`
	Subject string `json:"subject"`
}

// Commits returns the commits that tip has and base lacks, newest first.
func (r Repo) Commits(ctx context.Context, base, tip string) ([]Commit, error) {
	out, err := r.run(ctx, "rev-list", "--no-commit-header", "--format=%H %<(200,trunc)%s", base+".."+tip, "--")
	commits := []Commit{}
	for line := range strings.Lines(out) {
		sha, subject, _ := strings.Cut(strings.TrimSpace(line), " ")
		commits = append(commits, Commit{sha, subject})
	}
	return commits, err
}
