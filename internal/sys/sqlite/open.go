// Package sqlite opens the project's databases and runs transactions on them.
//
// Several packages keep tables in one file. Each opens it with its own Schema,
// and a transaction travels in the context, so that one caller can make the
// writes of several packages commit together:
//
//	db.Write(ctx, func(ctx context.Context) error {
//		if err := agents.Reserve(ctx, session); err != nil {
//			return err
//		}
//		return board.Launch(ctx, card)
//	})
package sqlite

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"

	"github.com/mattn/go-sqlite3"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/sys/safefile"
)

// DB is one package's handle on a database file.
type DB struct {
	*file
	closed sync.Once
}

// file is what the handles on one path share.
type file struct {
	path    string
	opened  os.FileInfo
	pool    *sql.DB
	writer  chan struct{} // our own writers queue here, not in SQLite's sleeping busy handler
	handles int
	known   atomic.Pointer[progress] // as last read, which spares most handles a look
}

// files makes a second Open of a path cheap, and lets its handle join the
// transactions of the first.
var files = struct {
	sync.Mutex
	byPath map[string]*file
}{byPath: map[string]*file{}}

// options make a commit durable when it returns, and make a writer wait for
// its turn instead of failing. Most statements take longer to compile than to run.
const options = "_busy_timeout=30000&_synchronous=FULL&_foreign_keys=on&_stmt_cache_size=64"

// connections is how many a process may have to one file. Each holds megabytes of
// pages and compiled statements, and a busy loop would open fifty.
const connections = 4

// Open opens the database at path, creating it with mode 0600, and brings the
// tables of schema up to date. Any number of processes may do so at once.
func Open(ctx context.Context, path string, schema Schema) (*DB, error) {
	f, err := share(ctx, path)
	if err != nil {
		return nil, fmt.Errorf("open %s: %w", path, err)
	}
	db := &DB{file: f}
	if err := db.migrate(ctx, schema); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return db, nil
}

func share(ctx context.Context, path string) (_ *file, err error) {
	files.Lock()
	defer files.Unlock()
	if files.byPath[path] == nil {
		if path, err = realPath(ctx, path); err != nil {
			return nil, err
		}
	}
	f := files.byPath[path]
	if f == nil {
		pool, err := sql.Open("sqlite3", (&url.URL{Scheme: "file", Path: path, RawQuery: options}).String())
		if err != nil {
			return nil, err
		}
		pool.SetMaxOpenConns(connections)
		pool.SetMaxIdleConns(connections)
		opened, _ := os.Stat(path) // a file that has just gone is the same as no other
		f = &file{path: path, opened: opened, pool: pool, writer: make(chan struct{}, 1)}
		files.byPath[path] = f
	}
	f.handles++
	return f, nil
}

// InPlace reports whether the database's path still leads to the file that was opened.
func (db *DB) InPlace() bool {
	now, err := os.Stat(db.path)
	return err == nil && os.SameFile(db.opened, now)
}

// create makes an empty database at path, unless another process just has.
func create(ctx context.Context, path string) error {
	lock, err := safefile.AcquireFolder(ctx, filepath.Dir(path))
	if err != nil {
		return err
	}
	defer lock.Release()
	// Closing any descriptor of a file drops the process's POSIX locks on it,
	// SQLite's included, so a file that exists is never opened here.
	if safefile.Exists(path) {
		return nil
	}
	// Those of a database that was deleted may still be in use, and would spoil this one.
	for _, companion := range []string{"-wal", "-shm"} {
		if err := os.RemoveAll(path + companion); err != nil {
			return err
		}
	}
	return os.WriteFile(path, nil, 0o600)
}

// realPath returns the real path of the file at path, which it makes if it is missing.
func realPath(ctx context.Context, path string) (string, error) {
	if !safefile.Exists(path) {
		if err := create(ctx, path); err != nil {
			return "", err
		}
	}
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(path)
}

// Close gives up the handle. The last one on a file closes it.
func (db *DB) Close() (err error) {
	db.closed.Do(func() {
		files.Lock()
		defer files.Unlock()
		db.handles--
		if db.handles == 0 {
			delete(files.byPath, db.path)
			err = db.pool.Close()
		}
	})
	return err
}

// explain turns the SQLite errors that a user can act on into faults.
func (f *file) explain(err error) error {
	cause, ok := errors.AsType[sqlite3.Error](err)
	if !ok || fault.CodeOf(err) != "" {
		return err
	}
	trouble := fault.New(fault.Unavailable, "%s: %w", f.path, err).AsTrouble()
	switch cause.Code {
	case sqlite3.ErrCorrupt, sqlite3.ErrNotADB:
		return trouble.Hint("the file is damaged and was left as it is: restore it, or move it aside to start afresh")
	case sqlite3.ErrFull, sqlite3.ErrIoErr:
		return trouble.Hint("check that the disk has room, then try again")
	case sqlite3.ErrReadonly, sqlite3.ErrCantOpen:
		return trouble.Hint("make the file and its folder writable")
	case sqlite3.ErrBusy:
		return trouble.Hint("another program holds a transaction open on it")
	}
	return err
}
