package project

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/core/event"
	"github.com/overstory-go/overstory/mail"
)

// Sent is the outcome of sending mail.
type Sent struct {
	Messages []mail.Message // one for each recipient
	Warning  string
}

// Send sends mail to a name or to a group address such as @builders. A protocol
// message first has its effect, and is refused if that is.
func (p *Project) Send(ctx context.Context, d mail.Draft) (sent Sent, err error) {
	if d.From, err = p.Caller.As(d.From); err != nil {
		return sent, err
	}
	if err := d.Validate(); err != nil {
		return sent, err
	}
	drafts, err := p.address(ctx, d)
	if err != nil {
		return sent, err
	}
	for i := range drafts {
		if err := p.enact(ctx, &drafts[i]); err != nil {
			return sent, err
		}
	}
	if sent.Messages, err = p.Mail.SendAll(ctx, drafts); err != nil {
		return sent, err
	}
	d.Type, d.Payload = drafts[0].Type, drafts[0].Payload
	sent.Warning, err = p.afterSending(ctx, d)
	return sent, err
}

// address returns a copy of a draft for each of its recipients.
func (p *Project) address(ctx context.Context, d mail.Draft) ([]mail.Draft, error) {
	recipients, err := p.recipients(ctx, d.From, d.To)
	if err != nil {
		return nil, err
	}
	if d.Type == mail.Dispatch && len(recipients) > 1 {
		return nil, fault.New(fault.Invalid, "a dispatch gives a task to one agent, and %s is %d", d.To, len(recipients)).
			Hint("send it to one of: %s", strings.Join(recipients, ", "))
	}
	drafts := make([]mail.Draft, len(recipients))
	for i, to := range recipients {
		if err := p.checkRally(ctx, to); err != nil {
			return nil, err
		}
		if drafts[i], drafts[i].To = d, to; d.Key != "" && to != d.To {
			drafts[i].Key += ":" + to
		}
	}
	return drafts, nil
}

// Reply answers a message in its thread.
func (p *Project) Reply(ctx context.Context, id, from, body string) (sent Sent, err error) {
	if from, err = p.Caller.As(from); err != nil {
		return sent, err
	}
	original, err := p.Mail.Get(ctx, id)
	if err == nil {
		err = p.checkRally(ctx, original.From)
	}
	if err != nil {
		return sent, err
	}
	reply, err := p.Mail.Reply(ctx, id, from, body)
	if err != nil {
		return sent, err
	}
	sent.Messages = []mail.Message{reply}
	sent.Warning, err = p.afterSending(ctx, mail.Draft{From: reply.From, To: reply.To, Subject: reply.Subject})
	return sent, err
}

// afterSending counts mail as activity, sees that a loop is there to wake the
// recipient, and warns if nobody is there to read it.
func (p *Project) afterSending(ctx context.Context, d mail.Draft) (warning string, err error) {
	if err := p.db.Write(ctx, func(ctx context.Context) error {
		_, _, err := found(p.Agents.Update(ctx, d.From, func(a *agents.Agent) error {
			a.ActiveAt = p.Now()
			return nil
		}))
		return errors.Join(err, p.Events.Add(ctx, sentEvent(d)))
	}); err != nil || isPerson(d.To) || d.To == mail.Program {
		return "", err
	}
	to, known, err := found(p.Agents.Get(ctx, d.To))
	switch {
	case err != nil:
		return "", err
	case to.Running() && known, strings.HasPrefix(d.To, "@"):
		return "", p.EnsureLoop()
	case known:
		return fmt.Sprintf("%s is not running (%s); the message is kept for it", d.To, to.Phase), nil
	}
	running, err := p.Agents.List(ctx, agents.Filter{Running: true})
	names := []string{mail.Owner}
	for _, a := range running {
		names = append(names, a.Name)
	}
	return fmt.Sprintf("no agent is named %s; the message is kept in case one starts (known: %s)", d.To, strings.Join(names, ", ")), err
}

