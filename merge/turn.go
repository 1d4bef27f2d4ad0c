package merge

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/core/speculate"
	"github.com/overstory-go/overstory/internal/exec/lineup"
	"github.com/overstory-go/overstory/internal/exec/scratch"
	"github.com/overstory-go/overstory/internal/sys/safefile"
)

// This file orders those who want to move a target. Each takes a tree from the pool, and
// then a place in the line. It may merge and gate at once, but lands or blames only when it
// is first. The landing lock is held only to join the line and to move a target, and its
// holder never waits for a tree or a turn.

// landingName is that of the landing lock. Earlier versions had one tree, of that name and
// under that lock.
const landingName = "landing"

func (q *Queue) landingLock() string { return q.layout.Lock("scratch-" + landingName) }

// withLandingLock waits until nobody else moves a target, clears up after one who was
// killed, and calls fn.
func (q *Queue) withLandingLock(ctx context.Context, fn func() error) error {
	lock, err := safefile.Acquire(ctx, q.landingLock())
	if err != nil {
		return err
	}
	defer lock.Release()
	if err := q.recover(ctx); err != nil {
		return err
	}
	if err := q.trees.ClearOldPlace(ctx, landingName); err != nil {
		return err
	}
	return fn()
}

// withTree calls fn with a tree of the pool, for work that moves no target.
func (q *Queue) withTree(ctx context.Context, fn func(*scratch.Tree) error) error {
	tree, err := q.trees.Take(ctx)
	if err != nil {
		return err
	}
	defer tree.Release()
	if err := q.withLandingLock(ctx, func() error { return nil }); err != nil { // for its clearing up
		return err
	}
	return fn(tree)
}

// whenFirst calls fn with a tree of the pool, once all who were in the line for target have left.
func (q *Queue) whenFirst(ctx context.Context, target string, fn func(*scratch.Tree) error) error {
	tree, err := q.trees.Take(ctx)
	if err != nil {
		return err
	}
	defer tree.Release()
	var place *lineup.Member
	err = q.withLandingLock(ctx, func() (err error) {
		place, err = q.line.Join(ctx, tree.Name, target, nil)
		return err
	})
	if err != nil {
		return err
	}
	defer place.Leave()
	if err := place.AwaitFront(ctx); err != nil {
		return err
	}
	return fn(tree)
}

func freeToJoin(entries []Entry, line []speculate.Place) []Entry {
	return slices.DeleteFunc(entries, func(e Entry) bool { return !speculate.MayJoin(line, e.Target, e.ID) })
}

// buildOn makes base the batch's tip. If that lacks the tip that its entries were verified
// against, someone has moved the target under those ahead. It then waits for them to leave,
// and returns errMoved.
func (b *batch) buildOn(ctx context.Context, base string) error {
	if base != b.tip {
		if follows, err := b.repo.Contains(ctx, base, b.tip); err != nil {
			return err
		} else if !follows {
			return cmp.Or(b.place.AwaitFront(ctx), errMoved)
		}
	}
	b.tip = base
	_, err := b.lookAhead(ctx)
	return err
}

// expectedTop returns where the target will be if a stack passes. One that has yet to be
// reviewed leaves the line for that.
func (b *batch) expectedTop(stack []candidate) string {
	if slices.ContainsFunc(stack, func(c candidate) bool { return c.needsReview }) {
		return b.tip
	}
	return stack[len(stack)-1].Commit
}

// standing returns the batches ahead, or errMoved if the batch's tip is not to be the target's.
func (b *batch) standing(ctx context.Context) (ahead []speculate.Place, err error) {
	if ahead, err = b.place.Ahead(); err != nil {
		return nil, err
	}
	tip, _, err := fault.Found(b.Queue.tip(ctx, b.target)) // second, since a batch moves it before it leaves
	if err == nil && speculate.StandingOf(ahead, b.target, b.tip, tip) == speculate.Void {
		return nil, errMoved
	}
	return ahead, err
}

// lookAhead is standing, and does what was postponed if the batch has become the first.
func (b *batch) lookAhead(ctx context.Context) ([]speculate.Place, error) {
	ahead, err := b.standing(ctx)
	if err != nil || len(ahead) > 0 {
		return ahead, err
	}
	due := b.postponed
	b.first, b.postponed = true, nil
	for _, do := range due {
		if err := do(); err != nil {
			return nil, err
		}
	}
	return nil, nil
}

// onceFirst calls do now if the batch is the first, and else when it has become that.
func (b *batch) onceFirst(do func() error) error {
	if b.first {
		return do()
	}
	b.postponed = append(b.postponed, do)
	return nil
}

// awaitTurn tells those behind where the batch expects to leave the target, and waits until
// it is the first.
func (b *batch) awaitTurn(ctx context.Context, top string) error {
	if err := b.place.Expect(top); err != nil {
		return err
	}
	for {
		ahead, err := b.lookAhead(ctx)
		if err != nil || len(ahead) == 0 {
			return err
		}
		if err := b.place.AwaitChange(ctx, ahead); err != nil {
			return err
		}
	}
}

// lookInterval is how often a batch that is being gated sees whether that still matters.
const lookInterval = 250 * time.Millisecond

// whileWanted calls fn, which gates entries. It ends fn early, and returns errMoved or errStale,
// once they cannot land as they are.
func (b *batch) whileWanted(ctx context.Context, entries []Entry, fn func(context.Context) error) error {
	wanted, cancel := context.WithCancelCause(ctx)
	var watcher sync.WaitGroup
	defer watcher.Wait()
	defer cancel(nil)
	watcher.Go(func() {
		for {
			select {
			case <-wanted.Done():
				return
			case <-time.After(lookInterval):
			}
			if err := b.checkWanted(ctx, entries); isOvertaken(err) { // a look that fails is no reason to end a gate
				cancel(err)
			}
		}
	})
	err := fn(wanted)
	if err != nil && isOvertaken(context.Cause(wanted)) {
		return context.Cause(wanted)
	}
	return err
}

func (b *batch) checkWanted(ctx context.Context, entries []Entry) error {
	if _, err := b.standing(ctx); err != nil {
		return err
	}
	open, err := b.List(ctx, Filter{Open: true})
	if err != nil {
		return err
	}
	for _, e := range entries {
		same := func(now Entry) bool { // one that was only queued again can still use the pass
			return now.ID == e.ID && cmp.Or(now.Head, e.Head) == e.Head && now.Target == e.Target && slices.Equal(now.Gate, e.Gate)
		}
		if !slices.ContainsFunc(open, same) {
			return errStale
		}
	}
	return nil
}

// gateWhileWanted is gate, under whileWanted.
func (b *batch) gateWhileWanted(ctx context.Context, run gateRun) (verdict GateResult, err error) {
	err = b.whileWanted(ctx, run.entries, func(ctx context.Context) (err error) {
		verdict, err = b.gate(ctx, b.tree, run)
		return err
	})
	return verdict, err
}

// isOvertaken reports whether err only means that a batch has to be made anew.
func isOvertaken(err error) bool { return errors.Is(err, errMoved) || errors.Is(err, errStale) }
