package pull

import (
	"context"
	"encoding/json"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/sys/forge"
	"github.com/overstory-go/overstory/internal/sys/proc"
	"github.com/overstory-go/overstory/internal/sys/sqlite"
)

// Schema is the tables of the pulls, and of the issues that have yet to be closed.
var Schema = sqlite.Schema{Owner: "pulls", Steps: []string{`
CREATE TABLE pulls (
	id      INTEGER PRIMARY KEY AUTOINCREMENT,
	branch  TEXT NOT NULL UNIQUE,
	subject TEXT NOT NULL,
	open    INTEGER NOT NULL,
	record  TEXT NOT NULL
);
CREATE INDEX pulls_subject ON pulls (subject);
CREATE INDEX pulls_open ON pulls (id) WHERE open;
CREATE TABLE pull_issues (task TEXT PRIMARY KEY, issue INTEGER NOT NULL, target TEXT NOT NULL, landing TEXT NOT NULL, problem TEXT NOT NULL);`,
}}

// Store holds a project's pulls.
type Store struct{ DB *sqlite.DB }

func (s Store) list(ctx context.Context, where string, args ...any) ([]Pull, error) {
	return sqlite.All(ctx, s.DB, func(row sqlite.Row) (p Pull, err error) {
		err = row.Scan(sqlite.JSON(&p), &p.ID)
		return p, err
	}, `SELECT record, id FROM pulls WHERE `+where+` ORDER BY id`, args...)
}

// latest returns the newest pull that matches, or one whose ID is 0.
func (s Store) latest(ctx context.Context, where string, args ...any) (Pull, error) {
	pulls, err := s.list(ctx, where, args...)
	if len(pulls) == 0 {
		return Pull{}, err
	}
	return pulls[len(pulls)-1], nil
}

// Open returns the pulls that are neither merged nor closed, oldest first.
func (s Store) Open(ctx context.Context) ([]Pull, error) { return s.list(ctx, `open`) }

// Get returns a pull.
func (s Store) Get(ctx context.Context, id int64) (Pull, error) {
	p, err := s.latest(ctx, `id = ?`, id)
	if err == nil && p.ID == 0 {
		return p, fault.New(fault.NotFound, "there is no record of the pull %d", id)
	}
	return p, err
}

// OfBranch returns the pull of a remote's branch. Its ID is 0 if there is none.
func (s Store) OfBranch(ctx context.Context, branch string) (Pull, error) {
	return s.latest(ctx, `branch = ?`, branch)
}

// Find returns the latest pull with a subject. Its ID is 0 if there is none.
func (s Store) Find(ctx context.Context, subject string, shared bool) (Pull, error) {
	return s.latest(ctx, `subject = ? AND record ->> 'Shared' = ?`, subject, shared)
}

// Proposed returns the tasks whose work has passed the gate for a pull of their own.
func (s Store) Proposed(ctx context.Context) ([]string, error) {
	return sqlite.All(ctx, s.DB, sqlite.Value[string], `SELECT record ->> 'Task' FROM pulls
		WHERE open AND record ->> 'Task' != '' AND (record ->> 'Tested' != '' OR record ->> 'Gated' IS NOT NULL)`)
}

// Add records a new pull.
func (s Store) Add(ctx context.Context, p Pull) (_ Pull, err error) {
	p.State = forge.Open
	p.ID, err = s.DB.Insert(ctx, `INSERT INTO pulls (branch, subject, open, record) VALUES (?, ?, TRUE, ?)`, p.Branch, p.Subject, sqlite.JSON(p))
	return p, err
}

// Update changes a pull as it is now, and returns it. It writes only news, since a write
// wakes every view.
func (s Store) Update(ctx context.Context, id int64, change func(*Pull)) (p Pull, err error) {
	err = s.DB.Write(ctx, func(ctx context.Context) error {
		if p, err = s.Get(ctx, id); err != nil {
			return err
		}
		change(&p)
		record, err := json.Marshal(p)
		if err != nil {
			return err
		}
		_, err = s.DB.Exec(ctx, `UPDATE pulls SET open = ?1, record = ?2 WHERE id = ?3 AND record != ?2`, p.Open(), string(proc.RedactJSON(record)), id)
		return err
	})
	return p, err
}

// Closing is an issue whose task has landed.
type Closing struct {
	Task    string
	Issue   int
	Target  string // it waits while that is the branch of a pull
	Commit  string
	Problem string // why the forge would not close it
}

// PutClosing records that an issue is to be closed.
func (s Store) PutClosing(ctx context.Context, c Closing) error {
	_, err := s.DB.Exec(ctx, `REPLACE INTO pull_issues VALUES (?, ?, ?, ?, ?)`, c.Task, c.Issue, c.Target, c.Commit, c.Problem)
	return err
}

// DropClosing forgets a task's issue.
func (s Store) DropClosing(ctx context.Context, task string) error {
	_, err := s.DB.Exec(ctx, `DELETE FROM pull_issues WHERE task = ?`, task)
	return err
}

// Closings returns the issues that are due or, with the branch of a pull, that wait for it.
func (s Store) Closings(ctx context.Context, branch string) ([]Closing, error) {
	return sqlite.All(ctx, s.DB, func(row sqlite.Row) (c Closing, err error) {
		err = row.Scan(&c.Task, &c.Issue, &c.Target, &c.Commit, &c.Problem)
		return c, err
	}, `SELECT task, issue, target, landing, problem FROM pull_issues
		WHERE iif(?1 = '', target NOT IN (SELECT branch FROM pulls), target = ?1) ORDER BY rowid`, branch)
}
