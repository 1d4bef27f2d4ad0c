package tui

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/core/pull"
	"github.com/overstory-go/overstory/internal/service/progress"
	"github.com/overstory-go/overstory/internal/service/runs"
	"github.com/overstory-go/overstory/internal/service/status"
	"github.com/overstory-go/overstory/merge"
)

// How much of each list a status shows unless all is asked for.
const (
	mostNeeds  = 6
	mostAgents = 20
	mostQueued = 5
	mostOwners = 5
)

// Status draws a snapshot on about one screen, or with all leaves nothing out.
// Only a command is ever wider than the terminal, or than 80 columns without one.
func (p *Printer) Status(s status.Snapshot, all bool) string {
	narrow := *p
	narrow.Width = cmp.Or(p.Width, 80)
	p = &narrow
	parts := []string{p.fit(p.headline(s)) + "\n" + p.needs(s, all) + p.waits(s, all), p.goals(s), p.tree(s, all), p.ownedFiles(s, all)}
	for _, start := range newStarts(s) {
		parts = append(parts, p.runTitle(start.Plan, start.Target)+p.fit(p.starting(s, start))+"\n")
	}
	shown := s.RunsInView()
	if all {
		shown = append(shown, s.SupersededRuns()...)
	}
	for _, r := range shown {
		parts = append(parts, p.progress(r)+p.runStanding(s, r))
	}
	for _, w := range s.Works {
		parts = append(parts, p.fit(p.strong.Render(line(w.PlanName))+" "+line(strings.Join(w.Sessions, ", ")))+"\n"+
			p.fit(fmt.Sprintf("%s  %d/%d ticked", p.bar(w.Progress.Completed, w.Progress.Total), w.Progress.Completed, w.Progress.Total))+"\n")
	}
	return sections(append(parts, p.pulls(s, all), p.queue(s, all), p.flakes(s, all), p.table(slices.Concat(p.unread(s), p.spent(s))), p.details(s, all))...)
}

// Brief is a status for an agent, to which each line costs tokens: who runs, who owns
// which files, and its own workers.
func Brief(s status.Snapshot, caller string) string {
	var text strings.Builder
	for _, a := range s.Agents {
		files := s.FilesOf(a)
		if a.Name == caller || a.Cleared || !a.Running() && a.Parent != caller && len(files) == 0 {
			continue
		}
		state := a.State()
		if status.OwnState(a) == status.AgentCompleted {
			state = status.AgentCompleted
		}
		about := a.Name + " " + state + " " + a.Task
		if len(files) > 0 {
			about += " owns " + strings.Join(files, ",")
		}
		fmt.Fprintln(&text, line(about))
	}
	return fmt.Sprintf("%d running, %d queued to merge, %d unread\n%s", s.AtWork(), s.MergeQueueCount, s.UnreadMailCount, &text)
}

// headline answers the one question.
func (p *Printer) headline(s status.Snapshot) string {
	answer := p.good.Render("Nothing needs you")
	if len(s.Needs) > 0 {
		answer = p.warn.Bold(true).Render(needYou(len(s.Needs)))
	}
	return answer + p.faint.Render(" · ") + going(s) + " in " + p.strong.Render(line(s.Project))
}

func needYou(things int) string {
	if things == 1 {
		return "1 thing needs you"
	}
	return Count(things, "thing") + " need you"
}

// going counts the agents at work or, if there are none, says where the foremost run stands.
func going(s status.Snapshot) string {
	shown := s.RunsInView()
	switch {
	case s.AtWork() > 0:
	case len(s.Starting) > 0:
		return cut(s.Starting[0].Plan, 32) + " is starting"
	case len(shown) > 0 && shown[0].State == progress.RunRunning:
		return cut(cmp.Or(shown[0].Plan, shown[0].ID), 32) + " is running"
	case len(shown) > 0 && shown[0].State == progress.RunEnded && len(s.Needs) == 0: // as behind a task that is skipped
		return cut(cmp.Or(shown[0].Plan, shown[0].ID), 32) + " has ended with work left"
	case len(shown) > 0 && shown[0].State == progress.RunFinished:
		return cut(cmp.Or(shown[0].Plan, shown[0].ID), 32) + " has finished"
	}
	return Count(s.AtWork(), "agent") + " running"
}

