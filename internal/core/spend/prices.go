package spend

import (
	"cmp"
	"strings"
	"sync"

	"github.com/overstory-go/overstory/internal/base/text"
)

// Price is US dollars for a million tokens. Cache tokens that are given no
// price cost what input does.
type Price struct {
	Input, Output, CacheRead, CacheWrite float64
}

func (p Price) costOf(s share) float64 {
	write := cmp.Or(p.CacheWrite, p.Input)
	writeHour := max(write, 2*p.Input) // only Anthropic reports these, at twice the input
	return (float64(s.Input)*p.Input +
		float64(s.Output)*p.Output +
		float64(s.CacheRead)*cmp.Or(p.CacheRead, p.Input) +
		float64(s.CacheWrite-s.cacheWriteHour)*write +
		float64(s.cacheWriteHour)*writeHour) / 1e6
}

// Price returns what a model costs. It never guesses from a similar name: one
// release may cost a third of the one before.
func (s *Store) Price(model string) (Price, bool) {
	if price, ok := s.prices[model]; ok {
		return price, true
	}
	base := baseName(model)
	if price, ok := s.prices[base]; ok {
		return price, true
	}
	price, ok := listPrices()[base]
	return price, ok
}

func highestPrice(configured map[string]Price) (top Price) {
	for _, prices := range []map[string]Price{listPrices(), configured} {
		for _, p := range prices {
			top = Price{max(top.Input, p.Input), max(top.Output, p.Output), max(top.CacheRead, p.CacheRead), max(top.CacheWrite, p.CacheWrite)}
		}
	}
	return top
}

var decoration = text.Pattern(`^.*(/|anthropic\.)|([-@]\d{4}-?\d\d-?\d\d)?(-v\d+(:\d+)?)?(\[\w+\])?$`)

// baseName strips what providers put around a model's name: their own, a date,
// a revision, a context size.
func baseName(model string) string {
	base, known := baseNames.Load(model)
	if !known {
		base = decoration().ReplaceAllString(strings.ToLower(model), "")
		baseNames.Store(model, base)
	}
	return base.(string)
}

// baseNames spares the pattern, which is slow, each total of the few models in use.
var baseNames sync.Map

// listPrices are the vendors' standard rates, as the model catalogues of OpenCode
// 1.19.5 and Pi 1.11.0 give them.
var listPrices = sync.OnceValue(func() map[string]Price {
	return map[string]Price{
		"claude-fable-5":    {10, 50, 1, 12.5},
		"claude-fable-5-1":  {10, 50, 0.25, 12.5},
		"claude-fable-5-2":  {8, 40, 0.2, 10},
		"claude-haiku-4-5":  {1, 5, 0.1, 1.25},
		"claude-haiku-5-5":  {0.1, 0.5, 0.01, 0.125},
		"claude-opus-4":     {15, 75, 1.5, 18.75},
		"claude-opus-4-1":   {15, 75, 1.5, 18.75},
		"claude-opus-4-5":   {5, 25, 0.5, 6.25},
		"claude-opus-4-6":   {5, 25, 0.5, 6.25},
		"claude-opus-4-7":   {5, 25, 0.5, 6.25},
		"claude-opus-4-8":   {5, 25, 0.5, 6.25},
		"claude-opus-5":     {5, 25, 0.5, 6.25},
		"claude-opus-5-5":   {4, 20, 0.2, 5},
		"claude-opus-5-6":   {4, 20, 0.2, 5},
		"claude-sonnet-4":   {3, 15, 0.3, 3.75},
		"claude-sonnet-4-5": {3, 15, 0.3, 3.75},
		"claude-sonnet-4-6": {3, 15, 0.3, 3.75},
		"claude-sonnet-5":   {2, 10, 0.2, 2.5},
		"claude-sonnet-5-5": {2, 10, 0.1, 2.5},
		"claude-sonnet-5-6": {2, 10, 0.1, 2.5},

		"gpt-5":         {1.25, 10, 0.125, 0},
		"gpt-5-codex":   {1.25, 10, 0.125, 0},
		"gpt-5-mini":    {0.25, 2, 0.025, 0},
		"gpt-5.1":       {1.25, 10, 0.125, 0},
		"gpt-5.1-codex": {1.25, 10, 0.125, 0},
		"gpt-5.2":       {1.75, 14, 0.175, 0},
		"gpt-5.2-codex": {1.75, 14, 0.175, 0},
		"gpt-5.3-codex": {1.75, 14, 0.175, 0},
		"gpt-5.4":       {2.5, 15, 0.25, 0},
		"gpt-5.4-mini":  {0.75, 4.5, 0.075, 0},
		"gpt-5.5":       {5, 30, 0.5, 0},
		"gpt-5.5-pro":   {30, 180, 0, 0},
		"gpt-5.6-luna":  {0.2, 1.2, 0.02, 0.25},
		"gpt-5.6-sol":   {4, 20, 0.4, 5},
		"gpt-5.6-terra": {2, 12, 0.2, 2.5},
		"gpt-6-astra":   {10, 50, 1, 12.5},
		"gpt-6-luna":    {0.1, 0.5, 0.01, 0.125},
		"gpt-6-sol":     {2, 10, 0.2, 2.5},
		"gpt-6.1-sol":   {2, 10, 0.1, 2.5},
		"gpt-6.1-terra": {1, 5, 0.05, 1.25},
		"gpt-6.2-astra": {8, 40, 0.4, 10},
		"gpt-6.2-sol":   {2, 10, 0.1, 2.5},
		"gpt-6.3-astra": {8, 40, 0.4, 10},
	}
})
