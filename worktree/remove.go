package worktree

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/base/text"
	"github.com/overstory-go/overstory/internal/sys/git"
)

// CodeHasWork is the code of the error with which Remove refuses to drop work.
// The error's ErrorCode method returns it.
const CodeHasWork = "has_work"

// Removal is a worktree to remove, with its branch.
type Removal struct {
	Name   string
	Branch string // "" is the one that the worktree was made for
	Target string // the branch that its work is meant for; "" is the project's HEAD
	// Landed is a commit of the branch that is known to have landed though the
	// target's history lacks it, as after a squash.
	Landed string
	// Force saves uncommitted and unlanded work to a ref instead of refusing.
	Force bool
}

// Removed says what became of a worktree's work.
type Removed struct {
	Branch string // the branch that was deleted, if one was
	Saved  string // the ref that holds the work, if there was any
	Head   string // where the branch was
}

// Remove removes a worktree and its branch, or whichever of them is left. The
// branch stays if it is the target or is checked out elsewhere. A folder that
// git will not remove, such as a locked one, stays too, and is an error.
//
// Work that git status does not show is saved to a ref, with or without Force:
// ignored files that are not dependencies or build output, edits that git was told
// to overlook, and commits made on a detached HEAD or in a repository inside.
func (m *Manager) Remove(ctx context.Context, r Removal) (Removed, error) {
	return m.RemoveWithScope(ctx, r, nil)
}

// RemoveWithScope is Remove for the worktree of a task that names its files. Ignored
// ones among those are saved even if they look like build output.
func (m *Manager) RemoveWithScope(ctx context.Context, r Removal, files []string) (_ Removed, err error) {
	ctx, step, err := m.begin(ctx, r.Name)
	if err != nil {
		return Removed{}, err
	}
	defer step.end(&err)
	left, err := m.findLeftovers(ctx, r)
	if err != nil {
		return Removed{}, err
	}
	ctx = context.WithoutCancel(ctx) // half a worktree is of use to nobody
	removed := Removed{Head: left.branchTip}
	if removed.Saved, err = m.saveOrRefuse(ctx, r, left, files); err != nil {
		return Removed{}, err
	}
	if left.registered {
		// Git calls any tree with submodules unclean, but we have looked.
		force := left.tree != nil && (r.Force || exists(filepath.Join(left.tree.GitDir, "modules")) || exists(left.tree.path(".gitmodules")))
		if err := m.removeWithGit(ctx, step, m.Path(r.Name), force); err != nil {
			return removed, fmt.Errorf("cannot remove the worktree of %s: %w", r.Name, err)
		}
	}
	if left.branchInUse {
		return removed, nil
	}
	if err := m.repo.UnlockBranch(left.branch); err != nil || left.branchTip == "" {
		return removed, err
	}
	if err := m.repo.DeleteRef(ctx, git.Branch(left.branch), left.branchTip); err != nil {
		return removed, err
	}
	removed.Branch = left.branch
	return removed, nil
}

// leftovers is what is left of a worktree and its branch.
type leftovers struct {
	tree        *checkout // nil if the folder is gone
	registered  bool      // git has a record of it
	branch      string
	branchTip   string // "" if the branch is gone
	branchInUse bool
	tips        []string // the commits of HEAD and the branch
}

