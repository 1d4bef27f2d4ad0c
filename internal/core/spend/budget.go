package spend

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/overstory-go/overstory/internal/base/fault"
)

// CodeOverBudget refuses what would spend under a budget that is used up.
const CodeOverBudget fault.Code = "over_budget"

// Project is the scope of the budget that covers every call.
const Project Dimension = "project"

// Limits are the most that may be spent, in US dollars. 0 is no limit.
type Limits struct{ Project, Run, Agent float64 }

// Budget is a limit, and what has been spent under it.
type Budget struct {
	Scope Dimension `json:"scope"`          // Project, Run or Agent
	Name  string    `json:"name,omitempty"` // of the run or the agent
	Limit float64   `json:"limitUsd"`
	Spent Total     `json:"spent"`
	// Charged is what counts against Limit: Spent, with the models that have no
	// price at the highest known rate.
	Charged float64 `json:"chargedUsd"`
	Raise   string  `json:"raiseWith"` // the command that raises the limit
}

// Budgets returns the budgets that an account spends under, widest first. What
// its agent's predecessors spent on the task counts as that agent's own.
func (s *Store) Budgets(ctx context.Context, a Account, limits Limits, predecessors ...string) (budgets []Budget, err error) {
	for _, b := range []struct {
		Budget
		Filter
	}{
		{Budget{Scope: Project, Limit: limits.Project}, Filter{}},
		{Budget{Scope: Run, Name: a.Run, Limit: limits.Run}, Filter{Run: a.Run}},
		// With the task, so that a name that is used again starts from nothing.
		{Budget{Scope: Agent, Name: a.Agent, Limit: limits.Agent}, Filter{Agents: append([]string{a.Agent}, predecessors...), Tasks: []string{a.Task}}},
	} {
		if b.Limit == 0 || b.Name == "" && b.Scope != Project {
			continue
		}
		if b.Spent, err = s.Total(ctx, b.Filter); err != nil {
			return nil, err
		}
		b.Charged = b.Spent.USD + b.Spent.assumed
		budgets = append(budgets, b.Budget)
	}
	return budgets, nil
}

// Low reports whether 80% or more has been spent.
func (b Budget) Low() bool { return b.Charged >= 0.8*b.Limit }

// Exhausted reports whether all has been spent.
func (b Budget) Exhausted() bool { return b.Charged >= b.Limit }

// String says how the budget stands.
func (b Budget) String() string {
	whose := map[Dimension]string{Project: "the project", Run: "run " + b.Name, Agent: b.Name}[b.Scope]
	standing := fmt.Sprintf("%s has spent %s of its budget of %s", whose, Total{USD: b.Charged}.Cost(), Dollars(b.Limit))
	if len(b.Spent.Unpriced) > 0 {
		standing += ", with " + strings.Join(b.Spent.Unpriced, " and ") + " at the highest known rate"
	}
	return standing
}

// Refusal returns the error for spending under an exhausted budget.
func (b Budget) Refusal() error {
	return fault.New(CodeOverBudget, "%s", b).Hint("the owner can raise it with: %s", b.Raise).ForNow()
}

// Dollars returns a limit with its cents, and any fraction of one that it has.
func Dollars(usd float64) string {
	exact := strconv.FormatFloat(usd, 'f', -1, 64)
	if _, cents, _ := strings.Cut(exact, "."); len(cents) > 2 {
		return "$" + exact
	}
	return fmt.Sprintf("$%.2f", usd)
}
