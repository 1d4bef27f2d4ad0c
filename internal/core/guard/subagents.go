package guard

import (
	"encoding/json"
	"strings"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/exec/runtime"
)

// Claude Code's subagents pass the same hooks as their agent, and their calls are in its
// record. So it may have some, to read. Those of other CLIs would go unseen.

// checkSubagentStart judges the call with which Claude Code starts one.
func (s *shell) checkSubagentStart(tool runtime.Tool) {
	var in struct {
		Type      string `json:"subagent_type"`
		Isolation string
	}
	_ = json.Unmarshal(tool.Input, &in) // it then has no type
	if in.Isolation != "" {
		s.deny("leave isolation out", "overstory makes and removes the worktrees")
	}
	if !oneOf(in.Type, "Explore Plan") {
		s.deny("to search, set subagent_type to Explore; otherwise "+slingInstead, "a subagent may only read")
	}
}

// checkSubagentCall judges a subagent's call as one of a role that writes nothing. Nor
// may it act in its agent's name, as by reading the mail or closing the task.
func (p Policy) checkSubagentCall(tool runtime.Tool, cwd string) error {
	p.Writes, p.HideLog = WritesNothing, nil
	s := newShell(&verdict{Policy: p}, cwd)
	s.tool(tool)
	if s.denial == nil && !s.callsOverstory && tool.Name != "Agent" && !strings.HasPrefix(tool.Name, "mcp__") {
		return nil
	}
	return fault.New(fault.Forbidden, "a subagent may only read and search, and this call goes beyond that or beyond the project's rules").
		Hint("say in your answer what should be done, and leave it to the agent that started you")
}

// isCodexTeamTool reports whether a tool is one with which Codex starts or drives
// other sessions. Its hooks give a namespace and a name as one word.
func isCodexTeamTool(name string) bool {
	return strings.HasPrefix(name, "collaboration") || strings.HasPrefix(name, "mcp__codex_tui")
}
