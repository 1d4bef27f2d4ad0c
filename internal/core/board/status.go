package board

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/overstory-go/overstory/internal/base/fault"
)

// SetStatus marks a subtask done or todo, or cancels a card with all that is
// unfinished under it. Done and cancelled need a comment; force skips the
// finishing guard. A subtask in a lane is done only by landing, and a landed
// one is todo again only by Revert or Reopen.
func (s *Store) SetStatus(ctx context.Context, a Actor, ref string, to Status, comment string, force bool) (Card, error) {
	return s.change(ctx, a, toManage, ref, func(t *tx, c *Card) {
		if force || to != StatusCancelled {
			t.subtask(c, "set the status of")
		}
		if to != StatusCancelled {
			t.notLanding(c)
			t.need(!c.inLane(), fault.Invalid, "%s is working on %s in a branch", c.HeldBy, c.ID).
				Hint("let it land, or run: overstory stop %s", c.HeldBy)
		}
		switch to {
		case StatusCancelled:
			t.cancelTree(c, t.signed(t.filled("reason", comment)))
		case StatusDone:
			t.markDone(c, t.filled("reason", comment), force)
		case StatusTodo:
			t.is(c, c.Status != StatusTodo && c.Status != StatusCancelled, "ready")
			t.need(!c.Landed(), fault.Invalid, "%s has landed", c.ID).
				Hint("open it and leave its commit with: overstory task reopen %[1]s; or take that back with: overstory revert %[1]s", c.ID)
			t.notCancelled(c)
			t.setStatus(c, StatusTodo, ReleaseOwner)
			t.touch(c)
			t.comment(c, t.signed(comment))
		default:
			t.need(false, fault.Invalid, "%q is not done, cancelled or todo", to)
		}
	})
}

func (t *tx) markDone(c *Card, comment string, force bool) {
	t.is(c, !c.Status.Finished(), "close")
	if isHeld(c) && !t.holds(c) {
		t.may(toDecide)
	}
	if !force {
		t.guard(c)
	}
	t.confirm(c)
	t.setStatus(c, StatusDone, ReleaseDone)
	closing := t.signed(comment)
	closing.Close = true
	t.comment(c, closing)
}

// setStatus changes a card's status, ending its hold for reason if it has one.
func (t *tx) setStatus(c *Card, to Status, reason ReleaseReason) {
	if isHeld(c) {
		t.release(c, reason, "")
	} else {
		t.withdraw(c, func(*Request) bool { return true })
	}
	c.Status, c.ticked = to, false
	if to.Finished() {
		c.Parked = ""
	}
	t.save(c)
}

func (t *tx) cancelTree(c *Card, why Comment) {
	t.is(c, c.Status != StatusDone && !isCancelled(c), "cancel")
	t.cancel(c, t.subtree(c), func(under *Card) {
		if under == c {
			t.comment(c, why)
		} else {
			t.note(under, "cancelled with "+c.ID.String())
		}
	})
}

// cancel cancels the unfinished among cards as one cascade, named after cause,
// and calls then for each.
func (t *tx) cancel(cause *Card, cards []*Card, then func(*Card)) {
	for _, c := range only(cards, func(c *Card) bool { return c.Status != StatusDone && !isCancelled(c) }) {
		c.CascadeID = fmt.Sprintf("%s@%d", cause.ID, t.stamp())
		t.setStatus(c, StatusCancelled, ReleaseCancelled)
		then(c)
	}
}

// CancelledWith reports whether c was cancelled because that card was, or because
// that container was done.
func (c Card) CancelledWith(cause ID) bool { return strings.HasPrefix(c.CascadeID, cause.String()+"@") }

// DeleteResult is a deleted card, and the live cards that no longer wait for it.
type DeleteResult struct {
	Card     Card
	Released []Card
}

