package sqlite

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/mattn/go-sqlite3"

	"github.com/overstory-go/overstory/internal/base/fault"
)

// Schema is one package's tables, as the steps that build them. Released steps
// never change: add another, and raise format.
type Schema struct {
	Owner string
	Steps []string
}

// format is the file's user_version. It lets an older release refuse a file
// before any of its packages has touched it.
const format = 2

// progress is how many steps each owner's schema has had in a file.
type progress map[string]int

func (db *DB) migrate(ctx context.Context, schema Schema) error {
	if known := db.known.Load(); known != nil && (*known)[schema.Owner] == len(schema.Steps) {
		return nil
	}
	if applied, err := db.applied(ctx, schema); err != nil || applied == len(schema.Steps) {
		return err
	}
	if err := db.useWAL(ctx); err != nil {
		return err
	}
	return db.Write(ctx, func(ctx context.Context) error {
		applied, err := db.applied(ctx, schema) // another process may have been first
		if err != nil {
			return err
		}
		steps := append([]string{
			`CREATE TABLE IF NOT EXISTS migrations (owner TEXT PRIMARY KEY, applied INTEGER NOT NULL)`,
			fmt.Sprintf(`PRAGMA user_version = %d`, format),
		}, schema.Steps[applied:]...)
		for _, step := range steps {
			if _, err := db.Exec(ctx, step); err != nil {
				return fmt.Errorf("migrate the %s tables: %w", schema.Owner, err)
			}
		}
		_, err = db.Exec(ctx, `REPLACE INTO migrations VALUES (?, ?)`, schema.Owner, len(schema.Steps))
		return err
	})
}

// applied returns how many steps of schema the file has had.
func (db *DB) applied(ctx context.Context, schema Schema) (int, error) {
	version, err := One(ctx, db, Value[int], `PRAGMA user_version`)
	if err != nil || version == 0 {
		return 0, err
	}
	all := progress{}
	if version <= format {
		if all, err = db.progress(ctx); err != nil {
			return 0, err
		}
	}
	if version > format || all[schema.Owner] > len(schema.Steps) {
		return 0, fault.New(fault.Unavailable, "%s was written by a newer overstory, and was left as it is", db.path).
			Hint("upgrade overstory")
	}
	if !db.Writing(ctx) {
		db.known.Store(&all)
	}
	return all[schema.Owner], nil
}

func (db *DB) progress(ctx context.Context) (progress, error) {
	all := progress{}
	_, err := All(ctx, db, func(row Row) (owner string, err error) {
		var applied int
		err = row.Scan(&owner, &applied)
		all[owner] = applied
		return owner, err
	}, `SELECT owner, applied FROM migrations`)
	return all, err
}

// useWAL switches the file to write-ahead logging. SQLite does not wait for
// this lock as it does for others, so processes that race for it try again.
func (db *DB) useWAL(ctx context.Context) error {
	if db.transaction(ctx) != nil {
		return nil // whoever began it has switched already
	}
	for deadline := time.Now().Add(30 * time.Second); ; time.Sleep(2 * time.Millisecond) {
		_, err := One(ctx, db, Value[string], `PRAGMA journal_mode = WAL`)
		if cause, ok := errors.AsType[sqlite3.Error](err); !ok || cause.Code != sqlite3.ErrBusy || time.Now().After(deadline) {
			return err
		}
	}
}
