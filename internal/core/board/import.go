package board

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/sys/sqlite"
)

// ImportReport is what an import did.
type ImportReport struct {
	Imported   int          `json:"imported"`
	Updated    int          `json:"updated"`
	Unassigned int          `json:"unassigned"` // of those imported
	Comments   int          `json:"comments"`
	Links      int          `json:"links"`
	Skipped    []ImportSkip `json:"skipped"`
}

// ImportSkip is a source task that was left alone. The next import tries it again.
type ImportSkip struct {
	ID     string `json:"id"`
	Reason string `json:"reason"`
}

// imported is a source task as the last import saw it.
type imported struct {
	card        ID
	Patch       Patch
	Blocked     bool
	Status      string
	LastComment int64
	Blockers    []string // whose links were made, so that an unlink here stands
}

// Import copies the board of the kb app in the folder src, in one transaction
// and without touching it. Its tasks become confirmed subtasks at the root,
// keyed by their ids: in the project if tagged with one of projects, and
// otherwise unassigned. Importing again applies only what changed at the
// source, and never brings back a purged card.
func (s *Store) Import(ctx context.Context, src string, projects ...string) (ImportReport, error) {
	kb, err := readKB(src)
	if err != nil {
		return ImportReport{}, err
	}
	return write(ctx, s, Program(), toCommand, func(t *tx) ImportReport {
		report := ImportReport{Skipped: []ImportSkip{}}
		try := func(id, what string, fn func(*tx)) {
			before := report
			if err := s.do(t.ctx, Program(), toCommand, fn); !fault.Refused(err) {
				t.fail(err)
			} else {
				report = before
				report.Skipped = append(report.Skipped, ImportSkip{id, fmt.Sprintf("%s: %v", what, err)})
			}
		}
		for _, task := range kb.tasks {
			try(task.id, fmt.Sprintf("%q", task.title), func(t *tx) { t.importTask(task, kb.comments[task.id], projects, &report) })
		}
		for _, link := range kb.links {
			try(link[1], "its link from "+link[0], func(t *tx) { t.importLink(link[0], link[1], &report) })
		}
		return report
	})
}

func (t *tx) lastImport(source string) imported {
	return first(all(t, func(row sqlite.Row) (seen imported, err error) {
		err = row.Scan(&seen.card, sqlite.JSON(&seen))
		return seen, err
	}, `SELECT card, seen FROM imported WHERE source = ?`, source))
}

func (t *tx) saveImport(source string, seen imported) {
	t.exec(`REPLACE INTO imported VALUES (?, ?, ?)`, source, seen.card, sqlite.JSON(&seen))
}

// kbPatch returns a task's fields, and the project that it is tagged with.
func (t *tx) kbPatch(task kbTask) (p Patch, project string) {
	var tags []string
	var checks []Check
	t.need(json.Unmarshal([]byte(task.tags), &tags) == nil && json.Unmarshal([]byte(task.checks), &checks) == nil,
		fault.Invalid, "its tags or checks are not valid JSON")
	t.need(slices.Contains([]Status{StatusTodo, StatusDoing, StatusDone, StatusCancelled}, Status(task.status)),
		fault.Invalid, "the status %q is unknown", task.status)
	if task.prio < PrioHigh || task.prio > PrioLow {
		task.prio = PrioDefault
	}
	isProject := func(tag string) bool { return strings.HasPrefix(tag, "project::") }
	p = Patch{
		Title: new(strings.TrimSpace(task.emoji + " " + task.title)), Desc: &task.desc,
		Prio: &task.prio, Due: &task.due, Effort: new(cmp.Or(task.effort, DefaultEffort)),
		Labels:    new(only(tags, func(tag string) bool { return !isProject(tag) && !strings.HasPrefix(tag, "link::") })),
		Checklist: new(only(checks, func(item Check) bool { return strings.TrimSpace(item.Text) != "" })),
	}
	t.validate(p.appliedTo(Card{Kind: KindSubtask}))
	return p, strings.TrimPrefix(first(only(tags, isProject)), "project::")
}

