package loop

import (
	"fmt"
	"time"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/core/provider"
	"github.com/overstory-go/overstory/internal/service/delegation"
	"github.com/overstory-go/overstory/merge"
)

// Action is something that a pass has decided to do. It is data.
type Action interface {
	// key tells actions apart. Of those with one key, one is under way at a time,
	// and the next waits a tick if that has failed. It names a failure in the log.
	key() string
}

// What is done about runs.
type (
	// Start starts an agent on a ready task.
	Start struct {
		Epic, Card board.Card
		StandIn    string // the runtime to use in place of its own
		// Doubted is the provider, if any, whose CLI may be unable to start through no
		// fault of the run's.
		Doubted provider.ID
	}
	// CountStart records whether an epic's latest starts have failed.
	CountStart struct {
		Epic    board.ID
		Failure error
	}
	// Unstick ends the wait of a run in which all waits for a red target.
	Unstick struct{ Run string }
	// Tick ticks the rows of a plan whose tasks have landed.
	Tick struct{ Epic board.Card }
	// Finish commits the last ticks of a run that no command attends.
	Finish struct{ Epic board.Card }
)

// What is done about the queue.
type (
	// Land hands entries to the queue.
	Land struct{ Entries []int64 }
	// Try runs the gate on work that waits for the owner.
	Try struct{ Entry merge.Entry }
)

// What is done about an agent, which is given as the pass saw it.
type (
	// Remind has it go on with its task.
	Remind struct {
		Agent agents.Agent
		Work  string // names what its worktree holds
	}
	// CarryOn has it go on after a failed turn.
	CarryOn struct{ Agent agents.Agent }
	// FailOver has it go on with another runtime.
	FailOver struct {
		Agent   agents.Agent
		Runtime string
	}
	// Retire ends it, and parks its task if that is unfinished.
	Retire struct{ Agent agents.Agent }
	// Expire ends it for its time limit.
	Expire struct{ Agent agents.Agent }
	// Audit reads its transcript, for what it has spent and for a failure that no hook told of.
	Audit struct{ Agent agents.Agent }
	// EndSuspended ends its process, which leaves it in Phase.
	EndSuspended struct {
		Agent agents.Agent
		Phase agents.Phase
	}
	// Unsuspend starts it again.
	Unsuspend struct{ Agent agents.Agent }
	// Discard removes its worktree.
	Discard struct{ Agent agents.Agent }
	// SetRung puts it on a rung of the watchdog's ladder.
	SetRung struct {
		Agent agents.Agent
		Rung  int
	}
	// MoveToTip brings its worktree to its target's tip.
	MoveToTip struct {
		Agent agents.Agent
		Tip   string
	}
	// Wake has it take its mail.
	Wake struct {
		Agent agents.Agent
		wake  wake
	}
)

// What is done about the project.
type (
	// DiscountClockJump keeps a jump of the clock from counting against anyone.
	DiscountClockJump struct{ From, To time.Time }
	// EndOutage takes a provider to be up.
	EndOutage struct {
		Outage   provider.Outage
		Answered bool
	}
	// EnsureHub starts the hub unless it runs.
	EnsureHub struct{}
	// SyncTracker tells the tracker what has moved and, with Pull, asks it first.
	SyncTracker struct{ Pull bool }
	// TendDelegate starts or dismisses a session's delegate.
	TendDelegate struct{ delegation.Chore }
	// Notify tells notify.command what is new.
	Notify struct{}
)

func (a Start) key() string      { return "start " + a.Card.ID.String() }
func (a CountStart) key() string { return "count of starts of " + a.Epic.String() }
func (a Unstick) key() string    { return "red " + a.Run }
func (a Tick) key() string       { return "tick " + a.Epic.Run.Plan }
func (a Finish) key() string     { return "the end of " + a.Epic.Run.Plan }
func (a Land) key() string       { return fmt.Sprint("landing ", a.Entries[0]) }
func (a Try) key() string        { return "try " + a.Entry.Task }

// These change an agent's process or its worktree, so they share a key.
func (a Remind) key() string       { return a.Agent.Name }
func (a Retire) key() string       { return a.Agent.Name }
func (a CarryOn) key() string      { return a.Agent.Name }
func (a FailOver) key() string     { return a.Agent.Name }
func (a Expire) key() string       { return a.Agent.Name }
func (a EndSuspended) key() string { return a.Agent.Name }
func (a Unsuspend) key() string    { return a.Agent.Name }
func (a Discard) key() string      { return a.Agent.Name }

// A move holds the wake back: the mail may be that something has landed.
func (a MoveToTip) key() string { return "wake " + a.Agent.Name }
func (a Wake) key() string      { return "wake " + a.Agent.Name }

func (a Audit) key() string           { return "spend of " + a.Agent.Name }
func (a SetRung) key() string         { return "watch " + a.Agent.Name }
func (DiscountClockJump) key() string { return "the clock" }
func (a EndOutage) key() string       { return "provider " + string(a.Outage.Provider) }
func (EnsureHub) key() string         { return "the hub" }
func (SyncTracker) key() string       { return "the tracker" }
func (a TendDelegate) key() string    { return a.Agent }
func (Notify) key() string            { return "notify.command" }

// isQuick reports whether an action is done within its pass. The end of any other
// sets off a pass, so one that is decided on every pass must be quick.
func isQuick(a Action) bool {
	switch a.(type) {
	case CountStart, Audit, DiscountClockJump, EnsureHub:
		return true
	}
	return false
}
