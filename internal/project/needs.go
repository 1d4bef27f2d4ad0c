package project

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/mail"
	"github.com/overstory-go/overstory/merge"
)

// Need is something that will not move until a person acts.
type Need struct {
	Kind    NeedKind `json:"kind"`
	Subject string   `json:"subject"`          // the agent, task, branch or plan
	Text    string   `json:"text"`             // what is the matter, in a line
	Detail  string   `json:"detail,omitempty"` // the rest, such as a message's body
	Command string   `json:"command"`          // what deals with it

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
		exhaustedBudgets,
		unansweredMail,
		permissionPrompts,
		unplacedAgents,
		pendingRequests,
		blockedLandings,
		failedLandings,
		parkedTasks,
		deadAgents,
		unconfirmedMail,
		invalidConfig,
		pausedRuns,
		waitingMerges,
	} {
		needs = append(needs, rule(s)...)
	}
	return needs
}

// RunCommand returns the command that goes on with a plan, where it ran before.
func RunCommand(run *board.Run) string {
	if run.On != "" {
		return commandLine("run", run.Plan, "--on", run.On)
	}
	return commandLine("run", run.Plan)
}

func unansweredMail(s Snapshot) (needs []Need) {
	for _, m := range s.unanswered {
		recipientWill := m.To != mail.Owner && (isPerson(m.To) || s.runs(m.To))
		if recipientWill && !m.Critical() || isPerson(m.From) || s.Agent(m.From).Cleared || s.isPastAlarm(m) {
			continue
		}
		n := Need{
			Kind: NeedKind(m.Type), Subject: m.From, Text: summary(m.Subject), Detail: m.Body,
			Command: commandLine("mail", "reply", m.ID, "--body", "TEXT"),
			Message: m.ID, Agent: s.Agent(m.From).Name, Since: m.CreatedAt,
		}
		if m.To != mail.Owner && !recipientWill {
			n.Text += " (to " + m.To + ", which is not running)"
		}
		needs = append(needs, n)
	}
	slices.SortStableFunc(needs, func(a, b Need) int { return cmp.Compare(a.Kind, b.Kind) }) // escalations first
	return needs
}

// isPastAlarm reports whether m is the watchdog's word on an agent that has since
// ended or gone back to work.
func (s Snapshot) isPastAlarm(m mail.Message) bool {
	payload, _ := mail.ParsePayload(m.Payload) // it was checked when it was sent
	a := s.Agent(payload.AgentName)
	return m.From == mail.Program && payload.AgentName != "" && (!s.runs(a.Name) || a.Nudges < maxNudges)
}

func permissionPrompts(s Snapshot) (needs []Need) {
	for _, a := range s.Agents {
		if a.Phase == agents.Permission {
			needs = append(needs, Need{
				Kind: NeedPermission, Subject: a.Name, Text: cmp.Or(a.Detail, "it shows a dialog"),
				Command: commandLine("attach", a.Name), Agent: a.Name, Since: a.PhaseAt,
			})
		}
	}
	return needs
}

func pendingRequests(s Snapshot) (needs []Need) {
	for _, r := range s.requests {
		waitsForMerge := slices.ContainsFunc(s.Queue, func(e merge.Entry) bool { return e.Request == r.ID && !e.Auto })
		if r.Wait == board.WaitLanding || waitsForMerge {
			continue
		}
		needs = append(needs, Need{
			Kind: NeedRequest, Subject: r.CardID.String(), Text: summary(fmt.Sprintf("%s, says %s: %s", r.Kind, r.Agent, r.Comment)),
			Detail: r.Comment, Command: commandLine("board", "accept", r.ID),
			Request: r.ID, Agent: s.Agent(r.Agent).Name, Since: r.CreatedAt,
		})
	}
	return needs
}

func blockedLandings(s Snapshot) (needs []Need) {
	for _, e := range s.Queue {
		if e.Status == merge.StatusPending && e.Problem != "" {
			needs = append(needs, landingNeed(s, e, e.EnqueuedAt))
		}
	}
	return needs
}

// failedLandings leaves out those that have gone back to an agent that works on
// them, and those whose task was parked for it.
func failedLandings(s Snapshot) (needs []Need) {
	for _, e := range s.failed {
		a := s.Agent(e.Agent)
		parked := slices.ContainsFunc(s.parked, func(c board.Card) bool { return TaskID(c) == e.Task })
		if s.heads[e.Branch] == e.Head && !parked && !s.runs(a.Name) && !s.lookedAfter(a) {
			needs = append(needs, landingNeed(s, e, e.SettledAt))
		}
	}
	return needs
}

