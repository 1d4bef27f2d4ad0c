package runs

import (
	"cmp"
	"context"
	"path/filepath"
	"strings"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/base/text"
	"github.com/overstory-go/overstory/internal/core/access"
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
func (s *Service) Register(ctx context.Context, who access.Caller, o Order, progress func(format string, args ...any)) (epic board.Card, err error) {
	if err := who.May(access.Own, "run a plan"); err != nil {
		return epic, err
	}
	if err := s.Lifecycle.Recover(ctx); err != nil {
		return epic, err
	}
	earlier, cards, err := s.LastRun(ctx, o.RunSettings.Plan)
	if err != nil {
		return epic, err
	}
	if err := s.prepareTarget(ctx, o, progress); err != nil {
		return epic, err
	}
	s.warnOfTarget(ctx, earlier, cards, o.Target, progress)
	rows, work, err := s.rowsOf(ctx, o, cards)
	if err != nil {
		return epic, err
	}
	if work {
		if err := s.checkGreen(ctx, o, progress); err != nil {
			return epic, err
		}
	}
	err = s.DB.Write(ctx, func(ctx context.Context) error {
		if err := s.releaseOutdated(ctx, cards, rows, o.Target, o.On); err != nil {
			return err
		}
		title := cmp.Or(o.Plan.Title, filepath.Base(o.RunSettings.Plan))
		if epic, err = s.Board.SyncPlan(ctx, title, o.RunSettings, rows); err != nil {
			return err
		}
		if prose := text.Clip(o.Plan.Context); epic.Desc != prose {
			if _, err := s.Board.Edit(ctx, board.Program(), epic.ID.String(), board.Patch{Desc: &prose}); err != nil {
				return err
			}
		}
		if err := s.Landing.RefreshChecks(ctx); err != nil {
			return err
		}
		return s.Lifecycle.Retry(ctx, epic)
	})
	if err != nil {
		return epic, err
	}
	return epic, s.Lifecycle.Plans.Tick(ctx, epic)
}

// LastRun returns the epic of a plan that has run before, and its cards.
func (s *Service) LastRun(ctx context.Context, path string) (board.Card, []board.Card, error) {
	runs, err := s.Board.Runs(ctx)
	for _, epic := range runs {
		if epic.Run.Plan == path {
			cards, err := s.Board.Children(ctx, epic.ID.String())
			return epic, cards, err
		}
	}
	return board.Card{}, nil, err
}

// rowsOf returns a plan's tasks as rows for the board, and whether any of them
// is still to be done.
func (s *Service) rowsOf(ctx context.Context, o Order, cards []board.Card) (rows []board.PlanRow, work bool, err error) {
	known := map[string]board.Card{}
	for _, card := range cards {
		known[card.PlanKey()] = card
	}
	rowKeys := map[string]string{}
	for _, task := range o.Plan.Tasks {
		card := known[task.Key]
		rowKeys[task.Key] = cmp.Or(card.Row, task.Key)
		landed := card.Status == board.StatusDone
		if landed && task.Mark == plan.Open {
			if landed, err = s.isDoneBy(ctx, task, card, o.Target); err != nil {
				return nil, false, err
			}
			if !landed {
				rowKeys[task.Key] = card.NextRow()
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

// isDoneBy reports whether an unticked row is the task that card has done. It
// is not if the file has been reused for other tasks, or if the target does not
// have that card's commit.
func (s *Service) isDoneBy(ctx context.Context, task plan.Task, card board.Card, target string) (bool, error) {
	if same := text.Summary(task.Title) == text.Summary(card.Title); !same || !card.Landed() {
		return same, nil
	}
	return s.Repo.Contains(ctx, git.Branch(target), card.Lane.LandedSHA)
}

// prepareTarget makes the branch that an order names with --into, or brings it up
// with its base.
func (s *Service) prepareTarget(ctx context.Context, o Order, warn func(string, ...any)) error {
	if !o.chosenInto || o.Target == o.base {
		return nil
	}
	return s.Landing.Follow(ctx, o.Target, o.base, o.Gate, warn)
}

// checkGreen refuses an order whose target fails the gate, unless it allows that.
func (s *Service) checkGreen(ctx context.Context, o Order, progress func(string, ...any)) error {
	if len(o.Gate) == 0 || o.AllowRed {
		return nil
	}
	progress("Checking that %s passes the gate: %s", o.Target, strings.Join(o.Gate, " && "))
	result, err := s.Queue.CheckTarget(ctx, o.Target, o.Gate)
	if err != nil || result.Passed {
		return err
	}
	return fault.New(CodeRedTarget,
		"%s fails the gate (%s) in a fresh worktree, so nothing was started:\n\n%s\n\n"+
			"Fix it and commit, or pass --allow-red if the plan does. If only a file or a set-up step is\n"+
			"missing there, set worktrees.copy or worktrees.setup with: overstory config set KEY VALUE",
		o.Target, result.Command, cmp.Or(proc.LastLines(result.Output, 20), "(it printed nothing)"))
}
