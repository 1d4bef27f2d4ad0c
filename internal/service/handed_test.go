package service_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/core/plan"
	"github.com/overstory-go/overstory/internal/service/progress"
	"github.com/overstory-go/overstory/internal/service/runs"
	"github.com/overstory-go/overstory/internal/service/status"
	"github.com/overstory-go/overstory/internal/service/tasks"
	"github.com/overstory-go/overstory/internal/sys/layout"
	"github.com/overstory-go/overstory/internal/testkit"
	"github.com/overstory-go/overstory/internal/testkit/rig"
	"github.com/overstory-go/overstory/mail"
	"github.com/overstory-go/overstory/sling"
)

func hand(r *rig.Rig, manager rig.Agent, checklist string) (progress.Report, error) {
	return r.Runs.Hand(r.Ctx, manager.Caller(), runs.Handed{Plan: plan.Parse([]byte(checklist))})
}

func TestAManagerIsWokenOnceWhenItsPlanHasLanded(t *testing.T) {
	t.Parallel()
	r, sup := newTeam(t)
	const checklist = "# Letters\nUse lower case.\n" + planOfAAndB + "- [ ] 3. Read both\n  role: reviewer\n  after: 1, 2\n"
	epic := rig.Must(hand(r, sup, checklist)).ID
	says(t, failure(hand(r, sup, checklist)), "unfinished, as "+epic)
	says(t, sup.Close(tasks.Closing{}), "the group Letters is open")
	sup.EndTurn()
	r.Settle()
	equal(t, r.Stages(epic), "working working waiting")
	a, b := r.Holder("t-3"), r.Holder("t-4")
	contains(t, a.Tree().Read(layout.OverlayPath), "Parent: sup", "Use lower case.", rig.Gate)

	// Neither work that comes back nor a file is the manager's business.
	ask(r, a, "bad")
	a.Finish("bad", "")
	r.Settle()
	a.BeginTurn()
	a.Tree().Git("rm", "-q", "bad")
	a.Commit("a", "")
	testkit.Must(t, a.Close(tasks.Closing{Reason: "It is empty on purpose"}))
	a.EndTurn()
	testkit.Must(t, b.Close(tasks.Closing{NoChange: true}))
	b.EndTurn()
	r.Restart()
	r.Settle()
	equal(t, subjects(r, mail.Filter{To: "sup"})+needs(r), "")
	reviewer := r.Holder("t-5")
	testkit.Must(t, reviewer.Close(tasks.Closing{Reason: "Both are fine"}))
	reviewer.EndTurn()
	r.Settle()

	equal(t, r.Stages(epic), "landed landed landed")
	equal(t, subjects(r, mail.Filter{To: "sup"}), "Group complete: Letters")
	contains(t, sup.BeginTurn(), fmt.Sprintf("t-3 Write a (landed as %.7s): It is empty on purpose", r.Git("rev-parse", "main")), "Both are fine")
	equal(t, len(rig.Must(r.Agents.List(r.Ctx, agents.Filter{Present: true}))), 1)
	equal(t, rig.Must(hand(r, sup, checklist)).Title, "Letters, by sup (2)")
}

func TestAManagerDecidesWhatBecomesOfAFailedTask(t *testing.T) {
	t.Parallel()
	r, sup := newTeam(t)
	epic := rig.Must(hand(r, sup, planOfAAndB+"- [ ] 3. Write c\n  files: c\n  after: 1\n")).ID
	sup.EndTurn()
	r.Settle()
	a, b := r.Holder("t-3"), r.Holder("t-4")
	testkit.Must(t, a.Close(tasks.Closing{Fail: true, Reason: "Which case?"}))
	rig.Must(r.Work.Ask(r.Ctx, b.Caller(), "t-4", board.RequestInput{Kind: board.RequestCancel, Comment: "It is there"}))
	r.Settle()
	equal(t, r.Stages(epic), "parked parked held")
	contains(t, sup.BeginTurn(), "Failed: t-3: Which case?", "Failed: t-4", "overstory task resume t-3")

	// Its heir has the plan too.
	heir := r.Sling(sling.Request{Name: "heir", Takeover: "sup"})
	rig.Must(r.Editor.Edit(r.Ctx, heir.Caller(), "t-3", board.Patch{Desc: new("Use lower case")}))
	testkit.Must(t, r.Editor.Unpause(r.Ctx, heir.Caller(), "t-3"))
	rig.Must(r.Editor.Cancel(r.Ctx, heir.Caller(), "t-4", "Not needed"))
	r.Settle()
	contains(t, r.Holder("t-3").Tree().Read(layout.OverlayPath), "Parent: heir", "Use lower case")
	r.Holder("t-3").Finish("a", "")
	r.Settle()
	rig.Must(r.Editor.Create(r.Ctx, r.Holder("t-5").Caller(), board.NewCard{Title: "Write d", ParentID: epic})) // which holds nothing up
	r.Holder("t-5").Finish("c", "")
	r.Settle()
	contains(t, heir.BeginTurn(), "Group complete: Write a", "t-4 Write b (cancelled)", "t-5 Write c (landed")
}

