package tui

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/overstory-go/overstory/internal/core/event"
	"github.com/overstory-go/overstory/internal/service/progress"
	"github.com/overstory-go/overstory/internal/service/status"
)

// Live shows a run as it goes: a line for each thing that happens and, on a
// terminal, what is under way below them, drawn again at each look.
type Live struct {
	Printer *Printer
	Out     io.Writer
	Now     func() time.Time
	Glance  func(progress.Report) status.Snapshot // what agents ask of a person now, and wait for

	drawn    string
	planNeed string            // what was last said of the plan's file
	settling bool              // that it has been edited
	blocked  map[string]string // by task, what was last said to be in its way
	asked    map[string]bool   // by key, the needs and the waits of the last look
}

// Show draws one look at a run.
func (l *Live) Show(r progress.Report, events []event.Event) {
	if l.blocked == nil {
		l.blocked, l.asked = map[string]string{}, map[string]bool{}
	}
	var lines strings.Builder
	for _, e := range events {
		if text := l.Printer.Happening(r, e); text != "" {
			lines.WriteString(text + "\n")
		}
		// A wait may be over before the next look, and still explain what follows.
		if i := slices.IndexFunc(r.Tasks, func(t progress.TaskReport) bool { return t.ID == e.Task }); e.Kind == event.Blocked && i >= 0 {
			lines.WriteString(l.waiting(r.Tasks[i], e.Text))
		}
	}
	lines.WriteString(l.agentNews(r))
	lines.WriteString(l.planNews(r))
	for _, task := range r.Tasks {
		lines.WriteString(l.waiting(task, obstacleOf(task)))
	}
	below := ""
	if l.Printer.Width > 0 && !r.Over() {
		below = l.Printer.Underway(r, l.Now())
	}
	if lines.Len() > 0 || below != l.drawn {
		fmt.Fprint(l.Out, l.erase()+lines.String()+below)
		l.drawn = below
	}
}

// agentNews returns the lines for what agents ask and wait for that is new. Other needs
// show as what becomes of a task.
func (l *Live) agentNews(r progress.Report) string {
	var lines strings.Builder
	s, shown := l.Glance(r), map[string]bool{}
	for _, n := range s.Needs {
		shown[n.Key()] = true
		if !l.asked[n.Key()] {
			lines.WriteString(l.question(n))
		}
	}
	for _, w := range s.Waits {
		key := w.Subject + " " + w.Until.String()
		shown[key] = true
		if !l.asked[key] {
			fmt.Fprintf(&lines, "%s %s %s\n", l.Printer.faint.Render(l.Now().Format(time.TimeOnly)), l.Printer.warn.Render("waiting "), line(w.Text))
		}
	}
	l.asked = shown
	return lines.String()
}

// waiting returns the line for what is in a task's way, unless that has been said.
func (l *Live) waiting(task progress.TaskReport, obstacle string) string {
	if obstacle == "" || l.blocked[task.ID] == obstacle {
		return ""
	}
	l.blocked[task.ID] = obstacle
	return fmt.Sprintf("%s %s %s: %s\n", l.Printer.faint.Render(l.Now().Format(time.TimeOnly)),
		l.Printer.warn.Render("waiting "), line(task.Name()), line(obstacle))
}

func (l *Live) question(n status.Need) string {
	p := l.Printer
	return fmt.Sprintf("%s %s %s %s\n%18s%s\n", p.faint.Render(l.Now().Format(time.TimeOnly)), p.warn.Render("asked   "),
		line(n.Text), p.faint.Render("("+line(n.Subject)+")"), "", p.active.Render(line(n.Command)))
}

// obstacleOf returns what a task waits for, if the run cannot see to that itself.
func obstacleOf(task progress.TaskReport) string {
	switch {
	case task.Stage == progress.Review && task.Pull != nil && task.Detail == task.Pull.String() && !task.Pull.NeedsYou:
		return ""
	case task.Stage == progress.Review:
		return cmp.Or(task.Detail, "it waits for you: overstory board inbox")
	case task.Stage == progress.Landing:
		return task.Detail
	case task.Outsider != "":
		return task.Outsider + " owns its files until its work lands or is given up: overstory status"
	}
	return ""
}

// erase returns what takes the drawn part off the screen.
func (l *Live) erase() string {
	if l.drawn == "" {
		return ""
	}
	return fmt.Sprintf("\r\x1b[%dA\x1b[J", strings.Count(l.drawn, "\n"))
}
