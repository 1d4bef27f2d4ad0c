package loop

import (
	"slices"
	"time"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/core/pull"
	"github.com/overstory-go/overstory/merge"
)

// The rules about pull requests.

// SyncForge tells the forges what has happened here and, with Poll, asks them what has there.
type SyncForge struct {
	Poll   bool
	Period time.Duration // until the next poll
}

// Return sends the work of a pull back to its agent, with what was said of it.
type Return struct {
	Pull  int64
	Agent agents.Agent
	Lane  board.LaneFacts
}

func (SyncForge) key() string { return "the forge" }
func (a Return) key() string  { return a.Agent.Name }

// syncForge polls, and does at once what has come due here, unless the forge has just failed.
func (d *decision) syncForge() {
	early := d.memory.NextPoll.Sub(d.now)
	polls := early <= 0 || early > d.config.Forge.Poll // the clock has gone back
	if d.Forge.Any() && polls || d.Forge.Due() && !d.memory.ForgeFailed {
		d.add(SyncForge{polls, d.config.Forge.Poll})
	}
}

// tendAuthors ends the agents whose work waits at the forge, which may take days. It brings
// one back when something has been said of that, and there is a slot for it. So it must
// come before startTasks: what people are reviewing goes first.
func (d *decision) tendAuthors() {
	for _, p := range d.Forge.Pulls {
		a, lane, waits := d.authorOf(p)
		switch {
		case !waits:
		case a.Running() && !a.Persistent:
			if isResting(a) || a.Hookless() && a.Command == "" || a.TurnFailed() {
				d.add(Retire{a})
			}
		case len(p.Unsent()) > 0 && d.hasSlotFor(a, lane):
			d.add(Return{p.ID, a, lane})
		}
	}
}

// authorOf returns the agent that holds a pull's task, and whether all its work is in the pull.
func (f Facts) authorOf(p pull.Pull) (a agents.Agent, lane board.LaneFacts, waits bool) {
	i := slices.IndexFunc(f.Agents, func(a agents.Agent) bool { return a.Branch == p.Source })
	if p.Task == "" || i < 0 || p.Busy() {
		return a, lane, false
	}
	lane, _ = f.laneOf(f.Agents[i])
	queued := slices.ContainsFunc(f.Queue, func(e merge.Entry) bool { return e.Branch == p.Source })
	return f.Agents[i], lane, lane.Pending == board.RequestDone && !queued
}

func (d *decision) hasSlotFor(a agents.Agent, lane board.LaneFacts) bool {
	starting, startingInAll := d.startsWithoutLane()
	if limit, _ := d.config.Slots(a.Remote()); d.slotsTaken()[a.On]+startingInAll >= limit {
		return false
	}
	return !slices.ContainsFunc(d.Board.Epics, func(e board.EpicFacts) bool {
		return e.Epic.ID == lane.Epic && e.InUse+starting[lane.Epic] >= e.Epic.Run.Parallel
	})
}

// isReturning reports whether an action is about to give a lane its slot back.
func (f Facts) isReturning(action Action) (epic board.ID, is bool) {
	r, is := action.(Return)
	return r.Lane.Epic, is && slices.Contains(f.Board.Lanes, r.Lane)
}

// yields reports whether a loop in the background should leave the work to a command that
// follows a run. An agent may have started it, and then it has no token for the forge.
func (s *Service) yields(f Facts) bool {
	return s.LacksToken() && slices.ContainsFunc(f.Board.Epics, func(e board.EpicFacts) bool { return s.Runs.IsAttended(e.Epic) })
}
