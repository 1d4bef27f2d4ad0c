package sqlite_test

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"testing"

	"github.com/overstory-go/overstory/internal/sys/sqlite"
)

func TestFollowUpsRunOnceAndOnlyAfterACommit(t *testing.T) {
	db, err := sqlite.Open(t.Context(), filepath.Join(t.TempDir(), "a.db"), sqlite.Schema{Owner: "a", Steps: []string{`CREATE TABLE ran (name TEXT)`}})
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = db.Close() }()
	after := func(ctx context.Context, key any, name string) {
		db.AfterCommit(ctx, key, func(ctx context.Context) {
			if _, err := db.Exec(ctx, `INSERT INTO ran VALUES (?)`, name); err != nil || db.Writing(ctx) {
				t.Errorf("%s: %v, or it is in the transaction", name, err)
			}
		})
	}
	failing := func(ctx context.Context) error {
		after(ctx, "key", "rolled back")
		return errors.New("no")
	}
	_ = db.Write(t.Context(), failing)
	_ = db.Write(t.Context(), func(ctx context.Context) error {
		_ = db.Write(ctx, failing)
		after(ctx, "key", "first")
		return db.Write(ctx, func(ctx context.Context) error {
			after(ctx, "key", "repeated")
			after(ctx, nil, "nested")
			return nil
		})
	})
	after(t.Context(), nil, "outside")
	if ran, err := sqlite.All(t.Context(), db, sqlite.Value[string], `SELECT name FROM ran`); err != nil || fmt.Sprint(ran) != "[first nested outside]" {
		t.Errorf("got %v, %v", ran, err)
	}
}
