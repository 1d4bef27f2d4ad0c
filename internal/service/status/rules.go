package status

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/base/text"
	"github.com/overstory-go/overstory/internal/core/access"
	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/service/checks"
	"github.com/overstory-go/overstory/internal/service/messaging"
	"github.com/overstory-go/overstory/internal/service/progress"
	"github.com/overstory-go/overstory/internal/service/recap"
	"github.com/overstory-go/overstory/mail"
	"github.com/overstory-go/overstory/merge"
)

// This file holds the rules that make Snapshot.Needs. They are pure.

func unansweredMail(s Snapshot) (needs []Need) {
	for _, m := range s.unanswered {
		recipientWill := m.To != mail.Owner && (access.IsPerson(m.To) || s.isRunning(m.To))
		if recipientWill && !m.Critical() || access.IsPerson(m.From) || s.Agent(m.From).Cleared || s.isPastAlarm(m) {
			continue
		}
		n := answerNeed(s, m)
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
	return m.From == mail.Program && payload.AgentName != "" && (!s.isRunning(a.Name) || a.Nudges < messaging.MaxNudges)
}

func permissionPrompts(s Snapshot) (needs []Need) {
	for _, a := range s.Agents {
		if a.Phase == agents.Permission {
			needs = append(needs, Need{
				Kind: NeedPermission, Subject: a.Name, Text: cmp.Or(a.Detail, "it shows a dialog"),
				Command: CommandLine("attach", a.Name), Agent: a.Name, Since: a.PhaseAt,
			})
		}
	}
	return needs
}

// checkedLandings are those that a check has left to the owner.
func checkedLandings(s Snapshot) (needs []Need) {
	for _, e := range s.Queue {
		q, asked := s.questions[e.ID]
		if !asked {
			continue
		}
		n := landingNeed(s, e, e.EnqueuedAt)
		n.Text, n.Detail, n.Command = text.Summary(q.Reason), text.Paragraphs(q.Reason, q.Output), CommandLine(checks.AllowTestsCommand(e.Branch)...)
		if e.Request != "" {
			n.Kind, n.Request, n.Command = NeedRequest, e.Request, CommandLine("board", "accept", e.Request)
		}
		needs = append(needs, n)
	}
	return needs
}

func (s Snapshot) hasQuestion(e merge.Entry) bool {
	_, asked := s.questions[e.ID]
	return asked
}

func pendingRequests(s Snapshot) (needs []Need) {
	for _, r := range s.requests {
		shownByEntry := slices.ContainsFunc(s.Queue, func(e merge.Entry) bool { return e.Request == r.ID && (!e.Auto || s.hasQuestion(e)) })
		if r.Wait == board.WaitLanding || r.Kind == board.RequestScope || shownByEntry {
			continue
		}
		needs = append(needs, Need{
			Kind: NeedRequest, Subject: r.CardID.String(), Text: text.Summary(fmt.Sprintf("%s, says %s: %s", r.Kind, r.Agent, r.Comment)),
			Detail: r.Comment, Command: CommandLine("board", "accept", r.ID),
			Request: r.ID, Agent: s.Agent(r.Agent).Name, Since: r.CreatedAt,
		})
	}
	return needs
}

func blockedLandings(s Snapshot) (needs []Need) {
	for _, e := range s.Queue {
		if e.Status == merge.StatusPending && e.Problem != "" && !s.hasQuestion(e) {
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
		parked := slices.ContainsFunc(s.parked, func(c board.Card) bool { return c.TaskID() == e.Task })
		if s.heads[e.Branch] == e.Head && !parked && !s.isRunning(a.Name) && !s.lookedAfter(a) {
			needs = append(needs, landingNeed(s, e, e.SettledAt))
		}
	}
	return needs
}

// strandedTasks are those whose finished work has left the queue without a word to
// the board, as when another program has landed it.
func strandedTasks(s Snapshot) (needs []Need) {
	for _, c := range s.held {
		queued := slices.ContainsFunc(s.Queue, func(e merge.Entry) bool { return e.Request == c.Request })
		awaitsOwner := slices.ContainsFunc(s.requests, func(r board.Request) bool { return r.ID == c.Request && r.Wait != board.WaitLanding })
		if c.Pending == board.RequestDone && c.Lane != nil && !queued && !awaitsOwner && !s.isProposed(c.TaskID()) {
			needs = append(needs, Need{
				Kind: NeedLanding, Subject: c.TaskID(), Text: "it is finished, but its work has left the queue",
				Command: CommandLine("doctor", "--fix"), Agent: s.Agent(c.HeldBy).Name, Since: c.UpdatedAt,
			})
		}
	}
	return needs
}

func landingNeed(s Snapshot, e merge.Entry, since time.Time) Need {
	return Need{
		Kind: NeedLanding, Subject: cmp.Or(e.Task, e.Branch), Text: text.Summary(e.Problem), Detail: e.Problem,
		Command: CommandLine("merge", "--branch", e.Branch), Agent: s.Agent(e.Agent).Name, Since: since,
	}
}

func parkedTasks(s Snapshot) (needs []Need) {
	for _, c := range s.parked {
		a := s.Agent(c.WorkedBy)
		if s.isRunning(a.Parent) || access.IsPerson(a.Parent) {
			continue
		}
		headline, _, _ := strings.Cut(c.Parked, "\n")
		n := Need{
			Kind: NeedParked, Subject: c.TaskID(), Text: text.Summary(headline), Detail: text.Paragraphs(c.Title, c.Parked),
			Command: CommandLine("task", "show", c.TaskID()), Agent: a.Name, Since: c.MovedAt, Failure: new(recap.FailureOf(c.Parked)),
		}
		if tests := text.SomeOf(n.Failure.Tests, 3); tests != "" { // first, since a line may be cut
			n.Text = text.Summary(tests + " failed: " + strings.TrimSuffix(headline, ", at "+tests))
		}
		if _, inRun := s.tasks[n.Subject]; inRun {
			n.Steps = RetryOrSkip(c)
		}
		if r, ok := s.run(a.Run); ok && r.Plan != "" {
			n.Command = RunCommand(r.Epic.Run)
		} else if a.Name != "" && !a.Cleared {
			n.Command = CommandLine("resume", a.Name)
		}
		needs = append(needs, n)
	}
	return needs
}

// RetryOrSkip returns the choices for a parked task of a run.
func RetryOrSkip(card board.Card) []recap.Step {
	task := card.TaskID()
	retry := recap.Step{Text: "Try it again, and say what to do differently", Command: CommandLine("retry", task, "--note", "TEXT")}
	if card.Job.Command != "" { // which reads no note
		retry = recap.Step{Text: "Fix the cause, and run its command again", Command: CommandLine("retry", task)}
	}
	return []recap.Step{retry, {Text: "Or go on without it", Command: CommandLine("skip", task)}}
}

func deadAgents(s Snapshot) (needs []Need) {
	for _, a := range s.Agents {
		if a.State() != "zombie" && a.Phase != agents.Inherited || a.Done || a.Cleared || s.lookedAfter(a) {
			continue
		}
		_, holds := s.cardOf(a)
		if a.Phase == agents.Inherited {
			a.Detail, holds = "the TypeScript overstory started it, and nothing watches it", true
		}
		if holds && a.Run == "" || a.Persistent {
			needs = append(needs, Need{
				Kind: NeedDead, Subject: a.Name, Text: a.Detail + "; its work is kept",
				Command: CommandLine("resume", a.Name), Agent: a.Name, Since: a.PhaseAt,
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
		Kind: NeedConfig, Subject: "config.yaml", Text: "it is invalid; agents go on under the last valid one",
		Detail: s.misconfigured.Error(), Command: CommandLine("doctor"),
	}}
}

func pausedRuns(s Snapshot) (needs []Need) {
	for _, r := range s.Runs {
		if _, restarting := s.startOf(r); !r.Paused || r.Epic.Status.Finished() || restarting {
			continue
		}
		n := Need{
			Kind: NeedPaused, Subject: cmp.Or(r.Plan, r.ID), Detail: r.Reason,
			Text:    text.Summary(cmp.Or(r.Reason, fmt.Sprintf("stopped at %d of %d", r.Count(progress.Landed), r.Total()))),
			Command: continueCommand(r), Since: r.Epic.UpdatedAt,
		}
		needs = append(needs, n)
	}
	return needs
}

// waitingMerges is one need however many branches wait, as one command lands them.
func waitingMerges(s Snapshot) []Need {
	n := Need{Kind: NeedMerge, Subject: "queue", Command: CommandLine("merge", "--all")}
	var names []string
	for _, e := range s.Queue {
		if !e.Auto && e.Status == merge.StatusPending && e.Problem == "" && !s.hasQuestion(e) && !s.lookedAfter(s.Agent(e.Agent)) {
			names, n.Since = append(names, cmp.Or(e.Agent, e.Branch)), cmp.Or(n.Since, e.EnqueuedAt)
		}
	}
	if len(names) == 0 {
		return nil
	}
	n.Text = text.Summary("finished work waits to land: " + strings.Join(names, ", "))
	return []Need{n}
}

// isRunning reports whether there is a running agent of that name.
func (s Snapshot) isRunning(name string) bool {
	a := s.Agent(name)
	return a.Name != "" && a.Running()
}

// lookedAfter reports whether an agent's parent or the loop sees to it.
func (s Snapshot) lookedAfter(a agents.Agent) bool {
	r, inRun := s.run(a.Run)
	return s.isRunning(a.Parent) || inRun && r.Epic.Going()
}

func (s Snapshot) run(id string) (progress.Report, bool) {
	i := slices.IndexFunc(s.Runs, func(r progress.Report) bool { return r.ID == id })
	if i < 0 {
		return progress.Report{}, false
	}
	return s.Runs[i], true
}

// exhaustedBudgets are the needs that only a higher limit meets.
func exhaustedBudgets(s Snapshot) (needs []Need) {
	for _, b := range s.Spend.Budgets {
		if b.Exhausted() {
			needs = append(needs, Need{Kind: NeedBudget, Subject: text.Summary(string(b.Scope) + " " + b.Name), Text: b.String(), Command: b.Raise})
		}
	}
	return needs
}

// unplacedAgents leaves them out while others are at work on the cluster, since
// those will make room.
func unplacedAgents(s Snapshot) []Need {
	i := slices.IndexFunc(s.Agents, agents.Agent.Queued)
	if i < 0 || slices.ContainsFunc(s.Agents, func(a agents.Agent) bool { return a.Remote() && a.Running() && !a.Queued() }) {
		return nil
	}
	a := s.Agents[i]
	return []Need{{
		Kind: NeedPlacement, Subject: a.Name, Text: strings.TrimPrefix(a.Detail, "waiting for a node: "),
		Command: CommandLine("doctor", "--category", "cluster"), Agent: a.Name, Since: a.PhaseAt,
	}}
}

// overdue is how long mail may wait for an agent that can be woken: long enough
// for a wake to be tried and repeated.
const overdue = 30 * time.Second

// unconfirmedMail leaves out an agent in a tool call, after which the mail comes,
// one whose dialog is a need already, and one that is not woken for its provider's sake.
func unconfirmedMail(s Snapshot) (needs []Need) {
	for _, a := range s.Agents {
		inbox := s.inboxes[a.Name]
		inTool := a.Phase == agents.Busy && a.Detail != ""
		if inbox.Count == 0 || !a.Wakeable() || inTool || a.Phase == agents.Permission || s.isHeldByProvider(a) || slices.Contains(s.awaitingTurn, a.Name) {
			continue
		}
		if min(s.At.Sub(inbox.Oldest), s.At.Sub(a.PhaseAt)) >= overdue {
			needs = append(needs, Need{
				Kind: NeedDelivery, Subject: a.Name, Text: fmt.Sprintf("%d unread, unconfirmed: %s", inbox.Count, messaging.WhyUnread(a)),
				Command: CommandLine("attach", a.Name), Agent: a.Name, Since: inbox.Oldest,
			})
		}
	}
	return needs
}
