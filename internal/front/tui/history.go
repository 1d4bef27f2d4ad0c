package tui

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/charmbracelet/lipgloss"

	"github.com/overstory-go/overstory/internal/core/event"
	"github.com/overstory-go/overstory/internal/service/history"
)

// Timeline draws events a line each, lot after lot, and keeps them aligned.
type Timeline struct {
	Elapsed bool // add the time since the first event
	Levels  bool // name each event's level, and cut no line short

	start    time.Time
	day      string
	whoWidth int
}

// Draw returns the lines for the next events.
func (t *Timeline) Draw(p *Printer, events []event.Event) string {
	who := func(e event.Event) string { return p.tagged(cmp.Or(e.Agent, "overstory"), e.Task) }
	for _, e := range events {
		t.whoWidth = max(t.whoWidth, len(who(e)))
	}
	var text strings.Builder
	for _, e := range events {
		at := e.At.Local()
		if t.start.IsZero() {
			t.start = at
		}
		when := at.Format(time.TimeOnly)
		if day := at.Format(time.DateOnly); t.Levels {
			when = fmt.Sprintf("%s %s %-5s", day, when, e.Level)
		} else if day != t.day {
			t.day = day
			text.WriteString(p.faint.Render(day) + "\n")
		}
		if t.Elapsed {
			when += fmt.Sprintf(" %8s", "+"+lapse(at.Sub(t.start)))
		}
		row := strings.TrimSpace(fmt.Sprintf("%s  %-*s  %s  %s",
			p.faint.Render(when), t.whoWidth, who(e), p.eventStyle(e).Render(fmt.Sprintf("%-13s", e.Kind)), line(e.Text)))
		if !t.Levels {
			row = p.fit(row)
		}
		text.WriteString(row + "\n")
	}
	return text.String()
}

func (p *Printer) eventStyle(e event.Event) lipgloss.Style {
	if e.Kind == event.Landed {
		return p.good
	}
	return map[event.Level]lipgloss.Style{event.Debug: p.faint, event.Info: p.active, event.Warn: p.warn, event.Error: p.bad}[e.Level]
}

// lapse returns a duration to about three figures.
func lapse(d time.Duration) string {
	if d < time.Minute {
		return fmt.Sprintf("%.1fs", d.Seconds())
	}
	return d.Round(time.Second).String()
}

// Metrics sums sessions up by role, and lists the latest.
func (p *Printer) Metrics(m history.Metrics) string {
	if m.Total == 0 {
		return "No sessions."
	}
	cells := func(name string, t history.Tally) []string {
		return []string{
			name, fmt.Sprint(t.Total), fmt.Sprint(t.Completed), lapse(time.Duration(t.AverageMs) * time.Millisecond),
			fmt.Sprint(t.Landed), fmt.Sprint(t.Returned), fmt.Sprint(t.Parked),
		}
	}
	roles := [][]string{strings.Fields("Role Sessions Ended Average Landed Returned Parked")}
	for i, heading := range roles[0] {
		roles[0][i] = p.faint.Render(heading)
	}
	for _, role := range slices.Sorted(maps.Keys(m.Roles)) {
		roles = append(roles, cells(line(role), m.Roles[role]))
	}
	if len(m.Roles) > 1 {
		roles = append(roles, cells("all", m.Tally))
	}
	var sessions [][]string
	for _, s := range m.Sessions {
		outcome := cmp.Or(string(s.Outcome), "ended")
		if s.EndedAt == nil && s.Outcome == "" {
			outcome = "running"
		}
		sessions = append(sessions, []string{
			p.faint.Render(s.StartedAt.Local().Format(time.DateTime)), line(s.Agent), p.tag(s.TaskID),
			lapse(time.Duration(s.DurationMs) * time.Millisecond), outcome,
		})
	}
	return sections(p.table(roles), p.fields([][2]string{{"Tools", toolUses(m.Tools)}}), p.table(sessions))
}

func toolUses(tools []event.ToolUse) string {
	uses := make([]string, len(tools))
	for i, u := range tools {
		uses[i] = fmt.Sprintf("%s %d", u.Tool, u.Calls)
		if u.Denied > 0 {
			uses[i] += fmt.Sprintf(" (%d denied)", u.Denied)
		}
	}
	return strings.Join(uses, ", ")
}
