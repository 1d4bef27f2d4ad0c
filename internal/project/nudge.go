package project

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/core/event"
	"github.com/overstory-go/overstory/internal/exec/pane"
	"github.com/overstory-go/overstory/mail"
)

// maxNudges is how often anyone but the owner nudges an agent before escalating.
const maxNudges = 3

// TopRung is where the watchdog's ladder ends: one silence after the last nudge.
const TopRung = maxNudges + 1

// ladder is what is sent on each rung.
var ladder = [TopRung + 1]struct {
	nudge, alarm, severity string
	priority               mail.Priority
}{
	1: {nudge: "You have been silent for a while. Carry on, or say what is in your way."},
	2: {nudge: "You are still silent. If something blocks you, ask your parent by mail."},
	3: {"This is the last nudge, and your parent is being told.", "Worker unresponsive: ", mail.SeverityWarning, mail.High},
	4: {"", "Worker failure: ", mail.SeverityError, mail.Urgent},
}

// LastActive returns when an agent last showed that it works. Output counts only
// for a command, since an interface that hangs still spins.
func (p *Project) LastActive(a agents.Agent) time.Time {
	if a.Command != "" {
		info, err := os.Stat(filepath.Join(p.Layout.Agent(a.Name), pane.OutputFile))
		if err == nil && info.ModTime().After(a.ActiveAt) {
			return info.ModTime()
		}
	}
	return a.ActiveAt
}

// Climb puts an agent on a rung of the watchdog's ladder, and sends what is due
// there. It does nothing if the agent has stirred since it was seen.
func (p *Project) Climb(ctx context.Context, seen agents.Agent, rung int) error {
	return p.write(ctx, func(ctx context.Context) error {
		climbed := false
		a, err := p.Agents.Update(ctx, seen.Name, func(a *agents.Agent) error {
			if a.Session != seen.Session || a.Phase != seen.Phase || a.Nudges != seen.Nudges || a.ActiveAt.After(seen.ActiveAt) {
				return nil
			}
			if climbed = rung > a.Nudges; climbed {
				a.NudgedAt = p.Now()
			}
			a.Nudges, a.ActiveAt = rung, seen.ActiveAt
			return nil
		})
		if err != nil || !climbed {
			return err
		}
		if text := ladder[rung].nudge; text != "" {
			err = errors.Join(p.post(ctx, nudgeOf(a, mail.Program, text)), p.recordNudge(ctx, a, mail.Program))
		}
		if err != nil || ladder[rung].alarm == "" {
			return err
		}
		return p.raiseAlarm(ctx, a)
	})
}

// raiseAlarm escalates a silent agent. That is done for a run's agents too,
// since the run would only show it as working.
func (p *Project) raiseAlarm(ctx context.Context, a agents.Agent) error {
	to, err := p.superior(ctx, a)
	if err != nil {
		return err
	}
	step := ladder[a.Nudges]
	facts := fmt.Sprintf("%s has made no progress after %d nudges, and was last active %s ago.",
		a.Name, maxNudges, p.Now().Sub(a.ActiveAt).Round(time.Second))
	return p.post(ctx, mail.Draft{
		To: to, Type: mail.Escalation, Priority: step.priority, Subject: step.alarm + a.Name,
		Body: facts + fmt.Sprintf(" It is still running. Look with: overstory inspect %[1]s\n"+
			"To replace it: overstory sling --takeover %[1]s --name NAME", a.Name),
		Payload: mail.Payload{Severity: step.severity, TaskID: a.Task, AgentName: a.Name, Context: facts}.JSON(),
	})
}

func nudgeOf(a agents.Agent, from, text string) mail.Draft {
	return mail.Draft{
		From: from, To: a.Name, Type: mail.HealthCheck, Priority: mail.High, Subject: "Nudge from " + from, Body: text,
		Payload: mail.Payload{AgentName: a.Name, CheckType: "liveness"}.JSON(),
	}
}

func (p *Project) recordNudge(ctx context.Context, a agents.Agent, from string) error {
	return p.record(ctx, a, event.Event{Kind: event.Nudged, Text: "by " + from})
}

// Nudged is what became of a nudge.
type Nudged struct {
	Agent     string `json:"agentName"`
	Delivered bool   `json:"delivered"`
	Queued    bool   `json:"queued"` // it waits in the agent's inbox
	Reason    string `json:"reason,omitempty"`
}

