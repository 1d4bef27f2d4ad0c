package worktree

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/base/text"
	"github.com/overstory-go/overstory/internal/sys/git"
	"github.com/overstory-go/overstory/internal/sys/stray"
)

// Work is what a worktree holds that its target does not.
type Work struct {
	Uncommitted []string // edited, staged and untracked paths
	Unlanded    bool     // HEAD or the branch has commits that the target lacks
	Head        string
}

// Inspect compares the named worktree with target, a branch or a commit.
func (m *Manager) Inspect(ctx context.Context, name, target string) (Work, error) {
	tree, err := m.checkout(name)
	if err != nil {
		return Work{}, err
	}
	tips, err := tree.tips(ctx)
	if err != nil {
		return Work{}, err
	}
	var work Work
	if len(tips) > 0 {
		work.Head = tips[0]
	}
	if work.Uncommitted, err = tree.Uncommitted(ctx); err != nil {
		return Work{}, err
	}
	work.Unlanded, err = m.anyOutside(ctx, tips, cmp.Or(target, "HEAD"))
	return work, err
}

// Commit commits all that is uncommitted in the named worktree, running the
// repository's hooks. If they turn the message down, it is tried as a
// Conventional Commit. A repository that was started in the worktree is committed
// as files. It reports false if there was nothing, and refuses if the worktree has
// left its branch.
func (m *Manager) Commit(ctx context.Context, name, message string) (committed bool, err error) {
	tree, err := m.checkout(name)
	if err != nil {
		return false, err
	}
	own, err := tree.branch(ctx)
	if err != nil {
		return false, err
	}
	if current, err := tree.CurrentBranch(ctx); err != nil {
		return false, err
	} else if current != own {
		return false, fault.New(fault.Invalid, "the worktree of %s has left its branch, and is %s", name, git.Standing(current, tree.Operation(ctx))).
			Hint("finish any rebase there, then: git switch %s", own).About(name)
	}
	return tree.CommitAll(ctx, message)
}

// Save points a new ref under refs/overstory/saved at all that the named
// worktree holds, committed or not, but for ignored files, and returns it. The
// worktree may be in any state, and stays as it is.
func (m *Manager) Save(ctx context.Context, name string) (ref string, err error) {
	tree, err := m.checkout(name)
	if err != nil {
		return "", err
	}
	tips, err := tree.tips(ctx)
	if err != nil {
		return "", err
	}
	return tree.save(ctx, name, tips, stray.Work{})
}

// strays returns the work that git status does not show, unless one of holders has it.
func (c checkout) strays(ctx context.Context, branch string, files []string, holders ...string) (stray.Work, error) {
	return stray.Find(ctx, stray.Tree{Dir: c.Top, Branch: branch, Holders: holders, Generated: c.generated(), Scope: files})
}

func (c checkout) save(ctx context.Context, name string, tips []string, strays stray.Work) (string, error) {
	extras := strays.Extras()
	extras.Commits = append(slices.Clip(tips), extras.Commits...)
	commit, err := c.SnapshotWith(ctx, c.describeEdits(ctx, name, extras), extras)
	if err != nil {
		return "", fmt.Errorf("cannot save the work of %s: %w", name, err)
	}
	return c.KeepSnapshot(ctx, git.SavedRefs+name, commit)
}

// describeEdits returns the message of the commit that saves what is uncommitted. If another
// agent takes the work over, that commit lands with it.
func (c checkout) describeEdits(ctx context.Context, name string, extras git.Extras) string {
	files, _ := c.Uncommitted(ctx) // no trouble with its words may keep work from being saved
	files = slices.Compact(slices.Sorted(slices.Values(slices.Concat(files, extras.Files, extras.Repos))))
	if len(files) == 0 {
		return "Keep the commits that " + name + " left aside"
	}
	const longest = 64 // which leaves room for a type
	subject := fmt.Sprintf("Change %d files", len(files))
	if len(files) == 1 {
		subject = "Change " + path.Base(files[0])
	}
	for shown := 1; shown <= 3; shown++ {
		if named := "Change " + text.SomeOf(files, shown); len(named) <= longest {
			subject = named
		}
	}
	return c.Wordings(ctx, "HEAD", subject+"\n\nThis is what "+name+" had not committed when its work was saved.")[0]
}

// Reset puts the named worktree and its branch at commit, with nothing
// uncommitted. If that would lose anything it is saved first, and the ref is
// returned. No git may be running in the worktree.
func (m *Manager) Reset(ctx context.Context, name, commit string) (savedRef string, err error) {
	ctx, step, err := m.begin(ctx, name)
	if err != nil {
		return "", err
	}
	defer step.end(&err)
	tree, err := m.checkout(name)
	if err != nil {
		return "", err
	}
	if commit, err = m.resolve(ctx, commit); err != nil {
		return "", err
	}
	work, err := m.Inspect(ctx, name, commit)
	if err != nil {
		return "", err
	}
	branch, err := tree.branch(ctx)
	if err != nil {
		return "", err
	}
	strays, err := tree.strays(ctx, branch, nil, commit)
	if err != nil {
		return "", err
	}
	if work.Unlanded || len(work.Uncommitted) > 0 || strays.Any() {
		tips, err := tree.tips(ctx)
		if err != nil {
			return "", err
		}
		if savedRef, err = tree.save(ctx, name, tips, strays); err != nil {
			return "", err
		}
	}
	if err := m.repo.UnlockBranch(branch); err != nil {
		return savedRef, err
	}
	if err := tree.ForceCheckout(ctx, branch, commit, strays.Hidden...); err != nil {
		return savedRef, err
	}
	return savedRef, tree.FillSubmodules(ctx, m.project.Root)
}

// tips returns the commits of HEAD and of the worktree's branch, which differ
// in a rebase. A branch that was deleted by hand has none.
func (c checkout) tips(ctx context.Context) ([]string, error) {
	branch, err := c.branch(ctx)
	if err != nil {
		return nil, err
	}
	return resolveAny(ctx, c.Repo, "HEAD", git.Branch(branch))
}

// resolveAny returns the commits of those revs that exist, each once.
func resolveAny(ctx context.Context, repo git.Repo, revs ...string) ([]string, error) {
	var commits []string
	for _, rev := range revs {
		commit, err := repo.Resolve(ctx, rev)
		if err != nil && fault.CodeOf(err) != fault.NotFound {
			return nil, err
		}
		if err == nil && !slices.Contains(commits, commit) {
			commits = append(commits, commit)
		}
	}
	return commits, nil
}

// resolve returns the commit that rev names, reading it as a branch first.
func (m *Manager) resolve(ctx context.Context, rev string) (string, error) {
	if commit, err := m.repo.Resolve(ctx, git.Branch(rev)); err == nil {
		return commit, nil
	}
	return m.repo.Resolve(ctx, rev)
}

// anyOutside reports whether one of commits is in the history of none of
// holders. A holder that does not exist holds nothing.
func (m *Manager) anyOutside(ctx context.Context, commits []string, holders ...string) (bool, error) {
	commits = slices.Clone(commits)
	for _, holder := range holders {
		if holder == "" || len(commits) == 0 {
			continue
		}
		tip, err := m.resolve(ctx, holder)
		if fault.CodeOf(err) == fault.NotFound {
			continue
		}
		commits = slices.DeleteFunc(commits, func(commit string) (held bool) {
			held = commit == tip
			if !held && err == nil {
				held, err = m.repo.Contains(ctx, tip, commit)
			}
			return held
		})
		if err != nil {
			return false, err
		}
	}
	return len(commits) > 0, nil
}
