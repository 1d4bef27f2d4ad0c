package tasks

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/core/plan"
)

// Export writes the confirmed subtasks under an epic or a story as a plan.
func (r *Reader) Export(ctx context.Context, ref string) ([]byte, error) {
	epic, err := r.Board.Card(ctx, ref)
	if err != nil {
		return nil, err
	}
	cards, err := r.Board.Subtasks(ctx, ref)
	if err != nil {
		return nil, err
	}
	cards = slices.DeleteFunc(cards, func(c board.Card) bool { return c.Status == board.StatusCancelled })
	if len(cards) == 0 {
		return nil, fault.New(fault.Invalid, "%s has no confirmed subtask", ref).Hint("add one with: overstory task create TITLE --parent %s", ref)
	}
	text := string(plan.Format(epic.Title, PlanTasks(cards)))
	if heading, rest, _ := strings.Cut(text, "\n"); epic.Desc != "" {
		text = heading + "\n\n" + plan.Quote(epic.Desc) + "\n" + rest
	}
	return []byte(text), nil
}

// PlanTasks returns subtasks as the rows of a plan.
func PlanTasks(cards []board.Card) []plan.Task {
	labels := map[board.ID]string{}
	for i, card := range cards {
		labels[card.ID] = strconv.Itoa(i + 1)
	}
	rows := make([]plan.Task, len(cards))
	for i, card := range cards {
		job := card.Job
		task := plan.Task{
			Key: labels[card.ID], Label: labels[card.ID], Title: card.Title, Body: card.Brief(), Files: card.Paths, Mark: plan.Open, Issue: job.Issue,
			Run: job.Command, Role: job.Role, Runtime: job.Runtime, Model: job.Model, Reasoning: job.Reasoning, ChangesTests: job.ChangesTests,
		}
		if card.AcceptCmd != nil {
			task.Accept = *card.AcceptCmd
		}
		if card.Status == board.StatusDone {
			task.Mark = plan.Done
		} else if card.Skipped() {
			task.Mark = plan.Blocked
		}
		for _, id := range card.BlockedBy {
			if label, listed := labels[id]; listed {
				task.After = append(task.After, label)
			}
		}
		rows[i] = task
	}
	return rows
}
