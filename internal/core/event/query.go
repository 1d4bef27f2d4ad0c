package event

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/overstory-go/overstory/internal/sys/sqlite"
)

// Filter picks events. Zero fields match every event.
type Filter struct {
	Agent, Task, Run string
	Kinds            []Kind
	Level            Level     // this one and those above it
	Since, Until     time.Time // both included
	After            int64     // only events with a higher id
	Limit            int       // only the newest so many
}

func (f Filter) where() (string, []any) {
	conditions, args := []string{`id > ?`}, []any{f.After}
	narrow := func(applies bool, condition string, arg any) {
		if applies {
			conditions, args = append(conditions, condition), append(args, arg)
		}
	}
	least := max(0, slices.Index(Levels(), f.Level))
	narrow(f.Agent != "", `agent = ?`, f.Agent)
	narrow(f.Task != "", `task = ?`, f.Task)
	narrow(f.Run != "", `run = ?`, f.Run)
	narrow(len(f.Kinds) > 0, `kind IN (SELECT value FROM json_each(?))`, sqlite.JSON(f.Kinds))
	narrow(least > 0, `level IN (SELECT value FROM json_each(?))`, sqlite.JSON(Levels()[least:]))
	narrow(!f.Since.IsZero(), `at >= ?`, sqlite.Time(&f.Since))
	narrow(!f.Until.IsZero(), `at <= ?`, sqlite.Time(&f.Until))
	return strings.Join(conditions, " AND "), args
}

// List returns the events that match f, oldest first.
func (l *Log) List(ctx context.Context, f Filter) ([]Event, error) {
	where, args := f.where()
	events, err := sqlite.All(ctx, l.db, scan,
		`SELECT id, `+columns+` FROM events WHERE `+where+` ORDER BY id DESC LIMIT ?`, append(args, cmp.Or(f.Limit, -1))...)
	slices.Reverse(events)
	return events, err
}

// Last returns the id of the newest event, or 0.
func (l *Log) Last(ctx context.Context) (int64, error) {
	return sqlite.One(ctx, l.db, sqlite.Value[int64], `SELECT coalesce(max(id), 0) FROM events`)
}

// Follow hands show the events that match f, and then each new one, once and in
// order, until ctx ends. The limit is on the first lot only.
func (l *Log) Follow(ctx context.Context, f Filter, show func([]Event) error) error {
	for changes := l.db.Changes(ctx); ; f.Limit = 0 {
		var events []Event
		if err := l.db.Read(context.WithoutCancel(ctx), func(ctx context.Context) (err error) {
			if events, err = l.List(ctx, f); err == nil {
				f.After, err = l.Last(ctx) // so that what did not match is not read again
			}
			return err
		}); err != nil {
			return err
		}
		if len(events) > 0 {
			if err := show(events); err != nil {
				return err
			}
		}
		select {
		case <-ctx.Done():
			return nil
		case <-changes:
		}
	}
}

// ToolUse is how often a tool was called.
type ToolUse struct {
	Tool   string `json:"toolName"`
	Calls  int    `json:"count"`
	Denied int    `json:"denied"` // of those calls
}

// Tools counts the tool calls among the events that match f, the most used first.
func (l *Log) Tools(ctx context.Context, f Filter) ([]ToolUse, error) {
	f.Kinds = []Kind{ToolStart, Denied}
	where, args := f.where()
	return sqlite.All(ctx, l.db, func(row sqlite.Row) (u ToolUse, err error) {
		err = row.Scan(&u.Tool, &u.Calls, &u.Denied)
		return u, err
	}, `SELECT tool, count(*), sum(kind = '`+string(Denied)+`') FROM events WHERE `+where+` GROUP BY tool ORDER BY 2 DESC, 1`, args...)
}
