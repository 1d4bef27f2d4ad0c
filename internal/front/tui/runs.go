package tui

import (
	"cmp"
	"time"

	"github.com/overstory-go/overstory/internal/service/runs"
	"github.com/overstory-go/overstory/internal/service/status"
)

// RunRecords lists runs, a line each.
func (p *Printer) RunRecords(records ...runs.Record) string {
	var rows [][]string
	for _, r := range records {
		rows = append(rows, []string{
			line(r.ID), line(r.Status), p.faint.Render(r.StartedAt.Local().Format(time.DateTime)), Count(len(r.Agents), "agent"), line(r.Title),
		})
	}
	return cmp.Or(p.table(rows), "No runs.")
}

// RunRecord shows a run and its agents.
func (p *Printer) RunRecord(r runs.Record) string {
	var rows [][]string
	for _, a := range r.Agents {
		rows = append(rows, []string{line(a.Name), line(a.Role), status.OwnState(a), p.tag(a.Task)})
	}
	return sections(p.RunRecords(r), p.table(rows))
}
