package budget

import (
	"context"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/core/spend"
	"github.com/overstory-go/overstory/internal/exec/runtime"
)

// AccountOf returns an agent's own account.
func AccountOf(a agents.Agent) spend.Account {
	return spend.Account{Agent: a.Name, Task: a.Task, Run: a.Run, Role: a.Role, Session: a.Name}
}

// chargedTo returns the account that an agent's calls go on. A run pays for the
// agents that its own have started.
func (s *Service) chargedTo(ctx context.Context, a agents.Agent) (account spend.Account, err error) {
	account = AccountOf(a)
	for above := a.Depth; err == nil && account.Run == "" && a.Parent != "" && above > 0; above-- {
		a, _, err = fault.Found(s.Agents.Get(ctx, a.Parent))
		account.Run = a.Run
	}
	return account, err
}

// RunOf returns the run that pays for an agent, or "".
func (s *Service) RunOf(ctx context.Context, a agents.Agent) (string, error) {
	account, err := s.chargedTo(ctx, a)
	return account.Run, err
}

// Meter records the model calls that an agent has made since it was last metered.
// Any number of processes may do so at once.
func (s *Service) Meter(ctx context.Context, a agents.Agent) error {
	if a.Transcript == "" {
		return nil
	}
	rt, err := runtime.Configured(s.Config, a.Runtime)
	if err != nil {
		return err
	}
	account, err := s.chargedTo(ctx, a)
	if err != nil {
		return err
	}
	cursor, err := s.Spend.Cursor(ctx, account.Session)
	if err != nil {
		return err
	}
	calls, cursor, err := rt.Usage(s.SessionOf(a), cursor)
	if err != nil {
		return err
	}
	return s.Spend.Record(ctx, account, calls, cursor)
}

// Charge records calls that were metered on an agent's node.
func (s *Service) Charge(ctx context.Context, a agents.Agent, calls []runtime.Call) error {
	account, err := s.chargedTo(ctx, a)
	if err != nil {
		return err
	}
	return s.Spend.Record(ctx, account, calls, "") // the worker keeps the cursor
}

// IsUnmetered reports whether an agent calls a model where we cannot see it.
func (s *Service) IsUnmetered(a agents.Agent) bool {
	rt, err := runtime.Configured(s.Config, a.Runtime)
	return err == nil && rt.Traits().Model && !rt.Traits().Hooks
}
