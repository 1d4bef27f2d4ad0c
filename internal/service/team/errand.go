package team

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/base/text"
	"github.com/overstory-go/overstory/internal/exec/pane"
	"github.com/overstory-go/overstory/sling"
)

// Errand is one answer that the program wants of an agent: a plan, the resolution of
// a conflict, or a review.
type Errand struct {
	Start func() (agents.Agent, error)
	// Limit, if not 0, is how long the agent has from its start, not counting any wait
	// for its provider.
	Limit time.Duration
	// Over reports whether the named agent has nothing more to add, with an error if it
	// did not get to the end. Without it, the agent has one turn.
	Over func(ctx context.Context, name string) (bool, error)
	// Ended, if not nil, is called once the agent has stopped, and before it is cleared away.
	Ended func(context.Context) error
}

// RunErrand starts an agent, waits until its part is over, and leaves nothing of it.
func (s *Service) RunErrand(ctx context.Context, e Errand) error {
	a, outcome := e.Start()
	if outcome == nil {
		outcome = s.EnsureLoop() // it notices if the pane vanishes, and ends it if we do
	}
	if outcome == nil {
		outcome = s.awaitErrand(ctx, e, a.Name)
	}
	return errors.Join(outcome, s.dismiss(context.WithoutCancel(ctx), e, a.Name, outcome))
}

func (s *Service) awaitErrand(ctx context.Context, e Errand, name string) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	if e.Over == nil {
		e.Over = func(ctx context.Context, name string) (bool, error) { return s.turnIsOver(ctx, name, e.Limit) }
	}
	changes, ticks := s.Changes(ctx), time.Tick(time.Second)
	for waited := false; ; {
		if over, err := e.Over(ctx, name); over || err != nil {
			return err
		}
		a, err := s.Agents.Get(ctx, name)
		if err != nil {
			return err
		}
		if hasWorkedFor(a, e.Limit, s.State.Now()) {
			return fmt.Errorf("%s did not finish in %s", name, e.Limit)
		}
		if a.AwaitsProvider() && !waited {
			s.Note("%s waits for its provider: %s", name, a.Detail)
			waited = true
		}
		select {
		case <-changes:
		case <-ticks:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (s *Service) turnIsOver(ctx context.Context, name string, limit time.Duration) (bool, error) {
	a, err := s.Agents.Get(ctx, name)
	switch now := s.State.Now(); {
	case a.Phase == agents.Idle && a.Ending == agents.EndedForCommand: // which may be a server, so in the end its work is judged as it is
		return limit > 0 && now.Sub(a.LaunchedAt) > limit || now.Sub(a.PhaseAt) > s.Config.CommandWait(), nil
	case err != nil, a.Phase == agents.Idle, a.Phase == agents.Finished:
		return true, err
	case a.TurnFailed() && !a.AwaitsProvider():
		return true, fmt.Errorf("the turn of %s failed: %s", name, a.Detail)
	case a.Command != "" && a.Phase == agents.Exited:
		return true, fmt.Errorf("%s: %s", a.Detail, text.Summary(pane.LastOutput(s.Layout.Agent(name), 3)))
	case !a.Running():
		return true, fmt.Errorf("%s %s: %s", name, a.Phase, a.Detail)
	}
	return false, nil
}

// dismiss ends the agent of an errand that ended with outcome.
func (s *Service) dismiss(ctx context.Context, e Errand, name string, outcome error) error {
	a, err := s.Agents.Get(ctx, name)
	present := err == nil && !a.Cleared // its start may have failed
	if present {
		phase, why := agents.Finished, ""
		if outcome != nil {
			phase, why = agents.Stopped, "its answer is no longer awaited"
		}
		if a, err = s.End(ctx, a, phase, why); err != nil {
			return err
		}
	}
	if e.Ended != nil {
		if err := e.Ended(ctx); err != nil {
			return err
		}
	}
	if !present {
		return nil
	}
	return s.Discard(ctx, a)
}

// RequestLike returns the request for an agent that deals with an author's work, by
// the author's means. Any role but a builder's may have been given others.
func (s *Service) RequestLike(author agents.Agent, role string) sling.Request {
	req := sling.Request{
		Role: role, Task: author.Task, Run: author.Run, Spec: author.Spec,
		Runtime: author.Runtime, Model: author.Model, Command: author.Command, Yolo: author.Yolo,
		Reasoning: author.Reasoning, ContextSize: author.ContextSize,
	}
	failedOver := author.Model == "" && author.Runtime != s.Config.RuntimeOf(role) && slices.Contains(s.Config.Failover.Runtimes, author.Runtime)
	if failedOver {
		req.DefaultModel = true // what is named for the role is another runtime's
	}
	if role == agents.Builder || failedOver {
		return req
	}
	req.Runtime = cmp.Or(s.Config.Runtime.Capabilities[role], req.Runtime)
	if req.Runtime != author.Runtime || s.Config.Models[role] != "" {
		req.Model = ""
	}
	return req
}
