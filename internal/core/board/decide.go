package board

import (
	"cmp"
	"context"
	"slices"

	"github.com/overstory-go/overstory/internal/base/fault"
)

// Request returns a request.
func (s *Store) Request(ctx context.Context, id string) (Request, error) {
	return view(ctx, s, func(t *tx) Request {
		r, _ := t.request(id)
		return *r
	})
}

// Inbox returns the pending requests, oldest first.
func (s *Store) Inbox(ctx context.Context) ([]Request, error) { return view(ctx, s, (*tx).inbox) }

func (t *tx) inbox() []Request { return t.requests(`WHERE status = 'pending' ORDER BY id`) }

// answer is a write to the request id, and returns the request as it left it.
func (s *Store) answer(ctx context.Context, a Actor, id string, fn func(*tx, *Card, *Request)) (Request, error) {
	return write(ctx, s, a, toDecide, func(t *tx) Request {
		r, c := t.request(id)
		fn(t, c, r)
		return *r
	})
}

func (t *tx) undecided(r *Request) {
	t.need(r.Status == RequestPending, fault.Invalid, "%s was already %s", r.ID, r.Status).About(r.ID)
}

func (t *tx) decide(c *Card, r *Request, status RequestStatus, by DecidedBy, comment string) {
	t.undecided(r)
	r.Status, r.Wait, r.DecidedAt, r.DecidedBy = status, WaitNone, &t.now, by
	r.DecisionComment = cmp.Or(comment, r.DecisionComment)
	t.saveRequest(c, r)
}

// Accept grants a pending request. A lane's done request stays pending, with
// WaitLanding: only landing it makes the subtask done.
func (s *Store) Accept(ctx context.Context, a Actor, id, comment string) (Request, error) {
	return s.answer(ctx, a, id, func(t *tx, c *Card, r *Request) {
		t.undecided(r)
		t.notLanding(c)
		t.need(!isScopeRequest(r), fault.Invalid, "%s asks for files, which only their being free grants", r.ID)
		by := DecidedBy(a.author())
		if r.Kind == RequestDone {
			t.acceptDone(c, r, by, comment)
			return
		}
		t.decide(c, r, RequestAccepted, by, comment)
		switch r.Kind {
		case RequestCancel:
			t.cancelTree(c, Comment{Author: AgentAuthor(r.Agent), Subagent: r.Subagent, Body: r.Comment})
		case RequestBlocked:
			t.acceptBlocked(c, r)
		case RequestSplit:
			t.split(c, decode[Payload](t, r).Children, t.run(c) != nil && !t.inPlan(c))
		case RequestChange:
			t.edit(c, decode[Patch](t, r))
		}
	})
}

func (t *tx) acceptDone(c *Card, r *Request, by DecidedBy, comment string) {
	if !decode[Payload](t, r).Ticked {
		t.heldBy(c, r.Agent)
	}
	t.guard(c)
	if !c.inLane() {
		t.finish(c, r, by, comment)
		return
	}
	r.Wait, r.DecidedBy, r.DecisionComment = WaitLanding, by, comment
	t.saveRequest(c, r)
}

func (t *tx) acceptBlocked(c *Card, r *Request) {
	if c.inLane() {
		t.release(c, ReleaseBlocked, "")
	}
	switch blocker := t.card(decode[Payload](t, r).Blocker); {
	case blocker == nil:
		c.Blocked = true
	case !slices.Contains(c.BlockedBy, blocker.ID):
		t.linkable(blocker, c)
		t.link(blocker, c)
	}
	t.touch(c)
}

// Reject turns a request down. If its agent holds the card and is not active
// to hear the reason, the hold ends too.
func (s *Store) Reject(ctx context.Context, a Actor, id, reason string, holderActive bool) (Request, error) {
	return s.answer(ctx, a, id, func(t *tx, c *Card, r *Request) {
		if t.reject(c, r, reason, holderActive) {
			t.comment(c, t.signed(reason))
		}
	})
}

func (t *tx) reject(c *Card, r *Request, reason string, holderActive bool) (released bool) {
	t.notLanding(c)
	t.decide(c, r, RequestRejected, DecidedBy(t.actor.author()), t.filled("reason", reason))
	released = !holderActive && isHeld(c) && c.HeldBy == r.Agent
	if released {
		t.release(c, ReleaseRejected, reason)
	}
	return released
}
