package project

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/overstory-go/overstory/internal/board"
	"github.com/overstory-go/overstory/internal/fault"
	"github.com/overstory-go/overstory/internal/plan"
)

// Approval is an epic as the owner is shown it, and the settings that it would run
// with.
type Approval struct {
	Order `json:"-"`
	Tasks []Task `json:"tasks"` // the epic, and what is unfinished under it
	// Accept is the command of the subtasks that have none.
	Accept string `json:"acceptCmd,omitempty"`
}

// Review returns what approving an epic would run. Settings that wanted leaves
// open stay as they were approved before. It changes nothing.
func (p *Project) Review(ctx context.Context, ref string, wanted board.RunSettings) (a Approval, err error) {
	if err := p.Caller.may(own, "approve an epic"); err != nil {
		return a, err
	}
	cards, err := p.Board.ToApprove(ctx, ref)
	if err != nil {
		return a, err
	}
	settings, err := p.Board.ProjectSettings(ctx)
	if err != nil {
		return a, err
	}
	a = Approval{Order{RunSettings: wanted, base: settings.BaseRef, chosenInto: wanted.Target != ""}, tasksOf(cards), settings.AcceptCmd}
	if earlier := cards[0].Run; earlier != nil {
		a.RunSettings = asBefore(wanted, earlier.RunSettings)
		a.Target, a.AllowRed = cmp.Or(wanted.Target, earlier.Target), wanted.AllowRed
	}
	a.Plan.Tasks = rowsFor(slices.DeleteFunc(cards, func(c board.Card) bool { return c.Kind != board.KindSubtask }))
	if a.base == "" {
		if a.base, err = p.Config.DefaultTarget(ctx, p.Layout); err != nil {
			return a, err
		}
	}
	return a, Survey{p.Layout, p.Config}.fill(&a.Order)
}

// Approve lets an epic run, if its cards are still as they were shown and its
// target passes the gate. What was parked is tried again. progress is told of what
// takes time.
func (p *Project) Approve(ctx context.Context, a Approval, progress func(format string, args ...any)) error {
	if err := errors.Join(p.Reap(ctx), p.Settle(ctx)); err != nil {
		return err
	}
	if err := p.readyTarget(ctx, a.Order, progress); err != nil {
		return err
	}
	if err := p.checkGreen(ctx, a.Order, progress); err != nil {
		return err
	}
	var items []board.ApproveItem
	for _, task := range a.Tasks {
		items = append(items, board.ApproveItem{ID: task.Card.ID, Revision: task.Revision})
	}
	return p.ChangeBoard(ctx, func(ctx context.Context, actor board.Actor) error {
		epic, err := p.Board.Approve(ctx, actor, a.Tasks[0].ID, a.RunSettings, items, "")
		if err != nil {
			return err
		}
		return p.retry(ctx, epic)
	})
}

// Export writes the confirmed subtasks under an epic or a story as a plan.
func (p *Project) Export(ctx context.Context, ref string) ([]byte, error) {
	epic, err := p.Board.Card(ctx, ref)
	if err != nil {
		return nil, err
	}
	cards, err := p.subtasks(ctx, ref)
	if err != nil {
		return nil, err
	}
	if cards = slices.DeleteFunc(cards, func(c board.Card) bool { return c.Status == board.StatusCancelled }); len(cards) == 0 {
		return nil, fault.New(fault.Invalid, "%s has no confirmed subtask", ref).Hint("add one with: overstory task create TITLE --parent %s", ref)
	}
	text := string(plan.Format(epic.Title, rowsFor(cards)))
	if heading, rest, _ := strings.Cut(text, "\n"); epic.Desc != "" {
		text = heading + "\n\n" + plan.Quote(epic.Desc) + "\n" + rest
	}
	return []byte(text), nil
}

// rowsFor returns subtasks as the tasks of a plan.
func rowsFor(cards []board.Card) []plan.Task {
	labels := map[board.ID]string{}
	for i, card := range cards {
		labels[card.ID] = strconv.Itoa(i + 1)
	}
	tasks := make([]plan.Task, len(cards))
	for i, card := range cards {
		job := card.Job
		task := plan.Task{
			Key: labels[card.ID], Label: labels[card.ID], Title: card.Title, Body: card.Brief(), Files: card.Paths, Mark: plan.Open,
			Run: job.Command, Role: job.Role, Runtime: job.Runtime, Model: job.Model,
		}
		if card.AcceptCmd != nil {
			task.Accept = *card.AcceptCmd
		}
		if card.Status == board.StatusDone {
			task.Mark = plan.Done
		} else if card.Blocked {
			task.Mark = plan.Blocked
		}
		for _, id := range card.BlockedBy {
			if label, listed := labels[id]; listed {
				task.After = append(task.After, label)
			}
		}
		tasks[i] = task
	}
	return tasks
}

// ImportKB copies the kb board in dir. Its tasks join the project if they are
// tagged with one of projects, or by default with this project's name.
func (p *Project) ImportKB(ctx context.Context, dir string, projects []string) (report board.ImportReport, err error) {
	if err := p.Caller.may(own, "import a board"); err != nil {
		return report, err
	}
	if len(projects) == 0 {
		projects = []string{p.Config.Project.Name, filepath.Base(p.Layout.Root)}
	}
	err = p.inStep(ctx, func(ctx context.Context) error {
		report, err = p.Board.Import(ctx, dir, projects...)
		return err
	})
	return report, err
}

// Unassign puts the whole board aside, as a list that can only be read.
func (p *Project) Unassign(ctx context.Context) (n int, err error) {
	if err := p.Caller.may(own, "put the board aside"); err != nil {
		return 0, err
	}
	err = p.inStep(ctx, func(ctx context.Context) error {
		n, err = p.Board.Unassign(ctx)
		return err
	})
	return n, err
}
