package agentstate

import (
	"time"

	"github.com/overstory-go/overstory/agents"
)

// The events of the machine that an agent runs on.

// Placed is a worker on a node taking it up.
type Placed struct{ Node string }

func (e Placed) apply(a *agents.Agent, _ time.Time) {
	a.Node = e.Node
	if a.Phase == agents.Starting {
		a.Detail = "its worktree is being set up"
	}
}

// JobSeen is what the cluster says of its job.
type JobSeen struct{ Detail string }

func (e JobSeen) apply(a *agents.Agent, _ time.Time) { a.Detail = e.Detail }

// NodeLost is a failure of the cluster, which is not held against the agent for
// its first few launches. After those, its task may be what brings the nodes down.
type NodeLost struct {
	Started bool // its program had been. Set-up can bring a node down too.
}

const forgivenLaunches = 3

func (e NodeLost) apply(a *agents.Agent, _ time.Time) {
	if !e.Started {
		a.Launches++
	}
	if a.Running() && a.Launches <= forgivenLaunches {
		a.Restarts = 0
	}
}

// Relocated is the project's folder being moved.
type Relocated struct{ Worktree, Spec string }

func (e Relocated) apply(a *agents.Agent, _ time.Time) {
	a.Worktree, a.Spec = e.Worktree, e.Spec
	a.Transcript = "" // an agent CLI finds a conversation by its folder
}

// ClockJumped is a jump of the clock, as after the machine has slept, which does
// not count towards the agent's time limit.
type ClockJumped struct{ From, To time.Time }

func (e ClockJumped) apply(a *agents.Agent, _ time.Time) {
	discount(a, e.From, e.To)
}
