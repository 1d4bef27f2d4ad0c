package agentstate

import (
	"fmt"
	"os"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/exec/runtime"
)

var noon = time.Date(2030, 1, 2, 12, 0, 0, 0, time.UTC)

func TestEveryPhaseAgainstEveryEvent(t *testing.T) {
	hook := func(ev runtime.Event) Event { return HookSeen{Call: ev} }
	// For each phase in order, the one that the event leads to. A dot stays, and a dash
	// is refused. The first is an agent with no phase yet.
	const (
		order     = "? starting busy idle permission awaits-mail rate-limited failing finished stopped exited dead suspended inherited"
		ifRunning = "- . . . . . . . - - - - - -"
		always    = ". . . . . . . . . . . . . ."
	)
	whileRunning := func(to string) string { return "- " + strings.Repeat(to+" ", 7) + "- - - - - -" }
	tested := map[reflect.Type]bool{}
	for _, c := range []struct {
		event Event
		want  string
	}{
		{Launched{}, "starting - - - - - - - starting starting starting starting starting starting"},
		{Restarted{}, "- - - - - - starting starting - - - - - -"},
		{Started{}, "- . - - - - - - - - - - - -"},
		{Started{Hookless: true}, "- busy - - - - - - - - - - - -"},
		{Stalled{}, "- permission - - - - - - - - - - - -"},
		{LaunchFailed{}, strings.Repeat("exited ", 13) + "-"},
		{LaunchAbandoned{}, ifRunning},
		{Exited{Phase: agents.Exited}, whileRunning("exited")},
		{Vanished{}, whileRunning("dead")},
		{Stopped{Phase: agents.Stopped}, "- " + strings.Repeat("stopped ", 7) + "- - - - stopped -"},
		{Stopped{Phase: agents.Idle}, "- - - . - - - - - - - - - -"},
		{Suspended{}, strings.Repeat("suspended ", 9) + "- suspended suspended - suspended"},
		{Retried{}, "- - - - - - - - dead dead dead dead dead dead"},
		{Disowned{}, "- - - - - - - - - - - - - stopped"},
		{Cleared{}, ". - - - - - - - . . . . . stopped"},

		{hook(runtime.Event{Kind: runtime.PreToolUse}), whileRunning("busy")},
		{hook(runtime.Event{Kind: runtime.Stop}), whileRunning("idle")},
		{HookSeen{Call: runtime.Event{Kind: runtime.Stop}, Continued: true}, ifRunning},
		{hook(runtime.Event{Kind: runtime.SessionStart, Source: "compact"}), ifRunning},
		{hook(runtime.Event{Kind: runtime.PermissionRequest}), whileRunning("permission")},
		{hook(runtime.Event{Kind: runtime.Notification, Notification: "idle_prompt"}), "- idle idle idle idle idle . . - - - - - -"},
		{hook(runtime.Event{Kind: runtime.StopFailure, Failure: "rate_limit"}), whileRunning("rate-limited")},
		{hook(runtime.Event{Kind: runtime.StopFailure, Failure: "server_error"}), whileRunning("failing")},
		{OldHookSeen{}, "- - - - - - - - - - - - - ."},
		{WaitBegan{}, "- - awaits-mail - - - - - - - - - - -"},
		{WaitEnded{}, "- - - - - busy - - - - - - - -"},
		{MailSent{}, always},
		{Reminded{}, always},
		{Nudged{}, ifRunning},

		{Finished{}, always},
		{CloseRefused{}, always},
		{Returned{}, always},
		{Released{}, always},
		{Parked{}, ". . . . . . . . stopped . . . . ."},
		{Landed{}, always},
		{Reassigned{}, always},
		{Widened{}, always},
		{GoalGiven{}, always},
		{GoalReached{}, always},
		{Reparented{}, always},

		{Placed{}, always},
		{JobSeen{}, ifRunning},
		{NodeLost{}, always},
		{Relocated{}, always},
		{ClockJumped{}, ifRunning},
	} {
		tested[reflect.TypeOf(c.event)] = true
		for i, name := range strings.Fields(order) {
			before := agents.Agent{Name: "a", Phase: agents.Phase(strings.Trim(name, "?"))}
			want := strings.Fields(c.want)[i]
			after, err := Apply(before, c.event, noon)
			switch {
			case want == "-" && (!fault.Refused(err) || !reflect.DeepEqual(after, before)):
				t.Errorf("%s, %#v: got %s, %v, want a refusal", name, c.event, after.Phase, err)
			case want != "-" && (err != nil || string(after.Phase) != strings.ReplaceAll(want, ".", string(before.Phase))):
				t.Errorf("%s, %#v: got %s, %v, want %s", name, c.event, after.Phase, err, want)
			}
		}
	}
	for _, row := range table {
		if !tested[reflect.TypeOf(row.event)] {
			t.Errorf("%T is not tested", row.event)
		}
	}
}

