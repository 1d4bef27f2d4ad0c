package sqlite

import (
	"context"
	"database/sql"
	"errors"
)

// Row is a result row.
type Row interface{ Scan(dest ...any) error }

// ErrNoRow is what One returns when the query finds nothing.
var ErrNoRow = sql.ErrNoRows

// Exec runs a statement in ctx's transaction, or in one of its own, and
// returns the number of rows that it changed.
func (db *DB) Exec(ctx context.Context, query string, args ...any) (changed int64, err error) {
	t := db.transaction(ctx)
	if t == nil || !t.writes {
		err = db.Write(ctx, func(ctx context.Context) error {
			changed, err = db.Exec(ctx, query, args...)
			return err
		})
		return changed, err
	}
	result, err := t.conn.ExecContext(context.WithoutCancel(ctx), query, args...)
	if err == nil {
		changed, err = result.RowsAffected()
	}
	t.changed = t.changed || changed > 0
	return changed, db.explain(err)
}

// Insert runs an INSERT of one row and returns its rowid.
func (db *DB) Insert(ctx context.Context, query string, args ...any) (id int64, err error) {
	err = db.Write(ctx, func(ctx context.Context) error {
		if _, err = db.Exec(ctx, query, args...); err == nil {
			id, err = One(ctx, db, Value[int64], `SELECT last_insert_rowid()`)
		}
		return err
	})
	return id, err
}

// All runs a query that only reads, and scans each row. The list is never nil.
func All[T any](ctx context.Context, db *DB, scan func(Row) (T, error), query string, args ...any) ([]T, error) {
	run := db.pool.QueryContext
	if t := db.transaction(ctx); t != nil {
		run = t.conn.QueryContext
	}
	// The driver starts a goroutine for each row of a query that can be cancelled.
	rows, err := run(context.WithoutCancel(ctx), query, args...)
	if err != nil {
		return nil, db.explain(err)
	}
	list := []T{}
	for rows.Next() {
		item, err := scan(rows)
		if err != nil {
			return nil, errors.Join(err, rows.Close())
		}
		list = append(list, item)
	}
	return list, db.explain(rows.Err())
}

// One is All for a query that finds one row at most.
func One[T any](ctx context.Context, db *DB, scan func(Row) (T, error), query string, args ...any) (item T, err error) {
	list, err := All(ctx, db, scan, query, args...)
	if err != nil {
		return item, err
	}
	if len(list) == 0 {
		return item, ErrNoRow
	}
	return list[0], nil
}

// Value scans a row of one column.
func Value[T any](row Row) (value T, err error) {
	err = row.Scan(&value)
	return value, err
}
