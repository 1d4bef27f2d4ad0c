package issues

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/compat/tracker"
	"github.com/overstory-go/overstory/internal/core/access"
	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/service/landing"
	"github.com/overstory-go/overstory/mail"
	"github.com/overstory-go/overstory/merge"
)

// Pull finishes the cards whose issues were closed in the tracker, and cancels
// those whose issues were deleted. It asks about each issue only once that has left
// the tracker's list.
func (s *Service) Pull(ctx context.Context) error {
	t := s.Tracker()
	if t == nil {
		return nil
	}
	return s.withLock(ctx, func() error {
		links, err := s.links(ctx)
		links = slices.DeleteFunc(links, func(l link) bool { return l.Status.Finished() || l.Pending == board.RequestDone })
		if err != nil || len(links) == 0 {
			return err
		}
		unclosed, err := t.Unclosed(ctx)
		if err != nil {
			return err
		}
		for _, l := range links {
			if !slices.Contains(unclosed, l.Key) {
				err = errors.Join(err, s.pullOne(ctx, t, l.Key))
			}
		}
		return err
	})
}

func (s *Service) pullOne(ctx context.Context, t tracker.Tracker, key string) error {
	issue, exists, err := fault.Found(t.Show(ctx, key))
	if err != nil {
		return err
	}
	if !exists {
		issue = tracker.Issue{ID: key, Status: tracker.Deleted}
	}
	return s.syncCardFromIssue(ctx, issue)
}

// syncCardFromIssue makes a card follow its issue, unless the card has moved itself.
func (s *Service) syncCardFromIssue(ctx context.Context, issue tracker.Issue) error {
	if l, linked, err := s.linkOf(ctx, issue.ID); !linked || l.moved() {
		return err
	}
	card, err := s.Board.Card(ctx, issue.ID)
	if err != nil {
		return err
	}
	over := issue.Status == tracker.Closed || issue.Status == tracker.Deleted
	switch {
	case over == card.Status.Finished(), card.Pending == board.RequestDone:
		return nil
	case card.HeldBy != "" && issue.Status == tracker.Closed:
		return s.finishClosed(ctx, card)
	case card.HeldBy != "", card.Status == board.StatusCancelled: // to stop or restore work is up to a person
		return nil
	}
	return s.Lifecycle.ChangeBoard(ctx, access.Program(), func(ctx context.Context, actor board.Actor) (err error) {
		why := fmt.Sprintf("its issue is %s", issue.Status)
		switch {
		case issue.Status == tracker.Closed:
			_, err = s.Board.SetStatus(ctx, actor, issue.ID, board.StatusDone, why, true)
		case issue.Status == tracker.Deleted:
			_, err = s.Board.SetStatus(ctx, actor, issue.ID, board.StatusCancelled, why, false)
		case card.Landed():
			_, err = s.Board.Reopen(ctx, actor, issue.ID, "its target", why)
		default:
			_, err = s.Board.SetStatus(ctx, actor, issue.ID, board.StatusTodo, why, false)
		}
		if err != nil {
			return err
		}
		return s.MarkAgreed(ctx, issue.ID)
	})
}

// finishClosed takes a closed issue as its agent's word that the task is done, once
// that agent's turn is over. If the work does not pass the check that any such
// claim gets, the issue is opened again and both sides are told.
func (s *Service) finishClosed(ctx context.Context, card board.Card) error {
	a, err := s.Agents.Get(ctx, card.HeldBy)
	if err != nil || a.Running() && a.Phase != agents.Idle && a.Phase != agents.AwaitsMail {
		return err
	}
	claim := landing.Claim{Reason: "closed in " + s.Tracker().Name()}
	err = s.Landing.Finish(ctx, a, claim)
	if fault.CodeOf(err) == merge.CodeNoCommits {
		claim.NoChange = true
		err = s.Landing.Finish(ctx, a, claim)
	}
	if !fault.Refused(err) {
		return err
	}
	refusal := mail.Draft{To: a.Name, Type: mail.Error, Subject: "Opened again: " + a.Task, Body: a.Task + " was " + claim.Reason + ", but " + err.Error()}
	return s.DB.Write(ctx, func(ctx context.Context) error {
		if _, err := s.DB.Exec(ctx, `UPDATE mirrors SET agreed = '' WHERE key = ?`, card.Key); err != nil {
			return err
		}
		if err := s.Outbox.Post(ctx, refusal); err != nil {
			return err
		}
		return s.Lifecycle.TellSuperior(ctx, a, refusal)
	})
}

// ClosedBy reports whether an agent that has ended its turn had closed its issue
// in the tracker instead of closing its task, which it then has.
func (s *Service) ClosedBy(ctx context.Context, a agents.Agent) bool {
	if s.Tracker() == nil || a.Task == "" || a.Done {
		return false
	}
	card, _ := s.Card(ctx, a.Task) // in doubt, it has not
	return card.Pending == board.RequestDone || card.Status == board.StatusDone
}
