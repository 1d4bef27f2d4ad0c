package tui

import (
	"strings"

	"github.com/overstory-go/overstory/internal/service/status"
)

const mostFlakes = 2

// flakes draws the tests that have failed and then passed. The log's path is left whole, like a command.
func (p *Printer) flakes(s status.Snapshot, all bool) string {
	if len(s.Flakes) == 0 {
		return ""
	}
	shown, more := first(s.Flakes, mostFlakes, all)
	var text strings.Builder
	for _, f := range shown {
		text.WriteString(p.fit("  "+p.warn.Render(line(f.What))) + "\n")
		text.WriteString(p.fit("    failed and then passed "+f.Times()+", last "+Age(s.At.Sub(f.At))+" ago") + "\n")
		if f.Suspect {
			text.WriteString(p.fit("    "+line(f.Onset())) + "\n")
		}
		text.WriteString("    " + p.faint.Render(line(f.FailedLog)) + "\n")
	}
	return p.strong.Render("Flaky") + "\n" + text.String() + p.andMore(more, "")
}
