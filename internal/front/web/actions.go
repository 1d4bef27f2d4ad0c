package web

import (
	"context"
	"fmt"

	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/service/review"
	"github.com/overstory-go/overstory/mail"
)

func (o order) answer() review.Answer { return review.Answer{Ref: o.ID, Text: o.Text, Seen: o.Seen} }

// named returns a task with both of its names, as in "2. Add tax (t-3)".
func named(c board.Card) string { return fmt.Sprintf("%s (%s)", c.Name(), c.TaskID()) }

func (s *Server) accept(ctx context.Context, o order) (outcome, error) {
	d, err := s.project.Review.Grant(ctx, s.project.Caller, o.answer())
	if err != nil {
		return outcome{}, err
	}
	out := outcome{Message: "Accepted " + named(d.Task.Card) + "."}
	if d.Request != nil && d.Request.Kind != board.RequestDone {
		out.Message = fmt.Sprintf("Accepted the %s request on %s.", d.Request.Kind, named(d.Task.Card))
	}
	if o.Detach && d.HasWorkToLand() {
		s.chores.Go(func() { // work that is turned away shows in the view
			if _, err := s.project.Review.Land(s.life, d); err != nil && s.life.Err() == nil && s.Note != nil {
				s.Note("%s was accepted, but has not landed: %v", d.Task.ID, err)
			}
		})
		return outcome{Message: out.Message + " It lands if the gate passes."}, nil
	}
	if d, err = s.project.Review.Land(ctx, d); d.Landing != nil && d.Landing.Problem != "" {
		out.Warning = "Accepted, but it has not landed: " + d.Landing.Problem
	}
	return out, err
}

func (s *Server) reject(ctx context.Context, o order) (outcome, error) {
	d, err := s.project.Review.Refuse(ctx, s.project.Caller, o.answer())
	if err != nil {
		return outcome{}, err
	}
	return outcome{Message: d.Rejection()}, nil
}

func (s *Server) retry(ctx context.Context, o order) (outcome, error) {
	d, err := s.project.Runs.RetrySeen(ctx, s.project.Caller, o.ID, o.Text, o.Seen)
	if err != nil {
		return outcome{}, err
	}
	return outcome{Message: d.String()}, nil
}

func (s *Server) skip(ctx context.Context, o order) (outcome, error) {
	d, err := s.project.Runs.SkipSeen(ctx, s.project.Caller, o.ID, o.Seen)
	if err != nil {
		return outcome{}, err
	}
	return outcome{Message: d.String()}, nil
}

func (s *Server) reply(ctx context.Context, o order) (outcome, error) {
	sent, err := s.project.Messaging.Reply(ctx, s.project.Caller, o.ID, "", o.Text)
	if err != nil {
		return outcome{}, err
	}
	out := outcome{Message: "Sent to " + sent.Messages[0].To + ".", Warning: sent.Warning}
	if sent.Messages[0].To == mail.Program {
		out.Message = "Marked as answered. No agent reads this reply."
	}
	return out, nil
}

func (s *Server) read(ctx context.Context, o order) (outcome, error) {
	return outcome{}, s.project.Messaging.Confirm(ctx, s.project.Caller, []string{o.ID})
}
