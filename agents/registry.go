package agents

import (
	"context"
	"errors"
	"strings"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/sys/proc"
	"github.com/overstory-go/overstory/internal/sys/sqlite"
)

var schema = sqlite.Schema{Owner: "agents", Steps: []string{`
CREATE TABLE agents (
	name TEXT PRIMARY KEY, session TEXT NOT NULL, role TEXT NOT NULL, persistent INTEGER NOT NULL, read_only INTEGER NOT NULL,
	parent TEXT NOT NULL, depth INTEGER NOT NULL, run TEXT NOT NULL,
	task TEXT NOT NULL, spec TEXT NOT NULL, note TEXT NOT NULL, files TEXT NOT NULL, done INTEGER NOT NULL,
	worktree TEXT NOT NULL, branch TEXT NOT NULL, target TEXT NOT NULL, cleared INTEGER NOT NULL, landed TEXT NOT NULL, merge_mark TEXT NOT NULL,
	runtime TEXT NOT NULL, model TEXT NOT NULL, command TEXT NOT NULL, yolo INTEGER NOT NULL, guarded INTEGER NOT NULL,
	site TEXT NOT NULL, node TEXT NOT NULL, tmux TEXT NOT NULL, pid INTEGER NOT NULL, launches INTEGER NOT NULL,
	conversation TEXT NOT NULL, transcript TEXT NOT NULL, endpoint TEXT NOT NULL,
	phase TEXT NOT NULL, detail TEXT NOT NULL, exit_code INTEGER NOT NULL,
	started_at TEXT, launched_at TEXT, phase_at TEXT, active_at TEXT,
	reminders INTEGER NOT NULL, nudges INTEGER NOT NULL, nudged_at TEXT
);
CREATE INDEX agents_running ON agents (started_at) WHERE ` + running + `;
CREATE INDEX agents_present ON agents (started_at) WHERE NOT cleared;
CREATE INDEX agents_by_branch ON agents (branch);`, `
ALTER TABLE agents ADD COLUMN ending TEXT NOT NULL DEFAULT '';
ALTER TABLE agents ADD COLUMN last_words TEXT NOT NULL DEFAULT '';
ALTER TABLE agents ADD COLUMN answered_at TEXT;
ALTER TABLE agents ADD COLUMN failures INTEGER NOT NULL DEFAULT 0;
ALTER TABLE agents ADD COLUMN restarts INTEGER NOT NULL DEFAULT 0;
ALTER TABLE agents ADD COLUMN work_seen TEXT NOT NULL DEFAULT '';`, `
ALTER TABLE agents ADD COLUMN goals TEXT NOT NULL DEFAULT 'null';`, `
ALTER TABLE agents ADD COLUMN reasoning TEXT NOT NULL DEFAULT '';
ALTER TABLE agents ADD COLUMN context_size INTEGER NOT NULL DEFAULT 0;`, `
ALTER TABLE agents ADD COLUMN refusal TEXT NOT NULL DEFAULT '';`}}

const running = `phase NOT IN ('finished', 'stopped', 'exited', 'dead', 'suspended', 'inherited')`

const columns = `name, session, role, persistent, read_only, parent, depth, run, task, spec, note, files, done,
	worktree, branch, target, cleared, landed, merge_mark, runtime, model, command, yolo, guarded, site, node, tmux, pid, launches,
	conversation, transcript, endpoint, phase, detail, exit_code,
	started_at, launched_at, phase_at, active_at, reminders, nudges, nudged_at,
	ending, last_words, answered_at, failures, restarts, work_seen, goals, reasoning, context_size, refusal`

