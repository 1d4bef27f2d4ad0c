package board

import (
	"context"
	"strings"
	"time"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/sys/proc"
	"github.com/overstory-go/overstory/internal/sys/sqlite"
)

// Comment is a comment on a card.
type Comment struct {
	ID        int64     `json:"id"`
	CardID    ID        `json:"cardId"`
	Author    string    `json:"author"`
	Subagent  string    `json:"subagent,omitempty"`
	Body      string    `json:"body"`
	Automatic bool      `json:"automatic"` // the board wrote it; no cap counts it
	Close     bool      `json:"close"`     // the card was finished with it
	CreatedAt time.Time `json:"createdAt"`
}

const commentColumns = `card, author, subagent, body, automatic, closes, created_at`

func (m *Comment) fields() []any {
	return []any{&m.CardID, &m.Author, &m.Subagent, &m.Body, &m.Automatic, &m.Close, sqlite.Time(&m.CreatedAt)}
}

func (t *tx) comments(c *Card) []Comment {
	return all(t, func(row sqlite.Row) (m Comment, err error) {
		err = row.Scan(append(m.fields(), &m.ID)...)
		return m, err
	}, `SELECT `+commentColumns+`, id FROM card_comments WHERE card = ? ORDER BY id`, c.ID)
}

// AddComment comments on a card that the actor reaches.
func (s *Store) AddComment(ctx context.Context, a Actor, ref, body string) (Comment, error) {
	return write(ctx, s, a, toPlan, func(t *tx) Comment {
		c := t.writable(ref)
		t.reachOrHold(c)
		written := t.count(`SELECT count(*) FROM card_comments WHERE card = ? AND author = ? AND NOT automatic AND NOT closes`, c.ID, a.author())
		t.need(!t.limited() || written < CapComments, fault.Limit, "%s has written its %d comments on %s", a.Agent, CapComments, c.ID)
		return t.comment(c, t.signed(t.filled("comment", body)))
	})
}

// Note adds a comment by the program unless the card has it already, and
// reports whether it did.
func (s *Store) Note(ctx context.Context, ref, body string) (bool, error) {
	return write(ctx, s, Program(), toPlan, func(t *tx) bool {
		c, body := t.writable(ref), t.filled("comment", proc.Redact(body))
		fresh := t.count(`SELECT count(*) FROM card_comments WHERE card = ? AND author = ? AND body = ?`, c.ID, AuthorProgram, body) == 0
		if fresh {
			t.note(c, body)
		}
		return fresh
	})
}

// signed returns a comment by the actor.
func (t *tx) signed(body string) Comment {
	if t.actor.Role != RoleProgram { // its own, such as a gate's output, may be of any length
		t.text("comment", body)
	}
	return Comment{Author: t.actor.author(), Subagent: t.actor.Subagent, Body: body}
}

func (t *tx) note(c *Card, body string) {
	t.comment(c, Comment{Author: AuthorProgram, Body: body, Automatic: true})
}

// comment adds m to c, unless it says nothing.
func (t *tx) comment(c *Card, m Comment) Comment {
	m.Body = strings.TrimSpace(proc.Redact(m.Body))
	if m.Body == "" {
		return m
	}
	m.CardID = c.ID
	if m.CreatedAt.IsZero() {
		m.CreatedAt = t.now
	}
	m.ID = t.put("card_comments", commentColumns, 0, m.fields())
	t.mark(c)
	return m
}

// mark tells followers that something which belongs to c has changed.
func (t *tx) mark(c *Card) {
	if c.Revision != t.stamp() {
		t.save(c)
	}
}
