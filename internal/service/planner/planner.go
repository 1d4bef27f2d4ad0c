// Package planner has an agent study the repository and write a plan for a goal.
package planner

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/base/text"
	"github.com/overstory-go/overstory/internal/core/access"
	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/core/plan"
	"github.com/overstory-go/overstory/internal/service/landing"
	"github.com/overstory-go/overstory/internal/service/messaging"
	"github.com/overstory-go/overstory/internal/service/tasks"
	"github.com/overstory-go/overstory/internal/service/team"
	"github.com/overstory-go/overstory/internal/sys/layout"
	"github.com/overstory-go/overstory/internal/sys/safefile"
	"github.com/overstory-go/overstory/sling"
)

// Service is the planners of one project.
type Service struct {
	Layout    layout.Layout
	Agents    *agents.Registry
	Board     *board.Store
	Slinger   *sling.Slinger
	Team      *team.Service
	Landing   *landing.Service
	Editor    *tasks.Editor
	Messaging *messaging.Service
}

// Commission is a plan that an agent is to write.
type Commission struct {
	Goal           string
	Path           string // "" takes the first of plan.md, plan-2.md and so on that is free
	Runtime, Model string
}

// Write has a planner study the repository, and returns the file that its plan
// was written to. No file is ever replaced. progress is told what it is doing.
func (s *Service) Write(ctx context.Context, who access.Caller, c Commission, progress func(agents.Agent)) (path string, err error) {
	if strings.TrimSpace(c.Goal) == "" {
		return "", fault.New(fault.Invalid, "the goal is empty").Hint("say what is to be built")
	}
	if err := who.May(access.Manage, "start a planner"); err != nil {
		return "", err
	}
	if err := checkFree(c.Path); err != nil {
		return "", err
	}
	req := sling.Request{Role: agents.Planner, Runtime: c.Runtime, Model: c.Model}
	card, err := s.Editor.CreateNumbered(ctx, board.NewCard{Desc: "Write a plan for this goal:\n\n" + c.Goal}, func(id board.ID) string {
		req.Name = fmt.Sprintf("%s-%d", agents.Planner, id)
		return req.Name + ": " + text.Summary(c.Goal)
	})
	if err != nil {
		return "", err
	}
	req.Task = card.TaskID()
	err = s.Team.RunErrand(ctx, team.Errand{
		Start: func() (agents.Agent, error) { return s.Team.Start(ctx, who, req) },
		Over:  func(ctx context.Context, name string) (bool, error) { return s.isOver(ctx, name, progress) },
		Ended: func(ctx context.Context) error {
			return s.Board.CancelUnfinished(ctx, req.Task, "no plan was handed in")
		},
	})
	if err != nil {
		return "", err
	}
	draft, err := os.ReadFile(s.Layout.PlanDraft(req.Name))
	if err != nil {
		return "", err
	}
	if path, err = WriteNew(c.Path, draft); err != nil {
		return "", fault.New(fault.Failed, "%w", err).Hint("the plan is kept in %s", s.Layout.PlanDraft(req.Name))
	}
	return path, nil
}

// isOver reports whether a planner has handed in its plan, or never will.
func (s *Service) isOver(ctx context.Context, name string, progress func(agents.Agent)) (bool, error) {
	var a agents.Agent
	var card board.Card
	waits, err := s.Messaging.Waits(ctx, func(ctx context.Context) (err error) {
		if a, _, err = fault.Found(s.Agents.Get(ctx, name)); err == nil && a.Name != "" {
			card, err = s.Board.Card(ctx, a.Task)
		}
		return err
	})
	if err != nil {
		return true, err
	}
	if a.Name == "" || a.Cleared {
		return true, fault.New(fault.Failed, "%s was removed before it had a plan", name)
	}
	progress(a)
	gaveUp := a.Phase == agents.Idle && a.Reminders > 0 && !waits.Waiting[name]
	if !a.Done && (card.HeldBy != name || !a.Running() || gaveUp) {
		return true, fault.New(fault.Failed, "%s handed in no plan: %s", name, cmp.Or(card.Parked, a.Detail, "it ended its turn twice without one")).
			Hint("try again, perhaps with more said of the goal")
	}
	return a.Done, nil
}

// Submit takes the calling planner's plan if it is fit to run, which finishes
// its task.
func (s *Service) Submit(ctx context.Context, who access.Caller, text []byte) (plan.Plan, error) {
	a, _, err := fault.Found(s.Agents.Get(ctx, who.Name()))
	if a.Role != agents.Planner {
		return plan.Plan{}, cmp.Or[error](err, fault.New(fault.Forbidden, "only a planner hands in a plan").Hint("start one with: overstory plan new GOAL"))
	}
	if len(text) > plan.MaxSize {
		return plan.Plan{}, fault.New(fault.Limit, "the plan is larger than the limit of %d MiB", plan.MaxSize>>20).Hint("shorten its descriptions")
	}
	draft := plan.Parse(text)
	if faults := s.faultsOf(draft); len(faults) > 0 {
		return draft, fault.New(fault.Invalid, "the plan cannot run:\n%s\nMend this, and submit all of it again", strings.Join(faults, "\n"))
	}
	if err := safefile.Write(s.Layout.PlanDraft(a.Name), text, 0o644); err != nil {
		return draft, err
	}
	return draft, s.Landing.Finish(ctx, a, landing.Claim{Reason: "handed in a plan", Quiet: true})
}

// faultsOf holds a draft to more than a person's plan: nobody can ask its author
// what a doubtful line meant.
func (s *Service) faultsOf(draft plan.Plan) (faults []string) {
	if err := draft.Validate(); err != nil {
		faults = append(faults, err.Error())
	}
	at := func(line int, what string) { faults = append(faults, fmt.Sprintf("line %d: %s", line, what)) }
	for _, warning := range draft.Warnings {
		at(warning.Line, warning.Text)
	}
	for _, task := range draft.Tasks {
		switch role, err := s.Slinger.Role(cmp.Or(task.Role, agents.Builder)); {
		case err != nil:
			at(task.Line, err.Error())
		case task.Mark != plan.Open:
			at(task.Line, "the task's box is not empty")
		case len(task.Files) == 0 && !role.ReadOnly():
			at(task.Line, "the task has no files: line")
		}
	}
	return faults
}
