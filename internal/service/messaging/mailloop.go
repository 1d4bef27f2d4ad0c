package messaging

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/base/text"
	"github.com/overstory-go/overstory/internal/core/access"
	"github.com/overstory-go/overstory/internal/core/event"
	"github.com/overstory-go/overstory/mail"
)

// CodeMailLoop refuses mail between two agents that only answer each other.
const CodeMailLoop fault.Code = "mail_loop"

// maxExchange is how many messages two agents may send in turn while nothing else
// happens.
const maxExchange = 20

// checkNoMailLoop refuses the calling agent's mail to another if the two are in a
// loop, and asks the owner to step in.
func (s *Service) checkNoMailLoop(ctx context.Context, who access.Caller, to string) error {
	from := who.Name()
	if who.Role().Name == "" || access.IsPerson(to) {
		return nil
	}
	exchange, err := s.exchange(ctx, from, to)
	if err != nil || len(exchange) < maxExchange {
		return err
	}
	first := exchange[maxExchange-1]
	if moved, err := s.movedSince(ctx, first.CreatedAt, from, to); err != nil || moved {
		return err
	}
	what := fmt.Sprintf("%s and %s have mailed each other %d times in turn, and done nothing else", from, to, maxExchange)
	if err := s.Outbox.Post(ctx, mail.Draft{
		From: from, To: mail.Owner, Type: mail.Question, Priority: mail.High, Key: "loop:" + first.ID,
		Subject: fmt.Sprintf("Mail loop between %s and %s", from, to),
		Body:    fmt.Sprintf("overstory has stopped it: %s. They can go on once you have replied.\n\nThe last was: %s", what, text.Summary(exchange[0].Body)),
	}); err != nil {
		return err
	}
	return fault.New(CodeMailLoop, "%s", what).Hint("the owner has been told; work on your task, or end your turn").About(to)
}

// exchange returns the latest messages between two agents, newest first, with each
// run of messages from one of them counted once.
func (s *Service) exchange(ctx context.Context, a, b string) ([]mail.Message, error) {
	sent, err := s.Mail.List(ctx, mail.Filter{From: a, To: b, Limit: 5 * maxExchange})
	if err != nil || len(sent) < maxExchange/2 {
		return nil, err
	}
	received, err := s.Mail.List(ctx, mail.Filter{From: b, To: a, Limit: 5 * maxExchange})
	both := slices.Concat(sent, received)
	slices.SortStableFunc(both, func(m, n mail.Message) int { return n.CreatedAt.Compare(m.CreatedAt) })
	return slices.CompactFunc(both, func(m, n mail.Message) bool { return m.From == n.From }), err
}

// movedSince reports whether anything but talk has happened to a pair since a time:
// the owner wrote to one, one edited or committed, or a task of the project started
// or finished.
func (s *Service) movedSince(ctx context.Context, since time.Time, pair ...string) (bool, error) {
	events, err := s.Events.List(ctx, event.Filter{Kinds: []event.Kind{event.Spawn, event.Done, event.Landed}, Limit: 1})
	if err != nil {
		return false, err
	}
	for _, name := range pair {
		word, err := s.Mail.List(ctx, mail.Filter{From: mail.Owner, To: name, Limit: 1})
		if err != nil || len(word) > 0 && word[0].CreatedAt.After(since) {
			return err == nil, err
		}
		calls, err := s.Events.List(ctx, event.Filter{Agent: name, Kinds: []event.Kind{event.ToolEnd}, Limit: 10 * maxExchange})
		if err != nil {
			return false, err
		}
		events = append(events, slices.DeleteFunc(calls, func(e event.Event) bool {
			return e.Tool != "Edit" && e.Tool != "Write" && !strings.Contains(e.Text, "git commit")
		})...)
	}
	return slices.ContainsFunc(events, func(e event.Event) bool { return e.At.After(since) }), nil
}
