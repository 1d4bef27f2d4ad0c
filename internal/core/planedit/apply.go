package planedit

import (
	"slices"

	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/core/plan"
)

// Block returns the rows of a run once the edits that are due at once have taken
// effect. Those only ever block a task.
func (k Known) Block(edits []Edit) []Row {
	rows := make([]Row, len(k.Tasks))
	for i := range k.Tasks {
		t := &k.Tasks[i]
		blocked := slices.ContainsFunc(edits, func(e Edit) bool { return e.Was == t && e.Due == AtOnce })
		rows[i] = t.Row
		rows[i].Blocked, rows[i].Keep = t.Blocked || blocked, !blocked
	}
	return rows
}

// Apply returns the rows of a run, in the file's order, once the edits that are due
// by then have taken effect. A row that needs a new card has no ID.
func Apply(edits []Edit, by Due) (rows []Row) {
	var unlisted []Row
	for _, e := range edits {
		listed, other := e.apply(by)
		if listed != nil {
			listed.Key, listed.Labelled, listed.After = e.Now.Key, e.Now.Labelled, e.Now.After
			rows = append(rows, *listed)
		}
		if other != nil {
			unlisted = append(unlisted, *other)
		}
	}
	keys := map[string]bool{}
	for _, row := range rows {
		keys[row.Key] = true
	}
	for i := range rows {
		rows[i].After = among(rows[i].After, keys) // Behind holds back those that wait for a row left out
	}
	for _, row := range unlisted {
		if keys[row.Key] && !row.Removed {
			row.Key = board.SpareRow(row.Key, row.ID)
		}
		row.After = nil
		rows = append(rows, row)
	}
	return rows
}

// apply returns the row that stands in the edit's place in the file, and the one that
// the run remembers apart from the file. Either may be nil.
func (e Edit) apply(by Due) (listed, unlisted *Row) {
	var was Row
	if e.Was != nil {
		was = e.Was.Row
	}
	kept, removed := was, was
	kept.Keep, removed.Removed = true, true
	due := by == OnRerun || e.Due != Unchanged && e.Due <= by
	if e.Was != nil && e.Was.landing() {
		due = false // it is too late for the task, and too early to say what its row then asks
	}
	switch {
	case !due && e.Was == nil:
		return nil, nil
	case !due && (e.Now == nil || was.Removed):
		return nil, &kept
	case !due:
		return &kept, nil
	case e.Now == nil:
		return nil, &removed
	case e.Was != nil && e.Was.finished() && !e.Now.open():
		kept.Removed = false
		return &kept, nil
	}
	row := was.reworded(*e.Now)
	if by == OnRerun || e.Due == OnWord {
		row.PlanRow = e.Now.PlanRow
	}
	if e.Again || e.byPlace && e.Was.Card.WorkedBy != "" { // it may be another task, which must not inherit that work
		row.ID = 0
		return &Row{PlanRow: row.PlanRow}, &removed
	}
	if e.Was != nil {
		row.ID, row.Removed, row.Former = was.ID, false, retitled(was, *e.Now)
	}
	return &row, nil
}

// Behind returns the waiting tasks that must not start while edits of other rows
// wait, since they are to come after those.
func Behind(edits []Edit, optimistic bool) (cards []board.ID) {
	var tasks []plan.Task
	states, held, leaving := map[string]plan.State{}, map[string]bool{}, map[string]bool{}
	for _, e := range edits {
		if e.Now == nil {
			leaving[e.Was.Key] = leaving[e.Was.Key] || e.Due == WhenStill && e.Why != ""
			continue
		}
		now := e.Now
		tasks = append(tasks, plan.Task{Key: now.Key, Files: now.Paths, After: now.After, Role: now.Job.Role, Issue: now.Job.Issue})
		underWay := e.Was != nil && (e.Was.started() || e.Was.finished() && e.Why == "")
		if underWay || !now.open() {
			states[now.Key] = plan.Landed // the board sees to those behind it
		} else {
			held[now.Key] = e.Why != ""
		}
	}
	verdicts := plan.NewSchedule(tasks, optimistic).Judge(func(key string) plan.State { return states[key] })
	for spread := true; spread; {
		spread = false
		for _, e := range edits {
			if e.Was == nil || e.Now == nil || held[e.Now.Key] || states[e.Now.Key] != plan.Waiting {
				continue
			}
			if len(among(verdicts[e.Now.Key].WaitsFor, held))+len(among(e.Was.After, leaving)) > 0 {
				held[e.Now.Key], spread, cards = true, true, append(cards, e.Was.ID)
			}
		}
	}
	return cards
}
