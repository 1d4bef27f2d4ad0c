package runs

import (
	"context"
	"slices"

	"github.com/overstory-go/overstory/internal/core/access"
	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/service/tasks"
	"github.com/overstory-go/overstory/internal/sys/config"
)

// Approval is an epic as the owner is shown it, and the settings that it would run
// with.
type Approval struct {
	Order `json:"-"`
	Tasks []tasks.Task `json:"tasks"` // the epic, and what is unfinished under it
	// Accept is the command of the subtasks that have none.
	Accept string `json:"acceptCmd,omitempty"`
}

// Preview returns what approving an epic would run. Settings that wanted leaves
// open stay as they were approved before. It changes nothing.
func (s *Service) Preview(ctx context.Context, who access.Caller, ref string, wanted board.RunSettings) (a Approval, err error) {
	if err := who.May(access.Own, "approve an epic"); err != nil {
		return a, err
	}
	cards, err := s.Board.ToApprove(ctx, ref)
	if err != nil {
		return a, err
	}
	settings, err := s.Board.ProjectSettings(ctx)
	if err != nil {
		return a, err
	}
	a = Approval{Order{RunSettings: wanted, base: settings.BaseRef, chosenInto: wanted.Target != ""}, tasks.OfAll(cards), settings.AcceptCmd}
	if earlier := cards[0].Run; earlier != nil {
		a.RunSettings = asBefore(wanted, earlier.RunSettings)
		if a.AllowRed = wanted.AllowRed; wanted.Target == "" {
			a.Target, a.Via = earlier.Target, earlier.Via
		}
	}
	a.Plan.Tasks = tasks.PlanTasks(slices.DeleteFunc(cards, func(c board.Card) bool { return c.Kind != board.KindSubtask }))
	if a.base == "" {
		a.base, err = s.Config.DefaultTarget(ctx, s.Layout)
	} else if s.Config.Merge.Via != config.ViaLocal {
		a.base, err = s.Repo.RemoteFor(ctx, a.base)
	}
	if err != nil {
		return a, err
	}
	return a, Survey{Layout: s.Layout, Config: s.Config}.fill(&a.Order)
}

// Approve lets an epic run, if its cards are still as they were shown and its
// target passes the gate. What was parked is tried again. note is told of what
// takes time.
func (s *Service) Approve(ctx context.Context, who access.Caller, a Approval, note func(format string, args ...any)) error {
	if err := who.May(access.Own, "approve an epic"); err != nil {
		return err
	}
	if err := s.Lifecycle.Recover(ctx); err != nil {
		return err
	}
	target, err := s.prepareTarget(ctx, who, a.Order, a.Tasks[0].ID, note)
	if err != nil {
		return err
	}
	a.Target = target
	if err := s.checkReady(ctx, a.Order, a.Tasks[0].ID, note); err != nil {
		return err
	}
	var cards []board.Card
	for _, task := range a.Tasks {
		cards = append(cards, task.Card)
	}
	return s.Lifecycle.ChangeBoard(ctx, who, func(ctx context.Context, actor board.Actor) error {
		epic, err := s.Board.Approve(ctx, actor, a.Tasks[0].ID, a.RunSettings, board.AsShown(cards), "")
		if err != nil {
			return err
		}
		if err := s.Landing.RefreshChecks(ctx); err != nil {
			return err
		}
		return s.Lifecycle.Retry(ctx, epic)
	})
}
