package loop

import (
	"cmp"
	"slices"
	"time"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/service/outages"
	"github.com/overstory-go/overstory/internal/service/team"
	"github.com/overstory-go/overstory/internal/sys/config"
	"github.com/overstory-go/overstory/merge"
)

// The rules about agents.

// turn is where an agent's turn stands, as far as the loop has a part in it.
type turn int

const (
	turnNotOurs     turn = iota // someone else sees to the agent, or nobody need
	turnOpen                    // it works, or has a reason to wait
	turnOver                    // it has ended its turn
	turnFailed                  // its provider has ended it
	turnInterrupted             // its process has gone
)

func (f Facts) turnOf(a agents.Agent, c config.Config, now time.Time) turn {
	lane, holds := f.laneOf(a)
	finished := a.Done && !a.Persistent
	switch {
	case a.Resolves() && a.AwaitsProvider():
		return turnFailed
	case a.Resolves(), holds && f.inPausedRun(a), !holds && !a.Running():
		return turnNotOurs
	case lane.Pending == board.RequestDone: // what lands is fixed, whatever it does now
		return turnOver
	case a.Phase == agents.Stopped, a.Phase == agents.Suspended, !a.Running() && a.Run == "": // to bring it back is up to its parent
		return turnNotOurs
	case !a.Running():
		return turnInterrupted
	case a.TurnFailed():
		return turnFailed
	case finished && (a.Phase == agents.Idle || a.Phase == agents.AwaitsMail || a.Hookless()): // without hooks it never says so
		return turnOver
	case a.Phase != agents.Idle, f.Waiting[a.Name], a.Persistent, a.Task == "", now.Before(team.CommandWaitEnds(a, c)):
		return turnOpen
	}
	return turnOver
}

// hasStoppedShort reports whether an agent holds an unfinished task, and neither works nor
// has a reason to wait.
func (f Facts) hasStoppedShort(a agents.Agent, c config.Config, now time.Time) bool {
	lane, holds := f.laneOf(a)
	t := f.turnOf(a, c, now)
	return holds && lane.Pending == "" && (t == turnOver || t == turnInterrupted) && !f.isHeldBack(a, c.Failover, now)
}

// isStuck reports whether an agent has stopped short in the same way as before, and has
// got no further in between.
func (d *decision) isStuck(a agents.Agent) bool {
	times := a.Restarts
	if a.Running() {
		times = a.Reminders
	}
	return times > 0 && d.Observed[a.Name].Work == a.WorkSeen
}

// afterTurn deals with an agent whose turn or whose attempt is over.
func (d *decision) afterTurn(a agents.Agent) {
	lane, holds := d.laneOf(a)
	reason, released := d.Released[a.Name]
	switch t := d.turnOf(a, d.config, d.now); {
	case t == turnNotOurs:
	case !holds && !a.Persistent && (a.Done || released):
		// One that has finished may end its turn. One that has lost its task may not.
		if t != turnOpen || !a.Done && reason != board.ReleaseAccepted {
			d.add(Retire{a})
		}
	case t == turnFailed && (lane.Pending == "" || d.Unread[a.Name].Count > 0):
		d.afterFailure(a)
	case t == turnOpen, lane.Pending != "": // its work lands, or it waits for a decision
	case d.isStuck(a):
		if a.Run != "" || d.now.Sub(a.PhaseAt) >= d.config.Watchdog.Silence { // else its parent may have more to say to it
			d.add(Retire{a})
		}
	case !d.isHeldBack(a, d.config.Failover, d.now):
		d.add(Remind{a, d.Observed[a.Name].Work})
	}
}

// holdToLimits holds an agent to the time limit and to its budgets.
func (d *decision) holdToLimits(a agents.Agent) {
	switch {
	case !d.clockJumped && team.Overdue(a, d.config.Agents.TimeLimit, d.memory.Watchdog.now):
		d.add(Expire{a})
	case a.Running():
		d.audit(a)
	case a.Phase == agents.Suspended && !d.ConfigChanged && !d.inPausedRun(a):
		d.tendSuspended(a)
	}
}

