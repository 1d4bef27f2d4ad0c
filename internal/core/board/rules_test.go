package board

import (
	"database/sql"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/overstory-go/overstory/internal/base/fault"
)

// The cards of sample, by what they are.
const (
	anEpic, aStory, held, waiting, listed, proposal = "1", "2", "3", "4", "5", "6"
	aRun, running, blockedInRun, outside, dropped   = "7", "8", "9", "10", "11"
)

var worker, planner = Agent("worker"), Agent("planner")

func sample(t *testing.T) *fixture {
	f := newFixture(t)
	f.add(owner, KindStory, f.add(owner, KindEpic, "", "epic"), "story")
	f.launch(f.task(aStory, "held"), "worker", Lane{})
	f.task(aStory, "waiting")
	must(f.Create(f.ctx, owner, NewCard{ParentID: aStory, Title: "listed", Checklist: []Check{{"a", true}, {"b", false}}}))
	f.add(worker, KindSubtask, aStory, "proposal")
	f.add(owner, KindEpic, "", "run")
	f.ok(f.Link(f.ctx, owner, f.task(aRun, "running"), f.task(aRun, "blocked")))
	f.task("", "outside")
	f.set(f.task("", "dropped"), StatusCancelled)
	f.ok(f.Link(f.ctx, owner, waiting, listed))
	f.ok(f.StartPlanning(f.ctx, owner, anEpic, "planner"))
	f.approve(aRun)
	f.start(running)
	return f
}

