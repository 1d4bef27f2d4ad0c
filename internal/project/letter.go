package project

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"

	"github.com/overstory-go/overstory/internal/base/fault"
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
func (p *Project) SendLetter(ctx context.Context, from string, l Letter) (sent []mail.Message, err error) {
	d := mail.Draft{From: from, Subject: summary(cmp.Or(l.Subject, l.Shutdown.Type, l.Text)), Body: l.Text, Priority: l.Priority}
	switch s := l.Shutdown; {
	case s.Type == "" && l.Text == "":
		return nil, fault.New(fault.Invalid, "the message is empty")
	case s.Type == "":
	case s.Type == "shutdown_request", s.Type == "shutdown_response" && (s.Approve || s.Reason != ""):
		d.Payload, _ = json.Marshal(s) // plain values
		d.Body = join(s.Type, s.Reason)
	default:
		return nil, fault.New(fault.Invalid, "a message is text, a shutdown_request, or a shutdown_response that approves or gives a reason")
	}
	recipients, err := p.addressees(ctx, from, l)
	if err != nil {
		return nil, err
	}
	for _, to := range recipients {
		if l.Shutdown.Type == "shutdown_response" && l.Shutdown.Approve {
			if err := p.shutDown(ctx, from, to); err != nil {
				return sent, err
			}
		}
		d.To = to
		one, err := p.sendOrAnswer(ctx, d)
		if sent = append(sent, one.Messages...); err != nil {
			return sent, err
		}
	}
	return sent, nil
}

// sendOrAnswer takes text for someone with an open question as the answer, since
// they would otherwise be left to wait for it.
func (p *Project) sendOrAnswer(ctx context.Context, d mail.Draft) (Sent, error) {
	questions, err := p.Mail.Unanswered(ctx)
	if err != nil {
		return Sent{}, err
	}
	if i := slices.IndexFunc(questions, func(m mail.Message) bool { return m.From == d.To && m.To == d.From }); i >= 0 && d.Payload == nil {
		return p.Reply(ctx, questions[i].ID, d.From, d.Body)
	}
	return p.Send(ctx, d)
}

func (p *Project) addressees(ctx context.Context, from string, l Letter) (addresses []string, err error) {
	lead := from
	if me, _, err := found(p.Agents.Get(ctx, from)); err != nil {
		return nil, err
	} else if me.Name != "" && l.To == "lead" {
		superior, err := p.superior(ctx, me)
		return []string{superior}, err
	} else if d, ok, _ := p.delegateOf(ctx, me); ok {
		lead, l.Team = d.lead, d.team
	}
	var targets []delegate
	if l.To == "*" {
		targets, err = p.crew(ctx, l.Team)
	} else {
		targets = make([]delegate, 1)
		targets[0], err = p.findDelegate(ctx, lead, l.To, l.Team)
	}
	if err != nil {
		return nil, err
	}
	for _, d := range targets {
		o, err := p.outcome(ctx, d)
		switch {
		case err != nil:
			return nil, err
		case d.lead != lead && d.lead != from && !l.AnyLead:
			return nil, fault.New(fault.Forbidden, "%s was started by another session", d.name).Hint("to write to it all the same, set all_scope")
		case d.agent == from:
		case o.Status == "running" || o.Status == "waiting":
			addresses = append(addresses, d.agent)
		case l.To != "*":
			return nil, fault.New(fault.Invalid, "%s is %s, and would never read this", d.name, o.Status).Hint("start another task")
		}
	}
	return addresses, nil
}

// shutDown finishes the task of whichever of the two is the other's worker.
func (p *Project) shutDown(ctx context.Context, from, to string) error {
	a, err := p.Agents.Get(ctx, to)
	if err != nil || a.Parent != from {
		if a, err = p.Agents.Get(ctx, from); err != nil {
			return err
		}
	}
	_, _, err = p.finish(ctx, a, claim{reason: "shut down", noChange: !p.Worked(ctx, a)})
	return err
}
