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
	ID            ID     // its card; zero gives it a new one
	Key           string // what the row is known by; unique in its plan
	Title, Desc   string
	Paths         []string
	After         []string // the keys of the rows that must land first
	Accept        string
	Job           Job
	Done, Blocked bool
	// Keep leaves the card as it is, but for its key, its place and its links.
	Keep bool `json:"-"`
}

// ApprovePlan approves the epic of the plan run.Plan with run, and makes one if there
// is none. The file is the owner's word, so no rule on titles, sizes or approval
// refuses it.
func (s *Store) ApprovePlan(ctx context.Context, run RunSettings) (Card, error) {
	return write(ctx, s, Owner(""), toCommand, func(t *tx) Card { return *t.planEpic(run) })
}

// MovePlan records that an epic's plan is now at path.
func (s *Store) MovePlan(ctx context.Context, ref, path string) error {
	_, err := s.change(ctx, Owner(""), toCommand, ref, func(t *tx, epic *Card) {
		if t.need(epic.IsPlan(), fault.Invalid, "%s is not a plan", epic.ID); epic.IsPlan() {
			epic.Run.Plan = t.filled("plan's path", path)
			t.save(epic)
		}
	})
	return err
}

// SyncRows makes a plan's epic match rows, and returns the card of each. Work that has
// started or landed outlives any edit.
func (s *Store) SyncRows(ctx context.Context, ref, title string, rows []PlanRow) ([]ID, error) {
	return write(ctx, s, Owner(""), toCommand, func(t *tx) (ids []ID) {
		t.checkRows(rows)
		t.mayReblock = true // followLinks spares the held cards
		epic := t.writable(ref)
		if title = oneLine(title); epic.Title != title {
			epic.Title = title
			t.save(epic)
		}
		children := t.children(epic)

		byRow, listed := map[string]*Card{}, map[*Card]bool{}
		for rank, row := range rows {
			c := t.card(row.ID)
			if c == nil {
				c, row.Keep = t.draft(NewCard{}), false
				c.ParentID = epic.ID
			}
			t.followRow(c, row, rank)
			byRow[row.Key], listed[c], ids = c, true, append(ids, c.ID)
		}
		for i, c := range only(children, func(c *Card) bool { return !listed[c] }) {
			t.leaveOut(c, len(rows)+i)
		}
		for _, row := range rows {
			t.followLinks(byRow[row.Key], each(row.After, func(key string) *Card { return orBlank(byRow[key]) }))
		}
		return ids
	})
}

// RowsOfCards returns a plan's rows as its cards have them, and those that were taken
// out of it.
func (s *Store) RowsOfCards(ctx context.Context, ref string) (listed, removed []PlanRow, err error) {
	listed, err = view(ctx, s, func(t *tx) (listed []PlanRow) {
		for _, c := range t.children(t.resolve(ref)) {
			row := PlanRow{
				ID: c.ID, Key: keyOfRow(cmp.Or(c.Row, c.formerRow)), Title: c.Title, Desc: c.Desc, Paths: c.Paths, Job: c.Job,
				After: each(t.among(c.BlockedBy), (*Card).PlanKey), Accept: *cmp.Or(c.AcceptCmd, new("")), Done: c.ticked, Blocked: c.Blocked,
			}
			if c.Row != "" {
				listed = append(listed, row)
			} else if c.formerRow != "" {
				removed = append(removed, row)
			}
		}
		return listed
	})
	return listed, removed, err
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

func (t *tx) planEpic(run RunSettings) *Card {
	t.filled("plan's path", run.Plan)
	epic := first(only(t.runs(), func(c *Card) bool { return c.Run.Plan == run.Plan }))
	switch {
	case epic == nil:
		epic = t.draft(NewCard{Kind: KindEpic, Title: oneLine(run.Plan)})
		epic.Rank = t.nextRank(0)
	case isCancelled(epic):
		t.restore(epic)
	case epic.Status == StatusDoing:
		run.Target = cmp.Or(run.Target, epic.Run.Target)
		if len(run.Gate) == 0 {
			run.Gate = epic.Run.Gate
		}
	}
	t.approve(epic, run)
	return epic
}

func (t *tx) followRow(c *Card, row PlanRow, rank int) {
	if isCancelled(c) && (c.formerRow != "" || row.Done && !row.Keep) {
		t.restoreRow(c)
	}
	if c.ticked && !row.Done && !row.Keep {
		t.setStatus(c, StatusPlanned, "")
	}

	old := *c
	c.Row, c.formerRow, c.Rank = row.Key, "", rank
	if !row.Keep {
		t.copyRow(c, row)
	}
	if !reflect.DeepEqual(old, *c) {
		t.save(c)
	}
}

// copyRow gives c what its row says. Why it was parked holds no longer.
func (t *tx) copyRow(c *Card, row PlanRow) {
	c.AcceptCmd, c.Job.ChangesTests, c.Job.Issue = nil, row.Job.ChangesTests, row.Job.Issue // terms of landing hold for begun work too
	if row.Accept != "" {
		c.AcceptCmd = &row.Accept
	}
	if !c.started() || c.ticked {
		c.Title, c.Desc, c.Job = cmp.Or(oneLine(row.Title), oneLine(row.Key)), row.Desc, row.Job
		c.Paths, c.Blocked = t.withGrants(c, row.Paths), row.Blocked
	}
	if c.Parked != "" {
		t.pause(c, false)
	}
	if row.Done && !c.container() && c.Status.waiting() {
		t.withdraw(c, func(*Request) bool { return true })
		c.Status, c.Paused, c.ticked = StatusDone, "", true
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
