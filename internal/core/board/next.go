package board

import (
	"cmp"
	"maps"
	"slices"
	"time"
)

// Turn is where an agent's turn stands.
type Turn int

// The turns.
const (
	TurnWorking          Turn = iota
	TurnWaiting               // for a permission or an answer
	TurnEnded                 // it completed, or none ran
	TurnFailed                // it failed, or the runtime exited
	TurnInterrupted           // by a restart
	TurnOwnerCancelled        // by a person
	TurnProgramCancelled      // by overstory
)

func (t Turn) busy() bool { return t == TurnWorking || t == TurnWaiting }

// AgentFact is an agent as one pass sees it.
type AgentFact struct {
	Stage    Stage
	Turn     Turn
	Provider string
	Worked   bool      // its lane has commits or changes; only read for a failed turn
	FailedAt time.Time // when a failed turn ended
}

// Breaker keeps work away from a provider that is failing. A turn that
// completes resets it to the zero value.
type Breaker struct {
	Until    time.Time
	Failures int
	Detail   string
}

// Tripped returns the breaker after one more failure.
func (b Breaker) Tripped(now time.Time, detail string) Breaker {
	return Breaker{now.Add(Backoff(b.Failures + 1)), b.Failures + 1, detail}
}

// Backoff is the wait after so many failures in a row: 1, 2, 4, 8, then 15 minutes.
func Backoff(failures int) time.Duration {
	return min(time.Minute<<min(max(failures-1, 0), 4), 15*time.Minute)
}

// Memory is what the executor keeps between passes. Its maps may be nil.
type Memory struct {
	Now         time.Time
	Nudged      map[string]int       // by agent, since the executor started
	Starting    map[ID]ID            // subtasks being started, with their epics
	Landing     map[ID]bool          // subtasks being landed
	LandRetry   map[string]time.Time // by request, when to try again
	EpicBackoff map[ID]time.Time     // when an epic may start subtasks again
	Providers   map[string]Breaker
	SeenFailure map[string]time.Time // by agent, the FailedAt already reported
}

func (m Memory) broken(provider string) bool { return m.Providers[provider].Until.After(m.Now) }

// Why is the cause of a nudge or a cancel.
type Why string

// The causes.
const (
	WhyRestarted      Why = "restarted"       // a restart interrupted its turn
	WhyNoDone         Why = "no_done"         // its turn ended with the task unfinished
	WhyProviderFailed Why = "provider_failed" // its turn failed
	WhyStopped        Why = "stopped"         // its attempt is over
)

// Act is something to do to an agent, about the subtask that it holds or held.
type Act struct {
	Agent    string
	CardID   ID
	Provider string
	Why      Why
}

// Pick is a subtask to start.
type Pick struct{ Epic, Card Card }

// Step is what one pass does.
type Step struct {
	Start          []Pick
	Land           []string // done requests
	Nudge          []Act    // ask it to go on
	Cancel         []Act    // interrupt its turn
	Retire         []Act    // end it
	Abort          []Act    // end it, and AbortRun its attempt
	ProviderFailed []Act    // trip the breaker; each failure is reported once
}

// maxFailureNudges is how often an agent is asked to go on after failed turns.
const maxFailureNudges = 3

