package project

import (
	"context"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/core/plan"
)

// This file takes cards off the board, and brings others onto it, in bulk.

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
