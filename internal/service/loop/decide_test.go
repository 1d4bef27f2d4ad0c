package loop

import (
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/core/provider"
	"github.com/overstory-go/overstory/internal/service/progress"
	"github.com/overstory-go/overstory/internal/sys/config"
	"github.com/overstory-go/overstory/mail"
	"github.com/overstory-go/overstory/merge"
)

// scene is the arguments of Decide.
type scene struct {
	Facts
	memory Memory
	config config.Config
	now    time.Time
}

// newScene has a run of Claude Code, two at a time, with nothing in it.
func newScene() *scene {
	epic := board.Card{ID: 1, Progress: &board.Progress{}, Run: &board.Run{RunSettings: board.RunSettings{Runtime: "claude", Parallel: 2}}}
	return &scene{config: config.Default(), now: morning, Facts: Facts{
		Board: board.RunFacts{Epics: []board.EpicFacts{{Epic: epic}}}, Runs: []progress.Report{{ID: "t-1", Epic: epic}},
	}}
}

// work adds an agent of the run, b, which holds a task.
func (s *scene) work(phase agents.Phase) {
	const name = "b"
	s.Agents = append(s.Agents, agents.Agent{
		Name: name, Run: "t-1", Task: "task of " + name, Branch: name, Runtime: "claude", Conversation: "c",
		Phase: phase, PhaseAt: s.now, ActiveAt: s.now, LaunchedAt: s.now,
	})
	s.Board.Lanes = append(s.Board.Lanes, board.LaneFacts{Agent: name, Epic: 1})
}

// outage returns one of Claude Code that has just begun.
func (s *scene) outage(wait time.Duration) provider.Outage {
	return provider.Outage{Failure: provider.Failure{Provider: "claude", At: s.now}, Since: s.now, Until: s.now.Add(wait)}
}

// finish has the first agent file its done request.
func (s *scene) finish(mayLand bool) {
	s.Agents[0].Done = true
	lane := &s.Board.Lanes[0]
	lane.Pending, lane.Request, lane.Landing = board.RequestDone, "r-1", mayLand
	s.Queue = []merge.Entry{{ID: 7, Agent: "b", Request: "r-1", Auto: true}}
}

// decide makes a pass, and says what it would do but for its audits.
func (s *scene) decide() (actions []Action, said string) {
	actions, s.memory = Decide(s.Facts, s.memory, s.config, s.now)
	var words []string
	for _, action := range actions {
		word := reflect.TypeOf(action).Name()
		switch a := action.(type) {
		case Audit:
			continue
		case Start:
			word = strings.TrimSpace(word + " " + a.Card.ID.String() + " " + a.StandIn)
		case FailOver:
			word += " " + a.Runtime
		case EndSuspended:
			word += " " + string(a.Phase)
		}
		words = append(words, word)
	}
	return actions, strings.Join(words, ", ")
}

// expect makes a pass after a wait, checks it, and has its actions end with err.
func (s *scene) expect(t *testing.T, wait time.Duration, want string, err error) {
	t.Helper()
	s.now = s.now.Add(wait)
	s.memory.Watchdog.now = s.now // it has been watching meanwhile
	actions, got := s.decide()
	if got != want {
		t.Fatalf("after %s: got %q, want %q", s.now.Sub(morning), got, want)
	}
	for _, a := range actions {
		if isQuick(a) {
			s.memory.Remember(a, nil, s.now)
		} else {
			s.memory.Remember(a, err, s.now)
		}
	}
}

