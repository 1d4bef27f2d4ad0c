package project

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/overstory-go/overstory/internal/core/board"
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
