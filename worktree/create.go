package worktree

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/sys/git"
	"github.com/overstory-go/overstory/internal/sys/layout"
	"github.com/overstory-go/overstory/internal/sys/proc"
)

// Spec is a worktree to make.
type Spec struct {
	Name   string
	Branch string // a branch that does not exist yet
	From   string // the commit to start from; "" is the project's HEAD
}

// Create makes a worktree on a new branch and prepares it. If that fails,
// neither is left. A branch or folder that was there before is refused and left
// alone.
func (m *Manager) Create(ctx context.Context, spec Spec) (_ Tree, err error) {
	if spec.Branch == "" {
		return Tree{}, fault.New(fault.Invalid, "the worktree %q needs a branch", spec.Name).Hint("set Spec.Branch to the name of a new one")
	}
	ctx, step, err := m.begin(ctx, spec.Name)
	if err != nil {
		return Tree{}, err
	}
	defer step.end(&err)
	if err := m.claimFolder(step, spec.Name); err != nil {
		return Tree{}, err
	}
	// Once begun, a step must be seen through to be undone.
	steady := context.WithoutCancel(ctx)
	head, err := m.claimBranch(steady, spec)
	if err != nil {
		return Tree{}, errors.Join(err, os.Remove(m.Path(spec.Name)))
	}
	if err := m.checkOutAndPrepare(ctx, spec.Name, spec.Branch); err != nil {
		// The set-up command may have moved the branch.
		tip, _ := m.repo.Resolve(steady, git.Branch(spec.Branch))
		return Tree{}, errors.Join(err, m.repo.DeleteRef(steady, git.Branch(spec.Branch), cmp.Or(tip, head)))
	}
	return Tree{Name: spec.Name, Path: m.Path(spec.Name), Branch: spec.Branch, Head: head}, nil
}

// Restore makes a worktree whose folder is gone again, on its branch. One that
// is still there is returned as it is.
func (m *Manager) Restore(ctx context.Context, name, branch string) (_ Tree, err error) {
	ctx, step, err := m.begin(ctx, name)
	if err != nil {
		return Tree{}, err
	}
	defer step.end(&err)
	head, err := m.repo.Resolve(ctx, git.Branch(branch))
	if err != nil {
		return Tree{}, err
	}
	if _, err := m.checkout(name); err != nil {
		if err := m.claimFolder(step, name); err != nil {
			return Tree{}, err
		}
		if err := m.checkOutAndPrepare(ctx, name, branch); err != nil {
			return Tree{}, err
		}
	}
	return Tree{Name: name, Path: m.Path(name), Branch: branch, Head: head}, nil
}

// claimFolder makes the worktree's empty folder, which proves that it is ours
// to remove.
func (m *Manager) claimFolder(s *step, name string) error {
	if err := m.makeBase(filepath.Dir(m.Path(name))); err != nil {
		return err
	}
	if exists(m.Path(name)) {
		return fault.New(fault.Duplicate, "%s exists already", m.Path(name)).
			Hint("choose another name, or remove finished worktrees with: overstory worktree clean").About(name)
	}
	if err := s.markDisposable(); err != nil {
		return err
	}
	return os.Mkdir(m.Path(name), 0o755)
}

// makeBase makes the folder that holds worktrees. One that the user chose and had
// already is theirs to ignore.
func (m *Manager) makeBase(dir string) error {
	if exists(dir) {
		return nil
	}
	if err := os.MkdirAll(dir, 0o755); err != nil || dir == m.project.Trees().Worktrees() {
		return err
	}
	return os.WriteFile(filepath.Join(dir, ignoreFile), []byte("*\n"), 0o644)
}

// claimBranch makes the branch and returns its commit. Left to git worktree
// add, a failure would not say whether the branch is ours, and starting from a
// remote branch would take the lock on the repository's configuration.
func (m *Manager) claimBranch(ctx context.Context, spec Spec) (string, error) {
	ref, from := git.Branch(spec.Branch), cmp.Or(spec.From, "HEAD")
	err := m.repo.SetRef(ctx, ref, from+"^{commit}", "", "overstory: new worktree")
	head, missing := m.repo.Resolve(ctx, ref)
	if err == nil {
		return head, missing
	}
	if missing == nil {
		return "", fault.New(fault.Duplicate, "the branch %s exists already", spec.Branch).
			Hint("choose another name, or delete it with: git branch -d %s", spec.Branch).About(spec.Branch)
	}
	if _, err := m.repo.Resolve(ctx, from); err != nil {
		return "", err
	}
	if err := m.repo.CheckRoomFor(ctx, spec.Branch); err != nil {
		return "", err
	}
	return "", fault.New(fault.Invalid, "cannot make the branch %q: %w", spec.Branch, err)
}

// checkOutAndPrepare turns a claimed folder into a prepared worktree, or removes it.
func (m *Manager) checkOutAndPrepare(ctx context.Context, name, branch string) error {
	if limit := m.options.SetupTimeout; limit > 0 {
		var cancel context.CancelFunc
		ctx, cancel = proc.WithAwakeTimeout(ctx, limit)
		defer cancel()
	}
	dir := m.Path(name)
	err := m.repo.AddWorktree(ctx, dir, branch)
	if err != nil {
		err = fmt.Errorf("cannot check out %s: %w", branch, err)
	} else if err = m.linkToProject(ctx, dir, branch); err == nil {
		err = m.Prepare(ctx, dir)
	}
	if err == nil {
		return nil
	}
	if errors.Is(ctx.Err(), context.DeadlineExceeded) && m.options.SetupTimeout > 0 {
		err = fault.New(fault.Failed, "the worktree was not ready in %s: %w", m.options.SetupTimeout, err).
			Hint("fix what hangs, or allow more time with: overstory config set merge.gateTimeout DURATION")
	}
	return errors.Join(err, m.forceRemove(context.WithoutCancel(ctx), dir))
}

// linkToProject ties a new worktree to the project, and links the folders that
// agents share, so that the same relative paths work in every worktree.
func (m *Manager) linkToProject(ctx context.Context, dir, branch string) error {
	tree, err := checkoutAt(dir)
	if err != nil {
		return err
	}
	if err := m.project.Adopt(dir); err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(tree.GitDir, branchFile), []byte(branch), 0o644); err != nil {
		return err
	}
	var links []string
	for _, shared := range []string{"specs", "agents"} {
		rel := path.Join(layout.Folder, shared)
		if !tree.isVacant(rel) {
			continue // the repository tracks its own
		}
		if err := os.MkdirAll(m.project.Path(shared), 0o755); err != nil {
			return err
		}
		if err := os.MkdirAll(tree.path(layout.Folder), 0o755); err != nil {
			return err
		}
		if err := os.Symlink(m.project.Path(shared), tree.path(rel)); err != nil {
			return err
		}
		links = append(links, rel)
	}
	return tree.hideIn(ctx, layout.Folder, links)
}
