// Package spend keeps what agents have spent. Each model call is counted once,
// however often and by however many processes it is reported. Only tokens are
// stored, so a price that is corrected later applies to the past too.
package spend

import (
	"context"
	"errors"
	"sync"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/exec/runtime"
	"github.com/overstory-go/overstory/internal/sys/sqlite"
)

// A row of spend_totals is the sum of its calls. Budgets are checked at every
// tool call, which must not get slower as the calls pile up.
const tables = `
CREATE TABLE spend_totals (
	id    INTEGER PRIMARY KEY,
	agent TEXT NOT NULL,
	task  TEXT NOT NULL,
	run   TEXT NOT NULL,
	role  TEXT NOT NULL,
	model TEXT NOT NULL,
	calls            INTEGER NOT NULL DEFAULT 0,
	input            INTEGER NOT NULL DEFAULT 0,
	output           INTEGER NOT NULL DEFAULT 0,
	cache_read       INTEGER NOT NULL DEFAULT 0,
	cache_write      INTEGER NOT NULL DEFAULT 0,
	cache_write_hour INTEGER NOT NULL DEFAULT 0,
	UNIQUE (agent, task, run, role, model)
);
CREATE TABLE spend_calls (
	id               TEXT PRIMARY KEY,
	total            INTEGER NOT NULL REFERENCES spend_totals,
	input            INTEGER NOT NULL,
	output           INTEGER NOT NULL,
	cache_read       INTEGER NOT NULL,
	cache_write      INTEGER NOT NULL,
	cache_write_hour INTEGER NOT NULL
) WITHOUT ROWID;
CREATE TABLE spend_cursors (session TEXT PRIMARY KEY, cursor TEXT NOT NULL);

CREATE TRIGGER spend_call_added AFTER INSERT ON spend_calls BEGIN
	UPDATE spend_totals SET
		calls            = calls + 1,
		input            = input + new.input,
		output           = output + new.output,
		cache_read       = cache_read + new.cache_read,
		cache_write      = cache_write + new.cache_write,
		cache_write_hour = cache_write_hour + new.cache_write_hour
	WHERE id = new.total;
END;
CREATE TRIGGER spend_call_grew AFTER UPDATE ON spend_calls BEGIN
	UPDATE spend_totals SET
		input            = input + new.input - old.input,
		output           = output + new.output - old.output,
		cache_read       = cache_read + new.cache_read - old.cache_read,
		cache_write      = cache_write + new.cache_write - old.cache_write,
		cache_write_hour = cache_write_hour + new.cache_write_hour - old.cache_write_hour
	WHERE id = new.total;
END`

// A row of spend_runs is the sum of a run's rows of spend_totals, which pile up with the
// agents. So the budgets of the project and of a run do not get slower either.
const runTotals = `
CREATE TABLE spend_runs (
	run   TEXT NOT NULL,
	model TEXT NOT NULL,
	calls            INTEGER NOT NULL,
	input            INTEGER NOT NULL,
	output           INTEGER NOT NULL,
	cache_read       INTEGER NOT NULL,
	cache_write      INTEGER NOT NULL,
	cache_write_hour INTEGER NOT NULL,
	PRIMARY KEY (run, model)
) WITHOUT ROWID;
INSERT INTO spend_runs
SELECT run, model, sum(calls), sum(input), sum(output), sum(cache_read), sum(cache_write), sum(cache_write_hour)
FROM spend_totals GROUP BY run, model;

CREATE TRIGGER spend_total_grew AFTER UPDATE ON spend_totals BEGIN
	INSERT INTO spend_runs VALUES (
		new.run, new.model, new.calls - old.calls, new.input - old.input, new.output - old.output,
		new.cache_read - old.cache_read, new.cache_write - old.cache_write, new.cache_write_hour - old.cache_write_hour)
	ON CONFLICT DO UPDATE SET
		calls            = calls + excluded.calls,
		input            = input + excluded.input,
		output           = output + excluded.output,
		cache_read       = cache_read + excluded.cache_read,
		cache_write      = cache_write + excluded.cache_write,
		cache_write_hour = cache_write_hour + excluded.cache_write_hour;
END`