func (p *Printer) needs(s status.Snapshot, all bool) string {
	shown, more := first(s.Needs, mostNeeds, all)
	var rows [][]string
	width := 0
	for _, n := range shown {
		rows, width = append(rows, p.needCells(s, n)), max(width, len(n.Kind))
	}
	var text strings.Builder
	for i, row := range strings.SplitAfter(p.table(indented(rows)), "\n")[:len(rows)] {
		if n := shown[i]; n.Kind == status.NeedEdit { // nobody should agree to a command that is cut short
			row = "  " + p.warn.Render(fmt.Sprintf("%-*s", width, n.Kind)) + "  " + planHeadline(n) + "\n" + indent(strings.Repeat(" ", width+4), Plain(n.Detail))
		}
		if n := shown[i]; n.Failure != nil && len(n.Failure.Tests) > 0 && !strings.Contains(row, line(n.Text)) { // the tests' names have left no room for it
			row += p.fit(strings.Repeat(" ", width+4)+line(n.Failure.Why)) + "\n"
		}
		text.WriteString(row)
		for _, command := range commandsOf(shown[i]) {
			text.WriteString(strings.Repeat(" ", width+4) + p.active.Render(command) + "\n")
		}
	}
	return text.String() + p.andMore(more, "")
}

// commandsOf returns the commands that deal with a need.
func commandsOf(n status.Need) (commands []string) {
	steps := stepsOf(n.Steps)
	if len(steps) == 0 {
		steps = []passage{step("", n.Command)}
	}
	for _, s := range steps {
		commands = append(commands, commandOf(s))
	}
	return commands
}

// waits says what stands still until a known time.
func (p *Printer) waits(s status.Snapshot, all bool) string {
	shown, more := first(s.Waits, mostNeeds, all)
	var text strings.Builder
	for _, w := range shown {
		text.WriteString(p.fit("  "+p.warn.Render(line(w.Text))) + "\n")
	}
	return text.String() + p.andMore(more, "")
}

// goals draws what the coordinators are after, and what they have reached.
func (p *Printer) goals(s status.Snapshot) string {
	var rows [][]string
	for _, a := range s.Agents {
		for _, goal := range a.Goals {
			switch {
			case a.Cleared:
			case goal.Open():
				rows = append(rows, []string{p.active.Render("goal"), line(goal.Text)})
			default:
				rows = append(rows, []string{p.good.Render("goal reached"), line(goal.Text) + p.faint.Render(" · "+line(goal.Result))})
			}
		}
	}
	return p.table(rows)
}

func (p *Printer) needCells(s status.Snapshot, n status.Need) []string {
	style := p.warn
	if slices.Contains([]status.NeedKind{status.NeedEscalation, status.NeedLanding, status.NeedParked, status.NeedDead}, n.Kind) {
		style = p.bad
	}
	return []string{style.Render(string(n.Kind)), p.strong.Render(cut(s.Tag(n.Subject), 24)), line(n.Text)}
}

// progress draws a run's bar and counts.
func (p *Printer) progress(r progress.Report) string {
	return p.runTitle(cmp.Or(r.Plan, r.Title), r.Target) + p.fit(p.tally(r)) + "\n"
}

func (p *Printer) runTitle(name, target string) string {
	return p.fit(p.strong.Render(line(name))+" → "+line(target)) + "\n"
}

// runStanding says what a run is doing, a line for each thing, or when it has ended.
func (p *Printer) runStanding(s status.Snapshot, r progress.Report) (lines string) {
	if r.State == progress.RunFinished || r.State == progress.RunEnded {
		return p.activity(s, r) + "; see what happened with: " + p.active.Render(line(status.CommandLine("report", cmp.Or(r.Plan, r.ID)))) + "\n"
	}
	if r.State == progress.RunRunning {
		for activity := range strings.SplitSeq(line(r.Doing), "; ") {
			lines += p.fit(activity) + "\n"
		}
	}
	return lines
}

// activity is runStanding in one line.
func (p *Printer) activity(s status.Snapshot, r progress.Report) string {
	switch r.State {
	case progress.RunFinished:
		return p.good.Render("finished " + ago(s.At, r.EndedAt))
	case progress.RunEnded:
		return p.warn.Render("ended " + ago(s.At, r.EndedAt))
	case progress.RunRunning:
		return line(r.Doing)
	}
	return "" // its tally says that it is paused
}

// newStarts leaves out the starts of runs that are shown already.
func newStarts(s status.Snapshot) []runs.Start {
	return slices.DeleteFunc(slices.Clone(s.Starting), func(start runs.Start) bool {
		return slices.ContainsFunc(s.Runs, func(r progress.Report) bool { return cmp.Or(r.Plan, r.ID) == start.Plan })
	})
}

func (p *Printer) starting(s status.Snapshot, start runs.Start) string {
	return p.active.Render("starting") + " " + p.faint.Render(Age(s.At.Sub(start.Since))) + "  " + line(start.Doing)
}

func (p *Printer) tally(r progress.Report) string {
	counts := []string{fmt.Sprintf("%d/%d landed", r.Count(progress.Landed), r.Total())}
	for _, stage := range []progress.Stage{progress.Working, progress.Landing, progress.Review, progress.Parked, progress.Stopped, progress.Held, progress.Skipped} {
		if n := r.Count(stage); n > 0 {
			counts = append(counts, fmt.Sprintf("%d %s", n, stage))
		}
	}
	if r.Paused && r.State != progress.RunRunning {
		counts = append(counts, "paused")
	}
	return p.bar(r.Count(progress.Landed), r.Total()) + "  " + strings.Join(counts, ", ")
}

