package group

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/sys/sqlite"
)

var schema = sqlite.Schema{Owner: "group", Steps: []string{`
CREATE TABLE groups (
	id           TEXT PRIMARY KEY,
	name         TEXT NOT NULL,
	owner        TEXT NOT NULL,
	members      TEXT NOT NULL,
	implicit     INTEGER NOT NULL,
	created_at   TEXT NOT NULL,
	completed_at TEXT
);
CREATE INDEX groups_open ON groups (created_at) WHERE completed_at IS NULL;`}}

const columns = `id, name, owner, members, implicit, created_at, completed_at`

func (g *Group) columns() []any {
	return []any{&g.ID, &g.Name, &g.Owner, sqlite.JSON(&g.Members), &g.Implicit, sqlite.Time(&g.CreatedAt), sqlite.Time(&g.CompletedAt)}
}

// Store holds a project's groups.
type Store struct {
	db  *sqlite.DB
	now func() time.Time
}

// Open opens the groups in the SQLite database at path, creating it if need
// be. now is the clock; nil is time.Now.
func Open(ctx context.Context, path string, now func() time.Time) (*Store, error) {
	if now == nil {
		now = time.Now
	}
	db, err := sqlite.Open(ctx, path, schema)
	if err != nil {
		return nil, err
	}
	return &Store{db, now}, nil
}

// Close closes the store.
func (s *Store) Close() error { return s.db.Close() }

// Create makes a named group of tasks, which leave the implicit groups that
// they were in.
func (s *Store) Create(ctx context.Context, name, owner string, tasks ...string) (g Group, err error) {
	if strings.TrimSpace(name) == "" || len(tasks) == 0 {
		return g, fault.New(fault.Invalid, "a group needs a name and at least one task")
	}
	g = s.newGroup(name, owner)
	err = s.db.Write(ctx, func(ctx context.Context) error { return s.addMembers(ctx, &g, tasks) })
	return g, err
}

// Join puts a task in owner's implicit group, unless it is in an open group
// already.
func (s *Store) Join(ctx context.Context, owner, task string) error {
	return s.db.Write(ctx, func(ctx context.Context) error {
		open, err := s.List(ctx, true)
		if err != nil || slices.ContainsFunc(open, func(g Group) bool { return slices.Contains(g.Members, task) }) {
			return err
		}
		g := s.newGroup("workers of "+owner, owner)
		if i := slices.IndexFunc(open, func(g Group) bool { return g.Implicit && g.Owner == owner }); i >= 0 {
			g = open[i]
		}
		g.Implicit, g.Members = true, append(g.Members, task)
		return s.Put(ctx, g)
	})
}

// Leave takes tasks out of the implicit groups, and drops those that it empties.
func (s *Store) Leave(ctx context.Context, tasks ...string) error {
	return s.db.Write(ctx, func(ctx context.Context) error {
		open, err := s.List(ctx, true)
		for _, g := range open {
			rest := slices.DeleteFunc(slices.Clone(g.Members), func(m string) bool { return slices.Contains(tasks, m) })
			switch {
			case err != nil || !g.Implicit || len(rest) == len(g.Members):
			case len(rest) == 0:
				_, err = s.db.Exec(ctx, `DELETE FROM groups WHERE id = ?`, g.ID)
			default:
				g.Members = rest
				err = s.Put(ctx, g)
			}
		}
		return err
	})
}

// Add adds tasks to a group, and opens it again if it had closed.
func (s *Store) Add(ctx context.Context, ref string, tasks ...string) (g Group, err error) {
	err = s.db.Write(ctx, func(ctx context.Context) error {
		if g, err = s.Get(ctx, ref); err != nil {
			return err
		}
		g.CompletedAt = time.Time{}
		return s.addMembers(ctx, &g, tasks)
	})
	return g, err
}

func (s *Store) addMembers(ctx context.Context, g *Group, tasks []string) error {
	for _, task := range tasks {
		if slices.Contains(g.Members, task) {
			return fault.New(fault.Duplicate, "%s is already in the group %s", task, g.Name).About(task)
		}
		g.Members = append(g.Members, task)
	}
	if err := s.Leave(ctx, tasks...); err != nil {
		return err
	}
	return s.Put(ctx, *g)
}

// Remove takes tasks out of a group, which must keep at least one.
func (s *Store) Remove(ctx context.Context, ref string, tasks ...string) (g Group, err error) {
	err = s.db.Write(ctx, func(ctx context.Context) error {
		if g, err = s.Get(ctx, ref); err != nil {
			return err
		}
		for _, task := range tasks {
			i := slices.Index(g.Members, task)
			if i < 0 {
				return fault.New(fault.NotFound, "%s is not in the group %s", task, g.Name).About(task)
			}
			g.Members = slices.Delete(g.Members, i, i+1)
		}
		if len(g.Members) == 0 {
			return fault.New(fault.Invalid, "that would leave the group %s empty", g.Name).
				Hint("cancel its last task instead, which closes it")
		}
		return s.Put(ctx, g)
	})
	return g, err
}

// CloseFinished closes the open groups whose members are all done, and returns
// them. However many callers race, each closing is returned to one.
func (s *Store) CloseFinished(ctx context.Context, standing func(ctx context.Context, task string) (Standing, error)) (closed []Group, err error) {
	err = s.db.Write(ctx, func(ctx context.Context) error {
		open, err := s.List(ctx, true)
		if err != nil {
			return err
		}
		for _, g := range open {
			p, err := g.Measure(func(task string) (Standing, error) { return standing(ctx, task) })
			if err == nil && p.Completed == p.Total {
				g.CompletedAt = s.now()
				closed, err = append(closed, g), s.Put(ctx, g)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
	return closed, err
}

// Get returns the group with the id ref, or else the newest with that name.
func (s *Store) Get(ctx context.Context, ref string) (Group, error) {
	g, err := sqlite.One(ctx, s.db, scan,
		`SELECT `+columns+` FROM groups WHERE ?1 IN (id, name) ORDER BY id = ?1 DESC, created_at DESC LIMIT 1`, ref)
	if errors.Is(err, sqlite.ErrNoRow) {
		return g, fault.New(fault.NotFound, "there is no group %s", ref).Hint("see them with: overstory group list").About(ref)
	}
	return g, err
}

// List returns the groups, oldest first.
func (s *Store) List(ctx context.Context, onlyOpen bool) ([]Group, error) {
	where := ""
	if onlyOpen {
		where = ` WHERE completed_at IS NULL`
	}
	return sqlite.All(ctx, s.db, scan, `SELECT `+columns+` FROM groups`+where+` ORDER BY created_at`)
}

// Put stores g as it is, as when it comes from another program.
func (s *Store) Put(ctx context.Context, g Group) error {
	_, err := s.db.Exec(ctx, `REPLACE INTO groups (`+columns+`) VALUES (`+sqlite.Slots(columns)+`)`, g.columns()...)
	return err
}

func (s *Store) newGroup(name, owner string) Group {
	var id [4]byte
	_, _ = rand.Read(id[:]) // it never fails
	return Group{ID: fmt.Sprintf("group-%x", id), Name: name, Owner: owner, CreatedAt: s.now()}
}

func scan(row sqlite.Row) (g Group, err error) {
	err = row.Scan(g.columns()...)
	return g, err
}
