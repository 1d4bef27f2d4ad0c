// Package progress works out where a run and each of its tasks stand. It changes nothing.
package progress

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/base/scope"
	"github.com/overstory-go/overstory/internal/base/text"
	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/core/event"
	"github.com/overstory-go/overstory/internal/core/plan"
	"github.com/overstory-go/overstory/internal/core/spend"
	"github.com/overstory-go/overstory/internal/service/budget"
	"github.com/overstory-go/overstory/internal/service/checks"
	"github.com/overstory-go/overstory/internal/service/pulls"
	"github.com/overstory-go/overstory/internal/service/recap"
	"github.com/overstory-go/overstory/internal/service/review"
	"github.com/overstory-go/overstory/internal/service/scopes"
	"github.com/overstory-go/overstory/internal/sys/config"
	"github.com/overstory-go/overstory/internal/sys/git"
	"github.com/overstory-go/overstory/internal/sys/sqlite"
	"github.com/overstory-go/overstory/merge"
	"github.com/overstory-go/overstory/sling"
)

// Reader reads the runs of one project.
type Reader struct {
	Repo git.Repo
	Now  func() time.Time

	DB      *sqlite.DB
	Agents  *agents.Registry
	Board   *board.Store
	Events  *event.Log
	Queue   *merge.Queue
	Spend   *spend.Store
	Slinger *sling.Slinger
	Budget  *budget.Service
	Checks  *checks.Service
	Pulls   *pulls.Service
	Recaps  *recap.Reader
	Review  *review.Service
	Scopes  *scopes.Service
}

// Report returns where an approved epic stands.
func (s *Reader) Report(ctx context.Context, ref string) (Report, error) {
	return s.report(ctx, ref, true)
}

// Outstanding is Report for those who only count the tasks that have landed. It leaves
// most of them out of Tasks, and so takes no longer at the end of a long run.
func (s *Reader) Outstanding(ctx context.Context, ref string) (Report, error) {
	return s.report(ctx, ref, false)
}

func (s *Reader) report(ctx context.Context, ref string, whole bool) (r Report, err error) {
	err = s.DB.Read(ctx, func(ctx context.Context) error {
		epic, err := s.Board.Card(ctx, ref)
		if err != nil {
			return err
		}
		if epic.Run == nil {
			return fault.New(fault.Invalid, "%s is not a run", ref)
		}
		r = Report{
			ID: epic.ID.String(), Title: epic.Title, Plan: epic.Run.Plan, Target: epic.Run.Target,
			Paused: epic.Paused != "", Reason: epic.Parked, Epic: epic, Tasks: []TaskReport{}, Edits: epic.Run.Edits,
		}
		if r.Spend, err = s.Spend.Total(ctx, spend.Filter{Run: r.ID}); err != nil {
			return err
		}
		var cards []board.Card
		if whole || len(r.Edits.Pending) > 0 { // an edit may take a landed task out of the count
			cards, err = s.Board.Subtasks(ctx, r.ID)
		} else {
			cards, r.omitted, err = s.Board.Outstanding(ctx, r.ID)
		}
		if err != nil {
			return err
		}
		return s.fillReport(ctx, &r, cards)
	})
	return r, err
}

func (s *Reader) fillReport(ctx context.Context, r *Report, cards []board.Card) error {
	members, err := s.Agents.List(ctx, agents.Filter{Present: true, Run: r.ID})
	if err != nil {
		return err
	}
	queue, err := s.Queue.List(ctx, merge.Filter{Open: true})
	if err != nil {
		return err
	}
	r.Tasks = slices.Grow(r.Tasks, len(cards))
	for _, card := range cards {
		if edit, _ := r.Edits.Of(card.ID); edit.Removed && !edit.Asks && r.Edits.Problem == "" {
			continue // its card is cancelled once the file is still
		}
		var a agents.Agent
		if i := slices.IndexFunc(members, func(a agents.Agent) bool { return a.Name == card.WorkedBy }); i >= 0 {
			a = members[i]
		}
		task := TaskReportOf(card, a, queue)
		task.Label, task.Agent, task.Branch, task.Worktree = plan.LabelOf(card.PlanKey()), card.WorkedBy, a.Branch, a.Worktree
		if task.Stage == Landing {
			s.noteReview(ctx, &task)
		}
		if card.Landed() {
			task.Commit = card.Lane.LandedSHA
		}
		r.Tasks = append(r.Tasks, task)
	}
	if err := s.addPulls(ctx, r, queue); err != nil {
		return err
	}
	if err := s.schedule(ctx, r); err != nil {
		return err
	}
	if err := s.holdAtBudget(ctx, r, members); err != nil {
		return err
	}
	return s.showScopeRequests(ctx, r)
}

// noteReview marks a finished task that waits for the owner. It says why in the words that
// its entry is about to get, so that one wait is not shown as two.
func (s *Reader) noteReview(ctx context.Context, task *TaskReport) {
	if waiting := s.Checks.CheckAccepted(ctx, task.Card.Request); waiting != nil {
		task.Stage, task.Detail = Review, waiting.Error()
	}
}

