package tasks

import (
	"context"
	"fmt"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/base/text"
	"github.com/overstory-go/overstory/internal/core/access"
	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/mail"
)

// Ask files the calling agent's request to cancel a card or to mark it blocked.
// Whoever runs a plan is not watching for requests, so there the task is parked
// instead, which the run reports: the request then has no ID.
func (w *Work) Ask(ctx context.Context, who access.Caller, ref string, in board.RequestInput) (r board.Request, err error) {
	err = w.Lifecycle.ChangeBoard(ctx, who, func(ctx context.Context, actor board.Actor) error {
		if r, err = w.Board.FileRequest(ctx, actor, ref, in); err != nil {
			return err
		}
		a, inPlan, err := w.agentInPlan(ctx, who)
		if err != nil {
			return err
		}
		if !inPlan {
			return w.announce(ctx, r)
		}
		r = board.Request{CardID: r.CardID}
		why := map[board.RequestKind]string{board.RequestBlocked: "its agent is blocked: ", board.RequestCancel: "its agent would drop it: "}
		return w.Lifecycle.Park(ctx, a, why[in.Kind]+in.Comment)
	})
	return r, err
}

// Split breaks a subtask up. Its holder's split is a request.
func (w *Work) Split(ctx context.Context, who access.Caller, ref string, parts []board.SplitChild) (result board.SplitResult, err error) {
	err = w.Lifecycle.ChangeBoard(ctx, who, func(ctx context.Context, actor board.Actor) error {
		if result, err = w.Board.Split(ctx, actor, ref, parts); err != nil || result.Request == nil {
			return err
		}
		_, inPlan, err := w.agentInPlan(ctx, who)
		if err != nil {
			return err
		}
		if inPlan {
			return fault.New(fault.Invalid, "%s is a row of a plan, and only the plan's author splits it", ref).
				Hint("do all of it, or say how it should be split with: overstory task close %s --fail REASON", ref)
		}
		return w.announce(ctx, *result.Request)
	})
	return result, err
}

// agentInPlan returns the calling agent, and whether it works on a plan's task.
func (w *Work) agentInPlan(ctx context.Context, who access.Caller) (agents.Agent, bool, error) {
	a, _, err := fault.Found(w.Agents.Get(ctx, who.Name()))
	if a.Run == "" {
		return a, false, err
	}
	epic, err := w.Board.Card(ctx, a.Run)
	return a, epic.RunsAsPlan(), err
}

// announce tells an agent's superior of a request that waits.
func (w *Work) announce(ctx context.Context, r board.Request) error {
	a, _, err := fault.Found(w.Agents.Get(ctx, r.Agent))
	if err != nil {
		return err
	}
	return w.Lifecycle.TellSuperior(ctx, a, mail.Draft{
		From: r.Agent, Subject: fmt.Sprintf("A %s request on %s", r.Kind, r.CardID),
		Body: text.Paragraphs(r.Comment, "The owner or the coordinator decides it. See: overstory board inbox"),
	})
}
