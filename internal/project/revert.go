package project

import (
	"context"
	"errors"
	"slices"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/base/scope"
	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/sys/git"
	"github.com/overstory-go/overstory/internal/sys/safefile"
	"github.com/overstory-go/overstory/merge"
)

// Reversal is what reverting a task takes along.
type Reversal struct {
	Tasks  []Task `json:"tasks"`
	Target string `json:"target"`
	Commit string `json:"commit,omitempty"` // the target's tip, once it is done
	Plan   string `json:"plan,omitempty"`

	ref     string
	include []string // built on it through their files, which the board's links do not show
	terms   merge.Reversal
}

func (p *Project) revertLock() string { return p.Layout.Lock("revert") }

// PlanRevert works out what reverting a card takes along, and refuses what Revert
// would.
func (p *Project) PlanRevert(ctx context.Context, ref string) (r Reversal, err error) {
	if err := p.Caller.may(own, "revert"); err != nil {
		return r, err
	}
	if err := p.Settle(ctx); err != nil {
		return r, err
	}
	r.ref = ref
	var closure board.Closure
	for more := true; more; {
		if closure, err = p.Board.RevertClosure(ctx, ref, r.include); err != nil {
			return r, err
		}
		later, err := p.behindByFiles(ctx, closure.Cards)
		if err != nil {
			return r, err
		}
		r.include, more = append(r.include, later...), len(later) > 0
	}
	r.Tasks = tasksOf(closure.Cards)
	if _, err := p.Board.CheckRevert(ctx, board.Owner(""), ref, r.include, r.ids()); err != nil {
		return r, err
	}
	return r, p.setTerms(ctx, &r)
}

func (r Reversal) ids() (ids []string) {
	for _, task := range r.Tasks {
		ids = append(ids, task.ID)
	}
	return ids
}

// behindByFiles returns the other tasks that ran after one of cards because they
// own the same files.
func (p *Project) behindByFiles(ctx context.Context, cards []board.Card) (later []string, err error) {
	var epic board.Card
	var tasks []attempted
	for _, card := range cards { // in outline order, so each run is read once
		if !card.Landed() {
			continue // it changed no file
		}
		run, err := p.runOf(ctx, card)
		if err == nil && run.ID != epic.ID {
			epic = run
			tasks, err = p.inOrderOfStart(ctx, run)
		}
		if err != nil {
			return nil, err
		}
		for _, t := range tasks[slices.IndexFunc(tasks, func(t attempted) bool { return t.ID == card.ID })+1:] {
			if !shareFiles(card, t.Card, epic) || slices.ContainsFunc(cards, func(c board.Card) bool { return c.ID == t.ID }) {
				continue
			}
			if t.HeldBy != "" {
				return nil, fault.New(board.CodeRevertRunning, "%s is working on %s, which builds on %s", t.HeldBy, t.ID, card.ID).
					Hint("let it land, or take it back with: overstory task release %s", t.ID).About(t.ID.String())
			}
			if !slices.Contains(later, t.ID.String()) {
				later = append(later, t.ID.String())
			}
		}
	}
	return later, nil
}

// attempted is a card, and the number of its latest attempt among all.
type attempted struct {
	board.Card
	order int64
}

// inOrderOfStart returns the tasks of a run that have landed or are under way.
func (p *Project) inOrderOfStart(ctx context.Context, epic board.Card) (tasks []attempted, err error) {
	if epic.Run == nil {
		return nil, nil
	}
	cards, err := p.subtasks(ctx, epic.ID.String())
	for _, card := range cards {
		if err == nil && card.Lane != nil && (card.Landed() || card.HeldBy != "") {
			var hold board.Hold
			_, hold, err = p.Board.LaneHold(ctx, card.Lane.Branch)
			tasks = append(tasks, attempted{card, hold.ID})
		}
	}
	slices.SortFunc(tasks, func(a, b attempted) int { return int(a.order - b.order) })
	return tasks, err
}

// shareFiles reports whether a run keeps two tasks from running side by side.
func shareFiles(a, b, epic board.Card) bool {
	if len(a.Paths) == 0 || len(b.Paths) == 0 {
		return isPlan(epic) && !epic.Run.Optimistic
	}
	return len(scope.Scope(a.Paths).Overlap(b.Paths)) > 0
}

// setTerms holds a revert to the target and the gate of what it takes back.
func (p *Project) setTerms(ctx context.Context, r *Reversal) error {
	r.terms.Gate = p.Config.Gate()
	for _, task := range r.Tasks {
		if !task.Landed() {
			continue
		}
		e, err := p.landingOf(ctx, task.Card)
		if err != nil {
			return err
		}
		if r.Target != "" && r.Target != e.Target {
			return fault.New(fault.Invalid, "these tasks landed on both %s and %s", r.Target, e.Target).Hint("revert %s first", task.ID)
		}
		run, err := p.runOf(ctx, task.Card)
		if err != nil {
			return err
		}
		if run.Run != nil {
			r.terms.Gate, r.Plan = run.Run.Gate, run.Run.Plan
		}
		r.Target, r.terms.Target, r.terms.Omit = e.Target, e.Target, e.Omit
		r.terms.Commits = append(r.terms.Commits, merge.Commit{SHA: e.Commit, Task: task.ID, Title: task.Title})
	}
	return nil
}

