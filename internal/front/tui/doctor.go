package tui

import (
	"fmt"
	"strings"

	"github.com/overstory-go/overstory/internal/service/doctor"
)

// Checkup lists what the doctor found. Of the checks that passed it lists only
// the tools' versions, unless verbose.
func (p *Printer) Checkup(c doctor.Checkup, verbose bool) string {
	marks := map[doctor.Health]string{doctor.Pass: p.good.Render("✓"), doctor.Warn: p.warn.Render("!"), doctor.Fail: p.bad.Render("✗")}
	var text strings.Builder
	var fixable, fixed int
	for _, f := range c.Checks {
		next := f.Advice
		switch {
		case f.Fixed != "":
			fixed++
			next = "fixed: " + f.Fixed
		case f.Fixable:
			fixable++
		case f.Status == doctor.Pass && f.Category != "dependencies" && !verbose:
			continue
		}
		if text.WriteString(marks[f.Status] + " " + line(f.Message) + "\n"); next != "" {
			text.WriteString("  " + p.faint.Render(line(next)) + "\n")
		}
	}
	sum := fmt.Sprintf("%d passed, %s, %d failed", c.Summary[doctor.Pass]-fixed, Count(c.Summary[doctor.Warn], "warning"), c.Summary[doctor.Fail])
	if fixed > 0 {
		sum += fmt.Sprintf(", %d fixed", fixed)
	}
	sum += "."
	if fixable > 0 {
		sum += fmt.Sprintf(" Repair %d of them, keeping all work, with: overstory doctor --fix", fixable)
	}
	return sections(text.String(), sum)
}

// Reset says what became of each part that was reset, and where its work is.
func (p *Printer) Reset(r doctor.Reset) string {
	var rows [][]string
	for _, part := range doctor.Parts() {
		if did, ok := r.Parts[part.Name]; ok {
			rows = append(rows, []string{part.Name, did})
		}
	}
	var branches, archive string
	if len(r.Branches) > 0 {
		branches = p.Cleaned(r.Branches)
	}
	if r.Archive != "" {
		archive = "What was archived is in " + line(r.Archive)
	}
	return sections(branches, p.table(rows), archive, p.pruned(r.Refs, r.Unreferenced), p.Freed(r.Freed, r.Approximate))
}
