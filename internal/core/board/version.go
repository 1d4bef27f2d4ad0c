package board

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
)

// PendingRequests returns the card's requests that have no answer yet, oldest first.
func (d Detail) PendingRequests() []Request {
	return slices.DeleteFunc(slices.Clone(d.Requests), func(r Request) bool { return r.Status != RequestPending })
}

// Version names all that a decision on the card rests on: its text, where it stands, and
// what is asked of it, with the commit that would land. Unlike its revision, it stays the
// same when a comment is added.
func (d Detail) Version() string {
	c := d.Card
	data, _ := json.Marshal([]any{ // all of these were read from JSON or from columns
		c.ID, c.Title, c.Brief(), c.Job, c.Paths, c.AcceptCmd, c.Status, c.MovedAt, c.Parked, c.Paused, c.Blocked, len(d.Holds), d.PendingRequests(),
	})
	return fmt.Sprintf("%.12x", sha256.Sum256(data))
}

// CheckVersion refuses a card that is no longer at the Version that someone has seen.
// "" stands for any. Call it in the transaction that acts on their word.
func (s *Store) CheckVersion(ctx context.Context, ref, seen string) error {
	if seen == "" {
		return nil
	}
	_, err := view(ctx, s, func(t *tx) bool {
		c := t.resolve(ref)
		t.need(t.detail(c).Version() == seen, CodeStale, "%s has changed since it was shown, so nothing was done", c.TaskID()).
			Hint("look at it again").About(c.TaskID())
		return true
	})
	return err
}