// landingOf returns the queue's record of how a card landed.
func (p *Project) landingOf(ctx context.Context, card board.Card) (merge.Entry, error) {
	if card.Lane != nil && card.Lane.LandedSHA != "" {
		entries, err := p.Queue.List(ctx, merge.Filter{Branch: card.Lane.Branch})
		if i := slices.IndexFunc(entries, func(e merge.Entry) bool { return e.Commit == card.Lane.LandedSHA }); i >= 0 {
			return entries[i], nil
		} else if err != nil {
			return merge.Entry{}, err
		}
	}
	return merge.Entry{}, fault.New(fault.NotFound, "%s has not landed", TaskID(card))
}

// Revert lands the reverse of r's tasks through the gate. They are then open and
// paused, and their plan rows unticked. The board hears of it before the target
// moves, so a revert that is cut short is one that recoverReverts can take back.
func (p *Project) Revert(ctx context.Context, r Reversal, reason string) (Reversal, error) {
	lock, err := safefile.Acquire(ctx, p.revertLock())
	if err != nil {
		return r, err
	}
	defer lock.Release()
	r.terms.Record = func(ctx context.Context, commit string) error {
		return p.ChangeBoard(ctx, func(ctx context.Context, a board.Actor) error {
			if err := p.checkNoneBehind(ctx, r); err != nil {
				return err
			}
			closure, err := p.Board.Revert(ctx, a, r.ref, r.include, r.ids(), commit, reason)
			r.Tasks = tasksOf(closure.Cards)
			return err
		})
	}
	r.terms.Undo = func(ctx context.Context, commit string) error {
		return p.undoRevert(ctx, commit, r.Target+" could not move")
	}
	r.Commit, err = p.Queue.Revert(ctx, r.terms)
	return r, err
}

// checkNoneBehind refuses if a task has started on top of r's since the owner
// was shown them.
func (p *Project) checkNoneBehind(ctx context.Context, r Reversal) error {
	closure, err := p.Board.RevertClosure(ctx, r.ref, r.include)
	if err != nil {
		return err
	}
	later, err := p.behindByFiles(ctx, closure.Cards)
	if len(later) > 0 {
		return fault.New(board.CodeStale, "%s has landed on top of it meanwhile", later[0]).Hint("run the command again").About(later...)
	}
	return err
}

func (p *Project) undoRevert(ctx context.Context, commit, why string) error {
	return p.inStep(ctx, func(ctx context.Context) error { return p.Board.UndoRevert(ctx, commit, why) })
}

// recoverReverts takes back the reverts that their targets never got.
func (p *Project) recoverReverts(ctx context.Context) error {
	lock, err := safefile.TryAcquire(p.revertLock())
	if lock == nil {
		return err // one is under way
	}
	defer lock.Release()
	cards, err := p.Board.Reverted(ctx)
	for _, card := range cards {
		e, unknown := p.landingOf(ctx, card)
		if unknown != nil {
			continue
		}
		reverted, unsure := p.Repo.Contains(ctx, git.Branch(e.Target), card.Lane.RevertedSHA)
		landed, _ := p.Repo.Contains(ctx, git.Branch(e.Target), card.Lane.LandedSHA) // in doubt, the next look decides
		// A target with neither commit was rewritten, and says nothing of the revert.
		if unsure == nil && !reverted && landed {
			err = errors.Join(err, p.undoRevert(ctx, card.Lane.RevertedSHA, e.Target+" does not have it"))
		}
	}
	return err
}

// ReopenTask makes a card open, whatever it was, and leaves what it landed in place.
func (p *Project) ReopenTask(ctx context.Context, ref, reason string) error {
	return p.ChangeBoard(ctx, func(ctx context.Context, a board.Actor) error {
		card, err := p.Board.Card(ctx, ref)
		switch {
		case err != nil:
		case card.Landed():
			var e merge.Entry
			if e, err = p.landingOf(ctx, card); err == nil {
				_, err = p.Board.Reopen(ctx, a, ref, e.Target, reason)
			}
		case card.Status == board.StatusCancelled:
			_, err = p.Board.Restore(ctx, a, ref, join(reason, "reopened"))
		case card.HeldBy != "":
			_, err = p.Board.ReleaseHold(ctx, a, ref, board.ReleaseOwner, reason)
		case card.Status == board.StatusDone:
			_, err = p.Board.SetStatus(ctx, a, ref, board.StatusTodo, reason, false)
		}
		return err
	})
}
