package status

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"sync"
	"time"
)

// Looks is for ranging over. It yields at once, then after each change and at
// each tick, until ctx ends. However much changes, the loop's body gets no more
// than a fifth of the time, so that the machine is left to the agents.
func (v *View) Looks(ctx context.Context, tick time.Duration) func(yield func() bool) {
	return func(yield func() bool) {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		changes, ticks := v.Changes(ctx), time.Tick(tick)
		for start := time.Now(); ctx.Err() == nil && yield(); start = time.Now() {
			time.Sleep(min(4*time.Since(start), time.Second))
			select {
			case <-ctx.Done():
			case <-changes:
			case <-ticks:
			}
		}
	}
}

// Sight is the latest that a view which stays open has seen of the project.
type Sight[T any] struct {
	Value T
	At    time.Time // when Value was read; zero if no read has succeeded
	Stale error     // why Value may no longer be true
}

// ErrOverdue is why a sight is stale while a read takes much longer than it should.
var ErrOverdue = errors.New("the project does not answer")

// Follow yields what read returns at each of a view's Looks. When read fails or is overdue,
// or the project is no longer in its place, it yields the last good value as stale.
func Follow[T any](ctx context.Context, v *View, tick time.Duration, read func(context.Context) (T, error)) iter.Seq[Sight[T]] {
	return func(yield func(Sight[T]) bool) {
		var reading sync.WaitGroup
		defer reading.Wait()
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		sights := make(chan Sight[T])
		reading.Go(func() {
			for range v.Looks(ctx, tick) {
				sight := Sight[T]{At: v.Now(), Stale: v.CheckStillThere()}
				if sight.Stale == nil {
					sight.Value, sight.Stale = read(ctx)
				}
				select {
				case sights <- sight:
				case <-ctx.Done():
				}
			}
		})
		for last := (Sight[T]{}); ; {
			select {
			case <-ctx.Done():
			case sight := <-sights:
				if last.Stale = sight.Stale; sight.Stale == nil {
					last = sight
				}
			case <-time.After(tick + v.Patience):
				last.Stale = cmp.Or(last.Stale, ErrOverdue)
			}
			if ctx.Err() != nil || !yield(last) {
				return
			}
		}
	}
}
