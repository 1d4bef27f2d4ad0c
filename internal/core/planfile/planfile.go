// Package planfile ties a run to its plan's file. It records the plan as the run has
// taken it in, tells whether git has put another version in the file's place, and
// writes the ticks.
package planfile

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/core/plan"
	"github.com/overstory-go/overstory/internal/core/planedit"
	"github.com/overstory-go/overstory/internal/sys/layout"
	"github.com/overstory-go/overstory/internal/sys/sqlite"
	"github.com/overstory-go/overstory/internal/toolkit/boulder"
)

// Schema is the table of the plans as their runs have them.
var Schema = sqlite.Schema{Owner: "plans", Steps: []string{`CREATE TABLE plans (epic INTEGER PRIMARY KEY, record TEXT NOT NULL)`}}

// Plans is the plans of one project.
type Plans struct {
	Layout layout.Layout
	DB     *sqlite.DB
	Board  *board.Store
	Works  boulder.Store
	// CommitTicks is run.commitTicks.
	CommitTicks bool
}

// record is a plan as its run has taken it in. An edit is a difference from this, and
// not from the cards, which the board's own commands change too.
type record struct {
	Title, Context string
	Rows           []planedit.Row
	Origin         origin
	Suggested      bool // the person was told of run.commitTicks when they ran it
}

// Read reads a run's plan, and refuses one that cannot run.
func (p Plans) Read(run board.RunSettings) (plan.Plan, error) {
	current, err := plan.ReadAs(p.Layout.Abs(run.Plan), plan.Form(run.Form))
	if err != nil {
		return current, err
	}
	return current, current.Validate()
}

// Find returns the epic of the plan at path, and what its run knows. That may be the
// epic of a file which is gone, if this is the same plan. There may be none.
func (p Plans) Find(ctx context.Context, path string) (board.Card, planedit.Known, error) {
	epics, err := p.Board.Runs(ctx)
	if err != nil {
		return board.Card{}, planedit.Known{}, err
	}
	if i := slices.IndexFunc(epics, func(epic board.Card) bool { return epic.Run.Plan == path }); i >= 0 {
		known, err := p.Known(ctx, epics[i])
		return epics[i], known, err
	}
	for _, epic := range slices.Backward(epics) {
		if _, err := os.Stat(p.Layout.Abs(epic.Run.Plan)); !epic.IsPlan() || !errors.Is(err, fs.ErrNotExist) {
			continue
		}
		moved := epic.Run.RunSettings
		moved.Plan = path
		current, unreadable := p.Read(moved)
		known, err := p.Known(ctx, epic)
		if err != nil || unreadable == nil && known.IsMovedTo(current) {
			return epic, known, err
		}
	}
	return board.Card{}, planedit.Known{}, nil
}

// Known returns an epic's plan as its run has it.
func (p Plans) Known(ctx context.Context, epic board.Card) (known planedit.Known, err error) {
	err = p.DB.Read(ctx, func(ctx context.Context) error {
		r, err := p.load(ctx, epic)
		if err != nil {
			return err
		}
		cards, err := p.cardsOf(ctx, epic, r.Rows)
		known = planedit.Known{Title: r.Title, Context: r.Context}
		for _, row := range r.Rows {
			if card, exists := cards[row.ID]; exists { // else it was removed, and has been purged
				row.Done = card.Ticked() // the board's own commands may have reopened it
				edit, _ := epic.Run.Edits.Of(row.ID)
				known.Tasks = append(known.Tasks, planedit.Task{Row: row, Card: card, Asked: edit.Asks})
			}
		}
		return err
	})
	return known, err
}

func (p Plans) cardsOf(ctx context.Context, epic board.Card, rows []planedit.Row) (map[board.ID]board.Card, error) {
	listed, err := p.Board.Children(ctx, epic.ID.String())
	if err != nil {
		return nil, err
	}
	var ids []board.ID
	for _, row := range rows {
		if row.Removed {
			ids = append(ids, row.ID)
		}
	}
	removed, err := p.Board.Cards(ctx, ids)
	cards := map[board.ID]board.Card{}
	for _, card := range slices.Concat(listed, removed) {
		cards[card.ID] = card
	}
	return cards, err
}

// Take makes rows the tasks of an epic, with the title and the prose of current.
func (p Plans) Take(ctx context.Context, epic board.Card, current plan.Plan, rows []planedit.Row) error {
	return p.update(ctx, epic, func(ctx context.Context, r *record) error {
		r.Title, r.Context = current.Title, current.Context
		if err := p.sync(ctx, epic, r, rows); err != nil {
			return err
		}
		if epic.Desc == current.Context {
			return nil
		}
		_, err := p.Board.Edit(ctx, board.Program(), epic.ID.String(), board.Patch{Desc: &current.Context})
		return err
	})
}

// TakeRows makes rows the tasks of an epic, and changes nothing else.
func (p Plans) TakeRows(ctx context.Context, epic board.Card, rows []planedit.Row) error {
	return p.update(ctx, epic, func(ctx context.Context, r *record) error { return p.sync(ctx, epic, r, rows) })
}

func (p Plans) sync(ctx context.Context, epic board.Card, r *record, rows []planedit.Row) error {
	var listed []board.PlanRow
	for _, row := range rows {
		if !row.Removed {
			listed = append(listed, row.PlanRow)
		}
	}
	ids, err := p.Board.SyncRows(ctx, epic.ID.String(), cmp.Or(r.Title, filepath.Base(epic.Run.Plan)), listed)
	if err != nil {
		return err
	}
	r.Rows = slices.Clone(rows)
	for i, row := range r.Rows {
		if !row.Removed {
			r.Rows[i].ID, ids = ids[0], ids[1:]
		}
	}
	return nil
}

func (p Plans) update(ctx context.Context, epic board.Card, change func(context.Context, *record) error) error {
	return p.DB.Write(ctx, func(ctx context.Context) error {
		r, err := p.load(ctx, epic)
		if err != nil {
			return err
		}
		if err := change(ctx, &r); err != nil {
			return err
		}
		_, err = p.DB.Exec(ctx, `REPLACE INTO plans VALUES (?, ?)`, epic.ID, sqlite.JSON(r))
		return err
	})
}

// load returns an epic's record. A run that an earlier release began has only its cards.
func (p Plans) load(ctx context.Context, epic board.Card) (record, error) {
	records, err := sqlite.All(ctx, p.DB, func(row sqlite.Row) (r record, err error) {
		err = row.Scan(sqlite.JSON(&r))
		return r, err
	}, `SELECT record FROM plans WHERE epic = ?`, epic.ID)
	if err != nil {
		return record{}, err
	}
	if len(records) > 0 {
		return records[0], nil
	}
	r := record{Context: epic.Desc}
	if epic.Title != filepath.Base(epic.Run.Plan) {
		r.Title = epic.Title
	}
	listed, removed, err := p.Board.RowsOfCards(ctx, epic.ID.String())
	for i, row := range slices.Concat(listed, removed) {
		r.Rows = append(r.Rows, planedit.Row{PlanRow: row, Labelled: plan.LabelOf(row.Key) != "", Removed: i >= len(listed)})
	}
	return r, err
}