// restingAuditPeriod is how often the transcript is read of an agent that waits to be spoken
// to. It spends next to nothing, once its CLI has recorded the end of its turn.
const restingAuditPeriod = time.Minute

// audit has an agent's transcript read, in each pass unless it has long been at rest.
func (d *decision) audit(a agents.Agent) {
	last := d.memory.Audited[a.Name]
	settled := isResting(a) && last.Sub(a.PhaseAt) > restingTick
	if (!settled || d.now.Sub(last).Abs() >= restingAuditPeriod) && d.add(Audit{a}) {
		d.memory.Audited[a.Name] = d.now
	}
}

// isResting reports whether an agent waits to be spoken to.
func isResting(a agents.Agent) bool {
	return a.Phase == agents.Idle || a.Phase == agents.AwaitsMail || a.Phase == agents.Permission
}

// tendSuspended ends a suspended agent's process, and starts it again once it may spend.
func (d *decision) tendSuspended(a agents.Agent) {
	_, holds := d.laneOf(a)
	switch observed := d.Observed[a.Name]; {
	case !a.Persistent && a.Done:
		d.add(EndSuspended{a, agents.Finished})
	case !a.Persistent && (a.Branch == "" || !holds && !a.ReadOnly): // its worktree was only lent, or its task has gone
		d.add(EndSuspended{a, agents.Stopped})
	case observed.Alive:
		d.add(EndSuspended{a, agents.Suspended})
	case observed.MaySpend:
		d.add(Unsuspend{a})
	}
}

// discardIfOver clears away an agent that has ended and that nobody else would: a
// resolver that has outlived the process that started it, and a run's agent or a
// subagent whose task is done.
func (d *decision) discardIfOver(a agents.Agent) {
	if a.Running() {
		return
	}
	_, holds := d.laneOf(a)
	orphaned := a.Resolves() && !slices.ContainsFunc(d.Queue, func(e merge.Entry) bool { return e.Task == a.Task && e.Status == merge.StatusMerging })
	if orphaned || (a.Run != "" || a.Role == agents.Subagent) && a.Done && !holds {
		d.add(Discard{a})
	}
}

// watchSilence moves an agent on the watchdog's ladder.
func (d *decision) watchSilence(a agents.Agent) {
	if !a.Running() || a.Resolves() { // the queue has its own time limit
		return
	}
	shown := a.State()
	a.ActiveAt = cmp.Or(d.Observed[a.Name].LastActive, a.ActiveAt)
	if rung := d.memory.Watchdog.rung(a, d.Blocked[a.Name], d.config.Watchdog.Silence); rung != a.Nudges || a.State() != shown {
		d.add(SetRung{a, rung})
	}
}

// keepAtTip moves the worktree of an agent that plans work along with its target, so
// that it reads the code that its next worker starts from.
func (d *decision) keepAtTip(a agents.Agent) {
	if tip := d.Observed[a.Name].TargetTip; tip != "" && d.memory.Tips[a.Session] != tip {
		d.add(MoveToTip{a, tip})
	}
}

// wake has an agent take the mail that it has not come to by itself.
func (d *decision) wake(a agents.Agent) {
	inbox := d.Unread[a.Name]
	if inbox.Count == 0 || !a.Wakeable() || outages.NeedsRestart(a) || slices.Contains(d.Delegates.HeldBack, a.Name) {
		delete(d.memory.Wakes, a.Name)
		return
	}
	w := d.memory.Wakes[a.Name].planned(a, inbox.Oldest, d.now)
	d.memory.Wakes[a.Name] = w
	if !d.now.Before(w.next) && !d.isHeldBack(a, d.config.Failover, d.now) {
		d.add(Wake{a, w})
	}
}
