package scratch

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"

	"github.com/overstory-go/overstory/internal/sys/git"
	"github.com/overstory-go/overstory/internal/sys/proc"
	"github.com/overstory-go/overstory/internal/sys/safefile"
)

// Tree is a scratch worktree, and the lock on it.
type Tree struct {
	git.Bench
	Name string

	pool     *Pool
	lock     *safefile.Lock
	opened   bool
	at       string // the commit that it is a clean checkout of, if any
	prepared preparation
}

// Release gives the tree up. It may be called twice.
func (t *Tree) Release() { t.lock.Release() }

// Touch says that its files are about to be changed, so that the next checkout puts them back.
func (t *Tree) Touch() { t.at = "" }

// Open ends what an earlier user left running, and reads what it left in place.
func (t *Tree) Open(ctx context.Context) error {
	if t.opened {
		return nil
	}
	t.opened = true
	if gitDir, err := t.GitDir(); err == nil {
		var p preparation
		if data, err := os.ReadFile(filepath.Join(gitDir, preparationFile)); err == nil && json.Unmarshal(data, &p) == nil {
			t.prepared, t.Keep = p, p.Left
		}
	}
	return proc.EndMarked(ctx, t.Mark)
}

// Checkout makes the worktree a clean checkout of commit, making it anew if it
// is missing or damaged.
func (t *Tree) Checkout(ctx context.Context, commit string) error {
	if err := t.Open(ctx); err != nil || t.at == commit {
		return err
	}
	t.at = ""
	err := t.Reset(ctx, commit)
	if err != nil && ctx.Err() == nil {
		t.prepared, t.Keep = preparation{}, nil
		err = t.Rebuild(ctx, t.pool.Repo, commit)
		if err == nil {
			err = t.Reset(ctx, commit)
		}
	}
	if err != nil {
		return err
	}
	t.at = commit
	if t.prepared.Commit != "" {
		return nil
	}
	return t.pool.Layout.Adopt(t.Dir)
}

// Merge merges source into onto. It is done here so that onto's own attributes
// decide how each file is merged.
func (t *Tree) Merge(ctx context.Context, onto, source string) (git.Merged, error) {
	if err := t.Checkout(ctx, onto); err != nil {
		return git.Merged{}, err
	}
	return t.MergeTrees(ctx, onto, source)
}

// CheckoutWithFirstSetUp is Checkout, after a first set-up if there has been none.
func (t *Tree) CheckoutWithFirstSetUp(ctx context.Context, commit string) error {
	if err := t.Checkout(ctx, commit); err != nil || t.prepared.Commit != "" {
		return err
	}
	return t.readyIfPossible(ctx, commit)
}

// readyIfPossible is Ready, or only Checkout if set-up fails: the change in hand may be
// what mends that, and the gate will tell.
func (t *Tree) readyIfPossible(ctx context.Context, commit string) error {
	if err := t.Ready(ctx, commit); !errors.Is(err, errUnprepared) {
		return err
	}
	return t.Checkout(ctx, commit)
}
