package project

import (
	"cmp"
	"context"
	"slices"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/exec/site"
	"github.com/overstory-go/overstory/internal/sys/git"
	"github.com/overstory-go/overstory/merge"
)

// This file holds what becomes of an earlier run's work when its plan is run
// again, perhaps edited, or on other terms.

// releaseOutdated takes a task back from its agent if that works for another
// target, or was interrupted and is now to run elsewhere, or its row has been
// changed, ticked or removed since. Only then can the card follow.
func (p *Project) releaseOutdated(ctx context.Context, cards []board.Card, rows []board.PlanRow, target, on string) error {
	for _, card := range cards {
		a, held, err := found(p.Agents.Get(ctx, card.HeldBy))
		switch {
		case !held:
		case a.Target != target:
			err = p.release(ctx, a, "it was for "+a.Target+", and the run now lands on "+target)
		case !a.Running() && !a.Done && a.On != on && (a.Remote() || !a.ReadOnly): // a lead stays here in any run
			err = p.release(ctx, a, "the run now has its agents on "+cmp.Or(on, site.Here))
		case !a.Running() && !a.Done && !slices.ContainsFunc(rows, func(row board.PlanRow) bool { return describes(row, card) }):
			err = p.release(ctx, a, "its task was edited while it was stopped")
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func describes(row board.PlanRow, card board.Card) bool {
	return row.Key == card.Row && !row.Done && !row.Blocked && summary(row.Title) == summary(card.Title) &&
		row.Desc == card.Desc && row.Job == card.Job && slices.Equal(row.Paths, card.Paths)
}

// retry lets an epic's parked tasks start again, and has the loop bring back
// those of its agents that were stopped.
func (p *Project) retry(ctx context.Context, epic board.Card) error {
	if _, err := p.Board.Retry(ctx, epic.ID.String()); err != nil {
		return err
	}
	team, err := p.Agents.List(ctx, agents.Filter{Present: true, Run: epic.ID.String()})
	for _, a := range team {
		var held []board.Card
		if err == nil {
			held, err = p.Board.HeldBy(ctx, a.Name)
		}
		if len(held) > 0 && !a.Running() && !a.Done {
			_, err = p.Agents.Update(ctx, a.Name, func(a *agents.Agent) error {
				a.Enter(agents.Dead, "it was interrupted", p.Now())
				a.Reminders = 0
				return nil
			})
		}
	}
	return err
}

// requeue puts what an epic has in the queue under the gate and the accept
// commands that it has now. Else a gate that was given to replace a broken one
// would never be tried, and a stricter one would be skipped.
func (p *Project) requeue(ctx context.Context, epic board.Card) error {
	queue, err := p.Queue.List(ctx, merge.Filter{Open: true})
	if err != nil {
		return err
	}
	for _, e := range queue {
		a, err := p.author(ctx, e)
		if err != nil {
			return err
		}
		if a.Run != epic.ID.String() {
			continue
		}
		now, _, err := p.entryOfBranch(ctx, e.Branch)
		if err == nil && (now.Accept != e.Accept || !slices.Equal(now.Gate, e.Gate)) {
			e.Gate, e.Accept = now.Gate, now.Accept
			_, err = p.Queue.Enqueue(ctx, e)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// warnOfTarget says what an unfinished run leaves behind when it is given
// another target.
func (p *Project) warnOfTarget(ctx context.Context, earlier board.Card, cards []board.Card, target string, warn func(string, ...any)) {
	if earlier.Run == nil || earlier.Status.Finished() || earlier.Run.Target == target {
		return
	}
	for _, card := range cards {
		if card.HeldBy != "" {
			warn("warning: %q was begun for %s, and starts again for %s", card.Title, earlier.Run.Target, target)
		} else if card.Landed() {
			if there, err := p.Repo.Contains(ctx, git.Branch(target), card.Lane.LandedSHA); err == nil && !there {
				warn("warning: %q landed on %s as %.7s, which %s does not have; if it is ticked, it is skipped", card.Title, earlier.Run.Target, card.Lane.LandedSHA, target)
			}
		}
	}
}
