package runtime

import (
	"cmp"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/sys/proc"
)

// hookInput is Claude Code's hook JSON. Codex writes the same, and so does our
// extension for Pi.
type hookInput struct {
	SessionID    string          `json:"session_id"`
	Transcript   string          `json:"transcript_path"`
	Dir          string          `json:"cwd"`
	Model        any             `json:"model"`
	Source       string          `json:"source"`
	Prompt       string          `json:"prompt"`
	ToolID       string          `json:"tool_use_id"`
	ToolName     string          `json:"tool_name"`
	ToolInput    json.RawMessage `json:"tool_input"`
	Continued    bool            `json:"stop_hook_active"`
	LastMessage  string          `json:"last_assistant_message"`
	Error        any             `json:"error"`
	Notification string          `json:"notification_type"`
	Suggestions  []any           `json:"permission_suggestions"`
	Subagent     string          `json:"agent_id"`
	Endpoint     string          `json:"endpoint"`  // from our extension alone
	ResetAt      int64           `json:"resets_at"` // so is this, in Unix seconds
	Background   []struct {
		Status, Command, Description string
	} `json:"background_tasks"`
}

// Decode reads what the named runtime, or Claude Code if name is "", gave a
// hook. Even with an error, the event is enough for Encode.
func Decode(name string, kind Kind, stdin []byte, env proc.Env) (Event, error) {
	ev := Event{Kind: kind, Runtime: cmp.Or(name, "claude")}
	if Kinds(ev.Runtime) == nil {
		return ev, fault.New(fault.Usage, "the runtime %q has no hooks", name).Hint("use claude, codex, pi or senpi")
	}
	if all := Kinds("claude"); !slices.Contains(all, kind) {
		return ev, fault.New(fault.Usage, "no hook event is called %q", kind).Hint("use one of %v", all)
	}
	var in hookInput
	err := json.Unmarshal(stdin, &in)
	if err == nil {
		in.describe(&ev)
		ev.Tool, err = decodeTool(in.ToolName, in.ToolInput)
		ev.Tool.ID, ev.Tool.BySubagent = in.ToolID, ev.Subagent
	}
	if err == nil && kind == PreToolUse && in.ToolName == "" {
		err = errors.New("it names no tool")
	}
	if err != nil {
		return ev, fault.New(fault.Invalid, "cannot read the hook's input: %w", err).
			Hint("give it the agent CLI's hook JSON on stdin")
	}
	if ev.Runtime == "claude" {
		ev.Endpoint = env.Get("CLAUDE_CODE_MESSAGING_SOCKET")
		if ev.Failure == FailureLimit {
			ev.ResetAt = claudeReset(ev)
		}
	}
	return ev, nil
}

func (in hookInput) describe(ev *Event) {
	ev.Conversation, ev.Transcript, ev.Endpoint, ev.Dir = in.SessionID, in.Transcript, in.Endpoint, in.Dir
	ev.Model, _ = in.Model.(string)
	ev.Subagent = in.Subagent != ""
	// Claude Code suggests how not to be asked again, unless a rule says to ask.
	ev.AskedByRule = ev.Kind == PermissionRequest && len(in.Suggestions) == 0
	ev.Source, ev.Prompt, ev.Injected = in.Source, in.Prompt, in.Source == "extension" || injected(in.Prompt)
	ev.Continued, ev.LastMessage, ev.Notification = in.Continued, in.LastMessage, in.Notification
	for _, task := range in.Background {
		if task.Status == "running" {
			ev.Background = append(ev.Background, cmp.Or(task.Command, task.Description, "a background task"))
		}
	}
	if ev.Kind == StopFailure {
		ev.Failure, _ = in.Error.(string)
		ev.ResetAt = unixTime(in.ResetAt)
		// Claude Code calls a refusal what it calls any request that the API turns down,
		// but links to the usage policy.
		if ev.Failure == FailureRejected && strings.Contains(ev.LastMessage, "anthropic.com/legal/aup") {
			ev.Failure = FailureRefusal
		}
		if ev.Failure == "unknown" { // as are most requests that the API turns down
			ev.Failure = cmp.Or(failureOfStatus(statusIn(`API Error: (\d+)`, ev.LastMessage)), ev.Failure)
		}
	}
}

// injected reports whether a prompt is ours, or Claude Code's own notice about
// something that ran in the background.
func injected(prompt string) bool {
	prompt = strings.TrimSpace(prompt)
	return strings.HasPrefix(prompt, Mark) || strings.HasPrefix(prompt, "<task-notification>")
}

// toolInput is the fields of a call that say what it touches.
type toolInput struct {
	Command  string `json:"command"`
	File     string `json:"file_path"`
	Notebook string `json:"notebook_path"`
	Path     string `json:"path"`
}

func decodeTool(name string, input json.RawMessage) (Tool, error) {
	tool := Tool{Name: name, Input: input}
	var in toolInput
	var err error
	if input != nil {
		err = json.Unmarshal(input, &in)
	}
	var files []string
	if file := cmp.Or(in.File, in.Notebook, in.Path); file != "" {
		files = []string{file}
	}
	switch name {
	case "Bash", "PowerShell", "Monitor":
		tool.Command, tool.Writes = in.Command, patchedByCommand(in.Command)
	case "apply_patch":
		tool.Name, tool.Writes = "Edit", patchedFiles(in.Command)
	case "Write", "Edit", "MultiEdit", "NotebookEdit":
		tool.Writes = files
	case "Read", "Grep", "Glob":
		tool.Reads = files
	default:
		if AsksPerson(name) {
			tool.Question = questionsOf(input)
		}
		return tool, nil // another tool may use these names for anything
	}
	return tool, err
}

// AsksPerson reports whether the named tool of any CLI puts a question to the person.
func AsksPerson(tool string) bool {
	switch tool {
	case "AskUserQuestion", "request_user_input", "request_user_input_async", "send_message_to_user_async", "send_user_message_async", "question", "ask_user":
		return true
	}
	return false
}

// questionsOf writes out the questions of a dialog, or else its input as it is.
func questionsOf(input json.RawMessage) string {
	var in struct {
		Questions []struct {
			Question string
			Options  []struct{ Label, Description string }
		}
	}
	_ = json.Unmarshal(input, &in)
	var lines []string
	for _, q := range in.Questions {
		lines = append(lines, q.Question)
		for _, option := range q.Options {
			lines = append(lines, strings.TrimSuffix("- "+option.Label+": "+option.Description, ": "))
		}
	}
	return cmp.Or(strings.TrimSpace(strings.Join(lines, "\n")), string(input))
}
