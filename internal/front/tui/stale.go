package tui

import "time"

// Stale says that what a view shows was read at some time, and why nothing newer has been.
func (p *Printer) Stale(at time.Time, why error) string {
	return p.bad.Bold(true).Reverse(true).Render(" STALE since "+at.Local().Format(time.TimeOnly)+" ") + " " + p.bad.Render(line(why.Error()))
}

// AsOf says when a view was last brought up to date. A process that is suspended can say no
// more than that: its clock stands still.
func (p *Printer) AsOf(at time.Time) string {
	return p.faint.Render("as of " + at.Local().Format(time.TimeOnly))
}
