package released

import (
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/overstory-go/overstory/internal/testkit"
)

// releasedFormat is the number by which the release tells a database that it
// can open.
const releasedFormat = 1

func TestTheDatabasesKeepTheirTablesOwnersAndFormat(t *testing.T) {
	t.Parallel()
	stored := openStored(t)
	released := stored.readSchema()
	equal(t, "the format of the stored project", released.format, releasedFormat)
	stored.run("overstory status")
	opened := stored.readSchema()

	fresh := newWorld(t)
	fresh.firstCommit()
	fresh.runAll(`
		overstory init --gate true
		overstory status`)
	today := fresh.readSchema()

	for _, part := range missing(released.parts, today.parts) {
		t.Errorf("a new project lacks this, which was released: %s", part)
	}
	for _, part := range missing(today.parts, opened.parts) {
		t.Errorf("the stored project lacks this, so it needs a step of its own: %s", part)
	}
	// The release refuses a file in which one of its owners has had more steps. A
	// higher format makes it do so before it writes, and is not needed otherwise.
	migrated := len(missing(released.steps, today.steps)) > 0
	grown := len(missing(today.parts, released.parts)) > 0
	switch {
	case migrated && today.format <= releasedFormat:
		t.Errorf("the format is %d, although the steps were %q and are %q", today.format, released.steps, today.steps)
	case !migrated && !grown:
		equal(t, "the format", today.format, releasedFormat)
	}
}

// schema describes a project's two databases.
type schema struct {
	format int      // the lower of the two
	parts  []string // the owners, columns, indexes and triggers
	steps  []string // how many each owner has had
}

func (w *world) readSchema() schema {
	var s schema
	var formats []int
	for _, name := range []string{"board.db", "mail.db"} {
		db := openDatabase(w.T, filepath.Join(w.Dir, ".git", "overstory", name))
		format, err := strconv.Atoi(column(w.T, db, `PRAGMA user_version`)[0])
		testkit.Must(w.T, err)
		formats = append(formats, format)
		s.steps = append(s.steps, column(w.T, db, `SELECT owner || ' ' || applied FROM migrations`)...)
		for _, part := range column(w.T, db, `
			SELECT 'owner ' || owner FROM migrations
			UNION ALL
			SELECT format('column %s.%s %s, not null %d, default %s, key %d', t.name, c.name, c.type, c."notnull", c.dflt_value, c.pk)
			FROM sqlite_schema t, pragma_table_info(t.name) c WHERE t.type = 'table'
			UNION ALL
			SELECT coalesce(sql, 'index ' || name) FROM sqlite_schema WHERE type != 'table'`) {
			s.parts = append(s.parts, name+": "+strings.Join(strings.Fields(part), " "))
		}
		testkit.Must(w.T, db.Close())
	}
	s.format = slices.Min(formats)
	return s
}
