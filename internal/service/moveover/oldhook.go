package moveover

import (
	"context"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/core/access"
	"github.com/overstory-go/overstory/internal/core/agentstate"
	"github.com/overstory-go/overstory/internal/core/event"
)

// LogOldHook records what a hook of the TypeScript overstory reports, and keeps the
// state of an inherited agent as that tool would. An agent that we run is left out,
// as its own hooks report the same.
func (s *Service) LogOldHook(ctx context.Context, who access.Caller, name, transcript string, e event.Event) error {
	name, err := who.As(name)
	if err != nil {
		return err
	}
	return s.DB.Write(ctx, func(ctx context.Context) error {
		a, _, err := s.State.Offer(ctx, name, agentstate.OldHookSeen{Transcript: transcript, SessionEnded: e.Kind == event.SessionEnd})
		if fault.CodeOf(err) == fault.NotFound {
			a, err = agents.Agent{Name: name}, nil
		}
		if err != nil || a.Running() {
			return err
		}
		return s.Events.Add(ctx, agentstate.About(a, e))
	})
}
