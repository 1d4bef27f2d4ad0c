package board

import (
	"context"

	"github.com/overstory-go/overstory/internal/sys/sqlite"
)

// Card returns the card ref.
func (s *Store) Card(ctx context.Context, ref string) (Card, error) {
	return view(ctx, s, func(t *tx) Card { return *t.resolve(ref) })
}

// Cards returns those of the cards that still exist, in the order given.
func (s *Store) Cards(ctx context.Context, ids []ID) ([]Card, error) {
	return view(ctx, s, func(t *tx) []Card { return values(t.among(ids)) })
}

// Detail is a card with its history, oldest first.
type Detail struct {
	Card     Card      `json:"card"`
	Comments []Comment `json:"comments"`
	Requests []Request `json:"requests"`
	Holds    []Hold    `json:"holds"`
}

// Detail returns the card ref with its history.
func (s *Store) Detail(ctx context.Context, ref string) (Detail, error) {
	return view(ctx, s, func(t *tx) Detail { return t.detail(t.resolve(ref)) })
}

func (t *tx) detail(c *Card) Detail {
	return Detail{*c, t.comments(c), t.requests(`WHERE card = ? ORDER BY id`, c.ID), t.attempts(`WHERE card = ? ORDER BY id`, c.ID)}
}

// Held returns every held subtask, by number.
func (s *Store) Held(ctx context.Context) ([]Card, error) {
	return view(ctx, s, func(t *tx) []Card { return values(t.find(`WHERE held_by != '' ORDER BY +id`)) })
}

// Parked returns the subtasks that were given up, in outline order.
func (s *Store) Parked(ctx context.Context) ([]Card, error) {
	return view(ctx, s, func(t *tx) []Card {
		return values(t.inOutline(t.find(`INDEXED BY cards_waiting WHERE ` + waitingSQL + ` AND status = 'todo' AND parked != '' AND NOT unassigned`)))
	})
}

// Holders returns whoever holds a subtask.
func (s *Store) Holders(ctx context.Context) ([]string, error) {
	return sqlite.All(ctx, s.db, sqlite.Value[string], `SELECT DISTINCT held_by FROM cards WHERE held_by != ''`)
}

// HoldersUpTo returns who has held a task, in order, as far as agent's last hold of
// it. There are none if agent has never held it.
func (s *Store) HoldersUpTo(ctx context.Context, task, agent string) ([]string, error) {
	return sqlite.All(ctx, s.db, sqlite.Value[string], `WITH last AS (
			SELECT h.id, card FROM holds h JOIN cards c ON c.id = card
			WHERE agent = ?2 AND ?1 IN (key, 't-' || card) ORDER BY h.id DESC LIMIT 1)
		SELECT agent FROM last CROSS JOIN holds h ON h.card = last.card AND h.id <= last.id ORDER BY h.id`, task, agent)
}

// HeldBy returns the subtasks that agent holds, by number.
func (s *Store) HeldBy(ctx context.Context, agent string) ([]Card, error) {
	return view(ctx, s, func(t *tx) []Card { return values(t.find(`WHERE held_by = ? AND held_by != '' ORDER BY id`, agent)) })
}

// Snapshot is the project's whole board at one revision.
type Snapshot struct {
	Cards    []Card    `json:"cards"`    // in outline order, cancelled ones included
	Requests []Request `json:"requests"` // the pending ones
	Revision int64     `json:"revision"`
}

// Board returns the whole board.
func (s *Store) Board(ctx context.Context) (Snapshot, error) {
	return view(ctx, s, func(t *tx) Snapshot { return Snapshot{values(t.list(Filter{})), t.inbox(), t.current()} })
}

// Revision returns a number that every change raises.
func (s *Store) Revision(ctx context.Context) (int64, error) { return view(ctx, s, (*tx).current) }

// Changes signals, until ctx ends, whenever any process may have changed the
// board. Since then tells what changed.
func (s *Store) Changes(ctx context.Context) <-chan struct{} { return s.db.Changes(ctx) }

// Change is what was written between two revisions.
type Change struct {
	Revision int64    `json:"revision"` // the later one
	Cards    []ID     `json:"cards"`    // with the containers whose progress changed
	Removed  []ID     `json:"removed"`
	Requests []string `json:"requests"`
}

// Since returns what changed after a revision.
func (s *Store) Since(ctx context.Context, revision int64) (Change, error) {
	return view(ctx, s, func(t *tx) Change {
		const after = ` WHERE revision > ? ORDER BY revision, id`
		return Change{
			Revision: t.current(),
			Cards:    all(t, sqlite.Value[ID], `SELECT id FROM cards`+after, revision),
			Removed:  all(t, sqlite.Value[ID], `SELECT id FROM purged_cards`+after, revision),
			Requests: all(t, sqlite.Value[string], `SELECT 'r-' || id FROM requests`+after, revision),
		}
	})
}
