package board

import (
	"cmp"
	"context"
	"reflect"
	"slices"

	"github.com/overstory-go/overstory/internal/base/fault"
)

// PlanRow is a task of a plan.
type PlanRow struct {
	Key           string // what the row is known by; unique in its plan
	Title, Desc   string
	Paths         []string
	After         []string // the keys of the rows that must land first
	Accept        string
	Job           Job
	Done, Blocked bool
}

// SyncPlan makes the epic of the plan run.Plan match rows, and approves it
// with run. The file is the owner's word, so no rule on titles, sizes or
// approval refuses it. Work that has started or landed outlives any edit.
func (s *Store) SyncPlan(ctx context.Context, title string, run RunSettings, rows []PlanRow) (Card, error) {
	return write(ctx, s, Owner(""), toCommand, func(t *tx) Card {
		t.checkRows(rows)
		t.mayReblock = true // followLinks spares the held cards
		epic := t.planEpic(title, run)
		children := t.children(epic)
		byRow := map[string]*Card{}
		for _, c := range children {
			byRow[cmp.Or(c.Row, c.formerRow)] = c
		}

		listed := map[*Card]bool{}
		for rank, row := range rows {
			if byRow[row.Key] == nil {
				byRow[row.Key] = t.draft(NewCard{})
				byRow[row.Key].ParentID = epic.ID
			}
			t.followRow(byRow[row.Key], row, rank)
			listed[byRow[row.Key]] = true
		}
		for i, c := range only(children, func(c *Card) bool { return !listed[c] }) {
			t.leaveOut(c, len(rows)+i)
		}
		for _, row := range rows {
			t.followLinks(byRow[row.Key], each(row.After, func(key string) *Card { return orBlank(byRow[key]) }))
		}
		t.settle()
		return *epic
	})
}

// checkRows refuses rows that repeat a key, name an unknown one or form a cycle.
func (t *tx) checkRows(rows []PlanRow) {
	after := map[string][]string{}
	for _, row := range rows {
		_, repeated := after[row.Key]
		t.need(row.Key != "" && !repeated, fault.Invalid, "the plan's row %q has no key of its own", row.Title)
		after[row.Key] = row.After
	}
	cleared := map[string]bool{} // false while it is being visited
	var visit func(key string)
	visit = func(key string) {
		if done, seen := cleared[key]; seen {
			t.need(done, fault.Invalid, "the plan's row %q waits for itself", key)
			return
		}
		_, known := after[key]
		t.need(known, fault.Invalid, "the plan has no row %q", key)
		cleared[key] = false
		for _, earlier := range after[key] {
			visit(earlier)
		}
		cleared[key] = true
	}
	for _, row := range rows {
		visit(row.Key)
	}
}

func (t *tx) planEpic(title string, run RunSettings) *Card {
	t.filled("plan's path", run.Plan)
	epic := first(only(t.runs(), func(c *Card) bool { return c.Run.Plan == run.Plan }))
	switch {
	case epic == nil:
		epic = t.draft(NewCard{Kind: KindEpic})
		epic.Rank = t.nextRank(0)
	case isCancelled(epic):
		t.restore(epic)
	case epic.Status == StatusDoing:
		run.Target = cmp.Or(run.Target, epic.Run.Target)
		if len(run.Gate) == 0 {
			run.Gate = epic.Run.Gate
		}
	}
	epic.Title = cmp.Or(oneLine(title), oneLine(run.Plan))
	t.approve(epic, run)
	return epic
}

func (t *tx) followRow(c *Card, row PlanRow, rank int) {
	if isCancelled(c) && (c.formerRow != "" || row.Done) {
		t.restoreRow(c)
	}
	if c.ticked && !row.Done {
		t.setStatus(c, StatusPlanned, "")
	}

	old := *c
	c.Row, c.formerRow, c.Rank = row.Key, "", rank
	c.AcceptCmd = nil
	if row.Accept != "" {
		c.AcceptCmd = &row.Accept
	}
	if !c.started() || c.ticked {
		c.Title, c.Desc, c.Job = cmp.Or(oneLine(row.Title), oneLine(row.Key)), row.Desc, row.Job
		c.Paths, c.Blocked = append([]string{}, row.Paths...), row.Blocked
	}
	if row.Done && !c.container() && c.Status.waiting() {
		t.withdraw(c, func(*Request) bool { return true })
		c.Status, c.Paused, c.Parked, c.ticked = StatusDone, "", "", true
	}
	if !reflect.DeepEqual(old, *c) {
		t.save(c)
	}
}

func (t *tx) restoreRow(c *Card) {
	cascade := c.CascadeID
	for _, under := range t.subtree(c) {
		if under.CascadeID == cascade {
			t.uncancel(under)
		}
	}
}

// leaveOut deals with a card of the epic that no row lists. A held one is left
// to finish.
func (t *tx) leaveOut(c *Card, rank int) {
	if c.Row != "" && c.weight().Held == 0 {
		c.Row, c.formerRow = "", c.Row
		t.cancel(c, t.subtree(c), func(c *Card) { t.note(c, "its row was taken out of the plan") })
		t.detach(c)
	} else if c.Rank == rank {
		return
	}
	c.Rank = rank
	t.save(c)
}

// followLinks makes c wait for exactly the cards in after. A held card gains no
// link and keeps none that is open, since that would stop it from finishing.
func (t *tx) followLinks(c *Card, after []*Card) {
	held, wanted := c.weight().Held > 0, map[*Card]bool{}
	for _, blocker := range after {
		wanted[blocker] = !held || slices.Contains(c.BlockedBy, blocker.ID) && !blocker.open()
	}
	for _, blocker := range t.among(c.BlockedBy) {
		if !wanted[blocker] {
			t.unlink(blocker, c)
		}
		delete(wanted, blocker)
	}
	for _, blocker := range after {
		if wanted[blocker] {
			t.link(blocker, c)
			delete(wanted, blocker)
		}
	}
}
