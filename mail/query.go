package mail

import (
	"context"
	"strings"
	"time"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/sys/sqlite"
)

// Get returns a message, and does not mark it read.
func (s *Store) Get(ctx context.Context, id string) (Message, error) {
	found, err := s.find(ctx, `WHERE id = ?`, id)
	if err != nil {
		return Message{}, err
	}
	if len(found) == 0 {
		return Message{}, fault.New(fault.NotFound, "there is no message %q", id).
			Hint("find its id with: overstory mail list").About(id)
	}
	return found[0], nil
}

// Filter picks the messages that match all of its fields that are set.
type Filter struct {
	From, To string
	Type     Type
	Thread   string // the id of a thread's first message, which is included
	Unread   bool
	Limit    int // the newest so many; 0 is all
}

// List returns messages, newest first, and marks none read.
func (s *Store) List(ctx context.Context, f Filter) ([]Message, error) {
	if f.Type != "" {
		if err := checkChoice("type", f.Type, Types()); err != nil {
			return nil, err
		}
	}
	if f.Limit <= 0 {
		f.Limit = -1
	}
	return s.find(ctx, f.where()+` ORDER BY rowid DESC LIMIT ?5`, f.Thread, f.To, f.From, f.Type, f.Limit)
}

// where names the index to use, that of the narrowest condition. SQLite has no
// statistics to choose by, and would sometimes walk all the mail of a type.
func (f Filter) where() string {
	index, conditions := "", []string{"true"}
	for _, c := range []struct {
		set        bool
		index, sql string
	}{
		{f.Type != "", "INDEXED BY by_type", "type = ?4"},
		{f.From != "", "INDEXED BY by_sender", "from_agent = ?3"},
		{f.To != "", "INDEXED BY by_recipient", "to_agent = ?2"},
		{f.Unread, "INDEXED BY all_unread", "read = 0"},
		{f.Unread && f.To != "", "INDEXED BY unread", "read = 0"},
		{f.Thread != "", "NOT INDEXED", "rowid IN (SELECT rowid FROM messages WHERE id = ?1 OR thread_id = ?1)"},
	} {
		if c.set {
			index, conditions = c.index, append(conditions, c.sql)
		}
	}
	return index + " WHERE " + strings.Join(conditions, " AND ")
}

// Unanswered returns the questions and escalations that neither their
// recipient nor the owner has replied to, oldest first. Reading one does not
// answer it.
func (s *Store) Unanswered(ctx context.Context) ([]Message, error) {
	return s.find(ctx, `INDEXED BY unanswered WHERE unanswered = 1 ORDER BY rowid`)
}

// PurgeFilter picks the messages to delete: those that match both OlderThan
// and Agent, where they are set. To set neither takes All.
type PurgeFilter struct {
	All       bool
	OlderThan time.Duration
	Agent     string // as sender or as recipient
}

// Purge deletes messages, read or not, and returns how many.
func (s *Store) Purge(ctx context.Context, f PurgeFilter) (int, error) {
	if f == (PurgeFilter{}) || f.OlderThan < 0 {
		return 0, fault.New(fault.Invalid, "nothing says which mail to purge").
			Hint("give --all, --agent NAME, or --days N with N above 0")
	}
	query, args := `DELETE FROM messages WHERE true`, []any{}
	if f.OlderThan > 0 {
		query, args = query+` AND created_at < ?`, append(args, sqlite.Time(new(s.options.Now().Add(-f.OlderThan))))
	}
	if f.Agent != "" {
		query, args = query+` AND (from_agent = ? OR to_agent = ?)`, append(args, f.Agent, f.Agent)
	}
	purged, err := s.db.Exec(ctx, query, args...)
	return int(purged), err
}
