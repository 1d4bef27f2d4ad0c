package delegation

import (
	"context"
	"strings"
	"time"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/base/text"
	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/mail"
)

// Outcome is where a delegated task stands.
type Outcome struct {
	Task string `json:"task_id"`
	Name string `json:"name"`
	// Status is pending (until its team has room), running, waiting (for an answer or a
	// person), completed, failed or cancelled.
	Status string `json:"status"`
	Output string `json:"output,omitempty"`
	Branch string `json:"branch,omitempty"` // with work that has not landed
	Cost   string `json:"cost,omitempty"`   // set by List, and in a note

	Title  string       `json:"-"`
	Agent  agents.Agent `json:"-"`
	notice string       // the id of the message that Output is from
}

// Active reports whether the task has yet to end.
func (o Outcome) Active() bool {
	return o.Status == "pending" || o.Status == "running" || o.Status == "waiting"
}

func (d delegate) firstStatus() string {
	if d.queued != nil {
		return "pending"
	}
	return "running"
}

// Await returns where a task stands once it no longer runs, or after patience.
// With take, its Output counts as delivered, and no notice repeats it.
func (s *Service) Await(ctx context.Context, lead, ref string, patience time.Duration, take bool) (Outcome, error) {
	d, err := s.findDelegate(ctx, lead, ref, "")
	if err != nil {
		return Outcome{}, err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	changes, expired := s.Changes(ctx), time.After(patience)
	for {
		if d.queued != nil { // it may have started
			if d, err = s.findDelegate(ctx, lead, d.task, ""); err != nil {
				return Outcome{}, err
			}
		}
		o, err := s.outcome(ctx, d)
		if err == nil && take && o.notice != "" && d.lead == lead {
			err = s.Mail.MarkRead(ctx, o.notice)
		}
		if err != nil || !o.Active() || o.Status == "waiting" {
			return o, err
		}
		select {
		case <-changes:
		case <-expired:
			if o.Status == "running" {
				o.Output = s.Team.LastOutput(ctx, o.Agent, 500)
			}
			return o, nil
		case <-ctx.Done():
			return o, ctx.Err()
		}
	}
}

// recordsOf returns a delegate's agent and card. The one is zero until it has started, and the
// other once it is purged.
func (s *Service) recordsOf(ctx context.Context, d delegate) (a agents.Agent, card board.Card, err error) {
	err = s.DB.Read(ctx, func(ctx context.Context) (err error) {
		if a, _, err = fault.Found(s.Agents.Get(ctx, d.agent)); err == nil {
			card, _, err = fault.Found(s.Board.Card(ctx, d.task))
		}
		return err
	})
	return a, card, err
}

func (s *Service) outcome(ctx context.Context, d delegate) (Outcome, error) {
	a, card, err := s.recordsOf(ctx, d)
	if err != nil {
		return Outcome{}, err
	}
	o := Outcome{Task: d.task, Name: d.name, Status: d.firstStatus(), Title: strings.TrimPrefix(card.Title, d.agent+": "), Agent: a}
	if card.Pending == board.RequestDone {
		o.Branch = a.Branch
	}
	news := mail.Question
	switch {
	case card.Status == board.StatusCancelled || card.ID == 0:
		o.Status = "cancelled"
		if !a.ReadOnly && !a.Cleared && a.Branch != "" {
			o.Branch, o.Output = a.Branch, "Its work is kept in "+a.Worktree+"."
		}
		return o, nil
	case d.queued != nil:
		return o, nil
	case a.Done:
		o.Status, news = "completed", mail.WorkerDone
	case card.Parked != "" || a.Name == "" || !a.Running():
		o.Status, o.Output, news = "failed", a.Detail, mail.Error
	case a.Phase == agents.Permission || a.TurnFailed():
		o.Status, o.Output = "waiting", a.Detail
	}
	if err := s.Outbox.Flush(ctx); err != nil {
		return o, err
	}
	messages, err := s.Mail.List(ctx, mail.Filter{From: d.agent, To: d.lead, Type: news, Unread: news == mail.Question, Limit: 1})
	if len(messages) > 0 {
		o.Output, o.notice = messages[0].Body, messages[0].ID
		if news == mail.Question {
			o.Status, o.Output = "waiting", text.Paragraphs(messages[0].Subject, o.Output)
		}
	}
	return o, err
}
