package project

import (
	"cmp"
	"context"
	"errors"
	"io/fs"

	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/core/plan"
	"github.com/overstory-go/overstory/merge"
)

// This file keeps the checkboxes of a plan's file in step with the board.

// mark ticks the rows of cards that are done in an epic's plan, if it has one, and
// with untick clears those of cards that are to be done again.
func (p *Project) mark(ctx context.Context, epic board.Card, cards []board.Card, untick bool) error {
	if !isPlan(epic) {
		return nil
	}
	err := plan.Mark(ctx, p.Layout.Abs(epic.Run.Plan), func(current plan.Plan) map[string]bool { return marksOf(cards, current, untick) })
	if errors.Is(err, fs.ErrNotExist) {
		return nil // the next run ticks it
	}
	return err
}

// marksOf says, by key, which rows of a plan cards tick or untick. The file may
// have been edited since the run began, so a row that has only been reworded is
// found by its label, and one that has been renumbered by its title.
func marksOf(cards []board.Card, current plan.Plan, untick bool) map[string]bool {
	titles, keys, done := map[string]string{}, map[string]string{}, map[string]bool{}
	for _, task := range current.Tasks {
		titles[task.Key], keys[summary(task.Title)] = summary(task.Title), task.Key
	}
	for _, card := range cards {
		key, title := taskKey(card), summary(card.Title)
		if titles[key] != title {
			key = cmp.Or(keys[title], key)
		}
		if isDone := card.Status == board.StatusDone; isDone || untick && card.Status == board.StatusTodo {
			done[key] = isDone
		}
	}
	return done
}

// Tick ticks the rows of all that has landed of an epic's plan.
func (p *Project) Tick(ctx context.Context, epic board.Card) error {
	cards, err := p.Board.Children(ctx, epic.ID.String())
	if err != nil {
		return err
	}
	defer p.recordWork(ctx, epic)
	return p.mark(ctx, epic, cards, false)
}

// tickLanded ticks the rows of the tasks behind results.
func (p *Project) tickLanded(ctx context.Context, results []merge.Result) (err error) {
	byEpic := map[board.ID][]board.Card{}
	for _, r := range results {
		if card, _ := p.Board.Card(ctx, r.Task); card.Row != "" { // not every branch has a task
			byEpic[card.ParentID] = append(byEpic[card.ParentID], card)
		}
	}
	for id, cards := range byEpic {
		epic, failure := p.Board.Card(ctx, id.String())
		err = errors.Join(err, failure, p.mark(ctx, epic, cards, false))
	}
	return err
}

// markRows ticks the plan rows of the cards that are done, and unticks those of
// the cards that are to be done again.
func (p *Project) markRows(ctx context.Context, cards []board.Card) (err error) {
	byPlan := map[board.ID][]board.Card{}
	for _, card := range cards {
		if card.Row != "" {
			byPlan[card.ParentID] = append(byPlan[card.ParentID], card)
		}
	}
	for id, rows := range byPlan {
		epic, failure := p.Board.Card(ctx, id.String())
		err = errors.Join(err, failure, p.mark(ctx, epic, rows, true))
		p.recordWork(ctx, epic)
	}
	return err
}
