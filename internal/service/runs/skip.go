package runs

import (
	"context"
	"slices"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/base/text"
	"github.com/overstory-go/overstory/internal/core/access"
	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/service/progress"
	"github.com/overstory-go/overstory/internal/sys/proc"
)

// SkippedFrom are the stages in which a task can be skipped.
var SkippedFrom = []progress.Stage{progress.Parked, progress.Stopped, progress.Held, progress.Waiting, progress.Ready}

// Skip leaves a task out of its run until it is retried, as a [~] does. Its row stays open, its
// work is kept, and the tasks that come after it are held back.
func (s *Service) Skip(ctx context.Context, who access.Caller, task string) (Decision, error) {
	return s.SkipSeen(ctx, who, task, "")
}

// SkipSeen is Skip for a task that must still be at the version that the owner has seen.
func (s *Service) SkipSeen(ctx context.Context, who access.Caller, task, seen string) (d Decision, err error) {
	if err := who.May(access.Own, "skip a task"); err != nil {
		return d, err
	}
	err = s.DB.Write(ctx, func(ctx context.Context) error {
		if err := s.Board.CheckVersion(ctx, task, seen); err != nil {
			return err
		}
		t, err := s.standingOf(ctx, task)
		if err != nil {
			return err
		}
		if err := t.needStage("skip", SkippedFrom...); err != nil {
			return err
		}
		if run := t.run.Epic.Run; run != nil && run.Group != "" {
			return fault.New(fault.Invalid, "cannot skip %s, since the agent that handed its plan in would wait for it", t.card.Tag()).
				Hint("drop it with: overstory task cancel %s --reason TEXT", proc.Quote(t.card.TaskID()))
		}
		if err := s.Lifecycle.Skip(ctx, who, t.run.Epic, t.card, t.last); err != nil {
			return err
		}
		t, err = s.standingOf(ctx, task)
		d = t.skipped()
		return err
	})
	return d, err
}

// skipped returns the decision of a task that has just been skipped.
func (t standing) skipped() Decision {
	d, id := t.decision("Skipped"), proc.Quote(t.card.TaskID())
	if t.run.Plan != "" {
		d.Said = append(d.Said, "Its row in "+t.run.Plan+" stays open.")
	}
	if t.last.Name != "" && !t.last.Cleared {
		d.Said = append(d.Said, "Its work is kept. See it with: overstory diff "+id)
	}
	var tags []string
	for _, card := range t.dependants() {
		d.Held, tags = append(d.Held, card.TaskID()), append(tags, card.Tag())
	}
	if len(tags) > 0 {
		d.Said = append(d.Said, "What comes after it is held back: "+text.SomeOf(tags, 8)+".")
	}
	d.Said = append(d.Said, "Bring it back with: overstory retry "+id)
	return d
}

// dependants returns the held tasks that come after this one, directly or through others.
func (t standing) dependants() (cards []board.Card) {
	behind := map[board.ID]bool{t.card.ID: true}
	for more := true; more; {
		more = false
		for _, task := range t.run.Tasks {
			card := task.Card
			if task.Stage == progress.Held && !behind[card.ID] && slices.ContainsFunc(card.BlockedBy, func(id board.ID) bool { return behind[id] }) {
				behind[card.ID], more, cards = true, true, append(cards, card)
			}
		}
	}
	return cards
}