func TestRefusals(t *testing.T) {
	f := sample(t)
	ctx, base, lead, lane := f.ctx, Baseline{}, Manager("lead", ""), Agent("b-"+running)
	done, gate := RequestInput{Kind: RequestDone, Comment: "x"}, RunSettings{Gate: []string{"true"}}
	before := asJSON(must(f.Board(ctx)))

	f.refused(fault.Forbidden, errOf(f.Create(ctx, Actor{}, NewCard{Title: "x"})))
	f.refused(fault.Forbidden, errOf(f.Create(ctx, Agent(""), NewCard{Kind: KindEpic, Title: "x"})))
	f.refused(fault.Forbidden, errOf(f.Create(ctx, worker, NewCard{Kind: KindStory, Title: "x"})))
	f.refused(fault.Forbidden, errOf(f.Create(ctx, lead, NewCard{Title: "x", Job: Job{Command: "make"}})))
	f.refused(fault.Duplicate, errOf(f.Create(ctx, owner, NewCard{Title: " OUTside "})))
	for _, in := range []NewCard{
		{}, {Title: "a\nb"}, {Title: strings.Repeat("x", 501)}, {Title: "x", Kind: "saga"}, {Title: "x", Prio: 4}, {Title: "x", Due: "soon"},
		{Title: "x", Effort: "XL"}, {Title: "x", Labels: []string{"a b"}}, {Title: "x", ParentID: outside}, {Title: "x", Kind: KindStory, ParentID: aStory},
	} {
		f.refused(fault.Invalid, errOf(f.Create(ctx, owner, in)))
	}
	f.refused(fault.NotFound, errOf(f.Card(ctx, "t-99")))
	f.refused(fault.NotFound, errOf(f.Detail(ctx, "")))
	f.refused(fault.NotFound, errOf(f.List(ctx, Filter{Parent: "99"})))
	f.refused(fault.NotFound, errOf(f.Request(ctx, "r-1")))
	f.refused(fault.NotFound, errOf(f.Note(ctx, "99", "x")))
	_, _, err := f.LaneHold(ctx, "nowhere")
	f.refused(fault.NotFound, err)

	f.refused(CodeInProgress, errOf(f.Edit(ctx, owner, held, Patch{Title: new("x")})))
	f.refused(CodeInProgress, errOf(f.Edit(ctx, owner, aStory, Patch{ParentID: new("")})))
	f.refused(fault.Invalid, errOf(f.Edit(ctx, owner, waiting, Patch{ParentID: new(anEpic)})))
	f.refused(fault.Invalid, errOf(f.Edit(ctx, owner, outside, Patch{Paused: new(true)})))
	f.refused(fault.Forbidden, errOf(f.Edit(ctx, worker, waiting, Patch{Blocked: new(true)})))
	f.refused(fault.Forbidden, errOf(f.Edit(ctx, lead, waiting, Patch{AcceptCmd: &sql.NullString{}})))
	f.refused(fault.Forbidden, errOf(f.Edit(ctx, lane, blockedInRun, Patch{Title: new("x")})))
	f.refused(CodeInProgress, errOf(f.Checklist(ctx, worker, held, ChecklistEdit{Add: []string{"x"}})))
	f.refused(fault.Invalid, errOf(f.Checklist(ctx, owner, listed, ChecklistEdit{Tick: []int{2}})))
	f.refused(fault.Forbidden, errOf(f.AddComment(ctx, worker, outside, "x")))
	f.refused(fault.Invalid, f.Link(ctx, owner, listed, waiting))
	f.refused(fault.Invalid, f.Link(ctx, owner, outside, waiting))
	f.refused(fault.Invalid, f.Link(ctx, owner, waiting, waiting))
	f.refused(fault.Forbidden, f.Link(ctx, lane, waiting, proposal))
	f.refused(fault.Forbidden, f.Unlink(ctx, lane, waiting, listed))
	f.refused(fault.Duplicate, f.Link(ctx, owner, waiting, listed))
	f.refused(CodeInProgress, f.Link(ctx, owner, waiting, held))
	f.refused(CodeInProgress, f.Link(ctx, owner, anEpic, aRun))
	f.refused(CodeInProgress, f.Unlink(ctx, owner, blockedInRun, running))
	f.refused(CodeInProgress, errOf(f.Split(ctx, owner, held, []SplitChild{{Title: "x"}})))

	f.refused(CodeUnconfirmed, f.CheckLaunch(ctx, owner, proposal, false))
	f.refused(fault.Forbidden, errOf(f.Launch(ctx, worker, waiting, "x", base, Lane{}, false)))
	f.refused(CodeUnconfirmed, errOf(f.Launch(ctx, owner, proposal, "x", base, Lane{}, false)))
	f.refused(fault.Invalid, errOf(f.Launch(ctx, lead, held, "x", base, Lane{}, false)))
	f.refused(CodeRunOwned, errOf(f.Launch(ctx, owner, blockedInRun, "x", base, Lane{}, false)))
	f.refused(fault.Limit, errOf(f.Attach(ctx, owner, aStory, "worker", "x", base, false)))
	f.refused(CodeRunOwned, errOf(f.Attach(ctx, owner, blockedInRun, "x", "", base, false)))
	f.refused(CodeRunOwned, errOf(f.Attach(ctx, owner, aRun, "x", "x", base, true)))
	f.refused(fault.Limit, errOf(f.Claim(ctx, worker, waiting, base)))
	f.refused(fault.Forbidden, errOf(f.Claim(ctx, planner, waiting, base)))
	f.refused(fault.Forbidden, errOf(f.Claim(ctx, worker, outside, base)))
	f.refused(CodeUnconfirmed, errOf(f.Claim(ctx, worker, proposal, base)))
	f.refused(CodeRunOwned, errOf(f.Claim(ctx, lead, blockedInRun, base)))
	f.refused(fault.Invalid, f.StartPlanning(ctx, owner, waiting, "x"))
	f.refused(fault.Invalid, errOf(f.PendingLeaves(ctx, waiting)))
	f.refused(fault.Invalid, errOf(f.ReleaseHold(ctx, owner, waiting, ReleaseOwner, "")))
	f.refused(fault.Invalid, errOf(f.Handover(ctx, owner, waiting, "x", Lane{})))
	f.refused(CodeNotHeld, errOf(f.Park(ctx, worker, running, "x")))
	f.refused(CodeNotHeld, errOf(f.FileRequest(ctx, planner, held, done)))
	f.refused(fault.Forbidden, errOf(f.FileRequestDetail(ctx, owner, held, done)))
	f.refused(CodeGuardOpenItems, errOf(f.CheckFinishable(ctx, owner, listed)))
	f.refused(CodeNotHeld, errOf(f.CheckFinishable(ctx, planner, held)))
	f.refused(CodeNotHeld, errOf(f.CheckFinishable(ctx, worker, waiting)))
	f.refused(fault.Forbidden, errOf(f.Accept(ctx, lead, "r-1", "")))

	f.refused(fault.Forbidden, errOf(f.SetStatus(ctx, lead, held, StatusDone, "x", false)))
	f.refused(fault.Invalid, errOf(f.SetStatus(ctx, owner, running, StatusDone, "x", true)))
	f.refused(fault.Invalid, errOf(f.SetStatus(ctx, owner, running, StatusTodo, "x", false)))
	f.refused(fault.Invalid, errOf(f.SetStatus(ctx, owner, aStory, StatusDone, "x", false)))
	f.refused(fault.Invalid, errOf(f.SetStatus(ctx, owner, aStory, StatusTodo, "x", false)))
	f.refused(fault.Invalid, errOf(f.SetStatus(ctx, owner, waiting, StatusCancelled, "", false)))
	f.refused(fault.Invalid, errOf(f.Dismiss(ctx, owner, waiting)))
	f.refused(CodeInProgress, errOf(f.Delete(ctx, planner, aStory)))
	f.refused(fault.Forbidden, errOf(f.Delete(ctx, lead, aRun)))
	f.refused(fault.Invalid, errOf(f.Restore(ctx, owner, waiting, "x")))
	f.refused(fault.Invalid, errOf(f.Restore(ctx, owner, dropped, "")))
	f.refused(fault.Forbidden, errOf(f.Purge(ctx, lead)))
	f.refused(CodeRunOwned, errOf(f.Confirm(ctx, owner, blockedInRun)))

	f.refused(CodeStale, errOf(f.Approve(ctx, owner, aRun, gate, nil, "")))
	f.refused(CodeInProgress, errOf(f.Approve(ctx, owner, anEpic, gate, f.items(anEpic), "")))
	f.refused(fault.Invalid, errOf(f.Approve(ctx, owner, aRun, RunSettings{}, f.items(aRun), "")))
	f.refused(fault.Invalid, errOf(f.Approve(ctx, owner, aRun, gate, append(f.items(aRun), f.items(anEpic)[1]), "")))
	f.refused(CodeNotReady, f.CanStart(ctx, blockedInRun))
	f.refused(CodeNotReady, errOf(f.StartRun(ctx, owner, blockedInRun, "x", base, Lane{Branch: "x"})))
	f.refused(fault.Invalid, errOf(f.StartRun(ctx, owner, waiting, "x", base, Lane{Branch: "x"})))
	f.refused(CodeNotHeld, errOf(f.AbortRun(ctx, running, "x", "")))
	f.refused(fault.Invalid, errOf(f.PauseRun(ctx, anEpic, "x")))
	f.refused(fault.Forbidden, f.SetProjectAcceptCmd(ctx, lead, "x"))
	f.refused(fault.Invalid, f.SetProjectAcceptParallel(ctx, owner, 0))
	f.refused(fault.Invalid, f.SetProjectBaseRef(ctx, owner, "a\nb"))

	equal(t, asJSON(must(f.Board(ctx))), before)
}

