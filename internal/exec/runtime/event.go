package runtime

import (
	"encoding/json"
	"time"
)

// Kind is a moment in a session, named as `overstory hook` takes it.
type Kind string

// The moments that hooks report.
const (
	SessionStart       Kind = "session-start"
	UserPromptSubmit   Kind = "user-prompt-submit"
	PreToolUse         Kind = "pre-tool-use"
	PermissionRequest  Kind = "permission-request"
	PostToolUse        Kind = "post-tool-use"
	PostToolUseFailure Kind = "post-tool-use-failure"
	Stop               Kind = "stop"
	StopFailure        Kind = "stop-failure"
	Notification       Kind = "notification"
	PreCompact         Kind = "pre-compact"
	SessionEnd         Kind = "session-end"
)

// StatusLine is no moment, but a CLI asking what to show in its footer.
const StatusLine Kind = "status-line"

// Event is a hook call, in no CLI's own terms.
type Event struct {
	Kind         Kind
	Runtime      string
	Conversation string
	Transcript   string
	Endpoint     string // where Wake reaches this session
	Dir          string // where the agent stands now
	Model        string // when the CLI says
	Subagent     bool   // it comes from a subagent, which should not be handed mail

	Source       string // SessionStart: startup, resume, clear or compact
	Prompt       string // UserPromptSubmit
	Injected     bool   // UserPromptSubmit: a program sent it, not a person
	Tool         Tool   // the tool events
	AskedByRule  bool   // PermissionRequest: the person's settings ask, and not the CLI by itself
	Continued    bool   // Stop: a hook has already prolonged this turn
	LastMessage  string // Stop, StopFailure
	Failure      string // StopFailure: rate_limit, server_error, refusal, ...
	Notification string // Notification: permission_prompt, idle_prompt, ...

	Background []string  // Stop: the commands that still run, and whose end starts a turn
	ResetAt    time.Time // StopFailure: when the provider says that its limit ends
}

// Tool is a tool call. Name is Claude Code's for the same tool, where it has
// one.
type Tool struct {
	ID      string
	Name    string
	Command string   // the shell command that it runs
	Reads   []string // the files that it reads
	Writes  []string // the files that it creates, changes or deletes
	// Question is what it would ask the person in a dialog, with the choices.
	Question string
	Input    json.RawMessage

	BySubagent bool
}

// Decision is the answer to PreToolUse.
type Decision string

// The decisions. The zero Decision leaves the call to the CLI's own rules.
const (
	Allow Decision = "allow"
	Deny  Decision = "deny"
)

// Reply is the answer to an Event. The zero Reply changes nothing.
type Reply struct {
	Context  string   // for the model, and hidden from the person
	Notice   string   // for the person
	Decision Decision // PreToolUse
	Continue bool     // Stop: do not end the turn
	Halt     bool     // end the turn now, with no further model call
	Reason   string   // why, for Deny, Continue and Halt
	Notes    []Note   // for the person
}

// Note is a notice of a known kind. Pi keeps it as a message of that type, and draws its
// details. The other CLIs show its text.
type Note struct {
	Type    string `json:"customType"`
	Text    string `json:"content"`
	Details any    `json:"details"`
}

// The types of Note. pi/render.ts has the details of each.
const (
	NoteFallback    = "omo-fallback-architect:notice"
	NoteTask        = "overstory:task"
	NoteDiagnostics = "overstory:diagnostics"
)

// MaxContext is the most characters of Reply.Context that every CLI hands to
// the model whole.
const MaxContext = 9000
