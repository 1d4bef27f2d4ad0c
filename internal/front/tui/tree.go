package tui

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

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
		rest[s.StateOf(a)]++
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
	case state == "zombie", state == "stalled", a.Phase == agents.Permission, a.Phase == agents.Failing, a.Refusal != "":
		return 1
	case status.OwnState(a) != status.AgentCompleted:
		return 2
	}
	return 3
}

func (p *Printer) agentCells(s status.Snapshot, t twig) []string {
	since := t.StartedAt
	if !t.Running() {
		since = t.PhaseAt
	}
	doing := line(s.Doing(t.Agent))
	if t.Refusal != "" && strings.HasSuffix(doing, line(t.Refusal)) {
		doing = p.warn.Render(doing)
	}
	if t.Node != "" && t.Running() {
		doing = p.faint.Render("@"+cut(t.Node, 16)) + " " + doing
	}
	return []string{
		p.faint.Render(t.lines) + cut(t.Name, 24), p.state(t.Agent, s.StateOf(t.Agent)), cut(s.Tag(t.Task), 20),
		p.faint.Render(Age(s.At.Sub(since))), doing,
	}
}

// state draws the word for an agent's state.
func (p *Printer) state(a agents.Agent, word string) string {
	switch word {
	case status.AgentCompleted:
		return p.good.Render(word)
	case "working", status.AgentLanding:
		return p.active.Render(word)
	case status.AgentInReview, "stalled", string(agents.Permission), string(agents.RateLimited), string(agents.Suspended), string(agents.Stopped):
		return p.warn.Render(word)
	}
	if a.State() == "zombie" || a.Phase == agents.Failing {
		return p.bad.Render(word)
	}
	return p.faint.Render(word)
}
