package delegation

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/base/text"
	"github.com/overstory-go/overstory/internal/core/access"
	"github.com/overstory-go/overstory/internal/service/landing"
	"github.com/overstory-go/overstory/internal/service/messaging"
	"github.com/overstory-go/overstory/internal/service/team"
	"github.com/overstory-go/overstory/mail"
)

// Letter is a message between a lead and its delegates.
type Letter struct {
	To, Team      string // To is a delegate, "lead", or "*" for the whole team
	Subject, Text string
	Priority      mail.Priority
	Shutdown      Shutdown
	AnyLead       bool // it may go to a delegate of another session
}

// Shutdown asks a member to finish, or is its answer.
type Shutdown struct {
	Type    string `json:"type"`
	Approve bool   `json:"approve"`
	Reason  string `json:"reason,omitempty"`
}

// SendLetter mails a letter from the address from. Approving a shutdown finishes
// the member's task.
func (s *Service) SendLetter(ctx context.Context, who access.Caller, from string, l Letter) (sent []mail.Message, err error) {
	if from, err = who.As(from); err != nil {
		return nil, err
	}
	d := mail.Draft{From: from, Subject: text.Summary(cmp.Or(l.Subject, l.Shutdown.Type, l.Text)), Body: l.Text, Priority: l.Priority}
	switch shutdown := l.Shutdown; {
	case shutdown.Type == "" && l.Text == "":
		return nil, fault.New(fault.Invalid, "the message is empty")
	case shutdown.Type == "":
	case shutdown.Type == "shutdown_request", shutdown.Type == "shutdown_response" && (shutdown.Approve || shutdown.Reason != ""):
		d.Payload, _ = json.Marshal(shutdown) // plain values
		d.Body = text.Paragraphs(shutdown.Type, shutdown.Reason)
	default:
		return nil, fault.New(fault.Invalid, "a message is text, a shutdown_request, or a shutdown_response that approves or gives a reason")
	}
	recipients, err := s.addressees(ctx, from, l)
	if err != nil {
		return nil, err
	}
	for _, to := range recipients {
		if l.Shutdown.Type == "shutdown_response" && l.Shutdown.Approve {
			if err := s.shutDown(ctx, from, to); err != nil {
				return sent, err
			}
		}
		d.To = to
		one, err := s.sendOrAnswer(ctx, who, d)
		sent = append(sent, one.Messages...)
		if err != nil {
			return sent, err
		}
	}
	return sent, nil
}

// sendOrAnswer takes text for someone with an open question as the answer, since
// they would otherwise be left to wait for it.
func (s *Service) sendOrAnswer(ctx context.Context, who access.Caller, d mail.Draft) (messaging.Sent, error) {
	questions, err := s.Mail.Unanswered(ctx)
	if err != nil {
		return messaging.Sent{}, err
	}
	if i := slices.IndexFunc(questions, func(m mail.Message) bool { return m.From == d.To && m.To == d.From }); i >= 0 && d.Payload == nil {
		return s.Messaging.Reply(ctx, who, questions[i].ID, d.From, d.Body)
	}
	return s.Messaging.Send(ctx, who, d)
}

func (s *Service) addressees(ctx context.Context, from string, l Letter) (addresses []string, err error) {
	lead := from
	if me, _, err := fault.Found(s.Agents.Get(ctx, from)); err != nil {
		return nil, err
	} else if me.Name != "" && l.To == "lead" {
		superior, err := s.Lifecycle.Superior(ctx, me)
		return []string{superior}, err
	} else if d, ok, _ := s.delegateOf(ctx, me); ok {
		lead, l.Team = d.lead, d.team
	}
	var targets []delegate
	if l.To == "*" {
		targets, err = s.crew(ctx, l.Team)
	} else {
		targets = make([]delegate, 1)
		targets[0], err = s.findDelegate(ctx, lead, l.To, l.Team)
	}
	if err != nil {
		return nil, err
	}
	for _, d := range targets {
		o, err := s.outcome(ctx, d)
		switch {
		case err != nil:
			return nil, err
		case d.lead != lead && d.lead != from && !l.AnyLead:
			return nil, fault.New(fault.Forbidden, "%s was started by another session", d.name).Hint("to write to it all the same, set all_scope")
		case d.agent == from:
		case o.Active():
			addresses = append(addresses, d.agent)
		case l.To != "*":
			return nil, fault.New(fault.Invalid, "%s is %s, and would never read this", d.name, o.Status).Hint("start another task")
		}
	}
	return addresses, nil
}

// shutDown finishes the task of whichever of the two is the other's worker.
func (s *Service) shutDown(ctx context.Context, from, to string) error {
	a, err := s.Agents.Get(ctx, to)
	if err != nil || a.Parent != from {
		if a, err = s.Agents.Get(ctx, from); err != nil {
			return err
		}
	}
	return s.Landing.Finish(ctx, a, landing.Claim{Reason: "shut down", NoChange: !team.HasWorked(ctx, a)})
}
