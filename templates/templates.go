// Package templates holds the words that agents are given: the definition of
// each built-in role, and the overlay that tells one agent its assignment.
//
// The text is embedded, and nothing is read until it is asked for. Only this
// package's own placeholders are ever replaced, so a project's prompt or a
// task's description may hold any braces that it likes.
package templates

import (
	"cmp"
	"embed"
	"strings"
)

//go:embed roles/*.md
var definitions embed.FS

// Roles returns the names of the built-in roles of a team, those that spawn
// first. Role also knows planner and subagent, which the program starts itself.
func Roles() []string {
	return []string{"coordinator", "supervisor", "lead", "scout", "builder", "reviewer", "merger", "monitor"}
}

// Role returns the definition of a built-in role: a prompt in markdown, under
// YAML front matter that says what the role writes, which roles it spawns and
// whether it outlives its task. A project changes a role by copying this to
// .overstory/agent-defs/NAME.md.
func Role(name string) (definition string, ok bool) {
	data, err := definitions.ReadFile("roles/" + name + ".md")
	return string(data), err == nil
}

// Vars is what differs between projects and between agents in a prompt. The zero
// value is a project that uses the built-in board and no mulch.
type Vars struct {
	Task   string // {{TASK}}, the id of the agent's own
	Parent string // {{PARENT}}, whom it asks; "" is the owner
	Target string // {{TARGET}}, the branch that it lands on
	// Queue says that the merge queue has started it, for one turn. That keeps the
	// passages between {{#QUEUE}} and {{/QUEUE}}, and drops those between {{#TEAM}}
	// and {{/TEAM}}.
	Queue bool

	TrackerCLI  string // {{TRACKER_CLI}}, such as bd
	TrackerName string // {{TRACKER_NAME}}, such as beads
	// TrackerCreate is {{TRACKER_CREATE}}, the command that a new task's title
	// follows. It defaults to TrackerCLI and "create".
	TrackerCreate string
	// Mulch keeps the passages between {{#MULCH}} and {{/MULCH}}.
	Mulch bool
}

// Prompt fills in the body of a role's definition.
func Prompt(body string, vars Vars) string {
	cli := cmp.Or(vars.TrackerCLI, "overstory task")
	body = passages(passages(body, "QUEUE", vars.Queue), "TEAM", !vars.Queue)
	return strings.NewReplacer(
		"{{TASK}}", cmp.Or(vars.Task, "ID"),
		"{{PARENT}}", cmp.Or(vars.Parent, "orchestrator"),
		"{{TARGET}}", cmp.Or(vars.Target, "TARGET"),
		"{{TRACKER_CLI}}", cli,
		"{{TRACKER_NAME}}", cmp.Or(vars.TrackerName, vars.TrackerCLI, "the board"),
		"{{TRACKER_CREATE}}", cmp.Or(vars.TrackerCreate, cli+" create"),
	).Replace(passages(body, "MULCH", vars.Mulch))
}

// passages keeps or drops what lies between {{#name}} and {{/name}}. A marker
// that has a line to itself takes the line with it, and one without its
// partner is left as text.
func passages(text, name string, keep bool) string {
	var out strings.Builder
	for {
		before, rest, opened := cutMarker(text, "{{#"+name+"}}")
		inside, after, closed := cutMarker(rest, "{{/"+name+"}}")
		if !opened || !closed {
			return out.String() + text
		}
		out.WriteString(before)
		if keep {
			out.WriteString(inside)
		}
		text = after
	}
}

func cutMarker(text, marker string) (before, after string, found bool) {
	before, after, found = strings.Cut(text, marker)
	if before == "" || strings.HasSuffix(before, "\n") {
		after = strings.TrimPrefix(strings.TrimPrefix(after, "\r"), "\n")
	}
	return before, after, found
}
