package spend_test

import (
	"fmt"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"github.com/overstory-go/overstory/internal/core/spend"
	"github.com/overstory-go/overstory/internal/exec/runtime"
	"github.com/overstory-go/overstory/internal/testkit"
	"github.com/overstory-go/overstory/internal/testkit/agentcli"
)

const (
	sonnet  = "claude-sonnet-4-5-20250929"
	million = 1_000_000
)

var b1 = spend.Account{Agent: "b1", Task: "t-1", Run: "r1", Role: "builder", Session: "s1"}

func open(t testing.TB, prices map[string]spend.Price) *spend.Store {
	t.Helper()
	store, err := spend.Open(t.Context(), filepath.Join(t.TempDir(), "board.db"), spend.Options{Prices: prices})
	testkit.Must(t, err)
	t.Cleanup(func() { _ = store.Close() })
	return store
}

func total(t testing.TB, store *spend.Store, filter spend.Filter) spend.Total {
	t.Helper()
	sum, err := store.Total(t.Context(), filter)
	testkit.Must(t, err)
	return sum
}

func TestACallCountsOnce(t *testing.T) {
	store := open(t, nil)
	var reporters sync.WaitGroup
	for output := range int64(8) { // the same call, at eight moments of its stream
		reporters.Go(func() {
			if err := store.Record(t.Context(), b1, []runtime.Call{{ID: "a", Model: sonnet, Input: 10, Output: output}}, "here"); err != nil {
				t.Error(err)
			}
		})
	}
	reporters.Wait()
	resumed := spend.Account{Agent: "b2", Session: "s2"}
	testkit.Must(t, store.Record(t.Context(), resumed, []runtime.Call{{ID: "a", Model: sonnet, Input: 10}}, "there"))

	totals, err := store.By(t.Context(), spend.Agent, spend.Filter{})
	testkit.Must(t, err)
	if len(totals) != 1 || totals[0].Name != "b1" || totals[0].Calls != 1 || totals[0].Tokens() != 17 {
		t.Errorf("totals = %+v", totals)
	}
}

func TestTheCursorMovesWithTheCalls(t *testing.T) {
	store := open(t, nil)
	want := func(cursor string) {
		t.Helper()
		if got, err := store.Cursor(t.Context(), b1.Session); got != cursor || err != nil {
			t.Errorf("Cursor = %q, %v; want %q", got, err, cursor)
		}
	}
	want("")
	testkit.Must(t, store.Record(t.Context(), b1, nil, "one"))
	want("one")
	if store.Record(t.Context(), b1, []runtime.Call{{ID: "a", Input: 1}, {Input: 1}}, "two") == nil {
		t.Error("a call without an id was taken")
	}
	want("one")
	if sum := total(t, store, spend.Filter{}); sum.Calls != 0 {
		t.Errorf("half of a batch was kept: %+v", sum)
	}
}

func TestTotals(t *testing.T) {
	store := open(t, nil)
	for i, account := range []spend.Account{
		b1,
		{Agent: "b1", Task: "t-2", Run: "r2", Role: "builder"},
		{Agent: "b10", Task: "t-3", Run: "r2", Role: "reviewer"},
	} {
		testkit.Must(t, store.Record(t.Context(), account, []runtime.Call{{ID: fmt.Sprint(i), Model: sonnet, Input: 1 << i}}, ""))
	}
	for want, filter := range map[int64]spend.Filter{
		7: {}, 3: {Agent: "b1"}, 6: {Run: "r2"}, 4: {Role: "reviewer"}, 2: {Agent: "b1", Run: "r2"},
		5: {Tasks: []string{"t-1", "t-3"}}, 0: {Tasks: []string{}},
	} {
		if got := total(t, store, filter).Input; got != want {
			t.Errorf("%+v gives %d, want %d", filter, got, want)
		}
	}
	for dimension, want := range map[spend.Dimension][]string{
		spend.Agent: {"b1 3", "b10 4"}, spend.Task: {"t-1 1", "t-2 2", "t-3 4"}, spend.Run: {"r1 1", "r2 6"},
		spend.Role: {"builder 3", "reviewer 4"}, spend.Model: {sonnet + " 7"}, "colour": nil,
	} {
		totals, err := store.By(t.Context(), dimension, spend.Filter{})
		var got []string
		for _, sum := range totals {
			got = append(got, fmt.Sprint(sum.Name, " ", sum.Input))
		}
		if !slices.Equal(got, want) || (err != nil) != (want == nil) {
			t.Errorf("by %s: %v, %v; want %v", dimension, got, err, want)
		}
	}
}

