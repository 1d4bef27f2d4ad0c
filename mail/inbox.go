package mail

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"path/filepath"
	"time"

	"github.com/overstory-go/overstory/internal/sys/safefile"
	"github.com/overstory-go/overstory/internal/sys/sqlite"
)

const (
	// maxBatch is how many messages one Check offers.
	maxBatch = 1000
	// leaseTimeout is how long Check waits for another reader of its inbox,
	// so that one that is stuck on a full pipe does not hang an agent's hook.
	leaseTimeout = 3 * time.Second
)

// Check offers an agent's unread messages to deliver, oldest first and a
// thousand at most, and marks read as many as deliver says that it took, even
// if it also fails. Without unread mail it does not call deliver.
//
// Meanwhile the inbox is leased: other readers wait, and after a few seconds
// find it empty. The lease is a file lock, which ends with its holder, so
// what a reader was offered when it died is offered again at once.
func (s *Store) Check(ctx context.Context, agent string, deliver func([]Message) (taken int, err error)) error {
	if unread, err := s.hasUnread(ctx, agent); err != nil || !unread {
		return err
	}
	lease, err := s.lease(ctx, agent)
	if lease == nil {
		return err
	}
	defer lease.Release()

	offered, err := s.find(ctx, `INDEXED BY unread WHERE to_agent = ? AND read = 0 ORDER BY rowid LIMIT ?`, agent, maxBatch)
	if err != nil || len(offered) == 0 {
		return err
	}
	ids := make([]string, len(offered))
	for i, m := range offered {
		ids[i] = m.ID
	}
	taken, err := deliver(offered)
	if taken > 0 {
		// What was delivered is read, even if ctx has ended since.
		err = errors.Join(err, s.markRead(context.WithoutCancel(ctx), ids[:min(taken, len(ids))]...))
	}
	return err
}

// lease returns the lock on an inbox, or nil if another reader keeps it.
func (s *Store) lease(ctx context.Context, agent string) (*safefile.Lock, error) {
	waiting, cancel := context.WithTimeout(ctx, leaseTimeout)
	defer cancel()
	name := sha256.Sum256([]byte(agent)) // an address need not be a file name
	lock, err := safefile.Acquire(waiting, filepath.Join(s.leases, hex.EncodeToString(name[:8])))
	if errors.Is(err, context.DeadlineExceeded) {
		return nil, ctx.Err()
	}
	return lock, err
}

func (s *Store) hasUnread(ctx context.Context, agent string) (bool, error) {
	return sqlite.One(ctx, s.db, sqlite.Value[bool], `SELECT EXISTS (SELECT 1 FROM inboxes WHERE agent = ? AND unread > 0)`, agent)
}

// MarkRead marks a message read. It may be read already.
func (s *Store) MarkRead(ctx context.Context, id string) error {
	if m, err := s.Get(ctx, id); err != nil || m.Read {
		return err
	}
	return s.markRead(ctx, id)
}

// MarkAnswered takes a question off the list of those that are Unanswered.
func (s *Store) MarkAnswered(ctx context.Context, id string) error {
	_, err := s.db.Exec(ctx, `UPDATE messages SET unanswered = 0 WHERE id = ?`, id)
	return err
}

func (s *Store) markRead(ctx context.Context, ids ...string) error {
	_, err := s.db.Exec(ctx, `UPDATE messages SET read = 1 WHERE id IN (SELECT value FROM json_each(?)) AND +read = 0`, sqlite.JSON(ids))
	return err
}

// Wait returns when an agent has unread mail, or with ctx's error. It sleeps
// until the database changes, and marks nothing read.
func (s *Store) Wait(ctx context.Context, agent string) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	changes := s.Changes(ctx)
	for {
		if unread, err := s.hasUnread(ctx, agent); err != nil || unread {
			return err
		}
		select {
		case <-changes:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// Inbox sums up an agent's unread mail.
type Inbox struct {
	Count  int
	Oldest time.Time // when the first of it was sent
	Newest string    // the id of the last
}

// Unread returns the inboxes that hold unread mail, by agent.
func (s *Store) Unread(ctx context.Context) (map[string]Inbox, error) {
	inboxes := map[string]Inbox{}
	_, err := sqlite.All(ctx, s.db, func(row sqlite.Row) (agent string, err error) {
		var inbox Inbox
		err = row.Scan(&agent, &inbox.Count, sqlite.Time(&inbox.Oldest), &inbox.Newest)
		inboxes[agent] = inbox
		return agent, err
	}, `
		SELECT agent, unread,
			(SELECT created_at FROM messages INDEXED BY unread WHERE to_agent = agent AND read = 0 ORDER BY rowid LIMIT 1),
			(SELECT id FROM messages INDEXED BY unread WHERE to_agent = agent AND read = 0 ORDER BY rowid DESC LIMIT 1)
		FROM inboxes WHERE unread > 0`)
	return inboxes, err
}
