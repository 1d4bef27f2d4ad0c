package runs

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/base/text"
	"github.com/overstory-go/overstory/internal/core/agentstate"
	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/core/plan"
	"github.com/overstory-go/overstory/internal/core/planedit"
	"github.com/overstory-go/overstory/internal/exec/site"
	"github.com/overstory-go/overstory/internal/sys/config"
	"github.com/overstory-go/overstory/internal/sys/git"
	"github.com/overstory-go/overstory/internal/sys/proc"
	"github.com/overstory-go/overstory/mail"
	"github.com/overstory-go/overstory/sling"
)

// This file holds what becomes of an earlier run's work when its plan is edited, or
// is run again on other terms.

// LastRun returns the epic of a plan that has run before, perhaps under another name,
// and its cards. It returns no cards if the file now holds another plan.
func (s *Service) LastRun(ctx context.Context, path string) (board.Card, []board.Card, error) {
	epic, known, err := s.Lifecycle.Plans.Find(ctx, path)
	if err != nil || epic.Run == nil {
		return board.Card{}, nil, err
	}
	settings := epic.Run.RunSettings
	settings.Plan = path
	if p, err := s.Lifecycle.Plans.Read(settings); err == nil && known.IsAnother(p) {
		return epic, nil, nil
	}
	cards, err := s.Board.Children(ctx, epic.ID.String())
	return epic, cards, err
}

// earlierRun returns the run that an order goes on with, if there is one. It refuses
// an order that would take that from the process which attends it.
func (s *Service) earlierRun(ctx context.Context, o Order) (board.Card, planedit.Known, error) {
	epic, known, err := s.Lifecycle.Plans.Find(ctx, o.RunSettings.Plan)
	if err != nil || epic.Run == nil {
		return epic, known, err
	}
	if known, err = s.Lifecycle.Plans.WithOlder(ctx, epic, known, o.Plan); err != nil {
		return epic, known, err
	}
	away, err := s.Lifecycle.Plans.Away(ctx, epic)
	known.Switched = away.Switched
	if err == nil && s.attendedElsewhere(epic) {
		err = refuseTakeover(epic, known, o)
	}
	return epic, known, err
}

// TakeEdits has the edits of a plan take effect that are due by then. A task whose row
// has changed under its agent is first taken back, since only then can its card
// follow. It must be called in a transaction.
func (s *Service) TakeEdits(ctx context.Context, epic board.Card, p plan.Plan, edits []planedit.Edit, by planedit.Due) error {
	for _, e := range edits {
		if e.Due > by || !e.Outdates() {
			continue
		}
		a, held, err := fault.Found(s.Agents.Get(ctx, e.Was.Card.HeldBy))
		if held {
			err = s.Lifecycle.Withdraw(ctx, a, "its task was edited after it had started")
		}
		if err != nil {
			return err
		}
	}
	if err := s.Lifecycle.Plans.Take(ctx, epic, p, planedit.Apply(edits, by)); err != nil {
		return err
	}
	if err := s.Lifecycle.CloseGroups(ctx); err != nil {
		return err
	}
	return s.Landing.RefreshChecks(ctx)
}

