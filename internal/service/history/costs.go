package history

import (
	"cmp"
	"context"
	"slices"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/core/access"
	"github.com/overstory-go/overstory/internal/core/spend"
	"github.com/overstory-go/overstory/internal/exec/runtime"
	"github.com/overstory-go/overstory/internal/service/budget"
)

// CostQuery picks what Costs adds up. Its zero value is everything, by agent.
type CostQuery struct {
	By                      spend.Dimension // or ByGroup
	Agent, Task, Group, Run string
	Live                    bool // only the agents that are running
	Last                    int  // only so many agents, those that started last
}

// ByGroup lists costs by task group.
const ByGroup spend.Dimension = "group"

// Costs is an answer to a CostQuery.
type Costs struct {
	By      spend.Dimension `json:"by"`
	Rows    []spend.Total   `json:"rows"`
	Total   spend.Total     `json:"total"`
	Budgets []spend.Budget  `json:"budgets"`
	// Unmetered are the agents whose runtime does not report what it spends.
	Unmetered []string `json:"unmeteredAgents"`
}

// Costs returns what agents have spent, up to this moment.
func (h *Reader) Costs(ctx context.Context, q CostQuery) (Costs, error) {
	c := Costs{By: cmp.Or(q.By, spend.Agent), Unmetered: []string{}}
	running, err := h.Agents.List(ctx, agents.Filter{Running: true})
	if err != nil {
		return c, err
	}
	for _, a := range running {
		if err := h.Budget.Meter(ctx, a); err != nil {
			return c, err
		}
	}
	s, err := h.Status.Snapshot(ctx, "")
	if err != nil {
		return c, err
	}
	filter, err := h.costFilter(ctx, q, s.Agents)
	if err != nil {
		return c, err
	}
	for _, a := range s.Agents {
		if h.Budget.IsUnmetered(a) && filter.Picks(budget.AccountOf(a)) {
			c.Unmetered = append(c.Unmetered, a.Name)
		}
	}
	if c.Total, err = h.Spend.Total(ctx, filter); err != nil {
		return c, err
	}
	c.Budgets = s.Spend.Budgets
	if c.By == ByGroup {
		c.Rows, err = h.costsByGroup(ctx, filter)
	} else {
		c.Rows, err = h.Spend.By(ctx, c.By, filter)
	}
	return c, err
}

// costFilter refuses a name that nothing has, which would look as if it were free.
func (h *Reader) costFilter(ctx context.Context, q CostQuery, team []agents.Agent) (f spend.Filter, err error) {
	f.Agent = q.Agent
	if q.Agent != "" {
		if _, err := h.Agents.Get(ctx, q.Agent); err != nil {
			return f, err
		}
	}
	if q.Group != "" {
		g, err := h.Groups.Get(ctx, q.Group)
		if err != nil {
			return f, err
		}
		f.Tasks = append([]string{}, g.Members...)
	}
	if q.Task != "" {
		card, err := h.Board.Card(ctx, q.Task)
		if err != nil {
			return f, err
		}
		f.Tasks = within(f.Tasks, []string{card.TaskID()})
	}
	if q.Run != "" {
		epic, err := h.Board.Card(ctx, q.Run)
		if err != nil {
			return f, err
		}
		f.Run = epic.ID.String()
		if epic.Run == nil {
			return f, fault.New(fault.Invalid, "%s is not a run", q.Run).Hint("use --task, or list the runs with: overstory costs --by run")
		}
	}
	if q.Live || q.Last > 0 {
		names := []string{}
		for _, a := range slices.Backward(team) {
			if f.Picks(budget.AccountOf(a)) && (a.Running() || !q.Live) && (q.Last == 0 || len(names) < q.Last) {
				names = append(names, a.Name)
			}
		}
		f.Agents = names
	}
	return f, nil
}

// within returns those of tasks that are allowed. A nil list allows all.
func within(allowed, tasks []string) []string {
	return slices.DeleteFunc(append([]string{}, tasks...), func(task string) bool { return allowed != nil && !slices.Contains(allowed, task) })
}

func (h *Reader) costsByGroup(ctx context.Context, f spend.Filter) ([]spend.Total, error) {
	groups, err := h.Groups.List(ctx, false)
	rows, allowed := []spend.Total{}, f.Tasks
	for _, g := range groups {
		f.Tasks = within(allowed, g.Members)
		total, err := h.Spend.Total(ctx, f)
		if err != nil {
			return nil, err
		}
		total.Name = cmp.Or(g.Name, g.ID)
		if total.Calls > 0 {
			rows = append(rows, total)
		}
	}
	return rows, err
}

// OwnCosts returns what the caller has spent: an agent itself, or the person in
// their latest Claude Code session here, which no budget counts.
func (h *Reader) OwnCosts(ctx context.Context, who access.Caller) (Costs, error) {
	if !who.IsOwner() {
		return h.Costs(ctx, CostQuery{Agent: who.Name()})
	}
	calls, err := runtime.LatestClaudeUsage(h.Layout.Checkout, h.Env)
	total := h.Spend.Sum(calls)
	row := total
	row.Name = who.Address()
	return Costs{By: spend.Agent, Rows: []spend.Total{row}, Total: total, Budgets: []spend.Budget{}, Unmetered: []string{}}, err
}