func landingNeed(s Snapshot, e merge.Entry, since time.Time) Need {
	return Need{
		Kind: NeedLanding, Subject: cmp.Or(e.Task, e.Branch), Text: summary(e.Problem), Detail: e.Problem,
		Command: commandLine("merge", "--branch", e.Branch), Agent: s.Agent(e.Agent).Name, Since: since,
	}
}

func parkedTasks(s Snapshot) (needs []Need) {
	for _, c := range s.parked {
		a := s.Agent(c.WorkedBy)
		if s.runs(a.Parent) || isPerson(a.Parent) {
			continue
		}
		headline, _, _ := strings.Cut(c.Parked, "\n")
		n := Need{
			Kind: NeedParked, Subject: TaskID(c), Text: summary(headline), Detail: join(c.Title, c.Parked),
			Command: commandLine("task", "show", TaskID(c)), Agent: a.Name, Since: c.MovedAt,
		}
		if r, ok := s.run(a.Run); ok && r.Plan != "" {
			n.Command = RunCommand(r.Epic.Run)
		} else if a.Name != "" && !a.Cleared {
			n.Command = commandLine("resume", a.Name)
		}
		needs = append(needs, n)
	}
	return needs
}

func deadAgents(s Snapshot) (needs []Need) {
	for _, a := range s.Agents {
		if a.State() != "zombie" && a.Phase != agents.Inherited || a.Done || a.Cleared || s.lookedAfter(a) {
			continue
		}
		holds := slices.ContainsFunc(s.held, func(c board.Card) bool { return c.HeldBy == a.Name })
		if a.Phase == agents.Inherited {
			a.Detail, holds = "the TypeScript overstory started it, and nothing watches it", true
		}
		if holds && a.Run == "" || a.Persistent {
			needs = append(needs, Need{
				Kind: NeedDead, Subject: a.Name, Text: a.Detail + "; its work is kept",
				Command: commandLine("resume", a.Name), Agent: a.Name, Since: a.PhaseAt,
			})
		}
	}
	return needs
}

func invalidConfig(s Snapshot) []Need {
	if s.misconfigured == nil {
		return nil
	}
	return []Need{{
		Kind: NeedConfig, Subject: "config.yaml", Text: "it is invalid, so agents' tool calls are denied",
		Detail: s.misconfigured.Error(), Command: commandLine("doctor"),
	}}
}

func pausedRuns(s Snapshot) (needs []Need) {
	for _, r := range s.Runs {
		if !r.Paused || r.Epic.Status.Finished() {
			continue
		}
		n := Need{
			Kind: NeedPaused, Subject: cmp.Or(r.Plan, r.ID), Detail: r.Reason,
			Text:    summary(cmp.Or(r.Reason, fmt.Sprintf("stopped at %d of %d", r.Count(Landed), len(r.Tasks)))),
			Command: goOn(r), Since: r.Epic.UpdatedAt,
		}
		needs = append(needs, n)
	}
	return needs
}

// waitingMerges is one need however many branches wait, as one command lands them.
func waitingMerges(s Snapshot) []Need {
	n := Need{Kind: NeedMerge, Subject: "queue", Command: commandLine("merge", "--all")}
	var names []string
	for _, e := range s.Queue {
		if !e.Auto && e.Status == merge.StatusPending && e.Problem == "" && !s.lookedAfter(s.Agent(e.Agent)) {
			names, n.Since = append(names, cmp.Or(e.Agent, e.Branch)), cmp.Or(n.Since, e.EnqueuedAt)
		}
	}
	if len(names) == 0 {
		return nil
	}
	n.Text = summary("finished work waits to land: " + strings.Join(names, ", "))
	return []Need{n}
}

// runs reports whether there is a running agent of that name.
func (s Snapshot) runs(name string) bool {
	a := s.Agent(name)
	return a.Name != "" && a.Running()
}

// lookedAfter reports whether an agent's parent or the loop sees to it.
func (s Snapshot) lookedAfter(a agents.Agent) bool {
	r, inRun := s.run(a.Run)
	return s.runs(a.Parent) || inRun && isGoing(r.Epic)
}

func (s Snapshot) run(id string) (RunReport, bool) {
	i := slices.IndexFunc(s.Runs, func(r RunReport) bool { return r.ID == id })
	if i < 0 {
		return RunReport{}, false
	}
	return s.Runs[i], true
}
