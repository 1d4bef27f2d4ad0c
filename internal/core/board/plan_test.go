package board

import (
	"slices"
	"strings"
	"testing"

	"github.com/overstory-go/overstory/internal/base/fault"
)

func row(key string, after ...string) PlanRow { return PlanRow{Key: key, Title: key, After: after} }

func ticked(r PlanRow) PlanRow { r.Done = true; return r }

// sync syncs a plan, whose rows go by their keys, and returns its epic and its cards'
// refs by row.
func (f *fixture) sync(rows ...PlanRow) (string, map[string]string) {
	epic := must(f.ApprovePlan(f.ctx, RunSettings{Plan: "plan.md"})).ID.String()
	listed, removed, err := f.RowsOfCards(f.ctx, epic)
	for _, known := range must(append(listed, removed...), err) {
		if i := slices.IndexFunc(rows, func(r PlanRow) bool { return r.Key == known.Key }); i >= 0 {
			rows[i].ID = known.ID
		}
	}
	byRow := map[string]string{}
	for i, id := range must(f.SyncRows(f.ctx, epic, "Plan", rows)) {
		byRow[rows[i].Key] = id.String()
	}
	return epic, byRow
}

func TestAPlanRunsToItsEnd(t *testing.T) {
	f := newFixture(t)
	epic, c := f.sync(row("a"), row("b", "a"), row("c"))
	equal(t, f.next(), "[a c]")

	f.start(c["a"])
	r := f.ask(c["a"], RequestDone)
	equal(t, must(f.RunFacts(f.ctx)).Lanes, []LaneFacts{{CardID: 2, Epic: 1, Agent: "b-t-2", Pending: RequestDone, Request: r.ID, Landing: true}})
	must(f.LandFailed(f.ctx, r.ID, "the gate is red", true))
	equal(t, must(f.Detail(f.ctx, c["a"])).Holds[0].Failures, 1)
	f.land(c["a"])
	equal(t, f.next(), "[b c]")

	f.start(c["b"])
	equal(t, must(f.Park(f.ctx, Program(), c["b"], "red again")).Parked, "red again")
	equal(t, f.next(), "[c]")
	equal(t, must(f.Retry(f.ctx, epic)), 1)
	f.land(c["b"])

	f.start(c["c"])
	must(f.AcceptUnchanged(f.ctx, f.ask(c["c"], RequestDone).ID, ""))
	equal(t, f.get(c["c"]).Landed(), false)
	f.status(StatusDone, epic)

	f.sync(row("a"), row("b", "a"), row("c"), row("d"))
	f.status(StatusDoing, epic)
	equal(t, f.next(), "[d]")
}

func TestCardsFollowTheirRows(t *testing.T) {
	f := newFixture(t)
	epic, c := f.sync(row("a"), row("b", "a"), ticked(row("c")), row("held"))
	f.start(c["held"])
	f.status(StatusDone, c["c"])

	f.sync(PlanRow{Key: "held", Title: "new", Accept: "make", After: []string{"c"}}, row("c"), PlanRow{Key: "b", Title: "B"})
	equal(t, titles(must(f.Children(f.ctx, epic))), "[held c B]")
	equal(t, *f.get(c["held"]).AcceptCmd, "make")
	equal(t, f.get(c["held"]).BlockedBy, []ID{})
	f.status(StatusCancelled, c["a"])
	equal(t, f.next(), "[c B]")
	f.refused(fault.Invalid, errOf(f.Restore(f.ctx, owner, c["a"], "back")))

	rows := []PlanRow{row("a"), row("b", "a"), {Key: "c", Title: "c", Blocked: true}}
	_, again := f.sync(rows...)
	equal(t, again["a"], c["a"])
	equal(t, f.next(), "[a]")
	f.status(StatusDoing, c["held"])

	revision := must(f.Revision(f.ctx))
	f.sync(rows...)
	equal(t, must(f.Since(f.ctx, revision)).Cards, []ID{1}) // only the approval is new
}

func TestACancelledRowHoldsBackItsPlan(t *testing.T) {
	f := newFixture(t)
	epic, c := f.sync(row("a"), row("b", "a"), row("c"))
	f.land(c["c"])
	f.set(c["a"], StatusCancelled)
	equal(t, f.next(), "[]")
	f.set(c["b"], StatusCancelled)
	f.status(StatusDoing, epic)
	equal(t, must(f.Purge(f.ctx, owner)), 0)
	must(f.Restore(f.ctx, owner, c["a"], "wanted after all"))
	equal(t, f.next(), "[a]")

	f.set(epic, StatusCancelled)
	f.sync(row("a"), row("b", "a"), row("c"))
	equal(t, f.next(), "[a]")
}

func TestOnlyABrokenPlanIsRefused(t *testing.T) {
	f := newFixture(t)
	f.add(owner, KindEpic, "", "Plan")
	long := strings.Repeat("é", 70<<10)
	epic, _ := f.sync(PlanRow{Key: "1", Title: "same"}, PlanRow{Key: "2", Title: "same"}, PlanRow{Key: "3", Title: long, Desc: long, Paths: make([]string, 200)})
	for _, rows := range [][]PlanRow{{row("a"), row("a")}, {row("a", "z")}, {row("a", "b"), row("b", "a")}, {row("")}} {
		f.refused(fault.Invalid, errOf(f.SyncRows(f.ctx, epic, "Plan", rows)))
	}
}

func TestARunKeepsItsGateWhileWorkIsUnderWay(t *testing.T) {
	f := newFixture(t)
	must(f.ApprovePlan(f.ctx, RunSettings{Plan: "plan.md", Target: "main", Gate: []string{"make"}}))
	must(f.SyncRows(f.ctx, "t-1", "Plan", []PlanRow{row("a")}))
	f.start("t-2")
	epic, _ := f.sync(row("a"))
	equal(t, f.get(epic).Run.RunSettings, RunSettings{Plan: "plan.md", Target: "main", Gate: []string{"make"}, Parallel: MaxLanes})
	equal(t, titles(must(f.Runs(f.ctx))), "[Plan]")
}

func TestASplitRowStillHoldsBackItsDependants(t *testing.T) {
	f := newFixture(t)
	_, c := f.sync(row("a"), row("b", "a"))
	f.start(c["a"])
	asked := must(f.Split(f.ctx, Agent("b-t-2"), c["a"], []SplitChild{{Title: "x"}, {Title: "y"}}))
	must(f.ReleaseHold(f.ctx, owner, c["a"], ReleaseOwner, ""))
	must(f.Accept(f.ctx, owner, asked.Request.ID, ""))
	f.sync(row("a"), row("b", "a"))
	equal(t, f.next(), "[x y]")
	f.land("t-4", "t-5")
	equal(t, f.next(), "[b]")
}
