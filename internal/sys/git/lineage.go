package git

import (
	"context"
	"strings"

	"github.com/overstory-go/overstory/internal/base/fault"
)

// Span is a stretch of history.
type Span struct {
	Commits  []string // newest first
	Boundary []string // their parents outside it
}

// Span returns the commits that one of tips has and none of others. A commit that no
// longer exists is passed over.
func (r Repo) Span(ctx context.Context, tips, others []string) (span Span, err error) {
	revs := strings.Join(tips, "\n") + "\n"
	for _, other := range others {
		revs += "^" + other + "\n"
	}
	out, err := r.output(ctx, call{args: []string{"rev-list", "--boundary", "--topo-order", "--ignore-missing", "--stdin"}, stdin: strings.NewReader(revs)})
	for line := range strings.FieldsSeq(string(out)) {
		if parent, outside := strings.CutPrefix(line, "-"); outside {
			span.Boundary = append(span.Boundary, parent)
		} else {
			span.Commits = append(span.Commits, line)
		}
	}
	return span, err
}

// Unshared returns the commits of a branch's head that none of others has, nor any tag,
// remote's branch or other branch but an agent's.
func (r Repo) Unshared(ctx context.Context, branch, head string, others []string) ([]string, error) {
	out, err := r.output(ctx, call{
		args:  []string{"rev-list", head, "--stdin", "--not", "--tags", "--remotes", "--exclude=overstory/*", "--exclude=" + branch, "--branches"},
		stdin: strings.NewReader("^" + strings.Join(others, "\n^") + "\n"),
	})
	return strings.Fields(string(out)), err
}

// Newest returns those of commits that are in the history of no other.
func (r Repo) Newest(ctx context.Context, commits []string) ([]string, error) {
	if len(commits) < 2 {
		return commits, nil
	}
	out, err := r.run(ctx, append([]string{"merge-base", "--independent"}, commits...)...)
	return strings.Fields(out), err
}

// Move is an entry of a reflog.
type Move struct {
	To  string
	Why string // such as "commit: Add a" or "reset: moving to main"
}

// Committed reports whether git commit made the move.
func (m Move) Committed() bool { return strings.HasPrefix(m.Why, "commit") }

// Made reports whether the move was to a commit that it made, rather than to one that
// was there already.
func (m Move) Made() bool {
	action, detail, _ := strings.Cut(m.Why, ": ")
	switch {
	case m.Committed():
		return true
	case action == "", action == "reset", action == "checkout", action == "branch", m.Why == NewWorktree:
		return false
	case strings.HasSuffix(action, "(start)"), strings.HasPrefix(detail, "returning to "): // of a rebase
		return false
	}
	return !strings.HasPrefix(strings.ToLower(detail), "fast-forward") && !strings.HasSuffix(detail, " onto "+m.To)
}

// NewWorktree is what the reflog says of a branch that was made for a worktree.
const NewWorktree = "overstory: new worktree"

// Reflog returns where a ref has been, newest first. It is empty for one that is gone,
// and in a repository that keeps no reflogs.
func (r Repo) Reflog(ctx context.Context, ref string) (moves []Move, err error) {
	if _, exists, err := fault.Found(r.Resolve(ctx, ref)); !exists {
		return nil, err
	}
	entries, err := r.list(ctx, "log", "--walk-reflogs", "-z", "--no-show-signature", "--format=%H %gs", ref, "--")
	for _, entry := range entries {
		to, why, _ := strings.Cut(entry, " ")
		moves = append(moves, Move{to, why})
	}
	return moves, err
}

// RefsBetween returns the branches, tags, remote branches and stash whose history has
// one of with and none of without, each with its commit.
func (r Repo) RefsBetween(ctx context.Context, with, without []string) (map[string]string, error) {
	args := []string{"for-each-ref", "--format=%(objectname) %(refname)"}
	for _, commit := range with {
		args = append(args, "--contains="+commit)
	}
	for _, commit := range without {
		args = append(args, "--no-contains="+commit)
	}
	out, err := r.run(ctx, append(args, "refs/heads", "refs/tags", "refs/remotes", "refs/stash")...)
	refs := map[string]string{}
	for line := range strings.Lines(out) {
		commit, ref, _ := strings.Cut(strings.TrimSpace(line), " ")
		refs[ref] = commit
	}
	return refs, err
}
