package merge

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

// landingScratch is where batches are merged and gated. Its lock is the right
// to move a target.
const landingScratch = "landing"

// scratch is a worktree of the queue's own, and the lock on it. It is kept from
// one use to the next, so that it need not be set up each time.
type scratch struct {
	git.Bench
	q    *Queue
	name string
	lock *safefile.Lock

	opened   bool
	at       string // the commit that it is a clean checkout of, if any
	prepared preparation
}

func (q *Queue) scratchLock(name string) string { return q.layout.Lock("scratch-" + name) }

func (q *Queue) scratchUnder(lock *safefile.Lock, name string) *scratch {
	bench := git.Bench{Repo: git.Repo{Dir: q.scratchDir(name)}, Mark: q.layout.MergeMark(name)}
	return &scratch{Bench: bench, q: q, name: name, lock: lock}
}

// tryScratch takes a scratch worktree, or returns nil if it is in use.
func (q *Queue) tryScratch(name string) (*scratch, error) {
	lock, err := safefile.TryAcquire(q.scratchLock(name))
	if lock == nil {
		return nil, err
	}
	return q.scratchUnder(lock, name), nil
}

// withLandingLock waits until no other landing is under way, clears up after one
// that was killed, and calls fn.
func (q *Queue) withLandingLock(ctx context.Context, fn func(*scratch) error) error {
	lock, err := safefile.Acquire(ctx, q.scratchLock(landingScratch))
	if err != nil {
		return err
	}
	defer lock.Release()
	if err := q.recover(ctx); err != nil {
		return err
	}
	if err := q.clearOldScratch(ctx); err != nil {
		return err
	}
	if _, err := q.layout.ClaimTrees(ctx, os.Environ()); err != nil {
		return err
	}
	return fn(q.scratchUnder(lock, landingScratch))
}

// open ends what an earlier user left running, and reads what it left in place.
func (s *scratch) open(ctx context.Context) error {
	if s.opened {
		return nil
	}
	s.opened = true
	if gitDir, err := s.GitDir(); err == nil {
		var p preparation
		if data, err := os.ReadFile(filepath.Join(gitDir, preparationFile)); err == nil && json.Unmarshal(data, &p) == nil {
			s.prepared, s.Keep = p, p.Left
		}
	}
	return proc.EndMarked(ctx, s.Mark)
}

// checkout makes the worktree a clean checkout of commit, making it anew if it
// is missing or damaged.
func (s *scratch) checkout(ctx context.Context, commit string) error {
	if err := s.open(ctx); err != nil || s.at == commit {
		return err
	}
	s.at = ""
	err := s.Reset(ctx, commit)
	if err != nil && ctx.Err() == nil {
		s.prepared, s.Keep = preparation{}, nil
		err = s.Rebuild(ctx, s.q.repo, commit)
		if err == nil {
			err = s.Reset(ctx, commit)
		}
	}
	if err != nil {
		return err
	}
	s.at = commit
	if s.prepared.Commit != "" {
		return nil
	}
	return s.q.layout.Adopt(s.Dir)
}

// merge merges source into onto. It is done here so that onto's own attributes
// decide how each file is merged.
func (s *scratch) merge(ctx context.Context, onto, source string) (git.Merged, error) {
	if err := s.checkout(ctx, onto); err != nil {
		return git.Merged{}, err
	}
	return s.MergeTrees(ctx, onto, source)
}

// checkoutWithFirstSetUp is checkout, after a first set-up if there has been none.
func (s *scratch) checkoutWithFirstSetUp(ctx context.Context, commit string) error {
	if err := s.checkout(ctx, commit); err != nil || s.prepared.Commit != "" {
		return err
	}
	return s.readyIfPossible(ctx, commit)
}

// readyIfPossible is ready, or only checkout if set-up fails: the change in hand may be
// what mends that, and the gate will tell.
func (s *scratch) readyIfPossible(ctx context.Context, commit string) error {
	if err := s.ready(ctx, commit); !errors.Is(err, errUnprepared) {
		return err
	}
	return s.checkout(ctx, commit)
}