func (a *Agent) columns() []any {
	return []any{
		&a.Name, &a.Session, &a.Role, &a.Persistent, &a.ReadOnly, &a.Parent, &a.Depth, &a.Run, &a.Task, &a.Spec, &a.Note, sqlite.JSON(&a.Files), &a.Done,
		&a.Worktree, &a.Branch, &a.Target, &a.Cleared, &a.Landed, &a.MergeMark, &a.Runtime, &a.Model, &a.Command, &a.Yolo, &a.Guarded, &a.On, &a.Node, &a.Tmux, &a.PID, &a.Launches,
		&a.Conversation, &a.Transcript, &a.Endpoint, &a.Phase, &a.Detail, &a.ExitCode,
		sqlite.Time(&a.StartedAt), sqlite.Time(&a.LaunchedAt), sqlite.Time(&a.PhaseAt), sqlite.Time(&a.ActiveAt), &a.Reminders, &a.Nudges, sqlite.Time(&a.NudgedAt),
		&a.Ending, &a.LastWords, sqlite.Time(&a.AnsweredAt), &a.Failures, &a.Restarts, &a.WorkSeen, sqlite.JSON(&a.Goals), &a.Reasoning, &a.ContextSize, &a.Refusal,
	}
}

// Registry is the record of a project's agents.
type Registry struct{ db *sqlite.DB }

// Open opens the registry in the SQLite database at path, creating it if need
// be.
func Open(ctx context.Context, path string) (*Registry, error) {
	db, err := sqlite.Open(ctx, path, schema)
	if err != nil {
		return nil, err
	}
	return &Registry{db}, nil
}

// Close closes the registry.
func (r *Registry) Close() error { return r.db.Close() }

// Add records an agent under a name that no running agent has. It replaces the
// record of one that has ended.
func (r *Registry) Add(ctx context.Context, a Agent) error {
	return r.db.Write(ctx, func(ctx context.Context) error {
		old, err := r.Get(ctx, a.Name)
		if err == nil && old.Running() {
			return fault.New(fault.Duplicate, "an agent named %s is already running", a.Name).
				Hint("pick another name").About(a.Name)
		}
		if err != nil && fault.CodeOf(err) != fault.NotFound {
			return err
		}
		return r.put(ctx, a)
	})
}

// Update applies change to an agent's record in one transaction, and returns
// the result. If change fails, nothing is written.
func (r *Registry) Update(ctx context.Context, name string, change func(*Agent) error) (a Agent, err error) {
	err = r.db.Write(ctx, func(ctx context.Context) error {
		if a, err = r.Get(ctx, name); err != nil {
			return err
		}
		if err := change(&a); err != nil {
			return err
		}
		return r.put(ctx, a)
	})
	return a, err
}

func (r *Registry) put(ctx context.Context, a Agent) error {
	a.Detail, a.Note, a.LastWords = proc.Redact(a.Detail), proc.Redact(a.Note), proc.Redact(a.LastWords)
	_, err := r.db.Exec(ctx, `REPLACE INTO agents (`+columns+`) VALUES (`+sqlite.Slots(columns)+`)`, a.columns()...)
	return err
}

// Remove forgets an agent.
func (r *Registry) Remove(ctx context.Context, name string) error {
	_, err := r.db.Exec(ctx, `DELETE FROM agents WHERE name = ?`, name)
	return err
}

// Get returns the named agent.
func (r *Registry) Get(ctx context.Context, name string) (Agent, error) {
	a, err := sqlite.One(ctx, r.db, scan, `SELECT `+columns+` FROM agents WHERE name = ?`, name)
	if errors.Is(err, sqlite.ErrNoRow) {
		return a, fault.New(fault.NotFound, "there is no agent named %s", name).
			Hint("see who there is with: overstory status --all").About(name)
	}
	return a, err
}

// Filter narrows List. Zero fields match every agent.
type Filter struct {
	Running bool
	Present bool // its worktree has not been cleared
	Branch  string
	Run     string
}

// List returns the agents that match f, in the order in which they started.
func (r *Registry) List(ctx context.Context, f Filter) ([]Agent, error) {
	where, args := []string{`true`}, []any{}
	if f.Running {
		where = append(where, running)
	}
	if f.Present {
		where = append(where, `NOT cleared`)
	}
	if f.Branch != "" {
		where, args = append(where, `branch = ?`), append(args, f.Branch)
	}
	if f.Run != "" {
		where, args = append(where, `run = ?`), append(args, f.Run)
	}
	return sqlite.All(ctx, r.db, scan,
		`SELECT `+columns+` FROM agents WHERE `+strings.Join(where, " AND ")+` ORDER BY started_at, name`, args...)
}

func scan(row sqlite.Row) (a Agent, err error) {
	err = row.Scan(a.columns()...)
	return a, err
}
