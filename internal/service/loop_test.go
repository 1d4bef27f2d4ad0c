package service_test

import (
	"testing"
	"time"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/testkit/rig"
	"github.com/overstory-go/overstory/mail"
	"github.com/overstory-go/overstory/sling"
)

func TestATaskIsParkedAtTheTimeLimit(t *testing.T) {
	t.Parallel()
	r := rig.New(t, "agents.timeLimit", "2m")
	epic := r.Register("- [ ] Dawdle\n", board.RunSettings{})
	r.Wait(110 * time.Second)
	equal(t, r.Stages(epic), "working")
	dawdler := r.Holder("t-2")
	dawdler.Tree().Write("half", "kept")
	r.Wait(20 * time.Second)
	equal(t, r.Stages(epic), "parked")
	contains(t, r.Card("t-2").Parked, "longer than agents.timeLimit")
	equal(t, r.Site.Alive(dawdler.Name), false)
	equal(t, dawdler.Tree().Read("half"), "kept")
}

func TestAClockThatJumpsEndsAndNudgesNobody(t *testing.T) {
	t.Parallel()
	r := rig.New(t, "agents.timeLimit", "5m")
	ann := r.Sling(sling.Request{Name: "ann"})
	for _, hours := range []time.Duration{0, 9, -18} {
		r.Clock.Advance(hours * time.Hour)
		r.Wait(time.Minute)
		equal(t, ann.Record().State(), "working")
	}
	equal(t, subjects(r, mail.Filter{To: "ann"}), "")

	r.Wait(150 * time.Second) // the time that has really gone by still counts
	equal(t, ann.Record().Phase, agents.Stopped)
}

func TestAnIdleProjectCallsNoModel(t *testing.T) {
	t.Parallel()
	r := rig.New(t, "watchdog.silence", "20s")
	r.Task("Nobody has asked for this")
	coordinator := r.Sling(sling.Request{Name: "coordinator", Role: agents.Coordinator})
	coordinator.Sling(sling.Request{Name: "writer"}).Finish("a", "")
	contains(t, coordinator.BeginTurn(), "worker_done")
	coordinator.EndTurn()
	r.Wait(3 * time.Minute)
	equal(t, len(r.Site.Launches()), 2)
	equal(t, len(r.Site.Woken()), 0)
}
