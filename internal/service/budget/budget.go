// Package budget meters what agents spend, and says whether one may spend more.
// It stops nobody: package team does that.
package budget

import (
	"context"
	"slices"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/core/outbox"
	"github.com/overstory-go/overstory/internal/core/spend"
	"github.com/overstory-go/overstory/internal/exec/runtime"
	"github.com/overstory-go/overstory/internal/sys/config"
	"github.com/overstory-go/overstory/internal/sys/layout"
)

// Service is the budgets of one project.
type Service struct {
	Layout layout.Layout
	Config config.Config
	Agents *agents.Registry
	Board  *board.Store
	Spend  *spend.Store
	Outbox *outbox.Outbox
	// SessionOf returns an agent as its runtime knows it.
	SessionOf func(agents.Agent) runtime.Session
}

// Of returns the budgets that an agent spends under. One that has no name stands
// for any agent of its run.
func (s *Service) Of(ctx context.Context, a agents.Agent) ([]spend.Budget, error) {
	return s.budgetsOf(ctx, a, spend.Limits{Project: s.Config.Budget.MaxUSD, Agent: s.Config.Budget.AgentMaxUSD})
}

// budgetsOf returns an agent's budgets under limits, and under its run's.
func (s *Service) budgetsOf(ctx context.Context, a agents.Agent, limits spend.Limits) ([]spend.Budget, error) {
	raise := map[spend.Dimension]string{
		spend.Project: "config set budget.maxUsd USD", spend.Run: "run --resume --budget USD", spend.Agent: "config set budget.agentMaxUsd USD",
	}
	account, err := s.chargedTo(ctx, a)
	if err != nil {
		return nil, err
	}
	if account.Run != "" {
		epic, _, err := fault.Found(s.Board.Card(ctx, account.Run))
		if err != nil {
			return nil, err
		}
		if epic.Run != nil {
			limits.Run = epic.Run.BudgetUSD
		}
		if !epic.IsPlan() {
			raise[spend.Run] = "board approve " + account.Run + " --budget USD"
		}
	}
	var earlier []string
	if limits.Agent > 0 && a.Task != "" { // a new name is not a new budget
		if earlier, err = s.Board.HoldersUpTo(ctx, a.Task, a.Name); err != nil {
			return nil, err
		}
	}
	budgets, err := s.Spend.Budgets(ctx, account, limits, earlier...)
	for i, b := range budgets {
		budgets[i].Raise = "overstory " + raise[b.Scope]
	}
	return budgets, err
}

// Exhausted returns the widest budget that keeps an agent from spending, or nil.
func (s *Service) Exhausted(ctx context.Context, a agents.Agent) (*spend.Budget, error) {
	budgets, err := s.Of(ctx, a)
	if i := slices.IndexFunc(budgets, spend.Budget.Exhausted); i >= 0 {
		return &budgets[i], nil
	}
	return nil, err
}

// Spending is what a project has spent, and how its limits stand.
type Spending struct {
	Total  spend.Total            `json:"total"`
	Agents map[string]spend.Total `json:"agents"` // see SpentByAgent
	// Budgets are those of the project, of its unfinished runs, and of its agents
	// that are at work or suspended.
	Budgets []spend.Budget `json:"budgets"`
}

// Spending returns what has been spent, with the budgets over a team and over the
// runs with these ids.
func (s *Service) Spending(ctx context.Context, team []agents.Agent, runs []string) (all Spending, err error) {
	all = Spending{Agents: map[string]spend.Total{}, Budgets: []spend.Budget{}}
	if all.Total, err = s.Spend.Total(ctx, spend.Filter{}); err != nil {
		return all, err
	}

	spenders := []agents.Agent{{}}
	for _, run := range runs {
		spenders = append(spenders, agents.Agent{Run: run})
	}
	for _, a := range team {
		if a.Running() && a.Command == "" || a.Phase == agents.Suspended {
			spenders = append(spenders, a)
		}
	}
	limits := spend.Limits{Project: s.Config.Budget.MaxUSD, Agent: s.Config.Budget.AgentMaxUSD}
	for _, a := range spenders {
		budgets, err := s.budgetsOf(ctx, a, limits)
		limits.Project = 0 // it is the same for all
		if err != nil {
			return all, err
		}
		for _, b := range budgets {
			if !slices.ContainsFunc(all.Budgets, func(listed spend.Budget) bool { return listed.Scope == b.Scope && listed.Name == b.Name }) {
				all.Budgets = append(all.Budgets, b)
			}
		}
	}
	return all, nil
}

// SpentByAgent returns what each agent has spent, of all that there have been.
func (s *Service) SpentByAgent(ctx context.Context) (map[string]spend.Total, error) {
	totals, err := s.Spend.By(ctx, spend.Agent, spend.Filter{})
	byAgent := map[string]spend.Total{}
	for _, total := range totals {
		byAgent[total.Name] = total
	}
	return byAgent, err
}
