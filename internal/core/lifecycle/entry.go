package lifecycle

import (
	"context"
	"slices"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/merge"
)

// Author returns the agent whose branch an entry is. For anyone else's branch it
// returns one with no name.
func (l *Lifecycle) Author(ctx context.Context, e merge.Entry) (agents.Agent, error) {
	a, known, err := fault.Found(l.Agents.Get(ctx, e.Agent))
	if !known || a.Branch != e.Branch {
		return agents.Agent{Task: e.Task, Branch: e.Branch}, err
	}
	return a, nil
}

// WithCurrentChecks returns an entry with the gate and the accept command that it
// has to pass now, and whether those differ from its own. The gate is its run's,
// or else the project's.
//
// An entry that is no agent's may have been queued by another program, with a gate
// of its own. It keeps that, and gains what it lacks of the project's.
func (l *Lifecycle) WithCurrentChecks(ctx context.Context, e merge.Entry) (current merge.Entry, outdated bool, err error) {
	a, err := l.Author(ctx, e)
	if err != nil {
		return e, false, err
	}
	current = e
	if a.Name == "" {
		lacking := slices.DeleteFunc(slices.Clone(l.ConfiguredGate()), func(command string) bool { return slices.Contains(e.Gate, command) })
		current.Gate = slices.Concat(e.Gate, lacking)
		return current, len(lacking) > 0, nil
	}
	if current.Gate, err = l.gateOf(ctx, a); err != nil {
		return e, false, err
	}
	if current.Accept, err = l.acceptCommandOf(ctx, e.Task); err != nil {
		return e, false, err
	}
	return current, current.Accept != e.Accept || !slices.Equal(current.Gate, e.Gate), nil
}

func (l *Lifecycle) gateOf(ctx context.Context, a agents.Agent) ([]string, error) {
	if a.Run != "" {
		epic, _, err := fault.Found(l.Board.Card(ctx, a.Run)) // an imported run has no card
		if err != nil {
			return nil, err
		}
		if epic.Run != nil {
			return epic.Run.Gate, nil
		}
	}
	return l.ConfiguredGate(), nil
}

func (l *Lifecycle) acceptCommandOf(ctx context.Context, task string) (string, error) {
	card, _, err := fault.Found(l.Board.Card(ctx, task))
	if err != nil {
		return "", err
	}
	if card.AcceptCmd != nil {
		return *card.AcceptCmd, nil
	}
	settings, err := l.Board.ProjectSettings(ctx)
	return settings.AcceptCmd, err
}

// ResultOf returns the result of an entry as the queue lists it.
func ResultOf(e merge.Entry) merge.Result {
	outcome := merge.Blocked
	switch {
	case e.Status == merge.StatusMerged && e.Commit == "":
		outcome = merge.Unchanged
	case e.Status == merge.StatusMerged:
		outcome = merge.Landed
	case e.Status == merge.StatusConflict:
		outcome = merge.Conflicted
	case e.Status == merge.StatusFailed:
		outcome = merge.GateFailed
	}
	return merge.Result{Entry: e, Outcome: outcome}
}

// LandingOf returns the queue's record of how a card landed.
func (l *Lifecycle) LandingOf(ctx context.Context, card board.Card) (merge.Entry, error) {
	if card.Lane != nil && card.Lane.LandedSHA != "" {
		entries, err := l.Queue.List(ctx, merge.Filter{Branch: card.Lane.Branch})
		if err != nil {
			return merge.Entry{}, err
		}
		if i := slices.IndexFunc(entries, func(e merge.Entry) bool { return e.Commit == card.Lane.LandedSHA }); i >= 0 {
			return entries[i], nil
		}
	}
	return merge.Entry{}, fault.New(fault.NotFound, "%s has not landed", card.TaskID())
}
