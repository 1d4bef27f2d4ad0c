package delegation

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/base/text"
	"github.com/overstory-go/overstory/internal/core/access"
	"github.com/overstory-go/overstory/internal/core/board"
)

// Crew is a team of delegates that stay between turns. Their own cards are a
// group, and the list of tasks that they share is an epic, whose id is the team's.
type Crew struct {
	ID      string    `json:"team_run_id"`
	Members []Outcome `json:"members"`
}

const memberBrief = `You are %s in the team %s. Ending a turn does not finish your task: your last message goes to your lead, and its mail wakes you. The task_send tool writes to "lead" or to another member. Answer a shutdown_request with task_send and the message {"type": "shutdown_response", "approve": true}, after committing any work.`

// CreateCrew starts the members or, should one fail, none. Those beyond the team's limit start
// as others end their turns.
func (s *Service) CreateCrew(ctx context.Context, who access.Caller, lead, name string, members []Delegation) (crew Crew, err error) {
	for i, m := range members {
		if m.Curated {
			return crew, fault.New(fault.Invalid, "%s answers one question and cannot join a team", m.Persona.Name).Hint("give the member a category")
		}
		if m.Name == "" || m.Name == "lead" || slices.ContainsFunc(members[:i], func(other Delegation) bool { return other.Name == m.Name }) {
			return crew, fault.New(fault.Invalid, "each member needs a name of its own, and %q is not one", m.Name)
		}
	}
	if err := who.May(access.Manage, "start agents"); err != nil {
		return crew, err
	}
	epic, err := s.Editor.CreateNumbered(ctx, board.NewCard{Kind: board.KindEpic}, func(id board.ID) string { return fmt.Sprintf("Team %s-%d", text.Summary(name), id) })
	if err != nil {
		return crew, err
	}
	crew.ID = epic.TaskID()
	if crew.Members, err = s.enlist(ctx, who, lead, name, crew.ID, members); err != nil {
		return Crew{}, errors.Join(err, s.disband(context.WithoutCancel(ctx), who, crew.ID, "the team did not start"))
	}
	var ids []string
	for _, m := range crew.Members {
		ids = append(ids, m.Task)
	}
	_, err = s.Groups.Create(ctx, name, lead, ids...)
	return crew, err
}

// enlist records the members of the team id, and starts as many as may be in a turn.
func (s *Service) enlist(ctx context.Context, who access.Caller, lead, name, id string, members []Delegation) (outcomes []Outcome, err error) {
	began, target := s.Now(), ""
	for i, m := range members {
		m.Lead, m.Title, m.InPlace = lead, "member of "+name, false
		m.Prompt = text.Paragraphs(m.Prompt, fmt.Sprintf(memberBrief, m.Name, id))
		limits, by := m.Limits.Team, m.means()
		row := delegate{team: id, depth: 1, parallel: limits.MaxParallel}
		if limits.MaxMinutes > 0 {
			row.deadline = began.Add(time.Duration(limits.MaxMinutes * float64(time.Minute)))
			row.why = fmt.Sprintf("task.team.max_wall_clock_minutes in omo.jsonc is %g", limits.MaxMinutes)
		}
		if limits.MaxParallel > 0 && i >= limits.MaxParallel {
			by.Target, row.queued = target, &by
			if err := s.Team.Slinger.Check(ctx, row.request(by)); err != nil {
				return nil, err
			}
		}
		if row, err = s.register(ctx, m, row); err != nil {
			return nil, err
		}
		if row.queued == nil {
			a, err := s.Assign(ctx, who, lead, row.request(by))
			if err != nil {
				return nil, err
			}
			target = a.Target
		}
		outcomes = append(outcomes, Outcome{Task: row.task, Name: m.Name, Status: row.firstStatus()})
	}
	return outcomes, nil
}

// crew returns a team's members.
func (s *Service) crew(ctx context.Context, id string) ([]delegate, error) {
	members, err := s.delegates(ctx, `team = ? AND team != ''`, id)
	if err == nil && len(members) == 0 {
		err = fault.New(fault.NotFound, "there is no team %q", id).Hint("give the team_run_id that team_create returned")
	}
	return members, err
}

// DeleteCrew ends a team. Without force, it refuses while a member is in a turn.
// What members have written is kept on their branches.
func (s *Service) DeleteCrew(ctx context.Context, who access.Caller, id string, force bool) error {
	members, err := s.crew(ctx, id)
	if err != nil {
		return err
	}
	for _, d := range members {
		a, known, err := fault.Found(s.Team.Directed(ctx, who, d.agent, "dismiss"))
		if err != nil {
			return err
		}
		if known && a.TakesSlot() && a.Phase != agents.Idle && !force {
			return fault.New(fault.Invalid, "%s is still at work", d.name).Hint("send it a shutdown_request, or use force").About(a.Name)
		}
	}
	return s.disband(ctx, who, id, "its team was deleted")
}

func (s *Service) disband(ctx context.Context, who access.Caller, id, why string) error {
	members, err := s.delegates(ctx, `team = ?`, id)
	for _, d := range members { // the newest first, so that none starts in the room that another leaves
		err = errors.Join(err, s.dismiss(ctx, who, d, why))
	}
	if err != nil {
		return err
	}
	if _, err := s.DB.Exec(ctx, `UPDATE delegates SET deadline = NULL WHERE team = ?`, id); err != nil {
		return err
	}
	return s.Board.CancelUnfinished(ctx, id, why)
}
