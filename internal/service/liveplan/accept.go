package liveplan

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/core/access"
	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/core/plan"
	"github.com/overstory-go/overstory/internal/core/planedit"
	"github.com/overstory-go/overstory/internal/sys/proc"
	"github.com/overstory-go/overstory/internal/sys/safefile"
)

// Accept is the owner's word for the edits of a running plan, all of which then take
// effect. It returns them. token, or else the run's own record, says what the owner was
// shown, and a file that asks for anything else by now is refused.
func (s *Service) Accept(ctx context.Context, who access.Caller, path, token string) (taken []board.PendingEdit, err error) {
	if err := who.May(access.Own, "accept the edits of a plan"); err != nil {
		return nil, err
	}
	epic, err := s.runningPlan(ctx, path)
	if err != nil {
		return nil, err
	}
	data, unreadable := safefile.ReadLimited(s.Layout.Abs(epic.Run.Plan), plan.MaxSize)
	known, err := s.Plans.Known(ctx, epic)
	if err != nil {
		return nil, err
	}
	look := s.look(ctx, epic, known, data, unreadable)
	if look.Problem != "" {
		return nil, fault.New(fault.Invalid, "%s cannot be followed: %s", epic.Run.Plan, look.Problem).Hint("see to that first: %s", look.Remedy)
	}
	shown := cmp.Or(token, epic.Run.Edits.Token)
	err = s.DB.Write(ctx, func(ctx context.Context) error {
		taken, err = s.accept(ctx, path, look.Plan, shown)
		return err
	})
	return taken, err
}

// accept is the transaction of Accept.
func (s *Service) accept(ctx context.Context, path string, p plan.Plan, shown string) (taken []board.PendingEdit, err error) {
	epic, err := s.runningPlan(ctx, path)
	if err != nil {
		return nil, err
	}
	known, err := s.Plans.Known(ctx, epic)
	if err != nil {
		return nil, err
	}
	edits := known.Compare(p)
	if asked := planedit.Token(edits); asked != shown && asked != "" {
		return nil, fault.New(board.CodeStale, "%s has changed since its edits were shown, so none was accepted", epic.Run.Plan).
			Hint("look again: overstory status")
	}
	if i := slices.IndexFunc(edits, planedit.Edit.IsLate); i >= 0 {
		return nil, fault.New(board.CodeLanding, "%s is landing right now", edits[i].Name()).Hint("look again in a moment: overstory status").ForNow()
	}
	if err := s.take(ctx, epic, known, p, planedit.Outcome{Edits: edits, Due: planedit.OnWord}); err != nil {
		return nil, err
	}
	s.Runs.Lifecycle.NeedLoop(ctx)
	_, err = s.Board.SetPlanEdits(ctx, epic.ID.String(), board.PlanEdits{Watched: true})
	return planedit.Pending(edits), err
}

// runningPlan returns the epic that follows the plan at path, which may be given from
// the project's root, as status shows it.
func (s *Service) runningPlan(ctx context.Context, path string) (board.Card, error) {
	epics, err := s.Board.Runs(ctx)
	if err != nil {
		return board.Card{}, err
	}
	for _, full := range []string{path, filepath.Join(s.Layout.Root, path)} {
		for _, epic := range epics {
			if epic.Run.Edits.Watched && epic.Paused == "" && safefile.Resolve(s.Layout.Abs(epic.Run.Plan)) == safefile.Resolve(full) {
				return epic, nil
			}
		}
	}
	return board.Card{}, fault.New(fault.NotFound, "no run of %s is under way", path).
		Hint("run it as it is now with: %s", proc.Quote("overstory", "run", path))
}
