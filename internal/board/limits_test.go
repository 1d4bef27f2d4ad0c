package board

import (
	"context"
	"fmt"
	"testing"

	"github.com/overstory-go/overstory/internal/fault"
	"github.com/overstory-go/overstory/internal/testkit"
)

func TestDeletingGivesNoRoomUnderTheTotalCap(t *testing.T) {
	f := sample(t)
	f.ok(f.db.Write(f.ctx, func(ctx context.Context) error { // one transaction, for speed
		for i := range CapCreatedTotal {
			card := must(f.Create(ctx, planner, NewCard{ParentID: aStory, Title: fmt.Sprint(i)}))
			must(f.Delete(ctx, planner, card.ID.String()))
		}
		return nil
	}))
	f.refused(fault.Limit, errOf(f.Create(f.ctx, planner, NewCard{ParentID: aStory, Title: "more"})))
	must(f.Purge(f.ctx, owner))
	f.add(planner, KindSubtask, aStory, "more")
}

func TestAnAgentMayBeHeldToProposals(t *testing.T) {
	f, limited := sample(t), planner
	limited.Proposals = true
	f.refused(fault.Forbidden, errOf(f.Edit(f.ctx, limited, waiting, Patch{Title: new("renamed")})))
	equal(t, must(f.Edit(f.ctx, limited, proposal, Patch{Title: new("renamed")})).Card.Title, "renamed")
}

func TestAnAgentAsksToMoveIntoARunOrOutOfAPause(t *testing.T) {
	f := sample(t)
	move := func(ref, to string) []any {
		r := must(f.Edit(f.ctx, planner, ref, Patch{ParentID: &to}))
		return []any{r.AcrossRun, r.OutOfPause, r.Request != nil, r.Card.ParentID}
	}
	must(f.Edit(f.ctx, owner, aStory, Patch{Paused: new(true)}))
	equal(t, move(proposal, anEpic), []any{false, true, true, ID(2)})

	idea := f.add(planner, KindSubtask, anEpic, "idea")
	f.ok(f.StartPlanning(f.ctx, owner, aRun, "planner"))
	equal(t, move(idea, aRun), []any{true, false, true, ID(1)})
}

func TestAttachGivesARunningAgentASubtask(t *testing.T) {
	f := sample(t)
	made := must(f.Attach(f.ctx, owner, aStory, "first", "its work", Baseline{}, false))
	equal(t, []any{made.Title, made.ParentID, made.HeldBy, made.Status}, []any{"its work", ID(2), "first", StatusDoing})
	f.refused(CodeUnconfirmed, errOf(f.Attach(f.ctx, owner, proposal, "second", "", Baseline{}, false)))
	taken := must(f.Attach(f.ctx, owner, proposal, "second", "", Baseline{}, true))
	equal(t, []any{taken.Confirmed(), taken.HeldBy}, []any{true, "second"})
	must(f.AddComment(f.ctx, Agent("second"), waiting, "its story is its scope"))
}

func TestPauseRunKeepsTheFirstReason(t *testing.T) {
	f := sample(t)
	f.land(running)
	equal(t, f.next(), "[blocked]")
	must(f.PauseRun(f.ctx, aRun, "no disk"))
	paused := must(f.PauseRun(f.ctx, aRun, "later"))
	equal(t, []string{paused.Paused, paused.Parked, f.next()}, []string{PausedByProgram, "no disk", "[]"})
}

func TestPendingLeavesPutsTheBlockedLast(t *testing.T) {
	f := sample(t)
	f.task(anEpic, "later")
	equal(t, titles(must(f.PendingLeaves(f.ctx, anEpic))), "[waiting later listed]")
}

func TestChangesTellsOfAnotherStoresWrite(t *testing.T) {
	f := newFixture(t)
	changes, before := f.Changes(f.ctx), must(f.Revision(f.ctx))
	other := must(Open(f.ctx, f.path, Options{}))
	defer func() { f.ok(other.Close()) }()
	card := must(other.Create(f.ctx, owner, NewCard{Title: "news"}))
	testkit.Eventually(t, "a signal", func() bool {
		select {
		case <-changes:
			return true
		default:
			return false
		}
	})
	equal(t, must(f.Since(f.ctx, before)).Cards, []ID{card.ID})
	equal(t, titles(must(f.Cards(f.ctx, []ID{card.ID}))), "[news]")
}
