package project

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"strings"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/core/plan"
	"github.com/overstory-go/overstory/internal/sys/git"
	"github.com/overstory-go/overstory/internal/sys/proc"
)

// CodeRedTarget refuses a run whose target fails the gate before it has begun.
const CodeRedTarget fault.Code = "red_target"

// Register puts a plan on the board as an approved epic, or brings the epic of
// an earlier run up to date with it: what has landed stays landed, and what was
// parked or interrupted is tried again. Before that, the target must pass the
// gate. progress is told of what takes time.
func (p *Project) Register(ctx context.Context, o Order, progress func(format string, args ...any)) (epic board.Card, err error) {
	if err := errors.Join(p.Caller.may(own, "run a plan"), p.Reap(ctx), p.Settle(ctx)); err != nil {
		return epic, err
	}
	earlier, cards, err := p.earlierRun(ctx, o.RunSettings.Plan)
	if err != nil {
		return epic, err
	}
	if err := p.readyTarget(ctx, o, progress); err != nil {
		return epic, err
	}
	p.warnOfTarget(ctx, earlier, cards, o.Target, progress)
	rows, work, err := p.rowsOf(ctx, o, cards)
	if err != nil {
		return epic, err
	}
	if work {
		if err := p.checkGreen(ctx, o, progress); err != nil {
			return epic, err
		}
	}
	err = p.write(ctx, func(ctx context.Context) error {
		if err := p.releaseOutdated(ctx, cards, rows, o.Target, o.On); err != nil {
			return err
		}
		title := cmp.Or(o.Plan.Title, filepath.Base(o.RunSettings.Plan))
		if epic, err = p.Board.SyncPlan(ctx, title, o.RunSettings, rows); err != nil {
			return err
		}
		if prose := clip(o.Plan.Context); epic.Desc != prose {
			if _, err := p.Board.Edit(ctx, board.Program(), epic.ID.String(), board.Patch{Desc: &prose}); err != nil {
				return err
			}
		}
		return errors.Join(p.requeue(ctx, epic), p.retry(ctx, epic))
	})
	if err != nil {
		return epic, err
	}
	return epic, p.Tick(ctx, epic)
}

// earlierRun returns the epic of a plan that has run before, and its cards.
func (p *Project) earlierRun(ctx context.Context, path string) (board.Card, []board.Card, error) {
	runs, err := p.Board.Runs(ctx)
	for _, epic := range runs {
		if epic.Run.Plan == path {
			cards, err := p.Board.Children(ctx, epic.ID.String())
			return epic, cards, err
		}
	}
	return board.Card{}, nil, err
}

// rowsOf returns a plan's tasks as rows for the board, and whether any of them
// is still to be done.
func (p *Project) rowsOf(ctx context.Context, o Order, cards []board.Card) (rows []board.PlanRow, work bool, err error) {
	known := map[string]board.Card{}
	for _, card := range cards {
		known[taskKey(card)] = card
	}
	rowKeys := map[string]string{}
	for _, task := range o.Plan.Tasks {
		card := known[task.Key]
		rowKeys[task.Key] = cmp.Or(card.Row, task.Key)
		landed := card.Status == board.StatusDone
		if landed && task.Mark == plan.Open {
			if landed, err = p.lostItsTick(ctx, task, card, o.Target); err != nil {
				return nil, false, err
			}
			if !landed {
				rowKeys[task.Key] = task.Key + generation + card.ID.String()
			}
		}
		work = work || task.Mark == plan.Open && !landed
	}
	for _, task := range o.Plan.Tasks {
		row := board.PlanRow{
			Key: rowKeys[task.Key], Title: task.Title, Desc: task.Body, Paths: task.Files, Accept: task.Accept,
			Job:  board.Job{Role: task.Role, Runtime: task.Runtime, Model: task.Model, Command: task.Run},
			Done: task.Mark == plan.Done, Blocked: task.Mark == plan.Blocked,
		}
		for _, key := range task.After {
			row.After = append(row.After, rowKeys[key])
		}
		rows = append(rows, row)
	}
	return rows, work, nil
}

// generation, in a card's row key, comes before what tells it from an earlier
// card of the same row.
const generation = "\t"

// taskKey returns the key of a card's task in its plan.
func taskKey(card board.Card) string {
	key, _, _ := strings.Cut(card.Row, generation)
	return key
}

// lostItsTick reports whether an unticked row is the task that card has done. It
// is not if the file has been reused for other tasks, or if the target does not
// have that card's commit.
func (p *Project) lostItsTick(ctx context.Context, task plan.Task, card board.Card, target string) (bool, error) {
	if same := summary(task.Title) == summary(card.Title); !same || !card.Landed() {
		return same, nil
	}
	return p.Repo.Contains(ctx, git.Branch(target), card.Lane.LandedSHA)
}

// readyTarget makes the branch that an order names with --into, or brings it up
// with its base.
func (p *Project) readyTarget(ctx context.Context, o Order, warn func(string, ...any)) error {
	if !o.chosenInto || o.Target == o.base {
		return nil
	}
	return p.follow(ctx, o.Target, o.base, o.Gate, warn)
}

// checkGreen refuses an order whose target fails the gate, unless it allows that.
func (p *Project) checkGreen(ctx context.Context, o Order, progress func(string, ...any)) error {
	if len(o.Gate) == 0 || o.AllowRed {
		return nil
	}
	progress("Checking that %s passes the gate: %s", o.Target, strings.Join(o.Gate, " && "))
	result, err := p.Queue.CheckTarget(ctx, o.Target, o.Gate)
	if err != nil || result.Passed {
		return err
	}
	return fault.New(CodeRedTarget,
		"%s fails the gate (%s) in a fresh worktree, so nothing was started:\n\n%s\n\n"+
			"Fix it and commit, or pass --allow-red if the plan does. If only a file or a set-up step is\n"+
			"missing there, set worktrees.copy or worktrees.setup with: overstory config set KEY VALUE",
		o.Target, result.Command, cmp.Or(proc.LastLines(result.Output, 20), "(it printed nothing)"))
}