// schedule works out which of the waiting tasks are ready, and which are held back.
func (s *Reader) schedule(ctx context.Context, r *Report) error {
	if r.Count(Waiting) == 0 {
		return nil
	}
	blocker, err := s.epicInTheWay(ctx, r.Epic)
	if err != nil {
		return err
	}
	rows, states := make([]plan.Task, 0, len(r.Tasks)), map[string]plan.State{}
	for i := range r.Tasks {
		t := &r.Tasks[i]
		if t.Stage == Landed { // a schedule takes a task that it does not know for landed
			continue
		}
		files, err := s.claimOf(ctx, t.Card)
		if err != nil {
			return err
		}
		key := t.Card.ID.String()
		rows = append(rows, plan.Task{Key: key, Files: files, After: t.After, Role: t.Card.Job.Role, Issue: t.Card.Job.Issue})
		switch t.Stage {
		case Working, Review, Landing:
			if states[key] = plan.Running; t.Pull != nil {
				states[key] = plan.Proposed
			}
		case Parked, Stopped:
			states[key] = plan.Parked
		case Skipped:
			states[key] = plan.Blocked
		case Cancelled:
			states[key] = plan.Landed // on the board, to cancel a card frees those behind it
			if r.Epic.IsPlan() {
				states[key] = plan.Cancelled
			}
		default:
			states[key] = plan.Waiting
			if r.Edits.Holds(t.Card.ID) && !r.Edits.Settling {
				t.Stage, t.Detail, states[key] = Held, "by an edit of the plan", plan.Parked
			}
		}
	}
	// Under prs a task does not start from the one before it, so there is no use in waiting for that.
	optimistic := r.Epic.Run.Optimistic || !r.Epic.RunsAsPlan() || r.Epic.Run.Via == config.ViaPRs
	verdicts := plan.NewSchedule(rows, optimistic).Judge(func(key string) plan.State { return states[key] })
	owners, err := s.Slinger.Owners(ctx)
	for i := range r.Tasks {
		t := &r.Tasks[i]
		if t.Stage != Waiting {
			continue
		}
		switch verdict := verdicts[t.Card.ID.String()]; {
		case blocker != "":
			t.Stage, t.Detail = Held, "behind "+blocker
		case verdict.HeldBy != "":
			t.Stage, t.Detail = Held, "behind "+verdict.HeldBy
		case r.Edits.Holds(t.Card.ID):
			t.Detail = "for the plan to be still"
		case !verdict.Ready:
			t.Detail = text.Summary("for " + strings.Join(verdict.WaitsFor, ", "))
		default:
			r.awaitFiles(t, owners)
		}
	}
	return err
}

// epicInTheWay names an unfinished epic that epic waits for, or itself if it is
// flagged as blocked.
func (s *Reader) epicInTheWay(ctx context.Context, epic board.Card) (string, error) {
	if epic.Blocked {
		return epic.ID.String(), nil
	}
	blockers, err := s.Board.Cards(ctx, epic.BlockedBy)
	for _, blocker := range blockers {
		if !blocker.Status.Finished() {
			return blocker.ID.String(), nil
		}
	}
	return "", err
}

// awaitFiles works out the stage of a task that waits for nothing but its files.
func (r Report) awaitFiles(t *TaskReport, owners map[string][]string) {
	for _, owner := range slices.Sorted(maps.Keys(owners)) {
		if len(scope.Scope(t.Card.Paths).Overlap(owners[owner])) == 0 {
			continue
		}
		t.Detail = "for the files of " + owner
		switch i := slices.IndexFunc(r.Tasks, func(other TaskReport) bool { return other.Agent == owner }); {
		case i < 0:
			t.Outsider = owner
		case r.Tasks[i].Stage == Stopped:
			t.Stage, t.Detail = Held, "behind "+owner+", which was stopped and owns its files"
		}
		return
	}
	t.Stage = Ready
}

// holdAtBudget marks the tasks of a run that a budget keeps from starting, and
// lists the budgets that stand in its way.
func (s *Reader) holdAtBudget(ctx context.Context, r *Report, members []agents.Agent) error {
	if r.Count(Ready, Waiting, Stopped) == 0 {
		return nil
	}
	b, err := s.Budget.Exhausted(ctx, agents.Agent{Run: r.ID})
	if b != nil {
		r.OverBudget = []spend.Budget{*b}
		for i, task := range r.Tasks {
			if task.Stage == Ready || task.Stage == Waiting {
				r.Tasks[i].Stage, r.Tasks[i].Detail = Held, "by the budget"
			}
		}
		return nil
	}
	for _, a := range members {
		if err != nil || a.Done || a.Phase != agents.Suspended && a.Phase != agents.Stopped {
			continue
		}
		b, err = s.Budget.Exhausted(ctx, a)
		if b != nil {
			r.OverBudget = append(r.OverBudget, *b)
		}
	}
	return err
}
