package landing

import (
	"context"
	"strings"

	"github.com/overstory-go/overstory/internal/base/text"
	"github.com/overstory-go/overstory/internal/core/event"
	"github.com/overstory-go/overstory/merge"
)

// LogProgress logs what the queue has begun to do. It is the queue's
// Options.Progress, and a landing does not depend on it.
func (s *Service) LogProgress(progress merge.Progress) {
	if progress.Stage == merge.StageMerging || progress.Stage == merge.StageLanding {
		return
	}
	_ = s.DB.Write(context.Background(), func(ctx context.Context) error {
		for _, e := range progress.Entries {
			a, _ := s.Lifecycle.Author(ctx, e)
			if err := s.Lifecycle.Log(ctx, a, stageEvent(progress.Stage, e)); err != nil {
				return err
			}
		}
		return nil
	})
}

func stageEvent(stage merge.Stage, e merge.Entry) event.Event {
	conflict := text.Summary("conflict in " + strings.Join(e.Conflicts, ", "))
	switch stage {
	case merge.StageResolving:
		return event.Event{Kind: event.Resolving, Text: conflict}
	case merge.StageRedoing:
		return event.Event{Kind: event.Redoing, Text: conflict}
	case merge.StageReviewing:
		return event.Event{Kind: event.Reviewing, Text: "a reviewer reads it before it lands"}
	case merge.StageWaiting:
		return event.Event{Kind: event.Blocked, Level: event.Warn, Text: e.Problem}
	}
	return event.Event{Kind: event.Gating, Level: event.Debug}
}

// reportResolvers tells note of each conflict that goes to tier 3 or 4, and of each
// review, until stop is called.
func (s *Service) reportResolvers(ctx context.Context, note func(string, ...any)) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	changes, done := s.Changes(ctx), make(chan struct{})
	seen, _ := s.Events.Last(ctx) // a landing does not depend on its log
	go func() {
		defer close(done)
		for {
			select {
			case <-ctx.Done():
				return
			case <-changes:
			}
			news, _ := s.Events.List(ctx, event.Filter{After: seen, Kinds: []event.Kind{event.Resolving, event.Redoing, event.Reviewing}})
			for _, e := range news {
				note("%s %s: %s", e.Kind, e.Task, e.Text)
				seen = e.ID
			}
		}
	}()
	return func() { cancel(); <-done }
}
