package tui

import (
	"fmt"
	"strings"

	"github.com/overstory-go/overstory/internal/base/text"
	"github.com/overstory-go/overstory/internal/service/progress"
)

// savedWork draws what a run's tasks left that did not land, and the refs that hold it.
func (p *Printer) savedWork(r progress.Report) string {
	var list string
	for _, task := range r.Tasks {
		for _, work := range task.Saved {
			held := work.Files
			for _, commit := range work.Commits {
				held = append(held, fmt.Sprintf("commit %.7s (%s)", commit.SHA, commit.Subject))
			}
			list += fmt.Sprintf("  %s  %s: %s\n", p.warn.Render("!"), line(task.Name()), line(work.Ref)) +
				indent("     ", line(text.Summary(strings.Join(held, ", "))))
		}
	}
	if list == "" {
		return ""
	}
	return "This was left in worktrees and did not land. It is saved:\n" + list
}
