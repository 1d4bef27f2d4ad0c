package board

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/overstory-go/overstory/internal/base/fault"
)

// Closure is what a revert takes along.
type Closure struct {
	Cards    []Card    `json:"cards"`    // in outline order
	Landings []Landing `json:"landings"` // newest first, the order to revert them in
	Running  []Card    `json:"running"`  // attempts built on them, which must stop first
}

// Landing is a commit that a subtask landed as. One that was reopened may have several.
type Landing struct {
	CardID ID     `json:"cardId"`
	Title  string `json:"title"`
	SHA    string `json:"sha"`
	Branch string `json:"branch"`
}

// RevertClosure returns the landed subtasks at or under ref and include, and
// all that were built on them. It goes by what each attempt waited on when it
// began, so links that changed since do not matter.
func (s *Store) RevertClosure(ctx context.Context, ref string, include []string) (Closure, error) {
	return view(ctx, s, func(t *tx) Closure { return t.closure(ref, include) })
}

func (t *tx) closure(ref string, include []string) Closure {
	var queue []ID
	for _, ref := range append([]string{ref}, include...) {
		seed := t.writable(ref)
		landed := only(t.subtree(seed), t.hasLandings)
		t.need(len(landed) > 0, fault.Invalid, "%s has landed nothing to revert", seed.ID).About(seed.ID.String())
		queue = append(queue, each(landed, func(c *Card) ID { return c.ID })...)
	}
	builtOn := map[ID][]ID{}
	for _, h := range t.attempts(`WHERE waited_on != '' AND (ended_at IS NULL OR end_reason = 'accepted')
		AND id = (SELECT max(id) FROM holds WHERE card = h.card)`) {
		for _, id := range h.WaitedOn {
			builtOn[id] = append(builtOn[id], h.CardID)
		}
	}
	var reached []ID
	for seen := map[ID]bool{}; len(queue) > 0; queue = queue[1:] {
		if id := queue[0]; !seen[id] {
			seen[id], reached, queue = true, append(reached, id), append(queue, builtOn[id]...)
		}
	}
	cards := t.inOutline(t.among(reached))
	// Work that had nothing to land, such as a review, has no commit to revert, but
	// what it vouched for is gone, so it is to be done again too.
	done := only(cards, func(c *Card) bool { return c.Status == StatusDone || t.hasLandings(c) })
	return Closure{values(done), t.landings(done), values(only(cards, isHeld))}
}

// onTarget returns the attempts at c whose commits the target still has.
func (t *tx) onTarget(c *Card) []Hold {
	kept := t.attempts(`WHERE card = ? AND reopened AND reverted_sha = '' ORDER BY id`, c.ID)
	if c.Landed() && !c.Lane.Reopened { // a reopened one may since have been closed by hand
		kept = append(kept, t.attempt(c))
	}
	return kept
}

func (t *tx) hasLandings(c *Card) bool { return len(t.onTarget(c)) > 0 }

func (t *tx) landings(cards []*Card) []Landing {
	var holds []Hold
	for _, c := range cards {
		holds = append(holds, t.onTarget(c)...)
	}
	slices.SortFunc(holds, func(a, b Hold) int { return cmp.Or(b.EndedAt.Compare(*a.EndedAt), cmp.Compare(b.ID, a.ID)) })
	return each(holds, func(h Hold) Landing {
		return Landing{h.CardID, t.cards[h.CardID].Title, h.Lane.LandedSHA, h.Lane.Branch}
	})
}

// CheckRevert refuses what Revert would, and writes nothing. expect names the
// cards of the closure that the owner was shown.
func (s *Store) CheckRevert(ctx context.Context, a Actor, ref string, include, expect []string) (Closure, error) {
	return view(ctx, s, func(t *tx) Closure {
		t.as(a, toCommand)
		return t.revertible(ref, include, expect)
	})
}

func (t *tx) revertible(ref string, include, expect []string) Closure {
	closure := t.closure(ref, include)
	cards, shown := t.among(idsOf(closure.Cards)), each(expect, t.resolve)
	t.none(slices.Concat(without(cards, shown), without(shown, cards)), CodeStale, "what the revert takes along has changed:").
		Hint("look again: overstory revert %s", ref)
	t.none(t.among(idsOf(closure.Running)), CodeRevertRunning, "work that builds on it is still running:").
		Hint("let it land, or take it back with: overstory task release ID")
	return closure
}

