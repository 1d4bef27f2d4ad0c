package project

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/mail"
)

// This file keeps workers from being left without anyone who waits for them.

// unsettled returns the workers of a team that hold a task which has yet to land.
func (p *Project) unsettled(ctx context.Context, team []agents.Agent) ([]agents.Agent, error) {
	holders, err := p.Board.Holders(ctx)
	return slices.DeleteFunc(slices.Clone(team), func(a agents.Agent) bool {
		return a.Parent == "" || a.Role == agents.Subagent || !slices.Contains(holders, a.Name)
	}), err
}

// checkBatchOver refuses while a group of the agent's is open, or a worker of its
// own has a task, which another may have put in a group of theirs.
func (p *Project) checkBatchOver(ctx context.Context, a agents.Agent) error {
	open, err := p.openGroupsOf(ctx, a.Name)
	if err != nil {
		return err
	}
	if len(open) > 0 {
		return fault.New(CodeGroupOpen, "%s is not finished while the group %s is open", a.Task, open[0].Name).
			Hint("see what is left with: overstory group status %s", open[0].ID).About(open[0].ID)
	}
	team, err := p.Agents.List(ctx, agents.Filter{Present: true})
	if err != nil {
		return err
	}
	workers, err := p.unsettled(ctx, team)
	if i := slices.IndexFunc(workers, func(w agents.Agent) bool { return w.Parent == a.Name }); i >= 0 {
		return fault.New(CodeGroupOpen, "%s is not finished while %s is on %s", a.Task, workers[i].Name, workers[i].Task).
			Hint("wait until that has landed").About(workers[i].Name)
	}
	return err
}

// succeed gives an agent the workers and open groups of the one that it has taken
// over, and tells them all.
func (p *Project) succeed(ctx context.Context, heir agents.Agent, old string) error {
	var moved []agents.Agent
	if err := p.write(ctx, func(ctx context.Context) error {
		groups, err := p.openGroupsOf(ctx, old)
		for _, g := range groups {
			if g.Owner = heir.Name; g.Implicit {
				g.Name = "workers of " + heir.Name
			}
			err = errors.Join(err, p.Groups.Put(ctx, g))
		}
		team, failure := p.Agents.List(ctx, agents.Filter{Present: true})
		moved = slices.DeleteFunc(team, func(a agents.Agent) bool { return a.Parent != old || a.Name == heir.Name })
		if err = errors.Join(err, failure); err != nil || len(moved) == 0 {
			return err
		}
		for i := range moved {
			if moved[i].Parent = heir.Name; err == nil {
				err = p.reparent(ctx, moved[i].Name, heir.Name)
			}
		}
		return errors.Join(err, p.post(ctx, mail.Draft{
			To: heir.Name, Subject: "The workers of " + old + " are yours",
			Body: fmt.Sprintf("See them with: overstory prime\nRead what it was sent with: overstory mail list --to %s", old),
		}))
	}); err != nil {
		return err
	}
	var err error
	for _, a := range moved {
		err = errors.Join(err, p.slinger.Rebrief(ctx, a))
	}
	return err
}

func (p *Project) reparent(ctx context.Context, name, parent string) error {
	a, err := p.Agents.Update(ctx, name, func(a *agents.Agent) error {
		a.Parent = parent
		return nil
	})
	if err != nil || a.Done || a.Command != "" {
		return err
	}
	return p.post(ctx, mail.Draft{To: name, Subject: "Your parent is now " + parent, Body: "Carry on, and write to " + parent + " from now on."})
}
