package provider

import (
	"context"
	"time"

	"github.com/overstory-go/overstory/internal/sys/proc"
	"github.com/overstory-go/overstory/internal/sys/sqlite"
)

// Schema is the table of the outages that last.
var Schema = sqlite.Schema{Owner: "provider", Steps: []string{`
CREATE TABLE outages (
	provider TEXT PRIMARY KEY, cause TEXT NOT NULL, message TEXT NOT NULL, failed_at TEXT, reset_at TEXT,
	since TEXT, tries INTEGER NOT NULL, until TEXT
)`}}

const columns = `provider, cause, message, failed_at, reset_at, since, tries, until`

func (o *Outage) columns() []any {
	return []any{&o.Provider, &o.Cause, &o.Message, sqlite.Time(&o.At), sqlite.Time(&o.ResetAt), sqlite.Time(&o.Since), &o.Tries, sqlite.Time(&o.Until)}
}

// Store is a project's record of outages.
type Store struct {
	DB      *sqlite.DB
	Backoff time.Duration // the first wait
}

// Outages returns those that last.
func (s Store) Outages(ctx context.Context) (Outages, error) {
	rows, err := sqlite.All(ctx, s.DB, func(row sqlite.Row) (o Outage, err error) {
		err = row.Scan(o.columns()...)
		return o, err
	}, `SELECT `+columns+` FROM outages`)
	outages := Outages{}
	for _, o := range rows {
		outages[o.Provider] = o
	}
	return outages, err
}

// Fail records a failure, and returns the provider's outage before and after it.
func (s Store) Fail(ctx context.Context, f Failure) (before, after Outage, err error) {
	f.Message = proc.Redact(f.Message)
	err = s.DB.Write(ctx, func(ctx context.Context) error {
		outages, err := s.Outages(ctx)
		if err != nil {
			return err
		}
		before = outages[f.Provider]
		after = before.After(f, s.Backoff)
		_, err = s.DB.Exec(ctx, `REPLACE INTO outages (`+columns+`) VALUES (`+sqlite.Slots(columns)+`)`, after.columns()...)
		return err
	})
	return before, after, err
}

// TryAt moves the next try of a provider that is down.
func (s Store) TryAt(ctx context.Context, id ID, at time.Time) error {
	_, err := s.DB.Exec(ctx, `UPDATE outages SET until = ? WHERE provider = ?`, sqlite.Time(&at), id)
	return err
}

// End ends an outage, unless its provider has failed again since it was read.
func (s Store) End(ctx context.Context, o Outage) (ended bool, err error) {
	n, err := s.DB.Exec(ctx, `DELETE FROM outages WHERE provider = ? AND failed_at = ?`, o.Provider, sqlite.Time(&o.At))
	return n > 0, err
}
