package runs

import (
	"context"
	"errors"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/core/access"
	"github.com/overstory-go/overstory/internal/core/board"
)

// pause keeps an approved epic from starting or landing anything.
func (s *Service) pause(ctx context.Context, epic board.Card) error {
	if !epic.Going() {
		return nil
	}
	_, err := s.Board.Edit(ctx, board.Program(), epic.ID.String(), board.Patch{Paused: new(true)})
	return err
}

// WindUp ends what is left of a run that is over or was interrupted. Its agents are
// stopped with their work kept, the worktrees of what has landed are removed, and
// its plan is ticked.
func (s *Service) WindUp(ctx context.Context, ref string) (Report, error) {
	r, err := s.Report(ctx, ref)
	if err != nil {
		return r, err
	}
	if !r.Over() || len(r.OverBudget) > 0 {
		if err := s.pause(ctx, r.Epic); err != nil {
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

	var failures []error // none of them keeps the person from the report
	for _, a := range members {
		if card, _ := s.Board.Card(ctx, a.Task); card.Status == board.StatusDone {
			failures = append(failures, s.Team.Discard(ctx, a))
		}
	}
	failures = append(failures, s.Lifecycle.Plans.Tick(ctx, r.Epic))
	if r, err = s.Report(ctx, ref); err == nil {
		err = s.addSuggestions(ctx, &r)
	}
	return r, errors.Join(append(failures, err)...)
}

// StopAll ends every process of the project: its runs, its loop, its agents and its
// tmux server. All work is kept. It returns the agents that were running.
func (s *Service) StopAll(ctx context.Context, who access.Caller) (stopped []agents.Agent, err error) {
	if err := who.May(access.Decide, "stop everything"); err != nil {
		return nil, err
	}
	if err := s.Relocate.EndFormer(ctx); err != nil {
		return nil, err
	}
	epics, err := s.Board.Runs(ctx)
	if err != nil {
		return nil, err
	}
	for _, epic := range epics {
		if err := s.pause(ctx, epic); err != nil {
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