// ownedFiles says which files each agent owns. With all, none is cut off.
func (p *Printer) ownedFiles(s status.Snapshot, all bool) string {
	owners := slices.DeleteFunc(present(s, false), func(a agents.Agent) bool { return len(s.FilesOf(a)) == 0 })
	if len(owners) == 0 {
		return ""
	}
	shown, more := first(owners, mostOwners, all)
	var rows [][]string
	for _, a := range shown {
		name, files := cut(a.Name, 24), line(strings.Join(a.Files, ", "))
		if all {
			files = ansi.Wrap(files, max(p.Width-28, 20), "")
		}
		for part := range strings.SplitSeq(files, "\n") {
			rows, name = append(rows, []string{name, part}), ""
		}
	}
	return p.strong.Render("Files") + "\n" + p.table(indented(rows)) + p.andMore(more, "")
}

// pulls lists the pull requests that go on by themselves. The others are among the needs.
func (p *Printer) pulls(s status.Snapshot, all bool) string {
	shown, more := first(slices.DeleteFunc(slices.Clone(s.Pulls), func(request pull.Standing) bool { return request.NeedsYou }), mostQueued, all)
	if len(shown) == 0 {
		return ""
	}
	text := p.strong.Render("Pull requests") + "\n"
	for _, request := range shown {
		text += p.fit("  "+line(s.Tag(request.Task)+" "+request.Text)) + "\n"
		if request.URL != "" {
			text += "    " + p.faint.Render(line(request.URL)) + "\n"
		}
	}
	return text + p.andMore(more, "")
}

func (p *Printer) queue(s status.Snapshot, all bool) string {
	if len(s.Queue) == 0 {
		return ""
	}
	shown, more := first(s.Queue, mostQueued, all)
	var rows [][]string
	for _, e := range shown {
		rows = append(rows, p.entryCells(s, e))
	}
	return p.strong.Render("Merge queue") + "\n" + p.table(indented(rows)) + p.andMore(more, "")
}

func (p *Printer) entryCells(s status.Snapshot, e merge.Entry) []string {
	about := p.faint.Render(line(e.Title))
	if e.Problem != "" {
		about = p.warn.Render(line(e.Problem))
	}
	return []string{cut(cmp.Or(s.Tag(e.Task), e.Branch), 32), cut(e.Agent, 24), s.StateOfEntry(e), about}
}

func (p *Printer) unread(s status.Snapshot) [][]string {
	if len(s.Unread) == 0 {
		return nil
	}
	var counts []string
	for _, name := range slices.Sorted(maps.Keys(s.Unread)) {
		counts = append(counts, fmt.Sprintf("%s %d", line(name), s.Unread[name]))
	}
	return [][]string{{p.strong.Render("Unread mail"), strings.Join(counts, ", ")}}
}

// spent says what has been spent, and how the widest budget stands.
func (p *Printer) spent(s status.Snapshot) [][]string {
	if s.Spend.Total.Calls == 0 {
		return nil
	}
	text := line(s.Spend.Total.Cost())
	if len(s.Spend.Budgets) > 0 {
		budget, style := s.Spend.Budgets[0], p.faint
		if budget.Low() {
			style = p.warn
		}
		text += style.Render(" (" + line(budget.String()) + ")")
	}
	return [][]string{{p.strong.Render("Spent"), text}}
}

// details is what --verbose adds.
func (p *Printer) details(s status.Snapshot, all bool) string {
	when := func(at *time.Time) string {
		if at == nil {
			return ""
		}
		return ago(s.At, *at)
	}
	var parts []string
	for _, a := range s.Agents {
		if d, ok := s.Details[a.Name]; ok && (all || !a.Cleared) {
			parts = append(parts, p.strong.Render(a.Name)+"\n"+indent("  ", p.fields([][2]string{
				{"Role", d.Role}, {"Worktree", d.Worktree}, {"Logs", d.Logs}, {"Sent", when(d.Sent)}, {"Received", when(d.Received)},
			})))
		}
	}
	return sections(parts...)
}

// first returns the start of a list, and how many are left.
func first[T any](list []T, most int, all bool) ([]T, int) {
	if all || len(list) <= most+1 { // the line that stands for the rest would take as much room
		return list, 0
	}
	return list[:most], len(list) - most
}

func (p *Printer) andMore(n int, which string) string {
	if n == 0 {
		return ""
	}
	return p.fit(p.faint.Render(fmt.Sprintf("  and %d more%s; see them with --all", n, which))) + "\n"
}

func indented(rows [][]string) [][]string {
	for _, row := range rows {
		row[0] = "  " + row[0]
	}
	return rows
}

// cut returns text as a plain line of at most width columns.
func cut(text string, width int) string { return ansi.Truncate(line(text), width, "…") }
