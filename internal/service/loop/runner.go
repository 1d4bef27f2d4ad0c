package loop

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/core/event"
	"github.com/overstory-go/overstory/internal/sys/config"
)

// Runner makes the passes of one holder of the loop's lock. Only one goroutine may
// use it.
type Runner struct {
	// service is the loop under the newest configuration. An action keeps the one
	// that began it, so a new configuration need not wait for a long gate.
	service    *Service
	configured time.Time   // when that configuration was written
	reopened   []io.Closer // what it has opened and may still be in use, the newest last

	memory    Memory
	lastEvent int64 // up to which it has looked for a request to halt
	// landable is Memory.Landable, for the landings that are under way.
	landable atomic.Pointer[[]int64]

	recovered  time.Time // when it last did
	stillFor   int       // how many resting ticks have gone by since anything happened
	background sync.WaitGroup
	outcomes   chan outcome
	logged     map[string]string // by key, the failure that is on record
}

// outcome is how an action has ended.
type outcome struct {
	action Action
	err    error
}

// errHalted ends a loop that was asked to.
var errHalted = errors.New("halted")

// NewRunner returns a Runner that remembers nothing.
func NewRunner(s *Service) *Runner {
	return &Runner{service: s, outcomes: make(chan outcome), logged: map[string]string{}}
}

// run makes passes until ctx ends, it is halted or, with untilIdle, it runs out of
// work. It returns when its actions have.
func (r *Runner) run(ctx context.Context, untilIdle bool) (err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer r.Close()
	defer cancel()
	changes := r.service.Changes(ctx)
	if r.lastEvent, err = r.service.Events.Last(ctx); err != nil {
		return err
	}
	for {
		start := time.Now()
		if err := r.checkHalted(ctx); errors.Is(err, errHalted) {
			return err
		}
		acted := false
		f, err := r.pass(ctx, func(ctx context.Context, a Action) {
			acted = true
			r.startInBackground(ctx, a)
		})
		if err == nil && untilIdle && len(r.memory.Underway) == 0 && (!f.hasWork() || r.service.yields(f)) {
			return nil
		}
		r.logFailure(ctx, "pass", err)
		time.Sleep(pauseAfter(time.Since(start), acted))

		patience := tick
		if err == nil && f.isAtRest() && len(r.memory.Wakes) == 0 {
			patience = restingTick
		}
		stillFor := 0
		select {
		case <-ctx.Done():
			return ctx.Err()
		case o := <-r.outcomes:
			r.remember(ctx, o)
		case <-changes:
		case <-time.After(patience):
			if patience == restingTick {
				stillFor = r.stillFor + 1
			}
		}
		r.stillFor = stillFor
		r.collect(ctx)
	}
}

// pauseAfter returns how long the loop rests after a pass, so that however much happens it
// leaves the machine to the agents. Most changes are hooks, which give it nothing to do.
func pauseAfter(pass time.Duration, acted bool) time.Duration {
	if !acted {
		pass *= 4
	}
	return min(pass, tick)
}

// Step makes one pass and carries out its actions one after another, which it
// returns. It lets a test go through a run in a fixed order.
func (r *Runner) Step(ctx context.Context) (done []Action, err error) {
	r.recovered = time.Time{}
	_, err = r.pass(ctx, func(ctx context.Context, a Action) {
		done = append(done, a)
		r.perform(ctx, a)
	})
	return done, err
}

// Close waits for the actions that are under way, whose context must have ended.
func (r *Runner) Close() {
	r.background.Wait()
	r.closeReopened(0)
}

// checkHalted returns errHalted if the loop has been asked to end, or its project
// has gone.
func (r *Runner) checkHalted(ctx context.Context) error {
	s := r.service
	if s.Relocate.CheckStillThere() != nil {
		return errHalted
	}
	last, err := s.Events.Last(ctx)
	if err != nil {
		return err
	}
	halts, err := s.Events.List(ctx, event.Filter{After: r.lastEvent, Kinds: []event.Kind{event.Halt}})
	if err != nil {
		return err
	}
	if len(halts) > 0 {
		return errHalted
	}
	r.lastEvent = last
	return nil
}

