package tui

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/overstory-go/overstory/internal/core/failure"
	"github.com/overstory-go/overstory/internal/service/landing"
	"github.com/overstory-go/overstory/internal/service/pulls"
	"github.com/overstory-go/overstory/merge"
)

// Landings says what became of each branch.
func (p *Printer) Landings(results []pulls.Result) string {
	var text strings.Builder
	for _, r := range results {
		branch := p.tagged(r.Branch, r.Task)
		switch r.Outcome {
		case merge.Landed:
			fmt.Fprintf(&text, "%s %s on %s as %.7s (%s)\n", p.good.Render("Landed"), branch, line(r.Target), r.Commit, r.Tier)
		case landing.Proposed:
			fmt.Fprintf(&text, "%s %s for %s\n", p.good.Render("Gated"), branch, line(r.Target))
		case merge.Unchanged:
			fmt.Fprintf(&text, "%s already has %s\n", line(r.Target), branch)
		case merge.Blocked:
			fmt.Fprintf(&text, "%s %s: %s\n", p.warn.Render("Still queued"), branch, Plain(r.Problem))
		default:
			fmt.Fprintf(&text, "%s %s: %s\n", p.bad.Render("Not landed"), branch, Plain(r.Problem))
		}
		if r.Pull != nil {
			text.WriteString(indent("  ", line(r.Pull.String())))
		}
		text.WriteString(indent("  │ ", failure.Shorten(Plain(r.Output), 20)))
		if r.Output != "" && r.Log != "" {
			text.WriteString(indent("  ", "The gate's log is "+line(r.Log)))
		}
	}
	return cmp.Or(text.String(), "Nothing is queued.")
}

// Forecasts says how each branch would land.
func (p *Printer) Forecasts(forecasts []landing.Forecast) string {
	var text strings.Builder
	for _, f := range forecasts {
		tier := cmp.Or(string(f.Prediction.Tier), "would not land")
		fmt.Fprintf(&text, "%s → %s: %s (%s)\n", p.tagged(f.Branch, f.Task), line(f.Target), p.strong.Render(tier), line(f.Prediction.Reason))
	}
	return cmp.Or(text.String(), "Nothing is queued.")
}

// Diff colours a patch for a terminal. Elsewhere it stays byte for byte, so that
// it can be applied.
func (p *Printer) Diff(patch string) string {
	if p.Width == 0 {
		return patch
	}
	lines := strings.Split(Plain(patch), "\n")
	for i, l := range lines {
		switch {
		case strings.HasPrefix(l, "diff "):
			lines[i] = p.strong.Render(l)
		case strings.HasPrefix(l, "+"):
			lines[i] = p.good.Render(l)
		case strings.HasPrefix(l, "-"):
			lines[i] = p.bad.Render(l)
		case strings.HasPrefix(l, "@@"):
			lines[i] = p.active.Render(l)
		}
	}
	return strings.Join(lines, "\n")
}
