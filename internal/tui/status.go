package tui

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/project"
)

// Status draws a snapshot on one screen. Agents whose worktrees have been
// cleaned away show only with all.
func (p *Printer) Status(s project.Snapshot, all bool) string {
	team := slices.DeleteFunc(slices.Clone(s.Agents), func(a agents.Agent) bool { return a.Cleared && !all })
	running := 0
	for _, a := range team {
		if a.Running() {
			running++
		}
	}
	parts := []string{p.strong.Render(line(s.Project)) + ": " + Count(running, "agent") + " running", p.tree(s, team)}
	for _, r := range s.Runs {
		parts = append(parts, p.progress(r))
	}
	for _, w := range s.Works {
		parts = append(parts, p.fit(p.strong.Render(line(w.PlanName))+" "+line(strings.Join(w.Sessions, ", ")))+"\n"+
			p.fit(fmt.Sprintf("%s  %d/%d ticked", p.bar(w.Progress.Completed, w.Progress.Total), w.Progress.Completed, w.Progress.Total))+"\n")
	}
	return sections(append(parts, p.queue(s), p.unread(s))...)
}

// tree draws agents under their parents.
func (p *Printer) tree(s project.Snapshot, team []agents.Agent) string {
	children := map[string][]agents.Agent{}
	for _, a := range team {
		if !slices.ContainsFunc(team, func(parent agents.Agent) bool { return parent.Name == a.Parent && parent.Depth < a.Depth }) {
			a.Parent = ""
		}
		children[a.Parent] = append(children[a.Parent], a)
	}
	var rows [][]string
	var walk func(parent, trunk string)
	walk = func(parent, trunk string) {
		for i, a := range children[parent] {
			twig, below := "├ ", "│ "
			if parent == "" {
				twig, below = "", ""
			} else if i == len(children[parent])-1 {
				twig, below = "└ ", "  "
			}
			rows = append(rows, []string{
				p.faint.Render(trunk+twig) + a.Name, p.state(a), line(a.Task),
				p.faint.Render(Age(s.At.Sub(a.StartedAt))), p.faint.Render(line(a.Detail)),
			})
			walk(a.Name, trunk+below)
		}
	}
	walk("", "")
	return p.table(rows)
}

// state returns the one word that says most about an agent.
func (p *Printer) state(a agents.Agent) string {
	switch state := a.State(); {
	case state == "zombie", a.Phase == agents.Failing:
		return p.bad.Render(string(a.Phase))
	case a.Phase == agents.Permission, a.Phase == agents.RateLimited, a.Phase == agents.Stopped && !a.Done:
		return p.warn.Render(string(a.Phase))
	case state == "stalled":
		return p.warn.Render(state)
	case state == "completed":
		return p.good.Render(state)
	case a.Phase == agents.Busy:
		return p.active.Render(state)
	}
	return string(a.Phase)
}

// progress draws a run's bar and counts.
func (p *Printer) progress(r project.RunReport) string {
	counts := []string{fmt.Sprintf("%d/%d landed", r.Count(project.Landed), len(r.Tasks))}
	for _, stage := range []project.Stage{project.Working, project.Landing, project.Review, project.Parked, project.Stopped, project.Held} {
		if n := r.Count(stage); n > 0 {
			counts = append(counts, fmt.Sprintf("%d %s", n, stage))
		}
	}
	if r.Paused {
		counts = append(counts, "paused")
	}
	return p.fit(p.strong.Render(line(cmp.Or(r.Plan, r.Title)))+" → "+line(r.Target)) + "\n" +
		p.fit(p.bar(r.Count(project.Landed), len(r.Tasks))+"  "+strings.Join(counts, ", ")) + "\n"
}

func (p *Printer) queue(s project.Snapshot) string {
	if len(s.Queue) == 0 {
		return ""
	}
	var rows [][]string
	for _, e := range s.Queue {
		rows = append(rows, []string{"  " + line(e.Branch), string(e.Status), p.warn.Render(line(e.Problem))})
	}
	return p.strong.Render("Merge queue") + "\n" + p.table(rows)
}

func (p *Printer) unread(s project.Snapshot) string {
	if len(s.Unread) == 0 {
		return ""
	}
	var counts []string
	for _, name := range slices.Sorted(maps.Keys(s.Unread)) {
		counts = append(counts, fmt.Sprintf("%s %d", line(name), s.Unread[name]))
	}
	return p.fit(p.strong.Render("Unread mail") + "  " + strings.Join(counts, ", "))
}