func (m *Manager) findLeftovers(ctx context.Context, r Removal) (leftovers, error) {
	dir := m.Path(r.Name)
	left := leftovers{branch: r.Branch}
	if tree, err := m.checkout(r.Name); err == nil {
		own, err := tree.branch(ctx)
		if err != nil {
			return left, err
		}
		left.tree, left.branch = &tree, cmp.Or(r.Branch, own)
	} else if exists(dir) {
		return left, fault.New(fault.Invalid, "git does not know %s as a worktree", dir).
			Hint("take what you need from it, and delete it yourself").About(r.Name)
	}
	all, err := m.repo.Worktrees(ctx)
	if err != nil {
		return left, err
	}
	if i := slices.IndexFunc(all, func(tree git.Worktree) bool { return tree.Path == dir }); i >= 0 {
		left.registered, left.branch = true, cmp.Or(left.branch, all[i].Branch)
		if strings.Trim(all[i].Head, "0") != "" {
			left.tips = append(left.tips, all[i].Head)
		}
	} else if left.tree != nil {
		return left, fault.New(fault.Invalid, "git has lost track of %s", dir).Hint("run there: git worktree repair").About(r.Name)
	}
	left.branchInUse = left.branch == r.Target ||
		slices.ContainsFunc(all, func(tree git.Worktree) bool { return tree.Branch == left.branch && tree.Path != dir })
	tips, err := resolveAny(ctx, m.repo, git.Branch(left.branch))
	if len(tips) > 0 {
		left.branchTip = tips[0]
		left.tips = slices.Compact(append(left.tips, tips...))
	}
	return left, err
}

// saveOrRefuse refuses to drop work or, with Force, saves it and returns the ref.
func (m *Manager) saveOrRefuse(ctx context.Context, r Removal, left leftovers, files []string) (string, error) {
	target := cmp.Or(r.Target, "HEAD")
	unlanded, err := m.anyOutside(ctx, left.tips, r.Landed, target)
	if err != nil {
		return "", err
	}
	var uncommitted []string
	if left.tree != nil {
		if uncommitted, err = left.tree.Uncommitted(ctx); err != nil {
			return "", err
		}
	}
	switch {
	case !r.Force && len(uncommitted) > 0:
		return "", hasWorkFault(r.Name, "uncommitted changes to "+text.SomeOf(uncommitted, 5))
	case !r.Force && unlanded:
		return "", hasWorkFault(r.Name, "commits that are not on "+target)
	}
	tip, _ := m.resolve(ctx, target) // a target that has gone holds nothing
	if left.tree == nil {
		return m.saveWithoutFolder(ctx, r, left, unlanded, tip)
	}
	strays, err := left.tree.strays(ctx, left.branch, files, r.Landed, tip)
	if err != nil {
		return "", err
	}
	if !unlanded && len(uncommitted) == 0 && !strays.Any() {
		// Landing takes a submodule's commit id along, but not the commit.
		if has, err := left.tree.HasNestedCommits(ctx); !has {
			return "", err
		}
	}
	return left.tree.save(ctx, r.Name, left.tips, strays)
}

// saveWithoutFolder saves the commits that git remembers of a worktree whose folder is gone.
func (m *Manager) saveWithoutFolder(ctx context.Context, r Removal, left leftovers, unlanded bool, target string) (string, error) {
	home, err := git.Find(m.project.Root)
	if err != nil {
		return "", err
	}
	var commits []string
	if record := home.Records()[m.Path(r.Name)]; record != "" {
		commits = slices.DeleteFunc(record.LeftBehind(ctx, left.branch), func(commit string) bool {
			return m.repo.AnyHas(ctx, []string{left.branchTip, r.Landed, target}, commit)
		})
	}
	if unlanded {
		commits = append(commits, left.tips...)
	}
	return m.saveCommits(ctx, r.Name, commits)
}

// saveCommits gives each commit a ref, and returns the last.
func (m *Manager) saveCommits(ctx context.Context, name string, commits []string) (ref string, err error) {
	for _, commit := range commits {
		if ref, err = m.repo.Keep(ctx, git.SavedRefs+name, commit); err != nil {
			break
		}
	}
	return ref, err
}

func hasWorkFault(name, work string) error {
	return fault.New(CodeHasWork, "%s has %s", name, work).
		Hint("land the work, or save it to a ref and remove the worktree with: overstory worktree clean --force").About(name)
}

// removeWithGit has git remove a worktree whose work is safe. What git refuses stays.
func (m *Manager) removeWithGit(ctx context.Context, s *step, dir string, force bool) error {
	if err := s.markDisposable(); err != nil {
		return err
	}
	if err := m.repo.RemoveWorktree(ctx, dir, force); git.Killed(err) {
		return m.forceRemove(ctx, dir)
	} else if err != nil {
		return err
	}
	return m.tidyIgnores(ctx)
}
