package spend

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/exec/runtime"
	"github.com/overstory-go/overstory/internal/sys/sqlite"
)

// Filter picks calls. Its zero value picks the whole project's.
type Filter struct {
	Agent, Run, Role string
	Tasks            []string // any of them, such as a group's; nil for all
	Agents           []string // any of them; nil for all
}

// Picks reports whether f picks the calls of an account.
func (f Filter) Picks(a Account) bool {
	is := func(want, got string) bool { return want == "" || want == got }
	among := func(want []string, got string) bool { return want == nil || slices.Contains(want, got) }
	return is(f.Agent, a.Agent) && is(f.Run, a.Run) && is(f.Role, a.Role) && among(f.Tasks, a.Task) && among(f.Agents, a.Agent)
}

// Total is what some calls came to.
type Total struct {
	Name       string `json:"name,omitempty"` // set by By
	Calls      int64  `json:"calls"`
	Input      int64  `json:"inputTokens"`
	Output     int64  `json:"outputTokens"`
	CacheRead  int64  `json:"cacheReadTokens"`
	CacheWrite int64  `json:"cacheCreationTokens"`

	// USD leaves out the calls to the Unpriced models. Show Cost instead.
	USD      float64  `json:"pricedUsd"`
	Unpriced []string `json:"unpricedModels"`

	assumed float64 // what those calls come to at the HighestPrice
}

// Tokens returns the tokens of all four kinds.
func (t Total) Tokens() int64 { return t.Input + t.Output + t.CacheRead + t.CacheWrite }

// Cost returns the cost as a person should read it. What was spent never shows
// as nothing, because it was little or because its price is unknown.
func (t Total) Cost() string {
	dollars := fmt.Sprintf("$%.2f", t.USD)
	if t.USD > 0 && t.USD < 0.005 {
		dollars = "<$0.01"
	}
	switch {
	case len(t.Unpriced) == 0:
		return dollars
	case t.USD == 0:
		return "price unknown"
	}
	return dollars + " + price unknown for " + strings.Join(t.Unpriced, ", ")
}

// Dimension is what totals can be listed by.
type Dimension string

// The dimensions.
const (
	Agent Dimension = "agent"
	Task  Dimension = "task"
	Run   Dimension = "run"
	Role  Dimension = "role"
	Model Dimension = "model"
)

// Total returns the sum of the calls that filter picks.
func (s *Store) Total(ctx context.Context, filter Filter) (Total, error) {
	totals, err := s.sum(ctx, `''`, filter)
	if len(totals) == 0 {
		return Total{Unpriced: []string{}}, err
	}
	return totals[0], nil
}

// By returns a total for each agent, task or the like, in order of name.
func (s *Store) By(ctx context.Context, dimension Dimension, filter Filter) ([]Total, error) {
	switch dimension {
	case Agent, Task, Run, Role, Model:
		return s.sum(ctx, string(dimension), filter)
	}
	return nil, fault.New(fault.Invalid, "spend cannot be listed by %q", dimension).Hint("use agent, task, run, role or model")
}

// share is one model's part of a total.
type share struct {
	Total
	model          string
	cacheWriteHour int64
}

func scanShare(row sqlite.Row) (s share, err error) {
	err = row.Scan(&s.Name, &s.model, &s.Calls, &s.Input, &s.Output, &s.CacheRead, &s.CacheWrite, &s.cacheWriteHour)
	return s, err
}

func (s *Store) sum(ctx context.Context, name string, f Filter) ([]Total, error) {
	table, where, args := `spend_runs`, `calls > 0`, []any{}
	if f.Agent != "" || f.Role != "" || f.Tasks != nil || f.Agents != nil || name != `''` {
		table = `spend_totals`
	}
	for _, c := range []struct {
		asked bool
		term  string
		value any
	}{
		{f.Agent != "", `agent = ?`, f.Agent},
		{f.Run != "", `run = ?`, f.Run},
		{f.Role != "", `role = ?`, f.Role},
		{f.Tasks != nil, `task IN (SELECT value FROM json_each(?))`, sqlite.JSON(f.Tasks)},
		{f.Agents != nil, `agent IN (SELECT value FROM json_each(?))`, sqlite.JSON(f.Agents)},
	} {
		if c.asked {
			where, args = where+` AND `+c.term, append(args, c.value)
		}
	}
	shares, err := sqlite.All(ctx, s.db, scanShare, `
		SELECT `+name+`, model, sum(calls), sum(input), sum(output), sum(cache_read), sum(cache_write), sum(cache_write_hour)
		FROM `+table+` WHERE `+where+` GROUP BY 1, 2 ORDER BY 1, 2`, args...)
	totals := []Total{}
	for i, part := range shares {
		if i == 0 || part.Name != shares[i-1].Name {
			totals = append(totals, Total{Name: part.Name, Unpriced: []string{}})
		}
		s.include(&totals[len(totals)-1], part)
	}
	return totals, err
}

// Sum returns the total of calls that are not on record.
func (s *Store) Sum(calls []runtime.Call) Total {
	total := Total{Unpriced: []string{}}
	for _, c := range calls {
		s.include(&total, share{Total{Calls: 1, Input: c.Input, Output: c.Output, CacheRead: c.CacheRead, CacheWrite: c.CacheWrite}, c.Model, c.CacheWriteHour})
	}
	return total
}

func (s *Store) include(t *Total, part share) {
	t.Calls += part.Calls
	t.Input += part.Input
	t.Output += part.Output
	t.CacheRead += part.CacheRead
	t.CacheWrite += part.CacheWrite
	if price, known := s.Price(part.model); known {
		t.USD += price.costOf(part)
		return
	}
	t.assumed += s.HighestPrice().costOf(part)
	if !slices.Contains(t.Unpriced, part.model) {
		t.Unpriced = append(t.Unpriced, part.model)
	}
}
