package board

import (
	"context"
	"slices"
	"sync"

	"github.com/overstory-go/overstory/internal/sys/sqlite"
)

// Children returns the cards directly under ref, in order, without those whose
// rows were taken out of their plan.
//
// A run asks for its tasks at every pass, and few of them have changed since the
// last. So only those are read again.
func (s *Store) Children(ctx context.Context, ref string) ([]Card, error) {
	return view(ctx, s, func(t *tx) []Card {
		versions := all(t, scanVersion, `SELECT id, revision FROM cards WHERE parent = ? AND former_row = '' ORDER BY rank, id`, t.resolve(ref).ID)
		return s.memo.recall(t, versions)
	})
}

const (
	doneSQL = `kind = 'subtask' AND status = 'done'`
	// countedSQL is true of a card that Subtasks may list.
	countedSQL = `former_row = '' AND expires_at IS NULL`

	doneIndexes = `
CREATE INDEX cards_undone ON cards (parent) WHERE NOT (` + doneSQL + `);
CREATE INDEX cards_done   ON cards (parent, moved_at) WHERE ` + doneSQL + ` AND ` + countedSQL
)

// outstandingChildren is Children without the subtasks that are done, but for the one
// that was done last. It also returns how many it has left out.
func (s *Store) outstandingChildren(ctx context.Context, ref string) (cards []Card, omitted int, err error) {
	cards, err = view(ctx, s, func(t *tx) []Card {
		const done = `FROM cards INDEXED BY cards_done WHERE parent = ?1 AND ` + doneSQL + ` AND ` + countedSQL
		parent := t.resolve(ref).ID
		omitted = max(t.count(`SELECT count(*) `+done, parent)-1, 0)
		return s.memo.recall(t, all(t, scanVersion, `SELECT id, revision FROM (
			SELECT id, revision, rank FROM cards INDEXED BY cards_undone WHERE parent = ?1 AND NOT (`+doneSQL+`) AND former_row = ''
			UNION ALL SELECT * FROM (SELECT id, revision, rank `+done+` ORDER BY moved_at DESC LIMIT 1)
		) ORDER BY rank, id`, parent))
	})
	return cards, omitted, err
}

// version is a card as one write left it.
type version struct {
	id       ID
	revision int64
}

func scanVersion(row sqlite.Row) (v version, err error) {
	err = row.Scan(&v.id, &v.revision)
	return v, err
}

// memo holds the latest committed version that was read of some cards.
type memo struct {
	sync.Mutex
	cards map[ID]*Card
}

// recall returns the cards that versions name, and reads those that it lacks.
func (m *memo) recall(t *tx, versions []version) []Card {
	m.Lock()
	defer m.Unlock()
	for _, v := range versions {
		if c := m.cards[v.id]; c != nil && c.Revision == v.revision {
			t.cards[v.id] = c
		}
	}
	cards := t.among(each(versions, func(v version) ID { return v.id }))
	if !t.db.Writing(t.ctx) { // the revision of a write that is rolled back is used again
		for _, c := range cards {
			m.cards[c.ID] = c
		}
	}
	return each(cards, (*Card).clone)
}

// clone returns a copy that its caller may change.
func (c *Card) clone() Card {
	d := *c
	d.Labels, d.Checklist, d.Paths = slices.Clone(c.Labels), slices.Clone(c.Checklist), slices.Clone(c.Paths)
	d.BlockedBy, d.Blocks = slices.Clone(c.BlockedBy), slices.Clone(c.Blocks)
	d.AcceptCmd, d.Progress, d.ExpiresAt = copyOf(c.AcceptCmd), copyOf(c.Progress), copyOf(c.ExpiresAt)
	d.Run, d.Lane = copyOf(c.Run), copyOf(c.Lane)
	return d
}

func copyOf[T any](p *T) *T {
	if p == nil {
		return nil
	}
	return new(*p)
}
