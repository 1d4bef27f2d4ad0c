package service_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/core/agentstate"
	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/exec/runtime"
	"github.com/overstory-go/overstory/internal/service/team"
	"github.com/overstory-go/overstory/internal/testkit"
	"github.com/overstory-go/overstory/internal/testkit/rig"
	"github.com/overstory-go/overstory/mail"
	"github.com/overstory-go/overstory/sling"
)

func waitsOf(r *rig.Rig) (texts string) {
	for _, w := range rig.Must(r.Status.Snapshot(r.Ctx, mail.Owner)).Waits {
		texts += w.Text + "\n"
	}
	return texts
}

func TestALimitIsWaitedOutAcrossLoopsAndCostsNothing(t *testing.T) {
	t.Parallel()
	r := rig.New(t, "agents.timeLimit", "2m")
	epic := r.Register("- [ ] A\n  files: a\n- [ ] B\n  files: b\n  run: touch b\n- [ ] C\n  files: c\n  after: B\n", board.RunSettings{})
	r.Step()
	writer := r.Holder("t-2")
	before := writer.Record()
	writer.HitLimit(10 * time.Minute)
	writer.Hook(idlePrompt)
	r.Settle()
	r.Wait(5 * time.Minute)
	r.Restart()
	r.Wait(270 * time.Second)
	equal(t, r.Stages(epic), "working landed ready") // a command needs no provider
	equal(t, writer.Record().Session, before.Session)
	contains(t, waitsOf(r), "Claude's limit is reached; resumes at ")
	equal(t, len(r.Needs())+len(r.Site.Woken()), 0)

	r.Wait(35 * time.Second)
	equal(t, r.Stages(epic), "working landed working")
	equal(t, writer.Record().Phase, agents.Busy)
	equal(t, writer.Record().Conversation, before.Conversation)
	writer.UseTool()
	writer.Finish("a", "")
	r.Settle()
	_, hold, err := r.Board.LaneHold(r.Ctx, before.Branch)
	testkit.Must(t, err)
	equal(t, hold.Attempt, 1)
	equal(t, waitsOf(r), "")
}

func TestAnOutageParksNothingAndIsShownAfterAnHour(t *testing.T) {
	t.Parallel()
	r := rig.New(t, "agents.timeLimit", "2m")
	epic := r.Register("- [ ] Write\n", board.RunSettings{})
	r.Step()
	writer := r.Holder("t-2")
	for _, minutes := range []time.Duration{1, 2, 4, 8, 15, 15, 15} {
		equal(t, len(r.Needs()), 0)
		r.Clock.Advance(20 * time.Second) // the CLI's own retries
		writer.FailTurn("server_error")
		r.Step()
		r.Clock.Advance(minutes*time.Minute - time.Second)
		r.Step()
		equal(t, subjects(r, mail.Filter{To: writer.Name, Unread: true}), "")
		r.Wait(2 * time.Second)
		contains(t, writer.BeginTurn(), "Your last turn failed")
	}
	equal(t, fmt.Sprint(r.Needs()), "[provider claude]")
	writer.UseTool()
	r.Settle()
	equal(t, r.Stages(epic), "working")
	equal(t, len(r.Needs()), 0)
}

func TestAConversationThatIsTurnedDownIsParkedWithTheCause(t *testing.T) {
	t.Parallel()
	r := rig.New(t, "watchdog.backoff", "1s")
	epic := r.Register("- [ ] Write\n", board.RunSettings{})
	r.Step()
	writer := r.Holder("t-2")
	for turn := range 7 {
		equal(t, r.Stages(epic), "working")
		if turn == 3 {
			writer.UseTool() // an answer starts the count again
		}
		writer.FailTurn("invalid_request")
		r.Settle()
		writer.BeginTurn()
	}
	contains(t, r.Card("t-2").Parked, "keeps turning its requests down: invalid_request")
}

func TestARefusedLoginNeedsThePersonUntilItIsMended(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	boss := r.Sling(sling.Request{Name: "boss", Role: agents.Coordinator})
	boss.FailTurn("authentication_failed")
	equal(t, fmt.Sprint(r.Needs()), "[login claude]")
	r.Settle()
	equal(t, boss.Record().Phase, agents.Failing)

	login := filepath.Join(r.Options("").Env.Get("CLAUDE_CONFIG_DIR"), ".credentials.json")
	r.At(filepath.Dir(login)).Write(filepath.Base(login), "{}")
	testkit.Must(t, os.Chtimes(login, time.Time{}, r.Clock.Now()))
	r.Step()
	equal(t, boss.Record().Phase, agents.Busy)
	boss.UseTool()
	r.Step()
	equal(t, len(r.Needs()), 0)
}

