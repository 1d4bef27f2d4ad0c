// Package scratch keeps the worktrees in which the merge queue merges, commits and runs
// gates. Each has a lock, and is kept from one use to the next, so that it need not be set
// up each time. Whatever its last user left, the next one gets it like a new clone.
package scratch

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/overstory-go/overstory/internal/sys/git"
	"github.com/overstory-go/overstory/internal/sys/layout"
	"github.com/overstory-go/overstory/internal/sys/proc"
	"github.com/overstory-go/overstory/internal/sys/safefile"
)

// Pool is a project's scratch worktrees. The fields are as in merge.Options.
type Pool struct {
	Layout layout.Layout
	Repo   git.Repo
	Now    func() time.Time

	Size    func() int // how many trees Take hands out at once
	Env     []string
	Timeout time.Duration

	Prepare     func(ctx context.Context, dir string) error
	PrepareKey  func() string
	SharedFiles []string
	Caches      []string
}

// gateTree begins the names of the trees that Take hands out.
const gateTree = "gate-"

// Take waits for one of the pool's trees.
func (p *Pool) Take(ctx context.Context) (*Tree, error) {
	if _, err := p.Layout.ClaimTrees(ctx, os.Environ()); err != nil {
		return nil, err
	}
	for pause := time.Millisecond; ; pause = min(2*pause, 50*time.Millisecond) {
		if t, err := p.TryTake(); t != nil || err != nil {
			return t, err
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(pause):
		}
	}
}

// TryTake takes another tree for someone who has one, or returns nil if all are in use.
// The first that is free is the likeliest to be set up already.
func (p *Pool) TryTake() (*Tree, error) {
	for i := range max(1, p.Size()) {
		if t, err := p.TryNamed(fmt.Sprint(gateTree, i+1)); t != nil || err != nil {
			return t, err
		}
	}
	return nil, nil
}

// TryNamed takes a tree by its name, which need not be one of the pool's own, or returns
// nil if it is in use.
func (p *Pool) TryNamed(name string) (*Tree, error) {
	lock, err := safefile.TryAcquire(p.lock(name))
	if lock == nil {
		return nil, err
	}
	bench := git.Bench{Repo: git.Repo{Dir: p.dir(name)}, Mark: p.Layout.MergeMark(name)}
	return &Tree{Bench: bench, Name: name, pool: p, lock: lock}, nil
}

// EndLeftovers ends what a killed process has left running in the pool's trees. Some of
// them may not be used again for a long time.
func (p *Pool) EndLeftovers(ctx context.Context) error {
	entries, _ := os.ReadDir(p.Layout.Trees().Scratch()) // without it, nothing runs there
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), gateTree) {
			continue
		}
		t, err := p.TryNamed(entry.Name())
		if t != nil {
			err = t.Open(ctx)
			t.Release()
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (p *Pool) lock(name string) string { return p.Layout.Lock("scratch-" + name) }

// oldPlace returns the folder in the checkout where earlier versions kept the trees.
func (p *Pool) oldPlace() string { return p.Layout.Path("scratch") }

// dir returns where the named tree is. One in the old place may hold what an interrupted
// resolver wrote, and so counts until it is cleared away.
func (p *Pool) dir(name string) string {
	if old := filepath.Join(p.oldPlace(), name); safefile.Exists(old) {
		return old
	}
	return filepath.Join(p.Layout.Trees().Scratch(), name)
}

// ClearOldPlace removes the trees in the old place that are not in use. The caller has
// saved what they hold, and has the lock of the one named held.
func (p *Pool) ClearOldPlace(ctx context.Context, held string) error {
	entries, _ := os.ReadDir(p.oldPlace()) // most projects have none
	for _, entry := range entries {
		if !entry.IsDir() {
			continue
		}
		if entry.Name() != held && safefile.Held(p.lock(entry.Name())) {
			return nil
		}
		if err := proc.EndMarked(ctx, p.Layout.MergeMark(entry.Name())); err != nil {
			return err
		}
		if err := p.Repo.ScrapWorktree(safefile.Resolve(filepath.Join(p.oldPlace(), entry.Name()))); err != nil {
			return err
		}
	}
	return os.RemoveAll(p.oldPlace())
}
