// Package checks is what work must pass besides the gate: the owner's review, a
// reviewer's, and the rule for work that is green only by changing tests. Each lets
// one version of the work pass, has it wait, or sends it back with a reason.
package checks

import (
	"context"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/core/lifecycle"
	"github.com/overstory-go/overstory/internal/core/pull"
	"github.com/overstory-go/overstory/internal/service/team"
	"github.com/overstory-go/overstory/internal/sys/config"
	"github.com/overstory-go/overstory/internal/sys/git"
	"github.com/overstory-go/overstory/internal/sys/sqlite"
	"github.com/overstory-go/overstory/merge"
)

// Service is the merge.Check of a project.
type Service struct {
	Config config.Config
	Repo   git.Repo

	DB        *sqlite.DB
	Board     *board.Store
	Queue     *merge.Queue
	Pulls     pull.Store
	Lifecycle *lifecycle.Lifecycle
	Team      *team.Service
}

// Judge gives the verdict on a change, from what has been said of it so far. If that
// is to wait, the owner is asked.
func (s *Service) Judge(ctx context.Context, c merge.Change) (verdict merge.Verdict, err error) {
	if err := s.CheckAccepted(ctx, c.Request); fault.CodeOf(err) == merge.CodeBlocked {
		return merge.Verdict{Decision: merge.Wait, Reason: err.Error()}, nil
	} else if err != nil {
		return verdict, err
	}
	if id, _ := pull.OfStage(c.Target); id != 0 {
		// What a pull request has already was judged before its push, or is a person's.
		if p, err := s.Pulls.Get(ctx, id); err != nil || p.Head == c.Version {
			return merge.Verdict{TestsKnown: true}, err
		}
	}
	w, err := s.workOf(ctx, c)
	if err != nil {
		return verdict, err
	}
	verdict, open := w.judge()
	if verdict.Decision == merge.Wait {
		return s.askOwner(ctx, c, verdict, open)
	}
	return verdict, nil
}

// workOf gathers all that a verdict on a change depends on.
func (s *Service) workOf(ctx context.Context, c merge.Change) (w work, err error) {
	if w.record, err = s.load(ctx, c); err != nil {
		return w, err
	}
	w.policy = s.Config.Merge.WeakenedTests
	author, err := s.Lifecycle.Author(ctx, c.Entry)
	if err != nil || author.Name == "" {
		return w, err
	}
	card, _, err := fault.Found(s.Board.Card(ctx, author.Task))
	if err != nil {
		return w, err
	}
	request, _, err := fault.Found(s.Board.Request(ctx, c.Request))
	if err != nil {
		return w, err
	}
	run, err := s.runOf(ctx, author)
	w.byModel, w.changesTests, w.agentReview = author.Command == "", card.Job.ChangesTests, run.AgentReview
	w.readByOwner = run.Review && request.DecidedBy == board.DecidedByOwner
	return w, err
}

// runOf returns the settings of an agent's run, which are zero if it has none.
func (s *Service) runOf(ctx context.Context, a agents.Agent) (board.RunSettings, error) {
	if a.Run == "" {
		return board.RunSettings{}, nil
	}
	epic, _, err := fault.Found(s.Board.Card(ctx, a.Run)) // an imported run has no card
	if epic.Run == nil {
		return board.RunSettings{}, err
	}
	return epic.Run.RunSettings, nil
}
