package lifecycle

import (
	"context"
	"fmt"
	"strings"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/base/text"
	"github.com/overstory-go/overstory/internal/core/agentstate"
	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/core/event"
	"github.com/overstory-go/overstory/internal/core/pull"
	"github.com/overstory-go/overstory/mail"
	"github.com/overstory-go/overstory/merge"
)

// Ledger is the merge.Ledger of a project. It keeps the board, the registry and
// the mail in step with the queue, inside the queue's own transactions.
type Ledger struct{ Lifecycle *Lifecycle }

// Landing marks a card as about to land, unless its checks are outdated.
func (ledger Ledger) Landing(ctx context.Context, e merge.Entry) error {
	l := ledger.Lifecycle
	if id, _ := pull.OfStage(e.Target); id == 0 && e.Via != "" {
		return fault.New(merge.CodeBlocked, "it is to reach %s by a pull request", e.Target)
	}
	err := ledger.holdIfOutdated(ctx, e)
	if err == nil && e.Request != "" {
		err = l.Board.MarkLanding(ctx, e.Request, e.Commit)
	}
	if err != nil && !fault.Refused(err) { // the queue takes any other error for a refusal
		return fault.New(fault.Unavailable, "%w", err).AsTrouble()
	}
	return err
}

// holdIfOutdated holds back an entry whose gate or accept command has been replaced
// since it was tested.
func (ledger Ledger) holdIfOutdated(ctx context.Context, e merge.Entry) error {
	_, outdated, err := ledger.Lifecycle.WithCurrentChecks(ctx, e)
	if err == nil && outdated {
		return fault.New(merge.CodeBlocked, "the gate was replaced while it ran, so the new one has yet to pass")
	}
	return err
}

// NotLanded takes Landing's mark back.
func (ledger Ledger) NotLanded(ctx context.Context, e merge.Entry) error {
	if e.Request == "" {
		return nil
	}
	return ledger.Lifecycle.Board.ClearLanding(ctx, e.Request)
}

// Settled records a result, unless it is the failure of an outdated check.
func (ledger Ledger) Settled(ctx context.Context, r merge.Result) error {
	if r.Outcome == merge.GateFailed {
		if err := ledger.holdIfOutdated(ctx, r.Entry); err != nil {
			return err
		}
	}
	return ledger.record(ctx, r)
}

// record makes a task done whose work has landed, and sends any other work back.
func (ledger Ledger) record(ctx context.Context, r merge.Result) error {
	if id, _ := pull.OfStage(r.Target); id != 0 {
		return ledger.recordStaged(ctx, id, r)
	}
	l := ledger.Lifecycle
	a, err := l.Author(ctx, r.Entry)
	if err != nil {
		return err
	}
	request, exists, err := fault.Found(l.Board.Request(ctx, r.Request))
	if err != nil {
		return err
	}
	awaited := exists && request.Status == board.RequestPending // else the task was cancelled meanwhile
	switch {
	case r.Outcome == merge.Landed || r.Outcome == merge.Unchanged:
		return ledger.landed(ctx, a, r, awaited)
	case awaited:
		return ledger.turnedAway(ctx, a, r)
	}
	return l.Log(ctx, a, returnedEvent(r.Problem))
}

func (ledger Ledger) landed(ctx context.Context, a agents.Agent, r merge.Result, awaited bool) (err error) {
	l := ledger.Lifecycle
	how := fmt.Sprintf("%.7s on %s", r.Commit, r.Target)
	switch {
	case r.Outcome == merge.Unchanged && len(r.Files) == 0:
		how = "nothing to land"
	case r.Outcome == merge.Unchanged:
		how = r.Target + " already has it"
	case r.Tier != merge.TierClean:
		how += " by " + string(r.Tier)
	}
	switch {
	case awaited && r.Outcome == merge.Unchanged:
		_, err = l.Board.AcceptUnchanged(ctx, r.Request, how)
	case awaited:
		_, err = l.Board.AcceptLanded(ctx, r.Request, r.Commit, r.Target, board.DecidedByProgram, "")
	}
	if err != nil {
		return err
	}
	if err := l.noteLanding(ctx, r); err != nil {
		return err
	}
	for _, warning := range r.Warnings {
		if err := l.Log(ctx, a, event.Event{Kind: event.Warning, Level: event.Warn, Text: text.Summary(warning)}); err != nil {
			return err
		}
	}
	if a.Name == "" {
		return l.taskDone(ctx, a, r.Branch+": "+how)
	}
	if _, err := l.State.Record(ctx, a.Name, agentstate.Landed{Head: r.Head}); err != nil {
		return err
	}
	if err := l.TellSuperior(ctx, a, mail.Draft{
		Type: mail.Merged, Subject: "Merged: " + r.Branch, Body: text.Paragraphs(r.Task+" has landed: "+how+".", strings.Join(r.Warnings, "\n")),
		Payload: mail.Payload{Branch: r.Branch, TaskID: r.Task, Tier: string(r.Tier)}.JSON(),
	}); err != nil {
		return err
	}
	return l.taskDone(ctx, a, how)
}

// maxReturns is how often work that does not land goes back to its agent.
const maxReturns = 2

// GateLogIs begins the line that names the log of a gate that failed.
const GateLogIs = "The gate's whole log is "

// turnedAway sends work that did not land back to its agent. It parks the task if
// the work has been back often enough, or its agent is no longer known.
func (ledger Ledger) turnedAway(ctx context.Context, a agents.Agent, r merge.Result) error {
	l, hasAgent := ledger.Lifecycle, a.Name != ""
	if _, err := l.Board.LandFailed(ctx, r.Request, r.Problem, hasAgent); err != nil {
		return err
	}
	if !hasAgent {
		return l.Log(ctx, a, returnedEvent(r.Problem))
	}
	_, attempt, err := l.Board.LaneHold(ctx, a.Branch)
	if err != nil {
		return err
	}
	failure := mail.Draft{
		Type: mail.MergeFailed, Priority: mail.High, Subject: "Merge failed: " + r.Branch, Body: text.Paragraphs(r.Problem, r.Output),
		Payload: mail.Payload{Branch: r.Branch, TaskID: r.Task, ConflictFiles: r.Conflicts, ErrorMessage: r.Problem}.JSON(),
	}
	if err := l.TellSuperior(ctx, a, failure); err != nil {
		return err
	}
	if attempt.Failures > maxReturns {
		why := r.Problem
		if r.Log != "" {
			why += "\n" + GateLogIs + r.Log
		}
		return l.Park(ctx, a, text.Paragraphs(why, r.Output))
	}
	if r.Log != "" && !a.Remote() { // which could not read it
		failure.Body = text.Paragraphs(failure.Body, GateLogIs+r.Log)
	}
	failure.Body = text.Paragraphs(failure.Body, fmt.Sprintf(
		"Your work did not land. Fix it (merge %s into your branch first if that has moved), commit, and close %s again. Tries left: %d.",
		r.Target, r.Task, maxReturns+1-attempt.Failures))
	return l.Return(ctx, a, failure, r.Problem)
}