func idsOf(cards []Card) []ID { return each(cards, func(c Card) ID { return c.ID }) }

func without(cards, others []*Card) []*Card {
	return only(cards, func(c *Card) bool { return !slices.Contains(others, c) })
}

// Revert records that commit reverts the closure, before the target moves to
// it. Each card is todo again, and paused so that no run lands it again unasked.
func (s *Store) Revert(ctx context.Context, a Actor, ref string, include, expect []string, commit, reason string) (Closure, error) {
	return write(ctx, s, a, toCommand, func(t *tx) Closure {
		closure, commit := t.revertible(ref, include, expect), t.filled("commit", commit)
		t.mayReblock = true
		cards := t.among(idsOf(closure.Cards))
		for _, c := range cards {
			t.setReverted(c, commit)
			if isCancelled(c) { // after it was reopened
				t.note(c, "reverted in "+commit)
			} else {
				t.reopen(c, "reverted in "+commit, reason)
			}
		}
		closure.Cards = values(cards)
		return closure
	})
}

// setReverted marks c's latest attempt, and the earlier ones whose commits were left in place.
func (t *tx) setReverted(c *Card, commit string) {
	for _, h := range append(t.onTarget(c), t.attempt(c)) {
		h.Lane.RevertedSHA = commit
		t.saveAnyAttempt(c, h)
	}
}

func (t *tx) reopen(c *Card, note, comment string) {
	if t.epic(c) != nil {
		c.Paused = PausedOwner
	}
	t.setStatus(c, StatusTodo, "")
	t.note(c, note)
	t.comment(c, t.signed(comment))
}

// Reopen makes a landed subtask todo again, and leaves its commit on target.
func (s *Store) Reopen(ctx context.Context, a Actor, ref, target, comment string) (Card, error) {
	return s.change(ctx, a, toCommand, ref, func(t *tx, c *Card) {
		if t.need(c.Landed(), fault.Invalid, "%s has not landed", c.ID); c.Landed() {
			t.notCancelled(c)
			h := t.attempt(c)
			h.Lane.Reopened = true
			t.saveAttempt(c, h)
			t.reopen(c, fmt.Sprintf("reopened: %s stays on %s", c.Lane.LandedSHA, target), comment)
		}
	})
}

// Reverted returns the subtasks that are still as a revert left them, each with the Lane
// that was reverted. After a crash, the caller checks that the target has its RevertedSHA.
func (s *Store) Reverted(ctx context.Context) ([]Card, error) {
	return view(ctx, s, func(t *tx) []Card {
		cards := values(t.find(`WHERE ` + waitingSQL + ` AND status = 'todo' AND lane ->> 'revertedSha' != '' ORDER BY id`))
		for i, c := range cards {
			if c.Lane.LandedSHA == "" { // it was tried again after it was reopened
				for _, h := range t.attempts(`WHERE card = ? AND reopened AND reverted_sha = ?`, c.ID, c.Lane.RevertedSHA) {
					cards[i].Lane = &h.Lane
				}
			}
		}
		return cards
	})
}

// UndoRevert withdraws a revert whose commit the target never took.
func (s *Store) UndoRevert(ctx context.Context, commit, reason string) error {
	return s.do(ctx, Program(), toCommand, func(t *tx) {
		for _, h := range t.attempts(`WHERE reverted_sha = ?`, t.filled("commit", commit)) {
			c := orBlank(t.card(h.CardID))
			h.Lane.RevertedSHA = ""
			t.saveAnyAttempt(c, h)
			wasDone := !h.Lane.Reopened && (h.EndReason == ReleaseAccepted || h.EndReason == ReleaseDone)
			if t.attempt(c).ID == h.ID && wasDone && c.Status == StatusTodo {
				c.Paused = ""
				t.setStatus(c, StatusDone, "")
			}
			t.note(c, "the revert was undone: "+reason)
		}
	})
}