// releaseMoved takes a task back from its agent if that works for another target, or
// was interrupted and is now to run elsewhere.
func (s *Service) releaseMoved(ctx context.Context, known planedit.Known, o Order) error {
	for _, task := range known.Tasks {
		a, held, err := fault.Found(s.Agents.Get(ctx, task.Card.HeldBy))
		switch {
		case !held:
		case a.Target != o.Target:
			err = s.Lifecycle.Withdraw(ctx, a, "it was for "+a.Target+", and the run now lands on "+o.Target)
		case !a.Running() && !a.Done && a.On != o.On && (a.Remote() || !a.ReadOnly): // a lead stays here in any run
			err = s.Lifecycle.Withdraw(ctx, a, "the run now has its agents on "+cmp.Or(o.On, site.Here))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// leavesLocal reports whether an order takes a run from a local branch to a remote's.
func (o Order) leavesLocal(earlier board.Card) bool {
	return earlier.Run != nil && !git.IsRemote(earlier.Run.Target) && git.IsRemote(o.Target)
}

// checkNotStranded refuses an order for a remote that has nothing left to run, while the
// work of its plan is only on a local branch. It would seem to have landed that work.
func (s Survey) checkNotStranded(ctx context.Context, o Order, earlier board.Card, cards []board.Card) error {
	if !o.leavesLocal(earlier) || slices.ContainsFunc(o.Plan.Tasks, func(task plan.Task) bool { return task.Mark == plan.Open }) {
		return nil
	}
	repo := git.Repo{Dir: s.Layout.Root}
	if !slices.ContainsFunc(cards, func(card board.Card) bool {
		if !card.Landed() {
			return false
		}
		there, _ := repo.Contains(ctx, git.Branch(o.Target), card.Lane.LandedSHA) // in doubt, it is not
		return !there
	}) {
		return nil
	}
	return fault.New(fault.Invalid, "%s has nothing left to run, and its tasks landed on %s, not on %s", o.RunSettings.Plan, earlier.Run.Target, o.Target).
		Hint("to take that branch there, run: overstory merge --branch %s --via %s", proc.Quote(earlier.Run.Target), cmp.Or(o.Via, config.ViaPush))
}

// warnOfRerun says that a run goes on under a new name, and what an unfinished one
// leaves behind when it is given another plan or another target.
func (s *Service) warnOfRerun(ctx context.Context, earlier board.Card, known planedit.Known, o Order, warn func(string, ...any)) {
	if earlier.Run == nil {
		return
	}
	if earlier.Run.Plan != o.RunSettings.Plan {
		warn("%s has run before as %s, and goes on from there", o.RunSettings.Plan, earlier.Run.Plan)
	}
	switch {
	case earlier.Status.Finished():
		if o.leavesLocal(earlier) && !known.IsAnother(o.Plan) {
			s.warnOfTarget(ctx, known, earlier.Run.Target, o.Target, warn)
		}
	case known.IsAnother(o.Plan):
		warn("warning: %s now holds another plan, so what is left of %q is cancelled, and its work kept", o.RunSettings.Plan, earlier.Title)
	case earlier.Run.Target != o.Target:
		s.warnOfTarget(ctx, known, earlier.Run.Target, o.Target, warn)
	}
}

func (s *Service) warnOfTarget(ctx context.Context, known planedit.Known, from, to string, warn func(string, ...any)) {
	for _, task := range known.Tasks {
		card := task.Card
		if card.HeldBy != "" {
			warn("warning: %q was begun for %s, and starts again for %s", card.Title, from, to)
		} else if card.Landed() && !task.Removed {
			if there, err := s.Repo.Contains(ctx, git.Branch(to), card.Lane.LandedSHA); err == nil && !there {
				warn("warning: %q landed on %s as %.7s, which %s does not have; if it is ticked, it is skipped", card.Title, from, card.Lane.LandedSHA, to)
			}
		}
	}
}

// noteLostTicks says which open rows will not run, since the target has their work.
func noteLostTicks(edits []planedit.Edit, missing []board.ID, note func(string, ...any)) {
	var lost []planedit.Edit
	for _, e := range edits {
		if e.LostItsTick() && !slices.Contains(missing, e.Was.ID) {
			lost = append(lost, e)
		}
	}
	if len(lost) == 0 {
		return
	}
	which := fmt.Sprintf("%q is open, but has landed", lost[0].Name())
	if len(lost) > 1 {
		which = fmt.Sprintf("%d open rows have landed, the first of them %q", len(lost), lost[0].Name())
	}
	note("%s. What has landed does not run again, unless you reopen it: overstory task reopen %s", which, lost[0].Was.ID)
}

// continueParked has the agent that req would take over try again itself, if it can.
func (s *Service) continueParked(ctx context.Context, parked agents.Agent, card board.Card, req sling.Request) (bool, error) {
	if req.Takeover == "" {
		return false, nil
	}
	notes, err := s.Board.RetryNotes(ctx, card.ID)
	if err != nil {
		return false, err
	}
	if continued, err := s.Slinger.Continue(ctx, req); !continued {
		return false, err
	}
	why, _, _ := strings.Cut(strings.TrimPrefix(parked.Note, agentstate.GivenUp), "\n")
	return true, s.Lifecycle.Outbox.Post(ctx, mail.Draft{To: parked.Name, Subject: "Try " + parked.Task + " again", Body: text.Paragraphs(
		"It was parked: "+text.Summary(why),
		"The owner has asked for another try, and may have dealt with the cause. If "+parked.Target+" has moved, merge it first.",
		notes,
	)})
}
