package service_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/exec/runtime"
	"github.com/overstory-go/overstory/internal/service/delegation"
	"github.com/overstory-go/overstory/internal/testkit"
	"github.com/overstory-go/overstory/internal/testkit/rig"
	"github.com/overstory-go/overstory/internal/toolkit/omo"
	"github.com/overstory-go/overstory/mail"
)

func inPlace(name string) delegation.Delegation {
	d := inquiry(name)
	d.InPlace = true
	return d
}

func change(name string) delegation.Delegation {
	return delegation.Delegation{Lead: lead, Name: name, Prompt: "Change it"}
}

// leadHook returns the reply to a hook call of lead's session.
func leadHook(r *rig.Rig, kind runtime.Kind) (reply runtime.Reply) {
	testkit.Must(r.T, r.Delegation.LeadHook(r.Ctx, r.Caller, runtime.Event{Kind: kind, Conversation: "mine"}, runtime.Reply{},
		func(given runtime.Reply) error {
			reply = given
			return nil
		}))
	return reply
}

// listed returns lead's tasks, such as "ada running, bob cancelled".
func listed(r *rig.Rig, limits omo.Task) string {
	var all []string
	for _, o := range rig.Must(r.Delegation.ListCurrent(r.Ctx, lead, limits)).Tasks {
		all = append(all, o.Name+" "+o.Status)
	}
	return strings.Join(all, ", ")
}

func TestADelegateReadsInItsCallersCheckoutAndChangesNothingThere(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Write("README.md", "not committed\n")
	before := r.Git("status", "--porcelain") + r.Git("for-each-ref") + r.Git("worktree", "list")
	ada := delegate(r, inPlace("ada"))
	equal(t, ada.Tree().Read("README.md"), "not committed\n")
	equal(t, r.Card("t-1").HeldBy, ada.Name)
	for _, command := range []string{
		"echo > README.md", "rm README.md", "git checkout -- .", "git restore README.md", "git stash", "git reset --hard",
		"git clean -fd", "git add -A", "git commit -am x", "git switch -c other", "git checkout --detach", "git pull",
		"overstory state clear ralph", "overstory --json boulder clear",
	} {
		if reply := ada.Hook(runtime.Event{Kind: runtime.PreToolUse, Dir: r.Dir, Tool: runtime.Tool{Name: "Bash", Command: command}}); reply.Decision != runtime.Deny {
			t.Errorf("it may run %s", command)
		}
	}
	says(t, r.Sessions.MayUse(r.Ctx, ada.Caller(), runtime.Tool{Name: "mcp__overstory__state_write"}), "your caller's session")
	testkit.Must(t, r.Sessions.MayUse(r.Ctx, ada.Caller(), runtime.Tool{Name: "Bash", Command: "overstory boulder status"}))
	equal(t, rig.Must(r.Team.Diff(r.Ctx, ada.Name, false)), "")

	// One that has given up gets its task back.
	rig.Must(r.Team.End(r.Ctx, ada.Record(), agents.Stopped, "it is stuck"))
	testkit.Must(t, r.Delegation.Lifecycle.Park(r.Ctx, ada.Record(), "It is stuck"))
	equal(t, outcomeOf(r, "ada"), "failed: It is stuck")
	rig.Must(r.Team.Resume(r.Ctx, r.Caller, ada.Name))
	r.Settle()
	equal(t, outcomeOf(r, "ada"), "running: ")
	ada.BeginTurn()
	answer(ada, "Found it")
	r.Settle()
	equal(t, r.Card("t-1").Status, board.StatusDone)
	equal(t, ada.Record().Cleared, true)
	equal(t, r.Git("status", "--porcelain")+r.Git("for-each-ref")+r.Git("worktree", "list"), before)
	equal(t, leadHook(r, runtime.PostToolUse).Notes[0].Text, "ada (t-1) completed")

	bob := delegate(r, inPlace("bob"))
	rig.Must(r.Editor.Cancel(r.Ctx, r.Caller, "t-2", "Not needed"))
	r.Settle()
	equal(t, r.Site.Alive(bob.Name), false)
	equal(t, needs(r), "")
}

