package runtime

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// Permit answers in place of the person whom Claude Code would ask about a call
// that the guard has allowed. It says yes only where a task could not be done
// otherwise: to handing work in, and to the edit of a file such as .npmrc, which
// Claude Code itself finds delicate. Whatever else the person wants to be asked
// about is refused.
func Permit(ev Event) Reply {
	const instead = "; do without it, or ask the owner with: overstory mail send --to orchestrator --type question --subject SUBJECT --body BODY"
	edits := ev.Tool.Command == "" && len(ev.Tool.Writes) > 0
	switch {
	case handsWorkIn(ev.Tool.Command):
		return Reply{Decision: Allow}
	case ev.AskedByRule:
		return Reply{Decision: Deny, Reason: "The owner's Claude Code settings ask before this call (permissions.ask), and nobody is here to answer. " +
			"git add, git commit and overstory do run, in a command that holds nothing else" + instead}
	case edits && !slices.ContainsFunc(ev.Tool.Writes, configuresClaude):
		return Reply{Decision: Allow}
	}
	return Reply{Decision: Deny, Reason: "This call needs a person's approval here, by a check of Claude Code's own, and nobody is here to give it. " +
		"Outside .claude/, the Write and Edit tools can change any of your files" + instead}
}

func configuresClaude(file string) bool {
	return slices.ContainsFunc(strings.Split(strings.ToLower(file), "/"), func(name string) bool {
		return name == ".claude" || name == ".claude.json" || name == ".mcp.json" || name == ".git"
	})
}

// handsWorkIn reports whether a command does nothing but commit and call overstory.
func handsWorkIn(command string) bool {
	script, err := syntax.NewParser().Parse(strings.NewReader(command), "")
	if err != nil {
		return false
	}
	found := false
	for node := range syntax.Preorder(script) {
		switch node := node.(type) {
		case *syntax.Redirect:
			if !slices.Contains([]syntax.RedirOperator{syntax.Hdoc, syntax.DashHdoc, syntax.DplOut}, node.Op) {
				return false
			}
		case *syntax.CallExpr:
			words := make([]string, max(2, len(node.Args)))
			for i, arg := range node.Args {
				words[i] = arg.Lit()
			}
			switch {
			case len(node.Assigns) > 0:
				return false
			case words[0] == "git" && (words[1] == "add" || words[1] == "commit"), words[0] == "overstory", words[0] == "ov":
				found = true
			case words[0] == "cd", words[0] == "cat" && len(node.Args) == 1: // a message comes through cat
			default:
				return false
			}
		}
	}
	return found
}
