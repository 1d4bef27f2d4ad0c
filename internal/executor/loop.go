// Package executor is the loop that keeps a project moving. Each pass reads the
// facts, decides what to do by pure functions, and does it. It calls no model.
//
// A project has one loop at a time, held by a file lock. The loop keeps nothing
// that matters in memory, so any process can take over from one that was killed.
package executor

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/project"
	"github.com/overstory-go/overstory/internal/sys/safefile"
)

// tick is how often the loop looks without being told to. Only what no process
// reports waits for it, such as a pane that was killed.
const tick = time.Second

// restingTick takes its place while every agent waits to be spoken to, as a team
// may all night.
const restingTick = 5 * tick

// loop is the holder of the lock under one configuration. An act keeps the loop
// that began it, so a new configuration need not wait for a long gate.
type loop struct {
	*project.Project
	*state
}

// state outlasts configurations. Only the loop's own goroutine touches it.
type state struct {
	seen    int64 // the last event that it has looked at
	resting bool  // the last pass left nothing to wait for but news

	configured time.Time          // when the configuration that it has seen was written
	reopened   []*project.Project // under each newer one that may be in use, the newest last

	acts     sync.WaitGroup
	underway map[string]bool // the keys of acts that have not returned
	returned chan func()     // what each of them has to say to the loop
	notUntil map[string]time.Time
	reported map[string]string // by key, the failure that is on record

	memory    board.Memory
	trippedAt map[string]time.Time
	ticked    map[board.ID]int
	tried     map[string]bool // by request
	wakes     map[string]wake
	tips      map[string]string // by session, the commit that its worktree was moved to
	watchdog  watchdog
	landings  landings
	tracking  tracking
}

// errHalted ends a loop that was asked to.
var errHalted = errors.New("halted")

// Watch is the project's loop until nothing is left to watch. It returns at once
// if there is one already.
func Watch(ctx context.Context, p *project.Project) error {
	for {
		lock, err := safefile.TryAcquire(p.LoopLock())
		if lock == nil {
			return err
		}
		err = newLoop(p).run(ctx, true)
		lock.Release()
		if errors.Is(err, errHalted) || ctx.Err() != nil {
			return nil
		}
		if err != nil {
			return err
		}
		// Whoever brought work while we held the lock started no loop for it.
		if f, err := p.Facts(ctx); err != nil || !hasWork(f) {
			return err
		}
	}
}

func newLoop(p *project.Project) *loop {
	return &loop{p, &state{
		underway: map[string]bool{}, returned: make(chan func()),
		notUntil: map[string]time.Time{}, reported: map[string]string{},
		memory: board.Memory{
			Starting: map[board.ID]board.ID{}, EpicBackoff: map[board.ID]time.Time{},
			Providers: map[string]board.Breaker{}, SeenFailure: map[string]time.Time{},
		},
		trippedAt: map[string]time.Time{}, ticked: map[board.ID]int{}, wakes: map[string]wake{},
		tips:     map[string]string{},
		landings: landings{offered: map[int64]bool{}, retry: map[int64]time.Time{}},
	}}
}

// run makes passes until ctx ends, it is halted or, if it may, it runs out of
// work. It returns when its acts have.
func (l *loop) run(ctx context.Context, untilIdle bool) (err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer l.closeReopened(0)
	defer l.acts.Wait()
	defer cancel()
	changes := l.Changes(ctx)
	if l.seen, err = l.Events.Last(ctx); err != nil {
		return err
	}
	for {
		start := time.Now()
		busy, err := l.pass(ctx)
		switch {
		case errors.Is(err, errHalted):
			return err
		case err == nil && !busy && untilIdle:
			return nil
		}
		l.complain(ctx, "pass", err)
		time.Sleep(min(time.Since(start), tick)) // however much happens, leave the machine to the agents

		patience := tick
		if l.resting && err == nil {
			patience = restingTick
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case finish := <-l.returned:
			finish()
		case <-changes:
		case <-time.After(patience):
		}
		l.collect()
	}
}

// collect hears out every act that has returned. Until then it counts as under
// way, and a start among them keeps a slot from the next task.
func (l *loop) collect() {
	for {
		select {
		case finish := <-l.returned:
			finish()
		default:
			return
		}
	}
}

// do carries out an act in the background, unless one with its key is under way
// or failed a moment ago. then, if not nil, is given the outcome between passes.
func (l *loop) do(ctx context.Context, key string, act func(context.Context) error, then func(error)) bool {
	if l.underway[key] || l.Now().Before(l.notUntil[key]) {
		return false
	}
	l.underway[key] = true
	l.acts.Go(func() {
		err := act(ctx)
		finish := func() {
			delete(l.underway, key)
			delete(l.notUntil, key)
			if err != nil {
				l.notUntil[key] = l.Now().Add(tick)
			}
			l.complain(ctx, key, err)
			if then != nil {
				then(err)
			}
		}
		select {
		case l.returned <- finish:
		case <-ctx.Done():
		}
	})
	return true
}

// complain puts a failure into the log, once however often it repeats.
func (l *loop) complain(ctx context.Context, key string, err error) {
	if err == nil || ctx.Err() != nil || isNotNow(err) {
		delete(l.reported, key)
		return
	}
	if text := key + ": " + err.Error(); l.reported[key] != text {
		l.reported[key] = text
		l.Complain(ctx, key, err)
	}
}
