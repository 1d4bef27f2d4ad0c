// Package revert takes landed tasks back, with all that was built on them.
package revert

import (
	"cmp"
	"context"
	"slices"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/core/access"
	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/core/lifecycle"
	"github.com/overstory-go/overstory/internal/core/pull"
	"github.com/overstory-go/overstory/internal/service/pulls"
	"github.com/overstory-go/overstory/internal/service/tasks"
	"github.com/overstory-go/overstory/internal/sys/config"
	"github.com/overstory-go/overstory/internal/sys/safefile"
	"github.com/overstory-go/overstory/merge"
)

// Service is the reverts of one project.
type Service struct {
	Config    config.Config
	Board     *board.Store
	Queue     *merge.Queue
	Lifecycle *lifecycle.Lifecycle
	Pulls     *pulls.Service
}

// Reversal is what reverting a task takes along.
type Reversal struct {
	Tasks  []tasks.Task `json:"tasks"`
	Target string       `json:"target"`
	Commit string       `json:"commit,omitempty"` // the target's tip, once it is done
	Plan   string       `json:"plan,omitempty"`
	// Pull is the request that takes them back, if they came by one. Nothing changes until it is merged.
	Pull *pull.Standing `json:"pullRequest,omitempty"`

	ref     string
	include []string // built on it through their files, which the board's links do not show
	terms   merge.Reversal
	way     pulls.Way
}

// Plan works out what reverting a card takes along, and refuses what Revert
// would.
func (s *Service) Plan(ctx context.Context, who access.Caller, ref string) (r Reversal, err error) {
	if err := who.May(access.Own, "revert"); err != nil {
		return r, err
	}
	if err := s.Lifecycle.Recover(ctx); err != nil {
		return r, err
	}
	r.ref = ref
	var closure board.Closure
	for more := true; more; {
		if closure, err = s.Board.RevertClosure(ctx, ref, r.include); err != nil {
			return r, err
		}
		later, err := s.builtOnByFiles(ctx, closure.Cards)
		if err != nil {
			return r, err
		}
		r.include, more = append(r.include, later...), len(later) > 0
	}
	r.Tasks = tasks.OfAll(closure.Cards)
	if _, err := s.Board.CheckRevert(ctx, board.Owner(""), ref, r.include, r.ids()); err != nil {
		return r, err
	}
	return r, s.setTerms(ctx, &r, closure.Landings)
}

// CommitsOf returns the commits of a task that are taken back.
func (r Reversal) CommitsOf(task string) (shas []string) {
	for _, c := range r.terms.Commits {
		if c.Task == task {
			shas = append(shas, c.SHA)
		}
	}
	return shas
}

func (r Reversal) ids() (ids []string) {
	for _, task := range r.Tasks {
		ids = append(ids, task.ID)
	}
	return ids
}

