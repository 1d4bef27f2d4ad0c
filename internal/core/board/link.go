package board

import (
	"context"
	"slices"

	"github.com/overstory-go/overstory/internal/base/fault"
)

// Link makes one card wait for another. They must be siblings of one kind, and
// the link must close no cycle.
func (s *Store) Link(ctx context.Context, a Actor, blockerRef, blockedRef string) error {
	return s.do(ctx, a, toPlan, func(t *tx) {
		blocker, blocked := t.writable(blockerRef), t.writable(blockedRef)
		t.mayRelink(blocked)
		t.linkable(blocker, blocked)
		if blocker.open() {
			t.mayBlock(blocked)
		}
		t.link(blocker, blocked)
	})
}

// Unlink removes the link between two cards, whichever way it points.
func (s *Store) Unlink(ctx context.Context, a Actor, aRef, bRef string) error {
	return s.do(ctx, a, toPlan, func(t *tx) {
		blocker, blocked := t.writable(aRef), t.writable(bRef)
		if slices.Contains(blocker.BlockedBy, blocked.ID) {
			blocker, blocked = blocked, blocker
		}
		t.need(slices.Contains(blocked.BlockedBy, blocker.ID), fault.NotFound, "%s and %s are not linked", blocker.ID, blocked.ID)
		t.mayRelink(blocked)
		if !blocker.container() {
			t.unlocked(blocker)
		}
		t.unlink(blocker, blocked)
	})
}

// mayRelink checks that the actor may change what c waits for.
func (t *tx) mayRelink(c *Card) {
	t.reach(c)
	if !c.container() || t.limited() {
		t.unlocked(c)
	}
}

// mayBlock checks that c may gain an open blocker: an agent may not hold back
// work that has started, and nobody may hold back a lane.
func (t *tx) mayBlock(c *Card) {
	if t.limited() {
		t.unlocked(c)
	}
	t.need(c.weight().Lanes == 0, CodeInProgress, "this would block %s, which is running", c.ID).Hint("stop its agent first").About(c.ID.String())
}

func (t *tx) linkable(blocker, blocked *Card) {
	t.need(blocker != blocked, fault.Invalid, "%s cannot wait for itself", blocked.ID)
	t.need(blocker.Kind == blocked.Kind && blocker.ParentID == blocked.ParentID, fault.Invalid,
		"%s and %s are not of one kind under one parent", blocker.ID, blocked.ID).Hint("link the cards above them instead")
	t.need(!slices.Contains(blocked.BlockedBy, blocker.ID), fault.Duplicate, "%s already waits for %s", blocked.ID, blocker.ID)
	cycle := t.count(`WITH RECURSIVE after (id) AS (SELECT ? UNION SELECT blocked FROM card_links, after WHERE blocker = after.id)
		SELECT count(*) FROM after WHERE id = ?`, blocked.ID, blocker.ID)
	t.need(cycle == 0, fault.Invalid, "%s waits for %s, so the link would close a cycle", blocker.ID, blocked.ID)
}

func (t *tx) link(blocker, blocked *Card) {
	t.exec(`INSERT INTO card_links VALUES (?, ?)`, blocker.ID, blocked.ID)
	blocker.Blocks, blocked.BlockedBy = append(blocker.Blocks, blocked.ID), append(blocked.BlockedBy, blocker.ID)
	t.mark(blocker)
	t.mark(blocked)
}

func (t *tx) unlink(blocker, blocked *Card) {
	t.exec(`DELETE FROM card_links WHERE blocker = ? AND blocked = ?`, blocker.ID, blocked.ID)
	blocker.Blocks = only(blocker.Blocks, func(id ID) bool { return id != blocked.ID })
	blocked.BlockedBy = only(blocked.BlockedBy, func(id ID) bool { return id != blocker.ID })
	t.mark(blocker)
	t.mark(blocked)
}

// openBlockersSQL selects the open blockers of the card c. It is Card.open in SQL.
const openBlockersSQL = `SELECT b.id FROM card_links l CROSS JOIN cards b ON b.id = l.blocker
	WHERE l.blocked = c.id AND b.status != 'done' AND (b.status != 'cancelled' OR b.plan_row != '')`

// blockers returns what c waits for, itself or through the cards above it.
func (t *tx) blockers(c *Card) (cards []*Card) {
	for _, above := range t.lineage(c) {
		cards = append(cards, t.among(above.BlockedBy)...)
	}
	return cards
}

func (t *tx) openBlockers(c *Card) []*Card { return only(t.blockers(c), (*Card).open) }