// recipients expands @all, and @ROLE or @ROLEs, to the running agents but the
// sender.
func (p *Project) recipients(ctx context.Context, from, to string) ([]string, error) {
	audience, isGroup := strings.CutPrefix(strings.ToLower(to), "@")
	if !isGroup {
		return []string{to}, nil
	}
	running, err := p.Agents.List(ctx, agents.Filter{Running: true})
	if err != nil {
		return nil, err
	}
	var names []string
	for _, a := range running {
		if a.Name != from && slices.Contains([]string{"all", a.Role, a.Role + "s"}, audience) {
			names = append(names, a.Name)
		}
	}
	if len(names) == 0 {
		return nil, fault.New(fault.NotFound, "%s reaches no running agent", to).
			Hint("use @all or a role such as @builders, and see who runs with: overstory status")
	}
	return names, nil
}

// CheckMail offers an agent's unread mail to deliver, as mail.Store.Check does.
func (p *Project) CheckMail(ctx context.Context, name string, deliver func([]mail.Message) (int, error)) (err error) {
	if name, err = p.Caller.As(name); err != nil {
		return err
	}
	return p.takeMail(ctx, name, deliver)
}

func (p *Project) takeMail(ctx context.Context, name string, deliver func([]mail.Message) (int, error)) error {
	var taken []mail.Message
	err := p.Mail.Check(ctx, name, func(messages []mail.Message) (int, error) {
		n, err := deliver(messages)
		if p.handed == nil {
			taken = messages[:n]
			return n, err
		}
		for _, m := range messages[:n] {
			p.handed(m.ID)
		}
		return 0, err
	})
	return errors.Join(err, p.recordReceipt(ctx, taken))
}

// ConfirmMail marks messages that the caller was handed as read.
func (p *Project) ConfirmMail(ctx context.Context, ids []string) error {
	var taken []mail.Message
	for _, id := range ids {
		m, known, err := found(p.Mail.Get(ctx, id))
		if known && !m.Read && m.To == p.Caller.Name {
			taken, err = append(taken, m), p.Mail.MarkRead(ctx, id)
		}
		if err != nil {
			return err
		}
	}
	return p.recordReceipt(ctx, taken)
}

func (p *Project) recordReceipt(ctx context.Context, taken []mail.Message) error {
	if len(taken) == 0 {
		return nil
	}
	return p.db.Write(ctx, func(ctx context.Context) (err error) {
		for _, m := range taken {
			err = errors.Join(err, p.Events.Add(ctx, event.Event{
				Kind: event.MailReceived, Level: event.Debug, Agent: m.To, Text: "from " + m.From + ": " + m.Subject,
			}))
		}
		return err
	})
}

// ReadMail returns a message. It is marked read unless an agent looks at
// another's, which would then never be delivered.
func (p *Project) ReadMail(ctx context.Context, id string) (mail.Message, error) {
	m, err := p.Mail.Get(ctx, id)
	if err != nil || !p.Caller.IsOwner() && m.To != p.Caller.Name {
		return m, err
	}
	if m.Read = true; p.handed != nil {
		p.handed(id)
		return m, nil
	}
	return m, p.Mail.MarkRead(ctx, id)
}

// WaitForMail blocks until an agent has unread mail. Meanwhile it is shown as
// waiting, and the watchdog leaves it alone.
func (p *Project) WaitForMail(ctx context.Context, name string) (err error) {
	if name, err = p.Caller.As(name); err != nil {
		return err
	}
	move := func(from, to agents.Phase) error {
		_, _, err := found(p.Agents.Update(context.WithoutCancel(ctx), p.Caller.Name, func(a *agents.Agent) error {
			if a.Phase == from {
				a.Enter(to, "", p.Now())
				a.ActiveAt = p.Now()
			}
			return nil
		}))
		return err
	}
	if err := move(agents.Busy, agents.AwaitsMail); err != nil {
		return err
	}
	return errors.Join(p.Mail.Wait(ctx, name), move(agents.AwaitsMail, agents.Busy))
}

// PurgeMail deletes messages, and returns how many.
func (p *Project) PurgeMail(ctx context.Context, f mail.PurgeFilter) (int, error) {
	if err := p.Caller.may(own, "purge mail"); err != nil {
		return 0, err
	}
	return p.Mail.Purge(ctx, f)
}
