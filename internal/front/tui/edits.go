package tui

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/core/planedit"
	"github.com/overstory-go/overstory/internal/service/progress"
	"github.com/overstory-go/overstory/internal/service/status"
)

// This file shows how a plan's file differs from its run.

// planNews returns the lines for what has become of the plan's file since the last look.
func (l *Live) planNews(r progress.Report) (lines string) {
	p, at := l.Printer, l.Printer.faint.Render(l.Now().Format(time.TimeOnly))
	settling := r.Edits.Settling && slices.ContainsFunc(r.Edits.Pending, func(e board.PendingEdit) bool { return !e.Asks })
	if settling && !l.settling {
		lines = fmt.Sprintf("%s %s %s has been edited, and is taken in once it has been still for %s\n", at, p.faint.Render("waiting "), line(r.Plan), planedit.Still)
	}
	l.settling = settling
	need := ""
	for _, n := range status.PlanNeeds(r) {
		need = fmt.Sprintf("%s %s\n%s", p.warn.Render("asked   "), planHeadline(n), indent(strings.Repeat(" ", 18), Plain(n.Detail)+"\n"+p.active.Render(line(n.Command))))
	}
	if need != "" && need != l.planNeed && !r.Over() { // the summary has the last word
		lines += at + " " + need
	}
	l.planNeed = need
	return lines
}

// planTrouble says how the file of a run that has ended differs from what was run.
func planTrouble(r progress.Report, again string) (passages []passage) {
	if len(r.Edits.Pending) > 0 {
		passages = append(passages, say(line(r.Plan)+" has edits that have not taken effect:"), passage{kind: output, text: status.DescribeEdits(r.Edits.Pending)})
	}
	if r.Edits.Problem != "" {
		passages = append(passages, say(line(r.Plan+" was not followed, and may lack ticks: "+r.Edits.Problem)), step("See to that with", r.Edits.Remedy))
	}
	if r.Edits.Problem != "" && r.Complete() {
		passages = append(passages, step("Then have it ticked with", again))
	}
	return passages
}

// planHeadline introduces the detail of a need of a plan's file.
func planHeadline(n status.Need) string {
	if n.Kind == status.NeedEdit {
		return line(n.Subject) + " has edits that wait for your word:"
	}
	return line(n.Subject) + " is not followed, and the run goes on as it was:"
}
