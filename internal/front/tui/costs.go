package tui

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/overstory-go/overstory/internal/core/spend"
	"github.com/overstory-go/overstory/internal/service/history"
	"github.com/overstory-go/overstory/internal/service/progress"
)

// Costs draws a table of spending, and how the budgets stand.
func (p *Printer) Costs(c history.Costs) string {
	row := func(name string, t spend.Total) []string {
		return []string{name, grouped(t.Calls), grouped(t.Input), grouped(t.Output), grouped(t.CacheRead), grouped(t.CacheWrite), line(t.Cost())}
	}
	rows := [][]string{{string(c.By), "calls", "input", "output", "cache read", "cache write", "cost"}}
	for _, t := range c.Rows {
		name := line(t.Name)
		if c.By == spend.Agent || c.By == spend.Task {
			name = p.tag(t.Name)
		}
		rows = append(rows, row(cmp.Or(name, "(none)"), t))
	}
	rows = append(rows, row("total", c.Total))
	for column := 1; column < len(rows[0])-1; column++ {
		alignRight(rows, column)
	}
	for i := range rows[0] {
		rows[0][i], rows[len(rows)-1][i] = p.faint.Render(rows[0][i]), p.strong.Render(rows[len(rows)-1][i])
	}
	table := p.table(rows)
	if c.Total.Calls == 0 {
		table = "No model calls are on record."
	}

	var notes []string
	if len(c.Unmetered) > 0 {
		notes = append(notes, p.warn.Render("Not counted, since their runtime does not report it: "+strings.Join(c.Unmetered, ", ")))
	}
	for _, b := range c.Budgets {
		notes = append(notes, p.fit(p.bar(int(1000*min(b.Charged/b.Limit, 1)), 1000)+"  "+line(b.String())))
	}
	return sections(table, strings.Join(notes, "\n"))
}

func alignRight(rows [][]string, column int) {
	width := 0
	for _, row := range rows {
		width = max(width, len(row[column]))
	}
	for _, row := range rows {
		row[column] = fmt.Sprintf("%*s", width, row[column])
	}
}

// grouped returns a count with commas between its thousands.
func grouped(n int64) string {
	if n < 1000 {
		return fmt.Sprint(n)
	}
	return fmt.Sprintf("%s,%03d", grouped(n/1000), n%1000)
}

// spent says what a run has cost, or is "" if it called no model.
func spent(r progress.Report) string {
	if r.Spend.Calls == 0 {
		return ""
	}
	return fmt.Sprintf("Spent: %s (%s tokens in %s).", line(r.Spend.Cost()), grouped(r.Spend.Tokens()), Count(int(r.Spend.Calls), "model call"))
}

// overBudget says which budgets have stopped a run, and how to go on.
func overBudget(r progress.Report, again string) []passage {
	var why []string
	for _, b := range r.OverBudget {
		why = append(why, b.String())
	}
	b, stopped := r.OverBudget[0], say("The run was stopped because "+line(strings.Join(why, ", and "))+". All work is kept.")
	if b.Scope == spend.Run {
		return []passage{stopped, step("Go on with a higher limit", b.Raise)}
	}
	return []passage{stopped, step("Raise the limit with", b.Raise), step("Then go on with", again)}
}