func TestALandingCannotBeInterrupted(t *testing.T) {
	f := sample(t)
	must(f.Approve(f.ctx, owner, aRun, RunSettings{Gate: []string{"true"}, Review: true}, f.items(aRun), ""))
	r := f.ask(running, RequestDone)
	f.refused(CodeNotReady, f.MarkLanding(f.ctx, r.ID, "sha"))
	equal(t, must(f.Accept(f.ctx, Coordinator("c", ""), r.ID, "good")).Wait, WaitLanding)
	f.ok(f.MarkLanding(f.ctx, r.ID, "sha"))

	f.refused(CodeLanding, errOf(f.SetStatus(f.ctx, owner, aRun, StatusCancelled, "x", false)))
	f.refused(CodeLanding, errOf(f.Reject(f.ctx, owner, r.ID, "x", true)))
	f.refused(CodeLanding, errOf(f.LandFailed(f.ctx, r.ID, "x", true)))
	f.refused(CodeLanding, errOf(f.FileRequest(f.ctx, Agent("b-"+running), running, RequestInput{Kind: RequestDone, Comment: "x"})))
	f.refused(CodeLanding, errOf(f.FileRequestDetail(f.ctx, Agent("b-"+running), running, RequestInput{Kind: RequestCancel, Comment: "x"})))
	f.refused(fault.Invalid, errOf(f.AcceptLanded(f.ctx, r.ID, "other", "main", "", "")))
	released := 0
	for _, holder := range must(f.Holders(f.ctx)) {
		released += must(f.ReleaseAbandoned(f.ctx, holder))
	}
	equal(t, released, 1) // the other holder
	equal(t, titles(must(f.Held(f.ctx))), "[running]")

	f.ok(f.ClearLanding(f.ctx, r.ID))
	must(f.LandFailed(f.ctx, r.ID, "a conflict", false))
	equal(t, []string{f.get(running).Paused, f.get(running).Parked}, []string{PausedByProgram, "a conflict"})
	f.refused(fault.Invalid, f.ClearLanding(f.ctx, r.ID))
}

