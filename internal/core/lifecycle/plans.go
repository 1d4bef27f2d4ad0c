package lifecycle

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"slices"

	"github.com/overstory-go/overstory/internal/base/text"
	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/core/plan"
	"github.com/overstory-go/overstory/internal/sys/layout"
	"github.com/overstory-go/overstory/internal/toolkit/boulder"
	"github.com/overstory-go/overstory/mail"
)

// Plans keeps the checkboxes of a plan's file in step with the board. It also
// records each run as a work in .omo/boulder.json, beside those of the person's
// own sessions, where other programs see it too.
type Plans struct {
	Layout layout.Layout
	Board  *board.Store
	Works  boulder.Store
}

// Tick ticks the rows of all that has landed of an epic's plan.
func (p Plans) Tick(ctx context.Context, epic board.Card) error {
	cards, err := p.Board.Children(ctx, epic.ID.String())
	if err != nil {
		return err
	}
	return p.mark(ctx, epic, slices.DeleteFunc(cards, func(c board.Card) bool { return c.Status != board.StatusDone }))
}

// follow ticks the rows of the cards that are done, and unticks those of the cards
// that are to be done again.
func (p Plans) follow(ctx context.Context, cards []board.Card) error {
	byPlan := map[board.ID][]board.Card{}
	for _, card := range cards {
		if card.Row != "" {
			byPlan[card.ParentID] = append(byPlan[card.ParentID], card)
		}
	}
	var failures []error
	for id, rows := range byPlan {
		epic, err := p.Board.Card(ctx, id.String())
		if err == nil {
			err = p.mark(ctx, epic, rows)
		}
		failures = append(failures, err)
	}
	return errors.Join(failures...)
}

func (p Plans) mark(ctx context.Context, epic board.Card, cards []board.Card) error {
	if !epic.IsPlan() {
		return nil
	}
	path := p.Layout.Abs(epic.Run.Plan)
	defer p.recordWork(ctx, path)
	err := plan.Mark(ctx, path, func(current plan.Plan) map[string]bool { return marksOf(cards, current) })
	if errors.Is(err, fs.ErrNotExist) {
		return nil // the next run ticks it
	}
	return err
}

// marksOf says, by key, which rows of a plan cards tick or untick. The file may
// have been edited since the run began, so a row that has only been reworded is
// found by its label, and one that has been renumbered by its title.
func marksOf(cards []board.Card, current plan.Plan) map[string]bool {
	titles, keys, done := map[string]string{}, map[string]string{}, map[string]bool{}
	for _, task := range current.Tasks {
		title := text.Summary(task.Title)
		titles[task.Key], keys[title] = title, task.Key
	}
	for _, card := range cards {
		key, title := card.PlanKey(), text.Summary(card.Title)
		if titles[key] != title {
			key = cmp.Or(keys[title], key)
		}
		if card.Status == board.StatusDone || card.Status == board.StatusTodo {
			done[key] = card.Status == board.StatusDone
		}
	}
	return done
}

// recordWork makes a plan the current work, or completes it once no task remains.
// The board is what counts, so a run goes on if this fails.
func (p Plans) recordWork(ctx context.Context, path string) {
	open := p.Works.Read().Open()
	i := slices.IndexFunc(open, func(w boulder.Work) bool { return p.Works.PlanPath(w) == path })
	switch {
	case p.Works.Report(boulder.Work{Plan: path}).Progress.Remaining > 0:
		_, _ = p.Works.Start(ctx, boulder.Start{Plan: path, Agent: mail.Program})
	case i >= 0:
		_, _ = p.Works.Complete(ctx, open[i].ID)
	}
}
