package project

import (
	"context"
	"errors"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/core/spend"
	"github.com/overstory-go/overstory/internal/exec/runtime"
)

// Spending is what a project has spent, and how its limits stand.
type Spending struct {
	Total  spend.Total            `json:"total"`
	Agents map[string]spend.Total `json:"agents"`
	// Budgets are those of the project, of its unfinished runs, and of its agents
	// that are at work or suspended.
	Budgets []spend.Budget `json:"budgets"`
}

func (p *Project) spendOptions() spend.Options {
	prices := map[string]spend.Price{}
	for model, price := range p.Config.Prices {
		prices[model] = spend.Price(price)
	}
	return spend.Options{Prices: prices}
}

func accountOf(a agents.Agent) spend.Account {
	return spend.Account{Agent: a.Name, Task: a.Task, Run: a.Run, Role: a.Role, Session: a.Name}
}

// chargedTo returns the account that an agent's calls go on. A run pays for the
// agents that its own have started.
func (p *Project) chargedTo(ctx context.Context, a agents.Agent) (account spend.Account, err error) {
	account = accountOf(a)
	for above := a.Depth; err == nil && account.Run == "" && a.Parent != "" && above > 0; above-- {
		a, _, err = found(p.Agents.Get(ctx, a.Parent))
		account.Run = a.Run
	}
	return account, err
}

// meter records the model calls that agents have made since they were last
// metered. Any number of processes may do so at once.
func (p *Project) meter(ctx context.Context, team ...agents.Agent) (err error) {
	for _, a := range team {
		if a.Transcript != "" {
			err = errors.Join(err, p.meterOne(ctx, a))
		}
	}
	return err
}

func (p *Project) meterOne(ctx context.Context, a agents.Agent) error {
	rt, err := runtime.Configured(p.Config, a.Runtime)
	if err != nil {
		return err
	}
	account, err := p.chargedTo(ctx, a)
	if err != nil {
		return err
	}
	cursor, err := p.Spend.Cursor(ctx, account.Session)
	if err != nil {
		return err
	}
	calls, cursor, err := rt.Usage(p.sites.Local.Session(a), cursor)
	if err != nil {
		return err
	}
	return p.Spend.Record(ctx, account, calls, cursor)
}

// isUnmetered reports whether an agent calls a model where we cannot see it.
func (p *Project) isUnmetered(a agents.Agent) bool {
	rt, err := runtime.Configured(p.Config, a.Runtime)
	return err == nil && rt.Traits().Model && !rt.Traits().Hooks
}

// budgets returns the budgets that an agent spends under. One that has no name
// stands for any agent of its run.
func (p *Project) budgets(ctx context.Context, a agents.Agent) ([]spend.Budget, error) {
	limits := spend.Limits{Project: p.Config.Budget.MaxUSD, Agent: p.Config.Budget.AgentMaxUSD}
	raise := map[spend.Dimension]string{
		spend.Project: "config set budget.maxUsd USD", spend.Run: "run --resume --budget USD", spend.Agent: "config set budget.agentMaxUsd USD",
	}
	account, err := p.chargedTo(ctx, a)
	if err != nil {
		return nil, err
	}
	if account.Run != "" {
		epic, _, err := found(p.Board.Card(ctx, account.Run))
		if err != nil {
			return nil, err
		}
		if epic.Run != nil {
			if limits.Run = epic.Run.BudgetUSD; epic.Run.Plan == "" {
				raise[spend.Run] = "board approve " + account.Run + " --budget USD"
			}
		}
	}
	var earlier []string
	if limits.Agent > 0 {
		if earlier, err = p.predecessors(ctx, a); err != nil {
			return nil, err
		}
	}
	budgets, err := p.Spend.Budgets(ctx, account, limits, earlier...)
	for i, b := range budgets {
		budgets[i].Raise = "overstory " + raise[b.Scope]
	}
	return budgets, err
}

// predecessors returns who held an agent's task before it did, so that a new name
// is not a new budget. One that only looks at the task has none.
func (p *Project) predecessors(ctx context.Context, a agents.Agent) (names []string, err error) {
	if a.Task == "" {
		return nil, nil
	}
	detail, _, err := found(p.Board.Detail(ctx, a.Task))
	for _, hold := range detail.Holds {
		names = append(names, hold.Agent)
	}
	for len(names) > 0 && names[len(names)-1] != a.Name {
		names = names[:len(names)-1]
	}
	return names, err
}

// spending returns what has been spent, with the budgets over team and runs.
func (p *Project) spending(ctx context.Context, team []agents.Agent, runs []RunReport) (s Spending, err error) {
	s = Spending{Agents: map[string]spend.Total{}, Budgets: []spend.Budget{}}
	if s.Total, err = p.Spend.Total(ctx, spend.Filter{}); err != nil {
		return s, err
	}
	totals, err := p.Spend.By(ctx, spend.Agent, spend.Filter{})
	if err != nil {
		return s, err
	}
	for _, total := range totals {
		s.Agents[total.Name] = total
	}

	spenders := []agents.Agent{{}}
	for _, r := range runs {
		if !r.Complete() {
			spenders = append(spenders, agents.Agent{Run: r.ID})
		}
	}
	for _, a := range team {
		if a.Running() && a.Command == "" || a.Phase == agents.Suspended {
			spenders = append(spenders, a)
		}
	}
	seen := map[[2]string]bool{}
	for _, a := range spenders {
		budgets, err := p.budgets(ctx, a)
		if err != nil {
			return s, err
		}
		for _, b := range budgets {
			if key := [2]string{string(b.Scope), b.Name}; !seen[key] {
				seen[key], s.Budgets = true, append(s.Budgets, b)
			}
		}
	}
	return s, nil
}