func TestAnAgentsPlanComesBackWithTheTeam(t *testing.T) {
	t.Parallel()
	r, sup := newTeam(t)
	epic := rig.Must(hand(r, sup, planOfAAndB)).ID
	r.Settle()
	rig.Must(r.Runs.StopAll(r.Ctx, r.Caller))
	r.Restart()
	equal(t, r.Stages(epic), "stopped stopped")
	equal(t, len(rig.Must(r.Team.ResumeAll(r.Ctx, r.Caller)).Runs), 0)
	r.Settle()
	equal(t, r.Site.Alive("sup") && r.Site.Alive("builder-3") && r.Site.Alive("builder-4"), true)
}

func TestAnAgentsPlanAsksForNoMoreThanItsAgentMay(t *testing.T) {
	t.Parallel()
	r, sup := newTeam(t)
	for checklist, why := range map[string]string{
		"- [ ] a\n- [ ] b\n  run: touch b\n": "line 2: only the owner's plan may have run:",
		"- [ ] a\n  accept: true\n":          "may have accept:",
		"- [ ] a\n  tests: change\n":         "may have tests: change",
		"- [ ] a\n  role: lead\n":            "a supervisor cannot start a lead",
		"- [ ] a\n  role: monitor\n":         "outlives its task",
		"- [ ] a\n  role: wizard\n":          "wizard",
		"- [ ] a\n  runtime: shell\n":        "needs a command",
		"- [ ] a\n  after: 7\n":              "no task has that label",
		"- [x] a\n- [ ] b\n":                 "not open",
		"- [ ] 1. a\n- [ ] 2. A\n":           "line 2: the title",
		"Nothing to do":                      "task",
	} {
		says(t, failure(hand(r, sup, checklist)), why)
	}
	equal(t, len(rig.Must(r.Board.Board(r.Ctx)).Cards), 1)
	says(t, failure(hand(r, sup.Sling(sling.Request{Name: "b1"}), planOfAAndB)), "may not start agents")
	says(t, failure(r.Runs.Hand(r.Ctx, r.Caller, runs.Handed{})), "overstory run PLAN")

	r.Register("- [ ] Lead it\n  role: lead\n", board.RunSettings{BudgetUSD: 1})
	r.Settle()
	says(t, failure(hand(r, r.Holder("t-4"), planOfAAndB)), "cannot start another")
	r.Configure("agents.maxDepth", "0")
	says(t, failure(hand(r, sup, planOfAAndB)), "agents.maxDepth")
}

func TestACoordinatorsGoalIsKeptUntilItIsReached(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	boss := r.Sling(sling.Request{Name: "boss", Role: agents.Coordinator, Goal: "Write the letters"})
	contains(t, r.Site.Launches()[0].Instructions+boss.Tree().Read(layout.OverlayPath), "Write the letters")
	for _, goal := range []string{"Write the letters", "Then document them"} {
		testkit.Must(t, r.Messaging.GiveGoal(r.Ctx, r.Caller, boss.Name, goal))
	}
	goals := func() string {
		return strings.Join(rig.Must(r.Status.Snapshot(r.Ctx, mail.Owner)).Agent(boss.Name).OpenGoals(), "; ")
	}
	equal(t, goals(), "Write the letters; Then document them")
	contains(t, rig.Must(r.Sessions.Prime(r.Ctx, boss.Caller(), "")), "## Goal\n\nWrite the letters\n\n## Next goal\n\nThen document them")
	contains(t, rig.Must(r.Checkpoints.Load(boss.Name)).Goal, "Write the letters", "Then document them")

	// To stop short of it needs the owner.
	boss.BeginTurn()
	boss.EndTurn()
	r.Wait(status.StandstillAfter + time.Second)
	equal(t, needs(r), "stalled boss")

	boss.BeginTurn()
	rig.Must(hand(r, boss, "- [ ] Document\n"))
	for range 2 { // the second is early
		rig.Must(boss.Send(draft(mail.Owner, mail.Result, "Done: the letters")))
	}
	equal(t, goals(), "Then document them")
	r.Settle()
	r.Holder("t-2").Finish("doc", "")
	r.Settle()
	boss.BeginTurn()
	rig.Must(boss.Send(draft(mail.Owner, mail.Result, "Done: the docs")))
	boss.EndTurn()
	r.Wait(status.StandstillAfter + time.Second)
	equal(t, goals()+needs(r)+rig.Must(r.Checkpoints.Load(boss.Name)).Goal, "")
	equal(t, boss.Record().Goals[1].Result, "Done: the docs")
	equal(t, strings.Contains(boss.Tree().Read(layout.OverlayPath), "## Goal"), false)
}
