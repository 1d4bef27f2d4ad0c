package delegation

import (
	"cmp"
	"context"
	"time"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/sys/sqlite"
	"github.com/overstory-go/overstory/internal/toolkit/omo"
)

// Schema is the table of what is known of an agent as a delegate.
var Schema = sqlite.Schema{Owner: "delegates", Steps: []string{`CREATE TABLE delegates (
	agent TEXT PRIMARY KEY,
	task  TEXT NOT NULL,
	lead  TEXT NOT NULL, -- the address that hears of it
	name  TEXT NOT NULL, -- what the lead calls it
	team  TEXT NOT NULL,
	tools TEXT NOT NULL
)`, `
ALTER TABLE delegates ADD COLUMN depth INTEGER NOT NULL DEFAULT 1;
ALTER TABLE delegates ADD COLUMN reach TEXT NOT NULL DEFAULT 'null';
ALTER TABLE delegates ADD COLUMN outlives INTEGER NOT NULL DEFAULT 1;
ALTER TABLE delegates ADD COLUMN parallel INTEGER NOT NULL DEFAULT 0;
ALTER TABLE delegates ADD COLUMN queued TEXT NOT NULL DEFAULT 'null';
ALTER TABLE delegates ADD COLUMN deadline TEXT;
ALTER TABLE delegates ADD COLUMN why TEXT NOT NULL DEFAULT '';`}}

type delegate struct {
	agent, task, lead, name, team string
	tools                         omo.Tools

	depth    int       // 1 if its lead is no delegate
	reach    omo.Reach // what it may hand on
	outlives bool      // the session that has started it
	parallel int       // how many of its team may be in a turn; 0 is all
	queued   *means    // set while it waits for its first turn, and is not an agent yet

	deadline time.Time // when it is to be dismissed, if that is set and has yet to be done
	why      string
}

// means is what runs as a delegate.
type means struct{ Role, Runtime, Model, Reasoning, Target string }

const columns = `agent, task, lead, name, team, tools, depth, reach, outlives, parallel, queued, deadline, why`

func (d *delegate) fields() []any {
	return []any{
		&d.agent, &d.task, &d.lead, &d.name, &d.team, sqlite.JSON(&d.tools),
		&d.depth, sqlite.JSON(&d.reach), &d.outlives, &d.parallel, sqlite.JSON(&d.queued), sqlite.Time(&d.deadline), &d.why,
	}
}

// delegates returns those that match, the newest first.
func (s *Service) delegates(ctx context.Context, where string, args ...any) ([]delegate, error) {
	return sqlite.All(ctx, s.DB, func(row sqlite.Row) (d delegate, err error) {
		err = row.Scan(d.fields()...)
		return d, err
	}, `SELECT `+columns+` FROM delegates WHERE `+where+` ORDER BY rowid DESC`, args...)
}

// delegateOf returns what is known of an agent as a delegate. A name can be used
// again, so the task has to match too.
func (s *Service) delegateOf(ctx context.Context, a agents.Agent) (delegate, bool, error) {
	all, err := s.delegates(ctx, `agent = ? AND task = ?`, a.Name, a.Task)
	if len(all) == 0 {
		return delegate{}, false, err
	}
	return all[0], true, nil
}

// findDelegate takes a task's id, an agent's name or the lead's own name for it.
// A lead's own come before those of others.
func (s *Service) findDelegate(ctx context.Context, lead, ref, team string) (delegate, error) {
	all, err := s.delegates(ctx, `? IN (task, agent, name) AND ? IN ('', team)`, ref, team)
	for _, d := range all {
		if d.lead == lead {
			return d, nil
		}
	}
	if len(all) == 0 {
		return delegate{}, cmp.Or(err, error(fault.New(fault.NotFound, "no task is called %q", ref).Hint("give the task_id that the task tool returned")))
	}
	return all[0], nil
}
