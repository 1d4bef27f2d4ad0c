package pulls

import (
	"context"
	"fmt"
	"strings"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/base/text"
	"github.com/overstory-go/overstory/internal/core/access"
	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/core/pull"
	"github.com/overstory-go/overstory/internal/service/landing"
	"github.com/overstory-go/overstory/internal/sys/config"
	"github.com/overstory-go/overstory/internal/sys/git"
	"github.com/overstory-go/overstory/merge"
)

// What has reached a base by a pull request is taken back by another.

// Way is how a landing is taken back by a pull request. The zero Way is that it needs none.
type Way struct {
	Base string
	from string // a revision that has the landing as a commit of its own
}

// WayBack returns how a landing is taken back.
func (s *Service) WayBack(ctx context.Context, e merge.Entry) (Way, error) {
	if e.Via != "" {
		return Way{e.Target, git.Branch(e.Target)}, s.checkOneCommit(ctx, e)
	}
	p, err := s.Store.OfBranch(ctx, e.Target)
	if err != nil || p.Finished == "" {
		return Way{}, err
	}
	if merged, err := s.Repo.Contains(ctx, p.Finished, e.Commit); !merged {
		return Way{}, err
	}
	return Way{p.Base, p.Finished}, nil // the base may have it squashed with the other tasks
}

// checkOneCommit refuses a landing of which the forge's last commit has only a part.
func (s *Service) checkOneCommit(ctx context.Context, e merge.Entry) error {
	p, err := s.Store.Find(ctx, e.Task, false)
	if _, isMerge, _ := fault.Found(s.Repo.Resolve(ctx, e.Commit+"^2")); err != nil || isMerge {
		return err
	}
	fork, err := s.Repo.MergeBase(ctx, p.Head, e.Commit+"^")
	if err != nil {
		return err
	}
	whole, err := s.Repo.DiffStat(ctx, fork, p.Head)
	if err != nil {
		return err
	}
	last, err := s.Repo.DiffStat(ctx, e.Commit+"^", e.Commit)
	if err == nil && last != whole {
		return fault.New(fault.Invalid, "%s was merged as several commits, of which only the last is known", e.Task).
			Hint("revert it at the forge: %s", p.URL).About(e.Task)
	}
	return err
}

// Revert opens a pull request that takes landings back. Their tasks are parked when it is merged.
func (s *Service) Revert(ctx context.Context, way Way, r merge.Reversal, reason string) (pull.Standing, error) {
	if err := s.Queue.Fetch(ctx, way.Base); err != nil {
		return pull.Standing{}, err
	}
	start, err := s.Repo.Resolve(ctx, way.from)
	if err != nil {
		return pull.Standing{}, err
	}
	var tasks, titles []string
	for _, c := range r.Commits {
		tasks, titles = append(tasks, c.Task), append(titles, fmt.Sprintf("%q", c.Title))
	}
	r.Target = fmt.Sprintf("overstory-revert/%s-%.7s", tasks[0], r.Commits[0].SHA)
	if err := s.Repo.Point(ctx, git.Branch(r.Target), start); err != nil {
		return pull.Standing{}, err
	}
	head, err := s.Queue.Revert(ctx, r)
	if err != nil {
		return pull.Standing{}, err
	}
	e, err := s.Queue.Enqueue(ctx, merge.Entry{
		Branch: r.Target, Head: head, Start: start, Target: way.Base, Via: config.ViaPRs, Auto: true, Gate: r.Gate,
		Title: text.Summary("Revert " + strings.Join(titles, ", ")), Description: reason,
	})
	if err != nil {
		return pull.Standing{}, err
	}
	results, err := s.Landing.LandEntries(ctx, e.ID)
	if err != nil {
		return pull.Standing{}, err
	}
	if len(results) == 0 || results[0].Outcome != landing.Proposed {
		return pull.Standing{}, notProposed(r.Target, way.Base, results)
	}
	p, err := s.Store.Find(ctx, r.Target, false)
	if err == nil {
		_, err = s.Store.Update(ctx, p.ID, func(p *pull.Pull) { p.Reverts = tasks })
	}
	if err != nil {
		return pull.Standing{}, err
	}
	failure := s.Flush(ctx) // perhaps another pull's
	if p, err = s.Store.Get(ctx, p.ID); err == nil && p.Number == 0 {
		err = fmt.Errorf("the revert is on %s, and the loop goes on trying to open its pull request: %w", r.Target, failure)
	}
	return s.Standing(p), err
}

func notProposed(branch, base string, results []merge.Result) error {
	why := base + " has nothing of it left"
	if len(results) > 0 && results[0].Problem != "" {
		why = results[0].Problem
	}
	return fault.New(fault.Failed, "no pull request was opened for the revert: %s", why).Hint("it is on the branch %s", branch)
}

// reverted parks the tasks that a merged pull has taken back, as a person's own revert would.
func (s *Service) reverted(ctx context.Context, p pull.Pull) error {
	for _, task := range p.Reverts {
		err := s.Lifecycle.ChangeBoard(ctx, access.Program(), func(ctx context.Context, _ board.Actor) error {
			card, _, err := fault.Found(s.Board.Card(ctx, task))
			if err == nil && card.Landed() {
				_, err = s.Board.LoseLanding(ctx, card.Lane.Branch, card.Lane.LandedSHA, p.Base)
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}
