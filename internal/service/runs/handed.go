package runs

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/base/text"
	"github.com/overstory-go/overstory/internal/core/access"
	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/core/plan"
	"github.com/overstory-go/overstory/internal/service/progress"
	"github.com/overstory-go/overstory/internal/sys/git"
	"github.com/overstory-go/overstory/sling"
)

// An agent that directs others can hand the loop a plan. That becomes a run like any
// other, but for three things. It has no file, so nobody can edit a command into it. It
// can ask for nothing that the agent could not do with sling and merge. And its tasks are
// a group of the agent's, whose owner is their workers' parent and hears when it closes.

// Handed is a plan that an agent hands in.
type Handed struct {
	Plan     plan.Plan
	Parallel int
	On       string
}

// Hand has the loop run the calling agent's plan, and returns how that stands at first.
func (s *Service) Hand(ctx context.Context, who access.Caller, h Handed) (progress.Report, error) {
	manager, err := s.manager(ctx, who)
	if err != nil {
		return progress.Report{}, err
	}
	o, err := s.orderOf(ctx, manager, h)
	if err != nil {
		return progress.Report{}, err
	}
	if err := s.Repo.CheckSigning(ctx); err != nil {
		return progress.Report{}, err
	}
	var epic board.Card
	err = s.DB.Write(ctx, func(ctx context.Context) error {
		s.Lifecycle.NeedLoop(ctx)
		epic, err = s.registerHanded(ctx, manager, o)
		return err
	})
	if err != nil {
		return progress.Report{}, err
	}
	return s.Progress.Report(ctx, epic.ID.String())
}

// manager returns the calling agent, if it may hand in a plan now.
func (s *Service) manager(ctx context.Context, who access.Caller) (agents.Agent, error) {
	if err := s.Team.CheckStart(ctx, who, sling.Request{}); err != nil {
		return agents.Agent{}, err
	}
	if who.Name() == "" {
		return agents.Agent{}, fault.New(fault.Invalid, "only an agent hands in a plan").Hint("put yours in a file, and run it with: overstory run PLAN")
	}
	manager, err := s.Agents.Get(ctx, who.Name())
	if err != nil {
		return manager, err
	}
	// A run inside another would escape that one's gate and budget.
	outer, err := s.Budget.RunOf(ctx, manager)
	if err == nil && outer != "" {
		return manager, fault.New(fault.Forbidden, "%s works for the run %s, and cannot start another", manager.Name, outer).
			Hint("start each worker with: overstory sling ID --name NAME")
	}
	return manager, err
}

// orderOf checks an agent's plan, and gives it the project's settings.
func (s *Service) orderOf(ctx context.Context, manager agents.Agent, h Handed) (Order, error) {
	o := Order{Plan: h.Plan, RunSettings: board.RunSettings{Target: manager.Target, Parallel: h.Parallel, On: h.On}}
	if git.IsRemote(o.Target) {
		o.Via = s.Config.PullWay("")
	}
	if err := o.Plan.Validate(); err != nil {
		return o, err
	}
	if err := (Survey{Layout: s.Layout, Config: s.Config}).fill(&o); err != nil {
		return o, err
	}
	if len(o.Gate) == 0 {
		return o, fault.New(fault.Invalid, "the project has no gate, and no plan lands untested").
			Hint("ask the owner by mail to set one, or start each worker with: overstory sling ID --name NAME")
	}
	for _, task := range o.Plan.Tasks {
		if err := s.checkHandedTask(ctx, manager, o, task); err != nil {
			return o, fmt.Errorf("line %d: %w", task.Line, err)
		}
	}
	return o, nil
}

