package team

import (
	"context"
	"errors"
	"fmt"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/core/agentstate"
	"github.com/overstory-go/overstory/mail"
)

// inheritWorkers gives an agent the workers and open groups of the one that it has
// taken over, and tells them all.
func (s *Service) inheritWorkers(ctx context.Context, heir agents.Agent, old string) error {
	var workers []agents.Agent
	err := s.DB.Write(ctx, func(ctx context.Context) (err error) {
		if err := s.moveGroups(ctx, old, heir.Name); err != nil {
			return err
		}
		workers, err = s.moveWorkers(ctx, old, heir.Name)
		if err != nil || len(workers) == 0 {
			return err
		}
		return s.Outbox.Post(ctx, mail.Draft{
			To: heir.Name, Subject: "The workers of " + old + " are yours",
			Body: fmt.Sprintf("See them with: overstory prime\nRead what it was sent with: overstory mail list --to %s", old),
		})
	})
	if err != nil {
		return err
	}
	for _, a := range workers {
		err = errors.Join(err, s.Slinger.Rebrief(ctx, a))
	}
	return err
}

func (s *Service) moveGroups(ctx context.Context, from, to string) error {
	groups, err := s.Lifecycle.OpenGroupsOf(ctx, from)
	if err != nil {
		return err
	}
	for _, g := range groups {
		g.Owner = to
		if g.Implicit {
			g.Name = "workers of " + to
		}
		if err := s.Groups.Put(ctx, g); err != nil {
			return err
		}
	}
	return nil
}

func (s *Service) moveWorkers(ctx context.Context, from, to string) (moved []agents.Agent, err error) {
	team, err := s.Agents.List(ctx, agents.Filter{Present: true})
	if err != nil {
		return nil, err
	}
	for _, a := range team {
		if a.Parent != from || a.Name == to {
			continue
		}
		if a, err = s.State.Record(ctx, a.Name, agentstate.Reparented{Parent: to}); err != nil {
			return nil, err
		}
		moved = append(moved, a)
		if a.Done || a.Command != "" {
			continue
		}
		news := mail.Draft{To: a.Name, Subject: "Your parent is now " + to, Body: "Carry on, and write to " + to + " from now on."}
		if err := s.Outbox.Post(ctx, news); err != nil {
			return nil, err
		}
	}
	return moved, nil
}
