package merge

import (
	"context"
	"slices"

	"github.com/overstory-go/overstory/internal/sys/safefile"
)

// Recover finishes or undoes what a killed process left: a landing that was
// announced, an entry that was with a resolver, a gate that still runs, or git's locks.
// It does not wait for a landing that is under way, since that has done the same.
func (q *Queue) Recover(ctx context.Context) error {
	open, err := q.List(ctx, Filter{Open: true})
	if err != nil || !slices.ContainsFunc(open, func(e Entry) bool { return e.Status == StatusMerging }) && !q.repo.NeedsMending() && !q.line.HasDead() {
		return err
	}
	lock, err := safefile.TryAcquire(q.landingLock())
	if lock == nil {
		return err
	}
	defer lock.Release()
	return q.recover(ctx)
}

// recover is Recover for the holder of the landing lock.
func (q *Queue) recover(ctx context.Context) error {
	if q.line.HasDead() {
		if err := q.trees.EndLeftovers(ctx); err != nil {
			return err
		}
		if err := q.line.ForgetDead(); err != nil {
			return err
		}
	}
	open, err := q.List(ctx, Filter{Open: true})
	if err != nil {
		return err
	}
	var announced []Entry
	for _, e := range open {
		if e.Commit != "" {
			announced = append(announced, e)
		} else if e.Status == StatusMerging {
			if err := q.reclaim(ctx, e); err != nil {
				return err
			}
		}
	}
	if len(announced) == 0 {
		return q.repo.Mend(ctx)
	}
	// Only one batch is announced at a time, and its last commit is the new tip.
	last := announced[len(announced)-1]
	arrived, err := q.awaitMove(ctx, last.Target, last.Commit)
	if err == nil {
		err = q.repo.Mend(ctx)
	}
	if err != nil {
		return err
	}
	if arrived {
		return q.confirm(ctx, announced)
	}
	return q.retract(ctx, announced)
}

// confirm settles announced entries as landed.
func (q *Queue) confirm(ctx context.Context, announced []Entry) error {
	return q.db.Write(context.WithoutCancel(ctx), func(ctx context.Context) error {
		for _, e := range announced {
			if err := q.settle(ctx, e.ends(Landed, "")); err != nil {
				return err
			}
		}
		return nil
	})
}

// retract puts announced entries back in the queue.
func (q *Queue) retract(ctx context.Context, announced []Entry) error {
	return q.db.Write(context.WithoutCancel(ctx), func(ctx context.Context) error {
		for _, e := range announced {
			if err := q.opts.Ledger.NotLanded(ctx, e); err != nil {
				return err
			}
			if err := q.save(ctx, e.unmerged()); err != nil {
				return err
			}
		}
		return nil
	})
}

// reclaim puts an entry back in the queue if the process whose resolver or
// review had it is gone, and saves what a resolver had written.
func (q *Queue) reclaim(ctx context.Context, e Entry) error {
	s, err := q.trees.TryNamed(e.work.Scratch)
	if s == nil {
		return err
	}
	defer s.Release()
	// The resolver may have finished between our reading and our locking.
	if now, err := q.results(ctx, `id = ? AND status = 'merging'`, e.ID); err != nil || len(now) == 0 {
		return err
	}
	if err := s.Open(ctx); err != nil {
		return err
	}
	e.Problem = ""
	if !e.inReview() {
		e.Problem = q.saveInterruptedWork(ctx, s, e)
	}
	e.Status, e.work.Scratch = StatusPending, ""
	return ignoreStale(q.save(ctx, e))
}
