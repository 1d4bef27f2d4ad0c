package messaging

import (
	"context"
	"errors"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/core/access"
	"github.com/overstory-go/overstory/internal/core/agentstate"
	"github.com/overstory-go/overstory/internal/core/event"
	"github.com/overstory-go/overstory/mail"
)

// catchUp sends the mail that is still in the outbox. A change can be seen before its
// maker has sent the mail about it, and whoever has seen it expects that mail.
func (s *Service) catchUp(ctx context.Context) {
	s.Events.AddFailure(ctx, "the outbox", s.Outbox.Flush(ctx))
}

// List returns the messages that match, and marks none read.
func (s *Service) List(ctx context.Context, f mail.Filter) ([]mail.Message, error) {
	s.catchUp(ctx)
	return s.Mail.List(ctx, f)
}

// HasUnread reports whether an inbox has unread mail.
func (s *Service) HasUnread(ctx context.Context, inbox string) (bool, error) {
	unread, err := s.List(ctx, mail.Filter{To: inbox, Unread: true, Limit: 1})
	return len(unread) > 0, err
}

// Check offers an inbox's unread mail to deliver, as mail.Store.Check does.
func (s *Service) Check(ctx context.Context, who access.Caller, inbox string, deliver func([]mail.Message) (int, error)) error {
	inbox, err := who.As(inbox)
	if err != nil {
		return err
	}
	s.catchUp(ctx)
	var taken []mail.Message
	err = s.Mail.Check(ctx, inbox, func(messages []mail.Message) (int, error) {
		n, err := deliver(messages)
		if s.Handed == nil {
			taken = messages[:n]
			return n, err
		}
		for _, m := range messages[:n] {
			s.Handed(m.ID)
		}
		return 0, err
	})
	return errors.Join(err, s.logReceipt(ctx, taken))
}

// Deliver calls respond once, with as much of an inbox's unread mail as fits into
// room bytes, or with "". That mail is read only if respond succeeds.
func (s *Service) Deliver(ctx context.Context, who access.Caller, inbox string, room int, respond func(rendered string, taken []mail.Message) error) error {
	responded := false
	err := s.Check(ctx, who, inbox, func(messages []mail.Message) (int, error) {
		rendered, taken := mail.Render(messages, max(room, 1))
		responded = true
		if err := respond(rendered, messages[:taken]); err != nil {
			return 0, err
		}
		return taken, nil
	})
	if !responded {
		err = errors.Join(err, respond("", nil))
	}
	return err
}

// Confirm marks messages that the caller was handed as read. Another's stay as they are.
func (s *Service) Confirm(ctx context.Context, who access.Caller, ids []string) error {
	if err := who.May(access.Work, "mark mail as read"); err != nil {
		return err
	}
	var taken []mail.Message
	for _, id := range ids {
		m, known, err := fault.Found(s.Mail.Get(ctx, id))
		if err != nil {
			return err
		}
		if !known || m.Read || m.To != who.Address() {
			continue
		}
		if err := s.Mail.MarkRead(ctx, id); err != nil {
			return err
		}
		taken = append(taken, m)
	}
	return s.logReceipt(ctx, taken)
}

func (s *Service) logReceipt(ctx context.Context, taken []mail.Message) error {
	if len(taken) == 0 {
		return nil
	}
	return s.DB.Write(ctx, func(ctx context.Context) error {
		for _, m := range taken {
			e := event.Event{Kind: event.MailReceived, Level: event.Debug, Agent: m.To, Text: "from " + m.From + ": " + m.Subject}
			if err := s.Events.Add(ctx, e); err != nil {
				return err
			}
		}
		return nil
	})
}

// Read returns a message. It is marked read unless an agent looks at another's,
// which would then never be delivered.
func (s *Service) Read(ctx context.Context, who access.Caller, id string) (mail.Message, error) {
	if err := who.May(access.Work, "read mail"); err != nil {
		return mail.Message{}, err
	}
	m, err := s.Mail.Get(ctx, id)
	if err != nil || !who.IsOwner() && m.To != who.Name() {
		return m, err
	}
	m.Read = true
	if s.Handed != nil {
		s.Handed(id)
		return m, nil
	}
	return m, s.Mail.MarkRead(ctx, id)
}

// Wait blocks until an inbox has unread mail. Meanwhile the calling agent is shown
// as waiting, and the watchdog leaves it alone.
func (s *Service) Wait(ctx context.Context, who access.Caller, inbox string) error {
	inbox, err := who.As(inbox)
	if err != nil {
		return err
	}
	mark := func(ev agentstate.Event) error {
		_, _, err := s.State.Offer(context.WithoutCancel(ctx), who.Name(), ev)
		if fault.CodeOf(err) == fault.NotFound { // the owner has no record
			return nil
		}
		return err
	}
	if err := mark(agentstate.WaitBegan{}); err != nil {
		return err
	}
	err = s.Mail.Wait(ctx, inbox)
	return errors.Join(err, mark(agentstate.WaitEnded{}))
}

// Purge deletes messages, and returns how many.
func (s *Service) Purge(ctx context.Context, who access.Caller, f mail.PurgeFilter) (int, error) {
	if err := who.May(access.Own, "purge mail"); err != nil {
		return 0, err
	}
	return s.Mail.Purge(ctx, f)
}
