package board

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

func describe(s Step) string {
	var said []string
	for _, p := range s.Start {
		said = append(said, "start "+p.Card.ID.String())
	}
	for _, id := range s.Land {
		said = append(said, "land "+id)
	}
	for i, acts := range [][]Act{s.ProviderFailed, s.Nudge, s.Cancel, s.Retire, s.Abort} {
		for _, a := range acts {
			said = append(said, strings.TrimSpace(fmt.Sprint([]string{"report", "nudge", "cancel", "retire", "abort"}[i], " ", a.Why)))
		}
	}
	return strings.Join(said, ", ")
}

func TestNextTendsLanes(t *testing.T) {
	later := time.Time{}.Add(time.Minute)
	open := LaneFacts{CardID: 2, Epic: 1, Agent: "b"}
	asks, lands, intent, slung := open, open, open, open
	asks.Pending = RequestBlocked
	lands.Pending, lands.Request, lands.Landing = RequestDone, "r-1", true
	intent.Pending, intent.Request, intent.Intent = RequestDone, "r-1", "sha"
	slung.Epic = 0
	in := func(turn Turn) *AgentFact { return &AgentFact{Stage: StageActive, Turn: turn, Worked: true} }
	seen := map[string]time.Time{"b": {}}
	for name, c := range map[string]struct {
		lane  LaneFacts
		ended ReleaseReason
		agent *AgentFact
		mem   Memory
		want  string
	}{
		"intent":             {lane: intent, agent: in(TurnWorking), want: "land r-1"},
		"landing in flight":  {lane: intent, mem: Memory{Landing: map[ID]bool{2: true}}},
		"done":               {lane: lands, agent: in(TurnEnded), want: "land r-1"},
		"done and gone":      {lane: lands, want: "land r-1"},
		"done, busy":         {lane: lands, agent: in(TurnWaiting)},
		"done, retry later":  {lane: lands, mem: Memory{LandRetry: map[string]time.Time{"r-1": later}}},
		"owner decides":      {lane: asks, agent: in(TurnEnded)},
		"gone":               {lane: open},
		"by hand":            {lane: slung, agent: in(TurnFailed)},
		"settled":            {lane: open, agent: &AgentFact{Stage: StageSettled}, want: "retire"},
		"archived":           {lane: open, agent: &AgentFact{Stage: StageArchived}, want: "retire"},
		"working":            {lane: open, agent: in(TurnWorking)},
		"waiting":            {lane: open, agent: in(TurnWaiting)},
		"owner cancelled":    {lane: open, agent: in(TurnOwnerCancelled)},
		"interrupted":        {lane: open, agent: in(TurnInterrupted), want: "nudge restarted"},
		"ended":              {lane: open, agent: in(TurnEnded), want: "nudge no_done"},
		"we cancelled":       {lane: open, agent: in(TurnProgramCancelled), want: "nudge no_done"},
		"ended again":        {lane: open, agent: in(TurnEnded), mem: Memory{Nudged: map[string]int{"b": 1}}, want: "retire"},
		"breaker open":       {lane: open, agent: in(TurnEnded), mem: Memory{Providers: map[string]Breaker{"": {Until: later}}}},
		"failed, no work":    {lane: open, agent: &AgentFact{Turn: TurnFailed}, want: "report, abort"},
		"failed":             {lane: open, agent: in(TurnFailed), want: "report"},
		"failed, reported":   {lane: open, agent: in(TurnFailed), mem: Memory{SeenFailure: seen}, want: "nudge provider_failed"},
		"failed too often":   {lane: open, agent: in(TurnFailed), mem: Memory{SeenFailure: seen, Nudged: map[string]int{"b": 3}}, want: "retire"},
		"landed, idle":       {ended: ReleaseAccepted, agent: in(TurnEnded), want: "retire"},
		"landed, busy":       {ended: ReleaseAccepted, agent: in(TurnWorking)},
		"stopped, busy":      {ended: ReleaseOwner, agent: in(TurnWorking), want: "cancel stopped"},
		"stopped, settled":   {ended: ReleaseOwner, agent: &AgentFact{Stage: StageSettled}, want: "retire"},
		"stopped, archived":  {ended: ReleaseOwner, agent: &AgentFact{Stage: StageArchived}},
		"stopped, then gone": {ended: ReleaseOwner},
	} {
		t.Run(name, func(t *testing.T) {
			facts, agents := RunFacts{Lanes: []LaneFacts{c.lane}}, map[string]AgentFact{}
			if c.ended != "" {
				facts = RunFacts{Ended: map[string]LaneEnd{"b": {2, c.ended}}}
			}
			if c.agent != nil {
				agents["b"] = *c.agent
			}
			equal(t, describe(Next(facts, agents, c.mem)), c.want)
		})
	}
	two := RunFacts{Lanes: []LaneFacts{open, {CardID: 3, Epic: 1, Agent: "c"}}}
	equal(t, describe(Next(two, map[string]AgentFact{"b": *in(TurnEnded), "c": *in(TurnEnded)}, Memory{})), "nudge no_done")
}

func TestNextFillsSlots(t *testing.T) {
	later := time.Time{}.Add(time.Minute)
	for name, c := range map[string]struct {
		inUse  int
		paused string
		mem    Memory
		want   string
	}{
		"by priority":  {want: "start t-4, start t-2"},
		"project full": {inUse: MaxLanes - 1, want: "start t-4"},
		"paused":       {paused: PausedOwner},
		"backing off":  {mem: Memory{EpicBackoff: map[ID]time.Time{1: later}}},
		"one starting": {mem: Memory{Starting: map[ID]ID{4: 1}}, want: "start t-2"},
		"breaker open": {mem: Memory{Providers: map[string]Breaker{"claude": {Until: later}}}, want: "start t-3"},
	} {
		t.Run(name, func(t *testing.T) {
			epic := Card{ID: 1, Paused: c.paused, Run: &Run{RunSettings: RunSettings{Runtime: "claude", Parallel: 2}}}
			ready := []Card{{ID: 2, Prio: 3}, {ID: 3, Prio: 3, Job: Job{Command: "make"}}, {ID: 4, Prio: 1}}
			equal(t, describe(Next(RunFacts{Epics: []EpicFacts{{Epic: epic, Ready: ready}}, InUse: c.inUse}, nil, c.mem)), c.want)
		})
	}
	equal(t, fmt.Sprint(each([]int{1, 2, 3, 4, 5, 99}, Backoff)), "[1m0s 2m0s 4m0s 8m0s 15m0s 15m0s]")
}