func TestARequestIsRejectedOnceAndWithAReason(t *testing.T) {
	f := sample(t)
	r := f.ask(held, RequestCancel)
	f.refused(fault.Forbidden, errOf(f.Reject(f.ctx, worker, r.ID, "x", true)))
	f.refused(fault.Invalid, errOf(f.Reject(f.ctx, owner, r.ID, "", true)))
	equal(t, must(f.Reject(f.ctx, owner, r.ID, "x", true)).Status, RequestRejected)
	f.refused(fault.Invalid, errOf(f.Reject(f.ctx, owner, r.ID, "x", true)))
}

func TestOpenRefusesWhatIsNoBoard(t *testing.T) {
	f := newFixture(t)
	junk := f.path + ".junk"
	f.ok(os.WriteFile(junk, []byte(strings.Repeat("junk", 1024)), 0o600))
	f.refused(fault.Unavailable, errOf(Open(f.ctx, junk, Options{})))
}

func TestWhatADoneRequestWaitsFor(t *testing.T) {
	f := sample(t)
	wait := func(cmd string, flags ...string) WaitReason {
		return must(f.FileRequestDetail(f.ctx, worker, held, RequestInput{Kind: RequestDone, Comment: "x", PassedCmd: cmd, Flags: flags})).Wait
	}
	equal(t, wait(""), WaitNoCommand)
	f.ok(f.SetProjectAcceptCmd(f.ctx, owner, "make"))
	equal(t, wait("", FlagAcceptanceCouldNotRun), WaitCouldNotRun)
	equal(t, wait("make", FlagOverlap), WaitFlagged)
	equal(t, wait("true"), WaitCommandChanged)
	f.set(waiting, StatusDone)
	f.set(listed, StatusCancelled)
	equal(t, wait("make"), WaitClosesWithProposals)
	must(f.Dismiss(f.ctx, owner, proposal))
	equal(t, wait("make"), WaitNone)
	f.status(StatusDone, held, aStory, anEpic)
	equal(t, must(f.Detail(f.ctx, aStory)).Comments[0].Body, "all done\nt-3 held: x\nt-4 waiting: because")
}

func TestAnAgentAsksToChangeStartedWork(t *testing.T) {
	f := sample(t)
	r := must(f.Edit(f.ctx, worker, held, Patch{Title: new("renamed")})).Request
	f.refused(CodeInProgress, errOf(f.Accept(f.ctx, owner, r.ID, "")))
	must(f.ReleaseHold(f.ctx, owner, held, ReleaseOwner, ""))
	must(f.Accept(f.ctx, owner, r.ID, ""))
	must(f.Split(f.ctx, owner, listed, nil))
	equal(t, titles(must(f.Children(f.ctx, aStory))), "[renamed waiting listed a b proposal]")
	equal(t, []any{f.get("12").PendingRequests, f.get("13").BlockedBy}, []any{1, []ID{4}})
}

