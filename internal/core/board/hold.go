package board

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/sys/sqlite"
)

// Hold is one agent's attempt at a subtask.
type Hold struct {
	ID        int64         `json:"id"`
	CardID    ID            `json:"cardId"`
	Agent     string        `json:"agent"`
	Attempt   int           `json:"attempt"`
	Epic      ID            `json:"epic,omitempty"` // whose run started it; zero if launched by hand
	Baseline  Baseline      `json:"baseline"`
	Lane      Lane          `json:"lane,omitzero"`
	WaitedOn  []ID          `json:"waitedOn"` // the done subtasks that it was built on
	Failures  int           `json:"failures"` // landings that failed
	StartedAt time.Time     `json:"startedAt"`
	EndedAt   *time.Time    `json:"endedAt,omitempty"`
	EndReason ReleaseReason `json:"endReason,omitempty"`
}

// HeldByOwner stands for the owner as a holder, who may work on any number of
// subtasks at once. No agent can have this name.
const HeldByOwner = "the owner"

// Baseline is the working tree that an attempt started from.
type Baseline struct {
	Head  string            `json:"head"`
	Dirty []string          `json:"dirty,omitempty"`
	Blobs map[string]string `json:"blobs,omitempty"` // each dirty path's content; "" if it was absent
}

// Lane is an attempt on a branch of its own, which is done once it lands.
type Lane struct {
	Branch      string `json:"branch"`
	LandedSHA   string `json:"landedSha,omitempty"` // while the attempt is open, the landing intent
	RevertedSHA string `json:"revertedSha,omitempty"`
	Reopened    bool   `json:"reopened,omitempty"` // its subtask was opened again, and its commit left in place
}

// ReleaseReason is why a hold ended.
type ReleaseReason string

// The reasons.
const (
	ReleaseAccepted  ReleaseReason = "accepted"  // its done request was accepted
	ReleaseDone      ReleaseReason = "done"      // it was marked done
	ReleaseRejected  ReleaseReason = "rejected"  // its work was turned down, or parked
	ReleaseSettled   ReleaseReason = "settled"   // its agent was put aside
	ReleaseEnded     ReleaseReason = "ended"     // its agent is gone
	ReleaseOwner     ReleaseReason = "released"  // it was taken back
	ReleaseCancelled ReleaseReason = "cancelled" // its card was cancelled
	ReleaseAborted   ReleaseReason = "aborted"   // its work never began
	ReleaseBlocked   ReleaseReason = "blocked"   // its blocked request was accepted
	ReleaseHandover  ReleaseReason = "handover"  // another agent took over
)

// outcome returns the status that a subtask is left in, and who pauses it if a
// run had started it, so that the run does not start it again at once.
func (r ReleaseReason) outcome() (status Status, pausedBy string) {
	switch r {
	case ReleaseAccepted, ReleaseDone:
		return StatusDone, ""
	case ReleaseCancelled:
		return StatusCancelled, ""
	case ReleaseEnded, ReleaseRejected:
		return StatusTodo, PausedByProgram
	case ReleaseOwner, ReleaseSettled:
		return StatusTodo, PausedOwner
	}
	return StatusTodo, ""
}

const holdColumns = `card, agent, attempt, epic, baseline, waited_on, failures,
	branch, landed_sha, reverted_sha, reopened, started_at, ended_at, end_reason`

func (h *Hold) fields() []any {
	return []any{
		&h.CardID, &h.Agent, &h.Attempt, &h.Epic, sqlite.JSON(&h.Baseline), idList{&h.WaitedOn}, &h.Failures,
		&h.Lane.Branch, &h.Lane.LandedSHA, &h.Lane.RevertedSHA, &h.Lane.Reopened, sqlite.Time(&h.StartedAt), optionalTime{&h.EndedAt}, &h.EndReason,
	}
}

func (t *tx) attempts(rest string, args ...any) []Hold {
	return all(t, func(row sqlite.Row) (h Hold, err error) {
		err = row.Scan(append(h.fields(), &h.ID)...)
		return h, err
	}, `SELECT `+holdColumns+`, id FROM holds h `+rest, args...)
}

// attempt returns the latest attempt at c.
func (t *tx) attempt(c *Card) Hold {
	return first(t.attempts(`WHERE card = ? ORDER BY id DESC LIMIT 1`, c.ID))
}

// saveAnyAttempt stores an attempt at c, which need not be the latest.
func (t *tx) saveAnyAttempt(c *Card, h Hold) {
	if t.attempt(c).ID == h.ID {
		t.saveAttempt(c, h)
	} else {
		t.put("holds", holdColumns, h.ID, h.fields())
	}
}

// saveAttempt stores the latest attempt at c, and c, which mirrors it.
func (t *tx) saveAttempt(c *Card, h Hold) {
	t.put("holds", holdColumns, h.ID, h.fields())
	c.WorkedBy, c.HeldBy, c.Lane = h.Agent, "", nil
	if h.EndedAt == nil {
		c.HeldBy = h.Agent
	}
	if h.Lane.Branch != "" {
		c.Lane = &h.Lane
	}
	t.save(c)
}

