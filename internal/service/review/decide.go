package review

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/base/text"
	"github.com/overstory-go/overstory/internal/core/access"
	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/service/landing"
	"github.com/overstory-go/overstory/internal/service/tasks"
	"github.com/overstory-go/overstory/mail"
	"github.com/overstory-go/overstory/merge"
)

// Decision is an answered request, or a proposal that was confirmed or dismissed.
type Decision struct {
	Task    tasks.Task     `json:"task"`
	Request *board.Request `json:"request"`
	Landing *merge.Result  `json:"landing,omitempty"` // of the work that was accepted
	// Absent names the agent that work went back to, if someone has to resume it.
	Absent string `json:"absent,omitempty"`
}

// Accept grants a request, or confirms a proposal. Finished work is landed before
// it returns.
func (s *Service) Accept(ctx context.Context, who access.Caller, ref, comment string) (Decision, error) {
	var entry merge.Entry
	d, err := s.decide(ctx, who, ref, func(ctx context.Context, actor board.Actor, d *Decision) (err error) {
		switch {
		case d.Request == nil:
			_, err = s.Board.Confirm(ctx, actor, ref)
		case d.Request.Kind == board.RequestScope:
			err = s.Scopes.Allow(ctx, who, *d.Request, comment)
		case d.Request.Kind == board.RequestDone:
			entry, err = s.acceptWork(ctx, who, actor, *d, comment)
		default:
			err = s.grant(ctx, actor, *d, comment)
		}
		return err
	})
	if err != nil {
		return d, err
	}
	if entry.ID != 0 {
		results, err := s.Landing.LandEntries(ctx, entry.ID)
		if err != nil {
			return d, err
		}
		if len(results) > 0 {
			d.Landing = &results[0]
		}
	}
	return s.reread(ctx, d)
}

// Reject turns a request down and tells its agent why, or dismisses a proposal.
func (s *Service) Reject(ctx context.Context, who access.Caller, ref, reason string) (Decision, error) {
	d, err := s.decide(ctx, who, ref, func(ctx context.Context, actor board.Actor, d *Decision) error {
		if d.Request == nil {
			_, err := s.Board.Dismiss(ctx, actor, ref)
			return err
		}
		if d.Request.Kind == board.RequestScope {
			return s.Scopes.Refuse(ctx, who, *d.Request, reason)
		}
		if _, err := s.Board.Reject(ctx, actor, d.Request.ID, reason, true); err != nil {
			return err
		}
		return s.sendBack(ctx, who, d, reason)
	})
	if err != nil {
		return d, err
	}
	return s.reread(ctx, d)
}

// decide finds what ref names, a request or a card, and has answer decide it.
func (s *Service) decide(ctx context.Context, who access.Caller, ref string, answer func(context.Context, board.Actor, *Decision) error) (d Decision, err error) {
	err = s.Lifecycle.ChangeBoard(ctx, who, func(ctx context.Context, actor board.Actor) error {
		if d, err = s.findPendingRequest(ctx, ref); err != nil {
			return err
		}
		if d.Request != nil {
			s.Lifecycle.NeedLoop(ctx)
		}
		return answer(ctx, actor, &d)
	})
	return d, err
}

// findPendingRequest returns the decision that ref asks for. A proposal's has no
// request.
func (s *Service) findPendingRequest(ctx context.Context, ref string) (Decision, error) {
	if strings.HasPrefix(ref, "r-") {
		r, err := s.Board.Request(ctx, ref)
		if err != nil {
			return Decision{}, err
		}
		card, err := s.Board.Card(ctx, r.CardID.String())
		return Decision{Task: tasks.Of(card), Request: &r}, err
	}
	detail, err := s.Board.Detail(ctx, ref)
	if err != nil {
		return Decision{}, err
	}
	d := Decision{Task: tasks.Of(detail.Card)}
	pending := slices.DeleteFunc(detail.Requests, func(r board.Request) bool { return r.Status != board.RequestPending || r.Wait == board.WaitFiles })
	switch {
	case len(pending) > 1:
		return d, fault.New(fault.Invalid, "%s has %d requests", ref, len(pending)).Hint("name one by its id, from: overstory board inbox")
	case len(pending) == 1:
		d.Request = &pending[0]
	case detail.Card.Confirmed():
		return d, fault.New(fault.Invalid, "nothing of %s waits for a decision: it is %s", ref, detail.Card.Standing()).
			Hint("see what does with: overstory board inbox")
	}
	return d, nil
}

