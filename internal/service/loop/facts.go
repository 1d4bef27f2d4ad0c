package loop

import (
	"context"
	"slices"
	"time"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/core/provider"
	"github.com/overstory-go/overstory/internal/service/delegation"
	"github.com/overstory-go/overstory/internal/service/messaging"
	"github.com/overstory-go/overstory/internal/service/progress"
	"github.com/overstory-go/overstory/internal/service/pulls"
	"github.com/overstory-go/overstory/internal/service/status"
	"github.com/overstory-go/overstory/internal/service/team"
	"github.com/overstory-go/overstory/internal/sys/git"
	"github.com/overstory-go/overstory/merge"
)

// Facts is what one pass decides on.
type Facts struct {
	Board  board.RunFacts
	Runs   []progress.Report // those that are going, or may yet get more from their plans
	Agents []agents.Agent    // those that have a worktree
	Queue  []merge.Entry     // the open entries
	Forge  pulls.Watch
	messaging.Waits
	Outages provider.Outages
	// FilesDue are the scope requests that can be granted.
	FilesDue  []board.Request
	Delegates delegation.Review
	// Released says why each running agent that has lost its task lost it.
	Released map[string]board.ReleaseReason
	// Observed is what no store has of each agent.
	Observed map[string]Observation

	HasTracker     bool
	TrackerBehind  bool // it has yet to hear of a card's move
	NoticesChanged bool // for notify.command
	ConfigChanged  bool // since the Config that the pass has
}

// Observation is what git, the site and the budgets say of an agent. Each field is
// read only for the agents that a rule asks it of.
type Observation struct {
	LastActive time.Time // of one that runs
	TargetTip  string    // of one that plans work; "" if the target is gone
	Work       string    // of one that has stopped short: its team.WorkMark
	Alive      bool      // of one that is suspended: its process still runs
	MaySpend   bool      // of one that is suspended
}

func (s *Service) readFacts(ctx context.Context) (Facts, error) {
	f, err := s.readStores(ctx)
	if err != nil {
		return f, err
	}
	edited, err := s.LivePlans.Follow(ctx, f.Runs) // first, so that what was just blocked does not start
	if err == nil && edited {
		f, err = s.readStores(ctx)
	}
	if err != nil {
		return f, err
	}
	f.Observed = make(map[string]Observation, len(f.Agents))
	for _, a := range f.Agents {
		if f.Observed[a.Name], err = s.observe(ctx, f, a); err != nil {
			return f, err
		}
	}
	f.HasTracker, f.TrackerBehind = s.Issues.Tracker() != nil, s.Issues.Behind(ctx)
	return f, nil
}

func (s *Service) observe(ctx context.Context, f Facts, a agents.Agent) (o Observation, err error) {
	if a.Running() {
		o.LastActive = s.Team.LastActive(a)
	}
	if f.plansWork(a) {
		o.TargetTip, _ = s.Repo.Resolve(ctx, git.Branch(a.Target)) // a target that is gone is for a landing to report
	}
	if f.hasStoppedShort(a, s.Config, s.Now()) {
		o.Work = team.WorkMark(ctx, a)
	}
	if a.Phase == agents.Suspended {
		exhausted, err := s.Budget.Exhausted(ctx, a)
		o.Alive, o.MaySpend = s.Slinger.Alive(a.Name), exhausted == nil
		return o, err
	}
	return o, nil
}

// readStores reads the facts that the databases hold.
func (s *Service) readStores(ctx context.Context) (f Facts, err error) {
	var delegates delegation.Standing
	f.Waits, err = s.Messaging.Waits(ctx, func(ctx context.Context) (err error) {
		if f.Agents, err = s.Agents.List(ctx, agents.Filter{Present: true}); err != nil {
			return err
		}
		if f.Outages, err = s.Outages.Current(ctx); err != nil {
			return err
		}
		if f.Board, err = s.Board.RunFacts(ctx); err != nil {
			return err
		}
		if f.Queue, err = s.Queue.List(ctx, merge.Filter{Open: true}); err != nil {
			return err
		}
		if f.Forge, err = s.Pulls.Watch(ctx); err != nil {
			return err
		}
		if f.Released, err = s.readReleased(ctx, f); err != nil {
			return err
		}
		if f.Runs, err = s.readRuns(ctx, f.Board.Epics); err != nil {
			return err
		}
		if f.FilesDue, err = s.Scopes.Due(ctx); err != nil {
			return err
		}
		delegates, err = s.Delegation.Standing(ctx, f.Agents)
		return err
	})
	f.Delegates = delegates.Review(f.Unread)
	for _, member := range f.Delegates.Members {
		f.Waiting[member] = true
	}
	return f, err
}

func (s *Service) readReleased(ctx context.Context, f Facts) (map[string]board.ReleaseReason, error) {
	released := map[string]board.ReleaseReason{}
	for _, a := range f.Agents {
		if _, holds := f.laneOf(a); holds || !a.Running() || a.Branch == "" {
			continue
		}
		_, hold, err := s.Board.LaneHold(ctx, a.Branch)
		if err != nil && fault.CodeOf(err) != fault.NotFound {
			return nil, err
		}
		if hold.EndedAt != nil {
			released[a.Name] = hold.EndReason
		}
	}
	return released, nil
}

func (s *Service) readRuns(ctx context.Context, epics []board.EpicFacts) (going []progress.Report, err error) {
	for _, e := range epics {
		if !e.Epic.Going() && !e.Epic.Run.Edits.Watched {
			continue
		}
		report, err := s.Progress.Outstanding(ctx, e.Epic.ID.String())
		if err != nil {
			return nil, err
		}
		going = append(going, report)
	}
	return going, nil
}

// laneOf returns the attempt that an agent holds on its branch.
func (f Facts) laneOf(a agents.Agent) (board.LaneFacts, bool) {
	if i := slices.IndexFunc(f.Board.Lanes, func(lane board.LaneFacts) bool { return lane.Agent == a.Name }); i >= 0 {
		return f.Board.Lanes[i], true
	}
	return board.LaneFacts{}, false
}

// inPausedRun reports whether an agent works for an epic that is paused.
func (f Facts) inPausedRun(a agents.Agent) bool {
	return slices.ContainsFunc(f.Board.Epics, func(e board.EpicFacts) bool { return e.Epic.Paused != "" && e.Epic.ID.String() == a.Run })
}

// plansWork reports whether an agent reads the code to start others on it.
func (f Facts) plansWork(a agents.Agent) bool {
	if !a.Running() || a.Phase == agents.Starting || !a.ReadOnly || a.Branch == "" {
		return false
	}
	return a.Persistent || slices.ContainsFunc(f.Agents, func(worker agents.Agent) bool { return worker.Parent == a.Name })
}

func (f Facts) jobs() status.Jobs {
	return status.Jobs{Runs: f.Runs, Agents: f.Agents, Queue: f.Queue, Forge: f.Forge, InPausedRun: f.inPausedRun}
}

// hasWork reports whether there is anything for a loop to watch.
func (f Facts) hasWork() bool {
	return slices.ContainsFunc(f.Agents, agents.Agent.Running) || f.jobs().Any()
}

// isAtRest reports whether there are no jobs, and no agent is at work.
func (f Facts) isAtRest() bool {
	atWork := func(a agents.Agent) bool { return a.Running() && !isResting(a) }
	return !slices.ContainsFunc(f.Agents, atWork) && !f.jobs().Any()
}