// startHold is the one way in which a subtask becomes doing.
func (t *tx) startHold(c *Card, h Hold) {
	t.startable(c, true)
	t.need(h.Agent != "", fault.Invalid, "the agent has no name")
	// A manager claims tasks beside its own, to hand them out.
	if handsOut := h.Agent == t.actor.Agent && !t.limited() && h.Lane.Branch == ""; h.Agent != HeldByOwner && !handsOut {
		t.none(t.find(`WHERE held_by = ? AND held_by != '' AND pending IN ('', 'scope')`, h.Agent), fault.Limit, "%s is still working on", h.Agent)
	}
	h.CardID, h.Attempt, h.StartedAt, h.Lane = c.ID, t.attempt(c).Attempt+1, t.now, Lane{Branch: h.Lane.Branch}
	if h.WaitedOn == nil && h.Lane.Branch != "" {
		h.WaitedOn = t.builtOn(c)
	}
	t.withdraw(c, func(*Request) bool { return true })
	c.Status, c.Paused, c.Parked = StatusDoing, "", ""
	t.saveAttempt(c, h)
}

func (t *tx) startable(c *Card, mustBeConfirmed bool) {
	t.subtask(c, "start")
	t.is(c, c.Status.waiting(), "start")
	t.notCancelled(c)
	if mustBeConfirmed {
		t.none(only(t.lineage(c), isProposal), CodeUnconfirmed, "work cannot start until the owner confirms").
			Hint("see: overstory board inbox")
	}
}

// builtOn returns the done subtasks among, and under, the blockers of c.
func (t *tx) builtOn(c *Card) (ids []ID) {
	for _, blocker := range t.blockers(c) {
		for _, under := range t.subtree(blocker) {
			if !under.container() && under.Status == StatusDone {
				ids = append(ids, under.ID)
			}
		}
	}
	return ids
}

// release is the one way in which a hold ends. why is kept on the card if the
// release parks it.
func (t *tx) release(c *Card, reason ReleaseReason, why string) {
	h := t.attempt(c)
	if reason != ReleaseAccepted {
		t.notLanding(c)
	}
	status, pausedBy := reason.outcome()
	// A request to change or split a subtask can only be granted once it is released.
	t.withdraw(c, func(r *Request) bool {
		return status != StatusTodo || r.Kind != RequestChange && r.Kind != RequestSplit
	})
	if h.Epic != 0 && pausedBy != "" {
		c.Paused = cmp.Or(c.Paused, pausedBy)
		if pausedBy == PausedByProgram {
			c.Parked = Excerpt(cmp.Or(why, "its agent ended without finishing"), c.TaskID())
		}
	}
	c.Status, c.Pending, c.Request = status, "", ""
	h.EndedAt, h.EndReason = &t.now, reason
	t.saveAttempt(c, h)
}

// ReleaseHold takes a subtask back from its holder, for the reason
// ReleaseOwner, ReleaseSettled or ReleaseEnded.
func (s *Store) ReleaseHold(ctx context.Context, a Actor, ref string, reason ReleaseReason, comment string) (Card, error) {
	return s.change(ctx, a, toManage, ref, func(t *tx, c *Card) {
		t.need(reason == ReleaseOwner || reason == ReleaseSettled || reason == ReleaseEnded, fault.Invalid, "%q is not a reason to release a task", reason)
		t.is(c, isHeld(c), "release")
		t.release(c, reason, comment)
		t.comment(c, t.signed(comment))
	})
}

// Park gives up on a subtask for now: its hold ends, and no run starts it
// until it is resumed or retried. A plain agent may park only its own.
func (s *Store) Park(ctx context.Context, a Actor, ref, reason string) (Card, error) {
	return s.change(ctx, a, toPlan, ref, func(t *tx, c *Card) {
		t.subtask(c, "park")
		t.is(c, !c.Status.Finished(), "park")
		if t.limited() {
			t.heldBy(c, a.Agent)
		}
		if isHeld(c) {
			t.release(c, ReleaseRejected, reason)
		}
		if t.epic(c) != nil {
			c.Paused = cmp.Or(c.Paused, PausedByProgram)
		}
		c.Parked = Excerpt(t.filled("reason", reason), c.TaskID())
		t.save(c)
		t.comment(c, t.signed("parked: "+strings.TrimSpace(reason)))
	})
}

func (t *tx) heldBy(c *Card, agent string) {
	t.need(isHeld(c) && c.HeldBy == agent, CodeNotHeld, "%s does not hold %s", agent, c.ID).
		Hint("see: overstory task show %s", c.ID).About(c.ID.String())
}

// ReleaseAbandoned ends the holds of an agent that is gone for good, and returns
// how many. It leaves alone a landing that is under way.
func (s *Store) ReleaseAbandoned(ctx context.Context, agent string) (int, error) {
	return write(ctx, s, Program(), toManage, func(t *tx) (released int) {
		for _, h := range t.attempts(`WHERE ended_at IS NULL AND landed_sha = '' AND agent = ?`, agent) {
			c := orBlank(t.card(h.CardID))
			t.release(c, ReleaseEnded, "")
			t.note(c, fmt.Sprintf("attempt #%d ended", h.Attempt))
			released++
		}
		return released
	})
}
