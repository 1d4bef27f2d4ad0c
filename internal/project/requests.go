package project

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/core/event"
	"github.com/overstory-go/overstory/mail"
	"github.com/overstory-go/overstory/merge"
)

// Ask files the calling agent's request to cancel a card or to mark it blocked.
// Whoever runs a plan is not watching for requests, so there the task is parked
// instead, which the run reports: the request then has no ID.
func (p *Project) Ask(ctx context.Context, ref string, in board.RequestInput) (r board.Request, err error) {
	err = p.ChangeBoard(ctx, func(ctx context.Context, actor board.Actor) error {
		if r, err = p.Board.FileRequest(ctx, actor, ref, in); err != nil {
			return err
		}
		a, inPlan, err := p.callerInPlan(ctx)
		if !inPlan || err != nil {
			return errors.Join(err, p.announce(ctx, r))
		}
		r = board.Request{CardID: r.CardID}
		why := map[board.RequestKind]string{board.RequestBlocked: "its agent is blocked: ", board.RequestCancel: "its agent would drop it: "}
		return p.park(ctx, a, why[in.Kind]+in.Comment)
	})
	return r, err
}

// Split breaks a subtask up. Its holder's split is a request.
func (p *Project) Split(ctx context.Context, ref string, parts []board.SplitChild) (result board.SplitResult, err error) {
	err = p.ChangeBoard(ctx, func(ctx context.Context, actor board.Actor) error {
		if result, err = p.Board.Split(ctx, actor, ref, parts); err != nil || result.Request == nil {
			return err
		}
		if _, inPlan, err := p.callerInPlan(ctx); inPlan || err != nil {
			return errors.Join(err, fault.New(fault.Invalid, "%s is a row of a plan, and only the plan's author splits it", ref).
				Hint("do all of it, or say how it should be split with: overstory task close %s --fail REASON", ref))
		}
		return p.announce(ctx, *result.Request)
	})
	return result, err
}

func (p *Project) callerInPlan(ctx context.Context) (agents.Agent, bool, error) {
	a, _, err := found(p.Agents.Get(ctx, p.Caller.Name))
	if a.Run == "" {
		return a, false, err
	}
	epic, err := p.Board.Card(ctx, a.Run)
	return a, isPlan(epic), err
}

// announce tells an agent's superior of a request that waits.
func (p *Project) announce(ctx context.Context, r board.Request) error {
	a, _, err := found(p.Agents.Get(ctx, r.Agent))
	if err != nil {
		return err
	}
	return p.report(ctx, a, mail.Draft{
		From: r.Agent, Subject: fmt.Sprintf("A %s request on %s", r.Kind, r.CardID),
		Body: join(r.Comment, "The owner or the coordinator decides it. See: overstory board inbox"),
	})
}

// Decision is an answered request, or a proposal that was confirmed or dismissed.
type Decision struct {
	Task    Task           `json:"task"`
	Request *board.Request `json:"request"`
	Landing *merge.Result  `json:"landing,omitempty"` // of the work that was accepted
	// Absent names the agent that work went back to, if someone has to resume it.
	Absent string `json:"absent,omitempty"`
}

// decide finds what ref names, a request or a card, and has answer settle it.
func (p *Project) decide(ctx context.Context, ref string, answer func(context.Context, board.Actor, *Decision) error) (d Decision, err error) {
	err = p.ChangeBoard(ctx, func(ctx context.Context, actor board.Actor) error {
		if d, err = p.question(ctx, ref); err != nil {
			return err
		}
		return answer(ctx, actor, &d)
	})
	if err == nil && d.Request != nil {
		err = p.EnsureLoop()
	}
	return d, err
}

func (p *Project) question(ctx context.Context, ref string) (Decision, error) {
	if strings.HasPrefix(ref, "r-") {
		r, err := p.Board.Request(ctx, ref)
		if err != nil {
			return Decision{}, err
		}
		card, err := p.Board.Card(ctx, r.CardID.String())
		return Decision{Task: TaskOf(card), Request: &r}, err
	}
	detail, err := p.Board.Detail(ctx, ref)
	d := Decision{Task: TaskOf(detail.Card)}
	switch pending := slices.DeleteFunc(detail.Requests, func(r board.Request) bool { return r.Status != board.RequestPending }); {
	case len(pending) > 1:
		err = fault.New(fault.Invalid, "%s has %d requests", ref, len(pending)).Hint("name one by its id, from: overstory board inbox")
	case len(pending) == 1:
		d.Request = &pending[0]
	case err == nil && detail.Card.Confirmed():
		err = fault.New(fault.Invalid, "nothing of %s waits for a decision: it is %s", ref, standing(detail.Card)).Hint("see what does with: overstory board inbox")
	}
	return d, err
}

// refreshed returns a decision with its card and request as they are now.
func (p *Project) refreshed(ctx context.Context, d Decision) (Decision, error) {
	card, err := p.Board.Card(ctx, d.Task.ID)
	if d.Task = TaskOf(card); err == nil && d.Request != nil {
		*d.Request, err = p.Board.Request(ctx, d.Request.ID)
	}
	return d, err
}

