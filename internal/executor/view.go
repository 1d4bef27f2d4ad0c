package executor

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/project"
)

// view is the facts in the terms of board.Next.
type view struct {
	board  board.RunFacts
	facts  map[string]board.AgentFact
	agents map[string]agents.Agent
	lanes  map[string]board.LaneFacts // the real ones, by agent
}

// noRun stands for the epic of an agent that was slung by hand. Next tends only
// lanes that have an epic, and the same rules are to hold for all.
const noRun board.ID = -1

func (l *loop) view(ctx context.Context, f project.Facts) view {
	v := view{board: f.Board, facts: map[string]board.AgentFact{}, agents: map[string]agents.Agent{}, lanes: map[string]board.LaneFacts{}}
	for _, lane := range f.Board.Lanes {
		v.lanes[lane.Agent] = lane
	}
	v.board.Epics, v.board.Lanes, v.board.Ended = nil, nil, map[string]board.LaneEnd{}
	for _, e := range f.Board.Epics {
		if i := slices.IndexFunc(f.Runs, func(r project.RunReport) bool { return r.Epic.ID == e.Epic.ID }); i >= 0 {
			e.Ready = l.readyCards(f.Runs[i])
			v.board.Epics = append(v.board.Epics, e)
		}
	}

	l.memory.Now, l.memory.Nudged = l.Now(), map[string]int{}
	for _, a := range f.Agents {
		lane, holds := v.lanes[a.Name]
		reason, released := f.Released[a.Name]
		switch {
		case a.Resolves(), holds && isPaused(a.Run, f):
			continue
		case !holds && !a.Running():
			continue
		case !holds && !a.Persistent && a.Done:
			v.board.Ended[a.Name] = board.LaneEnd{Reason: board.ReleaseAccepted}
		case !holds && !a.Persistent && released:
			v.board.Ended[a.Name] = board.LaneEnd{Reason: reason}
		default:
			lane.Agent, lane.Epic = a.Name, cmp.Or(lane.Epic, noRun)
			v.board.Lanes = append(v.board.Lanes, lane)
		}
		fact := board.AgentFact{Stage: board.StageActive, Provider: a.Runtime, FailedAt: a.PhaseAt}
		fact.Turn = turnOf(a, lane, f, l.Now(), l.Config.Watchdog.Silence)
		fact.Worked = fact.Turn == board.TurnFailed && (a.Run == "" || l.Worked(ctx, a))
		v.facts[a.Name], v.agents[a.Name], l.memory.Nudged[a.Name] = fact, a, a.Reminders

		if completed := a.Phase == agents.Idle || a.Done; completed && a.PhaseAt.After(l.trippedAt[a.Runtime]) && fact.Turn != board.TurnFailed {
			delete(l.memory.Providers, a.Runtime)
		}
	}
	return v
}

// readyCards returns the cards of a run that may start, each with the runtime that
// it would get, which is what breakers go by. One whose last agent is still being
// put away waits for that.
func (l *loop) readyCards(r project.RunReport) (cards []board.Card) {
	for _, task := range r.Tasks {
		if card := task.Card; task.Stage == project.Ready && !l.underway[card.WorkedBy] {
			if card.Job.Command == "" {
				card.Job.Runtime = cmp.Or(card.Job.Runtime, r.Epic.Run.Runtime, l.Config.RuntimeOf(cmp.Or(card.Job.Role, agents.Builder)))
			}
			cards = append(cards, card)
		}
	}
	return cards
}

// isPaused reports whether run names an epic that is paused.
func isPaused(run string, f project.Facts) bool {
	return slices.ContainsFunc(f.Board.Epics, func(e board.EpicFacts) bool { return e.Epic.ID.String() == run && e.Epic.Paused != "" })
}

// turnOf says where an agent's turn stands.
func turnOf(a agents.Agent, lane board.LaneFacts, f project.Facts, now time.Time, silence time.Duration) board.Turn {
	failed := a.Phase == agents.RateLimited || a.Phase == agents.Failing
	switch {
	case lane.Pending == board.RequestDone: // what lands is fixed, whatever it does now
		return board.TurnEnded
	case a.Phase == agents.Stopped, a.Phase == agents.Suspended, !a.Running() && a.Run == "": // to bring it back is up to its parent
		return board.TurnOwnerCancelled
	case !a.Running():
		return board.TurnInterrupted
	case failed && f.Unread[a.Name].Count > 0 && !a.Done: // it is about to be woken
		return board.TurnWaiting
	case failed:
		return board.TurnFailed
	case a.Done && !a.Persistent && (a.Phase == agents.Idle || a.Phase == agents.AwaitsMail):
		return board.TurnEnded
	case a.Done && !a.Persistent && a.Hookless(): // without hooks it never says so
		return board.TurnEnded
	case a.Phase != agents.Idle:
		return board.TurnWorking
	case f.Waiting[a.Name] || a.Persistent || a.Task == "":
		return board.TurnWaiting
	case a.Run == "" && a.Reminders > 0 && now.Sub(a.PhaseAt) < silence: // its parent may have more to say to it
		return board.TurnWaiting
	}
	return board.TurnEnded
}
