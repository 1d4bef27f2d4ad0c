package executor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/core/event"
	"github.com/overstory-go/overstory/internal/core/spend"
	"github.com/overstory-go/overstory/internal/project"
	"github.com/overstory-go/overstory/sling"
)

// pass looks once and acts on what it sees. It reports whether there is still
// something to watch.
func (l *loop) pass(ctx context.Context) (busy bool, err error) {
	if l.CheckStillThere() != nil {
		return false, errHalted
	}
	last, err := l.Events.Last(ctx)
	if err != nil {
		return false, err
	}
	if halts, err := l.Events.List(ctx, event.Filter{After: l.seen, Kinds: []event.Kind{event.Halt}}); err != nil || len(halts) > 0 {
		return false, cmp.Or(err, errHalted)
	}
	l.seen = last
	l = l.reload(ctx)
	if l.tried == nil { // the first pass
		l.tried = map[string]bool{}
		l.complain(ctx, "settle", l.Settle(ctx))
	}
	l.complain(ctx, "tidy", errors.Join(l.Reap(ctx), l.Queue.Recover(ctx), l.FlushOutbox(ctx)))
	if err := l.keepTime(ctx); err != nil {
		return false, err
	}
	f, err := l.Facts(ctx)
	if err != nil {
		return false, err
	}

	if slices.ContainsFunc(f.Agents, func(a agents.Agent) bool { return a.Remote() && a.Running() }) {
		l.complain(ctx, "the hub", l.Cluster().EnsureHub(ctx))
	}

	v := l.view(ctx, f)
	step := board.Next(v.board, v.facts, l.memory)
	l.trip(ctx, step.ProviderFailed, v)
	l.start(ctx, step.Start, f)
	l.land(ctx, step.Land, f)
	l.unstick(ctx, f)
	l.clearResolvers(ctx, f)
	l.try(ctx, f)
	l.limit(ctx, f)
	l.tend(ctx, step, v)
	l.watch(ctx, f)
	l.keepAtTip(ctx, f)
	l.wake(ctx, f)
	l.sweep(ctx, f, v)
	l.track(ctx)
	l.notify(ctx)
	l.resting = isAtRest(f) && len(l.wakes) == 0
	return hasWork(f) || len(l.underway) > 0, nil
}

func hasWork(f project.Facts) bool {
	return slices.ContainsFunc(f.Agents, agents.Agent.Running) || hasJobs(f)
}

// isAtRest reports whether there are no jobs, and no agent is at work.
func isAtRest(f project.Facts) bool {
	stirs := func(a agents.Agent) bool {
		return a.Running() && !slices.Contains([]agents.Phase{agents.Idle, agents.AwaitsMail, agents.Permission}, a.Phase)
	}
	return !slices.ContainsFunc(f.Agents, stirs) && !hasJobs(f)
}

// hasJobs reports whether anything has yet to start or land.
func hasJobs(f project.Facts) bool {
	return slices.ContainsFunc(f.Runs, func(r project.RunReport) bool { return !r.Over() }) || awaitsBudget(f) || len(automatic(f)) > 0
}

func (l *loop) start(ctx context.Context, picks []board.Pick, f project.Facts) {
	taken := slotsTaken(f)
	for _, pick := range picks {
		on := pick.Epic.Run.On
		if limit, _ := l.Config.Slots(on != ""); taken[on] >= limit {
			continue
		}
		taken[on]++
		card, epic := pick.Card.ID, pick.Epic.ID
		if l.do(ctx, "start "+card.String(), func(ctx context.Context) error { return l.Start(ctx, pick) }, func(err error) {
			delete(l.memory.Starting, card)
			l.afterStart(ctx, pick.Epic, err)
		}) {
			l.memory.Starting[card] = epic
		}
	}
}

// afterStart counts the starts that fail in a row, and waits longer after each.
func (l *loop) afterStart(ctx context.Context, epic board.Card, failure error) {
	waiting := l.Now().Before(l.memory.EpicBackoff[epic.ID])
	switch {
	case failure == nil && epic.Run.StartFailures == 0 && !waiting, isNotNow(failure):
		return
	case failure != nil && waiting: // starts that fail together count once
		return
	}
	failures, err := l.Board.CountStart(ctx, epic.ID.String(), failure)
	l.complain(ctx, "count of starts", err)
	l.memory.EpicBackoff[epic.ID] = l.Now().Add(time.Duration(failures) * tick)
}

