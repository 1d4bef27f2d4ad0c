package board

import (
	"context"
	"slices"
	"time"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/sys/sqlite"
)

// ExpiryWindow is how long a proposal waits to be confirmed.
const ExpiryWindow = 14 * 24 * time.Hour

// Confirm confirms a card and the proposals above it. Under an approved epic
// only another approval does that.
func (s *Store) Confirm(ctx context.Context, a Actor, ref string) (Card, error) {
	return s.change(ctx, a, toManage, ref, func(t *tx, c *Card) {
		t.outsideRuns(c)
		t.notCancelled(c)
		t.confirm(c)
	})
}

func (t *tx) outsideRuns(c *Card) {
	epic := orBlank(t.epic(c))
	t.need(epic.Run == nil, CodeRunOwned, "%s belongs to the run of %s", c.ID, epic.ID).
		Hint("overstory starts it once it is approved and ready").About(epic.ID.String())
}

// confirm saves c, confirmed and pinned, with the proposals above it.
func (t *tx) confirm(c *Card) {
	for _, above := range t.lineage(c) {
		if above == c || !above.Confirmed() {
			above.ExpiresAt = nil
			if t.actor.Head != "" {
				above.PinnedSHA = t.actor.Head
			}
			t.save(above)
		}
	}
}

// touch saves c. A change by the owner or a manager also confirms it, except
// in a run, where that would start work that was never approved.
func (t *tx) touch(c *Card) {
	if t.limited() || t.run(c) != nil && !c.Confirmed() {
		t.save(c)
	} else {
		t.confirm(c)
	}
}

// propose makes proposals of c and all under it.
func (t *tx) propose(c *Card) {
	for _, under := range t.subtree(c) {
		under.ExpiresAt = new(t.now.Add(ExpiryWindow))
		t.save(under)
	}
}

// Dismiss cancels a proposal and all under it.
func (s *Store) Dismiss(ctx context.Context, a Actor, ref string) (Card, error) {
	return s.change(ctx, a, toManage, ref, func(t *tx, c *Card) {
		t.need(isProposal(c), fault.Invalid, "%s is not a proposal", c.ID).Hint("cancel it with: overstory task cancel %s --reason TEXT", c.ID)
		t.unlocked(c)
		t.cancel(c, t.subtree(c), func(c *Card) { t.note(c, "dismissed") })
	})
}

// Sweep cancels the proposals that have expired, as every write does first,
// and returns how many cards that took. If none has, it takes no write lock.
func (s *Store) Sweep(ctx context.Context) (int, error) {
	if expired, err := view(ctx, s, (*tx).expired); err != nil || len(expired) == 0 {
		return 0, err
	}
	return transact(ctx, s, s.db.Write, (*tx).sweep)
}

func (t *tx) expired() []ID {
	return all(t, sqlite.Value[ID], `SELECT id FROM cards
		WHERE expires_at <= ? AND cascade_id = '' AND NOT unassigned`, sqlite.Time(&t.now))
}

func (t *tx) sweep() (swept int) {
	t.actor = Program()
	for _, c := range t.inOutline(t.among(t.expired())) {
		tree := t.subtree(c)
		spared := slices.ContainsFunc(tree, func(c *Card) bool { return isHeld(c) || c.PendingRequests > 0 || c.Confirmed() })
		if !spared {
			t.cancel(c, tree, func(c *Card) { swept++; t.note(c, "expired: nobody confirmed it") })
		}
	}
	t.settle()
	return swept
}

// StaleCandidates returns the confirmed subtasks that wait to be worked on,
// whose PinnedSHA the caller can compare with the repository.
func (s *Store) StaleCandidates(ctx context.Context) ([]Card, error) {
	return view(ctx, s, func(t *tx) []Card {
		return values(t.inOutline(t.find(`WHERE ` + waitingSQL + ` AND expires_at IS NULL AND NOT unassigned`)))
	})
}
