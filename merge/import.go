package merge

import (
	"cmp"
	"context"

	"github.com/overstory-go/overstory/internal/sys/sqlite"
)

// Import adds an entry of another program's queue as it stands, and does not
// tell the Ledger. One that was being merged waits again, and a branch that
// waits already keeps its entry.
func (q *Queue) Import(ctx context.Context, e Entry) error {
	e.EnqueuedAt = cmp.Or(e.EnqueuedAt, q.now())
	if e.Status == StatusPending || e.Status == StatusMerging {
		e.Status, e.Tier = StatusPending, ""
	} else {
		e.SettledAt = e.EnqueuedAt
	}
	_, err := q.db.Exec(ctx, `INSERT OR IGNORE INTO merge_queue (branch, status, result, work) VALUES (?, ?, ?, ?)`,
		e.Branch, e.Status, sqlite.JSON(Result{Entry: e}), sqlite.JSON(work{}))
	if err != nil || e.Status != StatusMerged || e.Commit == "" {
		return err
	}
	return q.rememberTip(ctx, e.Target, e.Commit) // so that Trace follows it
}
