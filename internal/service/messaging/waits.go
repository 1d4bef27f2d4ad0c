package messaging

import (
	"context"
	"maps"
	"slices"

	"github.com/overstory-go/overstory/mail"
)

// Waits says who waits for whom.
type Waits struct {
	// Unread is each agent's unread mail.
	Unread map[string]mail.Inbox
	// Blocked has the agents that wait for others: with an open question, escalation,
	// scope request or group, or a worker whose task has yet to land.
	Blocked map[string]bool
	// Waiting has the agents with a reason to be idle: those that are blocked, or
	// have mail on its way, which may be a question of their own.
	Waiting map[string]bool
	// Posted has those whose mail is still in the outbox.
	Posted map[string]bool
}

// Waits reads who waits for whom. It runs alongside, unless that is nil, on the
// same snapshot of board.db.
//
// The two databases have no snapshot in common, so mail is read before and after
// the rest. Otherwise an agent could be seen idle with an empty inbox, and be taken
// to have given up, when its mail had just been sent or just been read.
func (s *Service) Waits(ctx context.Context, alongside func(context.Context) error) (w Waits, err error) {
	w.Blocked, w.Waiting, w.Posted = map[string]bool{}, map[string]bool{}, map[string]bool{}
	before, err := s.Mail.Unread(ctx)
	if err != nil {
		return w, err
	}
	if err := s.DB.Read(ctx, func(ctx context.Context) error {
		if err := s.readWaits(ctx, w); err != nil || alongside == nil {
			return err
		}
		return alongside(ctx)
	}); err != nil {
		return w, err
	}
	questions, err := s.Mail.Unanswered(ctx)
	if err != nil {
		return w, err
	}
	for _, m := range questions {
		answered, err := s.answeredInEffect(ctx, m)
		if err != nil {
			return w, err
		}
		if !answered {
			w.Blocked[m.From] = true
		}
	}
	maps.Copy(w.Waiting, w.Blocked)
	w.Unread, err = s.Mail.Unread(ctx)
	maps.Copy(before, w.Unread)
	for name := range before {
		w.Waiting[name] = true
	}
	return w, err
}

func (s *Service) readWaits(ctx context.Context, w Waits) error {
	open, err := s.Groups.List(ctx, true)
	if err != nil {
		return err
	}
	for _, g := range open {
		w.Blocked[g.Owner] = true
	}
	workers, err := s.Lifecycle.AwaitedWorkers(ctx)
	if err != nil {
		return err
	}
	for _, a := range workers {
		w.Blocked[a.Parent] = true
	}
	asked, err := s.Board.ScopeRequests(ctx)
	if err != nil {
		return err
	}
	for _, r := range asked {
		w.Blocked[r.Agent] = true
	}
	parties, err := s.Outbox.Parties(ctx)
	for _, name := range parties {
		w.Waiting[name], w.Posted[name] = true, true
	}
	return err
}

// answeredInEffect reports whether the reader of a question has since written to
// its sender outside the thread. A model often answers so, and the sender would
// otherwise wait unwatched for good.
func (s *Service) answeredInEffect(ctx context.Context, question mail.Message) (bool, error) {
	if !question.Read || question.From == mail.Program || question.Critical() {
		return false, nil
	}
	since, err := s.Mail.List(ctx, mail.Filter{From: question.To, To: question.From, Limit: 10})
	return slices.ContainsFunc(since, func(m mail.Message) bool {
		return m.CreatedAt.After(question.CreatedAt) && slices.Contains([]mail.Type{mail.Status, mail.Result, mail.Error}, m.Type)
	}), err
}
