package board

import (
	"context"

	"github.com/overstory-go/overstory/internal/sys/sqlite"
)

// Keyed is as much of a card with a Key as its outside tracker cares about.
type Keyed struct {
	Key     string
	Status  Status
	Pending RequestKind
	Claims  int // how often it was said to be done
}

// Keyed returns the cards that have a Key.
func (s *Store) Keyed(ctx context.Context) ([]Keyed, error) {
	return view(ctx, s, func(t *tx) []Keyed {
		return all(t, func(row sqlite.Row) (k Keyed, err error) {
			err = row.Scan(&k.Key, &k.Status, &k.Pending, &k.Claims)
			return k, err
		}, `SELECT key, status, pending, (SELECT count(*) FROM requests WHERE card = c.id AND kind = 'done')
			FROM cards c WHERE key != '' ORDER BY key`)
	})
}