func TestCapsAndExpiry(t *testing.T) {
	f, n := sample(t), 0
	propose := func() (Card, error) {
		n++
		return f.Create(f.ctx, planner, NewCard{ParentID: aStory, Title: fmt.Sprint(n)})
	}
	for range CapUnconfirmed {
		must(propose())
	}
	f.refused(fault.Limit, errOf(propose()))
	f.now = f.now.Add(ExpiryWindow)
	equal(t, must(f.Sweep(f.ctx)), CapUnconfirmed+1)
	for range CapCreated {
		must(f.Confirm(f.ctx, owner, must(propose()).ID.String()))
	}
	f.refused(fault.Limit, errOf(propose()))
	for range CapComments {
		must(f.AddComment(f.ctx, planner, waiting, "x"))
	}
	f.refused(fault.Limit, errOf(f.AddComment(f.ctx, planner, waiting, "x")))
}

func TestFindingCards(t *testing.T) {
	f := sample(t)
	revision := must(f.Revision(f.ctx))
	must(f.Create(f.ctx, owner, NewCard{Key: "proj-a1", Title: "Fix the login form", Labels: []string{"web"}, Prio: PrioHigh}))
	equal(t, must(f.Since(f.ctx, revision)).Cards, []ID{f.get("proj-a1").ID})
	equal(t, titles(must(f.List(f.ctx, Filter{Query: "web log"}))), "[Fix the login form]")
	equal(t, titles(must(f.List(f.ctx, Filter{Query: "log web"}))), "[]")
	equal(t, must(f.Similar(f.ctx, "login form", 0, 5)), []SimilarHit{{12, "Fix the login form", StatusPlanned, Similarity("one two", "one two six ten")}})
	equal(t, must(f.Labels(f.ctx)), []string{"web"})
	equal(t, titles(must(f.Ready(f.ctx))), "[Fix the login form waiting outside]")
	equal(t, len(must(f.StaleCandidates(f.ctx))), 5)

	equal(t, must(f.Unassign(f.ctx)), 12)
	f.refused(CodeReadOnly, errOf(f.Confirm(f.ctx, owner, proposal)))
	must(f.Edit(f.ctx, owner, aRun, Patch{Assign: true}))
	equal(t, titles(must(f.Board(f.ctx)).Cards), "[run running blocked]")
}

func TestALaneIsHandedOverBlockedAndCancelled(t *testing.T) {
	f := sample(t)
	must(f.Handover(f.ctx, owner, running, "heir", Lane{Branch: "heir"}))
	equal(t, titles(must(f.HeldBy(f.ctx, "heir"))), "[running]")
	equal(t, must(f.RunFacts(f.ctx)).InUse, 1)
	equal(t, f.get(f.add(Agent("heir"), KindSubtask, aRun, "a finding")).Confirmed(), false)

	must(f.Accept(f.ctx, owner, f.ask(running, RequestBlocked).ID, ""))
	f.refused(CodeGuardBlocked, errOf(f.CheckFinishable(f.ctx, owner, running)))
	f.refused(CodeGuardBlockers, errOf(f.CheckFinishable(f.ctx, owner, blockedInRun)))
	must(f.Accept(f.ctx, owner, f.ask(held, RequestCancel).ID, ""))
	f.status(StatusCancelled, held)
	equal(t, must(f.Held(f.ctx)), []Card{})
}