func TestASessionsTasksEndWithItUnlessTheyAreToOutliveIt(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	lasting := inPlace("lasting")
	lasting.Outlives = true
	delegate(r, lasting)
	writer := delegate(r, change("writer"))
	writer.Tree().Write("draft", "half done")
	finished := delegate(r, change("finished"))
	finished.Finish("a", "a")
	other := inPlace("other")
	other.Lead = r.Caller.LeadAddress("another")
	others := delegate(r, other)
	rig.Must(r.Delegation.CreateCrew(r.Ctx, r.Caller, lead, "solo", []delegation.Delegation{inquiry("member")}))

	says(t, failure(r.Delegation.Cancel(r.Ctx, r.Caller, lead, "other", "")), "give its id, t-4")

	leadHook(r, runtime.SessionEnd)
	r.Settle()
	equal(t, listed(r, omo.Task{}), "lasting running, writer cancelled, finished completed, member cancelled")
	equal(t, r.Site.Alive(writer.Name), false)
	equal(t, r.Site.Alive(others.Name), true)
	equal(t, writer.Tree().Read("draft"), "half done")
	contains(t, leadHook(r, runtime.SessionStart).Context, "lasting (t-1) is running", "writer (t-2) is cancelled", writer.Record().Branch)

	// The person can have it go on.
	rig.Must(r.Editor.Reopen(r.Ctx, r.Caller, "t-2", ""))
	rig.Must(r.Team.Resume(r.Ctx, r.Caller, writer.Name))
	r.Settle()
	equal(t, outcomeOf(r, "writer"), "running: ")
	equal(t, writer.Tree().Read("draft"), "half done")
	rig.Must(r.Delegation.Cancel(r.Ctx, r.Caller, lead, "writer", ""))

	// Only what is over is forgotten, and its work is saved.
	day := omo.Task{TTLMs: 86_400_000}
	equal(t, listed(r, day), listed(r, omo.Task{}))
	r.Clock.Advance(25 * time.Hour)
	equal(t, listed(r, day), "lasting running, finished completed")
	equal(t, r.Git("show", "refs/overstory/saved/writer-2/1:draft"), "half done")
}

func TestADelegateHandsOnOnlyWithinItsReach(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	ask := func(from rig.Agent, d delegation.Delegation) (agents.Agent, error) {
		d.Lead = from.Name
		return r.Delegation.Delegate(r.Ctx, from.Caller(), d)
	}
	explore := inPlace("")
	explore.Persona.Name, explore.Subagent, explore.Reach.MaxDepth = "explore", true, 2

	says(t, failure(ask(delegate(r, change("plain")), explore)), "max_depth")
	named := change("named")
	named.Reach.Subagents = []string{"explore"}
	builder := delegate(r, named)
	says(t, failure(ask(builder, inPlace("other"))), "allowed_subagents")
	child := r.Agent(rig.Must(ask(builder, explore)).Name)
	equal(t, child.Record().Worktree, builder.Record().Worktree)
	says(t, failure(ask(child, explore)), "max_depth")
	says(t, failure(r.Delegation.Cancel(r.Ctx, builder.Caller(), builder.Name, "t-1", "")), "may not")

	deep := change("deep")
	deep.Reach.MaxDepth = 2
	says(t, failure(ask(delegate(r, deep), change("writer"))), "could not land")

	rig.Must(r.Delegation.Cancel(r.Ctx, r.Caller, lead, "named", ""))
	equal(t, r.Site.Alive(child.Name), false)
}

func TestATeamTakesTurnsAndEndsAtItsTimeLimit(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	members := []delegation.Delegation{change("ada"), inquiry("bob"), inquiry("cy")}
	for i := range members {
		members[i].Limits.Team.MaxParallel, members[i].Limits.Team.MaxMinutes = 1, 10
	}
	crew := rig.Must(r.Delegation.CreateCrew(r.Ctx, r.Caller, lead, "three", members)).ID
	ada, bob, cy := r.Agent("ada-2"), r.Agent("bob-3"), r.Agent("cy-4")
	ada.Tree().Write("draft", "half done")
	r.Settle()
	equal(t, listed(r, omo.Task{}), "ada running, bob pending, cy pending")
	for _, member := range []rig.Agent{ada, bob, cy} {
		answer(member, "Ready")
		r.Settle()
	}
	equal(t, listed(r, omo.Task{}), "ada running, bob running, cy running")

	bob.BeginTurn()
	rig.Must(r.Delegation.SendLetter(r.Ctx, r.Caller, lead, delegation.Letter{To: "ada", Team: crew, Text: "Go on"}))
	r.Wait(time.Minute)
	equal(t, len(r.Site.Woken()), 0)
	equal(t, needs(r), "")
	answer(bob, "Done")
	r.Settle()
	equal(t, fmt.Sprint(r.Site.Woken()), "[ada-2]")

	r.Clock.Advance(10 * time.Minute)
	r.Settle()
	equal(t, listed(r, omo.Task{}), "ada cancelled, bob cancelled, cy cancelled")
	equal(t, ada.Tree().Read("draft"), "half done")
	equal(t, subjects(r, mail.Filter{To: lead, Type: mail.Error}), "The team t-1 is being ended")
}