// Accept grants a request, or confirms a proposal. Finished work is landed before
// it returns.
func (p *Project) Accept(ctx context.Context, ref, comment string) (Decision, error) {
	var entry merge.Entry
	d, err := p.decide(ctx, ref, func(ctx context.Context, actor board.Actor, d *Decision) (err error) {
		switch {
		case d.Request == nil:
			_, err = p.Board.Confirm(ctx, actor, ref)
		case d.Request.Kind == board.RequestDone:
			entry, err = p.acceptWork(ctx, actor, *d, comment)
		default:
			err = p.grant(ctx, actor, *d, comment)
		}
		return err
	})
	if err != nil {
		return d, err
	}
	if entry.ID != 0 {
		results, err := p.Land(ctx, func(e merge.Entry) bool { return e.ID == entry.ID })
		elsewhere, failure := p.settledElsewhere(ctx, []int64{entry.ID}, results)
		if err := errors.Join(err, failure); err != nil {
			return d, err
		}
		for _, r := range append(results, elsewhere...) {
			d.Landing = &r
		}
	}
	return p.refreshed(ctx, d)
}

// acceptWork accepts a done request, and returns the entry that is left to land.
func (p *Project) acceptWork(ctx context.Context, actor board.Actor, d Decision, comment string) (merge.Entry, error) {
	r, err := p.Board.Accept(ctx, actor, d.Request.ID, comment)
	if err != nil || r.Status != board.RequestPending {
		return merge.Entry{}, err
	}
	a, err := p.Agents.Get(ctx, r.Agent)
	if err != nil {
		return merge.Entry{}, err
	}
	if work := evidenceOf(r); work.Head != "" {
		e, err := p.entryFor(ctx, a, d.Task.Card) // on the terms that hold now
		if err != nil {
			return e, err
		}
		e.Head, e.Files = work.Head, work.Files
		return p.Queue.Enqueue(ctx, e)
	}
	_, err = p.Board.AcceptUnchanged(ctx, r.ID, comment)
	return merge.Entry{}, errors.Join(err, p.settled(ctx, a, "nothing to land"))
}

// grant accepts any other request. A subtask keeps its plan while it is held, so
// to split or change one takes it from its holder.
func (p *Project) grant(ctx context.Context, actor board.Actor, d Decision, comment string) error {
	r := *d.Request
	if d.Task.HeldBy != "" && r.Status == board.RequestPending && (r.Kind == board.RequestSplit || r.Kind == board.RequestChange) {
		if _, err := p.Board.ReleaseHold(ctx, actor, d.Task.ID, board.ReleaseOwner, ""); err != nil {
			return err
		}
		if _, err := p.Board.Edit(ctx, actor, d.Task.ID, board.Patch{Paused: new(false)}); err != nil {
			return err
		}
	}
	if _, err := p.Board.Accept(ctx, actor, r.ID, comment); err != nil {
		return err
	}
	if d.Task.HeldBy == r.Agent && d.Task.Lane != nil {
		return nil // its attempt is over
	}
	return p.post(ctx, mail.Draft{To: r.Agent, Subject: fmt.Sprintf("Your %s request on %s was accepted", r.Kind, d.Task.ID), Body: join(comment, r.Comment, "It is in effect.")})
}

// Reject turns a request down and tells its agent why, or dismisses a proposal.
func (p *Project) Reject(ctx context.Context, ref, reason string) (Decision, error) {
	d, err := p.decide(ctx, ref, func(ctx context.Context, actor board.Actor, d *Decision) error {
		if d.Request == nil {
			_, err := p.Board.Dismiss(ctx, actor, ref)
			return err
		}
		if _, err := p.Board.Reject(ctx, actor, d.Request.ID, reason, true); err != nil {
			return err
		}
		return p.sendBack(ctx, d, reason)
	})
	if err != nil {
		return d, err
	}
	return p.refreshed(ctx, d)
}

// sendBack has the agent of a rejected request go on. A command would only do
// the same again, so its task is parked.
func (p *Project) sendBack(ctx context.Context, d *Decision, reason string) error {
	r := *d.Request
	letter := mail.Draft{
		From: p.Caller.Address(), To: r.Agent, Priority: mail.High, Body: reason,
		Subject: fmt.Sprintf("Your %s request on %s was rejected", r.Kind, d.Task.ID),
	}
	a, known, err := found(p.Agents.Get(ctx, r.Agent))
	if !known || d.Task.Request != r.ID || d.Task.Lane == nil {
		return errors.Join(err, p.post(ctx, letter))
	}
	if a.Command != "" && (r.Kind == board.RequestDone || !a.Running()) {
		return p.park(ctx, a, "it was rejected: "+reason)
	}
	if _, err := p.Agents.Update(ctx, a.Name, func(a *agents.Agent) error {
		a.Done, a.Reminders = false, 0
		return nil
	}); err != nil {
		return err
	}
	if !a.Running() && a.Run == "" {
		d.Absent = a.Name
	}
	letter.Body = join(reason, fmt.Sprintf("%s is still yours. Carry on with this in mind, commit, and close it when it is done.", a.Task))
	return errors.Join(p.Queue.Withdraw(ctx, a.Branch), p.post(ctx, letter),
		p.record(ctx, a, event.Event{Kind: event.Returned, Level: event.Warn, Text: summary("rejected: " + reason)}))
}
