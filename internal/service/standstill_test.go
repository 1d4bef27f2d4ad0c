package service_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/exec/runtime"
	"github.com/overstory-go/overstory/internal/service/status"
	"github.com/overstory-go/overstory/internal/service/tasks"
	"github.com/overstory-go/overstory/internal/testkit"
	"github.com/overstory-go/overstory/internal/testkit/rig"
	"github.com/overstory-go/overstory/mail"
	"github.com/overstory-go/overstory/sling"
)

var nights = flag.Int("nights", 8, "how many seeds the test of what needs the person takes")

// mishaps are the ways in which a turn can end.
var mishaps = []func(*rig.Rig, rig.Agent){
	func(_ *rig.Rig, a rig.Agent) { a.Say("That is all for now.") },
	func(_ *rig.Rig, a rig.Agent) { a.Say("Which one?") },
	func(_ *rig.Rig, a rig.Agent) {
		a.Hook(runtime.Event{Kind: runtime.Stop, Background: []string{"serve"}})
	},
	func(_ *rig.Rig, a rig.Agent) { a.HitLimit(5 * time.Hour) },
	func(_ *rig.Rig, a rig.Agent) { a.FailTurn("server_error") },
	func(_ *rig.Rig, a rig.Agent) { a.FailTurn("authentication_failed") },
	func(_ *rig.Rig, a rig.Agent) { a.FailTurn("invalid_request") },
	func(_ *rig.Rig, a rig.Agent) { a.Hook(runtime.Event{Kind: runtime.PermissionRequest}) },
	func(r *rig.Rig, a rig.Agent) { r.Site.Kill(a.Name) },
	func(r *rig.Rig, a rig.Agent) {
		rig.Must(r.Team.End(r.Ctx, a.Record(), agents.Stopped, "the person stopped it"))
	},
	func(_ *rig.Rig, a rig.Agent) {
		_ = a.Close(tasks.Closing{Fail: true, Reason: "It cannot be done"}) // it may have no task left
		a.EndTurn()
	},
	func(r *rig.Rig, a rig.Agent) {
		_, _ = r.Scopes.Request(r.Ctx, a.Caller(), []string{"a", "b"}, "It is needed") // its role may write nothing
		a.EndTurn()
	},
	func(_ *rig.Rig, a rig.Agent) {
		handIn(a)
		a.HitLimit(5 * time.Hour)
	},
	finishTurn, finishTurn, finishTurn,
}

func finishTurn(_ *rig.Rig, a rig.Agent) {
	handIn(a)
	a.EndTurn()
}

func handIn(a rig.Agent) {
	if record := a.Record(); !record.ReadOnly && !record.Done {
		a.Commit(record.Files[0], "")
		_ = a.Close(tasks.Closing{}) // it may have lost its task
	}
}

// busyAgents begins the turn of each agent that the loop has woken since the given wake,
// and returns those that are in one.
func busyAgents(r *rig.Rig, wakes *int) (busy []rig.Agent) {
	woken := r.Site.Woken()[*wakes:]
	*wakes += len(woken)
	for _, a := range rig.Must(r.Agents.List(r.Ctx, agents.Filter{Running: true})) {
		if slices.Contains(woken, a.Name) && a.Phase != agents.Permission {
			r.Agent(a.Name).BeginTurn()
			a.Phase = agents.Busy
		}
		if a.Phase == agents.Busy {
			busy = append(busy, r.Agent(a.Name))
		}
	}
	return busy
}

// Agents meet mishaps, and nobody helps. Whenever none is in a turn, the status must ask
// for the person or name a time, and when that time comes, something must move.
func TestWheneverNothingCanMoveSomethingNeedsThePerson(t *testing.T) {
	t.Parallel()
	for seed := range uint64(*nights) {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			t.Parallel()
			r, random := rig.New(t), rand.New(rand.NewPCG(seed, 0))
			if seed%5 > 2 {
				r.Configure("failover.runtimes", "codex")
			}
			const checklist = "- [ ] A\n  files: a\n- [ ] B\n  files: b\n- [ ] C\n  files: c\n  after: A\n"
			switch supervisor := (sling.Request{Name: "sup", Role: agents.Supervisor}); seed % 3 {
			case 0:
				r.Register(checklist, board.RunSettings{})
			case 1:
				r.Sling(supervisor).Sling(sling.Request{Name: "ann", Files: []string{"a"}})
			case 2:
				rig.Must(hand(r, r.Sling(supervisor), checklist))
			}
			for round, wakes := 0, 0; round < 40; round++ {
				r.Settle()
				if busy := busyAgents(r, &wakes); len(busy) > 0 {
					mishaps[random.IntN(len(mishaps))](r, busy[random.IntN(len(busy))])
					continue
				}
				r.Wait(status.StandstillAfter)
				s := rig.Must(r.Status.Snapshot(r.Ctx, mail.Owner))
				open := slices.ContainsFunc(rig.Must(r.Board.List(r.Ctx, board.Filter{Kind: board.KindSubtask})), func(c board.Card) bool { return !c.Status.Finished() })
				switch {
				case len(busyAgents(r, &wakes)) > 0:
				case len(s.Needs) > 0 && !open:
					t.Fatalf("all is done, and the person is asked: %+v", s.Needs)
				case len(s.Needs) > 0, !open:
					return
				case len(s.Waits) == 0:
					if r.Wait(status.StandstillAfter); len(r.Needs()) == 0 && len(busyAgents(r, &wakes)) == 0 {
						t.Fatalf("nothing moves, and nothing needs the person: %+v", s.Agents)
					}
				default:
					r.Clock.Advance(s.Waits[0].Until.Sub(s.At))
					r.Settle()
					if after := rig.Must(r.Status.Snapshot(r.Ctx, mail.Owner)); len(busyAgents(r, &wakes)) == 0 && slices.Equal(after.Waits, s.Waits) {
						t.Fatalf("nothing has come of %+v", s.Waits)
					}
				}
			}
		})
	}
}

// The loop looks for notices before it acts, so a need that lasts a moment wakes a person.
func TestTheEndOfAWaitIsNoStandstill(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	epic := r.Register("- [ ] A\n- [ ] B\n", board.RunSettings{Parallel: 1})
	r.Step()
	writer := r.Holder("t-2")
	writer.Hook(runtime.Event{Kind: runtime.Stop, Background: []string{"serve"}})
	r.Clock.Advance(r.Config.CommandWait())
	equal(t, needs(r), "")

	r.Step()
	writer.BeginTurn()
	writer.Commit("a", "")
	testkit.Must(t, writer.Close(tasks.Closing{}))
	writer.HitLimit(time.Hour)
	r.Settle()
	equal(t, r.Stages(epic), "landed ready")
	r.Clock.Advance(time.Hour + 5*time.Second)
	equal(t, needs(r), "")
	r.Settle()
	equal(t, r.Stages(epic), "landed working")
}

func TestALimitThatHoldsNobodyUpHidesNoStandstill(t *testing.T) {
	t.Parallel()
	r, sup := newTeam(t)
	ann := sup.Sling(sling.Request{Name: "ann", Files: []string{"a"}})
	ann.Commit("a", "")
	testkit.Must(t, ann.Close(tasks.Closing{}))
	rig.Must(sup.Send(draft("ann", mail.Status, "Thank you")))
	sup.BeginTurn()
	sup.EndTurn() // without merging
	ann.HitLimit(time.Hour)
	contains(t, waitsOf(r), "resumes at")
	r.Clock.Advance(time.Hour)
	r.Wait(time.Minute)
	equal(t, waitsOf(r), "")
	contains(t, needs(r), "stalled ann")
}
