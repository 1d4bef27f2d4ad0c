package service_test

import (
	"fmt"
	"testing"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/core/access"
	"github.com/overstory-go/overstory/internal/service/landing"
	"github.com/overstory-go/overstory/internal/service/tasks"
	"github.com/overstory-go/overstory/internal/service/team"
	"github.com/overstory-go/overstory/internal/sys/layout"
	"github.com/overstory-go/overstory/internal/testkit"
	"github.com/overstory-go/overstory/internal/testkit/rig"
	"github.com/overstory-go/overstory/mail"
	"github.com/overstory-go/overstory/sling"
)

func TestAFileCannotHaveTwoOwners(t *testing.T) {
	t.Parallel()
	r, sup := newTeam(t)
	b1 := sup.Sling(sling.Request{Name: "b1", Files: []string{"api/"}})
	b2 := sup.Sling(sling.Request{Name: "b2", Files: []string{"web/a.go"}})
	start := func(task, files string) error {
		return failure(r.TrySling(sup.Caller(), sling.Request{Name: "b3", Task: task, Files: []string{files}}))
	}
	task := r.Task("Another")
	for _, files := range []string{"api/server.go", "**/*.go", "web"} {
		says(t, start(task, files), "overlaps what")
	}
	says(t, start(b1.Record().Task, "c"), "already has an agent")
	says(t, failure(r.Team.Widen(r.Ctx, sup.Caller(), "b2", []string{"api/x.go"})), "overlaps what b1 owns")
	rig.Must(r.Team.Widen(r.Ctx, sup.Caller(), "b2", []string{"c"}))
	contains(t, b2.BeginTurn(), "You own more files")
	says(t, start(task, "c"), "overlaps what b2 owns")
}

func TestATeamCannotExplode(t *testing.T) {
	t.Parallel()
	r, sup := newTeam(t, "agents.maxConcurrent", "3")
	b1, task := sup.Sling(sling.Request{Name: "b1"}), r.Task("More")
	start := func(who access.Caller, req sling.Request) error {
		req.Name, req.Task = "more", task
		return failure(r.TrySling(who, req))
	}
	says(t, start(b1.Caller(), sling.Request{}), "may not start agents")
	says(t, start(r.Caller, sling.Request{Parent: "b1"}), "starts no agents")
	says(t, start(sup.Caller(), sling.Request{Depth: 3}), "at depth 1")
	says(t, start(sup.Caller(), sling.Request{Role: agents.Supervisor}), "cannot start a supervisor")
	sup.Sling(sling.Request{Name: "b2"})
	says(t, start(sup.Caller(), sling.Request{}), "agents.maxConcurrent")
}

func TestATakeoverPassesOnTheWorkTheTaskAndTheFiles(t *testing.T) {
	t.Parallel()
	r, sup := newTeam(t)
	old := sup.Sling(sling.Request{Name: "old", Files: []string{"api"}})
	old.Commit("api/done", "1")
	old.Tree().Write("api/draft", "2")
	heir := sup.Sling(sling.Request{Name: "heir", Takeover: "old"})
	equal(t, r.Site.Alive("old"), false)
	equal(t, r.Card("t-2").HeldBy, "heir")
	equal(t, fmt.Sprint(heir.Record().Files), "[api]")
	equal(t, heir.Tree().Read("api/done")+heir.Tree().Read("api/draft"), "12")
}

func TestATakeoverKeepsTheTeamTogether(t *testing.T) {
	t.Parallel()
	r, sup := newTeam(t)
	sup.Sling(sling.Request{Name: "b1"})
	b2 := r.Sling(sling.Request{Name: "b2", Takeover: "b1"})
	heir := r.Sling(sling.Request{Name: "heir", Takeover: "sup"})
	equal(t, heir.Record().Role, agents.Supervisor)
	contains(t, b2.Tree().Read(layout.OverlayPath), "Parent: heir")
	contains(t, b2.BeginTurn(), "Your parent is now heir")
	says(t, heir.Close(tasks.Closing{}), "workers of heir")

	b2.Finish("a", "")
	equal(t, len(r.Messages(mail.Filter{To: "heir", Type: mail.WorkerDone})), 1)
	rig.Must(r.Landing.Merge(r.Ctx, heir.Caller(), landing.Request{}))
	testkit.Must(t, heir.Close(tasks.Closing{}))
}

func TestCleaningLeavesALiveAgentWhoseWorkHasLanded(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	b1 := r.Sling(sling.Request{Name: "b1"})
	b1.Commit("a", "")
	testkit.Must(t, b1.Close(tasks.Closing{}))
	mergeAll(r)
	for _, c := range []team.Cleaning{{}, {All: true}} {
		contains(t, rig.Must(r.Team.Clean(r.Ctx, r.Caller, c))[0].Skipped, "b1 is running")
	}
	b1.EndTurn()
	rig.Must(r.Team.Clean(r.Ctx, r.Caller, team.Cleaning{}))
	equal(t, b1.Record().Cleared, true)
}

func TestACheckpointSaysWhatIsLeftUnlessItsAgentHas(t *testing.T) {
	t.Parallel()
	r, sup := newTeam(t)
	pending := func() string {
		stop(r, "sup")
		point := rig.Must(r.Checkpoints.Load("sup"))
		rig.Must(r.Team.Resume(r.Ctx, r.Caller, "sup"))
		return point.PendingWork
	}
	sup.Sling(sling.Request{Name: "b1"}).Finish("a", "")
	equal(t, pending(), "By the board: see t-2 of b1 landed; finish and close t-1 (The task of sup)")
	mergeAll(r)
	equal(t, pending(), "By the board: finish and close t-1 (The task of sup)")
	rig.Must(r.Checkpoints.Save(r.Ctx, sup.Caller(), "sup", "", "Paint the fence"))
	equal(t, pending(), "Paint the fence")
}
