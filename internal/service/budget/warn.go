package budget

import (
	"context"
	"fmt"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/core/agentstate"
	"github.com/overstory-go/overstory/internal/core/event"
	"github.com/overstory-go/overstory/internal/core/spend"
)

// Warn tells the owner, once, when a budget of an agent's runs low, runs out, or
// cannot see what it spends.
func (s *Service) Warn(ctx context.Context, a agents.Agent) error {
	budgets, err := s.Of(ctx, a)
	if err != nil {
		return err
	}
	for _, w := range s.warnings(a, budgets) {
		e := agentstate.About(a, event.Event{Kind: event.Budget, Level: event.Warn, Text: w.subject})
		if err := s.Outbox.WarnOnce(ctx, w.key, e, w.advice); err != nil {
			return err
		}
	}
	return nil
}

type warning struct{ key, subject, advice string }

func (s *Service) warnings(a agents.Agent, budgets []spend.Budget) (due []warning) {
	for _, b := range budgets {
		key := fmt.Sprint(b.Scope, " ", b.Name, " ", b.Limit)
		switch {
		case b.Exhausted():
			due = append(due, warning{"exhausted " + key, "Budget used up: " + b.String(), "To go on, raise it with: " + b.Raise})
		case b.Low():
			due = append(due, warning{"low " + key, "Budget past 80%: " + b.String(), "Work stops at 100%. Raise it with: " + b.Raise})
		}
		for _, model := range b.Spent.Unpriced {
			top := s.Spend.HighestPrice()
			subject := fmt.Sprintf("%s has no price, so budgets charge it at the highest known rate: $%g for a million tokens in, $%g out",
				model, top.Input, top.Output)
			due = append(due, warning{
				"unpriced " + a.Run + " " + model, subject,
				"Set its input, output, cacheRead and cacheWrite, in dollars per million tokens, under prices in " + s.Layout.Config(),
			})
		}
	}
	if len(budgets) > 0 && s.IsUnmetered(a) {
		due = append(due, warning{"unmetered " + a.Run + " " + a.Runtime, unmeteredText(a), "Set a limit with its provider, or set agents.timeLimit."})
	}
	return due
}

// UnmeteredWarning returns a warning if an agent spends under a budget that cannot
// see it, and otherwise "".
func (s *Service) UnmeteredWarning(ctx context.Context, a agents.Agent) string {
	if !s.IsUnmetered(a) {
		return ""
	}
	if budgets, _ := s.Of(ctx, a); len(budgets) == 0 { // only a warning depends on it
		return ""
	}
	return unmeteredText(a)
}

func unmeteredText(a agents.Agent) string {
	return "No budget counts agents on " + a.Runtime + ", which does not report what it spends"
}
