package delegation

import (
	"context"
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
	// Status is running, waiting (for an answer or a person), completed, failed
	// or cancelled.
	Status string `json:"status"`
	Output string `json:"output,omitempty"`
	Branch string `json:"branch,omitempty"` // with work that has not landed

	Agent  agents.Agent `json:"-"`
	notice string       // the id of the message that Output is from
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
		o, err := s.outcome(ctx, d)
		if err == nil && take && o.notice != "" && d.lead == lead {
			err = s.Mail.MarkRead(ctx, o.notice)
		}
		if err != nil || o.Status != "running" {
			return o, err
		}
		select {
		case <-changes:
		case <-expired:
			o.Output = s.Team.LastOutput(ctx, o.Agent, 500)
			return o, nil
		case <-ctx.Done():
			return o, ctx.Err()
		}
	}
}

func (s *Service) outcome(ctx context.Context, d delegate) (o Outcome, err error) {
	var card board.Card
	if err := s.DB.Read(ctx, func(ctx context.Context) (err error) {
		if o.Agent, _, err = fault.Found(s.Agents.Get(ctx, d.agent)); err == nil {
			card, err = s.Board.Card(ctx, d.task)
		}
		return err
	}); err != nil {
		return o, err
	}
	a := o.Agent
	o.Task, o.Name, o.Status = d.task, d.name, "running"
	if card.Pending == board.RequestDone {
		o.Branch = a.Branch
	}
	news := mail.Question
	switch {
	case card.Status == board.StatusCancelled:
		o.Status = "cancelled"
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
