// Package wire is how a worker talks to its hub: the calls, their encoding, and
// both ends of the connection.
//
// A call is a POST over TLS. The worker knows the hub by the hash of its public
// key, and the hub knows the worker by a token. A call that gets no answer is
// sent again under the same id, and takes effect once.
package wire

import (
	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/core/guard"
	"github.com/overstory-go/overstory/internal/exec/runtime"
	"github.com/overstory-go/overstory/internal/sys/config"
	"github.com/overstory-go/overstory/internal/sys/git"
)

// Route is a call that takes an In and is answered with an Out.
type Route[In, Out any] struct {
	Path string
	// Reads says that it changes nothing, so a repeat is simply answered anew.
	Reads bool
}

// The calls.
var (
	Begin   = Route[Arrival, Assignment]{"/begin", true} // a repeat finds the attempt already its own
	Fetch   = Route[Wants, Pack]{"/fetch", true}
	Ask     = Route[None, Rules]{"/rules", true}
	Push    = Route[Delivery, None]{"/push", false}
	Tell    = Route[Report, None]{"/report", false}
	Hook    = Route[HookCall, HookReply]{"/hook", false}
	Run     = Route[Command, Outcome]{"/command", false}
	Confirm = Route[Handed, None]{"/confirm", false}
)

// The codes of the hub's own refusals.
const (
	CodeRevoked fault.Code = "revoked"          // the token is wrong, or its attempt is over
	CodeVersion fault.Code = "version_mismatch" // hub and worker are different releases
)

// CheckVersion refuses a worker that is another release than its hub.
func CheckVersion(hub, worker string) error {
	if hub == worker {
		return nil
	}
	return fault.New(CodeVersion, "the hub is overstory %s, and the node has %s", hub, worker).Hint("install the same release on both")
}

// None is a call or an answer with nothing to say.
type None struct{}

// Arrival is a worker's first word.
type Arrival struct{ Version, Node, Allocation string }

// Agent is an agent's record with every field.
type Agent agents.Agent

// Assignment is all that a worker needs to start its agent. Its paths are the hub's.
type Assignment struct {
	Agent                Agent
	Title                string // of its task
	Prompt, Instructions string

	Likeness git.Likeness
	Work     git.Work // where it starts
	Files    []File   // the untracked files of its worktree
	Spec     []byte

	// Config holds only the sections that a worker goes by.
	Config config.Config
}

// File is a file of a worktree.
type File struct {
	Path       string
	Content    []byte
	Executable bool
}

// Rules is what an agent works under at this moment. A worker keeps the last, and
// goes by them while the hub is out of reach.
type Rules struct {
	Policy guard.Policy
	// Refusal, if not "", is the answer to every tool call.
	Refusal  string
	Budgeted bool // it may not spend unless the hub is counting
	Overlay  string
	Tip      string // the commit of its target
	Stop     bool
}

// Wants asks for commits, and says which ones the worker has.
type Wants struct{ Want, Have []string }

// Pack is commits, in git's pack format.
type Pack struct{ Attachment }

// Delivery is the state of a worker's worktree, with the commits that it takes.
type Delivery struct {
	Number int // one that arrives after a later one is dropped
	Branch string
	Work   git.Work
	Attachment
}

// Report is news of an agent's process. Any part may be absent.
type Report struct {
	Started   bool
	Generated []string // with Started: the files that set-up has left, which must not land
	Output    []byte   // replaces what the hub has
	Usage     []runtime.Call
	Exit      *Exit
}

// Exit is how an agent's program ended.
type Exit struct {
	Status  int
	HungUp  bool   // its pane was closed under it
	Evicted bool   // that was because Nomad ended its job
	Problem string // what else went wrong
}

// HookCall is a hook's event, with what the worker has to say to it already.
type HookCall struct {
	Event runtime.Event
	Reply runtime.Reply
	// Halted says that the worker ended the turn, because the hub was out of reach.
	Halted bool
}

// HookReply is the hook's answer.
type HookReply struct {
	Reply  runtime.Reply
	Handed Handed
}

// Handed is the ids of the messages that an answer holds. They stay unread until
// the worker confirms that it has passed them on.
type Handed []string

// Command is a command line, without the program's name.
type Command struct {
	Args []string
	Body []byte // what the command would read from a file or from stdin
}

// Outcome is how a command ended.
type Outcome struct {
	Status         int
	Stdout, Stderr []byte
	Handed         Handed
}
