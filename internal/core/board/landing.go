package board

import (
	"cmp"
	"context"
	"fmt"

	"github.com/overstory-go/overstory/internal/base/fault"
)

// laneRequest checks that r is the pending done request of c's lane, and
// returns that attempt.
func (t *tx) laneRequest(c *Card, r *Request) Hold {
	t.undecided(r)
	t.need(r.Kind == RequestDone && c.inLane() && c.HeldBy == r.Agent, fault.Invalid, "%s is not a lane's done request", r.ID).About(r.ID)
	return t.attempt(c)
}

// MarkLanding records that a done request is about to land as sha. From then
// until AcceptLanded or ClearLanding, nothing changes the subtask's status or
// ends its hold. Marking the same sha again is harmless.
func (s *Store) MarkLanding(ctx context.Context, id, sha string) error {
	_, err := s.answer(ctx, Program(), id, func(t *tx, c *Card, r *Request) {
		h, sha := t.laneRequest(c, r), t.filled("commit", sha)
		if h.Lane.LandedSHA == sha {
			return
		}
		t.notLanding(c)
		t.need(r.Wait == WaitLanding, CodeNotReady, "%s waits for the owner (%s)", c.ID, r.Wait).
			Hint("accept it with: overstory board accept %s", r.ID).About(r.ID)
		t.guard(c)
		h.Lane.LandedSHA = sha
		t.saveAttempt(c, h)
	})
	return err
}

// AskOwner has a done request wait for the owner, because a check at landing has left
// it to them.
func (s *Store) AskOwner(ctx context.Context, id string) error {
	_, err := s.answer(ctx, Program(), id, func(t *tx, c *Card, r *Request) {
		t.laneRequest(c, r)
		t.notLanding(c)
		r.Wait = WaitCheck
		t.saveRequest(c, r)
	})
	return err
}

// ClearLanding withdraws the intent of a landing that did not happen. The
// request stays pending.
func (s *Store) ClearLanding(ctx context.Context, id string) error {
	_, err := s.answer(ctx, Program(), id, func(t *tx, c *Card, r *Request) {
		if h := t.laneRequest(c, r); c.landing() {
			h.Lane.LandedSHA = ""
			t.saveAttempt(c, h)
		}
	})
	return err
}

// AcceptLanded records that a done request is on the branch target as sha, so
// its subtask is done. That is a fact by now, so no guard is asked. Recording
// it again is harmless.
func (s *Store) AcceptLanded(ctx context.Context, id, sha, target string, by DecidedBy, comment string) (Request, error) {
	return s.answer(ctx, Program(), id, func(t *tx, c *Card, r *Request) {
		if r.Status == RequestAccepted && c.Landed() && c.Lane.LandedSHA == sha {
			return
		}
		h := t.laneRequest(c, r)
		t.need(h.Lane.LandedSHA == "" || h.Lane.LandedSHA == sha, fault.Invalid, "%s is landing as %s, not as %s", c.ID, h.Lane.LandedSHA, sha)
		h.Lane.LandedSHA = t.filled("commit", sha)
		t.saveAttempt(c, h)
		t.finish(c, r, cmp.Or(r.DecidedBy, by, DecidedByProgram), comment)
		t.note(c, fmt.Sprintf("landed on %s as %s", target, sha))
	})
}

// AcceptUnchanged accepts a done request that has nothing to land.
func (s *Store) AcceptUnchanged(ctx context.Context, id, comment string) (Request, error) {
	return s.answer(ctx, Program(), id, func(t *tx, c *Card, r *Request) {
		t.undecided(r)
		t.need(r.Kind == RequestDone, fault.Invalid, "%s is not a done request", r.ID).About(r.ID)
		t.heldBy(c, r.Agent)
		t.notLanding(c)
		t.guard(c)
		t.finish(c, r, cmp.Or(r.DecidedBy, DecidedByProgram), comment)
		t.note(c, "done with nothing to land")
	})
}

// LandFailed rejects a done request that cannot land, and counts the failure.
// An active holder keeps the subtask, to try again; otherwise it is parked.
// A landing intent must be cleared first.
func (s *Store) LandFailed(ctx context.Context, id, reason string, holderActive bool) (Request, error) {
	return s.answer(ctx, Program(), id, func(t *tx, c *Card, r *Request) {
		h := t.laneRequest(c, r)
		h.Failures++
		t.saveAttempt(c, h)
		t.reject(c, r, reason, holderActive)
		t.note(c, "could not land: "+reason)
	})
}

// LaneHold returns the latest attempt on a branch, and its subtask.
func (s *Store) LaneHold(ctx context.Context, branch string) (c Card, h Hold, err error) {
	c, err = view(ctx, s, func(t *tx) Card {
		h = first(t.attempts(`WHERE branch = ? AND branch != '' ORDER BY id DESC LIMIT 1`, branch))
		t.need(h.ID != 0, fault.NotFound, "no task was worked on in the branch %q", branch)
		return *orBlank(t.card(h.CardID))
	})
	return c, h, err
}
