package tui

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/charmbracelet/lipgloss"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/service/status"
)

// twig is an agent with the lines that join it to its parent.
type twig struct {
	agents.Agent
	lines string
}

// present returns the agents that still have a worktree, or with all every one.
func present(s status.Snapshot, all bool) []agents.Agent {
	return slices.DeleteFunc(slices.Clone(s.Agents), func(a agents.Agent) bool { return a.Cleared && !all })
}

// twigs puts agents under their parents.
func twigs(team []agents.Agent) (tree []twig) {
	children := map[string][]agents.Agent{}
	for _, a := range team {
		parent := a.Parent
		if !slices.ContainsFunc(team, func(other agents.Agent) bool { return other.Name == parent && other.Depth < a.Depth }) {
			parent = ""
		}
		children[parent] = append(children[parent], a)
	}
	var walk func(parent, trunk string)
	walk = func(parent, trunk string) {
		for i, a := range children[parent] {
			fork, below := "├ ", "│ "
			if parent == "" {
				fork, below = "", ""
			} else if i == len(children[parent])-1 {
				fork, below = "└ ", "  "
			}
			tree = append(tree, twig{a, trunk + fork})
			walk(a.Name, trunk+below)
		}
	}
	walk("", "")
	return tree
}

// tree draws the agents. Of a large team it keeps those that lead or are in
// trouble, then those at work, and counts the rest.
func (p *Printer) tree(s status.Snapshot, all bool) string {
	team := present(s, all)
	ranked := slices.SortedStableFunc(slices.Values(team), func(a, b agents.Agent) int { return cmp.Compare(rank(a), rank(b)) })
	shown, more := first(ranked, mostAgents, all)
	rest := map[string]int{}
	for _, a := range ranked[len(shown):] {
		rest[a.State()]++
		team = slices.DeleteFunc(team, func(other agents.Agent) bool { return other.Name == a.Name })
	}
	var rows [][]string
	for _, t := range twigs(team) {
		rows = append(rows, p.agentCells(s, t))
	}
	var counts []string
	for _, state := range slices.Sorted(maps.Keys(rest)) {
		counts = append(counts, fmt.Sprintf("%d %s", rest[state], state))
	}
	return p.table(rows) + p.andMore(more, " ("+strings.Join(counts, ", ")+")")
}

func rank(a agents.Agent) int {
	switch state := a.State(); {
	case a.Persistent && a.Running():
		return 0
	case state == "zombie", state == "stalled", a.Phase == agents.Permission, a.Phase == agents.Failing:
		return 1
	case state != "completed":
		return 2
	}
	return 3
}

func (p *Printer) agentCells(s status.Snapshot, t twig) []string {
	word, style := p.state(t.Agent)
	since := t.StartedAt
	if !t.Running() {
		since = t.PhaseAt
	}
	doing := line(s.Doing(t.Agent))
	if t.Node != "" && t.Running() {
		doing = p.faint.Render("@"+cut(t.Node, 16)) + " " + doing
	}
	return []string{
		p.faint.Render(t.lines) + cut(t.Name, 24), style.Render(word), cut(t.Task, 12),
		p.faint.Render(Age(s.At.Sub(since))), doing,
	}
}

// state returns the one word that says most about an agent.
func (p *Printer) state(a agents.Agent) (string, lipgloss.Style) {
	switch state := a.State(); {
	case state == "zombie", a.Phase == agents.Failing:
		return string(a.Phase), p.bad
	case a.Phase == agents.Permission, a.Phase == agents.RateLimited, a.Phase == agents.Suspended, a.Phase == agents.Stopped && !a.Done:
		return string(a.Phase), p.warn
	case state == "stalled":
		return state, p.warn
	case state == "completed":
		return state, p.good
	case a.Phase == agents.Busy:
		return state, p.active
	}
	return string(a.Phase), p.faint
}
