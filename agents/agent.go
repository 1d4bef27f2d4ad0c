// Package agents knows who is on the team: the roles that an agent can have,
// the registry of those that were started, and their checkpoints.
package agents

import (
	"cmp"
	"encoding/json"
	"time"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/sys/sqlite"
	"github.com/overstory-go/overstory/internal/sys/tmux"
)

// Agent is one member of the team.
type Agent struct {
	Name       string // unique, and its mail address
	Session    string // changes each time it is launched
	Role       string
	Persistent bool   // its role outlives its task
	ReadOnly   bool   // its role has nothing to land
	Parent     string // "" when the owner or the loop started it
	Depth      int
	Run        string // the approved epic that it works for, or ""

	Task  string   // "" for a coordinator
	Spec  string   // a file that says more about the task
	Note  string   // what it should know beyond that, such as why an earlier attempt failed
	Files []string // what it owns while it holds its task
	Done  bool     // it has finished its task, which may not have landed yet
	Goals []Goal   // of a coordinator: those that are open, and any reached since the last was given
	// Refusal is why it could not close its task, until it does or the task is taken from it.
	Refusal string

	Worktree string
	Branch   string // "" in a scratch worktree that is not its own
	Target   string // the branch that it started from and lands on
	Cleared  bool   // its worktree and branch have been removed
	Landed   string // the commit of Branch whose work is on Target

	// MergeMark is set for an agent that the merge queue has started on a
	// conflict: the entry in its environment by which the queue finds it.
	MergeMark string

	Runtime string
	Model   string
	Command string // what the shell runtime runs
	Yolo    bool
	Guarded bool // it is a model, or a command that a model asked for

	Reasoning   string // how hard its model thinks; "" leaves that to its runtime
	ContextSize int    // the tokens that its conversation is compacted to stay within; 0 likewise

	On   string // "" on this machine, or Nomad
	Node string // the machine that Nomad has last placed it on

	Tmux     string // its session's name
	PID      int    // of its pane's first process, if that is on this machine
	Launches int    // how often its program has started

	// What its hooks have said of its conversation.
	Conversation, Transcript, Endpoint string

	Phase      Phase
	Detail     string // the tool in use, or why its turn or its process ended
	ExitCode   int
	StartedAt  time.Time
	LaunchedAt time.Time // when it was last started or resumed, plus the time since that was not its own
	PhaseAt    time.Time // when Phase last changed
	ActiveAt   time.Time // its last tool call or sent mail

	Ending     Ending    // why its last turn ended, until the next begins
	LastWords  string    // the last message of its last completed turn
	AnsweredAt time.Time // when it made the latest request that its model answered
	Failures   int       // its turns that have failed since then

	// Progress sets these two back to 0.
	Reminders int    // how often it was told to go on with an unfinished task
	Restarts  int    // how often it was brought back after its process had gone
	WorkSeen  string // names what its worktree held at the last of those

	Nudges   int       // the rung of the watchdog's ladder that it is on
	NudgedAt time.Time // when it reached that rung
}

// Nomad is the On of an agent that runs on a Nomad cluster.
const Nomad = "nomad"

// Remote reports whether the agent runs on another machine. Its Worktree and
// Branch are then as of its last checkpoint.
func (a Agent) Remote() bool { return a.On != "" }

// CheckName refuses a name that could not be a folder's, a branch's and a tmux
// session's.
func CheckName(name string) error {
	if name == "" || len(name) > 64 || name[0] == '-' || name != tmux.SessionName(name) {
		return fault.New(fault.Invalid, "%q cannot be an agent's name", name).Hint("use up to 64 letters, digits, - and _")
	}
	return nil
}

// Phase is where an agent stands.
type Phase string

// The phases of an agent whose process runs.
const (
	Starting    Phase = "starting"
	Busy        Phase = "busy"         // in a turn
	Idle        Phase = "idle"         // between turns
	Permission  Phase = "permission"   // showing a dialog that a person must answer
	AwaitsMail  Phase = "awaits-mail"  // blocked in mail wait
	RateLimited Phase = "rate-limited" // its last turn was refused for that reason
	Failing     Phase = "failing"      // its last turn failed for another
)

// The phases of an agent whose process has ended.
const (
	Finished Phase = "finished" // its part is over
	Stopped  Phase = "stopped"  // someone stopped it
	Exited   Phase = "exited"   // its program ended before its part did
	Dead     Phase = "dead"     // it vanished, as when it is killed or the machine restarts
	// Suspended is stopped at a budget, until that is raised.
	Suspended Phase = "suspended"
	// Inherited was at work under the TypeScript overstory, whose process may live
	// on but is not ours. Detail is the state that it was last known to be in.
	Inherited Phase = "inherited"
)

