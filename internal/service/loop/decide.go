package loop

import (
	"slices"
	"time"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/sys/config"
)

// Decide returns what one pass does, and what the loop remembers afterwards. It is
// pure, and leaves its arguments as they are. The actions count as under way until
// Memory.Remember is told of them.
func Decide(f Facts, m Memory, c config.Config, now time.Time) ([]Action, Memory) {
	d := &decision{Facts: f, memory: m.clone(), config: c, now: now}
	d.memory.forget(f, now)

	// Where two rules have an action with the same key, the earlier wins.
	d.keepTime()
	d.keepHub()
	d.endOutages()
	d.countStarts()
	d.grantFiles()
	d.tendAuthors()
	d.startTasks()
	d.landWork()
	d.unstickRuns()
	d.tryReviewedWork()
	for _, chore := range f.Delegates.Due {
		d.add(TendDelegate{chore})
	}
	for _, a := range f.Agents {
		d.holdToLimits(a)
		d.afterTurn(a)
		d.discardIfOver(a)
		d.watchSilence(a)
		d.keepAtTip(a)
		d.wake(a)
	}
	d.tickPlans()
	d.finishRuns()
	d.syncTracker()
	d.syncForge()
	if f.NoticesChanged {
		d.add(Notify{})
	}
	return d.actions, d.memory
}

// decision is one call of Decide.
type decision struct {
	Facts
	config config.Config
	now    time.Time

	memory  Memory
	actions []Action

	clockJumped bool
}

// add decides on an action, unless one with its key is under way or failed a moment
// ago, and reports whether it did.
func (d *decision) add(a Action) bool {
	key := a.key()
	if d.memory.Underway[key] != nil || d.now.Before(d.memory.NotBefore[key]) {
		return false
	}
	d.memory.Underway[key], d.actions = a, append(d.actions, a)
	return true
}

// keepTime moves the watchdog on. A break in its watch does not count towards a time
// limit either.
func (d *decision) keepTime() {
	last := d.memory.Watchdog
	next := last.at(d.now)
	d.clockJumped = !last.now.IsZero() && !next.since.Equal(last.since)
	if d.clockJumped && !d.add(DiscountClockJump{From: last.now, To: next.now}) {
		next.now = last.now // the jump has yet to be discounted
	}
	d.memory.Watchdog = next
}

func (d *decision) keepHub() {
	if slices.ContainsFunc(d.Agents, func(a agents.Agent) bool { return a.Remote() && a.Running() }) {
		d.add(EnsureHub{})
	}
}

// syncTracker keeps the board and an outside tracker in step.
func (d *decision) syncTracker() {
	pull := d.HasTracker && !d.now.Before(d.memory.NextPull)
	if pull || d.TrackerBehind && !d.memory.TrackerFailed {
		d.add(SyncTracker{Pull: pull})
	}
}
