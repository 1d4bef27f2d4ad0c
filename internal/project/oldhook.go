package project

import (
	"cmp"
	"context"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/core/event"
)

// Log records what a hook of the TypeScript overstory reports, and keeps the
// state of an inherited agent as that tool would. An agent that we run is left
// out, as its own hooks report the same.
func (p *Project) Log(ctx context.Context, name, transcript string, e event.Event) error {
	name, err := p.Caller.As(name)
	if err != nil {
		return err
	}
	return p.write(ctx, func(ctx context.Context) error {
		a, known, err := found(p.Agents.Get(ctx, name))
		if err != nil || known && a.Running() {
			return err
		}
		if a.Name = name; a.Phase == agents.Inherited {
			if _, err := p.Agents.Update(ctx, name, func(a *agents.Agent) error {
				a.Detail, a.ActiveAt, a.Transcript = "working", p.Now(), cmp.Or(transcript, a.Transcript)
				if e.Kind == event.SessionEnd && !a.Persistent {
					a.Detail = "completed"
				}
				return nil
			}); err != nil {
				return err
			}
		}
		return p.record(ctx, a, e)
	})
}