func TestWhatIsDoneAboutAnAgent(t *testing.T) {
	type change = func(*scene)
	reminded := func(n int) change { return func(s *scene) { s.Agents[0].Reminders = n } }
	slung := func(s *scene) { s.Agents[0].Run = "" }
	landed := func(s *scene) { s.Agents[0].Done, s.Board.Lanes = true, nil }
	released := func(s *scene) {
		s.Board.Lanes, s.Released = nil, map[string]board.ReleaseReason{"b": board.ReleaseOwner}
	}
	finished := func(mayLand bool) change { return func(s *scene) { s.finish(mayLand) } }
	paused := func(s *scene) { s.Board.Epics[0].Epic.Paused = board.PausedOwner }
	observed := func(o Observation) change { return func(s *scene) { s.Observed = map[string]Observation{"b": o} } }
	down := func(s *scene) { s.Outages = provider.Outages{"claude": s.outage(time.Minute)} }
	due := func(s *scene) { s.Outages = provider.Outages{"claude": s.outage(0)} }
	ended := func(e agents.Ending, failures int) change {
		return func(s *scene) { s.Agents[0].Ending, s.Agents[0].Failures = e, failures }
	}
	ago := func(d time.Duration) change { return func(s *scene) { s.Agents[0].PhaseAt = s.now.Add(-d) } }
	restarted := func(s *scene) { s.Agents[0].Restarts = 1 }
	progressed := observed(Observation{Work: "more"})
	persistent := func(s *scene) { s.Agents[0].Persistent = true }
	downForHours := func(s *scene) { s.Outages = provider.Outages{"claude": s.outage(3 * time.Hour)} }
	failover := func(s *scene) { s.config.Failover.Runtimes = []string{"claude", "codex", "pi"} }
	codexDown := func(s *scene) {
		s.Outages["codex"] = provider.Outage{Failure: provider.Failure{Provider: "codex", At: s.now}}
	}
	codexBack := func(s *scene) {
		s.config.Failover.Runtimes = []string{"codex"}
		s.Outages["codex"] = provider.Outage{Failure: provider.Failure{Provider: "codex", At: s.now.Add(-time.Hour), ResetAt: s.now}, Until: s.now}
	}
	longDue := func(s *scene) { s.Outages = provider.Outages{"claude": s.outage(-time.Minute)} }
	hasMail := func(s *scene) {
		s.Unread, s.Waiting = map[string]mail.Inbox{"b": {Count: 1}}, map[string]bool{"b": true}
	}
	overdue := func(s *scene) { s.config.Agents.TimeLimit, s.Agents[0].LaunchedAt = time.Hour, s.now.Add(-2*time.Hour) }
	slept := func(s *scene) { s.memory.Watchdog.now = s.now.Add(-2 * time.Hour) }
	resolves := func(s *scene) { s.Agents[0].MergeMark, s.Board.Lanes = "MARK=1", nil }

	for name, c := range map[string]struct {
		phase   agents.Phase
		changes []change
		want    string
	}{
		"at work":                     {agents.Busy, nil, ""},
		"at a dialog":                 {agents.Permission, nil, ""},
		"stopped":                     {agents.Stopped, nil, ""},
		"its turn has ended":          {agents.Idle, nil, "Remind"},
		"and again":                   {agents.Idle, []change{reminded(1)}, "Retire"},
		"its parent may speak":        {agents.Idle, []change{reminded(1), slung}, ""},
		"it has mail":                 {agents.Idle, []change{hasMail}, "Wake"},
		"its run is paused":           {agents.Idle, []change{paused}, ""},
		"it has asked the owner":      {agents.Idle, []change{func(s *scene) { s.Board.Lanes[0].Pending = board.RequestBlocked }}, ""},
		"it outlives its tasks":       {agents.Idle, []change{func(s *scene) { s.Agents[0].Persistent = true }}, ""},
		"its provider is down":        {agents.Idle, []change{down, hasMail}, ""},
		"dead":                        {agents.Dead, nil, "Remind"},
		"dead again":                  {agents.Dead, []change{restarted}, "Retire"},
		"dead again, but further":     {agents.Dead, []change{restarted, progressed}, "Remind"},
		"dead after a reminder":       {agents.Dead, []change{reminded(1)}, "Remind"},
		"dead, its provider down":     {agents.Dead, []change{down}, ""},
		"idle after a restart":        {agents.Idle, []change{restarted}, "Remind"},
		"idle again, but further":     {agents.Idle, []change{reminded(1), progressed}, "Remind"},
		"its command runs":            {agents.Idle, []change{ended(agents.EndedForCommand, 0), ago(14 * time.Minute)}, ""},
		"and does not end":            {agents.Idle, []change{ended(agents.EndedForCommand, 0), ago(15 * time.Minute)}, "Remind"},
		"dead, and its parent's":      {agents.Dead, []change{slung}, ""},
		"failed":                      {agents.Failing, []change{down}, ""},
		"its wait is over":            {agents.Failing, []change{due, ended(agents.EndedByProvider, 99)}, "CarryOn"},
		"others get answers":          {agents.Failing, []change{ended(agents.EndedByProvider, 1)}, "CarryOn"},
		"and it never does":           {agents.Failing, []change{ended(agents.EndedByProvider, 3), ago(time.Minute)}, ""},
		"failed, with mail":           {agents.Failing, []change{due, hasMail}, "Wake"},
		"at a limit, with mail":       {agents.RateLimited, []change{due, hasMail}, "CarryOn"},
		"a failed coordinator":        {agents.Failing, []change{due, persistent}, "CarryOn"},
		"a failed resolver":           {agents.RateLimited, []change{due, resolves}, "CarryOn"},
		"failed, and overdue":         {agents.RateLimited, []change{down, overdue}, ""},
		"turned down":                 {agents.Failing, []change{ended(agents.EndedRejected, 1)}, "CarryOn"},
		"turned down too often":       {agents.Failing, []change{ended(agents.EndedRejected, 4)}, "Retire"},
		"answered since":              {agents.Busy, []change{down, func(s *scene) { s.Agents[0].AnsweredAt = s.now }}, "EndOutage"},
		"answered before":             {agents.Busy, []change{down, func(s *scene) { s.Agents[0].AnsweredAt = s.now.Add(-1) }}, ""},
		"a long wait":                 {agents.RateLimited, []change{downForHours}, ""},
		"a short wait, with failover": {agents.RateLimited, []change{down, failover}, ""},
		"a long wait, with failover":  {agents.RateLimited, []change{downForHours, failover}, "FailOver codex"},
		"and the next is down too":    {agents.RateLimited, []change{downForHours, failover, codexDown}, "FailOver pi"},
		"the next is back":            {agents.RateLimited, []change{downForHours, codexBack}, "FailOver codex"},
		"mail, with failover":         {agents.Idle, []change{downForHours, failover, hasMail}, "Wake"},
		"dead, with failover":         {agents.Dead, []change{downForHours, failover}, "Remind"},
		"nobody will try":             {agents.Idle, []change{longDue, persistent}, "EndOutage"},
		"somebody may yet":            {agents.Idle, []change{due, persistent}, ""},
		"somebody tries":              {agents.Busy, []change{longDue}, ""},
		"finished":                    {agents.Busy, []change{finished(true)}, "Land"},
		"finished, and gone":          {agents.Dead, []change{finished(true)}, "Land"},
		"finished, under review":      {agents.Idle, []change{finished(false)}, "Try"},
		"finished, in a paused run":   {agents.Idle, []change{finished(true), paused}, ""},
		"finished, for merge":         {agents.Idle, []change{finished(true), func(s *scene) { s.Queue[0].Auto = false }}, ""},
		"landed, in a turn":           {agents.Busy, []change{landed}, ""},
		"landed, idle":                {agents.Idle, []change{landed}, "Retire"},
		"landed, ended":               {agents.Finished, []change{landed}, "Discard"},
		"landed, its parent's":        {agents.Finished, []change{landed, slung}, ""},
		"released in a turn":          {agents.Busy, []change{released}, "Retire"},
		"released, and gone":          {agents.Stopped, []change{released}, ""},
		"overdue":                     {agents.Busy, []change{overdue}, "Expire"},
		"overdue by a sleep":          {agents.Busy, []change{overdue, slept}, "DiscountClockJump"},
		"suspended, alive":            {agents.Suspended, []change{observed(Observation{Alive: true})}, "EndSuspended suspended"},
		"suspended":                   {agents.Suspended, nil, ""},
		"suspended, may spend":        {agents.Suspended, []change{observed(Observation{MaySpend: true})}, "Unsuspend"},
		"by limits that are old":      {agents.Suspended, []change{observed(Observation{MaySpend: true}), func(s *scene) { s.ConfigChanged = true }}, ""},
		"suspended, finished":         {agents.Suspended, []change{finished(true)}, "Land, EndSuspended finished"},
		"suspended, released":         {agents.Suspended, []change{released}, "EndSuspended stopped"},
		"a resolver":                  {agents.Idle, []change{resolves}, ""},
		"a resolver left behind":      {agents.Dead, []change{resolves}, "Discard"},
		"behind its target":           {agents.Idle, []change{hasMail, observed(Observation{TargetTip: "new"})}, "MoveToTip"},
		"on a node":                   {agents.Busy, []change{func(s *scene) { s.Agents[0].On = agents.Nomad }}, "EnsureHub"},
	} {
		s := newScene()
		s.work(c.phase)
		for _, change := range c.changes {
			change(s)
		}
		before := fmt.Sprintf("%+v", *s)
		Decide(s.Facts, s.memory, s.config, s.now)
		if after := fmt.Sprintf("%+v", *s); after != before {
			t.Errorf("%s: Decide has changed its arguments to %s", name, after)
		}
		if _, got := s.decide(); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
		if _, again := s.decide(); again != "" && name != "overdue by a sleep" {
			t.Errorf("%s: while that is under way, got %q", name, again)
		}
	}
}

