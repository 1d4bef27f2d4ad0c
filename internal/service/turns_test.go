package service_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/exec/runtime"
	"github.com/overstory-go/overstory/internal/service/team"
	"github.com/overstory-go/overstory/internal/testkit"
	"github.com/overstory-go/overstory/internal/testkit/rig"
	"github.com/overstory-go/overstory/mail"
	"github.com/overstory-go/overstory/sling"
)

var idlePrompt = runtime.Event{Kind: runtime.Notification, Notification: "idle_prompt"}

// startOne returns the agent of a plan with one task.
func startOne(r *rig.Rig) (a rig.Agent, epic string) {
	epic = r.Register("- [ ] Write\n", board.RunSettings{})
	r.Step()
	return r.Holder("t-2"), epic
}

func TestAnAgentWaitsForItsCommandButNotForEver(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	writer, epic := startOne(r)
	for range 2 {
		writer.Hook(runtime.Event{Kind: runtime.Stop, LastMessage: "It is starting.", Background: []string{"npm run dev"}})
		writer.Hook(idlePrompt)
		r.Clock.Advance(14 * time.Minute)
		r.Settle()
		contains(t, waitsOf(r), "waits for npm run dev, at most until")
		equal(t, fmt.Sprint(r.Stages(epic), r.Needs()), "working[]")
		equal(t, subjects(r, mail.Filter{To: writer.Name, Unread: true}), "")
		r.Wait(time.Minute)
		if writer.Record().Running() {
			contains(t, writer.BeginTurn(), "If it is a server")
		}
	}
	contains(t, r.Card("t-2").Parked, "still waits for npm run dev")
	contains(t, r.Card("t-2").Parked, "Its last words: It is starting.")
}

func TestProgressResetsTheCountsOfRemindersAndRestarts(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	writer, epic := startOne(r)
	for i := range 3 {
		writer.Tree().Write("draft", fmt.Sprint(i))
		writer.Say("That is one part.")
		r.Settle()
		reminder := writer.BeginTurn()
		for _, way := range []string{"task close t-2 --reason", "with the question", "scope request", "--fail"} {
			contains(t, reminder, way)
		}
		r.Site.Kill(writer.Name)
		r.Settle()
		equal(t, r.Stages(epic), "working")
	}
	writer.UseTool()
	writer.Say("I am stuck.")
	r.Settle()
	contains(t, r.Card("t-2").Parked, "it ended its turn again without finishing\n\nIts last words: I am stuck.")
}

func TestAQuestionInPlainTextOrInADialogReachesThePerson(t *testing.T) {
	t.Parallel()
	r := rig.New(t, "agents.timeLimit", "2m")
	writer, epic := startOne(r)
	dialog := rig.Must(runtime.Decode("claude", runtime.PreToolUse, []byte(`{"tool_name": "AskUserQuestion",
		"tool_input": {"questions": [{"question": "Red or blue?", "options": [{"label": "red"}, {"label": "blue"}]}]}}`), nil))
	for _, ask := range []func(){
		func() { writer.Say("Red or blue?\n- red\n- blue") },
		func() {
			contains(t, writer.Hook(dialog).Reason, "has gone to orchestrator")
			writer.Say("Which is it?")
		},
	} {
		ask()
		r.Wait(3 * time.Minute)
		equal(t, fmt.Sprint(r.Stages(epic), r.Needs()), "working[question builder-2]")
		question := rig.Must(r.Mail.Unanswered(r.Ctx))[0]
		equal(t, question.Subject+" / "+question.Body, "Red or blue? / Red or blue?\n- red\n- blue")
		rig.Must(r.Messaging.Reply(r.Ctx, r.Caller, question.ID, "", "Take blue"))
		r.Step()
		contains(t, writer.BeginTurn(), "Take blue")
		r.Step()
	}
	equal(t, len(r.Site.Launches()), 1)

	writer.Say("Light or dark?")
	writer.Hook(runtime.Event{Kind: runtime.UserPromptSubmit, Prompt: "dark"}) // typed into its terminal
	equal(t, fmt.Sprint(r.Stages(epic), r.Needs()), "working[]")
}

func TestAWorkersQuestionGoesToItsParentAndThenToThePerson(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	boss := r.Sling(sling.Request{Name: "boss", Role: agents.Coordinator})
	boss.Sling(sling.Request{Name: "ann"}).Say("May I drop the old API?")
	contains(t, boss.BeginTurn(), "May I drop the old API?")
	equal(t, len(r.Needs()), 0)
	boss.EndTurn()
	r.Wait(time.Minute)
	equal(t, fmt.Sprint(r.Needs()), "[question ann]")
	testkit.Must(t, r.Mail.MarkAnswered(r.Ctx, rig.Must(r.Mail.Unanswered(r.Ctx))[0].ID))
	r.Step()
	contains(t, r.Agent("ann").BeginTurn(), "Your task is not finished")
}

func TestAQuestionFromAnAgentsPlanGoesToThatAgent(t *testing.T) {
	t.Parallel()
	r, sup := newTeam(t)
	rig.Must(hand(r, sup, planOfAAndB))
	r.Settle()
	r.Holder("t-3").Say("Upper or lower case?")
	equal(t, needs(r), "")
	contains(t, sup.BeginTurn(), "Upper or lower case?")
}

func TestAnAgentThatEndsWithItsTurnIsNotPromisedAnAnswer(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	dialog := runtime.Event{Kind: runtime.PreToolUse, Tool: runtime.Tool{Name: "AskUserQuestion", Question: "Red or blue?"}}
	equal(t, r.Sling(sling.Request{Name: "pat", Role: agents.Planner}).Hook(dialog).Decision, runtime.Deny)
	equal(t, needs(r), "")
}

func TestAServerThatIsLeftRunningDoesNotFailAnErrand(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	scout := r.Sling(sling.Request{Name: "scout", Role: "scout"})
	scout.Hook(runtime.Event{Kind: runtime.Stop, Background: []string{"serve"}})
	r.Clock.Advance(11 * time.Minute)
	testkit.Must(t, r.Team.RunErrand(r.Ctx, team.Errand{Limit: 10 * time.Minute, Start: func() (agents.Agent, error) { return scout.Record(), nil }}))
}

func TestAnAgentWhoseQuestionIsStillInTheOutboxIsWaiting(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	testkit.Must(t, r.Messaging.DB.Write(r.Ctx, func(ctx context.Context) error {
		testkit.Must(t, r.Messaging.Outbox.Post(ctx, mail.Draft{From: "ann", To: mail.Owner, Type: mail.Question, Subject: "Which?", Body: "Which?"}))
		equal(t, rig.Must(r.Messaging.Waits(ctx, nil)).Waiting["ann"], true)
		return nil
	}))
}
