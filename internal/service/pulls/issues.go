package pulls

import (
	"context"
	"errors"
	"fmt"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/core/pull"
	"github.com/overstory-go/overstory/internal/sys/git"
)

// closeIssues closes the issues whose tasks have landed. One that the forge will not close
// is tried again whenever there is other business with it.
func (s *Service) closeIssues(ctx context.Context) error {
	due, err := s.Store.Closings(ctx, "")
	for _, c := range due {
		failure := s.closeIssue(ctx, c)
		switch {
		case isOutage(failure), ctx.Err() != nil:
			return failure
		case failure == nil:
			err = errors.Join(err, s.Store.DropClosing(ctx, c.Task))
		case c.Problem == "":
			c.Problem = failure.Error()
			err = errors.Join(err, s.Store.PutClosing(ctx, c), fmt.Errorf("%s has landed, but its issue #%d could not be closed: %w", c.Task, c.Issue, failure))
		}
		if fault.CodeOf(failure) == fault.NotFound {
			err = errors.Join(err, s.Store.DropClosing(ctx, c.Task))
		}
	}
	return err
}

func (s *Service) closeIssue(ctx context.Context, c pull.Closing) error {
	card, _, err := fault.Found(s.Board.Card(ctx, c.Task))
	if err != nil || card.Status != board.StatusDone { // it has been reverted meanwhile
		return err
	}
	remote, branch := "origin", c.Target
	if git.IsRemote(c.Target) {
		if remote, branch, err = s.Repo.SplitRemote(ctx, c.Target); err != nil {
			return err
		}
	} else {
		branch = "the local branch " + branch
	}
	f, err := s.Forge(ctx, remote)
	if err != nil {
		return err
	}
	comment := fmt.Sprintf("This has landed on %s as %s.", branch, c.Commit)
	if c.Commit == "" {
		comment = fmt.Sprintf("This is on %s already.", branch)
	}
	return f.CloseIssue(ctx, c.Issue, comment)
}