// Next decides what one pass of the executor does. It is pure. An agent that is
// missing from agents is gone.
func Next(f RunFacts, agents map[string]AgentFact, mem Memory) Step {
	var step Step
	for _, lane := range f.Lanes {
		if lane.Epic != 0 {
			step.tend(lane, agents, mem)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(f.Ended)) {
		agent, exists := agents[name]
		if exists && !slices.ContainsFunc(f.Lanes, func(l LaneFacts) bool { return l.Agent == name }) {
			step.dismiss(name, agent, f.Ended[name], mem)
		}
	}
	step.start(f, mem)
	return step
}

// tend applies to an open lane the first row that fits it.
func (s *Step) tend(lane LaneFacts, agents map[string]AgentFact, mem Memory) {
	agent, exists := agents[lane.Agent]
	act := Act{Agent: lane.Agent, CardID: lane.CardID, Provider: agent.Provider}
	reported := s.report(act, agent, mem)
	busy := exists && agent.Turn.busy()
	mayLand := !mem.Landing[lane.CardID] && !mem.LandRetry[lane.Request].After(mem.Now)
	nudges := mem.Nudged[lane.Agent]

	switch {
	case mayLand && (lane.Intent != "" || lane.Landing && !busy):
		s.Land = append(s.Land, lane.Request)
	case lane.Pending != "": // it lands later, or the owner decides
	case !exists: // Reconcile releases it
	case agent.Stage == StageSettled || agent.Stage == StageArchived:
		s.Retire = append(s.Retire, act)
	case busy || agent.Turn == TurnOwnerCancelled:
	case agent.Turn != TurnFailed && nudges > 0:
		s.Retire = append(s.Retire, act)
	case agent.Turn == TurnInterrupted:
		s.nudge(act, WhyRestarted, mem)
	case agent.Turn != TurnFailed:
		s.nudge(act, WhyNoDone, mem)
	case !agent.Worked:
		s.Abort = append(s.Abort, act)
	case nudges >= maxFailureNudges:
		s.Retire = append(s.Retire, act)
	case reported:
		s.nudge(act, WhyProviderFailed, mem)
	}
}

// report reports a failed turn, unless that has been done, and says if it had.
func (s *Step) report(act Act, agent AgentFact, mem Memory) (already bool) {
	seen, ok := mem.SeenFailure[act.Agent]
	if already = ok && !seen.Before(agent.FailedAt); agent.Turn == TurnFailed && !already {
		s.ProviderFailed = append(s.ProviderFailed, act)
	}
	return already
}

// down reports whether a provider's breaker is open, or is about to be.
func (s *Step) down(provider string, mem Memory) bool {
	return mem.broken(provider) || slices.ContainsFunc(s.ProviderFailed, func(a Act) bool { return a.Provider == provider })
}

// nudge sends each provider one nudge a pass, so that one which has just
// recovered is tried by a single agent.
func (s *Step) nudge(act Act, why Why, mem Memory) {
	if !s.down(act.Provider, mem) && !slices.ContainsFunc(s.Nudge, func(a Act) bool { return a.Provider == act.Provider }) {
		act.Why = why
		s.Nudge = append(s.Nudge, act)
	}
}

// dismiss deals with an agent whose attempt is over.
func (s *Step) dismiss(name string, agent AgentFact, end LaneEnd, mem Memory) {
	act := Act{Agent: name, CardID: end.CardID, Provider: agent.Provider}
	switch {
	case agent.Stage == StageArchived:
	case agent.Stage == StageSettled || !agent.Turn.busy():
		s.report(act, agent, mem)
		s.Retire = append(s.Retire, act)
	case end.Reason != ReleaseAccepted:
		act.Why = WhyStopped
		s.Cancel = append(s.Cancel, act)
	}
}

// start fills the free slots with ready subtasks.
func (s *Step) start(f RunFacts, mem Memory) {
	free, starting := cmp.Or(f.MaxLanes, MaxLanes)-f.InUse, map[ID]int{}
	for card, epic := range mem.Starting {
		if !slices.ContainsFunc(f.Lanes, func(l LaneFacts) bool { return l.CardID == card }) { // else InUse has it
			starting[epic]++
			free--
		}
	}
	for _, e := range f.Epics {
		if e.Epic.Paused != "" || mem.EpicBackoff[e.Epic.ID].After(mem.Now) {
			continue
		}
		room := e.Epic.Run.Parallel - e.InUse - starting[e.Epic.ID]
		for _, c := range slices.SortedStableFunc(slices.Values(e.Ready), func(a, b Card) int { return cmp.Compare(a.Prio, b.Prio) }) {
			if _, begun := mem.Starting[c.ID]; min(room, free) > 0 && !begun && !s.down(c.Provider(e.Epic.Run.RunSettings), mem) {
				s.Start = append(s.Start, Pick{e.Epic, c})
				room, free = room-1, free-1
			}
		}
	}
}
