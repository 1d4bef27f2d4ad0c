package board

import (
	"database/sql"
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/testkit"
)

func TestImportGivesTheReferenceReport(t *testing.T) {
	dir, f := testkit.Reference(t, "kb"), newFixture(t)
	var want struct {
		Report ImportReport
		Second ImportReport `json:"second_report"`
		Cards  []struct {
			Source                            string   `json:"source_id"`
			BlockedBy                         []string `json:"blocked_by"`
			Project, Title, Desc, Due, Effort string
			Status                            Status
			Prio                              int
			Labels, Comments                  []string
			Checklist                         []Check
			Blocked                           bool
		}
	}
	f.ok(json.Unmarshal(must(os.ReadFile(filepath.Join(dir, "expected.json"))), &want))
	for _, report := range []ImportReport{want.Report, want.Second} {
		got := must(f.Import(f.ctx, dir, "shop"))
		report.Skipped[0].Reason = got.Skipped[0].Reason // its wording is free
		equal(t, got, report)
	}
	for _, w := range want.Cards {
		d := must(f.Detail(f.ctx, w.Source))
		c := d.Card
		equal(t, []any{c.Unassigned, c.Title, c.Desc, c.Status, c.Prio, c.Due, c.Effort, c.Labels, c.Checklist, c.Blocked},
			[]any{w.Project == "", w.Title, w.Desc, w.Status, w.Prio, w.Due, w.Effort, w.Labels, w.Checklist, w.Blocked})
		equal(t, each(d.Comments, func(m Comment) string { return m.Body }), w.Comments)
		equal(t, each(c.BlockedBy, func(id ID) string { return f.get(id.String()).Key }), w.BlockedBy)
	}
}

func TestImportFollowsItsSource(t *testing.T) {
	dir, f := t.TempDir(), newFixture(t)
	f.refused(fault.NotFound, errOf(f.Import(f.ctx, dir)))
	kb := must(sql.Open("sqlite3", filepath.Join(dir, kbFile)+"?_journal_mode=WAL"))
	defer func() { f.ok(kb.Close()) }()
	must(kb.Exec(`CREATE TABLE meta (k, v); INSERT INTO meta VALUES ('schema_version', '10');
		CREATE TABLE tasks (id, title, status, tags, user DEFAULT 'default', seq DEFAULT 0, emoji DEFAULT '', "desc" DEFAULT '',
			blocked DEFAULT 0, prio DEFAULT 9, due DEFAULT '', effort DEFAULT '', checks DEFAULT 'null', created_at DEFAULT '', moved_at DEFAULT '');
		CREATE TABLE comments (scope, id, task_id, author, body, created_at);
		CREATE TABLE tombstones (scope, task_id, reason);
		CREATE TABLE task_links (scope, blocker_id, blocked_id);
		INSERT INTO tasks (id, title, status, tags) VALUES ('a', 'Same', 'doing', '["project::p"]'), ('b', 'Same', 'todo', '["project::p"]'),
			('c', 'Dropped', 'cancelled', '["project::p"]'), ('d', 'Other', 'todo', '["project::q"]');
		INSERT INTO comments VALUES ('default', 1, 'a', 'agent', 'hello', '');
		INSERT INTO task_links VALUES ('default', 'a', 'b'), ('default', 'a', 'd')`))
	f.refused(CodeImportSchema, errOf(f.Import(f.ctx, dir)))
	must(kb.Exec(`UPDATE meta SET v = '11'`))
	counts := func(projects ...string) []int {
		r := must(f.Import(f.ctx, dir, projects...))
		return []int{r.Imported, r.Updated, r.Unassigned, r.Comments, r.Links, len(r.Skipped)}
	}
	equal(t, counts("p"), []int{4, 0, 1, 1, 1, 0})
	equal(t, counts("p"), []int{0, 0, 0, 0, 0, 0})
	f.refused(CodeReadOnly, errOf(f.AddComment(f.ctx, owner, "d", "hello")))

	must(f.Edit(f.ctx, owner, "b", Patch{Title: new("Mine")}))
	f.ok(f.Unlink(f.ctx, owner, "a", "b"))
	must(f.Purge(f.ctx, owner))
	f.launch("a", "b1", Lane{})
	must(kb.Exec(`UPDATE tasks SET prio = 1`))
	equal(t, counts("p", "q"), []int{0, 2, 0, 0, 1, 1}) // the held card is skipped
	equal(t, []any{f.get("b").Title, f.get("b").Prio, f.get("b").BlockedBy}, []any{"Mine", 1, []ID{}})
	f.refused(fault.NotFound, errOf(f.Card(f.ctx, "c")))

	linked := t.TempDir()
	f.ok(os.Symlink(filepath.Join(dir, kbFile), filepath.Join(linked, kbFile)))
	f.refused(fault.Invalid, errOf(f.Import(f.ctx, linked)))
	var writes byte
	f.refused(CodeImportBusy, errOf(steadyKB(func() (map[string][]byte, error) {
		writes++
		return map[string][]byte{kbFile: {writes}}, nil
	})))
}
