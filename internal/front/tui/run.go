package tui

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"

	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/core/event"
	"github.com/overstory-go/overstory/internal/core/plan"
	"github.com/overstory-go/overstory/internal/service/progress"
	"github.com/overstory-go/overstory/internal/service/runs"
	"github.com/overstory-go/overstory/internal/sys/config"
)

// Order draws what a plan would do.
func (p *Printer) Order(o runs.Order) string {
	row := func(step string, task plan.Task) []string {
		who := task.Role
		if task.Run != "" {
			who = "run: " + task.Run
		}
		return []string{p.faint.Render(step), line(task.Text), p.faint.Render(line(strings.Join(task.Files, ", "))), p.faint.Render(line(who))}
	}
	waves, held := o.Waves()
	var rows [][]string
	for i, wave := range waves {
		step := fmt.Sprintf("step %d", i+1)
		for _, task := range wave {
			rows, step = append(rows, row(step, task)), ""
		}
	}
	for _, task := range held {
		rows = append(rows, row(cmp.Or(task.LeftOut, "blocked"), task))
	}
	counts := o.Plan.Counts()
	return sections(
		fmt.Sprintf("%s: %d of %s to do, up to %d at a time, landing on %s\nGate: %s\nForm: %s",
			p.strong.Render(line(o.RunSettings.Plan)), counts.Remaining, Count(counts.Total, "task"), o.Parallel, line(destination(o.RunSettings)), line(strings.Join(o.Gate, " && ")),
			line(string(o.Plan.Form))),
		p.table(rows), o.Advice())
}

// destination says where a run lands, and how if that is by pull requests.
func destination(run board.RunSettings) string {
	return run.Target + map[string]string{config.ViaPR: " by one pull request", config.ViaPRs: " by a pull request for each task"}[run.Via]
}

// Happening returns the line for an event of a run, or "" if it is not worth one.
func (p *Printer) Happening(r progress.Report, e event.Event) string {
	word, ok := map[event.Kind]string{
		event.Spawn:      p.active.Render("started "),
		event.Done:       "finished",
		event.Landed:     p.good.Render("landed  "),
		event.Proposed:   p.active.Render("pushed  "),
		event.Granted:    p.active.Render("granted "),
		event.Returned:   p.warn.Render("returned"),
		event.Refused:    p.warn.Render("refused "),
		event.Parked:     p.bad.Render("parked  "),
		event.Nudged:     p.warn.Render("nudged  "),
		event.Saved:      p.faint.Render("saved   "),
		event.Resolving:  p.active.Render("merging "),
		event.Redoing:    p.active.Render("redoing "),
		event.Suspended:  p.warn.Render("stopped "),
		event.Budget:     p.warn.Render("warning "),
		event.Warning:    p.warn.Render("warning "),
		event.Edited:     p.active.Render("edited  "),
		event.Recovered:  p.good.Render("back    "),
		event.FailedOver: p.warn.Render("moved   "),
		event.Failure:    p.bad.Render("error   "),
	}[e.Kind]
	if !ok {
		return ""
	}
	what, detail := e.Task, e.Text
	for _, task := range r.Tasks {
		if task.ID == e.Task {
			what = task.Name()
		}
	}
	switch e.Kind {
	case event.Spawn:
		detail = e.Agent
	case event.Done:
		detail = ""
	case event.Refused:
		detail = "it cannot be closed yet: " + detail
	case event.Failure, event.Budget, event.Edited, event.Recovered:
		what, detail = e.Text, ""
	}
	if what == "" {
		what, detail = detail, ""
	}
	if detail != "" {
		detail = p.faint.Render(" (" + line(detail) + ")")
	}
	return p.faint.Render(e.At.Local().Format(time.TimeOnly)) + " " + word + " " + line(what) + detail
}

// Underway draws the tasks of a run that are in motion, and its progress.
func (p *Printer) Underway(r progress.Report, now time.Time) string {
	const most = 12
	var rows [][]string
	for _, task := range r.Tasks {
		if (task.Stage == progress.Working || task.Stage == progress.Landing || task.Stage == progress.Review) && len(rows) < most {
			rows = append(rows, []string{
				"  " + p.active.Render(string(task.Stage)), ansi.Truncate(line(task.Name()), 40, "…"),
				p.faint.Render(Age(now.Sub(task.Since))), p.faint.Render(line(task.Detail)),
			})
		}
	}
	return "\n" + p.table(rows) + p.progress(r)
}