// recover recovers once in a tick, however many passes that has. The others only
// look for agents that have vanished.
func (r *Runner) recover(ctx context.Context) {
	if time.Since(r.recovered) < tick {
		r.logFailure(ctx, "the look for dead agents", r.service.Lifecycle.Reap(ctx))
		return
	}
	r.recovered = time.Now()
	r.logFailure(ctx, "recovery", r.service.Lifecycle.Recover(ctx))
}

// pass looks once, and acts on what it sees. It does the quick actions itself, and
// hands the others to start.
func (r *Runner) pass(ctx context.Context, start func(context.Context, Action)) (Facts, error) {
	r.reload(ctx)
	s := r.service
	r.recover(ctx)
	f, err := s.readFacts(ctx)
	if err != nil {
		return f, err
	}
	if r.stillFor%ticksBetweenNotices == 0 {
		f.NoticesChanged, err = s.Notifier.NoticesChanged(ctx)
		r.logFailure(ctx, "the look for notices", err)
	}
	f.ConfigChanged = r.configChanged() // last, since a hook may have seen newer limits than ours

	var actions []Action
	actions, r.memory = Decide(f, r.memory, s.Config, s.Now())
	r.landable.Store(new(r.memory.Landable))
	for _, a := range actions {
		if isQuick(a) {
			r.perform(ctx, a)
		} else {
			start(ctx, a)
		}
	}
	return f, nil
}

func (r *Runner) perform(ctx context.Context, a Action) {
	r.remember(ctx, outcome{a, r.service.perform(ctx, a, r.landableNow)})
}

func (r *Runner) startInBackground(ctx context.Context, a Action) {
	s := r.service
	r.background.Go(func() {
		o := outcome{a, s.perform(ctx, a, r.landableNow)}
		select {
		case r.outcomes <- o:
		case <-ctx.Done():
		}
	})
}

func (r *Runner) landableNow() []int64 { return *r.landable.Load() }

// collect remembers every action that has returned. Until then it counts as under
// way, and a start among them keeps a slot from the next task.
func (r *Runner) collect(ctx context.Context) {
	for {
		select {
		case o := <-r.outcomes:
			r.remember(ctx, o)
		default:
			return
		}
	}
}

func (r *Runner) remember(ctx context.Context, o outcome) {
	r.memory.Remember(o.action, o.err, r.service.Now())
	r.logFailure(ctx, o.action.key(), o.err)
}

// logFailure puts a failure into the log, once however often it repeats. A refusal
// that passes by itself is none.
func (r *Runner) logFailure(ctx context.Context, key string, err error) {
	switch {
	case err == nil || ctx.Err() != nil || fault.Retryable(err):
		delete(r.logged, key)
	case r.logged[key] != err.Error():
		r.logged[key] = err.Error()
		r.service.Events.AddFailure(ctx, key, err)
	}
}

// reload takes up the newest configuration that is valid.
func (r *Runner) reload(ctx context.Context) {
	if r.configChanged() {
		r.configured = config.Written(r.service.Layout)
		fresh, closer, err := r.service.Reopen(ctx)
		if err != nil {
			err = fmt.Errorf("keeping the earlier one: %w", err)
		} else if fresh != nil {
			r.service, r.reopened = fresh, append(r.reopened, closer)
		}
		r.logFailure(ctx, "configuration", err)
	}
	if len(r.memory.Underway) == 0 {
		r.closeReopened(1)
	}
}

func (r *Runner) configChanged() bool { return !config.Written(r.service.Layout).Equal(r.configured) }

// closeReopened closes what the Runner has opened, but for the newest few.
func (r *Runner) closeReopened(keep int) {
	for len(r.reopened) > keep {
		_ = r.reopened[0].Close() // all that it wrote is committed
		r.reopened = r.reopened[1:]
	}
}