// reread returns a decision with its card and request as they are now.
func (s *Service) reread(ctx context.Context, d Decision) (Decision, error) {
	card, err := s.Board.Card(ctx, d.Task.ID)
	if err != nil {
		return d, err
	}
	d.Task = tasks.Of(card)
	if d.Request != nil {
		*d.Request, err = s.Board.Request(ctx, d.Request.ID)
	}
	return d, err
}

// acceptWork accepts a done request, and returns the entry that is left to land.
func (s *Service) acceptWork(ctx context.Context, who access.Caller, actor board.Actor, d Decision, comment string) (merge.Entry, error) {
	if err := s.Checks.Accept(ctx, who, *d.Request); err != nil {
		return merge.Entry{}, err
	}
	r, err := s.Board.Accept(ctx, actor, d.Request.ID, comment)
	if err != nil || r.Status != board.RequestPending {
		return merge.Entry{}, err
	}
	a, err := s.Agents.Get(ctx, r.Agent)
	if err != nil {
		return merge.Entry{}, err
	}
	work := landing.EvidenceOf(r)
	if work.Head == "" {
		e, err := s.Landing.EntryForNoChange(ctx, a, d.Task.Card)
		if err != nil {
			return e, err
		}
		if e.Head == "" {
			return e, s.Lifecycle.AcceptUnchanged(ctx, a, r.ID, comment)
		}
		return s.Queue.Enqueue(ctx, e)
	}
	e, err := s.Landing.EntryFor(ctx, a, d.Task.Card) // on the terms that hold now
	if err != nil {
		return e, err
	}
	e.Head, e.Files = work.Head, work.Files
	return s.Queue.Enqueue(ctx, e)
}

// grant accepts any other request. A subtask keeps its plan while it is held, so
// to split or change one takes it from its holder.
func (s *Service) grant(ctx context.Context, actor board.Actor, d Decision, comment string) error {
	r := *d.Request
	if d.Task.HeldBy != "" && r.Status == board.RequestPending && (r.Kind == board.RequestSplit || r.Kind == board.RequestChange) {
		if _, err := s.Board.ReleaseHold(ctx, actor, d.Task.ID, board.ReleaseOwner, ""); err != nil {
			return err
		}
		if _, err := s.Board.Edit(ctx, actor, d.Task.ID, board.Patch{Paused: new(false)}); err != nil {
			return err
		}
	}
	if _, err := s.Board.Accept(ctx, actor, r.ID, comment); err != nil {
		return err
	}
	if d.Task.HeldBy == r.Agent && d.Task.Lane != nil {
		return nil // its attempt is over
	}
	return s.Outbox.Post(ctx, mail.Draft{
		To: r.Agent, Subject: fmt.Sprintf("Your %s request on %s was accepted", r.Kind, d.Task.ID),
		Body: text.Paragraphs(comment, r.Comment, "It is in effect."),
	})
}

// sendBack has the agent of a rejected request go on. A command would only do the
// same again, so its task is parked.
func (s *Service) sendBack(ctx context.Context, who access.Caller, d *Decision, reason string) error {
	r := *d.Request
	letter := mail.Draft{
		From: who.Address(), To: r.Agent, Priority: mail.High, Body: reason,
		Subject: fmt.Sprintf("Your %s request on %s was rejected", r.Kind, d.Task.ID),
	}
	a, known, err := fault.Found(s.Agents.Get(ctx, r.Agent))
	switch {
	case err != nil:
		return err
	case !known || d.Task.Request != r.ID || d.Task.Lane == nil:
		return s.Outbox.Post(ctx, letter)
	case a.Command != "" && (r.Kind == board.RequestDone || !a.Running()):
		return s.Lifecycle.Park(ctx, a, "it was rejected: "+reason)
	case !a.Running() && a.Run == "":
		d.Absent = a.Name
	}
	letter.Body = text.Paragraphs(reason, fmt.Sprintf("%s is still yours. Carry on with this in mind, commit, and close it when it is done.", a.Task))
	return s.Lifecycle.Return(ctx, a, letter, "rejected: "+reason)
}
