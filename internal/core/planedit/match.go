package planedit

import (
	"slices"

	"github.com/overstory-go/overstory/internal/base/text"
	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/core/plan"
)

// IsAnother reports whether p is another plan than k, and no edit of it: none of its
// tasks are k's or, under another title, at most half.
func (k Known) IsAnother(p plan.Plan) bool {
	titles, listed, shared := map[string]bool{}, 0, 0
	for _, task := range p.Tasks {
		titles[text.Summary(task.Title)] = true
	}
	for _, t := range k.Tasks {
		if t.Removed {
			continue
		}
		listed++
		if titles[text.Summary(t.Title)] || slices.ContainsFunc(t.Former, func(title string) bool { return titles[title] }) {
			shared++
		}
	}
	if k.Title != p.Title && k.Title != "" && p.Title != "" {
		return listed > 0 && 2*shared <= min(listed, len(p.Tasks))
	}
	return listed > 1 && shared == 0
}

// IsMovedTo reports whether p, which is in another file, is k: it has the same title,
// and most of k's tasks word for word.
func (k Known) IsMovedTo(p plan.Plan) bool {
	listed, same := 0, 0
	for _, e := range match(k, p) {
		if e.Was == nil || e.Was.Removed {
			continue
		}
		listed++
		if e.Now != nil && (sameWork(e.Was.Row, *e.Now) || e.Now.Done && e.Was.hasHadTitle(e.Now.Title)) {
			same++
		}
	}
	return k.Title == p.Title && 2*same > listed
}

// matcher pairs the rows of a file with the tasks of a run.
type matcher struct {
	tasks []Task
	edits []Edit // one for each row
	taken map[*Task]bool
}

// match returns an Edit, not yet judged, for each row of p in order, and then for
// each task that has no row. A task goes by its text before its label, so that to
// renumber rows neither repeats work nor skips any.
func match(k Known, p plan.Plan) []Edit {
	rows := rowsOf(p)
	m := matcher{tasks: k.Tasks, edits: make([]Edit, len(rows)), taken: map[*Task]bool{}}
	for i := range rows {
		m.edits[i].Now = &rows[i]
	}
	key := func(r Row) string { return r.Key }
	title := func(r Row) string { return text.Summary(r.Title) }
	another := k.IsAnother(p)
	for _, fits := range []func(Row, Row) bool{sameWork, func(was, now Row) bool { return was.hasHadTitle(now.Title) }} {
		m.pair(key, func(t Task, r Row) bool { return !t.Removed && !another && fits(t.Row, r) })
		m.pair(key, func(t Task, r Row) bool { return t.Removed && fits(t.Row, r) })
	}
	if !another {
		m.pair(title, func(t Task, r Row) bool { return !t.Removed && (!t.finished() || r.Done || sameWork(t.Row, r)) })
		m.pair(key, func(t Task, _ Row) bool { return !t.Removed })
		m.pair(key, func(t Task, _ Row) bool { return t.Card.WorkedBy == "" && !t.finished() })
		m.pairByPlace()
	}
	for i := range m.tasks {
		if !m.taken[&m.tasks[i]] {
			m.edits = append(m.edits, Edit{Was: &m.tasks[i]})
		}
	}
	for _, e := range m.edits {
		if e.Was != nil && e.Now != nil && e.Was.FalseTick && !e.Was.finished() {
			e.Now.FalseTick, e.Now.Done = e.Now.Done, false
		}
	}
	return m.edits
}

// pair gives each row that has no task the first free one that has the same name,
// and fits.
func (m *matcher) pair(name func(Row) string, fits func(Task, Row) bool) {
	named := map[string][]*Task{}
	for i := range m.tasks {
		if t := &m.tasks[i]; !m.taken[t] {
			named[name(t.Row)] = append(named[name(t.Row)], t)
		}
	}
	for i, e := range m.edits {
		if e.Was != nil {
			continue
		}
		candidates := named[name(*e.Now)]
		if j := slices.IndexFunc(candidates, func(t *Task) bool { return !m.taken[t] && fits(*t, *e.Now) }); j >= 0 {
			m.edits[i].Was, m.taken[candidates[j]] = candidates[j], true
		}
	}
}

// pairByPlace takes a row without a label for the rewording of the task whose place
// it has. Otherwise a task under way could be started again under its new words. One
// that was finished before the row appeared has only made room.
func (m *matcher) pairByPlace() {
	follower := map[*Task]*Task{}
	var last *Task
	for i := range m.tasks {
		if t := &m.tasks[i]; !t.Removed && (m.taken[t] || !t.finished() || t.Asked) {
			follower[last], last = t, t
		}
	}
	last = nil
	for i, e := range m.edits {
		next := follower[last]
		if e.Was == nil && next != nil && !m.taken[next] && !next.Labelled && !e.Now.Labelled {
			m.edits[i].Was, m.edits[i].byPlace, m.taken[next] = next, true, true
		}
		if m.edits[i].Was != nil {
			last = m.edits[i].Was
		}
	}
}

// Marks says, by key, which boxes of p to tick and which to clear. A tick goes only
// to an open row that still asks for the work that was done.
func (k Known) Marks(p plan.Plan) map[string]bool {
	marks := map[string]bool{}
	if k.IsAnother(p) {
		return marks
	}
	for _, e := range match(k, p) {
		switch {
		case e.Was == nil || e.Now == nil:
		case e.Now.FalseTick:
			marks[e.Now.Key] = false
		case e.Was.finished() && e.Now.open() && sameWork(e.Was.Row, *e.Now):
			marks[e.Now.Key] = true
		}
	}
	return marks
}

// Cleared returns the tasks that can have no false tick left, once p has its Marks.
func (k Known) Cleared(p plan.Plan) (cards []board.ID) {
	for _, e := range match(k, p) {
		if e.Was != nil && e.Was.FalseTick && (e.Now != nil || e.Was.finished()) {
			cards = append(cards, e.Was.ID)
		}
	}
	return cards
}

// LostItsTick reports whether the row is open, though its task is done and is not to
// be done again.
func (e Edit) LostItsTick() bool { return e.Now != nil && e.Now.open() && !e.IsWork() }

// IsIn reports whether another version of the plan has the row too.
func (e Edit) IsIn(p plan.Plan) bool {
	return slices.ContainsFunc(rowsOf(p), func(r Row) bool { return sameWork(r, *e.Now) })
}
