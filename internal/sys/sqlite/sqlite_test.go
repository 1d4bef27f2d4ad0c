package sqlite

import (
	"bytes"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/overstory-go/overstory/internal/testkit"
)

func table(name string) Schema {
	return Schema{Owner: name, Steps: []string{`CREATE TABLE ` + name + ` (n INTEGER)`}}
}

func open(t *testing.T, path string, schema Schema) *DB {
	t.Helper()
	db, err := Open(t.Context(), path, schema)
	testkit.Must(t, err)
	t.Cleanup(func() { _ = db.Close() })
	return db
}

func numbers(t *testing.T, db *DB, table string) []int {
	t.Helper()
	list, err := All(t.Context(), db, Value[int], `SELECT n FROM `+table)
	testkit.Must(t, err)
	return list
}

func TestPackagesCommitTogetherOrNotAtAll(t *testing.T) {
	path := filepath.Join(t.TempDir(), "odd ?name#.db")
	a, b := open(t, path, table("a")), open(t, path, table("b"))
	refusal := errors.New("no")
	insert := func(n int, outcome error) func(context.Context) error {
		return func(ctx context.Context) error {
			_, errA := a.Exec(ctx, `INSERT INTO a VALUES (?)`, n)
			_, errB := b.Exec(ctx, `INSERT INTO b VALUES (?)`, n)
			return errors.Join(errA, errB, outcome)
		}
	}
	if err := a.Write(t.Context(), insert(1, refusal)); !errors.Is(err, refusal) {
		t.Fatalf("got %v", err)
	}
	testkit.Must(t, a.Write(t.Context(), func(ctx context.Context) error {
		_ = b.Write(ctx, insert(2, refusal)) // only the inner one is undone
		return insert(3, nil)(ctx)
	}))
	if got := slices.Concat(numbers(t, a, "a"), numbers(t, b, "b")); !slices.Equal(got, []int{3, 3}) {
		t.Errorf("got %v", got)
	}
	if info, err := os.Stat(path); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("got %v, %v", info, err)
	}
}

func TestLaterStepsAreAppliedOnce(t *testing.T) {
	path, schema := filepath.Join(t.TempDir(), "db"), table("a")
	open(t, path, schema)
	schema.Steps = append(schema.Steps, `INSERT INTO a VALUES (1)`)
	open(t, path, schema)
	if got := numbers(t, open(t, path, schema), "a"); !slices.Equal(got, []int{1}) {
		t.Errorf("got %v", got)
	}
}

func TestAFileThatCannotBeReadIsLeftAsItIs(t *testing.T) {
	after := func(statement string) func(string) {
		return func(path string) {
			db := open(t, path, table("a"))
			_, err := db.Exec(t.Context(), statement)
			testkit.Must(t, errors.Join(err, db.Close()))
		}
	}
	for _, c := range []struct {
		prepare func(path string)
		want    string
	}{
		{after(`PRAGMA user_version = 99`), "newer overstory"},
		{after(`UPDATE migrations SET applied = 9`), "newer overstory"},
		{func(path string) { testkit.Must(t, os.WriteFile(path, bytes.Repeat([]byte("junk"), 1024), 0o600)) }, "damaged"},
	} {
		path := filepath.Join(t.TempDir(), "db")
		c.prepare(path)
		before, _ := os.ReadFile(path)
		_, err := Open(t.Context(), path, table("a"))
		if now, _ := os.ReadFile(path); err == nil || !strings.Contains(err.Error(), c.want) || !bytes.Equal(now, before) {
			t.Errorf("want %q and the same bytes, got %v", c.want, err)
		}
	}
}

func TestAChangeIsVisibleWhenItIsSignalled(t *testing.T) {
	db := open(t, filepath.Join(t.TempDir(), "db"), table("a"))
	changes := db.Changes(t.Context())
	go func() { _, _ = db.Exec(t.Context(), `INSERT INTO a VALUES (1)`) }()
	<-changes
	if got := numbers(t, db, "a"); len(got) != 1 {
		t.Errorf("got %v", got)
	}
}
