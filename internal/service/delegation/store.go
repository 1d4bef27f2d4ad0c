package delegation

import (
	"cmp"
	"context"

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
)`}}

type delegate struct {
	agent, task, lead, name, team string
	tools                         omo.Tools
}

// delegates returns those that match, the newest first.
func (s *Service) delegates(ctx context.Context, where string, args ...any) ([]delegate, error) {
	return sqlite.All(ctx, s.DB, func(row sqlite.Row) (d delegate, err error) {
		err = row.Scan(&d.agent, &d.task, &d.lead, &d.name, &d.team, sqlite.JSON(&d.tools))
		return d, err
	}, `SELECT agent, task, lead, name, team, tools FROM delegates WHERE `+where+` ORDER BY rowid DESC`, args...)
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

// CrewMembers returns the agents that have a place in a crew, and so a reason to be idle.
func (s *Service) CrewMembers(ctx context.Context) ([]string, error) {
	return sqlite.All(ctx, s.DB, sqlite.Value[string], `SELECT agent FROM delegates WHERE team != ''`)
}
