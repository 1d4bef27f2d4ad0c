package legacy

import (
	"context"
	"slices"
	"time"

	"github.com/overstory-go/overstory/internal/core/event"
	"github.com/overstory-go/overstory/internal/sys/sqlite"
)

// HistorySchema is the tables of History.
var HistorySchema = sqlite.Schema{Owner: "import", Steps: []string{`
CREATE TABLE imports (backup TEXT PRIMARY KEY);
CREATE TABLE imported_runs (id TEXT PRIMARY KEY, status TEXT NOT NULL, started_at TEXT, completed_at TEXT, agents TEXT NOT NULL);
CREATE TABLE imported_sittings (sitting TEXT PRIMARY KEY)`,
}}

// History is what was imported and has no place in our own stores. Our runs are
// epics, and our sessions are read off the log. That tool's are neither.
type History struct{ DB *sqlite.DB }

// AddImport records that the backup of that name has been imported.
func (h History) AddImport(ctx context.Context, backup string) error {
	_, err := h.DB.Exec(ctx, `INSERT INTO imports VALUES (?)`, backup)
	return err
}

// Imports returns the names of the backups that have been imported.
func (h History) Imports(ctx context.Context) ([]string, error) {
	return sqlite.All(ctx, h.DB, sqlite.Value[string], `SELECT backup FROM imports`)
}

// ImportedRun is a run, and the names of its agents.
type ImportedRun struct {
	Run
	Agents []string
}

// AddRun keeps a run, unless it is there.
func (h History) AddRun(ctx context.Context, r ImportedRun) error {
	_, err := h.DB.Exec(ctx, `INSERT OR IGNORE INTO imported_runs VALUES (?, ?, ?, ?, ?)`,
		r.ID, r.Status, sqlite.Time(&r.StartedAt), sqlite.Time(&r.CompletedAt), sqlite.JSON(r.Agents))
	return err
}

// Runs returns the imported runs, oldest first.
func (h History) Runs(ctx context.Context) ([]ImportedRun, error) {
	return sqlite.All(ctx, h.DB, func(row sqlite.Row) (r ImportedRun, err error) {
		err = row.Scan(&r.ID, &r.Status, sqlite.Time(&r.StartedAt), sqlite.Time(&r.CompletedAt), sqlite.JSON(&r.Agents))
		return r, err
	}, `SELECT id, status, started_at, completed_at, agents FROM imported_runs ORDER BY started_at`)
}

// CompleteRun ends a run, and reports whether it was an imported one.
func (h History) CompleteRun(ctx context.Context, id string, at time.Time) (bool, error) {
	changed, err := h.DB.Exec(ctx, `UPDATE imported_runs SET status = 'completed', completed_at = ? WHERE id = ?`, sqlite.Time(&at), id)
	return changed > 0, err
}

// AddSession keeps a session, unless it is there.
func (h History) AddSession(ctx context.Context, s event.Session) error {
	_, err := h.DB.Exec(ctx, `INSERT OR IGNORE INTO imported_sittings VALUES (?)`, sqlite.JSON(s))
	return err
}

// Sessions returns the imported sessions that match f. They come before any event.
func (h History) Sessions(ctx context.Context, f event.Filter) ([]event.Session, error) {
	all, err := sqlite.All(ctx, h.DB, func(row sqlite.Row) (s event.Session, err error) {
		err = row.Scan(sqlite.JSON(&s))
		return s, err
	}, `SELECT sitting FROM imported_sittings WHERE ? = 0 AND ? IN ('', sitting ->> 'agentName') AND ? IN ('', sitting ->> 'taskId')
		AND ? IN ('', sitting ->> 'runId') ORDER BY sitting ->> 'startedAt'`, f.After, f.Agent, f.Task, f.Run)
	return slices.DeleteFunc(all, func(s event.Session) bool {
		return s.StartedAt.Before(f.Since) || !f.Until.IsZero() && s.StartedAt.After(f.Until)
	}), err
}