func TestCost(t *testing.T) {
	prices := map[string]spend.Price{"local": {}, "plain": {Input: 2, Output: 4}, "claude-haiku-4-5": {Input: 9}}
	for want, calls := range map[string][]runtime.Call{
		"$0.00":         {{Model: "local", Input: million}},
		"<$0.01":        {{Model: sonnet, Input: 10, Output: -million}},
		"$18.00":        {{Model: sonnet, Input: million, Output: million}},
		"$0.30":         {{Model: "anthropic/claude-sonnet-4-5[1m]", CacheRead: million}},
		"$3.75":         {{Model: "us.anthropic.claude-sonnet-4-5-20250929-v1:0", CacheWrite: million}},
		"$9.75":         {{Model: "claude-sonnet-4-5@20250929", CacheWrite: 2 * million, CacheWriteHour: million}},
		"$1.25":         {{Model: "gpt-5-2025-08-07", Input: million}},
		"$4.00":         {{Model: "plain", CacheRead: million, CacheWrite: million}},
		"$9.00":         {{Model: "claude-haiku-4-5-20251001", Input: million}},
		"price unknown": {{Model: "claude-opus-4-99", Input: million}},

		"$3.00 + price unknown for new": {{Model: sonnet, Input: million}, {Model: "new", Input: 1}},
	} {
		store := open(t, prices)
		for i := range calls {
			calls[i].ID = fmt.Sprint(i)
		}
		testkit.Must(t, store.Record(t.Context(), b1, calls, ""))
		if sum := total(t, store, spend.Filter{}); sum.Cost() != want || sum.Tokens() == 0 {
			t.Errorf("%+v cost %s for %d tokens, want %s", calls, sum.Cost(), sum.Tokens(), want)
		}
	}
}

func TestEachDefaultModelHasAPrice(t *testing.T) {
	store := open(t, nil)
	for _, model := range agentcli.DefaultModels {
		if _, known := store.Price(model); !known {
			t.Errorf("%s has no price", model)
		}
	}
}

func TestABudgetChargesAnUnpricedModelAtTheHighestRate(t *testing.T) {
	store := open(t, map[string]spend.Price{"dear": {Output: 500}, "free": {}})
	testkit.Must(t, store.Record(t.Context(), b1, []runtime.Call{
		{ID: "a", Model: sonnet, Input: million},
		{ID: "b", Model: "new", Input: million, Output: million, CacheRead: million},
		{ID: "c", Model: "free", Output: million},
	}, ""))
	budgets, err := store.Budgets(t.Context(), b1, spend.Limits{Run: 100})
	testkit.Must(t, err)
	const want = "run r1 has spent $534.50 of its budget of $100.00, with new at the highest known rate"
	if b := budgets[0]; !b.Exhausted() || b.String() != want || b.Spent.USD != 3 {
		t.Errorf("%s: %+v", b, b.Spent)
	}
}

// BenchmarkTotal shows that the check of a budget does not slow with the calls.
func BenchmarkTotal(b *testing.B) {
	for _, n := range []int{100, 50_000} {
		store := open(b, nil)
		for agent := range 50 {
			calls := make([]runtime.Call, n/50)
			for i := range calls {
				calls[i] = runtime.Call{ID: fmt.Sprint(agent, "/", i), Model: sonnet, Input: 1}
			}
			testkit.Must(b, store.Record(b.Context(), spend.Account{Agent: fmt.Sprint(agent)}, calls, ""))
		}
		b.Run(fmt.Sprint(n, " calls"), func(b *testing.B) {
			for b.Loop() {
				total(b, store, spend.Filter{})
			}
		})
	}
}
