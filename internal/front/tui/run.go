package tui

import (
	"cmp"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"

	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/core/event"
	"github.com/overstory-go/overstory/internal/core/failure"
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

// Summary draws how a run ended: what landed, what did not and why, where that
// work is, and what to type next. again is the command that was typed.
func (p *Printer) Summary(r progress.Report, root, again string) string {
	var landed [][]string
	var trouble, noted []string
	for _, task := range r.Tasks {
		switch task.Stage {
		case progress.Landed:
			if task.Agent != "" && !task.Card.Ticked() {
				landed = append(landed, []string{"  " + p.good.Render("✓"), p.faint.Render(fmt.Sprintf("%.7s", cmp.Or(task.Commit, "no diff"))), line(task.Name())})
			}
		default:
			trouble = append(trouble, p.unlanded(task, root))
		}
		if marks := marksOf(task); marks != "" {
			noted = append(noted, "  "+p.warn.Render("!")+"  "+line(task.Name())+"\n"+indent("     ", marks))
		}
	}
	head := fmt.Sprintf("%d of %s landed on %s.", r.Count(progress.Landed), Count(len(r.Tasks), "task"), line(r.Target))
	if r.Pull != nil {
		head += "\nPull request " + line(r.Pull.String())
	}
	next := ""
	switch {
	case r.Elsewhere:
		next = "The run goes on under the command that began it. Follow it again with: " + again
	case r.Reason != "":
		next = "The run was paused because " + Plain(r.Reason) + "\n\nWhen that is fixed, go on with: " + again
	case len(r.OverBudget) > 0:
		next = overBudget(r, again)
	case r.Paused:
		next = "The run was stopped, and all work is kept. Go on with: " + again
	case len(r.Edits.Pending) > 0:
		next = "Run the plan as it is now with: " + again
	case r.Plan == "" && !r.Complete():
		next = "See what holds the rest back with: overstory board " + r.ID + "\nThen go on with: " + again
	case r.Count(progress.Parked, progress.Stopped) > 0:
		next = "Change the plan or the code, then try what is left again with: " + again
	case !r.Complete():
		next = "What is left is cancelled, or waits for a task that is cancelled or marked [~].\nEdit the plan or run `overstory task restore ID --reason TEXT`, then: " + again
	}
	return sections(p.strong.Render(head)+"\n"+p.table(landed)+strings.Join(trouble, ""), strings.Join(noted, ""), planTrouble(r, again), p.savedWork(r), p.suggestions(r), spent(r), next)
}

// marksOf says what to know of a task, a line for each thing.
func marksOf(task progress.TaskReport) string {
	var lines []string
	if task.NoChange {
		lines = append(lines, "closed with no change")
	}
	for _, grant := range task.Granted {
		lines = append(lines, line("was granted "+strings.Join(grant.Files, ", ")+": "+grant.Why))
	}
	if len(task.Untouched) > 0 {
		lines = append(lines, "left untouched: "+line(strings.Join(task.Untouched, ", ")))
	}
	if len(task.FailedWith) > 0 {
		lines = append(lines, "went back, since it passed alone but failed together with "+line(strings.Join(task.FailedWith, ", ")))
	}
	for _, warning := range task.Warnings {
		lines = append(lines, line(warning))
	}
	return strings.Join(lines, "\n")
}

func (p *Printer) unlanded(task progress.TaskReport, root string) string {
	mark, stage := p.faint.Render("·"), string(task.Stage)
	switch task.Stage {
	case progress.Parked:
		mark = p.bad.Render("✗")
	case progress.Stopped:
		mark = p.warn.Render("■")
	case progress.Held:
		stage += " " + task.Detail
	case progress.Waiting, progress.Ready:
		stage = "not started"
	}
	text := fmt.Sprintf("  %s  %s %s\n", mark, line(task.Name()), p.faint.Render("("+task.ID+", "+line(stage)+")"))
	if task.Stage == progress.Parked {
		why, output, _ := strings.Cut(Plain(task.Detail), "\n\n")
		text += indent("     ", why) + indent("     │ ", failure.Shorten(output, 12))
	}
	if task.Worktree != "" {
		path := task.Worktree
		if inside, _ := filepath.Rel(root, path); filepath.IsLocal(inside) {
			path = inside
		}
		where := cmp.Or(task.OffBranch, "on the branch "+task.Branch)
		text += indent("     ", fmt.Sprintf("Its work is in %s, %s.\nSee it with: overstory diff %s", Plain(path), line(where), task.Agent))
	}
	return text
}