// Running reports whether the agent's process runs, as far as is known.
func (a Agent) Running() bool {
	switch a.Phase {
	case "", Finished, Stopped, Exited, Dead, Suspended, Inherited:
		return false
	}
	return true
}

// Resolves reports whether the agent works on a conflict for the merge queue.
// It then answers to the queue alone, and has no say over its task.
func (a Agent) Resolves() bool { return a.MergeMark != "" }

// ReadsInPlace reports whether the agent is a delegate that reads in its caller's
// checkout. Its Worktree is that checkout, and nothing there is its own.
func (a Agent) ReadsInPlace() bool { return a.Role == Subagent && a.Branch == "" && !a.Resolves() }

// TakesSlot reports whether the agent counts against the limit on agents at
// work. One that only waits for its work to land does not.
func (a Agent) TakesSlot() bool { return a.Running() && !a.Done }

// Hookless reports whether the agent is a model whose CLI reports nothing, so
// that it always looks busy.
func (a Agent) Hookless() bool { return a.Command == "" && a.Conversation == "" }

// Wakeable reports whether the agent can be told to take its mail. A command
// has to ask for it, and so does an agent in mail wait.
func (a Agent) Wakeable() bool {
	return a.Running() && a.Command == "" && a.Phase != Starting && a.Phase != AwaitsMail
}

// ActiveSince reports whether the agent has gone back to work since it was
// nudged at then. A reply comes at once and proves nothing, so it must still be
// active two silences later.
func (a Agent) ActiveSince(then time.Time, silence time.Duration) bool {
	return a.ActiveAt.Sub(then) > 2*silence
}

// Queued reports whether the cluster has said that no node can take the agent
// now. Detail says why.
func (a Agent) Queued() bool {
	return a.Remote() && a.Phase == Starting && a.Node == "" && a.Detail != ""
}

// Balk leaves an agent that is still starting to a person.
func (a *Agent) Balk(now time.Time) {
	if a.Phase == Starting {
		a.Enter(Permission, "it has not got past its first screen", now)
	}
}

// Enter moves the agent to a phase.
func (a *Agent) Enter(phase Phase, detail string, now time.Time) {
	if a.Phase != phase {
		a.Phase, a.PhaseAt = phase, now
	}
	a.Detail = detail
}

// State sums the phase up as booting, working, stalled, completed or zombie.
func (a Agent) State() string {
	switch {
	case a.Phase == Finished, a.Phase == Stopped, a.Done && !a.Persistent && a.Phase == Idle:
		return "completed"
	case a.Phase == Inherited && a.Done:
		return "completed"
	case a.Phase == Inherited:
		return a.Detail
	case a.Phase == Suspended:
		return "stalled"
	case !a.Running():
		return "zombie"
	case a.Phase == Starting:
		return "booting"
	case a.Phase == Busy && a.Nudges > 0 && a.NudgedAt.After(a.ActiveAt):
		return "stalled"
	}
	return "working"
}

// MarshalJSON gives the shape that status --json prints.
func (a Agent) MarshalJSON() ([]byte, error) {
	var stalledSince, pid any
	if a.State() == "stalled" {
		stalledSince = stamp(a.ActiveAt)
	}
	if a.Running() && a.PID != 0 {
		pid = a.PID
	}
	files := append([]string{}, a.Files...)
	return json.Marshal(map[string]any{
		"goals": append([]Goal{}, a.Goals...),
		"id":    a.Session, "agentName": a.Name, "capability": a.Role,
		"parentAgent": orNull(a.Parent), "depth": a.Depth, "runId": orNull(a.Run),
		"taskId": a.Task, "beadId": a.Task, "files": files, "fileScope": files,
		"worktreePath": a.Worktree, "branchName": a.Branch, "target": a.Target,
		"runtime": a.Runtime, "model": orNull(a.Model), "tmuxSession": a.Tmux, "pid": pid,
		"reasoning": orNull(a.Reasoning), "on": cmp.Or(a.On, "local"), "node": orNull(a.Node),
		"state": a.State(), "phase": a.Phase, "detail": a.Detail,
		"startedAt": stamp(a.StartedAt), "lastActivity": stamp(a.ActiveAt),
		"escalationLevel": a.Nudges, "stalledSince": stalledSince,
	})
}

func stamp(t time.Time) string { return t.UTC().Format(sqlite.TimeFormat) }

func orNull(s string) any {
	if s == "" {
		return nil
	}
	return s
}
