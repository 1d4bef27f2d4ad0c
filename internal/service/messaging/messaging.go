// Package messaging sends and hands over mail for a caller. It carries out what
// protocol messages say, nudges agents, and knows who waits for whom.
package messaging

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/group"
	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/core/access"
	"github.com/overstory-go/overstory/internal/core/agentstate"
	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/core/event"
	"github.com/overstory-go/overstory/internal/core/lifecycle"
	"github.com/overstory-go/overstory/internal/core/outbox"
	"github.com/overstory-go/overstory/internal/service/tasks"
	"github.com/overstory-go/overstory/internal/service/team"
	"github.com/overstory-go/overstory/internal/sys/config"
	"github.com/overstory-go/overstory/internal/sys/sqlite"
	"github.com/overstory-go/overstory/mail"
)

// Service is the mail of one project.
type Service struct {
	Config config.Config
	Now    func() time.Time

	DB        *sqlite.DB
	Agents    *agents.Registry
	State     agentstate.Recorder
	Board     *board.Store
	Events    *event.Log
	Groups    *group.Store
	Mail      *mail.Store
	Outbox    *outbox.Outbox
	Lifecycle *lifecycle.Lifecycle
	Team      *team.Service
	Work      *tasks.Work
	Protocol  *Protocol

	EnsureLoop func() error
	// Handed, if not nil, is given the id of each message that the caller takes,
	// which then stays unread until Confirm.
	Handed func(id string)
}

// Sent is the outcome of sending mail.
type Sent struct {
	Messages []mail.Message // one for each recipient
	Warning  string
}

// Send sends mail to a name or to a group address such as @builders. A protocol
// message is sent together with its effect, and is refused if that is.
func (s *Service) Send(ctx context.Context, who access.Caller, d mail.Draft) (sent Sent, err error) {
	if d.From, err = who.As(d.From); err != nil {
		return sent, err
	}
	if err := d.Validate(); err != nil {
		return sent, err
	}
	drafts, err := s.address(ctx, who, d)
	if err != nil {
		return sent, err
	}
	posted := false
	for i := range drafts {
		hadEffect, err := s.Protocol.enact(ctx, who, &drafts[i])
		if err != nil {
			return sent, err
		}
		posted = posted || hadEffect
	}
	// What went through the outbox has a key, and is only looked up.
	if sent.Messages, err = s.Mail.SendAll(ctx, drafts); err != nil {
		return sent, err
	}
	if err := s.recordSending(ctx, d, !posted); err != nil {
		return sent, err
	}
	sent.Warning, err = s.ensureReader(ctx, d.To)
	return sent, err
}

// Reply answers a message in its thread.
func (s *Service) Reply(ctx context.Context, who access.Caller, id, from, body string) (sent Sent, err error) {
	if from, err = who.As(from); err != nil {
		return sent, err
	}
	original, err := s.Mail.Get(ctx, id)
	if err != nil {
		return sent, err
	}
	if err := s.checkNoMailLoop(ctx, who, original.From); err != nil {
		return sent, err
	}
	reply, err := s.Mail.Reply(ctx, id, from, body)
	if err != nil {
		return sent, err
	}
	sent.Messages = []mail.Message{reply}
	if err := s.recordSending(ctx, mail.Draft{From: reply.From, To: reply.To, Subject: reply.Subject}, true); err != nil {
		return sent, err
	}
	sent.Warning, err = s.ensureReader(ctx, reply.To)
	return sent, err
}

// address returns a copy of a draft for each of its recipients.
func (s *Service) address(ctx context.Context, who access.Caller, d mail.Draft) ([]mail.Draft, error) {
	recipients, err := s.recipients(ctx, d.From, d.To)
	if err != nil {
		return nil, err
	}
	if d.Type == mail.Dispatch && len(recipients) > 1 {
		return nil, fault.New(fault.Invalid, "a dispatch gives a task to one agent, and %s is %d", d.To, len(recipients)).
			Hint("send it to one of: %s", strings.Join(recipients, ", "))
	}
	drafts := make([]mail.Draft, len(recipients))
	for i, to := range recipients {
		if err := s.checkNoMailLoop(ctx, who, to); err != nil {
			return nil, err
		}
		drafts[i] = d
		drafts[i].To = to
		if d.Key != "" && to != d.To {
			drafts[i].Key += ":" + to
		}
	}
	return drafts, nil
}

// recipients expands @all, and @ROLE or @ROLEs, to the running agents but the sender.
func (s *Service) recipients(ctx context.Context, from, to string) ([]string, error) {
	audience, isGroup := strings.CutPrefix(strings.ToLower(to), "@")
	if !isGroup {
		return []string{to}, nil
	}
	running, err := s.Agents.List(ctx, agents.Filter{Running: true})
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

// recordSending counts mail as its sender's activity. With log it also logs it,
// which the outbox does for its own.
func (s *Service) recordSending(ctx context.Context, d mail.Draft, log bool) error {
	return s.DB.Write(ctx, func(ctx context.Context) error {
		if _, _, err := fault.Found(s.State.Record(ctx, d.From, agentstate.MailSent{})); err != nil || !log {
			return err
		}
		return s.Events.Add(ctx, outbox.SentEvent(d))
	})
}

// ensureReader sees that a loop is there to wake a recipient, or warns that nobody
// is there to read its mail.
func (s *Service) ensureReader(ctx context.Context, address string) (warning string, err error) {
	if access.IsPerson(address) || address == mail.Program {
		return "", nil
	}
	to, known, err := fault.Found(s.Agents.Get(ctx, address))
	switch {
	case err != nil:
		return "", err
	case known && to.Running(), strings.HasPrefix(address, "@"):
		return "", s.EnsureLoop()
	case known:
		return fmt.Sprintf("%s is not running (%s); the message is kept for it", address, to.Phase), nil
	}
	running, err := s.Agents.List(ctx, agents.Filter{Running: true})
	names := []string{mail.Owner}
	for _, a := range running {
		names = append(names, a.Name)
	}
	return fmt.Sprintf("no agent is named %s; the message is kept in case one starts (known: %s)", address, strings.Join(names, ", ")), err
}
