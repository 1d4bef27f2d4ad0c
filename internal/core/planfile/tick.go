package planfile

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"

	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/core/plan"
	"github.com/overstory-go/overstory/internal/core/planedit"
	"github.com/overstory-go/overstory/internal/sys/safefile"
	"github.com/overstory-go/overstory/internal/toolkit/boulder"
	"github.com/overstory-go/overstory/mail"
)

// Tick ticks the rows of all that has landed of an epic's plan, and unticks those whose
// work has been taken back. A file that is gone or away is left for later.
func (p Plans) Tick(ctx context.Context, epic board.Card) error {
	if !epic.IsPlan() {
		return nil
	}
	path := p.Layout.Abs(epic.Run.Plan)
	data, err := safefile.ReadLimited(path, plan.MaxSize)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	known, err := p.Known(ctx, epic)
	if err != nil {
		return err
	}
	current := plan.ParseAs(data, plan.Form(epic.Run.Form))
	if known.IsAnother(current) {
		return nil
	}
	defer p.recordWork(ctx, path, current.Form)
	doubted := slices.ContainsFunc(known.Tasks, func(t planedit.Task) bool { return t.FalseTick })
	if len(known.Marks(current)) == 0 && !doubted {
		return nil
	}
	away, err := p.Away(ctx, epic)
	if err != nil || away.Why != "" {
		return err
	}
	onTarget, leftToGit, err := p.leftToGit(ctx, epic, known)
	if err != nil {
		return err
	}
	if leftToGit {
		if slices.Contains(slices.Collect(maps.Values(known.Marks(onTarget))), false) {
			return nil // a false tick is still there
		}
		return p.setFalseTicks(ctx, epic, known.Cleared(onTarget), false)
	}
	return p.write(ctx, epic, path)
}

// write brings the boxes of an epic's file up to date.
func (p Plans) write(ctx context.Context, epic board.Card, path string) error {
	var cleared []board.ID
	err := safefile.Amend(ctx, path, plan.MaxSize, func(data []byte) ([]byte, error) {
		known, err := p.Known(ctx, epic) // under the lock, so that no older word overwrites a newer
		if err != nil {
			return nil, err
		}
		cleared = known.Cleared(plan.ParseAs(data, plan.Form(epic.Run.Form)))
		return marked(epic, known, data)
	})
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	return p.setFalseTicks(ctx, epic, cleared, false)
}

// marked returns a version of an epic's plan with its boxes as the run has them.
func marked(epic board.Card, known planedit.Known, data []byte) ([]byte, error) {
	form := plan.Form(epic.Run.Form)
	marks := known.Marks(plan.ParseAs(data, form))
	if len(marks) == 0 {
		return data, nil
	}
	data, err := plan.Marked(data, form, marks)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", epic.Run.Plan, err)
	}
	return data, nil
}

// Follow ticks the plans that cards are rows of.
func (p Plans) Follow(ctx context.Context, cards []board.Card) error {
	return p.eachPlan(ctx, cards, func(epic board.Card, _ []board.ID) error { return p.Tick(ctx, epic) })
}

// Untick unticks the rows of cards that are to be done again. Where it cannot yet, it
// sees to it that their ticks are not taken for the person's.
func (p Plans) Untick(ctx context.Context, cards []board.Card) error {
	return p.eachPlan(ctx, cards, func(epic board.Card, rows []board.ID) error {
		if err := p.setFalseTicks(ctx, epic, rows, true); err != nil {
			return err
		}
		return p.Tick(ctx, epic)
	})
}

func (p Plans) eachPlan(ctx context.Context, cards []board.Card, do func(epic board.Card, rows []board.ID) error) error {
	byPlan := map[board.ID][]board.ID{}
	for _, card := range cards {
		if card.Row != "" {
			byPlan[card.ParentID] = append(byPlan[card.ParentID], card.ID)
		}
	}
	var failures []error
	for id, rows := range byPlan {
		epic, err := p.Board.Card(ctx, id.String())
		if err == nil && epic.IsPlan() {
			err = do(epic, rows)
		}
		failures = append(failures, err)
	}
	return errors.Join(failures...)
}

func (p Plans) setFalseTicks(ctx context.Context, epic board.Card, cards []board.ID, to bool) error {
	if len(cards) == 0 {
		return nil
	}
	return p.update(ctx, epic, func(_ context.Context, r *record) error {
		for i, row := range r.Rows {
			if slices.Contains(cards, row.ID) {
				r.Rows[i].FalseTick = to
			}
		}
		return nil
	})
}

// recordWork makes a plan the current work in .omo/boulder.json, beside those of the
// person's own sessions, or completes it once no task remains. The board is what
// counts, so a run goes on if this fails.
func (p Plans) recordWork(ctx context.Context, path string, form plan.Form) {
	current, _ := plan.ReadAs(path, form) // one that cannot be read has no tasks
	open := p.Works.Read().Open()
	i := slices.IndexFunc(open, func(w boulder.Work) bool { return p.Works.PlanPath(w) == path })
	switch {
	case current.Counts().Remaining > 0:
		_, _ = p.Works.Start(ctx, boulder.Start{Plan: path, Agent: mail.Program})
	case i >= 0:
		_, _ = p.Works.Complete(ctx, open[i].ID)
	}
}
