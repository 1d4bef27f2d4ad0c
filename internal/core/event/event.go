// Package event is the project's log of what happened. Every timeline that a
// person sees is a view of it. It holds none of the secrets in the environment of
// the process that writes to it.
package event

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/overstory-go/overstory/internal/sys/proc"
	"github.com/overstory-go/overstory/internal/sys/sqlite"
)

// Kind says what happened.
type Kind string

// What agents do.
const (
	Spawn        Kind = "spawn"
	SessionStart Kind = "session_start"
	SessionEnd   Kind = "session_end"
	TurnStart    Kind = "turn_start"
	TurnEnd      Kind = "turn_end"
	ToolStart    Kind = "tool_start"
	ToolEnd      Kind = "tool_end"
	Denied       Kind = "denied"
	MailSent     Kind = "mail_sent"
	MailReceived Kind = "mail_received"
	Nudged       Kind = "nudged"
	Suspended    Kind = "suspended"    // it was stopped at a budget
	Prompted     Kind = "prompted"     // its CLI asks the person for a permission
	PromptEnded  Kind = "prompt_ended" // it is past that prompt
	AskedOwner   Kind = "asked_owner"  // for files that only they can grant
)

// What becomes of tasks.
const (
	Done     Kind = "done"     // its agent has finished, and it waits to land
	Refused  Kind = "refused"  // its agent said so, and git did not bear that out
	Gating   Kind = "gating"   // the gate is running on it
	Tried    Kind = "tried"    // the gate has ended on it, and it still waits for the owner
	Landed   Kind = "landed"   // it is on the target, or had nothing to land
	Returned Kind = "returned" // it did not land, and went back to its agent
	Warning  Kind = "warning"  // it landed, with something that its owner should know
	Granted  Kind = "granted"  // it was given files that its agent asked for
	Proposed Kind = "proposed" // its pull request was opened, or has got a new commit
	Parked   Kind = "parked"
	Retried  Kind = "retried" // the owner has it go again
	Skipped  Kind = "skipped" // the owner has left it out
	Saved    Kind = "saved"   // work was put away under a ref
)

// What holds a landing up.
const (
	Resolving Kind = "resolving" // an agent is resolving its conflict
	Redoing   Kind = "redoing"   // it is being done again on the target's tip
	Reviewing Kind = "reviewing" // an agent is reading it
	Blocked   Kind = "blocked"   // it waits, through no fault of its own
)

// What happens at a model's provider.
const (
	Outage     Kind = "outage"      // it fails, or for another reason than before
	Recovered  Kind = "recovered"   // it answers again
	FailedOver Kind = "failed_over" // an agent has gone on with another runtime
)

// What happens to the program itself.
const (
	Failure Kind = "error"         // it could not do something
	Halt    Kind = "halt"          // every loop and run is to end
	Reset   Kind = "metrics_reset" // metrics count from here
	Edited  Kind = "edited"        // a run has taken in an edit of its plan, or new settings
	Paused  Kind = "paused"        // a run was stopped before it was over
	Budget  Kind = "budget"        // one is low, used up, or blind to something
)

// Level is how much an event matters.
type Level string

// The levels, from least to most.
const (
	Debug Level = "debug"
	Info  Level = "info"
	Warn  Level = "warn"
	Error Level = "error"
)

// Levels returns the levels, from least to most.
func Levels() []Level { return []Level{Debug, Info, Warn, Error} }

// Event is one line of the log.
type Event struct {
	ID    int64           `json:"id"`
	At    time.Time       `json:"createdAt"`
	Kind  Kind            `json:"eventType"`
	Level Level           `json:"level"`
	Agent string          `json:"agentName"`
	Task  string          `json:"taskId"`
	Run   string          `json:"runId"`
	Tool  string          `json:"toolName"`
	Text  string          `json:"text"`
	Data  json.RawMessage `json:"data"`
}

// MarshalJSON gives the task's id as beadId too.
func (e Event) MarshalJSON() ([]byte, error) {
	type fields Event
	return json.Marshal(struct {
		fields
		BeadID string `json:"beadId"`
	}{fields(e), e.Task})
}

func (e *Event) columns() []any {
	return []any{sqlite.Time(&e.At), &e.Kind, &e.Level, &e.Agent, &e.Task, &e.Run, &e.Tool, &e.Text, sqlite.JSON(&e.Data)}
}

func scan(row sqlite.Row) (e Event, err error) {
	err = row.Scan(append([]any{&e.ID}, e.columns()...)...)
	return e, err
}

const columns = `at, kind, level, agent, task, run, tool, text, data`

var schema = sqlite.Schema{Owner: "event", Steps: []string{`
CREATE TABLE events (
	id    INTEGER PRIMARY KEY AUTOINCREMENT,
	at    TEXT NOT NULL,
	kind  TEXT NOT NULL,
	level TEXT NOT NULL,
	agent TEXT NOT NULL,
	task  TEXT NOT NULL,
	run   TEXT NOT NULL,
	tool  TEXT NOT NULL,
	text  TEXT NOT NULL,
	data  TEXT NOT NULL
);
CREATE INDEX events_by_agent ON events (agent);
CREATE INDEX events_by_task ON events (task);`}}

// Log is the event log.
type Log struct {
	db  *sqlite.DB
	now func() time.Time
}

// Open opens the log in the database at path.
func Open(ctx context.Context, path string, now func() time.Time) (*Log, error) {
	db, err := sqlite.Open(ctx, path, schema)
	return &Log{db, now}, err
}

// Close closes the log.
func (l *Log) Close() error { return l.db.Close() }

// Add appends e, as of now and at Info unless it says otherwise. Mail belongs to
// the task and the run that its agent was last seen on.
func (l *Log) Add(ctx context.Context, e Event) error {
	if e.At.IsZero() {
		e.At = l.now()
	}
	if e.Level == "" {
		e.Level = Info
	}
	if (e.Kind == MailSent || e.Kind == MailReceived) && e.Task == "" {
		last, err := sqlite.One(ctx, l.db, scan, `SELECT id, `+columns+` FROM events WHERE agent = ? ORDER BY id DESC LIMIT 1`, e.Agent)
		if err != nil && !errors.Is(err, sqlite.ErrNoRow) {
			return err
		}
		e.Task, e.Run = last.Task, last.Run
	}
	e.Text = proc.Redact(e.Text)
	_, err := l.db.Exec(ctx, `INSERT INTO events (`+columns+`) VALUES (`+sqlite.Slots(columns)+`)`, e.columns()...)
	return err
}

// Clear removes every event, and returns how many. Their ids are not used again.
func (l *Log) Clear(ctx context.Context) (int64, error) { return l.db.Exec(ctx, `DELETE FROM events`) }
