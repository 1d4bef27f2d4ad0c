package sqlite

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
)

// tx is an open transaction. Its context must stay in one goroutine.
type tx struct {
	conn      *sql.Conn
	writes    bool
	changed   bool
	followUps []followUp
}

type txKey struct{ file *file }

func (f *file) transaction(ctx context.Context) *tx {
	t, _ := ctx.Value(txKey{f}).(*tx)
	return t
}

// Writing reports whether ctx is inside a Write, so that what it reads may yet be
// rolled back.
func (db *DB) Writing(ctx context.Context) bool {
	t := db.transaction(ctx)
	return t != nil && t.writes
}

// Write runs fn in a transaction that holds the write lock from its start, so
// that what fn reads stays true until it commits. If fn fails, nothing is
// written. Inside another Write on the same file it commits with that one.
//
// Every other writer waits meanwhile: fn must not run git, tmux or the like.
func (db *DB) Write(ctx context.Context, fn func(context.Context) error) error {
	if t := db.transaction(ctx); t != nil {
		if !t.writes {
			return errors.New("sqlite: Write inside Read")
		}
		return t.nest(ctx, fn)
	}
	t := &tx{writes: true}
	if err := db.writeInTurn(ctx, t, fn); err != nil {
		return err
	}
	db.committed(ctx, t)
	return nil
}

func (db *DB) writeInTurn(ctx context.Context, t *tx, fn func(context.Context) error) error {
	select {
	case db.writer <- struct{}{}:
		defer func() { <-db.writer }()
	case <-ctx.Done():
		return ctx.Err()
	}
	return db.begin(ctx, t, `BEGIN IMMEDIATE`, fn)
}

// nest runs fn so that its failure takes back only its own part of t.
func (t *tx) nest(ctx context.Context, fn func(context.Context) error) error {
	before := len(t.followUps)
	err := t.run(ctx, fn, `SAVEPOINT nested`, `RELEASE nested`, `ROLLBACK TO nested; RELEASE nested`)
	if err != nil {
		t.followUps = t.followUps[:before]
	}
	return err
}

// Read runs fn on one snapshot of the database.
func (db *DB) Read(ctx context.Context, fn func(context.Context) error) error {
	if db.transaction(ctx) != nil {
		return fn(ctx)
	}
	return db.begin(ctx, &tx{}, `BEGIN`, fn)
}

func (db *DB) begin(ctx context.Context, t *tx, begin string, fn func(context.Context) error) (err error) {
	if t.conn, err = db.pool.Conn(ctx); err != nil {
		return db.explain(err)
	}
	defer func() { _ = t.conn.Close() }() // only returns it to the pool
	return db.explain(t.run(context.WithValue(ctx, txKey{db.file}, t), fn, begin, `COMMIT`, `ROLLBACK`))
}

func (t *tx) run(ctx context.Context, fn func(context.Context) error, begin, commit, rollback string) error {
	steady := context.WithoutCancel(ctx) // a transaction must end, one way or the other
	if _, err := t.conn.ExecContext(steady, begin); err != nil {
		return err
	}
	committed := false
	defer func() {
		if committed {
			return
		}
		if _, err := t.conn.ExecContext(steady, rollback); err != nil {
			_ = t.conn.Raw(func(any) error { return driver.ErrBadConn }) // its state is unknown: discard it
		}
	}()
	if err := fn(ctx); err != nil {
		return err
	}
	_, err := t.conn.ExecContext(steady, commit)
	committed = err == nil
	return err
}
