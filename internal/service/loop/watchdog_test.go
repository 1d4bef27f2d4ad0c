package loop

import (
	"fmt"
	"testing"
	"time"

	"github.com/overstory-go/overstory/agents"
)

var morning = time.Date(2030, 1, 2, 9, 0, 0, 0, time.UTC)

// vigil watches one agent on a clock of its own.
type vigil struct {
	watchdog
	agent   agents.Agent
	blocked bool
	clock   time.Time
	steps   []string // each change of rung, as MINUTE:RUNG
}

// pass looks once a second for d, and calls each before every look.
func (v *vigil) pass(d time.Duration, each func()) {
	for end := v.clock.Add(d); v.clock.Before(end); v.clock = v.clock.Add(tick) {
		if each != nil {
			each()
		}
		v.watchdog = v.at(v.clock)
		if rung := v.rung(v.agent, v.blocked, 15*time.Minute); rung != v.agent.Nudges {
			v.agent.Nudges, v.agent.NudgedAt = rung, v.clock
			v.steps = append(v.steps, fmt.Sprintf("%d:%d", int(v.clock.Sub(morning).Minutes()), rung))
		}
	}
}

func TestTheLadder(t *testing.T) {
	const day = 24 * time.Hour
	silent := func(change func(*vigil)) func(*vigil) {
		return func(v *vigil) { change(v); v.pass(day, nil) }
	}
	for _, c := range []struct {
		name string
		life func(*vigil)
		want string
	}{
		{"silence climbs it once", silent(func(*vigil) {}), "[15:1 30:2 45:3 60:4]"},
		{"work stays off it", func(v *vigil) { v.pass(day, func() { v.agent.ActiveAt = v.clock }) }, "[]"},
		{"a reply restarts the clock and not the count", func(v *vigil) {
			v.pass(day, func() {
				if v.clock.Sub(v.agent.NudgedAt) == time.Minute {
					v.agent.ActiveAt = v.clock
				}
			})
		}, "[15:1 31:2 47:3 63:4]"},
		{"lasting work comes down", func(v *vigil) {
			v.pass(31*time.Minute, nil)
			v.pass(time.Hour, func() { v.agent.ActiveAt = v.clock })
			v.pass(16*time.Minute, nil)
		}, "[15:1 30:2 60:0 105:1]"},
		{"a sleep of the machine is no silence", func(v *vigil) {
			v.pass(10*time.Minute, nil)
			v.clock = morning.Add(5 * time.Hour)
			v.pass(16*time.Minute, nil)
		}, "[315:1]"},
		{"a clock that is set back does not blind it", func(v *vigil) {
			v.pass(10*time.Minute, nil)
			v.clock = morning.Add(-5 * time.Hour)
			v.pass(16*time.Minute, nil)
		}, "[-285:1]"},
		{"an open question", silent(func(v *vigil) { v.blocked = true }), "[]"},
		{"a dialog", silent(func(v *vigil) { v.agent.Phase = agents.Permission }), "[]"},
		{"mail wait", silent(func(v *vigil) { v.agent.Phase = agents.AwaitsMail }), "[]"},
		{"a rate limit", silent(func(v *vigil) { v.agent.Phase = agents.RateLimited }), "[]"},
		{"between turns", silent(func(v *vigil) { v.agent.Phase = agents.Idle }), "[]"},
		{"a finished task", silent(func(v *vigil) { v.agent.Done = true }), "[]"},
		{"a coordinator without hooks", silent(func(v *vigil) { v.agent.Persistent, v.agent.Conversation = true, "" }), "[]"},
	} {
		v := &vigil{clock: morning, agent: agents.Agent{Phase: agents.Busy, Conversation: "c", PhaseAt: morning, ActiveAt: morning}}
		if c.life(v); fmt.Sprint(v.steps) != c.want {
			t.Errorf("%s: got %v, want %s", c.name, v.steps, c.want)
		}
	}
}

func TestWakesAreRepeatedEverMoreSlowly(t *testing.T) {
	for _, c := range []struct {
		phase   agents.Phase
		refused bool
		within  int
		want    string // in seconds
	}{
		{agents.Idle, false, 120, "[0 15 45 105]"},
		{agents.Busy, false, 120, "[10 25 55 115]"},
		{agents.Permission, false, 20, "[10]"},
		{agents.Idle, true, 7, "[0 2 4 6]"},
	} {
		var w wake
		var woken []int
		for second := range c.within {
			now := morning.Add(time.Duration(second) * time.Second)
			if w = w.planned(agents.Agent{Phase: c.phase, Conversation: "c"}, morning, now); !now.Before(w.next) {
				w, woken = w.tried(c.refused, now), append(woken, second)
			}
		}
		if fmt.Sprint(woken) != c.want {
			t.Errorf("%+v: woken at %v", c, woken)
		}
	}
}
