package merge

import (
	"context"
	"errors"
	"time"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/sys/sqlite"
)

const schema = `
CREATE TABLE merge_queue (
	id       INTEGER PRIMARY KEY AUTOINCREMENT,
	branch   TEXT NOT NULL,
	status   TEXT NOT NULL CHECK (status IN ('pending', 'merging', 'merged', 'conflict', 'failed')),
	result   TEXT NOT NULL,
	work     TEXT NOT NULL
);
CREATE UNIQUE INDEX merge_queue_open ON merge_queue (branch) WHERE ` + isOpen + `;
CREATE TABLE merge_passes (id INTEGER PRIMARY KEY, run TEXT NOT NULL UNIQUE);`

// historyIndexes keep the look at a branch, and at what has failed, from reading all that has landed.
const historyIndexes = `
CREATE INDEX merge_queue_branch ON merge_queue (branch);
CREATE INDEX merge_queue_failed ON merge_queue (status) WHERE ` + hasFailed

const hasFailed = `status IN ('conflict', 'failed')`

const isOpen = `status IN ('pending', 'merging')`

// errStale means that an entry was withdrawn or queued anew while we worked on it.
var errStale = errors.New("the entry has changed")

func ignoreStale(err error) error {
	if errors.Is(err, errStale) {
		return nil
	}
	return err
}

func (q *Queue) results(ctx context.Context, where string, args ...any) ([]Result, error) {
	return sqlite.All(ctx, q.db, func(row sqlite.Row) (r Result, err error) {
		err = row.Scan(sqlite.JSON(&r), sqlite.JSON(&r.work), &r.ID)
		return r, err
	}, `SELECT result, work, id FROM merge_queue WHERE `+where+` ORDER BY id`, args...)
}

// Filter narrows a List. The zero value lists every entry.
type Filter struct {
	Open   bool // only pending and merging entries
	Failed bool // only those that did not land, and are the latest of their branch
	Branch string
}

// List returns entries, oldest first.
func (q *Queue) List(ctx context.Context, filter Filter) ([]Entry, error) {
	where := `?1 = ''`
	if filter.Branch != "" {
		where = `branch = ?1`
	}
	if filter.Open {
		where += ` AND id IN (SELECT id FROM merge_queue WHERE ` + isOpen + `)`
	}
	if filter.Failed {
		where += ` AND ` + hasFailed + ` AND id = (SELECT max(id) FROM merge_queue later WHERE later.branch = merge_queue.branch)`
	}
	results, err := q.results(ctx, where, filter.Branch)
	entries := make([]Entry, len(results))
	for i, result := range results {
		entries[i] = result.Entry
	}
	return entries, err
}

// Results returns what has become of a branch's settled entries, oldest first.
func (q *Queue) Results(ctx context.Context, branch string) ([]Result, error) {
	return q.results(ctx, `branch = ? AND NOT `+isOpen, branch)
}

// Enqueue adds an entry, or replaces the open one of its branch, which keeps
// its place. It touches only the database; Verify is the check to make first.
func (q *Queue) Enqueue(ctx context.Context, e Entry) (Entry, error) {
	if err := e.checkNames(); err != nil {
		return e, err
	}
	e.Status, e.EnqueuedAt, e.SettledAt, e.work = StatusPending, q.now(), time.Time{}, work{}
	e.Tier, e.Commit, e.Conflicts, e.Problem, e.Log, e.RedTarget, e.NeedsRepair = "", "", nil, "", "", false, false
	e.Files, e.Dropped, e.FailsWith = append([]string{}, e.Files...), false, ""
	err := q.db.Write(ctx, func(ctx context.Context) error {
		open, err := q.List(ctx, Filter{Open: true, Branch: e.Branch})
		if err != nil {
			return err
		}
		if len(open) == 0 {
			e.ID, err = q.db.Insert(ctx, `INSERT INTO merge_queue (branch, status, result, work) VALUES (?, ?, ?, ?)`,
				e.Branch, e.Status, sqlite.JSON(Result{Entry: e}), sqlite.JSON(e.work))
			return err
		}
		old := open[0]
		if old.Status == StatusMerging && old.Head == e.Head && old.Target == e.Target && old.Request == e.Request {
			e = old
			return nil
		}
		if err := old.checkNotLanding(); err != nil {
			return err
		}
		if old.Head == e.Head && old.Target == e.Target { // a resolution is too dear to throw away
			e.Tier, e.Conflicts, e.work.Resolved = old.Tier, old.Conflicts, old.work.Resolved
		}
		e.ID, e.EnqueuedAt, e.work.Revision = old.ID, old.EnqueuedAt, old.work.Revision+1
		return q.replace(ctx, old.work.Revision, Result{Entry: e})
	})
	return e, err
}

// Withdraw removes a branch's open entry, if it has one. The Ledger is not told.
func (q *Queue) Withdraw(ctx context.Context, branch string) error {
	return q.db.Write(ctx, func(ctx context.Context) error {
		open, err := q.results(ctx, `branch = ? AND `+isOpen, branch)
		if err != nil || len(open) == 0 {
			return err
		}
		if err := open[0].checkNotLanding(); err != nil {
			return err
		}
		_, err = q.db.Exec(ctx, `DELETE FROM merge_queue WHERE id = ?`, open[0].ID)
		return err
	})
}

func (e Entry) checkNotLanding() error {
	if e.Commit == "" {
		return nil
	}
	return fault.New(fault.Unavailable, "%s is landing on %s right now", e.Branch, e.Target).
		Hint("try again in a moment").About(e.Branch)
}

// replace overwrites an open entry that is still at revision.
func (q *Queue) replace(ctx context.Context, revision int, r Result) error {
	changed, err := q.db.Exec(ctx, `UPDATE merge_queue SET status = ?, result = ?, work = ?
		WHERE id = ? AND json_extract(work, '$.Revision') = ? AND `+isOpen,
		r.Status, sqlite.JSON(r), sqlite.JSON(r.work), r.ID, revision)
	if err == nil && changed == 0 {
		return errStale
	}
	return err
}

func (q *Queue) save(ctx context.Context, e Entry) error {
	return q.replace(ctx, e.work.Revision, Result{Entry: e})
}

// settle records a final result, together with the Ledger.
func (q *Queue) settle(ctx context.Context, r Result) error {
	r.SettledAt = q.now()
	return q.db.Write(ctx, func(ctx context.Context) error {
		if err := q.replace(ctx, r.work.Revision, r); err != nil {
			return err
		}
		if r.Outcome == Landed {
			if err := q.rememberTip(ctx, r.Target, r.Commit); err != nil {
				return err
			}
		}
		return q.opts.Ledger.Settled(ctx, r)
	})
}

// block notes what an entry waits for. It writes only news, because a write
// wakes those who would then try the entry again.
func (q *Queue) block(ctx context.Context, r Result) error {
	changed, err := q.db.Exec(ctx, `UPDATE merge_queue
		SET result = json_set(result, '$.entry.problem', ?1, '$.entry.log', ?2, '$.entry.redTarget', json(iif(?3, 'true', 'false')),
			'$.entry.needsRepair', json(iif(?5, 'true', 'false')))
		WHERE id = ?4 AND status = 'pending' AND json_extract(result, '$.entry.problem') IS NOT ?1`, r.Problem, r.Log, r.RedTarget, r.ID, r.NeedsRepair)
	if changed > 0 {
		q.progress(StageWaiting, r.Target, r.Entry)
	}
	return err
}

func (q *Queue) now() time.Time { return q.opts.Now().UTC().Truncate(time.Millisecond) }
