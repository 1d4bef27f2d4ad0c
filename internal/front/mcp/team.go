package mcp

import (
	"cmp"
	"context"
	"slices"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/service/delegation"
	"github.com/overstory-go/overstory/internal/toolkit/omo"
)

type teamRef struct {
	Team string `json:"team_run_id"`
}

type teamTaskRef struct {
	teamRef
	Task string `json:"task_id"`
}

func (s *server) offerTeams() {
	operate(s, "team_create", directs, "Start a team of agents that stay between turns, from omo.jsonc or from inline_spec. "+
		"What each says at the end of a turn comes to you as mail.", s.createTeam)

	operate(s, "team_delete", directs, "End a team. What its members have written is kept.",
		func(ctx context.Context, c call, in struct {
			teamRef
			Force bool `json:"force,omitempty" jsonschema:"also stop members in the middle of a turn"`
		}) (any, error) {
			return object{"deleted": in.Team}, c.Delegation.DeleteCrew(ctx, c.Caller, in.Team, in.Force)
		})

	operate(s, "task_create", directs, "Add a task to a team's list.",
		func(ctx context.Context, c call, in struct {
			teamRef
			Subject     string   `json:"subject"`
			Description string   `json:"description"`
			BlockedBy   []string `json:"blocked_by,omitempty"`
		}) (any, error) {
			return c.Delegation.AddCrewTask(ctx, c.Caller, in.Team, in.Subject, in.Description, in.BlockedBy)
		})

	operate(s, "task_get", directs, "Show a task of a team's list.",
		func(ctx context.Context, c call, in teamTaskRef) (any, error) {
			tasks, err := c.Delegation.CrewTasks(ctx, c.Caller, in.Team, cmp.Or(in.Task, "none"))
			if err != nil {
				return nil, err
			}
			return tasks[0], nil
		})

	operate(s, "task_list", directs, "Show a team's list.",
		func(ctx context.Context, c call, in struct {
			teamRef
			Status string `json:"status,omitempty"`
			Owner  string `json:"owner,omitempty"`
		}) (any, error) {
			tasks, err := c.Delegation.CrewTasks(ctx, c.Caller, in.Team, "")
			return slices.DeleteFunc(tasks, func(t delegation.CrewTask) bool {
				return cmp.Or(in.Status, t.Status) != t.Status || cmp.Or(in.Owner, t.Owner) != t.Owner
			}), err
		})

	operate(s, "task_update", directs, "Set the status of a team's task. A member that becomes its owner is sent it.",
		func(ctx context.Context, c call, in struct {
			teamTaskRef
			Status string `json:"status" jsonschema:"pending, claimed, in_progress, completed or deleted"`
			Owner  string `json:"owner,omitempty"`
		}) (any, error) {
			return c.Delegation.MoveCrewTask(ctx, c.Caller, c.lead, in.Team, in.Task, in.Status, in.Owner)
		})
}

func (s *server) createTeam(ctx context.Context, c call, in struct {
	Name   string    `json:"team_name,omitempty"`
	Inline *omo.Team `json:"inline_spec,omitempty"`
	outliving
}) (any, error) {
	config := s.config()
	team, known := config.Teams[in.Name]
	if in.Inline != nil {
		team = *in.Inline
	} else if !known {
		return nil, fault.New(fault.NotFound, "omo.jsonc has no team %q", in.Name).Hint("give an inline_spec")
	}
	if limit := config.Task.Team.MaxMembers; len(team.Members) == 0 || len(team.Members) > limit {
		return nil, fault.New(fault.Limit, "a team has 1 to %d members", limit)
	}
	members := make([]delegation.Delegation, len(team.Members))
	for i, m := range team.Members {
		var err error
		if members[i], err = s.delegation(c, taskInput{Name: m.Name, Prompt: m.Prompt, Category: m.Category, Subagent: m.Subagent}, taskInput{}); err != nil {
			return nil, err
		}
		members[i].Outlives = in.Outlives
	}
	return c.Delegation.CreateCrew(ctx, c.Caller, c.lead, cmp.Or(in.Name, team.Name, "team"), members)
}