// Delete is an agent's cancel of a card in its scope, with all under it. It is
// refused where that would touch started work or close a container.
func (s *Store) Delete(ctx context.Context, a Actor, ref string) (DeleteResult, error) {
	return write(ctx, s, a, toWork, func(t *tx) DeleteResult {
		c := t.writable(ref)
		t.reach(c)
		t.is(c, !isCancelled(c), "delete")
		t.need(c.Run == nil && c.Row == "", fault.Forbidden, "%s was approved by the owner", c.ID).Hint("file a cancel request instead")
		t.unlocked(c)
		waiting := only(t.among(c.Blocks), func(c *Card) bool { return c.Status != StatusCancelled })
		t.none(only(waiting, (*Card).started), CodeInProgress, "%s is waited for by started work:", c.ID)
		t.cancel(c, t.subtree(c), func(c *Card) {
			t.comment(c, Comment{Author: a.author(), Subagent: a.Subagent, Body: "deleted", Automatic: true})
		})
		t.closesNothing(c)
		return DeleteResult{*c, values(waiting)}
	})
}

func (t *tx) closesNothing(c *Card) {
	t.none(t.closedAbove(c), fault.Invalid, "without %s nothing confirmed is left to do in", c.ID).Hint("file a cancel request instead")
}

// Restore reopens exactly the cards that were cancelled together with ref.
// They come back confirmed, except in an approved epic, where they need
// approving again.
func (s *Store) Restore(ctx context.Context, a Actor, ref, comment string) (Card, error) {
	return s.change(ctx, a, toManage, ref, func(t *tx, c *Card) {
		t.need(isCancelled(c) || c.Status != StatusCancelled, fault.Invalid, "%s is cancelled only because all under it is", c.ID).Hint("restore one of those")
		t.is(c, isCancelled(c), "restore")
		t.need(c.formerRow == "", fault.Invalid, "%s was taken out of its plan", c.ID).Hint("put its row back, and run the plan")
		t.restore(c)
		t.comment(c, t.signed(t.filled("reason", comment)))
	})
}

func (t *tx) restore(c *Card) {
	cascade := t.inOutline(t.find(`WHERE cascade_id = ? AND cascade_id != ''`, c.CascadeID))
	t.keepProposals = t.run(c) != nil && !t.inPlan(c)
	for _, c := range cascade {
		t.uncancel(c)
		t.notCancelled(c)
		t.uniqueTitle(c)
		if t.run(c) == nil || c.Kind == KindEpic || t.inPlan(c) && c.Confirmed() {
			t.confirm(c)
		} else if !slices.ContainsFunc(t.subtree(c)[1:], func(under *Card) bool { return under.Confirmed() && !isCancelled(under) }) {
			t.propose(c)
		}
	}
}

func (t *tx) uncancel(c *Card) {
	c.CascadeID, c.Status = "", StatusPlanned
	if c.WorkedBy != "" {
		c.Status = StatusTodo
	}
	t.save(c)
}

// Purge deletes for good each cancelled card with only cancelled ones under
// it, and returns how many. A row of a plan goes only with its whole plan.
func (s *Store) Purge(ctx context.Context, a Actor) (int, error) {
	return write(ctx, s, a, toCommand, func(t *tx) (purged int) {
		for _, c := range t.inOutline(t.find(`WHERE status = 'cancelled' AND plan_row = ''`)) {
			if t.cards[c.ID] == nil { // it went with a card above it
				continue
			}
			tree := t.subtree(c)
			if slices.ContainsFunc(tree, func(c *Card) bool { return c.Status != StatusCancelled }) {
				continue
			}
			t.weigh(c.ParentID, tally{}.plus(c.weight(), -1))
			for _, gone := range tree {
				t.purge(gone)
			}
			t.shift(c.ParentID, c.Rank+1, -1)
			purged += len(tree)
		}
		return purged
	})
}

func (t *tx) purge(c *Card) {
	t.detach(c)
	t.exec(`DELETE FROM cards WHERE id = ?`, c.ID)
	t.exec(`INSERT INTO purged_cards VALUES (?, ?)`, c.ID, t.stamp())
	delete(t.cards, c.ID)
}

// detach removes all of c's links.
func (t *tx) detach(c *Card) {
	for _, blocker := range t.among(c.BlockedBy) {
		t.unlink(blocker, c)
	}
	for _, blocked := range t.among(c.Blocks) {
		t.unlink(c, blocked)
	}
}
