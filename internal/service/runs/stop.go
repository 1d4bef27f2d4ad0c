package runs

import (
	"context"
	"errors"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/core/access"
	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/core/event"
	"github.com/overstory-go/overstory/internal/service/progress"
	"github.com/overstory-go/overstory/internal/sys/looplock"
)

// pause keeps an approved epic from starting or landing anything, and from following
// its plan.
func (s *Service) pause(ctx context.Context, ref string) error {
	return s.DB.Write(ctx, func(ctx context.Context) error {
		epic, err := s.Board.Card(ctx, ref)
		if err != nil {
			return err
		}
		edits := epic.Run.Edits
		edits.Watched, edits.Settling, edits.Saving = false, false, false
		if _, err := s.Board.SetPlanEdits(ctx, ref, edits); err != nil || !epic.Going() {
			return err
		}
		if _, err := s.Board.Edit(ctx, board.Program(), ref, board.Patch{Paused: new(true)}); err != nil {
			return err
		}
		return s.Events.Add(ctx, event.Event{Kind: event.Paused, Level: event.Debug, Run: epic.ID.String()})
	})
}

// WindUp ends what is left of a run that is over or was interrupted. Its agents are
// stopped with their work kept, the worktrees of what has landed are removed, and
// its plan is ticked. A run that another process attends, and that is not over, is
// left to that one.
func (s *Service) WindUp(ctx context.Context, ref string) (progress.Report, error) {
	return s.windUp(ctx, ref, true)
}

// ErrGoesOn says that a run which was seen to be over has work again, as after a retry.
var ErrGoesOn = errors.New("the run goes on")

// WindUpIfOver is WindUp for a run that nobody has interrupted. If that is no longer over,
// it stops nothing, and returns ErrGoesOn.
func (s *Service) WindUpIfOver(ctx context.Context, ref string) (progress.Report, error) {
	return s.windUp(ctx, ref, false)
}

func (s *Service) windUp(ctx context.Context, ref string, interrupted bool) (progress.Report, error) {
	failures := []error{s.Lifecycle.TraceLandings(ctx)} // none of them keeps the person from the report
	r, err := s.Progress.Report(ctx, ref)
	if err != nil {
		return r, err
	}
	if !interrupted && !r.Over() {
		return r, ErrGoesOn
	}
	attending, err := s.Attend(r.Epic.ID)
	if err != nil {
		return r, err
	}
	defer s.Leave()
	if !attending && !r.Over() {
		r.Elsewhere = true
		return r, nil
	}
	if !r.Over() || len(r.OverBudget) > 0 {
		if err := s.pause(ctx, r.ID); err != nil {
			return r, err
		}
	}
	members, err := s.Agents.List(ctx, agents.Filter{Present: true, Run: r.ID})
	if err != nil {
		return r, err
	}
	if _, err := s.Team.EndAll(ctx, members, "its run has ended"); err != nil {
		return r, err
	}

	for _, a := range members {
		if card, _ := s.Board.Card(ctx, a.Task); card.Status == board.StatusDone {
			failures = append(failures, s.Team.Discard(ctx, a))
		}
	}
	if r.Over() && !r.Paused {
		failures = append(failures, s.commitLastTicks(ctx, r.Epic))
		failures = append(failures, s.Pulls.Flush(ctx))
	}
	failures = append(failures, s.Lifecycle.Plans.Tick(ctx, r.Epic))
	r, err = s.Progress.Summary(ctx, ref)
	return r, errors.Join(append(failures, err)...)
}

// StopAll ends every process of the project: its runs, its loop, its agents and its
// tmux server. All work is kept. It returns the agents that were running.
func (s *Service) StopAll(ctx context.Context, who access.Caller) (stopped []agents.Agent, err error) {
	if err := who.May(access.Decide, "stop everything"); err != nil {
		return nil, err
	}
	lock := looplock.Of(s.Layout)
	defer lock.Promise()() // no work is left by the end
	lock.Wake()            // it may have been suspended in a transaction
	if err := s.Relocate.EndFormer(ctx); err != nil {
		return nil, err
	}
	epics, err := s.Board.Runs(ctx)
	if err != nil {
		return nil, err
	}
	for _, epic := range epics {
		if err := s.pause(ctx, epic.ID.String()); err != nil {
			return nil, err
		}
	}
	if err := s.HaltLoop(ctx); err != nil {
		return nil, err
	}
	if stopped, err = s.endEveryAgent(ctx, "by "+who.Address()); err != nil {
		return stopped, err
	}
	s.CloseSites(ctx)
	recoverErr := s.Lifecycle.Recover(ctx)
	haltErr := s.HaltLoop(ctx) // one may have been started meanwhile
	return stopped, errors.Join(recoverErr, haltErr)
}

// endEveryAgent goes on until none runs, since a supervisor may start a worker while
// it is being stopped itself.
func (s *Service) endEveryAgent(ctx context.Context, why string) (stopped []agents.Agent, err error) {
	for filter := (agents.Filter{Present: true}); ; filter.Running = true {
		present, err := s.Agents.List(ctx, filter)
		if err != nil {
			return stopped, err
		}
		running, err := s.Team.EndAll(ctx, present, why)
		stopped = append(stopped, running...)
		if err != nil || len(running) == 0 {
			return stopped, err
		}
	}
}