func TestWorkFailsOverWithWhatItHas(t *testing.T) {
	t.Parallel()
	r := rig.New(t, "failover.runtimes", "codex,pi", "models.builder", "opus")
	r.Site.Missing = "codex"
	epic := r.Register("- [ ] A\n  files: a\n- [ ] B\n  files: b\n", board.RunSettings{Parallel: 1})
	r.Step()
	writer := r.Holder("t-2")
	writer.Tree().Write("a", "half")
	writer.Say("The parser is done.")
	writer.BeginTurn()
	writer.HitLimit(3 * time.Hour)
	r.Settle()
	equal(t, fmt.Sprint(r.Needs()), "[provider codex]")
	equal(t, writer.Record().Runtime+writer.Record().Model, "pi")
	contains(t, r.Site.Launches()[1].Prompt, "The parser is done.")
	equal(t, writer.Tree().Read("a"), "half")

	writer.Finish("a", "whole")
	r.Settle()
	equal(t, r.Stages(epic), "landed working")
	next := r.Holder("t-3").Record()
	equal(t, next.Runtime+next.Model, "pi")
}

func TestAnErrandsTimeStandsStillAtALimit(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	scout := r.Sling(sling.Request{Name: "scout", Role: "scout"})
	scout.HitLimit(time.Hour)
	r.Clock.Advance(59 * time.Minute)
	looks, enough := 0, errors.New("enough")
	errand := team.Errand{Limit: 10 * time.Minute, Start: func() (agents.Agent, error) { return scout.Record(), nil }}
	errand.Over = func(context.Context, string) (bool, error) {
		switch looks++; looks {
		case 2:
			scout.BeginTurn()
			scout.UseTool()
		case 3:
			r.Clock.Advance(11 * time.Minute)
		case 4:
			return true, enough
		}
		return false, nil
	}
	contains(t, r.Team.RunErrand(r.Ctx, errand).Error(), "did not finish in 10m")
	equal(t, looks, 3)
}

func TestARestartThatIsKilledIsTakenUpAgain(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	writer, epic := startOne(r)
	conversation := writer.Record().Conversation
	writer.HitLimit(time.Minute)
	r.AtEachCommit(func() { testkit.Must(t, r.Sessions.Outages.CarryOn(r.Ctx, writer.Record())) }, func() {
		r.Wait(2 * time.Minute)
		a := writer.Record()
		equal(t, fmt.Sprint(r.Stages(epic), " ", a.Phase, " ", a.Conversation), "working busy "+conversation)
	})
}

func TestAStartThatNobodyWaitsForNeedsThePersonAtADialog(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	writer, _ := startOne(r)
	writer.HitLimit(time.Minute)
	restarted := rig.Must(r.Sessions.State.Record(r.Ctx, writer.Name, agentstate.Restarted{Runtime: "codex"}))
	writer.Hook(runtime.Event{Kind: runtime.SessionEnd, Conversation: "of the former program"})
	equal(t, writer.Record().Conversation, "")
	testkit.Must(t, r.Sessions.Started(r.Ctx, writer.Name, restarted.Session, os.Getpid()))
	r.Wait(time.Minute)
	contains(t, needs(r), "permission "+writer.Name)
}

func TestACLIThatIsLoggedOutNeitherPausesARunNorParksATask(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	epic := r.Register("- [ ] A\n  files: a\n- [ ] B\n  files: b\n  run: touch b\n- [ ] C\n  files: c\n  after: B\n", board.RunSettings{})
	r.Step()
	r.Site.Missing = "claude"
	r.Site.Kill(r.Holder("t-2").Name)
	for range 4 {
		r.Settle()
		equal(t, r.Stages(epic)+", "+needs(r), "working landed ready, provider claude")
		r.Clock.Advance(15 * time.Minute)
	}
	r.Site.Missing = ""
	r.Settle()
	equal(t, r.Stages(epic)+needs(r), "working landed working")
}
