package service_test

import (
	"strings"
	"testing"

	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/service/review"
	"github.com/overstory-go/overstory/internal/testkit/rig"
	"github.com/overstory-go/overstory/merge"
)

func TestADecisionAppliesOnlyToTheVersionThatWasRead(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Register("- [ ] Write a\n", board.RunSettings{Review: true})
	r.Settle()
	writer := r.Holder("t-2")
	writer.Finish("a", "read")
	first := rig.Must(r.Review.Dossier(r.Ctx, "t-2"))

	writer.Commit("a", "unread")
	equal(t, strings.Contains(rig.Must(r.Review.Patch(r.Ctx, "r-1")), "unread"), false)
	writer.Finish("b", "more")
	stale := review.Answer{Ref: "t-2", Text: "so", Seen: first.Version}
	refused(t, failure(r.Review.Grant(r.Ctx, r.Caller, stale)), board.CodeStale)
	refused(t, failure(r.Review.Refuse(r.Ctx, r.Caller, stale)), board.CodeStale)
	refused(t, failure(r.Review.Patch(r.Ctx, "r-1")), board.CodeStale)

	second := rig.Must(r.Review.Dossier(r.Ctx, "r-2"))
	contains(t, rig.Must(r.Review.Patch(r.Ctx, "r-2")), "+unread", "+more")
	equal(t, rig.Must(r.Review.TryGate(r.Ctx, "r-2")).Passed, true)
	rig.Must(r.Board.Note(r.Ctx, "t-2", "a comment changes nothing that was read"))
	granted := rig.Must(r.Review.Grant(r.Ctx, r.Caller, review.Answer{Ref: "t-2", Seen: second.Version}))
	equal(t, r.OnMain("a"), false)
	equal(t, rig.Must(r.Review.Land(r.Ctx, granted)).Landing.Outcome, merge.Landed)
}

func TestATaskThatWasParkedAgainIsNotTheOneThatWasSeen(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	epic := r.Register("- [ ] Fail\n  run: false\n", board.RunSettings{})
	r.Settle()
	seen := rig.Must(r.Review.Dossier(r.Ctx, "t-2")).Version
	rig.Must(r.Runs.RetrySeen(r.Ctx, r.Caller, "t-2", "", seen))
	r.Settle()
	equal(t, r.Stages(epic), "parked")
	refused(t, failure(r.Runs.RetrySeen(r.Ctx, r.Caller, "t-2", "", seen)), board.CodeStale)
	refused(t, failure(r.Runs.SkipSeen(r.Ctx, r.Caller, "t-2", seen)), board.CodeStale)
}
