package service_test

import (
	"strings"
	"testing"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/core/access"
	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/exec/runtime"
	"github.com/overstory-go/overstory/internal/service/delegation"
	"github.com/overstory-go/overstory/internal/testkit"
	"github.com/overstory-go/overstory/internal/testkit/rig"
	"github.com/overstory-go/overstory/internal/toolkit/omo"
	"github.com/overstory-go/overstory/mail"
)

// lead is the address of a session of the owner's, whose conversation is "mine".
var lead = access.Owner().LeadAddress("mine")

// inquiry returns a task of lead's, for an agent that only reads.
func inquiry(name string) delegation.Delegation {
	return delegation.Delegation{Persona: omo.Persona{ReadOnly: true}, Lead: lead, Name: name, Prompt: "Look"}
}

func delegate(r *rig.Rig, d delegation.Delegation) rig.Agent {
	return r.Agent(rig.Must(r.Delegation.Delegate(r.Ctx, r.Caller, d)).Name)
}

// outcomeOf returns where a task of lead's stands, such as "completed: the answer".
func outcomeOf(r *rig.Rig, name string) string {
	o := rig.Must(r.Delegation.Await(r.Ctx, lead, name, 0, true))
	return o.Status + ": " + o.Output
}

func answer(a rig.Agent, text string) { a.Hook(runtime.Event{Kind: runtime.Stop, LastMessage: text}) }

func TestADelegatesAnswerReachesOnlyItsLeadAndOnlyOnce(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	noticeFor := func(conversation string) (notice string) {
		testkit.Must(t, r.Delegation.LeadHook(r.Ctx, r.Caller, runtime.Event{Kind: runtime.Stop, Conversation: conversation}, runtime.Reply{},
			func(reply runtime.Reply) error {
				notice = reply.Context
				equal(t, reply.Continue, notice != "")
				return nil
			}))
		return notice
	}
	awaited, unawaited := delegate(r, inquiry("awaited")), delegate(r, inquiry("unawaited"))
	equal(t, outcomeOf(r, "awaited"), "running: ")
	answer(awaited, "The first answer")
	equal(t, outcomeOf(r, "awaited"), "completed: The first answer")
	answer(unawaited, "The second answer")

	equal(t, noticeFor("another"), "")
	notice := noticeFor("mine")
	contains(t, notice, "The second answer")
	equal(t, strings.Contains(notice, "The first answer"), false)
	equal(t, noticeFor("mine"), "")
	r.Settle()
	equal(t, len(rig.Must(r.Team.Worktrees(r.Ctx))), 0)
}

func TestADelegateThatAsksWaitsForItsLead(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	d := inquiry("ada")
	d.Tools = omo.Tools{"*": false, "Read": true}
	ada := delegate(r, d)
	contains(t, ada.UseTool().Reason, "does not have the tool Bash")
	rig.Must(ada.Send(draft(lead, mail.Question, "Which?")))
	answer(ada, "I have asked")
	contains(t, outcomeOf(r, "ada"), "waiting: Which?")

	letter := delegation.Letter{To: "ada", Text: "That one"}
	says(t, failure(r.Delegation.SendLetter(r.Ctx, r.Caller, r.Caller.LeadAddress("another"), letter)), "started by another session")
	rig.Must(r.Delegation.SendLetter(r.Ctx, r.Caller, lead, letter))
	contains(t, ada.BeginTurn(), "That one")
	answer(ada, "Done")
	equal(t, outcomeOf(r, "ada"), "completed: Done")
}

func TestALeadHasNoMoreDelegatesAtWorkThanItsLimit(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	limited := func(name string) delegation.Delegation {
		d := inquiry(name)
		d.Limits.Concurrency = 1
		return d
	}
	first := delegate(r, limited("first"))
	says(t, failure(r.Delegation.Delegate(r.Ctx, r.Caller, limited("second"))), "allows 1 at a time")
	equal(t, r.Card("t-2").Status, board.StatusCancelled)

	equal(t, rig.Must(r.Delegation.Cancel(r.Ctx, r.Caller, lead, "first", "")).Status, "cancelled")
	equal(t, r.Site.Alive(first.Name), false)
	says(t, failure(r.Delegation.SendLetter(r.Ctx, r.Caller, lead, delegation.Letter{To: "first", Text: "Hello?"})), "is cancelled")
	delegate(r, limited("third"))
}

func TestACrewSharesAListAndStaysUntilItIsShutDown(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	crew := rig.Must(r.Delegation.CreateCrew(r.Ctx, r.Caller, lead, "pair", []delegation.Delegation{inquiry("ada"), inquiry("bob")})).ID
	ada, bob := r.Agent("ada-2"), r.Agent("bob-3")
	says(t, r.Delegation.DeleteCrew(r.Ctx, r.Caller, crew, false), "still at work")
	answer(ada, "Ready")
	answer(bob, "Ready")
	r.Settle()
	equal(t, subjects(r, mail.Filter{}), "ada is idle\nbob is idle")

	parse := rig.Must(r.Delegation.AddCrewTask(r.Ctx, r.Caller, crew, "Parse", "The input", nil)).ID
	show := rig.Must(r.Delegation.AddCrewTask(r.Ctx, r.Caller, crew, "Print", "The output", []string{parse})).ID
	move := func(task, status, owner string) error {
		return failure(r.Delegation.MoveCrewTask(r.Ctx, r.Caller, lead, crew, task, status, owner))
	}
	says(t, move(show, "claimed", "bob"), "waits for "+parse)
	testkit.Must(t, move(parse, "completed", ""))
	testkit.Must(t, move(show, "claimed", "bob"))
	contains(t, bob.BeginTurn(), "Yours: Print")
	says(t, move(show, "claimed", "ada"), "belongs to bob")

	rig.Must(r.Delegation.SendLetter(r.Ctx, ada.Caller(), "", delegation.Letter{To: "lead", Shutdown: delegation.Shutdown{Type: "shutdown_response", Approve: true}}))
	equal(t, ada.Record().Done, true)
	testkit.Must(t, r.Delegation.DeleteCrew(r.Ctx, r.Caller, crew, true))
	equal(t, r.Site.Alive(bob.Name), false)
	equal(t, r.Card(show).Status, board.StatusCancelled)
}

func TestACrewStartsWholeOrNotAtAll(t *testing.T) {
	t.Parallel()
	r := rig.New(t, "agents.maxConcurrent", "1")
	says(t, failure(r.Delegation.CreateCrew(r.Ctx, r.Caller, lead, "pair", []delegation.Delegation{inquiry("ada"), inquiry("bob")})), "agents.maxConcurrent")
	equal(t, r.Agent("ada-2").Record().Phase, agents.Stopped)
	for _, card := range []string{"t-1", "t-2", "t-3"} {
		equal(t, r.Card(card).Status, board.StatusCancelled)
	}
}

func TestADelegateThatWaitsForItsCommandHasNotAnswered(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	ada := delegate(r, inquiry("ada"))
	ada.Hook(runtime.Event{Kind: runtime.Stop, LastMessage: "The tests are running", Background: []string{"make test"}})
	r.Settle()
	equal(t, outcomeOf(r, "ada"), "running: ")
	r.Clock.Advance(r.Config.CommandWait())
	r.Settle()
	contains(t, ada.BeginTurn(), "If it is a server")
	ada.Hook(runtime.Event{Kind: runtime.Stop, LastMessage: "Two fail", Background: []string{"make test"}})
	equal(t, outcomeOf(r, "ada"), "completed: Two fail")
}
