package runtime

import (
	"cmp"
	"encoding/json"
	"strings"
)

// hookOutput is the JSON that Claude Code, Codex and our extension for Pi take
// from a hook.
type hookOutput struct {
	Continue   *bool          `json:"continue,omitempty"`
	StopReason string         `json:"stopReason,omitempty"`
	Notice     string         `json:"systemMessage,omitempty"`
	Decision   string         `json:"decision,omitempty"`
	Reason     string         `json:"reason,omitempty"`
	Specific   specificOutput `json:"hookSpecificOutput,omitzero"`
	Notes      *[]Note        `json:"notes,omitempty"` // for our extension alone
}

type specificOutput struct {
	Event      string   `json:"hookEventName"`
	Context    string   `json:"additionalContext,omitempty"`
	Permission Decision `json:"permissionDecision,omitempty"`
	Reason     string   `json:"permissionDecisionReason,omitempty"`
	Dialog     verdict  `json:"decision,omitzero"`
}

type verdict struct {
	Behavior Decision `json:"behavior"`
	Message  string   `json:"message,omitempty"`
}

// Encode returns what a hook prints to answer ev, before it exits with 0. What
// an event cannot carry is left out: Context reaches the model from
// SessionStart, UserPromptSubmit, the tool events, and a Stop that continues.
func Encode(ev Event, reply Reply) []byte {
	out := hookOutput{Notice: reply.Notice}
	if len(reply.Notes) > 0 && (ev.Runtime == "pi" || ev.Runtime == "senpi") {
		out.Notes = &reply.Notes
	} else {
		for _, note := range reply.Notes {
			out.Notice = strings.TrimSpace(out.Notice + "\noverstory: " + note.Text)
		}
	}
	if reply.Halt {
		reply.Decision, reply.Continue = Deny, false
		out.Continue, out.StopReason = new(false), reply.Reason
	}
	switch ev.Kind {
	case SessionStart, UserPromptSubmit, PostToolUse, PostToolUseFailure:
		out.Specific.Context = reply.Context
	case PreToolUse:
		out.Specific = specificOutput{Context: reply.Context, Permission: reply.Decision}
		if reply.Decision == Deny {
			out.Specific.Reason = cmp.Or(reply.Reason, "overstory refused this call")
		}
	case PermissionRequest:
		if reply.Decision != "" {
			out.Specific.Dialog = verdict{reply.Decision, reply.Reason}
		}
	case Stop:
		if reply.Continue {
			out.Decision = "block"
			out.Reason = cmp.Or(strings.TrimSpace(reply.Reason+"\n\n"+reply.Context), "Carry on.")
		}
	}
	if ev.Runtime == "codex" && ev.Kind == PreToolUse {
		// Codex takes either for a failed hook, and then runs the tool.
		out.Continue, out.StopReason = nil, ""
		if reply.Decision == Allow {
			out.Specific.Permission = ""
		}
	}
	if out.Specific != (specificOutput{}) {
		out.Specific.Event = ev.Kind.Name()
	}
	if out == (hookOutput{}) {
		return nil
	}
	data, _ := json.Marshal(out) // plain values cannot fail
	return append(data, '\n')
}