// Options adjusts a Store. The zero value works.
type Options struct {
	Prices map[string]Price // by model; they override the built-in ones
}

// Store is the record of one project.
type Store struct {
	db     *sqlite.DB
	prices map[string]Price
	// HighestPrice returns the highest known rate for each kind of token, at which a
	// budget charges a model that has no price.
	HighestPrice func() Price
}

// Open opens the store in the database at path.
func Open(ctx context.Context, path string, options Options) (*Store, error) {
	db, err := sqlite.Open(ctx, path, sqlite.Schema{Owner: "spend", Steps: []string{tables, runTotals}})
	if err != nil {
		return nil, err
	}
	return &Store{db, options.Prices, sync.OnceValue(func() Price { return highestPrice(options.Prices) })}, nil
}

// Close releases the database.
func (s *Store) Close() error { return s.db.Close() }

// Account is whose calls they are.
type Account struct {
	Agent, Task, Run, Role string
	Session                string // what the cursor is kept under
}

// Record stores calls, together with the cursor that Runtime.Usage returned
// with them. A call that is known stays on the account that reported it first,
// and takes the higher of each count: a CLI records a call while it streams.
func (s *Store) Record(ctx context.Context, account Account, calls []runtime.Call, cursor string) error {
	if len(calls) == 0 {
		if known, err := s.Cursor(ctx, account.Session); err != nil || known == cursor {
			return err // without taking the write lock
		}
	}
	return s.db.Write(ctx, func(ctx context.Context) error {
		for _, call := range calls {
			if err := s.add(ctx, account, call); err != nil {
				return err
			}
		}
		_, err := s.db.Exec(ctx, `REPLACE INTO spend_cursors VALUES (?, ?)`, account.Session, cursor)
		return err
	})
}

func (s *Store) add(ctx context.Context, a Account, call runtime.Call) error {
	if call.ID == "" {
		return fault.New(fault.Invalid, "a model call of %s has no id", a.Agent)
	}
	key := []any{a.Agent, a.Task, a.Run, a.Role, call.Model}
	_, err := s.db.Exec(ctx, `INSERT OR IGNORE INTO spend_totals (agent, task, run, role, model) VALUES (?, ?, ?, ?, ?)`, key...)
	if err != nil {
		return err
	}
	// No record, however damaged, earns a refund.
	written := max(call.CacheWrite, 0)
	counts := []any{call.ID, max(call.Input, 0), max(call.Output, 0), max(call.CacheRead, 0), written, min(max(call.CacheWriteHour, 0), written)}
	_, err = s.db.Exec(ctx, `
		INSERT INTO spend_calls
		SELECT ?, id, ?, ?, ?, ?, ? FROM spend_totals WHERE (agent, task, run, role, model) = (?, ?, ?, ?, ?)
		ON CONFLICT DO UPDATE SET
			input            = max(input, excluded.input),
			output           = max(output, excluded.output),
			cache_read       = max(cache_read, excluded.cache_read),
			cache_write      = max(cache_write, excluded.cache_write),
			cache_write_hour = max(cache_write_hour, excluded.cache_write_hour)`,
		append(counts, key...)...)
	return err
}

// Cursor returns where the reading of a session's usage left off, or "".
func (s *Store) Cursor(ctx context.Context, session string) (string, error) {
	cursor, err := sqlite.One(ctx, s.db, sqlite.Value[string], `SELECT cursor FROM spend_cursors WHERE session = ?`, session)
	if errors.Is(err, sqlite.ErrNoRow) {
		return "", nil
	}
	return cursor, err
}

// Clear forgets what was spent. What has been read of each session is not read
// again.
func (s *Store) Clear(ctx context.Context) error {
	_, err := s.db.Exec(ctx, `DELETE FROM spend_calls; DELETE FROM spend_totals; DELETE FROM spend_runs`)
	return err
}