func TestEveryWayToFinishPassesTheGuard(t *testing.T) {
	const blocker, work = "1", "2"
	done := RequestInput{Kind: RequestDone, Comment: "x"}
	for _, tc := range []struct {
		code   fault.Code
		branch string
		hinder func(*fixture)
	}{
		{CodeGuardOpenItems, "lane", func(f *fixture) { must(f.Checklist(f.ctx, worker, work, ChecklistEdit{Untick: []int{0}})) }},
		{CodeGuardBlocked, "lane", func(f *fixture) { must(f.Edit(f.ctx, owner, work, Patch{Blocked: new(true)})) }},
		{CodeGuardBlockers, "", func(f *fixture) { f.set(blocker, StatusTodo) }}, // refused if it would block a lane
	} {
		t.Run(string(tc.code), func(t *testing.T) {
			f := newFixture(t)
			f.set(f.task("", "blocker"), StatusDone)
			must(f.Create(f.ctx, owner, NewCard{Title: "work", Checklist: []Check{{"a", true}}}))
			f.ok(f.Link(f.ctx, owner, blocker, work))
			f.launch(work, "worker", Lane{Branch: tc.branch})
			r := f.ask(work, RequestDone)
			tc.hinder(f)

			f.refused(tc.code, errOf(f.FileRequest(f.ctx, worker, work, done)))
			f.refused(tc.code, errOf(f.FileRequestDetail(f.ctx, worker, work, done)))
			f.refused(tc.code, errOf(f.Accept(f.ctx, owner, r.ID, "")))
			if tc.branch != "" {
				f.refused(tc.code, f.MarkLanding(f.ctx, r.ID, "sha"))
			}
			must(f.ReleaseHold(f.ctx, owner, work, ReleaseOwner, ""))
			f.refused(tc.code, errOf(f.SetStatus(f.ctx, owner, work, StatusDone, "x", false)))
			equal(t, must(f.SetStatus(f.ctx, owner, work, StatusDone, "x", true)).Status, StatusDone)
		})
	}
}

// No public write leads to these states, so the test makes them itself.
func TestAcceptAndDismissRespectAHold(t *testing.T) {
	f := sample(t)
	r := &Request{Kind: RequestDone, Payload: []byte("{}")}
	f.ok(f.do(f.ctx, planner, toWork, func(t *tx) { t.file(t.resolve(held), r) }))
	f.refused(CodeNotHeld, errOf(f.Accept(f.ctx, owner, r.ID, "")))

	f.ok(f.do(f.ctx, owner, toManage, func(t *tx) { t.propose(t.resolve(aStory)) }))
	f.refused(CodeInProgress, errOf(f.Dismiss(f.ctx, owner, aStory)))
	equal(t, f.get(held).HeldBy, "worker")
}

func TestRestoreStartsFromTheTop(t *testing.T) {
	f := sample(t)
	f.set(waiting, StatusCancelled)
	f.set(aStory, StatusCancelled)
	f.refused(fault.Invalid, errOf(f.Restore(f.ctx, owner, waiting, "x")))
	must(f.Restore(f.ctx, owner, aStory, "x"))
	equal(t, must(f.Restore(f.ctx, owner, waiting, "x")).Status, StatusPlanned)
}

func TestApproveNeedsWorkToDo(t *testing.T) {
	f := sample(t)
	approve := func() error {
		return errOf(f.Approve(f.ctx, owner, aRun, RunSettings{Gate: []string{"true"}}, f.items(aRun), ""))
	}
	empty := f.add(owner, KindStory, aRun, "empty")
	f.refused(fault.Invalid, approve())
	f.set(empty, StatusCancelled)
	f.ok(approve())

	f.land(running, blockedInRun)
	f.refused(fault.Invalid, approve())
	f.task(aRun, "one more")
	f.ok(approve())
	f.set(aRun, StatusCancelled)
	f.refused(fault.Invalid, approve())
}

func TestSettingsAndAuthorsReadBack(t *testing.T) {
	f := newFixture(t)
	equal(t, must(f.ProjectSettings(f.ctx)), ProjectSettings{AcceptParallel: 1})
	f.ok(f.SetProjectAcceptCmd(f.ctx, owner, " make "))
	f.ok(f.SetProjectBaseRef(f.ctx, owner, " trunk "))
	f.ok(f.SetProjectAcceptParallel(f.ctx, owner, 3))
	equal(t, must(f.ProjectSettings(f.ctx)), ProjectSettings{AcceptCmd: "make", BaseRef: "trunk", AcceptParallel: 3})

	equal(t, AgentAuthor(AuthorOwner), "agent:owner")
	equal(t, f.get(f.add(worker, KindEpic, "", "idea")).CreatedBy, AgentAuthor("worker"))
}
