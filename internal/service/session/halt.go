package session

import (
	"context"
	"errors"
	"strings"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/exec/runtime"
	"github.com/overstory-go/overstory/internal/service/team"
)

// halt ends the turn where another model call would be over a budget or for
// nothing, and reports whether it did.
func (s *Service) halt(ctx context.Context, a agents.Agent, ev runtime.Event, reply runtime.Reply, respond Respond) (bool, error) {
	switch ev.Kind {
	case runtime.UserPromptSubmit:
		if s.isSpentWake(ctx, a, ev) {
			return true, respond(runtime.Reply{Halt: true, Reason: "That mail has been read already."})
		}
	case runtime.PreToolUse, runtime.PostToolUse, runtime.PostToolUseFailure:
	default:
		if !reply.Continue { // the model is not asked again
			return false, nil
		}
	}
	return s.haltAtBudget(ctx, a, ev, respond)
}

// isSpentWake reports whether a prompt is a wake for mail that has been read. A wake
// is repeated until it is taken, and a CLI may queue the repeats.
func (s *Service) isSpentWake(ctx context.Context, a agents.Agent, ev runtime.Event) bool {
	if !ev.Injected || a.Phase != agents.Idle || !strings.Contains(ev.Prompt, team.WakeLine) {
		return false
	}
	unread, err := s.Messaging.HasUnread(ctx, a.Name)
	return err == nil && !unread
}

// haltAtBudget ends the turn of an agent that has nothing left to spend, and reports
// whether it did.
//
// An agent that passes has at most one call that is not on record, so a budget is
// overrun by at most one call for each agent.
func (s *Service) haltAtBudget(ctx context.Context, a agents.Agent, ev runtime.Event, respond Respond) (bool, error) {
	if a.Phase != agents.Suspended {
		if budgets, err := s.Budget.Of(ctx, a); err != nil || len(budgets) == 0 {
			return false, err
		}
		runtime.AwaitUsage(ev)
		if err := s.Budget.Meter(ctx, a); err != nil {
			return false, err
		}
		if spent, err := s.Team.SuspendIfSpent(ctx, a); !spent {
			_ = s.Budget.Warn(ctx, a) // the loop tries again, but by then it may all be spent
			return false, err
		}
	}
	rt, err := runtime.Configured(s.Config, a.Runtime)
	if err == nil && !rt.Traits().Halts && ev.Tool.Name != "" {
		_, err = s.Slinger.Stop(ctx, a.Name, agents.Suspended, a.Detail) // whatever we answer, it would ask the model
	}
	const reason = "overstory has stopped this agent at its budget. It is resumed when the owner raises that."
	return true, errors.Join(err, respond(runtime.Reply{Halt: true, Reason: reason}))
}