func (s *Service) checkHandedTask(ctx context.Context, manager agents.Agent, o Order, task plan.Task) error {
	role, err := s.Slinger.Role(cmp.Or(task.Role, agents.Builder))
	switch {
	case err != nil:
		return err
	case task.Run != "":
		return fault.New(fault.Forbidden, "only the owner's plan may have run:").Hint("have a worker do it, or use: overstory sling ID --name NAME --run COMMAND")
	case task.Accept != "":
		return fault.New(fault.Forbidden, "only the owner's plan may have accept:").Hint("name the command in the task's text, for its worker to run")
	case task.ChangesTests:
		return fault.New(fault.Forbidden, "only the owner's plan may have tests: change").Hint("say in the task's text which tests change and why, for the review at landing")
	case task.Issue != 0:
		return fault.New(fault.Forbidden, "only the owner's plan may have issue:").Hint("name the issue in a sentence of the task's text")
	case task.Mark != plan.Open:
		return fault.New(fault.Invalid, "this task is not open").Hint("leave it out")
	case role.Persistent:
		return fault.New(fault.Invalid, "a %s outlives its task, and has no place in a plan", role.Name).Hint("start it with: overstory sling ID --name NAME --role %s", role.Name)
	}
	return s.Slinger.Check(ctx, sling.Request{Name: "its worker", Role: role.Name, Runtime: task.Runtime, On: o.On, Parent: manager.Name})
}

// registerHanded is the transaction of Hand.
func (s *Service) registerHanded(ctx context.Context, manager agents.Agent, o Order) (board.Card, error) {
	name := text.Summary(cmp.Or(o.Plan.Title, o.Plan.Tasks[0].Title))
	title, err := s.freeTitle(ctx, name+", by "+manager.Name)
	if err != nil {
		return board.Card{}, err
	}
	epic, err := s.Board.Create(ctx, board.Program(), board.NewCard{Kind: board.KindEpic, Title: title, Desc: o.Plan.Context})
	if err != nil {
		return epic, err
	}
	ids, err := s.createTasks(ctx, epic, o.Plan.Tasks)
	if err != nil {
		return epic, err
	}
	batch, err := s.Lifecycle.Groups.Create(ctx, name, manager.Name, ids...)
	if err != nil {
		return epic, err
	}
	cards, err := s.Board.ToApprove(ctx, epic.ID.String())
	if err != nil {
		return epic, err
	}
	o.Group = batch.ID
	return s.Board.Approve(ctx, board.Program(), epic.ID.String(), o.RunSettings, board.AsShown(cards), "")
}

// freeTitle numbers the title of a plan that has been run before, and refuses that of
// one which is unfinished: its agent may not have seen that the first try worked.
func (s *Service) freeTitle(ctx context.Context, title string) (string, error) {
	epics, err := s.Board.Runs(ctx)
	if err != nil {
		return "", err
	}
	for n, free := 2, title; ; n++ {
		i := slices.IndexFunc(epics, func(epic board.Card) bool { return strings.EqualFold(epic.Title, free) })
		if i < 0 {
			return free, nil
		}
		if !epics[i].Status.Finished() {
			return "", fault.New(fault.Duplicate, "a plan of that name is unfinished, as %s", epics[i].ID).
				Hint("see it with: overstory board %s, or give this one another heading", epics[i].ID)
		}
		free = fmt.Sprintf("%s (%d)", title, n)
	}
}

// createTasks makes and links a card for each task, and returns their ids.
func (s *Service) createTasks(ctx context.Context, epic board.Card, tasks []plan.Task) (ids []string, err error) {
	idOf := map[string]string{}
	for _, task := range tasks {
		card, err := s.Board.Create(ctx, board.Program(), board.NewCard{
			ParentID: epic.ID.String(), Title: task.Title, Desc: task.Body, Paths: task.Files,
			Job: board.Job{Role: task.Role, Runtime: task.Runtime, Model: task.Model, Reasoning: task.Reasoning},
		})
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", task.Line, err)
		}
		idOf[task.Key], ids = card.TaskID(), append(ids, card.TaskID())
	}
	for _, task := range tasks {
		for _, earlier := range task.After {
			if err := s.Board.Link(ctx, board.Program(), idOf[earlier], idOf[task.Key]); err != nil {
				return nil, err
			}
		}
	}
	return ids, nil
}

// managerOf returns the agent that a run's workers report to, or "" if it is the owner's.
func (s *Service) managerOf(ctx context.Context, epic board.Card) (string, error) {
	if epic.Run.Group == "" {
		return "", nil
	}
	batch, _, err := fault.Found(s.Lifecycle.Groups.Get(ctx, epic.Run.Group))
	return batch.Owner, err
}
