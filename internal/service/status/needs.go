package status

import (
	"strings"
	"time"

	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/service/recap"
	"github.com/overstory-go/overstory/internal/sys/proc"
)

// Need is something that will not move until a person acts.
type Need struct {
	Kind    NeedKind `json:"kind"`
	Subject string   `json:"subject"`          // the agent, task, branch or plan
	Text    string   `json:"text"`             // what is the matter, in a line
	Detail  string   `json:"detail,omitempty"` // the rest, such as a message's body
	Command string   `json:"command"`          // what deals with it
	// Steps are the choices, if there are several. People are shown them in place of Command.
	Steps []recap.Step `json:"steps,omitempty"`

	// These are set if Subject is a task of a run.
	Label    string `json:"label,omitempty"`
	TaskName string `json:"taskName,omitempty"` // as its plan lists it

	Failure *recap.Failure `json:"failure,omitempty"` // of a parked task

	Message string    `json:"messageId,omitempty"` // to reply to
	Request string    `json:"requestId,omitempty"` // to accept or reject
	Agent   string    `json:"agentName,omitempty"` // whose pane and diff say more
	Since   time.Time `json:"since,omitzero"`
}

// NeedKind is a word for a sort of need.
type NeedKind string

// The kinds.
const (
	NeedEscalation NeedKind = "escalation"
	NeedQuestion   NeedKind = "question"
	NeedBudget     NeedKind = "budget"
	NeedPermission NeedKind = "permission"
	NeedRequest    NeedKind = "request"
	NeedLanding    NeedKind = "landing"
	NeedParked     NeedKind = "parked"
	NeedDead       NeedKind = "dead"
	NeedPlacement  NeedKind = "placement"
	NeedDelivery   NeedKind = "delivery"
	NeedConfig     NeedKind = "config"
	NeedPaused     NeedKind = "paused"
	NeedMerge      NeedKind = "merge"
	NeedLogin      NeedKind = "login"
	NeedProvider   NeedKind = "provider"
	NeedStalled    NeedKind = "stalled"
)

// Key tells a need from others for as long as it lasts, even if its text changes.
func (n Need) Key() string {
	return strings.Join([]string{string(n.Kind), n.Subject, n.Message, n.Request}, " ")
}

// needs applies the rules, the most pressing first. What a running agent or the
// loop will deal with is no need.
func (s Snapshot) needs() []Need {
	needs := []Need{}
	for _, rule := range []func(Snapshot) []Need{
		missingLoop,
		exhaustedBudgets,
		failingProviders,
		unansweredMail,
		permissionPrompts,
		unplacedAgents,
		checkedLandings,
		pendingRequests,
		wantedFiles,
		editedPlans,
		blockedLandings,
		failedLandings,
		strandedTasks,
		parkedTasks,
		deadAgents,
		unconfirmedMail,
		invalidConfig,
		pausedRuns,
		waitingMerges,
		waitingPulls,
	} {
		needs = append(needs, rule(s)...)
	}
	if len(needs) == 0 {
		needs = append(needs, standstill(s)...)
	}
	for i, n := range needs {
		if task, ok := s.tasks[n.Subject]; ok {
			needs[i].Label, needs[i].TaskName = task.Label, task.Name()
		}
	}
	return needs
}

// RunCommand returns the command that goes on with a plan, where it ran before.
func RunCommand(run *board.Run) string {
	if run.On != "" {
		return CommandLine("run", run.Plan, "--on", run.On)
	}
	return CommandLine("run", run.Plan)
}

// CommandLine returns a command of ours that is safe to paste into a shell.
func CommandLine(args ...string) string { return "overstory " + proc.Quote(args...) }
