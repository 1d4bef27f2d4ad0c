package worktree

import (
	"context"
	"errors"
	"os"

	"github.com/overstory-go/overstory/internal/exec/sandbox"
	"github.com/overstory-go/overstory/internal/sys/git"
	"github.com/overstory-go/overstory/internal/sys/proc"
	"github.com/overstory-go/overstory/internal/sys/safefile"
)

// step is the right to change one worktree. It keeps a note while it lasts, so
// that if its process is killed, the next one knows what to clear away.
type step struct {
	lock *safefile.Lock
	note string

	unlinkIfGone func() error
}

// scrapNote says that the folder is half made or half removed, and holds no work.
const scrapNote = "scrap"

// begin waits for the right to change the named worktree. What is started under
// the context that it returns is marked, and does not outlive a crash for long.
func (m *Manager) begin(ctx context.Context, name string) (context.Context, *step, error) {
	if err := checkName(name); err != nil {
		return nil, nil, err
	}
	if m.base == "" {
		if _, err := m.project.ClaimTrees(ctx, os.Environ()); err != nil {
			return nil, nil, err
		}
	}
	lock, err := safefile.Acquire(ctx, m.project.Lock("worktree-"+name))
	if err != nil {
		return nil, nil, err
	}
	s := &step{lock, m.project.Lock("step-" + name), func() error { return m.unlinkIfGone(name) }}
	mark := "OVERSTORY_STEP=" + m.project.ID() + "/" + name
	if left, missing := os.ReadFile(s.note); missing == nil {
		err = proc.EndMarked(ctx, mark)
		if err == nil && string(left) == scrapNote {
			err = m.forceRemove(ctx, m.Path(name))
		}
	}
	if err == nil {
		err = sandbox.StateOf(m.project, m.Path(name)).Collect(ctx)
	}
	if err == nil {
		err = os.WriteFile(s.note, nil, 0o600)
	}
	if err != nil {
		lock.Release()
		return nil, nil, err
	}
	return proc.WithMark(ctx, mark), s, nil
}

// markDisposable notes that until the step ends, the folder holds nothing to keep.
func (s *step) markDisposable() error { return os.WriteFile(s.note, []byte(scrapNote), 0o600) }

// end gives the right up. A note that stayed would have the next step scrap a
// worktree that is in use, so failing to remove it fails this one.
func (s *step) end(err *error) {
	*err = errors.Join(*err, os.Remove(s.note), s.unlinkIfGone())
	s.lock.Release()
}

// unlinkIfGone sees to it that no link, and nothing of the sandbox's, outlives its worktree.
func (m *Manager) unlinkIfGone(name string) error {
	if exists(m.Path(name)) {
		return nil
	}
	return errors.Join(m.project.UnlinkTree(name), sandbox.StateOf(m.project, m.Path(name)).Remove())
}

// forceRemove removes a folder that holds no work and git's record of it, in whatever
// state they are.
func (m *Manager) forceRemove(ctx context.Context, dir string) error {
	if err := m.repo.ScrapWorktree(dir); err != nil {
		return err
	}
	return m.tidyIgnores(ctx)
}

// tidyIgnores drops the ignore rules that no worktree needs any longer.
func (m *Manager) tidyIgnores(ctx context.Context) error {
	home, err := git.Find(m.project.Root)
	if err != nil {
		return err
	}
	return unhide(ctx, home.CommonDir)
}
