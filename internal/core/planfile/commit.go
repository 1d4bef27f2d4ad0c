package planfile

import (
	"bytes"
	"context"
	"path/filepath"
	"slices"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/core/plan"
	"github.com/overstory-go/overstory/internal/core/planedit"
	"github.com/overstory-go/overstory/internal/sys/git"
	"github.com/overstory-go/overstory/internal/sys/sqlite"
)

// This file holds run.commitTicks. Under it, a plan that the target tracks is ticked in
// the target's commits, and its file is left to git. While the person has uncommitted
// edits in it, such a commit could not reach their checkout, so the file is ticked as
// without the setting, and the target catches up when it can.

// TickLanding returns the tree of a task's landing with its row ticked.
func (p Plans) TickLanding(ctx context.Context, task, target, tree string) (string, error) {
	if !p.CommitTicks {
		return tree, nil
	}
	card, known, err := fault.Found(p.Board.Card(ctx, task)) // not every branch has a task
	if !known {
		return tree, err
	}
	return p.tickTrees(ctx, []board.Card{card}, board.StatusDone, target, tree)
}

// UntickRevert returns the tree of a revert with the rows of its cards unticked.
func (p Plans) UntickRevert(ctx context.Context, cards []board.Card, target, tree string) (string, error) {
	return p.tickTrees(ctx, cards, board.StatusTodo, target, tree)
}

// tickTrees returns tree with the plans of cards as they will be once those have a status.
func (p Plans) tickTrees(ctx context.Context, cards []board.Card, status board.Status, target, tree string) (string, error) {
	err := p.eachPlan(ctx, cards, func(epic board.Card, rows []board.ID) error {
		known, err := p.Known(ctx, epic)
		if err != nil || epic.Run.Target != target {
			return err
		}
		for i, task := range known.Tasks {
			if slices.Contains(rows, task.ID) {
				known.Tasks[i].Card.Status, known.Tasks[i].FalseTick = status, status != board.StatusDone
			}
		}
		tree, err = p.tickTree(ctx, epic, known, tree)
		return err
	})
	return tree, err
}

// TickTree returns a tree or a commit of an epic's target with the ticks that it lacks,
// such as those of tasks that changed nothing. It returns tree itself if there are none.
func (p Plans) TickTree(ctx context.Context, epic board.Card, tree string) (string, error) {
	if !p.CommitTicks || !epic.IsPlan() {
		return tree, nil
	}
	known, err := p.Known(ctx, epic)
	if err != nil {
		return tree, err
	}
	return p.tickTree(ctx, epic, known, tree)
}

func (p Plans) tickTree(ctx context.Context, epic board.Card, known planedit.Known, tree string) (string, error) {
	blob, data, err := p.committed(ctx, epic, tree)
	if data == nil {
		return tree, err
	}
	ticked, err := marked(epic, known, data)
	if err != nil || bytes.Equal(ticked, data) {
		return tree, err
	}
	holders, err := p.repo().Holders(ctx, epic.Run.Target)
	if err != nil {
		return tree, err
	}
	for _, holder := range holders {
		edited, err := holder.Modified(ctx, epic.Run.Plan)
		if err != nil || edited {
			return tree, err
		}
	}
	if blob.ID, err = p.repo().WriteBlob(ctx, ticked); err != nil {
		return tree, err
	}
	return p.repo().EditTree(ctx, tree, map[string]git.Blob{epic.Run.Plan: blob})
}

// committed returns an epic's plan as a tree or a commit has it. data is nil if that
// has none, or ticks are not committed.
func (p Plans) committed(ctx context.Context, epic board.Card, tree string) (blob git.Blob, data []byte, err error) {
	if !p.CommitTicks || !filepath.IsLocal(epic.Run.Plan) {
		return blob, nil, nil
	}
	if blob, err = p.repo().BlobAt(ctx, tree, epic.Run.Plan); err != nil {
		return blob, nil, err
	}
	data, err = p.repo().ReadBlob(ctx, blob)
	if err != nil {
		return blob, nil, err
	}
	return blob, data, nil
}

// leftToGit reports whether an epic's ticks are for its target and not for its file. If
// so, it returns the plan as the target has it.
func (p Plans) leftToGit(ctx context.Context, epic board.Card, known planedit.Known) (onTarget plan.Plan, left bool, err error) {
	_, data, err := p.committed(ctx, epic, git.Branch(epic.Run.Target))
	onTarget = plan.ParseAs(data, plan.Form(epic.Run.Form))
	if len(onTarget.Tasks) == 0 || known.IsAnother(onTarget) { // or it is stored encrypted
		return onTarget, false, err
	}
	edited, err := p.repo().Modified(ctx, epic.Run.Plan)
	return onTarget, !edited, err
}

// SuggestsCommitTicks reports whether an epic's plan is the project's first that is
// tracked and would be left modified. It does so once.
func (p Plans) SuggestsCommitTicks(ctx context.Context, epic board.Card) (bool, error) {
	if p.CommitTicks || !filepath.IsLocal(epic.Run.Plan) {
		return false, nil
	}
	told, err := sqlite.One(ctx, p.DB, sqlite.Value[bool], `SELECT count(*) > 0 FROM plans WHERE record ->> 'Suggested'`)
	if err != nil || told {
		return false, err
	}
	tracked, err := p.repo().Tracks(ctx, epic.Run.Plan)
	if !tracked {
		return false, err
	}
	return true, p.update(ctx, epic, func(_ context.Context, r *record) error {
		r.Suggested = true
		return nil
	})
}

func (p Plans) repo() git.Repo { return git.Repo{Dir: p.Layout.Root} }
