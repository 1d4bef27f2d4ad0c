package service_test

import (
	"fmt"
	"testing"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/testkit/rig"
	"github.com/overstory-go/overstory/merge"
	"github.com/overstory-go/overstory/sling"
)

func TestWorkUnderReviewLandsOnlyOnceItIsAccepted(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	epic := r.Register("- [ ] Write a\n", board.RunSettings{Review: true})
	r.Settle()
	writer := r.Holder("t-2")
	writer.Finish("a", "colour")
	r.Settle()
	equal(t, r.Stages(epic), "review")
	equal(t, needs(r), "request t-2")
	equal(t, mergeAll(r)[0].Outcome, merge.Blocked)
	refused(t, failure(r.Review.Accept(r.Ctx, writer.Caller(), "r-1", "")), fault.Forbidden)

	rig.Must(r.Review.Reject(r.Ctx, r.Caller, "r-1", "Spell it color"))
	equal(t, r.Stages(epic), "working")
	contains(t, writer.BeginTurn(), "Spell it color", "t-2 is still yours")
	writer.Finish("a", "color")
	r.Settle()
	says(t, failure(r.Review.Accept(r.Ctx, r.Caller, "r-1", "")), "rejected")
	equal(t, r.OnMain("a"), false)

	writer.Commit("a", "what nobody has read")
	equal(t, rig.Must(r.Review.Accept(r.Ctx, r.Caller, "t-2", "")).Landing.Outcome, merge.Landed)
	equal(t, r.Git("show", "main:a"), "color")
}

func TestACommandWhoseWorkIsRejectedIsParked(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	epic := r.Register("- [ ] Touch\n  run: touch a\n", board.RunSettings{Review: true})
	r.Settle()
	rig.Must(r.Review.Reject(r.Ctx, r.Caller, "t-2", "not so"))
	r.Settle()
	equal(t, r.Stages(epic), "parked")
	equal(t, r.Card("t-2").Parked, "it was rejected: not so")
}

func TestAWorkersProposalsAndRequestsWaitForTheOwner(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	ann := r.Sling(sling.Request{Name: "ann"})
	propose := func(title string) string {
		return rig.Must(r.Editor.Create(r.Ctx, ann.Caller(), board.NewCard{Title: title})).ID
	}
	wanted, unwanted := propose("Wanted"), propose("Unwanted")
	request := rig.Must(r.Work.Ask(r.Ctx, ann.Caller(), "t-1", board.RequestInput{Kind: board.RequestCancel, Comment: "It is not needed"}))
	waiting := func() string {
		in := rig.Must(r.Review.Inbox(r.Ctx, nil))
		return fmt.Sprintf("%d proposals, %d requests", len(in.Proposals), len(in.Requests))
	}
	equal(t, waiting(), "2 proposals, 1 requests")

	equal(t, rig.Must(r.Review.Accept(r.Ctx, r.Caller, wanted, "")).Task.Confirmed(), true)
	rig.Must(r.Review.Reject(r.Ctx, r.Caller, unwanted, ""))
	rig.Must(r.Review.Accept(r.Ctx, r.Caller, request.ID, ""))
	equal(t, waiting(), "0 proposals, 0 requests")
	equal(t, r.Card(unwanted).Status, board.StatusCancelled)
	equal(t, r.Card("t-1").Status, board.StatusCancelled)
	says(t, failure(r.Review.Accept(r.Ctx, r.Caller, wanted, "")), "waits for a decision")
	r.Settle()
	equal(t, r.Site.Alive("ann"), false)
}
