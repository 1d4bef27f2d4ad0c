package service_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/exec/runtime"
	"github.com/overstory-go/overstory/internal/service/tasks"
	"github.com/overstory-go/overstory/internal/testkit"
	"github.com/overstory-go/overstory/internal/testkit/rig"
	"github.com/overstory-go/overstory/mail"
	"github.com/overstory-go/overstory/sling"
)

// getHalfway has an agent ask, be answered, commit, edit and speak. It returns its transcript.
func getHalfway(r *rig.Rig, a rig.Agent) (transcript string) {
	transcript = filepath.Join(r.T.TempDir(), "transcript")
	testkit.Must(r.T, os.WriteFile(transcript, nil, 0o600))
	rig.Must(a.Send(mail.Draft{To: mail.Owner, Type: mail.Question, Subject: "Which colour?", Body: "Red or green"}))
	rig.Must(r.Messaging.Reply(r.Ctx, r.Caller, r.Messages(mail.Filter{From: a.Name})[0].ID, "", "Green, always"))
	a.Hook(runtime.Event{Kind: runtime.UserPromptSubmit, Injected: true, Conversation: "first", Transcript: transcript})
	a.Commit("paint", "green")
	a.Tree().Write("brush", "wet")
	a.Hook(runtime.Event{Kind: runtime.Stop, LastMessage: "The brush is left to clean."})
	return transcript
}

var halfway = []string{"Red or green", "Green, always", "The brush is left to clean.", "Write paint", "unfinished edits in brush"}

func TestASuccessorIsToldWhatItsPredecessorsKnew(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	first := r.Sling(sling.Request{Name: "first", Task: r.Task("Paint")})
	getHalfway(r, first)
	testkit.Must(t, send(r, mail.Draft{To: "first", Subject: "More", Body: "Two coats. " + longText}))

	second := r.Sling(sling.Request{Name: "second", Takeover: "first", Runtime: "codex"})
	told := overlay(r, second)
	contains(t, told, halfway...)
	contains(t, told, "You take over from first", "replaced while it was idle", "Two coats.", "overstory mail read msg-")
	equal(t, len(told) < 4000, true)

	testkit.Must(t, second.Close(tasks.Closing{Fail: true, Reason: "No ladder"}))
	rig.Must(r.Team.EndAll(r.Ctx, []agents.Agent{second.Record()}, "enough"))
	told = overlay(r, r.Sling(sling.Request{Name: "third", Task: second.Record().Task}))
	contains(t, told, "You start afresh", "given up: No ladder", "Green, always")
	lacks(t, told, "Write paint")
}

func TestAnAgentThatHasLostItsConversationIsToldWhatItKnew(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	a := r.Sling(sling.Request{Name: "painter", Task: r.Task("Paint")})
	transcript := getHalfway(r, a)
	resume := func() string {
		rig.Must(r.Team.EndAll(r.Ctx, []agents.Agent{a.Record()}, "for the night"))
		rig.Must(r.Team.Slinger.Resume(r.Ctx, a.Name, "Good morning."))
		return overlay(r, a)
	}
	lacks(t, resume(), halfway...)
	testkit.Must(t, os.Remove(transcript))
	contains(t, resume(), halfway...)
}

// parkHalfway returns a run whose only agent has given up halfway.
func parkHalfway(t *testing.T) (r liveRun, a rig.Agent, transcript string) {
	r = beginRun(t, "- [ ] 1. Paint\n  The fence.\n")
	a = r.Holder("t-2")
	transcript = getHalfway(r.Rig, a)
	r.giveUp(a, "No ladder")
	return r, a, transcript
}

func (r liveRun) giveUp(a rig.Agent, why string) {
	testkit.Must(r.T, a.Close(tasks.Closing{Fail: true, Reason: why}))
	r.Settle()
	rig.Must(r.Runs.WindUp(r.Ctx, "t-1"))
	equal(r.T, r.stages(), "parked")
}

func TestARerunGoesOnInTheParkedConversationOnce(t *testing.T) {
	r, a, _ := parkHalfway(t)
	r.Register("", board.RunSettings{})
	r.Settle()
	equal(t, r.stages()+" "+r.Card("t-2").HeldBy, "working "+a.Name)
	launches := r.Site.Launches()
	equal(t, len(launches), 2)
	equal(t, launches[1].Agent.Conversation, "first")
	contains(t, a.BeginTurn(), "It was parked: No ladder", "another try")
	equal(t, a.Tree().Read("brush"), "wet")

	r.giveUp(a, "Still no ladder")
	r.Register("", board.RunSettings{})
	r.Settle()
	heir := r.Holder("t-2")
	equal(t, heir.Name, "builder-2-2")
	contains(t, overlay(r.Rig, heir), append(halfway, "Still no ladder")...)
	heir.Finish("paint", "done")
	r.finish()
}

func TestARerunHandsOffWhereTheConversationWouldNotDo(t *testing.T) {
	t.Parallel()
	for name, change := range map[string]func(r liveRun, transcript string, settings *board.RunSettings){
		"it is gone":         func(r liveRun, transcript string, _ *board.RunSettings) { testkit.Must(r.T, os.Remove(transcript)) },
		"the task is edited": func(r liveRun, _ string, _ *board.RunSettings) { r.edit("  The fence.\n", "") },
		"another model":      func(_ liveRun, _ string, settings *board.RunSettings) { settings.Model = "haiku" },
	} {
		t.Run(name, func(t *testing.T) {
			r, _, transcript := parkHalfway(t)
			var settings board.RunSettings
			change(r, transcript, &settings)
			r.Register("", settings)
			r.Settle()
			equal(t, r.Card("t-2").HeldBy, "builder-2-2")
			contains(t, overlay(r.Rig, r.Holder("t-2")), append(halfway, "given up: No ladder")...)
		})
	}
}

func TestAnAgentWithoutATaskGetsAHandOffOnlyIfItTakesOver(t *testing.T) {
	t.Parallel()
	r, sup := newTeam(t)
	lacks(t, overlay(r, sup), "earlier attempt")
	sup.Hook(runtime.Event{Kind: runtime.Stop, LastMessage: "All is quiet."})
	contains(t, overlay(r, r.Sling(sling.Request{Name: "relief", Takeover: sup.Name})), "You take over from sup", "All is quiet.")
}
