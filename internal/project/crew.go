package project

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/core/board"
)

// Crew is a team of delegates that stay between turns. Their own cards are a
// group, and the list of tasks that they share is an epic, whose id is the team's.
type Crew struct {
	ID      string    `json:"team_run_id"`
	Members []Outcome `json:"members"`
}

const memberBrief = `You are %s in the team %s. Ending a turn does not finish your task: your last message goes to your lead, and its mail wakes you. The task_send tool writes to "lead" or to another member. Answer a shutdown_request with task_send and the message {"type": "shutdown_response", "approve": true}, after committing any work.`

// CreateCrew starts all of the members or, should one fail, none.
func (p *Project) CreateCrew(ctx context.Context, lead, name string, members []Delegation) (crew Crew, err error) {
	for i, m := range members {
		if m.Curated {
			return crew, fault.New(fault.Invalid, "%s answers one question and cannot join a team", m.Persona.Name).Hint("give the member a category")
		}
		if m.Name == "" || m.Name == "lead" || slices.ContainsFunc(members[:i], func(other Delegation) bool { return other.Name == m.Name }) {
			return crew, fault.New(fault.Invalid, "each member needs a name of its own, and %q is not one", m.Name)
		}
	}
	if err := p.Caller.may(manage, "start agents"); err != nil {
		return crew, err
	}
	epic, err := p.createNumbered(ctx, board.NewCard{Kind: board.KindEpic}, func(id board.ID) string { return fmt.Sprintf("Team %s-%d", summary(name), id) })
	if err != nil {
		return crew, err
	}
	crew.ID = TaskID(epic)
	var tasks []string
	for _, m := range members {
		m.Lead, m.team, m.Title = lead, crew.ID, "member of "+name
		m.Prompt = join(m.Prompt, fmt.Sprintf(memberBrief, m.Name, crew.ID))
		a, err := p.Delegate(ctx, m)
		if err != nil {
			return Crew{}, errors.Join(err, p.disband(context.WithoutCancel(ctx), crew.ID, "the team did not start"))
		}
		tasks, crew.Members = append(tasks, a.Task), append(crew.Members, Outcome{Task: a.Task, Name: m.Name, Status: "running"})
	}
	_, err = p.Groups.Create(ctx, name, lead, tasks...)
	return crew, err
}

// crew returns a team's members.
func (p *Project) crew(ctx context.Context, id string) ([]delegate, error) {
	members, err := p.delegates(ctx, `team = ? AND team != ''`, id)
	if err == nil && len(members) == 0 {
		err = fault.New(fault.NotFound, "there is no team %q", id).Hint("give the team_run_id that team_create returned")
	}
	return members, err
}

// DeleteCrew ends a team. Without force, it refuses while a member is in a turn.
// What members have written is kept on their branches.
func (p *Project) DeleteCrew(ctx context.Context, id string, force bool) error {
	members, err := p.crew(ctx, id)
	if err != nil {
		return err
	}
	for _, d := range members {
		a, known, err := found(p.directed(ctx, d.agent, "dismiss"))
		if err != nil {
			return err
		}
		if known && a.TakesSlot() && a.Phase != agents.Idle && !force {
			return fault.New(fault.Invalid, "%s is still at work", d.name).Hint("send it a shutdown_request, or use force").About(a.Name)
		}
	}
	return p.disband(ctx, id, "its team was deleted")
}

func (p *Project) disband(ctx context.Context, id, why string) error {
	members, err := p.delegates(ctx, `team = ?`, id)
	for _, d := range members {
		err = errors.Join(err, p.dismiss(ctx, d, why))
	}
	return errors.Join(err, p.cancelUnfinished(ctx, id, why))
}
