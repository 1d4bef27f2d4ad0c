package project

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/compat/tracker"
	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/mail"
	"github.com/overstory-go/overstory/merge"
)

// HeedTracker finishes the cards whose issues were closed in the tracker, and
// cancels those whose issues were deleted. It asks about each issue only once
// that has left the tracker's list.
func (p *Project) HeedTracker(ctx context.Context) error {
	issues := p.Tracker()
	if issues == nil {
		return nil
	}
	return p.withTracker(ctx, func() error {
		mirrors, err := p.mirrors(ctx)
		mirrors = slices.DeleteFunc(mirrors, func(m mirror) bool { return m.Status.Finished() || m.Pending == board.RequestDone })
		if err != nil || len(mirrors) == 0 {
			return err
		}
		unclosed, err := issues.Unclosed(ctx)
		if err != nil {
			return err
		}
		for _, m := range mirrors {
			if slices.Contains(unclosed, m.Key) {
				continue
			}
			issue, failure := issues.Show(ctx, m.Key)
			if fault.CodeOf(failure) == fault.NotFound {
				issue, failure = tracker.Issue{ID: m.Key, Status: tracker.Deleted}, nil
			}
			if failure == nil {
				failure = p.heed(ctx, issue)
			}
			err = errors.Join(err, failure)
		}
		return err
	})
}

// heed makes a card follow its issue, unless the card has moved itself.
func (p *Project) heed(ctx context.Context, issue tracker.Issue) error {
	if m, mirrored, err := p.mirrorOf(ctx, issue.ID); !mirrored || m.moved() {
		return err
	}
	card, err := p.Board.Card(ctx, issue.ID)
	if err != nil {
		return err
	}
	over := issue.Status == tracker.Closed || issue.Status == tracker.Deleted
	switch {
	case over == card.Status.Finished(), card.Pending == board.RequestDone:
		return nil
	case card.HeldBy != "" && issue.Status == tracker.Closed:
		return p.finishForTracker(ctx, card)
	case card.HeldBy != "", card.Status == board.StatusCancelled: // to stop or restore work is up to a person
		return nil
	}
	return p.write(ctx, func(ctx context.Context) (err error) {
		why := fmt.Sprintf("its issue is %s", issue.Status)
		switch {
		case issue.Status == tracker.Closed:
			_, err = p.Board.SetStatus(ctx, board.Program(), issue.ID, board.StatusDone, why, true)
		case issue.Status == tracker.Deleted:
			_, err = p.Board.SetStatus(ctx, board.Program(), issue.ID, board.StatusCancelled, why, false)
		case card.Landed():
			_, err = p.Board.Reopen(ctx, board.Program(), issue.ID, "its target", why)
		default:
			_, err = p.Board.SetStatus(ctx, board.Program(), issue.ID, board.StatusTodo, why, false)
		}
		return errors.Join(err, p.agree(ctx, issue.ID), p.closeGroups(ctx))
	})
}

// finishForTracker takes a closed issue as its agent's word that the task is
// done, once that agent's turn is over. If the work does not pass the check that
// any such claim gets, the issue is opened again and both sides are told.
func (p *Project) finishForTracker(ctx context.Context, card board.Card) error {
	a, err := p.Agents.Get(ctx, card.HeldBy)
	if err != nil || a.Running() && a.Phase != agents.Idle && a.Phase != agents.AwaitsMail {
		return err
	}
	closed := claim{reason: "closed in " + p.Tracker().Name()}
	_, _, err = p.finish(ctx, a, closed)
	if closed.noChange = true; fault.CodeOf(err) == merge.CodeNoCommits {
		_, _, err = p.finish(ctx, a, closed)
	}
	if fault.CodeOf(err) == "" {
		return err
	}
	refusal := mail.Draft{To: a.Name, Type: mail.Error, Subject: "Opened again: " + a.Task, Body: a.Task + " was " + closed.reason + ", but " + err.Error()}
	return p.write(ctx, func(ctx context.Context) error {
		_, err := p.db.Exec(ctx, `UPDATE mirrors SET agreed = '' WHERE key = ?`, card.Key)
		return errors.Join(err, p.post(ctx, refusal), p.report(ctx, a, refusal))
	})
}

// FinishedInTracker reports whether an agent that has ended its turn had closed
// its issue in the tracker instead of closing its task, which it then has.
func (p *Project) FinishedInTracker(ctx context.Context, a agents.Agent) bool {
	if p.Tracker() == nil || a.Task == "" || a.Done {
		return false
	}
	card, _ := p.cardFor(ctx, a.Task, false) // in doubt, it has not
	return card.Pending == board.RequestDone || card.Status == board.StatusDone
}

// trackerData returns the files in which the tracker keeps its issues. It
// writes them in the person's checkout, so a branch's copy of them is stale, and
// landing it would collide with what is there.
func (p *Project) trackerData() []string {
	if issues := p.Tracker(); issues != nil {
		return []string{"." + issues.Name() + "/*.jsonl"}
	}
	return nil
}
