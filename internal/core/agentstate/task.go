package agentstate

import (
	"time"

	"github.com/overstory-go/overstory/agents"
)

// The events of an agent's task.

// Finished is the end of its part of the task, which may have yet to land.
type Finished struct{}

func (Finished) apply(a *agents.Agent, _ time.Time) { a.Done, a.Refusal = true, "" }

// CloseRefused is its word that its task is finished being turned down.
type CloseRefused struct{ Why string }

func (e CloseRefused) apply(a *agents.Agent, _ time.Time) { a.Refusal = e.Why }

// Returned is its work being sent back to it.
type Returned struct{}

func (Returned) apply(a *agents.Agent, _ time.Time) { a.Done, a.Reminders, a.Restarts = false, 0, 0 }

// Released is its unfinished task being taken from it.
type Released struct{}

func (Released) apply(a *agents.Agent, _ time.Time) { a.Done, a.Refusal = false, "" }

// GivenUp starts the Note of an agent whose task was parked.
const GivenUp = "An earlier attempt was given up: "

// Parked is its task being given up for now. The next agent on it is told why.
type Parked struct{ Why string }

func (e Parked) apply(a *agents.Agent, now time.Time) {
	a.Done, a.Refusal, a.Note = false, "", GivenUp+e.Why
	if a.Phase == agents.Finished { // a command whose work was turned away has not completed anything
		a.Enter(agents.Stopped, "its task was parked", now)
	}
}

// Landed is its work reaching the target, up to the commit Head of its branch.
type Landed struct{ Head string }

func (e Landed) apply(a *agents.Agent, _ time.Time) { a.Landed = e.Head }

// Reassigned gives an agent that outlives its task the next one.
type Reassigned struct{ Task, Spec string }

func (e Reassigned) apply(a *agents.Agent, _ time.Time) {
	a.Task, a.Spec, a.Note, a.Done, a.Reminders, a.Restarts = e.Task, e.Spec, "", false, 0, 0
}

// Widened sets the files that it owns.
type Widened struct{ Files []string }

func (e Widened) apply(a *agents.Agent, _ time.Time) { a.Files = e.Files }

// Reparented is its parent being taken over.
type Reparented struct{ Parent string }

func (e Reparented) apply(a *agents.Agent, _ time.Time) { a.Parent = e.Parent }
