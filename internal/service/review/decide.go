package review

import (
	"context"
	"fmt"
	"slices"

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

	entry int64 // of the accepted work, for Land
}

// Answer is a yes or a no to a request or a proposal.
type Answer struct {
	Ref  string // the request, or a card that has one or is a proposal
	Text string // a comment, or the reason for a no
	// Seen, unless it is empty, is the Dossier.Version that was read. An answer to any
	// other is refused.
	Seen string
}

// Accept grants a request, or confirms a proposal. Finished work is landed before
// it returns.
func (s *Service) Accept(ctx context.Context, who access.Caller, ref, comment string) (Decision, error) {
	d, err := s.Grant(ctx, who, Answer{Ref: ref, Text: comment})
	if err != nil {
		return d, err
	}
	return s.Land(ctx, d)
}

// Grant is the first half of Accept: it leaves finished work in the queue, for Land.
func (s *Service) Grant(ctx context.Context, who access.Caller, a Answer) (Decision, error) {
	return s.decide(ctx, who, a, func(ctx context.Context, actor board.Actor, d *Decision) (err error) {
		switch {
		case d.Request == nil:
			_, err = s.Board.Confirm(ctx, actor, a.Ref)
		case d.Request.Kind == board.RequestScope:
			err = s.Scopes.Allow(ctx, who, *d.Request, a.Text)
		case d.Request.Kind == board.RequestDone:
			var entry merge.Entry
			entry, err = s.acceptWork(ctx, who, actor, *d, a.Text)
			d.entry = entry.ID
		default:
			err = s.acceptOther(ctx, actor, *d, a.Text)
		}
		return err
	})
}

// HasWorkToLand reports whether Land has anything to do.
func (d Decision) HasWorkToLand() bool { return d.entry != 0 }

// Land is the second half of Accept, which takes as long as the gate does.
func (s *Service) Land(ctx context.Context, d Decision) (Decision, error) {
	if !d.HasWorkToLand() {
		return d, nil
	}
	results, err := s.Landing.LandEntries(ctx, d.entry)
	if err != nil {
		return d, err
	}
	if len(results) > 0 {
		d.Landing = &results[0]
	}
	return s.reread(ctx, d)
}

// Reject turns a request down and tells its agent why, or dismisses a proposal.
func (s *Service) Reject(ctx context.Context, who access.Caller, ref, reason string) (Decision, error) {
	return s.Refuse(ctx, who, Answer{Ref: ref, Text: reason})
}

// Refuse is Reject for an answer that may be to one version only.
func (s *Service) Refuse(ctx context.Context, who access.Caller, a Answer) (Decision, error) {
	return s.decide(ctx, who, a, func(ctx context.Context, actor board.Actor, d *Decision) error {
		if d.Request == nil {
			_, err := s.Board.Dismiss(ctx, actor, a.Ref)
			return err
		}
		if d.Request.Kind == board.RequestScope {
			return s.Scopes.Refuse(ctx, who, *d.Request, a.Text)
		}
		if _, err := s.Board.Reject(ctx, actor, d.Request.ID, a.Text, true); err != nil {
			return err
		}
		return s.sendBack(ctx, who, d, a.Text)
	})
}

// decide finds what an answer is to, a request or a card, and has apply decide it.
func (s *Service) decide(ctx context.Context, who access.Caller, a Answer, apply func(context.Context, board.Actor, *Decision) error) (d Decision, err error) {
	err = s.Lifecycle.ChangeBoard(ctx, who, func(ctx context.Context, actor board.Actor) error {
		if d, err = s.findPendingRequest(ctx, a.Ref); err != nil {
			return err
		}
		if err := s.Board.CheckVersion(ctx, d.Task.ID, a.Seen); err != nil {
			return err
		}
		if d.Request != nil {
			s.Lifecycle.NeedLoop(ctx)
		}
		return apply(ctx, actor, &d)
	})
	if err != nil {
		return d, err
	}
	return s.reread(ctx, d)
}

// findPendingRequest returns the decision that ref asks for. A proposal's has no
// request.
func (s *Service) findPendingRequest(ctx context.Context, ref string) (Decision, error) {
	if isRequestID(ref) {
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
	pending := slices.DeleteFunc(detail.PendingRequests(), func(r board.Request) bool { return r.Wait == board.WaitFiles })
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
		r, err := s.Board.Request(ctx, d.Request.ID)
		d.Request = &r
		return d, err
	}
	return d, nil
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

// acceptOther accepts any other request. A subtask keeps its plan while it is held, so
// to split or change one takes it from its holder.
func (s *Service) acceptOther(ctx context.Context, actor board.Actor, d Decision, comment string) error {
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
