package runtime

import (
	"fmt"
	"strings"

	"github.com/overstory-go/overstory/internal/sys/proc"
)

// Hooks is the "hooks" object of Claude Code's settings and of Codex's
// hooks.json, by the CLI's name for each event.
type Hooks map[string][]HookGroup

// HookGroup is the commands that one event runs.
type HookGroup struct {
	Hooks []Hook `json:"hooks"`
}

// Hook is one command.
type Hook struct {
	Type    string `json:"type"`
	Command string `json:"command"`
	Timeout int    `json:"timeout"` // seconds
	// OnFailure is "block" to refuse a call whose hook times out or cannot be run.
	OnFailure string `json:"onFailure,omitempty"`
	// Rewake runs the command in the background, and starts a turn with its
	// stderr if it exits with 2.
	Rewake bool `json:"asyncRewake,omitempty"`
}

// Kinds returns the moments that the named runtime reports.
func Kinds(name string) []Kind {
	common := []Kind{SessionStart, UserPromptSubmit, PreToolUse, PostToolUse, Stop, PreCompact, SessionEnd}
	switch name {
	case "claude":
		return append(common, PostToolUseFailure, StopFailure, PermissionRequest, Notification)
	case "codex":
		return append(common, PermissionRequest)
	case "pi", "senpi":
		return append(common, PostToolUseFailure, StopFailure)
	}
	return nil
}

// Unheeded reports whether k is one of Claude Code's other moments, on which
// nothing of ours depends.
func (k Kind) Unheeded() bool {
	switch k {
	case "subagent-start", "subagent-stop", "post-compact", "teammate-idle", "task-completed", "setup", "config-change":
		return true
	}
	return false
}

// HookSettings returns the hooks through which a person's own session of
// "claude" or "codex" calls exe. If exe fails, the session carries on. Our
// agents load the person's hooks beside their own, so there these do nothing.
func HookSettings(name, exe string) Hooks {
	return hookSettings(name, unlessAgent+proc.Quote(exe), false)
}

// unlessAgent begins a command that does nothing in one of our agents.
const unlessAgent = `[ -n "$` + exeVariable + `" ] || `

const statusLineArgs = " hook " + string(StatusLine)

// ClaudeStatusLine returns the statusLine setting that has exe write a person's footer. Claude Code
// runs it after each message, but tasks also end while the session is idle.
func ClaudeStatusLine(exe string) map[string]any {
	return map[string]any{"type": "command", "command": unlessAgent + proc.Quote(exe) + statusLineArgs, "refreshInterval": 5}
}

// IsClaudeStatusLine reports whether ClaudeStatusLine has written a command, for any exe.
func IsClaudeStatusLine(command string) bool {
	return strings.HasPrefix(command, unlessAgent) && strings.HasSuffix(command, statusLineArgs)
}

// hookSettings decides what a failure of exe, a shell word, means. Status 2
// blocks, and any other is only reported; a Go program that panics exits with 2.
func hookSettings(name, exe string, guarded bool) Hooks {
	hooks := Hooks{}
	for _, kind := range Kinds(name) {
		onFailure, timeout := "exit 1", 120
		switch {
		case guarded && kind == PreToolUse:
			onFailure = "{ echo 'the overstory guard failed, so the call is refused' >&2; exit 2; }"
		case kind == SessionEnd:
			timeout = 3 // the most that Codex allows
		}
		command := fmt.Sprintf("%s hook %s --runtime %s || %s", exe, kind, name, onFailure)
		hooks[kind.Name()] = []HookGroup{{[]Hook{{Type: "command", Command: command, Timeout: timeout}}}}
	}
	return hooks
}

// Name returns what the CLIs call k: PreToolUse for pre-tool-use.
func (k Kind) Name() string {
	var name strings.Builder
	for word := range strings.FieldsFuncSeq(string(k), func(r rune) bool { return r == '-' }) {
		name.WriteString(strings.ToUpper(word[:1]) + word[1:])
	}
	return name.String()
}
