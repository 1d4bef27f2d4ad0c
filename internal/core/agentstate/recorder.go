package agentstate

import (
	"context"
	"time"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/base/fault"
)

// Recorder applies events to the agents of a registry, each in ctx's transaction
// or in one of its own.
type Recorder struct {
	Agents *agents.Registry
	Now    func() time.Time
}

// Record applies an event to the named agent, and returns the result.
func (r Recorder) Record(ctx context.Context, name string, ev Event) (agents.Agent, error) {
	return r.Agents.Update(ctx, name, func(a *agents.Agent) (err error) {
		*a, err = Apply(*a, ev, r.Now())
		return err
	})
}

// Offer is Record for an event that may come too late. If it does, the agent is
// returned as it is, and applied is false.
func (r Recorder) Offer(ctx context.Context, name string, ev Event) (a agents.Agent, applied bool, err error) {
	a, err = r.Record(ctx, name, ev)
	if fault.CodeOf(err) == CodeStale {
		return a, false, nil
	}
	return a, err == nil, err
}

// CheckUnchanged is the function CheckUnchanged on the agent's record. Call it in
// the transaction that acts on what was seen.
func (r Recorder) CheckUnchanged(ctx context.Context, seen agents.Agent) error {
	now, err := r.Agents.Get(ctx, seen.Name)
	if err != nil {
		return err
	}
	return CheckUnchanged(seen, now)
}
