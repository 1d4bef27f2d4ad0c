package harness

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/overstory-go/overstory/internal/exec/runtime"
	"github.com/overstory-go/overstory/internal/testkit"
	"github.com/overstory-go/overstory/internal/toolkit/boulder"
	"github.com/overstory-go/overstory/internal/toolkit/modestate"
)

func (c *chat) startPlan(session string) boulder.Store {
	store := boulder.Store{Root: c.Dir, Now: c.Now}
	_, err := store.Start(c.T.Context(), boulder.Start{Plan: "plan.md", Session: session})
	testkit.Must(c.T, err)
	return store
}

func (c *chat) tick(done, total int) {
	c.Write("plan.md", strings.Repeat("- [x] Done\n", done)+strings.Repeat("- [ ] Open\n", total-done)+"- [~] Blocked\n")
}

// stop returns what a stop is continued with, or "".
func (c *chat) stop() string {
	if reply := c.send(runtime.Stop); reply.Continue {
		return reply.Reason
	}
	return ""
}

func TestAPlanIsContinuedWhileItMoves(t *testing.T) {
	c := newChat(t, "")
	c.expect(c.say("/start-work").Context, "claude:s1")
	c.tick(0, 2)
	c.startPlan("codex:s1")
	c.expect(c.stop(), "")

	store := c.startPlan("claude:s1")
	c.expect(c.stop(), "0 of 3 tasks are ticked. Next: Open")
	c.expect(c.send(runtime.Stop).Notice, "made no progress")
	c.say("go on")
	c.expect(c.stop(), "0 of 3")

	c.tick(1, 2)
	c.base.Dir = t.TempDir()
	c.now = c.now.Add(7 * time.Hour)
	c.expect(c.stop(), "1 of 3")
	if work, _ := store.Read().Current(); work.Status != boulder.Paused {
		t.Errorf("the silent work is %s", work.Status)
	}
	c.tick(2, 2)
	c.expect(c.stop(), "")

	c.tick(2, 3)
	_, err := store.Complete(t.Context(), "")
	testkit.Must(t, err)
	c.expect(c.stop(), "")
}

func TestAWorkStaysActiveWhileASessionOfAnyCLIWrites(t *testing.T) {
	transcripts := map[string]string{"claude": "claude/projects/app/s1.jsonl", "codex": "codex/2030/01/02/rollout-2030-01-02T09-30-00-s1.jsonl", "pi": "pi/app/2030_s1.jsonl"}
	for working, transcript := range transcripts {
		for stopping := range transcripts {
			c := newChat(t, "")
			as := func(cli string) { c.base.Runtime, c.base.Transcript = cli, filepath.Join(c.home.Dir, transcripts[cli]) }
			as(working)
			c.send(runtime.SessionStart)
			c.now = c.now.Add(-7 * time.Hour)
			store := c.startPlan(working + ":s1")
			c.home.Write(transcript, "")
			as(stopping)
			for _, want := range []boulder.Status{boulder.Active, boulder.Paused} {
				c.now = c.now.Add(7 * time.Hour)
				c.stop()
				if work, _ := store.Read().Current(); work.Status != want {
					t.Errorf("when %s stops, the work of %s is %s, want %s", stopping, working, work.Status, want)
				}
			}
		}
	}
}

const goals = `{"updatedAt": "%d", "goals": [{"id": "G1", "title": "Ship", "status": "pending"}]}`

func TestEightContinuationsUntilThePersonSpeaks(t *testing.T) {
	for want, advance := range map[string]func(*chat, int){
		"The plan":         func(c *chat, i int) { c.tick(i, 20) },
		"The ulw-loop run": func(c *chat, i int) { c.Write(".omo/ulw-loop/s1/goals.json", fmt.Sprintf(goals, i)) },
	} {
		c := newChat(t, "")
		c.startPlan("claude:s1")
		for i := range 8 {
			advance(c, i)
			c.expect(c.stop(), want)
		}
		advance(c, 8)
		c.say(runtime.Mark + " you have mail")
		c.expect(c.stop(), "")
		c.say("go on")
		c.expect(c.stop(), want)
		c.expect(c.stop(), "")
	}
}

func TestThePlanComesBeforeTheLoop(t *testing.T) {
	c := newChat(t, "")
	c.Write(".omo/ulw-loop/goals.json", fmt.Sprintf(goals, 0))
	c.tick(0, 1)
	c.startPlan("claude:s1")
	c.expect(c.say("hello").Context, `still open, at the goal "Ship"`)
	c.expect(c.stop(), "The plan")
	c.expect(c.stop(), "")
	c.tick(1, 1)
	c.expect(c.stop(), "G1: Ship")
}

func TestWhichRunsAreOpen(t *testing.T) {
	for text, want := range map[string]string{
		`"goals": [{"status": "in_progress", "successCriteria": [{"status": "pass"}, {"status": "fail"}]}]`: "open goal",
		`"goals": [{"status": "in_progress", "successCriteria": [{"status": "pass"}]}]`:                     "",
		`"goals": [{"status": "pending", "steeringStatus": "superseded"}, {"status": "blocked"}]`:           "",
		`"goals": [{"status": "pending"}], "aggregateCompletion": {"status": "complete"}`:                   "",
		`"goals": [{"status": "Pending"},]`:                                                                 "open goal",
		`"goals": [{"status": "pending"}`:                                                                   "",
	} {
		c := newChat(t, "")
		c.Write(".omo/ulw-loop/goals.json", "{"+text+"}")
		c.expect(c.stop(), want)
	}
}

func TestAModeContinuesUpToItsLimit(t *testing.T) {
	for mode, session := range map[string]string{"ralph": "s1", "autopilot": ""} {
		c := newChat(t, "")
		store := modestate.Open(t.Context(), c.Dir, c.Env)
		_, err := store.Write(t.Context(), mode, session, modestate.State{"active": true, "iteration": 1, "max_iterations": 12})
		testkit.Must(t, err)
		for i := 2; i <= 12; i++ {
			c.base.Conversation = "s1"
			c.expect(c.stop(), fmt.Sprintf("%s is active, at iteration %d of 12", mode, i))
			c.base.Conversation = "another"
			c.expect(c.stop(), "")
		}
		c.base.Conversation = "s1"
		c.expect(c.stop(), "")
		if active, _ := store.Active(""); len(active) > 0 {
			t.Errorf("still active: %v", active)
		}
	}
}
