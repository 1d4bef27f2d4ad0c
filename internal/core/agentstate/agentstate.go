// Package agentstate is the only code that changes an agent's record. Apply does
// that, by a table of the phases in which each event may happen and the phases
// that it may lead to. It is pure. Recorder stores what it returns.
package agentstate

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/core/event"
)

// Event is something that happens to an agent.
type Event interface {
	// apply changes the record of an agent whose phase admits the event.
	apply(a *agents.Agent, now time.Time)
}

// CodeStale refuses an event that the agent has moved on from.
const CodeStale fault.Code = "stale"

// phases is a set of phases.
type phases []agents.Phase

var (
	running = phases{agents.Starting, agents.Busy, agents.Idle, agents.Permission, agents.AwaitsMail, agents.RateLimited, agents.Failing}
	ended   = phases{agents.Finished, agents.Stopped, agents.Exited, agents.Dead, agents.Suspended, agents.Inherited}
	blank   = phases{""} // of an agent that is not in the registry yet, or that another program has added
	every   = slices.Concat(running, ended, blank)
)

func (p phases) but(left ...agents.Phase) phases {
	return slices.DeleteFunc(slices.Clone(p), func(phase agents.Phase) bool { return slices.Contains(left, phase) })
}

// transition is a row of the table. An event may always leave the phase as it is.
type transition struct {
	event    Event
	from, to phases
}

var table = []transition{
	// Its process.
	{Launched{}, slices.Concat(blank, ended), phases{agents.Starting}},
	{Restarted{}, phases{agents.RateLimited, agents.Failing}, phases{agents.Starting}},
	{Started{}, phases{agents.Starting}, phases{agents.Busy}},
	{Stalled{}, phases{agents.Starting}, phases{agents.Permission}},
	{LaunchFailed{}, every.but(agents.Inherited), phases{agents.Exited}},
	{LaunchAbandoned{}, running, nil},
	{Exited{}, running, phases{agents.Finished, agents.Stopped, agents.Exited, agents.Dead}},
	{Vanished{}, running, phases{agents.Dead}},
	{Stopped{}, slices.Concat(running, phases{agents.Suspended}), ended},
	{Suspended{}, every.but(agents.Suspended, agents.Stopped), phases{agents.Suspended}},
	{Retried{}, ended, phases{agents.Dead, agents.Finished}},
	{Disowned{}, phases{agents.Inherited}, phases{agents.Stopped}},
	{Cleared{}, slices.Concat(blank, ended), phases{agents.Stopped}},

	// Its turns.
	{HookSeen{}, running, phases{agents.Busy, agents.Idle, agents.Permission, agents.RateLimited, agents.Failing}},
	{OldHookSeen{}, phases{agents.Inherited}, nil},
	{WaitBegan{}, phases{agents.Busy}, phases{agents.AwaitsMail}},
	{WaitEnded{}, phases{agents.AwaitsMail}, phases{agents.Busy}},
	{MailSent{}, every, nil},
	{Reminded{}, every, nil},
	{Nudged{}, running, nil},

	// Its task.
	{Finished{}, every, nil},
	{CloseRefused{}, every, nil},
	{Returned{}, every, nil},
	{Released{}, every, nil},
	{Parked{}, every, phases{agents.Stopped}},
	{Landed{}, every, nil},
	{Reassigned{}, every, nil},
	{Widened{}, every, nil},
	{Reparented{}, every, nil},
	{GoalGiven{}, every, nil},
	{GoalReached{}, every, nil},

	// Its machine.
	{Placed{}, every, nil},
	{JobSeen{}, running, nil},
	{NodeLost{}, every, nil},
	{Relocated{}, every, nil},
	{ClockJumped{}, running, nil},
}

// Apply returns the agent after an event. It refuses, with CodeStale, an event
// that cannot happen in the agent's phase, or that was decided on an earlier state.
func Apply(a agents.Agent, ev Event, now time.Time) (agents.Agent, error) {
	if decided, ok := ev.(decidedOn); ok {
		if err := CheckUnchanged(decided.seen, a); err != nil {
			return a, err
		}
		ev = decided.Event
	}
	kind := reflect.TypeOf(ev)
	i := slices.IndexFunc(table, func(t transition) bool { return reflect.TypeOf(t.event) == kind })
	if i < 0 {
		return a, fmt.Errorf("agentstate: %v is not in the table", kind)
	}
	if !slices.Contains(table[i].from, a.Phase) {
		return a, stale(a)
	}
	after := a
	ev.apply(&after, now)
	if after.Phase != a.Phase && !slices.Contains(table[i].to, after.Phase) {
		return a, fault.New(fault.Invalid, "%s cannot go from %s to %q by being %s", a.Name, a.Phase, after.Phase, strings.ToLower(kind.Name()))
	}
	return after, nil
}

// DecidedOn ties an event to the state that it was decided on. Apply refuses it
// once the agent has moved on from that.
func DecidedOn(seen agents.Agent, ev Event) Event { return decidedOn{ev, seen} }

type decidedOn struct {
	Event
	seen agents.Agent
}

// CheckUnchanged refuses, with CodeStale, unless an agent is still in the session
// and the phase in which it was seen, has not left that phase in between, and has
// neither finished its task nor had it back since.
func CheckUnchanged(seen, now agents.Agent) error {
	samePhase := now.Phase == seen.Phase && now.PhaseAt.UnixMilli() == seen.PhaseAt.UnixMilli() // as fine as it is stored
	if now.Session != seen.Session || !samePhase || now.Done != seen.Done {
		return stale(now)
	}
	return nil
}

func stale(a agents.Agent) error {
	return fault.New(CodeStale, "%s has moved on, and is %s now", a.Name, a.Phase).About(a.Name).ForNow()
}

// About returns an event of the log with the agent's name, task and run.
func About(a agents.Agent, e event.Event) event.Event {
	e.Agent, e.Task, e.Run = a.Name, a.Task, a.Run
	return e
}