func readyScene() *scene {
	s := newScene()
	for _, card := range []board.Card{{ID: 2, Prio: 3}, {ID: 3, Prio: 3, Job: board.Job{Command: "make"}}, {ID: 4, Prio: 1, WorkedBy: "b"}} {
		s.Runs[0].Tasks = append(s.Runs[0].Tasks, progress.TaskReport{Stage: progress.Ready, Card: card})
	}
	return s
}

func TestFreeSlotsAreFilled(t *testing.T) {
	underway := func(a Action) func(*scene) {
		return func(s *scene) { s.memory.Underway = map[string]Action{a.key(): a} }
	}
	for name, c := range map[string]struct {
		change func(*scene)
		want   string
	}{
		"by priority":          {func(*scene) {}, "Start t-4, Start t-2"},
		"the run is half full": {func(s *scene) { s.Board.Epics[0].InUse = 1 }, "Start t-4"},
		"the board is nearly":  {func(s *scene) { s.Board.InUse = board.MaxLanes - 1 }, "Start t-4"},
		"paused":               {func(s *scene) { s.Board.Epics[0].Epic.Paused = board.PausedOwner }, ""},
		"one is starting":      {underway(Start{Epic: board.Card{ID: 1}, Card: board.Card{ID: 4}}), "Start t-2"},
		"an agent is put away": {underway(Discard{agents.Agent{Name: "b"}}), "Start t-2, Start t-3"},
		"the provider is down": {func(s *scene) { s.Outages = provider.Outages{"claude": s.outage(1)} }, "Start t-3"},
		"another stands in": {func(s *scene) {
			s.Outages, s.config.Failover.Runtimes = provider.Outages{"claude": s.outage(time.Hour)}, []string{"pi"}
		}, "Start t-4 pi, Start t-2 pi"},
		"a conflict waits for a slot": {func(s *scene) {
			s.config.Agents.MaxConcurrent, s.Queue = 2, []merge.Entry{{Status: merge.StatusMerging}, {Status: merge.StatusMerging, Commit: "about to land"}}
		}, "Start t-4"},
		"its resolver has that slot": {func(s *scene) {
			s.config.Agents.MaxConcurrent, s.Queue = 2, []merge.Entry{{Task: "t-9", Status: merge.StatusMerging}}
			s.Agents = []agents.Agent{{Name: "m", Task: "t-9", Phase: agents.Busy, MergeMark: "MARK=1"}}
		}, "Start t-4"},
	} {
		s := readyScene()
		c.change(s)
		if _, got := s.decide(); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestOnlyStartsThatFailAreCounted(t *testing.T) {
	const both = "Start t-4, Start t-2"
	s := readyScene()
	s.expect(t, 0, both, fault.New(fault.Limit, "no slot is free").ForNow())
	s.expect(t, tick, both, fault.New(fault.Limit, "too large"))
	s.expect(t, 0, "CountStart", nil)
	s.Board.Epics[0].Epic.Run.StartFailures = 1
	s.expect(t, tick, both, errors.New("disk full"))
	s.expect(t, 0, "CountStart", nil)
	s.expect(t, tick, "", nil)
	s.expect(t, tick, both, nil)
	s.Runs[0].Tasks = nil
	s.expect(t, 0, "CountStart", nil)
}

func TestWhatIsRepeatedAndWhen(t *testing.T) {
	t.Run("a landing that something is in the way of", func(t *testing.T) {
		s := newScene()
		s.work(agents.Idle)
		s.finish(true)
		s.expect(t, 0, "Land", nil)
		s.expect(t, 0, "", nil)
		s.expect(t, tick, "Land", nil)
	})
	t.Run("a trial", func(t *testing.T) {
		s := newScene()
		s.work(agents.Idle)
		s.finish(false)
		s.expect(t, 0, "Try", nil)
		s.expect(t, time.Minute, "", nil)
	})
	t.Run("ticks", func(t *testing.T) {
		s := newScene()
		s.Board.Epics[0].Epic.Run.Plan = "plan.md"
		s.expect(t, 0, "Tick", nil)
		s.expect(t, tick, "", nil)
		s.Board.Epics[0].Epic.Progress.Done++
		s.expect(t, 0, "Tick", nil)
	})
	t.Run("a tracker that fails", func(t *testing.T) {
		s := newScene()
		s.HasTracker, s.TrackerBehind = true, true
		s.expect(t, 0, "SyncTracker", errors.New("locked"))
		s.expect(t, trackerPeriod-tick, "", nil)
		s.expect(t, tick, "SyncTracker", nil)
		s.expect(t, 0, "SyncTracker", nil)
		s.TrackerBehind, s.NoticesChanged = false, true
		s.expect(t, 0, "Notify", nil)
	})
	t.Run("a red target", func(t *testing.T) {
		s := newScene()
		s.Runs[0].Tasks, s.Queue = []progress.TaskReport{{ID: "t-2", Stage: progress.Landing}}, []merge.Entry{{Task: "t-2", RedTarget: true}}
		s.expect(t, 0, "Unstick", nil)
		s.expect(t, 0, "", nil)
		s.expect(t, tick, "Unstick", nil)
	})
}

func TestALandingEndsWithItsOwnEntries(t *testing.T) {
	var landable []int64
	pick := picker([]int64{1}, func() []int64 { return landable })
	for _, step := range []struct {
		landable []int64
		id       int64
		want     bool
	}{
		{[]int64{1, 2}, 2, true},
		{[]int64{1, 2}, 3, false},
		{[]int64{2, 3}, 2, true}, // it may have a resolver on it
		{[]int64{2, 3}, 3, false},
	} {
		landable = step.landable
		if pick(merge.Entry{ID: step.id}) != step.want {
			t.Errorf("%+v", step)
		}
	}
}

func TestTheLoopRestsOnlyWhileNothingIsDue(t *testing.T) {
	pair := func(phase agents.Phase) []agents.Agent {
		return []agents.Agent{{Name: "a", Phase: agents.Idle}, {Name: "b", Phase: phase}}
	}
	for name, c := range map[string]struct {
		facts Facts
		rests bool
	}{
		"all wait":         {Facts{Agents: pair(agents.AwaitsMail)}, true},
		"one has ended":    {Facts{Agents: pair(agents.Finished)}, true},
		"one works":        {Facts{Agents: pair(agents.Busy)}, false},
		"one is to retry":  {Facts{Agents: pair(agents.RateLimited)}, false},
		"one is suspended": {Facts{Agents: pair(agents.Suspended)}, false},
		"work is to land":  {Facts{Queue: []merge.Entry{{Auto: true}}}, false},
		"a task is ready":  {Facts{Runs: []progress.Report{{Tasks: []progress.TaskReport{{Stage: progress.Ready}}}}}, false},
	} {
		if got := c.facts.isAtRest(); got != c.rests {
			t.Errorf("%s: got %v", name, got)
		}
	}
}

func TestAnAgentAtRestIsAuditedSeldom(t *testing.T) {
	for phase, want := range map[agents.Phase]int{agents.Busy: 24, agents.Idle: 4} {
		s, audits := newScene(), 0
		s.work(phase)
		s.Waiting = map[string]bool{"b": true}
		for range 24 { // two minutes
			actions, _ := s.decide()
			for _, action := range actions {
				if _, is := action.(Audit); is {
					audits++
				}
				s.memory.Remember(action, nil, s.now)
			}
			s.now = s.now.Add(restingTick)
		}
		if audits != want {
			t.Errorf("one that is %s had %d audits, want %d", phase, audits, want)
		}
	}
}