func TestAnEventIsRefusedOnceItsAgentHasMovedOn(t *testing.T) {
	seen := agents.Agent{Session: "one", Phase: agents.Idle, PhaseAt: noon}
	for name, change := range map[string]func(*agents.Agent){
		"another session":   func(a *agents.Agent) { a.Session = "two" },
		"another phase":     func(a *agents.Agent) { a.Phase = agents.Busy },
		"a turn in between": func(a *agents.Agent) { a.PhaseAt = noon.Add(time.Millisecond) },
		"its task is done":  func(a *agents.Agent) { a.Done = true },
	} {
		now := seen
		change(&now)
		if _, err := Apply(now, DecidedOn(seen, Reminded{}), noon); fault.CodeOf(err) != CodeStale || !fault.Retryable(err) {
			t.Errorf("%s: got %v", name, err)
		}
	}
	if after, err := Apply(seen, DecidedOn(seen, Reminded{}), noon); err != nil || after.Reminders != 1 {
		t.Errorf("got %d reminders, %v", after.Reminders, err)
	}
}

func TestWhatCountsAgainstAnAgent(t *testing.T) {
	prompt := func(injected bool) Event {
		return HookSeen{Call: runtime.Event{Kind: runtime.UserPromptSubmit, Injected: injected}}
	}
	for name, c := range map[string]struct {
		agent  agents.Agent
		event  Event
		counts string // of reminders and of restarts
	}{
		"a reminder":            {agents.Agent{Phase: agents.Idle}, Reminded{}, "2 1"},
		"a restart":             {agents.Agent{Phase: agents.Dead}, Reminded{}, "1 2"},
		"one after progress":    {agents.Agent{Phase: agents.Idle}, Reminded{Work: "more"}, "1 0"},
		"a wake":                {agents.Agent{Phase: agents.Idle}, prompt(true), "1 1"},
		"a person's prompt":     {agents.Agent{Phase: agents.Idle}, prompt(false), "0 1"},
		"returned work":         {agents.Agent{Phase: agents.Idle}, Returned{}, "0 0"},
		"a lost node":           {agents.Agent{Phase: agents.Busy, Launches: 3}, NodeLost{Started: true}, "1 0"},
		"a fourth, in a set-up": {agents.Agent{Phase: agents.Starting, Launches: 3}, NodeLost{}, "1 1"},
	} {
		c.agent.Reminders, c.agent.Restarts = 1, 1
		if after, err := Apply(c.agent, c.event, noon); err != nil || fmt.Sprint(after.Reminders, after.Restarts) != c.counts {
			t.Errorf("%s: got %d reminders and %d restarts, %v", name, after.Reminders, after.Restarts, err)
		}
	}
}

func TestTheArchitecturePageHasTheTable(t *testing.T) {
	page, err := os.ReadFile("../../../docs/architecture.md")
	if err != nil {
		t.Fatal(err)
	}
	documented := map[string]string{}
	for line := range strings.Lines(string(page)) {
		if cells := strings.Split(line, "|"); len(cells) == 6 {
			for name := range strings.SplitSeq(cells[1], ",") {
				documented[strings.Trim(name, " `")] = strings.TrimSpace(cells[3]) + " → " + strings.TrimSpace(cells[4])
			}
		}
	}
	for _, row := range table {
		name := reflect.TypeOf(row.event).Name()
		if want := row.from.inWords() + " → " + row.to.inWords(); documented[name] != want {
			t.Errorf("%s is documented as %q, want %q", name, documented[name], want)
		}
	}
}

func (p phases) inWords() string {
	var words []string
	if missing := every.but(p...); len(missing) == 0 {
		return "any"
	} else if len(missing) <= 2 {
		return "any but " + missing.inWords()
	}
	for _, set := range []struct {
		name   string
		phases phases
	}{{"new", blank}, {"running", running}, {"ended", ended}} {
		if len(set.phases.but(p...)) == 0 {
			words, p = append(words, set.name), p.but(set.phases...)
		}
	}
	for _, phase := range p {
		words = append(words, string(phase))
	}
	return strings.Join(words, ", ")
}
