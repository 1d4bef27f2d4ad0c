package project

import (
	"context"
	"slices"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/core/event"
	"github.com/overstory-go/overstory/internal/sys/sqlite"
)

// Our runs are epics, and our sessions are read off the log. Those of the
// TypeScript overstory are neither, so they have tables of their own.
var importSchema = sqlite.Schema{Owner: "import", Steps: []string{`
CREATE TABLE imports (backup TEXT PRIMARY KEY);
CREATE TABLE imported_runs (id TEXT PRIMARY KEY, status TEXT NOT NULL, started_at TEXT, completed_at TEXT, agents TEXT NOT NULL);
CREATE TABLE imported_sittings (sitting TEXT PRIMARY KEY)`,
}}

func (p *Project) importedRuns(ctx context.Context, team []agents.Agent) ([]RunRecord, error) {
	return sqlite.All(ctx, p.db, func(row sqlite.Row) (r RunRecord, err error) {
		var names []string
		err = row.Scan(&r.ID, &r.Status, sqlite.Time(&r.StartedAt), sqlite.Time(&r.CompletedAt), sqlite.JSON(&names))
		r.Agents = slices.DeleteFunc(slices.Clone(team), func(a agents.Agent) bool { return !slices.Contains(names, a.Name) })
		return r, err
	}, `SELECT id, status, started_at, completed_at, agents FROM imported_runs ORDER BY started_at`)
}

func (p *Project) isImportedRun(ctx context.Context, id string) bool {
	is, _ := sqlite.One(ctx, p.db, sqlite.Value[bool], `SELECT count(*) FROM imported_runs WHERE id = ?`, id) // the next read fails too
	return is
}

// importedSittings returns those that match f. They come before any event.
func (p *Project) importedSittings(ctx context.Context, f event.Filter) ([]Sitting, error) {
	all, err := sqlite.All(ctx, p.db, func(row sqlite.Row) (s Sitting, err error) {
		err = row.Scan(sqlite.JSON(&s))
		return s, err
	}, `SELECT sitting FROM imported_sittings WHERE ? = 0 AND ? IN ('', sitting ->> 'agentName') AND ? IN ('', sitting ->> 'taskId')
		AND ? IN ('', sitting ->> 'runId') ORDER BY sitting ->> 'startedAt'`, f.After, f.Agent, f.Task, f.Run)
	return slices.DeleteFunc(all, func(s Sitting) bool {
		return s.StartedAt.Before(f.Since) || !f.Until.IsZero() && s.StartedAt.After(f.Until)
	}), err
}
