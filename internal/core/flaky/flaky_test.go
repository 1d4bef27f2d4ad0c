package flaky_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/overstory-go/overstory/internal/core/flaky"
	"github.com/overstory-go/overstory/internal/sys/sqlite"
	"github.com/overstory-go/overstory/internal/testkit"
)

func TestWorkIsPointedOutOnlyIfTheGateWasSteadyBeforeIt(t *testing.T) {
	// A dot is a task that passes at once, an x one that passes at the second try, and a
	// space two months.
	for history, want := range map[string]string{
		"............x":                  "once; the logs",
		"............xx":                 "2 times; that began with t-12 or just before, after 12 steady runs;",
		"............x.x..x":             "3 times; the logs",
		"............x.x..xx":            "4 times; that began with t-12",
		".........x.........x.........x": "3 times; the logs",
		"xxx":                            "3 times; the logs",
		"xx x":                           "once; the logs",
	} {
		db, err := sqlite.Open(t.Context(), filepath.Join(t.TempDir(), "db"), flaky.Schema)
		testkit.Must(t, err)
		store, now := flaky.Store{DB: db}, time.Now()
		for i, run := range history {
			testkit.Must(t, store.CountPass(t.Context(), []string{"build", "test"}))
			switch run {
			case ' ':
				now = now.AddDate(0, 2, 0)
			case 'x':
				_, err := store.Add(t.Context(), flaky.Flake{At: now, Command: "test", What: "TestA", Work: fmt.Sprint("t-", i)})
				testkit.Must(t, err)
			}
		}
		flakes, err := store.Since(t.Context(), now.Add(-time.Hour))
		if err != nil || len(flakes) != 1 || !strings.Contains(flakes[0].String(), want) {
			t.Errorf("%q is told as %v (%v), want %q", history, flakes, err, want)
		}
		testkit.Must(t, db.Close())
	}
}
