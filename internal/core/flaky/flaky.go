// Package flaky records the gates that failed and then passed on the same commit, so that
// the person can be told how often, and since when.
package flaky

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/overstory-go/overstory/internal/sys/sqlite"
)

// Schema has the flakes, and how often each command has passed. The merge queue opens it.
var Schema = sqlite.Schema{Owner: "flaky", Steps: []string{`
CREATE TABLE flakes (id INTEGER PRIMARY KEY, at TEXT NOT NULL, command TEXT NOT NULL, what TEXT NOT NULL, flake TEXT NOT NULL);
CREATE TABLE gate_tallies (id INTEGER PRIMARY KEY, command TEXT NOT NULL UNIQUE, passes INTEGER NOT NULL);`,
}}

const (
	rowsKept = 1000                // in each table
	memory   = 30 * 24 * time.Hour // a test that has been steady for so long counts from one again
)

// Flake is a failure that did not come again.
type Flake struct {
	At        time.Time `json:"at"`
	Command   string    `json:"command"`
	What      string    `json:"what"` // the tests that failed, or else the command
	FailedLog string    `json:"failedLog"`
	PassedLog string    `json:"passedLog"`
	Work      string    `json:"work"`              // what was being gated: tasks, or a commit
	Entries   []int64   `json:"entries,omitempty"` // the same, as the queue knows it

	// Add sets the rest.
	Count     int    `json:"count"`     // of the flakes of What, up to this one
	FirstWith string `json:"firstWith"` // the Work of the first of them
	Steady    int    `json:"steady"`    // how often Command had passed before that
	// Suspect says that they come too often for so many passes to have been luck, and so
	// that the cause arrived with FirstWith, or shortly before.
	Suspect bool `json:"suspect"`
}

// Times says Count in words.
func (f Flake) Times() string {
	if f.Count == 1 {
		return "once"
	}
	return fmt.Sprint(f.Count, " times")
}

// Onset points to the work that may have made a steady gate flaky, if f is Suspect.
func (f Flake) Onset() string {
	return fmt.Sprintf("that began with %s or just before, after %d steady runs", f.FirstWith, f.Steady)
}

// String says all of it in a line.
func (f Flake) String() string {
	said := fmt.Sprintf("flaky: %s has failed and then passed %s", f.What, f.Times())
	if f.Suspect {
		said += "; " + f.Onset()
	}
	return fmt.Sprintf("%s; the logs are %s and %s", said, f.FailedLog, f.PassedLog)
}

// IsIn reports whether a warning is the String of a flake of the same tests.
func (f Flake) IsIn(warning string) bool { return strings.HasPrefix(warning, "flaky: "+f.What+" has ") }

// Store is the record of one project.
type Store struct{ DB *sqlite.DB }

// CountPass notes that commands have passed.
func (s Store) CountPass(ctx context.Context, commands []string) error {
	for _, command := range commands {
		_, err := s.DB.Exec(ctx, `REPLACE INTO gate_tallies (command, passes) SELECT ?, coalesce(max(passes), 0) + 1 FROM gate_tallies WHERE command = ?;
			DELETE FROM gate_tallies WHERE id <= last_insert_rowid() - ?`, command, command, rowsKept)
		if err != nil {
			return err
		}
	}
	return nil
}

// Add records a flake whose pass has been counted, and returns it with its history.
func (s Store) Add(ctx context.Context, f Flake) (Flake, error) {
	err := s.DB.Write(ctx, func(ctx context.Context) error {
		last, err := s.Last(ctx, f.Command, f.What, f.At)
		if err != nil {
			return err
		}
		passes, err := sqlite.One(ctx, s.DB, sqlite.Value[int], `SELECT coalesce(max(passes), 1) FROM gate_tallies WHERE command = ?`, f.Command)
		if err != nil {
			return err
		}
		f.Count, f.FirstWith, f.Steady = last.Count+1, cmp.Or(last.FirstWith, f.Work), last.Steady
		if f.Count == 1 {
			f.Steady = passes - 1
		}
		f.Suspect = beganLate(f.Count, f.Steady, passes)
		_, err = s.DB.Exec(ctx, `INSERT INTO flakes (at, command, what, flake) VALUES (?, ?, ?, ?);
			DELETE FROM flakes WHERE id <= last_insert_rowid() - ?`, sqlite.Time(&f.At), f.Command, f.What, sqlite.JSON(f), rowsKept)
		return err
	})
	return f, err
}

// beganLate reports whether it is unlikely, for a gate that was always as flaky, that all
// the flakes of so many runs came after the steady ones.
func beganLate(flakes, steady, runs int) bool {
	const unlikely = 0.02
	if flakes < 2 || runs-steady < flakes {
		return false
	}
	chance := 1.0
	for i := range flakes {
		chance *= float64(runs-steady-i) / float64(runs-i)
	}
	return chance < unlikely
}

// Last returns the latest flake of what in a command. Its Count is 0 if none is remembered.
func (s Store) Last(ctx context.Context, command, what string, now time.Time) (Flake, error) {
	flakes, err := s.latest(ctx, `command = ? AND what = ? AND at >= ?`, command, what, sqlite.Time(new(now.Add(-memory))))
	if len(flakes) == 0 {
		return Flake{}, err
	}
	return flakes[0], nil
}

// Since returns the latest flake of each kind from a time on, newest first.
func (s Store) Since(ctx context.Context, from time.Time) ([]Flake, error) {
	return s.latest(ctx, `at >= ?`, sqlite.Time(&from))
}

// Of returns the latest flake of each kind that an entry of the queue has met.
func (s Store) Of(ctx context.Context, entry int64) ([]Flake, error) {
	return s.latest(ctx, `? IN (SELECT value FROM json_each(flake, '$.entries'))`, entry)
}

func (s Store) latest(ctx context.Context, where string, args ...any) ([]Flake, error) {
	return sqlite.All(ctx, s.DB, func(row sqlite.Row) (f Flake, err error) {
		err = row.Scan(sqlite.JSON(&f))
		return f, err
	}, `SELECT flake FROM flakes WHERE id IN (SELECT max(id) FROM flakes WHERE `+where+` GROUP BY command, what) ORDER BY id DESC`, args...)
}