// Nudge mails an agent, and waits a little for it to take that. An agent that
// does not run is sent nothing.
func (p *Project) Nudge(ctx context.Context, name, from, text string) (n Nudged, err error) {
	if from, err = p.Caller.As(from); err != nil {
		return n, err
	}
	if err := p.Reap(ctx); err != nil {
		return n, err
	}
	a, err := p.directed(ctx, name, "nudge")
	if err != nil {
		return n, err
	}
	if n.Agent = name; !a.Running() {
		n.Reason = fmt.Sprintf("it is not running (%s); bring it back with: overstory resume %s", a.Phase, name)
		return n, nil
	}
	sent, err := p.Send(ctx, nudgeOf(a, from, cmp.Or(text, "Check your mail, and say how far you are.")))
	if err != nil {
		return n, err
	}
	patience := 3 * time.Second
	if a.Phase == agents.Idle {
		patience = 15 * time.Second // enough for the slowest wake
	}
	n.Delivered, err = p.awaitRead(ctx, sent.Messages[0].ID, patience)
	if n.Queued = !n.Delivered; n.Queued {
		n.Reason = "unconfirmed: " + whyUnread(a)
	}
	return n, errors.Join(err, p.recordNudge(ctx, a, from))
}

// checkRestraint refuses one more nudge when the last few led nowhere, until
// their sender has escalated.
func (p *Project) checkRestraint(ctx context.Context, d *mail.Draft, _ mail.Payload) error {
	a, known, err := found(p.Agents.Get(ctx, d.To))
	if !known {
		return err
	}
	from := d.From
	nudges, err := p.Mail.List(ctx, mail.Filter{From: from, To: a.Name, Type: mail.HealthCheck, Limit: maxNudges})
	if err != nil || from == mail.Owner || len(nudges) < maxNudges {
		return err
	}
	first := nudges[maxNudges-1].CreatedAt
	if a.ActiveAt = p.LastActive(a); first.Before(a.StartedAt) || a.ActiveSince(nudges[0].CreatedAt, p.Config.Watchdog.Silence) {
		return nil
	}
	escalations, err := p.Mail.List(ctx, mail.Filter{From: from, Type: mail.Escalation, Limit: 1})
	if err != nil || len(escalations) > 0 && escalations[0].CreatedAt.After(first) {
		return err
	}
	return fault.New(fault.Limit, "%s has nudged %s %d times", from, a.Name, maxNudges).
		Hint(`escalate instead: overstory mail send --to PARENT --type escalation --priority urgent --subject "Worker failure: %s" --body TEXT`, a.Name).
		About(a.Name)
}

// awaitRead reports whether a message is read within limit.
func (p *Project) awaitRead(ctx context.Context, id string, limit time.Duration) (bool, error) {
	waiting, stop := context.WithTimeout(ctx, limit)
	defer stop()
	changes := p.Mail.Changes(waiting)
	for {
		if m, err := p.Mail.Get(ctx, id); err != nil || m.Read || waiting.Err() != nil {
			return m.Read, err
		}
		select {
		case <-changes:
		case <-waiting.Done():
		}
	}
}

// whyUnread says what an agent's mail waits for.
func whyUnread(a agents.Agent) string {
	switch {
	case a.Command != "":
		return "a command gets its mail only when it asks for it"
	case a.Phase == agents.Permission:
		return "it is showing a dialog"
	case a.Phase == agents.Busy && !a.Hookless():
		return "it is in a turn, and gets its mail with its next tool call"
	}
	return "it has not answered a wake, which is being repeated"
}

// overdue is how long mail may wait for an agent that can be woken: long enough
// for a wake to be tried and repeated.
const overdue = 30 * time.Second

// unconfirmedMail is a rule of Snapshot.Needs. It leaves out an agent in a tool
// call, after which the mail comes, and one whose dialog is a need already.
func unconfirmedMail(s Snapshot) (needs []Need) {
	for _, a := range s.Agents {
		inbox := s.inboxes[a.Name]
		inTool := a.Phase == agents.Busy && a.Detail != ""
		if inbox.Count == 0 || !a.Wakeable() || inTool || a.Phase == agents.Permission {
			continue
		}
		if min(s.At.Sub(inbox.Oldest), s.At.Sub(a.PhaseAt)) >= overdue {
			needs = append(needs, Need{
				Kind: NeedDelivery, Subject: a.Name, Text: fmt.Sprintf("%d unread, unconfirmed: %s", inbox.Count, whyUnread(a)),
				Command: commandLine("attach", a.Name), Agent: a.Name, Since: inbox.Oldest,
			})
		}
	}
	return needs
}
