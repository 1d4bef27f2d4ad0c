package runs

import (
	"context"
	"slices"
	"strings"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/core/access"
	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/core/planedit"
	"github.com/overstory-go/overstory/internal/service/progress"
	"github.com/overstory-go/overstory/internal/sys/proc"
)

// RetriedFrom are the stages in which a task can be retried.
var RetriedFrom = []progress.Stage{progress.Parked, progress.Skipped, progress.Stopped}

// Retry has one task go again that is parked, skipped or stopped, with all its tries. Its
// agent is told note, and so is every later one. A loop is started if none runs.
func (s *Service) Retry(ctx context.Context, who access.Caller, task, note string) (Decision, error) {
	return s.RetrySeen(ctx, who, task, note, "")
}

// RetrySeen is Retry for a task that must still be at the version that the owner has seen.
func (s *Service) RetrySeen(ctx context.Context, who access.Caller, task, note, seen string) (d Decision, err error) {
	if err := who.May(access.Own, "retry a task"); err != nil {
		return d, err
	}
	if err := s.Lifecycle.Reap(ctx); err != nil {
		return d, err
	}
	var t standing
	var reworded bool
	err = s.DB.Write(ctx, func(ctx context.Context) error {
		if err := s.Board.CheckVersion(ctx, task, seen); err != nil {
			return err
		}
		if t, err = s.standingOf(ctx, task); err != nil {
			return err
		}
		if err := s.retry(ctx, who, t, strings.TrimSpace(note)); err != nil {
			return err
		}
		reworded, err = s.checkRow(ctx, t)
		return err
	})
	if err != nil {
		return d, err
	}
	if t.run.ID == "" { // no loop starts it
		if _, err := s.Team.Resume(ctx, who, t.last.Name); err != nil {
			return d, err
		}
	}
	if t, err = s.standingOf(ctx, task); err != nil {
		return d, err
	}
	d = t.decision("Retrying")
	d.Said = append(d.Said, t.outlook(reworded))
	if note != "" && (t.card.Job.Command != "" || t.run.ID == "" && t.last.Command != "") {
		d.Said = append(d.Said, "It is a command, which reads no note, so the note is only kept in its history.")
	}
	return d, nil
}

// retry is the transaction of Retry.
func (s *Service) retry(ctx context.Context, who access.Caller, t standing, note string) error {
	if err := t.needStage("retry", RetriedFrom...); err != nil {
		return err
	}
	back, spender := agents.Agent{}, agents.Agent{Run: t.run.ID}
	switch inRun := t.run.ID != ""; {
	case inRun && t.card.HeldBy == "":
	case t.last.Name == "" || t.last.Cleared || t.last.Persistent || t.last.Landed != "":
		return fault.New(fault.Invalid, "%s is in no run, and has no agent that could go on with it", t.card.Tag()).
			Hint("start one with: overstory sling %s --name NAME", proc.Quote(t.card.TaskID()))
	case t.last.Running():
		return fault.New(fault.Invalid, "%s has given %s up, and has yet to end", t.last.Name, t.card.Tag()).
			Hint("try again in a moment, or end it with: overstory stop %s", t.last.Name).ForNow()
	default:
		back, spender = t.last, t.last
	}
	if b, err := s.Budget.Exhausted(ctx, spender); err != nil {
		return err
	} else if b != nil {
		return fault.New(fault.Limit, "%s cannot go again, since %s", t.card.Tag(), b).Hint("raise the limit with: %s", b.Raise)
	}
	if t.isAloneInStoppedRun() {
		if _, err := s.Board.Edit(ctx, board.Program(), t.run.ID, board.Patch{Paused: new(false)}); err != nil {
			return err
		}
	}
	return s.Lifecycle.RetryTask(ctx, who, t.run.Epic, t.card, back, note)
}

// isAloneInStoppedRun reports whether the person has stopped the task's run, and to let that
// go on would start nothing but this task and those behind it.
func (t standing) isAloneInStoppedRun() bool {
	return t.run.Paused && t.run.Reason == "" && !slices.ContainsFunc(t.run.Tasks, func(other progress.TaskReport) bool {
		moves := []progress.Stage{progress.Waiting, progress.Ready, progress.Working, progress.Review, progress.Landing}
		return other.Card.ID != t.card.ID && slices.Contains(moves, other.Stage)
	})
}

// checkRow refuses a task whose row, as the plan's file has it now, would keep it from
// starting. A retry is not the owner's word for a new command: they have not been shown it.
func (s *Service) checkRow(ctx context.Context, t standing) (reworded bool, err error) {
	if t.run.Plan == "" || t.card.Row == "" {
		return false, nil
	}
	refuse := func(why, next string) (bool, error) {
		return false, fault.New(fault.Invalid, "cannot retry %s, since its row in %s %s", t.card.Tag(), t.run.Plan, why).Hint("%s", next)
	}
	e, followed, err := s.editOf(ctx, t.run.Epic, t.card)
	switch {
	case err != nil:
		return false, err
	case !followed && t.card.Blocked, e.Now != nil && e.Now.Blocked:
		return refuse("is marked as blocked", "open its box first")
	case !followed:
		return false, nil
	case e.Now == nil:
		return refuse("is gone", "put it back first")
	case e.Now.Done:
		return refuse("is ticked", "untick it first")
	case e.Due == planedit.OnWord, t.card.HeldBy != "" && e.Why != "":
		return refuse("has been edited: "+strings.ReplaceAll(e.Why, "\n", ", and "), "run the plan as it is now with: "+t.goOn())
	}
	return e.Due == planedit.WhenStill && e.Why != "", nil
}

// editOf returns how a card's row differs from it, unless the run cannot follow its file.
func (s *Service) editOf(ctx context.Context, epic, card board.Card) (e planedit.Edit, followed bool, err error) {
	plans := s.Lifecycle.Plans
	known, err := plans.Known(ctx, epic)
	if err != nil {
		return e, false, err
	}
	current, unreadable := plans.Read(epic.Run.RunSettings)
	if unreadable != nil || known.IsAnother(current) {
		return e, false, nil // the run says so, and goes on as it was
	}
	edits := known.Compare(current)
	i := slices.IndexFunc(edits, func(e planedit.Edit) bool { return e.Was != nil && e.Was.ID == card.ID })
	if i < 0 {
		return e, false, nil
	}
	if edits[i].Due != planedit.Unchanged {
		if away, err := plans.Away(ctx, epic); err != nil || away.Why != "" {
			return e, false, err
		}
	}
	return edits[i], true, nil
}

// outlook says what a task that has been retried does next.
func (t standing) outlook(reworded bool) string {
	switch {
	case t.run.Reason != "":
		return "It does not start yet: its run was paused because " + t.run.Reason + ". When that is fixed, go on with: " + t.goOn()
	case t.run.Paused:
		return "It does not start yet: its run is stopped. Go on with: " + t.goOn()
	case reworded:
		return "It starts as its row reads now, once " + t.run.Plan + " has been left alone for " + planedit.Still.String() + "."
	case t.stage == progress.Held:
		return "It does not start yet: it is held back " + t.why + "."
	case t.stage == progress.Waiting:
		return "It waits " + t.why + "."
	}
	return "It goes on in the background. Watch it with: overstory status --watch"
}
