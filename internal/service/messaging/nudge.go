package messaging

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/core/access"
	"github.com/overstory-go/overstory/internal/core/event"
	"github.com/overstory-go/overstory/mail"
)

// MaxNudges is how often anyone but the owner nudges an agent before escalating.
const MaxNudges = 3

// Nudged is what became of a nudge.
type Nudged struct {
	Agent     string `json:"agentName"`
	Delivered bool   `json:"delivered"`
	Queued    bool   `json:"queued"` // it waits in the agent's inbox
	Reason    string `json:"reason,omitempty"`
}

// Nudge mails an agent, and waits a little for it to take that. An agent that does
// not run is sent nothing.
func (s *Service) Nudge(ctx context.Context, who access.Caller, name, from, body string) (n Nudged, err error) {
	if from, err = who.As(from); err != nil {
		return n, err
	}
	if err := s.Lifecycle.Reap(ctx); err != nil {
		return n, err
	}
	a, err := s.Team.Directed(ctx, who, name, "nudge")
	if err != nil {
		return n, err
	}
	n.Agent = name
	if !a.Running() {
		n.Reason = fmt.Sprintf("it is not running (%s); bring it back with: overstory resume %s", a.Phase, name)
		return n, nil
	}
	sent, err := s.Send(ctx, who, nudgeOf(a, from, cmp.Or(body, "Check your mail, and say how far you are.")))
	if err != nil {
		return n, err
	}
	patience := 3 * time.Second
	if a.Phase == agents.Idle {
		patience = 15 * time.Second // enough for the slowest wake
	}
	n.Delivered, err = s.awaitRead(ctx, sent.Messages[0].ID, patience)
	if !n.Delivered {
		n.Queued, n.Reason = true, "unconfirmed: "+WhyUnread(a)
	}
	return n, errors.Join(err, s.logNudge(ctx, a, from))
}

func nudgeOf(a agents.Agent, from, body string) mail.Draft {
	return mail.Draft{
		From: from, To: a.Name, Type: mail.HealthCheck, Priority: mail.High, Subject: "Nudge from " + from, Body: body,
		Payload: mail.Payload{AgentName: a.Name, CheckType: "liveness"}.JSON(),
	}
}

func (s *Service) logNudge(ctx context.Context, a agents.Agent, from string) error {
	return s.Lifecycle.Log(ctx, a, event.Event{Kind: event.Nudged, Text: "by " + from})
}

// awaitRead reports whether a message is read within limit.
func (s *Service) awaitRead(ctx context.Context, id string, limit time.Duration) (bool, error) {
	waiting, stop := context.WithTimeout(ctx, limit)
	defer stop()
	changes := s.Mail.Changes(waiting)
	for {
		if m, err := s.Mail.Get(ctx, id); err != nil || m.Read || waiting.Err() != nil {
			return m.Read, err
		}
		select {
		case <-changes:
		case <-waiting.Done():
		}
	}
}

// WhyUnread says what an agent's mail waits for.
func WhyUnread(a agents.Agent) string {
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

// checkNudgeLimit refuses one more nudge when the last few led nowhere, until their
// sender has escalated.
func (p *Protocol) checkNudgeLimit(ctx context.Context, m message) error {
	a, known, err := fault.Found(p.Agents.Get(ctx, m.To))
	if !known {
		return err
	}
	nudges, err := p.Mail.List(ctx, mail.Filter{From: m.From, To: a.Name, Type: mail.HealthCheck, Limit: MaxNudges})
	if err != nil || m.From == mail.Owner || len(nudges) < MaxNudges {
		return err
	}
	first, latest := nudges[MaxNudges-1].CreatedAt, nudges[0].CreatedAt
	a.ActiveAt = p.Team.LastActive(a)
	if first.Before(a.StartedAt) || a.ActiveSince(latest, p.Config.Watchdog.Silence) {
		return nil
	}
	escalations, err := p.Mail.List(ctx, mail.Filter{From: m.From, Type: mail.Escalation, Limit: 1})
	if err != nil || len(escalations) > 0 && escalations[0].CreatedAt.After(first) {
		return err
	}
	sender, _ := p.Agents.Get(ctx, m.From) // one that is no agent answers to the owner
	return fault.New(fault.Limit, "%s has nudged %s %d times", m.From, a.Name, MaxNudges).
		Hint(`escalate instead: overstory mail send --to %s --type escalation --priority urgent --subject "Worker failure: %s" --body TEXT`,
			cmp.Or(sender.Parent, mail.Owner), a.Name).
		About(a.Name)
}
