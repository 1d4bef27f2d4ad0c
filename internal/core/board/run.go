package board

import (
	"cmp"
	"context"
	"slices"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/sys/sqlite"
)

const (
	waitingSQL = `kind = 'subtask' AND status IN ('planned', 'todo')`
	// freeSQL is true of a card c that holds back neither itself nor those under it.
	freeSQL  = `expires_at IS NULL AND cascade_id = '' AND paused = '' AND NOT blocked AND NOT unassigned AND NOT EXISTS (` + openBlockersSQL + `)`
	readySQL = waitingSQL + ` AND pending_requests = 0 AND ` + freeSQL
)

// Ready returns the subtasks that nothing holds back, most urgent first and
// then in outline order.
func (s *Store) Ready(ctx context.Context) ([]Card, error) {
	return view(ctx, s, func(t *tx) []Card {
		ready := t.readyIn(0)
		for _, c := range t.find(`WHERE parent = 0 AND kind != 'subtask' AND ` + freeSQL) {
			ready = append(ready, t.readyUnder(c)...)
		}
		return values(t.byUrgency(ready))
	})
}

func (t *tx) readyIn(parent ID) []*Card { return t.find(`WHERE parent = ? AND `+readySQL, parent) }

// readyUnder returns the ready subtasks of a free container and of its stories.
func (t *tx) readyUnder(c *Card) []*Card {
	ready := t.readyIn(c.ID)
	for _, story := range all(t, sqlite.Value[ID], `SELECT id FROM cards c WHERE parent = ? AND kind = 'story' AND status != 'done' AND `+freeSQL, c.ID) {
		ready = append(ready, t.readyIn(story)...)
	}
	return ready
}

func (t *tx) byUrgency(cards []*Card) []*Card {
	slices.SortStableFunc(t.inOutline(cards), func(a, b *Card) int { return cmp.Compare(a.Prio, b.Prio) })
	return cards
}

func (t *tx) matches(c *Card, condition string) bool {
	return t.count(`SELECT count(*) FROM cards c WHERE id = ? AND `+condition, c.ID) > 0
}

// StartRun starts agent on a ready subtask of an approved epic, in a lane, if
// the epic and the project each have a slot free.
func (s *Store) StartRun(ctx context.Context, a Actor, ref, agent string, base Baseline, lane Lane) (Card, error) {
	return s.change(ctx, a, toCommand, ref, func(t *tx, c *Card) {
		epic := t.canStart(c)
		t.need(lane.Branch != "", fault.Invalid, "a subtask of a run needs a branch")
		t.startHold(c, Hold{Agent: agent, Epic: epic.ID, Baseline: base, Lane: lane})
		t.setScope(agent, scope{c.ParentID, forRun, true})
	})
}

// CanStart refuses what StartRun would, and writes nothing.
func (s *Store) CanStart(ctx context.Context, ref string) error {
	_, err := view(ctx, s, func(t *tx) *Card { return t.canStart(t.writable(ref)) })
	return err
}

func (t *tx) canStart(c *Card) (epic *Card) {
	t.subtask(c, "start")
	epic = orBlank(t.epic(c))
	if epic.Run == nil {
		t.need(false, fault.Invalid, "%s is not under an approved epic", c.ID)
		return epic
	}
	t.none(t.openBlockers(c), CodeNotReady, "%s waits for", c.ID)
	t.none(only(t.ancestors(c), func(above *Card) bool { return !t.matches(above, freeSQL) }), CodeNotReady, "%s is held back by", c.ID)
	t.need(t.matches(c, readySQL), CodeNotReady, "%s is not ready", c.ID).Hint("see: overstory task show %s", c.ID).About(c.ID.String())
	t.need(!epic.Run.Edits.Holds(c.ID), CodeNotReady, "%s waits for an edit of its plan", c.ID)
	byEpic, total := slots(t.lanes())
	t.need(total < t.opts.MaxLanes && byEpic[epic.ID] < epic.Run.Parallel, CodeNotReady, "no slot is free for %s", c.ID).About(epic.ID.String())
	return epic
}

// AbortRun ends agent's attempt at a subtask as if it had never begun: nothing
// is paused, so the run starts the subtask again.
func (s *Store) AbortRun(ctx context.Context, ref, agent, detail string) (Card, error) {
	return s.change(ctx, Program(), toManage, ref, func(t *tx, c *Card) {
		t.heldBy(c, agent)
		t.release(c, ReleaseAborted, "")
		t.note(c, oneLine(detail))
	})
}

// RunFacts is the board as one pass of the loop sees it.
type RunFacts struct {
	Epics    []EpicFacts // every approved epic, in outline order
	Lanes    []LaneFacts // every open lane, by card
	InUse    int         // slots, over all runs
	MaxLanes int
}

// EpicFacts is an approved epic.
type EpicFacts struct {
	Epic  Card
	InUse int
}

// LaneFacts is an open lane.
type LaneFacts struct {
	CardID  ID
	Epic    ID // zero if it was launched by hand: it takes no slot
	Agent   string
	Pending RequestKind // the holder's done, blocked, split or scope request, which frees its slot
	Request string
	Landing bool   // that request only waits to land
	Intent  string // the commit that it is landing as
}

// RunFacts reads the runs and the open lanes, in one snapshot.
func (s *Store) RunFacts(ctx context.Context) (RunFacts, error) {
	return view(ctx, s, func(t *tx) RunFacts {
		lanes := t.lanes()
		byEpic, total := slots(lanes)
		epics := each(t.runs(), func(epic *Card) EpicFacts { return EpicFacts{Epic: *epic, InUse: byEpic[epic.ID]} })
		return RunFacts{Epics: epics, Lanes: lanes, InUse: total, MaxLanes: s.opts.MaxLanes}
	})
}

func (t *tx) lanes() []LaneFacts {
	return all(t, func(row sqlite.Row) (l LaneFacts, err error) {
		err = row.Scan(&l.CardID, &l.Epic, &l.Agent, &l.Pending, &l.Request, &l.Intent, &l.Landing)
		return l, err
	}, `SELECT card, epic, agent, pending, request, landed_sha,
			EXISTS (SELECT 1 FROM requests r WHERE r.card = c.id AND 'r-' || r.id = request AND wait = 'landing')
		FROM holds h INDEXED BY holds_open CROSS JOIN cards c ON c.id = h.card
		WHERE ended_at IS NULL AND branch != '' ORDER BY card`)
}

func slots(lanes []LaneFacts) (byEpic map[ID]int, total int) {
	byEpic = map[ID]int{}
	for _, l := range lanes {
		if l.Epic != 0 && l.Pending == "" {
			byEpic[l.Epic]++
			total++
		}
	}
	return byEpic, total
}
