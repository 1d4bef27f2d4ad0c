package board

import (
	"context"
	"fmt"
	"testing"

	"github.com/overstory-go/overstory/internal/base/fault"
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

func TestOnlyItsHolderTicksAStartedSubtask(t *testing.T) {
	f, tick := sample(t), ChecklistEdit{Tick: []int{1}}
	f.launch(listed, "holder", Lane{})
	f.refused(CodeInProgress, errOf(f.Checklist(f.ctx, worker, listed, tick)))
	equal(t, must(f.Checklist(f.ctx, Agent("holder"), listed, tick)).Checklist[1].Done, true)
}

func TestAnAgentDeletesNothingThatStartedWorkWaitsFor(t *testing.T) {
	f := sample(t)
	f.launch(listed, "holder", Lane{})
	f.refused(CodeInProgress, errOf(f.Delete(f.ctx, planner, waiting)))
	must(f.ReleaseHold(f.ctx, owner, listed, ReleaseOwner, ""))
	equal(t, titles(must(f.Delete(f.ctx, planner, waiting)).Released), "[listed]")
}

func TestAnAgentClosesNoContainer(t *testing.T) {
	for _, rest := range []Status{StatusDone, StatusCancelled} {
		f := sample(t)
		f.set(held, rest)
		f.set(listed, StatusCancelled)
		f.refused(fault.Invalid, errOf(f.Delete(f.ctx, planner, waiting)))
		f.refused(fault.Invalid, errOf(f.Split(f.ctx, planner, waiting, []SplitChild{{Title: "x"}})))
		f.status(StatusPlanned, waiting, proposal)
	}
}

func TestASplitLeavesARunApprovedWork(t *testing.T) {
	f, parts := sample(t), []SplitChild{{Title: "x"}}
	alone := f.task(aRun, "alone")
	last := f.task(f.add(owner, KindStory, aRun, "story"), "last")
	f.approve(aRun)
	f.ok(f.StartPlanning(f.ctx, owner, aRun, "planner"))
	f.refused(CodeRunOwned, errOf(f.Split(f.ctx, planner, alone, parts)))

	f.start(last)
	r := must(f.Split(f.ctx, Agent("b-"+last), last, parts)).Request
	must(f.ReleaseHold(f.ctx, owner, last, ReleaseOwner, ""))
	f.refused(fault.Invalid, errOf(f.Accept(f.ctx, owner, r.ID, "")))
	f.task(f.get(last).ParentID.String(), "another")
	f.approve(aRun)
	must(f.Accept(f.ctx, owner, r.ID, ""))
}

func TestAStartNeedsAFreeSlot(t *testing.T) {
	for _, parallel := range []int{1, MaxLanes} { // the epic's limit, then the project's, as the sample's run has a lane too
		f := sample(t)
		epic := f.add(owner, KindEpic, "", "second run")
		var tasks []string
		for i := range min(parallel, MaxLanes-1) {
			tasks = append(tasks, f.task(epic, fmt.Sprint(i)))
		}
		extra := f.task(epic, "extra")
		must(f.Approve(f.ctx, owner, epic, RunSettings{Gate: []string{"true"}, Parallel: parallel}, f.items(epic), ""))
		for _, ref := range tasks {
			f.start(ref)
		}
		f.refused(CodeNotReady, f.CanStart(f.ctx, extra))
		f.refused(CodeNotReady, errOf(f.StartRun(f.ctx, owner, extra, "x", Baseline{}, Lane{Branch: "x"})))
		f.ask(tasks[0], RequestDone) // frees its slot
		f.start(extra)
	}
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
