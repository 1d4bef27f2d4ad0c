package session

import (
	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/base/text"
	"github.com/overstory-go/overstory/internal/core/agentstate"
	"github.com/overstory-go/overstory/internal/core/event"
	"github.com/overstory-go/overstory/internal/exec/runtime"
)

// eventOf returns what the log keeps of a hook call, if anything.
func eventOf(ev runtime.Event, reply runtime.Reply) event.Event {
	tool := event.Event{Level: event.Debug, Tool: ev.Tool.Name, Text: agentstate.DescribeTool(ev.Tool)}
	switch ev.Kind {
	case runtime.SessionStart:
		return event.Event{Kind: event.SessionStart, Level: event.Debug, Text: ev.Source}
	case runtime.UserPromptSubmit:
		return event.Event{Kind: event.TurnStart, Level: event.Debug}
	case runtime.PreToolUse:
		tool.Kind = event.ToolStart
		if reply.Decision == runtime.Deny {
			tool.Kind, tool.Level, tool.Text = event.Denied, event.Warn, tool.Text+": "+reply.Reason
		}
		return tool
	case runtime.PostToolUse, runtime.PostToolUseFailure:
		tool.Kind = event.ToolEnd
		return tool
	case runtime.Stop:
		return event.Event{Kind: event.TurnEnd, Level: event.Debug, Text: text.Summary(ev.LastMessage)}
	case runtime.StopFailure:
		return event.Event{Kind: event.TurnEnd, Level: event.Error, Text: text.Summary(text.Paragraphs(ev.Failure, ev.LastMessage))}
	}
	return event.Event{}
}

// promptEvent returns what the log keeps of an agent's coming to a permission prompt, or
// getting past one, if it has done either.
func promptEvent(before, after agents.Agent) event.Event {
	switch {
	case before.Phase == after.Phase:
	case after.Phase == agents.Permission:
		return event.Event{Kind: event.Prompted, Level: event.Debug, Text: after.Detail}
	case before.Phase == agents.Permission:
		return event.Event{Kind: event.PromptEnded, Level: event.Debug}
	}
	return event.Event{}
}
