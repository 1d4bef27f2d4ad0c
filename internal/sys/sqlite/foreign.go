package sqlite

import (
	"context"
	"database/sql"
	"errors"
	"net/url"

	"github.com/mattn/go-sqlite3"
)

// ReadForeign returns a table of another program's database, each row by its
// columns' names, and writes nothing to the file. A table that is missing has no
// rows.
func ReadForeign(ctx context.Context, path, table string) (records []map[string]any, err error) {
	pool, err := sql.Open("sqlite3", (&url.URL{Scheme: "file", Path: path, RawQuery: "mode=ro"}).String())
	if err != nil {
		return nil, err
	}
	defer func() { _ = pool.Close() }() // it only read
	defer func() {
		if cause, ok := errors.AsType[sqlite3.Error](err); ok {
			err = cause // the advice for a file of ours does not apply
		}
	}()
	db := &DB{file: &file{path: path, pool: pool}}
	names, err := All(ctx, db, Value[string], `SELECT name FROM pragma_table_info(?) ORDER BY cid`, table)
	if err != nil || len(names) == 0 {
		return nil, err
	}
	return All(ctx, db, func(row Row) (map[string]any, error) {
		values, record := make([]any, len(names)), map[string]any{}
		for i := range values {
			values[i] = &values[i]
		}
		err := row.Scan(values...)
		for i, name := range names {
			record[name] = values[i]
		}
		return record, err
	}, `SELECT * FROM "`+table+`" ORDER BY rowid`)
}
