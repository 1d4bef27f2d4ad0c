package merge

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/overstory-go/overstory/internal/exec/scratch"
	"github.com/overstory-go/overstory/internal/sys/sqlite"
)

// Land lands the pending entries that pick accepts, or all if pick is nil, and
// returns their results, oldest entry first. Entries with the same target and
// gate are merged one on another and gated together. pick may be asked about an
// entry more than once.
//
// While a resolver or a review is at work, the other entries keep landing, in this call and
// in others. An entry that another call has in hand is waited for, and under
// Options.ParallelGates the rest are gated on top of it meanwhile. If ctx ends, whatever
// has not landed stays pending.
func (q *Queue) Land(ctx context.Context, pick func(Entry) bool) ([]Result, error) {
	l := &landing{
		Queue: q, pick: pick,
		picked: map[int64]bool{}, blocked: map[int64]blockage{}, verdicts: map[string]GateResult{}, alone: map[int64]bool{},
		resolving: map[int64]resolving{}, resolved: make(chan resolved),
	}
	err := l.run(ctx)
	results, reportErr := l.report(context.WithoutCancel(ctx))
	return results, errors.Join(err, reportErr)
}

// landing is one call of Land. Only the goroutine that made it uses it.
type landing struct {
	*Queue
	pick     func(Entry) bool
	picked   map[int64]bool
	blocked  map[int64]blockage
	verdicts map[string]GateResult // of the gates that this call ran on tips
	alone    map[int64]bool        // the entries that failed with the target's tests in a batch

	resolving map[int64]resolving
	resolved  chan resolved
}

// blockage is a Blocked result. It stands until the entry or the tip changes.
type blockage struct {
	Result
	tip string
}

type resolving struct {
	revision int
	cancel   context.CancelFunc
}

type resolved struct {
	id  int64
	err error
}

func (l *landing) run(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	defer func() {
		cancel()
		for range len(l.resolving) {
			<-l.resolved
		}
	}()
	// Entries are picked first, so that those that recovery settles are reported.
	if _, err := l.waiting(ctx); err != nil {
		return err
	}
	if err := l.Recover(ctx); err != nil {
		return err
	}
	var changes <-chan struct{}
	for {
		if changes == nil && len(l.resolving) > 0 {
			changes = l.db.Changes(ctx)
		}
		waiting, err := l.waiting(ctx)
		switch {
		case err != nil || ctx.Err() != nil:
			return cmp.Or(ctx.Err(), err)
		case len(waiting) > 0:
			err = l.round(ctx, waiting)
		case len(l.resolving) == 0:
			return nil
		default:
			err = l.await(ctx, changes)
		}
		if err != nil {
			return err
		}
	}
}

// handOver has job take an entry further in tree, in the background and out of the
// line. job must save the entry or settle it.
func (l *landing) handOver(ctx context.Context, e Entry, tree *scratch.Tree, doing string, job func(context.Context) error) error {
	e.Status, e.Problem, e.work.Scratch = StatusMerging, doing, tree.Name
	if err := l.save(ctx, e); err != nil {
		tree.Release()
		return ignoreStale(err)
	}
	ctx, cancel := context.WithCancel(ctx)
	l.resolving[e.ID] = resolving{e.work.Revision, cancel}
	go func(done chan<- resolved) {
		err := job(ctx)
		cancel()
		tree.Release()
		done <- resolved{e.ID, ignoreStale(err)}
	}(l.resolved)
	return nil
}

// await waits until a resolver is done or the queue may have changed.
func (l *landing) await(ctx context.Context, changes <-chan struct{}) error {
	select {
	case done := <-l.resolved:
		delete(l.resolving, done.id)
		clear(l.blocked) // some waited for that resolver
		return done.err
	case <-changes:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// waiting returns the entries that are worth trying now, and stops the
// resolvers whose entries were withdrawn or replaced.
func (l *landing) waiting(ctx context.Context) ([]Entry, error) {
	open, err := l.List(ctx, Filter{Open: true})
	if err != nil {
		return nil, err
	}
	for id, r := range l.resolving {
		if !slices.ContainsFunc(open, func(e Entry) bool { return e.ID == id && e.work.Revision == r.revision }) {
			r.cancel()
		}
	}
	return slices.DeleteFunc(open, func(e Entry) bool {
		if l.pick != nil && !l.pick(e) {
			return true
		}
		l.picked[e.ID] = true
		// An announced entry is waited for: its landing ends with the next turn.
		if _, ours := l.resolving[e.ID]; ours || e.Status == StatusMerging {
			return e.Commit == ""
		}
		if b, stands := l.standingObstacle(e); stands {
			l.blocked[e.ID] = b
		}
		b, blocked := l.blocked[e.ID]
		return blocked && b.work.Revision == e.work.Revision && l.checkTip(ctx, e.Target, b.tip) == nil
	}), nil
}

// round takes a batch of the waiting entries one step further. If none is free to join the
// line, as when other calls have them all, it waits for that to change.
func (l *landing) round(ctx context.Context, waiting []Entry) error {
	line, err := l.line.Places()
	if err != nil {
		return err
	}
	if len(freeToJoin(waiting, line)) == 0 {
		return l.line.AwaitChange(ctx, line)
	}
	tree, err := l.trees.Take(ctx)
	if err != nil {
		return err
	}
	defer tree.Release()
	b := &batch{landing: l, tree: tree}
	var candidates []candidate
	err = l.withLandingLock(ctx, func() (err error) {
		candidates, err = b.gather(ctx)
		return err
	})
	if b.place == nil {
		return err
	}
	defer b.place.Leave()
	if err := b.land(ctx, candidates); !isOvertaken(err) {
		return err
	}
	return nil
}

// report returns the results of the picked entries, including those that
// another call settled first.
func (l *landing) report(ctx context.Context) ([]Result, error) {
	ids := slices.Collect(maps.Keys(l.picked))
	results, err := l.results(ctx, `id IN (SELECT value FROM json_each(?))`, sqlite.JSON(ids))
	for i, r := range results {
		if b, ok := l.blocked[r.ID]; ok && r.Status == StatusPending {
			results[i] = b.Result
		} else if r.Status == StatusMerging {
			results[i].Outcome = Blocked
		}
	}
	return slices.DeleteFunc(results, func(r Result) bool { return r.Outcome == "" }), err
}
