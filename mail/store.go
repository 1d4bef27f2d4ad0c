// Package mail carries typed messages between agents, through one SQLite file
// that any number of processes use at once.
//
// A message whose Send returned survives a crash. It stays unread until a
// reader has taken it, and no two readers take the same one. What a call costs
// depends on what it returns, not on how much mail is stored.
//
// The values of environment variables such as API_KEY or PGPASSWORD are replaced
// by "[redacted]" in what is sent.
//
// An address is only a name here: the package knows nothing of who exists.
package mail

import (
	"context"
	"crypto/rand"
	"errors"
	"path/filepath"
	"strings"
	"time"

	"github.com/overstory-go/overstory/internal/sys/sqlite"
)

// Options replace the sources of times and ids. The zero value uses real ones.
type Options struct {
	Now   func() time.Time
	NewID func() string
}

// Store is an open mail database. It is safe for concurrent use.
type Store struct {
	db      *sqlite.DB
	options Options
	leases  string // the folder of the inboxes' locks
}

// Messages are in the order of their rowids, which every index ends with.
// The triggers keep the count of unread mail, so that nobody has to count it.
const tables = `
CREATE TABLE messages (
	-- The TypeScript overstory drops a table whose text lacks one of these words:
	-- CHECK worker_done worker_died decision_gate
	id         TEXT PRIMARY KEY,
	from_agent TEXT NOT NULL,
	to_agent   TEXT NOT NULL,
	subject    TEXT NOT NULL,
	type       TEXT NOT NULL DEFAULT 'status',
	priority   TEXT NOT NULL DEFAULT 'normal',
	thread_id  TEXT,
	read       INTEGER NOT NULL DEFAULT 0,
	created_at TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%fZ')),
	send_key   TEXT,
	unanswered INTEGER NOT NULL DEFAULT 0,
	payload    TEXT,
	body       TEXT NOT NULL
);
CREATE INDEX by_recipient ON messages (to_agent);
CREATE INDEX by_sender ON messages (from_agent);
CREATE INDEX by_type ON messages (type);
CREATE INDEX by_thread ON messages (thread_id) WHERE thread_id IS NOT NULL;
CREATE UNIQUE INDEX by_key ON messages (send_key) WHERE send_key IS NOT NULL;
CREATE INDEX unread ON messages (to_agent) WHERE read = 0;
CREATE INDEX all_unread ON messages (read) WHERE read = 0;
CREATE INDEX unanswered ON messages (unanswered) WHERE unanswered = 1;

CREATE TABLE inboxes (agent TEXT PRIMARY KEY, unread INTEGER NOT NULL) WITHOUT ROWID;
CREATE TRIGGER count_sent AFTER INSERT ON messages WHEN new.read = 0 BEGIN
	INSERT INTO inboxes VALUES (new.to_agent, 1) ON CONFLICT DO UPDATE SET unread = unread + 1;
END;
CREATE TRIGGER count_read AFTER UPDATE OF read ON messages BEGIN
	UPDATE inboxes SET unread = unread + old.read - new.read WHERE agent = new.to_agent;
END;
CREATE TRIGGER count_purged AFTER DELETE ON messages WHEN old.read = 0 BEGIN
	UPDATE inboxes SET unread = unread - 1 WHERE agent = old.to_agent;
END;`

// Open opens the database at path, creating it if need be.
func Open(ctx context.Context, path string, options Options) (*Store, error) {
	if options.Now == nil {
		options.Now = time.Now
	}
	if options.NewID == nil {
		options.NewID = func() string { return "msg-" + strings.ToLower(rand.Text()[:12]) }
	}
	db, err := sqlite.Open(ctx, path, sqlite.Schema{Owner: "mail", Steps: []string{tables}})
	if err != nil {
		return nil, err
	}
	// Readers that came by different links must meet at the same locks.
	if path, err = filepath.Abs(path); err == nil {
		path, err = filepath.EvalSymlinks(path)
	}
	if err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return &Store{db, options, path + "-leases"}, nil
}

// Close closes the store.
func (s *Store) Close() error { return s.db.Close() }

// Changes returns a channel that receives after any process has sent, read or
// purged mail, until ctx ends. Call it before the first look, and treat a
// signal as a hint to look again.
func (s *Store) Changes(ctx context.Context) <-chan struct{} { return s.db.Changes(ctx) }

// find returns the messages that the rest of a SELECT picks.
func (s *Store) find(ctx context.Context, rest string, args ...any) ([]Message, error) {
	return sqlite.All(ctx, s.db, scanMessage, `
		SELECT id, from_agent, to_agent, subject, body, type, priority, coalesce(thread_id, ''), payload, read, created_at
		FROM messages `+rest, args...)
}

func scanMessage(row sqlite.Row) (m Message, err error) {
	err = row.Scan(&m.ID, &m.From, &m.To, &m.Subject, &m.Body, &m.Type, &m.Priority,
		&m.ThreadID, (*[]byte)(&m.Payload), &m.Read, sqlite.Time(&m.CreatedAt))
	return m, err
}

// insert stores m, inside a transaction. A reply from the recipient of a
// question, or from the owner in its place, answers it.
func (s *Store) insert(ctx context.Context, m Message, key string) error {
	_, err := s.db.Exec(ctx, `
		INSERT INTO messages (id, from_agent, to_agent, subject, body, type, priority,
			thread_id, payload, read, created_at, send_key, unanswered)
		VALUES (?, ?, ?, ?, ?, ?, ?, nullif(?, ''), nullif(?, ''), ?, ?, nullif(?, ''), ?)`,
		m.ID, m.From, m.To, m.Subject, m.Body, m.Type, m.Priority,
		m.ThreadID, string(m.Payload), m.Read, sqlite.Time(&m.CreatedAt), key, m.wantsAnswer())
	if err == nil && m.IsReply() {
		_, err = s.db.Exec(ctx, `
			UPDATE messages SET unanswered = 0
			WHERE id = ?1 AND unanswered AND (to_agent = ?2 OR ?2 = ?3 AND from_agent != ?3)`,
			m.ThreadID, m.From, Owner)
	}
	return err
}