// builtOnByFiles returns the other tasks that ran after one of cards because they
// own the same files.
func (s *Service) builtOnByFiles(ctx context.Context, cards []board.Card) (later []string, err error) {
	var epic board.Card
	var started []attempted
	for _, card := range cards { // in outline order, so each run is read once
		if !card.OnTarget() {
			continue // it changed no file
		}
		run, err := s.Board.RunOf(ctx, card)
		if err == nil && run.ID != epic.ID {
			epic = run
			started, err = s.inOrderOfStart(ctx, run)
		}
		if err != nil {
			return nil, err
		}
		for _, t := range started[slices.IndexFunc(started, func(t attempted) bool { return t.ID == card.ID })+1:] {
			if !epic.KeepsApart(card, t.Card) || slices.ContainsFunc(cards, func(c board.Card) bool { return c.ID == t.ID }) {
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
func (s *Service) inOrderOfStart(ctx context.Context, epic board.Card) (started []attempted, err error) {
	if epic.Run == nil {
		return nil, nil
	}
	cards, err := s.Board.Subtasks(ctx, epic.ID.String())
	for _, card := range cards {
		if err == nil && card.Lane != nil && (card.OnTarget() || card.HeldBy != "") {
			var hold board.Hold
			_, hold, err = s.Board.LaneHold(ctx, card.Lane.Branch)
			started = append(started, attempted{card, hold.ID})
		}
	}
	slices.SortFunc(started, func(a, b attempted) int { return int(a.order - b.order) })
	return started, err
}

// setTerms holds a revert to the target and the gate of what it takes back.
func (s *Service) setTerms(ctx context.Context, r *Reversal, landings []board.Landing) error {
	r.terms.Gate = s.Config.Gate()
	for _, task := range r.Tasks {
		for _, landing := range landings {
			if landing.CardID != task.Card.ID {
				continue
			}
			task.Lane = &board.Lane{Branch: landing.Branch, LandedSHA: landing.SHA} // it may be an earlier attempt's
			if err := s.addLanding(ctx, r, task); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *Service) addLanding(ctx context.Context, r *Reversal, task tasks.Task) error {
	e, err := s.Lifecycle.LandingOf(ctx, task.Card)
	if err != nil {
		return err
	}
	way, err := s.Pulls.WayBack(ctx, e)
	if err != nil {
		return err
	}
	r.way, e.Target = cmp.Or(way, r.way), cmp.Or(way.Base, e.Target)
	if r.Target != "" && r.Target != e.Target {
		return fault.New(fault.Invalid, "these tasks landed on both %s and %s", r.Target, e.Target).Hint("revert %s first", task.ID)
	}
	run, err := s.Board.RunOf(ctx, task.Card)
	if err != nil {
		return err
	}
	if run.Run != nil {
		r.terms.Gate, r.Plan = run.Run.Gate, run.Run.Plan
	}
	r.Target, r.terms.Target, r.terms.Omit = e.Target, e.Target, e.Omit
	r.terms.Commits = append(r.terms.Commits, merge.Commit{SHA: e.Commit, Task: task.ID, Title: task.Title})
	return nil
}

// Revert lands the reverse of r's tasks through the gate. They are then open and
// paused, and their plan rows unticked. The board hears of it before the target
// moves, so a revert that is cut short is one that recovery can take back.
func (s *Service) Revert(ctx context.Context, who access.Caller, r Reversal, reason string) (Reversal, error) {
	if err := who.May(access.Own, "revert"); err != nil {
		return r, err
	}
	if r.way.Base != "" {
		standing, err := s.Pulls.Revert(ctx, r.way, r.terms, reason)
		r.Pull = &standing
		return r, err
	}
	lock, err := safefile.Acquire(ctx, s.Lifecycle.RevertLock())
	if err != nil {
		return r, err
	}
	defer lock.Release()
	r.terms.Record = func(ctx context.Context, commit string) error {
		return s.Lifecycle.ChangeBoard(ctx, who, func(ctx context.Context, a board.Actor) error {
			if err := s.checkNothingBuiltOn(ctx, r); err != nil {
				return err
			}
			closure, err := s.Board.Revert(ctx, a, r.ref, r.include, r.ids(), commit, reason)
			r.Tasks = tasks.OfAll(closure.Cards)
			return err
		})
	}
	r.terms.Undo = func(ctx context.Context, commit string) error {
		return s.Lifecycle.UndoRevert(ctx, commit, r.Target+" could not move")
	}
	var cards []board.Card
	for _, task := range r.Tasks {
		cards = append(cards, task.Card)
	}
	r.terms.Amend = func(ctx context.Context, tree string, left []merge.Commit) (string, error) {
		gone := slices.DeleteFunc(slices.Clone(cards), func(card board.Card) bool {
			return slices.ContainsFunc(left, func(c merge.Commit) bool { return c.Task == card.TaskID() })
		})
		return s.Lifecycle.Plans.UntickRevert(ctx, gone, r.Target, tree)
	}
	if r.Commit, err = s.Queue.Revert(ctx, r.terms); err != nil {
		return r, err
	}
	s.Lifecycle.Events.AddFailure(ctx, "the plan's ticks", s.Lifecycle.Plans.Follow(ctx, cards)) // now that the target has moved
	return r, nil
}

// checkNothingBuiltOn refuses if a task has started on top of r's since the owner
// was shown them.
func (s *Service) checkNothingBuiltOn(ctx context.Context, r Reversal) error {
	closure, err := s.Board.RevertClosure(ctx, r.ref, r.include)
	if err != nil {
		return err
	}
	later, err := s.builtOnByFiles(ctx, closure.Cards)
	if len(later) > 0 {
		return fault.New(board.CodeStale, "%s has landed on top of it meanwhile", later[0]).Hint("run the command again").About(later...)
	}
	return err
}