// isNotNow reports whether an act only lost a race, and is no failure.
func isNotNow(err error) bool {
	return slices.Contains([]fault.Code{board.CodeNotReady, board.CodeLanding, sling.CodeOwned, spend.CodeOverBudget, fault.Limit}, fault.CodeOf(err))
}

// try runs the gate on the work that waits for the owner, so that its verdict is
// there when they come to look.
func (l *loop) try(ctx context.Context, f project.Facts) {
	for _, e := range f.Queue {
		waits := slices.ContainsFunc(f.Board.Lanes, func(lane board.LaneFacts) bool { return lane.Request == e.Request && !lane.Landing })
		if waits && e.Request != "" && !l.tried[e.Request] {
			l.tried[e.Request] = l.do(ctx, "try "+e.Task, func(ctx context.Context) error {
				_, err := l.Try(ctx, e)
				return err
			}, nil)
		}
	}
}

// tend carries out what was decided about agents. Each has one act at a time.
func (l *loop) tend(ctx context.Context, step board.Step, v view) {
	each := func(acts []board.Act, do func(context.Context, agents.Agent, board.Why) error) {
		for _, act := range acts {
			l.do(ctx, act.Agent, func(ctx context.Context) error { return do(ctx, v.agents[act.Agent], act.Why) }, nil)
		}
	}
	each(step.Nudge, l.unlessClosed(l.Remind))
	each(step.Abort, func(ctx context.Context, a agents.Agent, _ board.Why) error { return l.Abort(ctx, a) })
	each(slices.Concat(step.Retire, step.Cancel), l.unlessClosed(func(ctx context.Context, a agents.Agent, _ board.Why) error { return l.Retire(ctx, a) }))
}

// trip opens the breakers of the providers whose turns have failed. Failures
// while one is open are the same outage, and do not lengthen it.
func (l *loop) trip(ctx context.Context, failed []board.Act, v view) {
	for _, act := range failed {
		a, now := v.agents[act.Agent], l.Now()
		l.memory.SeenFailure[a.Name] = v.facts[a.Name].FailedAt
		breaker := l.memory.Providers[act.Provider]
		if breaker.Until.After(now) {
			continue
		}
		breaker = breaker.Tripped(now, a.Detail)
		wait := time.Duration(breaker.Until.Sub(now).Minutes() * float64(l.Config.Watchdog.Backoff))
		breaker.Until = now.Add(wait)
		l.memory.Providers[act.Provider], l.trippedAt[act.Provider] = breaker, now
		l.complain(ctx, act.Provider, fmt.Errorf("%s; nothing starts on it or is nudged for %s", a.Detail, wait))
	}
}

// sweep removes the worktrees of a run's landed tasks, and ticks their rows.
func (l *loop) sweep(ctx context.Context, f project.Facts, v view) {
	for _, a := range f.Agents {
		if _, holds := v.lanes[a.Name]; (a.Run != "" || a.Role == agents.Subagent) && a.Done && !a.Running() && !holds {
			l.do(ctx, a.Name, func(ctx context.Context) error { return l.Sweep(ctx, a) }, nil)
		}
	}
	for _, e := range f.Board.Epics {
		epic := e.Epic
		if _, known := l.ticked[epic.ID]; !known && isAmong(epic, f.Runs) {
			l.ticked[epic.ID] = -1
		} else if !known {
			l.ticked[epic.ID] = epic.Progress.Done // an old run, whose file may have moved on
		}
		if l.ticked[epic.ID] != epic.Progress.Done {
			l.do(ctx, "tick "+epic.Run.Plan, func(ctx context.Context) error { return l.Tick(ctx, epic) }, func(error) {
				l.ticked[epic.ID] = epic.Progress.Done // a failure is tried again with the next landing
			})
		}
	}
}

func isAmong(epic board.Card, runs []project.RunReport) bool {
	return slices.ContainsFunc(runs, func(r project.RunReport) bool { return r.Epic.ID == epic.ID })
}