// since returns the fields of p that differ from old's.
func (p Patch) since(old Patch) Patch {
	return Patch{
		Title: differing(p.Title, old.Title), Desc: differing(p.Desc, old.Desc), Prio: differing(p.Prio, old.Prio),
		Due: differing(p.Due, old.Due), Effort: differing(p.Effort, old.Effort),
		Labels: differing(p.Labels, old.Labels), Checklist: differing(p.Checklist, old.Checklist),
	}
}

func differing[T any](now, old *T) *T {
	if reflect.DeepEqual(now, old) {
		return nil
	}
	return now
}

func (t *tx) importTask(task kbTask, comments []kbComment, projects []string, report *ImportReport) {
	seen := t.lastImport(task.id)
	c, fresh := t.card(seen.card), seen.card == 0
	if c == nil && !fresh { // purged
		return
	}
	fields, project := t.kbPatch(task)
	mapped, patch, moved := slices.Contains(projects, project), fields.since(seen.Patch), task.status != seen.Status
	patch.Blocked = differing(&task.blocked, &seen.Blocked)
	switch {
	case fresh:
		c = patch.appliedTo(*t.draft(NewCard{Key: task.id}))
		c.Unassigned, c.Status, c.CreatedAt = !mapped, StatusTodo, t.kbTime(task.created)
		t.create(c, nil)
		report.Imported++
		report.Unassigned += one(c.Unassigned)
	case patch != Patch{} || moved || c.Unassigned && mapped:
		t.is(c, !isHeld(c) && (!isCancelled(c) || seen.Status == string(StatusCancelled)), "update")
		if c.Unassigned && mapped {
			t.assign(c)
		}
		*c = *patch.appliedTo(*c)
		t.save(c)
		report.Updated++
	}
	for _, m := range only(comments, func(m kbComment) bool { return m.id > seen.LastComment }) {
		t.comment(c, Comment{Author: AuthorProgram, Body: m.author + " wrote: " + m.body, Automatic: true, CreatedAt: t.kbTime(m.created)})
		seen.LastComment = m.id
		report.Comments++
	}
	if moved {
		t.importStatus(c, task)
	}
	if fresh {
		c.MovedAt = t.kbTime(task.moved)
		t.save(c)
	}
	t.saveImport(task.id, imported{c.ID, fields, task.blocked, task.status, seen.LastComment, seen.Blockers})
}

func (t *tx) importStatus(c *Card, task kbTask) {
	to := Status(task.status)
	if to == StatusDoing {
		to = StatusTodo
		t.note(c, "was in progress in kb")
	}
	if to == c.Status {
		return
	}
	t.subtask(c, "set the status of")
	t.is(c, !isCancelled(c) && !c.Landed() && (c.Status != StatusDone || to == StatusTodo), "change the status of")
	if to != StatusCancelled {
		t.setStatus(c, to, "")
	} else if t.cancel(c, []*Card{c}, func(*Card) {}); task.reason != "" {
		t.note(c, "cancelled: "+task.reason)
	}
	if to.Finished() {
		t.comment(c, Comment{Author: AuthorProgram, Body: "imported from kb", Automatic: true, Close: true})
	}
}

func (t *tx) importLink(from, to string, report *ImportReport) {
	seen := t.lastImport(to)
	blocker, blocked := t.card(t.lastImport(from).card), t.card(seen.card)
	if blocker == nil || blocked == nil || blocker.Unassigned || blocked.Unassigned || slices.Contains(seen.Blockers, from) {
		return
	}
	if !slices.Contains(blocked.BlockedBy, blocker.ID) {
		t.is(blocked, !isHeld(blocked), "link")
		t.linkable(blocker, blocked)
		t.link(blocker, blocked)
		report.Links++
	}
	seen.Blockers = append(seen.Blockers, from)
	t.saveImport(to, seen)
}
