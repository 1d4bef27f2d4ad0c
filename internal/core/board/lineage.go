package board

import (
	"context"
	"fmt"
)

// This file keeps the commits of an attempt true: where it began, and where it landed.

// StartOf returns the commit that the work on a branch began on, or "" if that is not known.
func (s *Store) StartOf(ctx context.Context, branch string) (string, error) {
	return view(ctx, s, func(t *tx) string {
		return first(t.attempts(`WHERE branch = ? AND branch != '' ORDER BY id DESC LIMIT 1`, branch)).Baseline.Head
	})
}

// StartOver records that the open attempt on a branch, if there is one, begins again on commit.
func (s *Store) StartOver(ctx context.Context, branch, commit string) error {
	return s.do(ctx, Program(), toManage, func(t *tx) {
		for _, h := range t.attempts(`WHERE branch = ? AND branch != '' AND ended_at IS NULL`, branch) {
			h.Baseline.Head = commit
			t.saveAttempt(orBlank(t.card(h.CardID)), h)
		}
	})
}

// landedFrom calls fn with the attempt that landed from branch as commit and its subtask, if
// that is its latest or was reopened.
func (s *Store) landedFrom(ctx context.Context, branch, commit string, fn func(*tx, *Card, Hold)) error {
	return s.do(ctx, Program(), toCommand, func(t *tx) {
		for _, h := range t.attempts(`WHERE branch = ? AND landed_sha = ? AND ended_at IS NOT NULL`, branch, commit) {
			if c := orBlank(t.card(h.CardID)); t.attempt(c).ID == h.ID || h.Lane.Reopened {
				fn(t, c, h)
			}
		}
	})
}

func lostReason(commit, target string) string {
	return fmt.Sprintf("it landed as %.7s, but %s no longer has its work", commit, target)
}

// LoseLanding parks a subtask whose landing was taken off its target, so that it is neither
// counted as done nor done again unasked. It returns the subtask, if there was one to park.
func (s *Store) LoseLanding(ctx context.Context, branch, commit, target string) (parked Card, err error) {
	err = s.landedFrom(ctx, branch, commit, func(t *tx, c *Card, h Hold) {
		if h.Lane.Reopened { // there is nothing left to revert
			h.Lane.Reopened = false
			t.saveAnyAttempt(c, h)
		}
		if !c.Landed() || c.Lane.LandedSHA != commit {
			return
		}
		t.mayReblock = true
		if t.epic(c) != nil {
			c.Paused = PausedByProgram
		}
		c.Parked = lostReason(commit, target)
		t.setStatus(c, StatusTodo, "")
		t.note(c, c.Parked)
		parked = *c
	})
	return parked, err
}

// MoveLanding records that the work which landed as was is in the commit now. A subtask that
// is still as LoseLanding left it is done again.
func (s *Store) MoveLanding(ctx context.Context, branch, was, now, target string) error {
	return s.landedFrom(ctx, branch, was, func(t *tx, c *Card, h Hold) {
		h.Lane.LandedSHA = now
		t.saveAnyAttempt(c, h)
		if c.Status == StatusTodo && c.Parked == lostReason(was, target) {
			c.Paused = ""
			t.setStatus(c, StatusDone, "")
		}
		t.note(c, fmt.Sprintf("its work is on %s as %s", target, now))
	})
}
