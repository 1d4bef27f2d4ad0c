package board

import (
	"context"
	"slices"

	"github.com/overstory-go/overstory/internal/base/fault"
)

// Launch starts agent on a subtask by hand, or on the next one under a
// container, and scopes the agent to that container or the subtask's parent.
// A zero lane means work in place, on no branch. A proposal is refused unless
// confirm is set. Of an approved epic's subtasks, only a paused or parked one
// can be launched: the run starts the others.
func (s *Store) Launch(ctx context.Context, a Actor, ref, agent string, base Baseline, lane Lane, confirm bool) (Card, error) {
	return write(ctx, s, a, toManage, func(t *tx) Card {
		c, container := t.launchable(ref, confirm)
		t.launch(c, container, Hold{Agent: agent, Baseline: base, Lane: lane})
		return *c
	})
}

// CheckLaunch refuses what Launch would for the state of the cards, and writes nothing.
func (s *Store) CheckLaunch(ctx context.Context, a Actor, ref string, confirm bool) error {
	_, err := view(ctx, s, func(t *tx) *Card {
		t.as(a, toManage)
		c, _ := t.launchable(ref, confirm)
		return c
	})
	return err
}

func (t *tx) launchable(ref string, confirm bool) (c *Card, container ID) {
	c = t.writable(ref)
	if c.container() || c.Paused == "" || !c.Confirmed() {
		t.outsideRuns(c)
	}
	container = c.ParentID
	if c.container() {
		next := first(t.pendingLeaves(c))
		t.need(next != nil, fault.Invalid, "%s has no confirmed subtask left to start", c.ID).
			Hint("add one with: overstory task create TITLE --parent %s", c.ID)
		c, container = orBlank(next), c.ID
	}
	t.startable(c, !confirm)
	return c, container
}

func (t *tx) launch(c *Card, container ID, h Hold) {
	t.confirm(c)
	t.startHold(c, h)
	t.setScope(h.Agent, scope{container, forWork, h.Lane.Branch != ""})
}

// Attach is Launch for an agent that is running already, in place. Given a
// container, it makes a subtask with that title for the agent.
func (s *Store) Attach(ctx context.Context, a Actor, ref, agent, title string, base Baseline, confirm bool) (Card, error) {
	return write(ctx, s, a, toManage, func(t *tx) Card {
		c := t.writable(ref)
		t.outsideRuns(c)
		t.none(t.find(`WHERE held_by = ? AND held_by != ''`, agent), fault.Limit, "%s already holds", agent)
		if parent := c; parent.container() {
			c = t.draft(NewCard{Title: title})
			t.create(c, parent)
		}
		t.startable(c, !confirm)
		t.launch(c, c.ParentID, Hold{Agent: agent, Baseline: base})
		return *c
	})
}

// Claim starts an agent on a confirmed subtask in its scope. Unless it is a manager, it
// must have asked to finish, block or split every other subtask that it holds.
func (s *Store) Claim(ctx context.Context, a Actor, ref string, base Baseline) (Card, error) {
	return s.change(ctx, a, toWork, ref, func(t *tx, c *Card) {
		t.reach(c)
		t.need(t.scope().purpose != forPlanning || !t.limited(), fault.Forbidden, "%s was started to plan, and may hold nothing", a.Agent)
		t.outsideRuns(c)
		t.startHold(c, Hold{Agent: a.Agent, Baseline: base})
	})
}

// StartPlanning scopes agent to a container, to plan there and hold nothing.
func (s *Store) StartPlanning(ctx context.Context, a Actor, ref, agent string) error {
	return s.do(ctx, a, toManage, func(t *tx) {
		c := t.writable(ref)
		t.need(c.container(), fault.Invalid, "%s is a subtask: only an epic or a story can be planned", c.ID)
		t.notCancelled(c)
		t.setScope(agent, scope{container: c.ID, purpose: forPlanning})
	})
}

// Handover ends the hold on a subtask and starts toAgent's, on lane. The new
// attempt keeps the baseline, and its place in a run.
func (s *Store) Handover(ctx context.Context, a Actor, ref, toAgent string, lane Lane) (Card, error) {
	return s.change(ctx, a, toManage, ref, func(t *tx, c *Card) {
		t.is(c, isHeld(c), "hand over")
		old, purpose := t.attempt(c), forWork
		if old.Epic != 0 {
			purpose = forRun
			t.need(lane.Branch != "", fault.Invalid, "a subtask of a run needs a branch")
		}
		t.release(c, ReleaseHandover, "")
		t.startHold(c, Hold{Agent: toAgent, Epic: old.Epic, Baseline: old.Baseline, Lane: lane, WaitedOn: old.WaitedOn})
		t.setScope(toAgent, scope{c.ParentID, purpose, lane.Branch != ""})
		t.note(c, old.Agent+" handed over to "+toAgent)
	})
}

// PendingLeaves returns the confirmed subtasks under a container that wait to
// be worked on, in outline order but with the blocked ones last.
func (s *Store) PendingLeaves(ctx context.Context, ref string) ([]Card, error) {
	return view(ctx, s, func(t *tx) []Card {
		c := t.resolve(ref)
		t.need(c.container(), fault.Invalid, "%s is a subtask, and has none under it", c.ID)
		return values(t.pendingLeaves(c))
	})
}

func (t *tx) pendingLeaves(c *Card) []*Card {
	var free, blocked []*Card
	for _, under := range t.subtree(c) {
		switch {
		case under.container() || !under.Confirmed() || !under.Status.waiting():
		case under.Blocked || len(t.openBlockers(under)) > 0:
			blocked = append(blocked, under)
		default:
			free = append(free, under)
		}
	}
	return slices.Concat(free, blocked)
}
