package agents

// Ending is why a turn ended. It is "" for one that gave no reason: the agent has
// finished, waits for what it has asked of others, or has stalled.
type Ending string

// The endings of a turn that was completed.
const (
	EndedAsking     Ending = "question" // its last words were a question
	EndedForCommand Ending = "command"  // a command of its own still runs, and will wake it
)

// The endings of a turn that failed.
const (
	EndedByProvider Ending = "provider" // a limit or an outage
	EndedByLogin    Ending = "login"    // the provider refuses the person's account
	EndedRejected   Ending = "rejected" // the provider is up, and turns this conversation down
)

// TurnFailed reports whether the agent runs, and its last turn failed.
func (a Agent) TurnFailed() bool { return a.Phase == RateLimited || a.Phase == Failing }

// AwaitsProvider reports whether its last turn failed through no fault of its own.
func (a Agent) AwaitsProvider() bool { return a.TurnFailed() && a.Ending != EndedRejected }

// OnTheClock reports whether the agent's time is running. It stands still between
// turns, and from a failed turn until its model answers again.
func (a Agent) OnTheClock() bool { return a.Phase != Idle && !a.TurnFailed() && a.Failures == 0 }
