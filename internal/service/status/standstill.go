package status

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/base/text"
	"github.com/overstory-go/overstory/internal/core/access"
	"github.com/overstory-go/overstory/internal/service/outages"
	"github.com/overstory-go/overstory/internal/service/progress"
	"github.com/overstory-go/overstory/mail"
	"github.com/overstory-go/overstory/merge"
)

// This file holds the last rule, which makes "Nothing needs you" true whatever the others
// have overlooked: work is moving, waits for a stated time, or is all done.

// StandstillAfter is how long all must have been still. The loop has acted by then, if it
// is going to.
const StandstillAfter = 30 * time.Second

// standstill returns what is left to do, if nothing moves and no other need says why.
func standstill(s Snapshot) (needs []Need) {
	if len(s.Waits)+len(s.Starting) > 0 || s.isMoving() {
		return nil
	}
	for _, m := range s.unanswered {
		if s.isRunning(m.From) && !access.IsPerson(m.From) {
			n := answerNeed(s, m)
			n.Text += " (to " + m.To + ", which has not answered)"
			needs = append(needs, n)
		}
	}
	if len(needs) > 0 {
		return needs
	}
	for _, a := range s.Agents {
		if s.hasWorkLeft(a) && (!a.Done || !s.isProposed(a.Task)) {
			needs = append(needs, stalledAgent(a))
		}
	}
	if len(needs) > 0 || len(s.Pulls) > 0 { // each of those says for itself whether it needs anyone
		return needs
	}
	for _, r := range s.Runs {
		if i := slices.IndexFunc(r.Tasks, isLeft); i >= 0 && !r.Epic.Status.Finished() {
			task := r.Tasks[i]
			needs = append(needs, Need{
				Kind: NeedStalled, Subject: cmp.Or(r.Plan, r.ID), Text: text.Summary(fmt.Sprintf("%s is %s %s", task.Name(), task.Stage, task.Detail)),
				Command: CommandLine("task", "show", task.ID), Since: task.Since,
			})
		}
	}
	return needs
}

func isLeft(task progress.TaskReport) bool {
	return task.Stage != progress.Landed && task.Stage != progress.Cancelled && task.Stage != progress.Skipped
}

// isMoving reports whether something is under way, or was a moment ago.
func (s Snapshot) isMoving() bool {
	recent := func(t time.Time) bool { return s.At.Sub(t) < StandstillAfter }
	return slices.ContainsFunc(s.Agents, func(a agents.Agent) bool {
		hasMail := s.inboxes[a.Name].Count > 0 && (a.Wakeable() && !outages.NeedsRestart(a) || a.Phase == agents.AwaitsMail)
		waitEnds, _ := s.ownWait(a)
		return a.Phase == agents.Starting || a.Phase == agents.Busy || hasMail || !a.Cleared && recent(a.PhaseAt) || recent(waitEnds)
	}) || slices.ContainsFunc(s.Queue, func(e merge.Entry) bool {
		return e.Auto && e.Problem == "" || e.Status == merge.StatusMerging
	}) || slices.ContainsFunc(s.Runs, func(r progress.Report) bool {
		return r.Edits.Settling || recent(r.Epic.UpdatedAt) || slices.ContainsFunc(r.Tasks, func(t progress.TaskReport) bool { return recent(t.Since) })
	})
}

// hasWorkLeft reports whether an agent holds a task, or has one of its own or a goal that is open.
func (s Snapshot) hasWorkLeft(a agents.Agent) bool {
	_, holds := s.cardOf(a)
	return holds || len(a.OpenGoals()) > 0 && !a.Cleared || a.Running() && (a.Task != "" && !a.Done || a.TurnFailed())
}

func stalledAgent(a agents.Agent) Need {
	n := Need{
		Kind: NeedStalled, Subject: a.Name, Text: fmt.Sprintf("it is idle, and %s is still open", a.Task), Detail: a.LastWords,
		Command: CommandLine("mail", "send", "--to", a.Name, "--subject", "Go on", "--body", "TEXT"), Agent: a.Name, Since: a.PhaseAt,
	}
	switch {
	case a.Done && !a.Persistent:
		n.Text, n.Command = "its finished work waits to land", CommandLine("merge", "--branch", a.Branch)
	case len(a.OpenGoals()) > 0 && !a.Running():
		n.Text, n.Command = fmt.Sprintf("it is %s, and has not reached its goal", a.Phase), CommandLine("resume", a.Name)
	case len(a.OpenGoals()) > 0 && a.Phase == agents.Idle:
		n.Text = "it is idle, and has not said that its goal is reached"
	case !a.Running():
		n.Text, n.Command = fmt.Sprintf("it is %s, and still holds %s", a.Phase, a.Task), CommandLine("resume", a.Name)
	case a.TurnFailed():
		n.Text, n.Command = text.Summary("its turns keep failing: "+a.Detail), CommandLine("attach", a.Name)
	case a.Phase == agents.AwaitsMail:
		n.Text = "it waits for mail that nobody is writing"
	}
	return n
}

// answerNeed returns the need to answer a question or an escalation.
func answerNeed(s Snapshot, m mail.Message) Need {
	return Need{
		Kind: NeedKind(m.Type), Subject: m.From, Text: text.Summary(m.Subject), Detail: m.Body,
		Command: CommandLine("mail", "reply", m.ID, "--body", "TEXT"),
		Message: m.ID, Agent: s.Agent(m.From).Name, Since: m.CreatedAt,
	}
}
