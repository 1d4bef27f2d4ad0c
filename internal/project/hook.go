package project

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/core/event"
	"github.com/overstory-go/overstory/internal/exec/runtime"
	"github.com/overstory-go/overstory/mail"
)

// Hook handles a hook call of the calling agent: it records where the agent
// stands, judges its tool call, and hands it its mail. reply is what others have
// to say to it already.
//
// respond is called at most once, and the mail counts as delivered only if it
// succeeds.
func (p *Project) Hook(ctx context.Context, ev runtime.Event, reply runtime.Reply, respond func(runtime.Reply) error) error {
	a, err := p.Agents.Get(ctx, p.Caller.Name)
	if err != nil {
		return err
	}
	a.Transcript = cmp.Or(ev.Transcript, a.Transcript)
	if halted, err := p.halt(ctx, a, ev, reply, respond); halted || err != nil {
		return err
	}
	switch ev.Kind {
	case runtime.PreToolUse:
		if reply.Decision != runtime.Deny && !a.Remote() { // whose files only its node can see
			reply.Decision = runtime.Allow
			if err := p.guard(ctx, a, ev); err != nil {
				reply.Decision, reply.Reason = runtime.Deny, err.Error()
			}
		}
	case runtime.SessionStart:
		if ev.Source == "compact" || ev.Source == "clear" {
			_ = p.checkpoint(ctx, a) // the last will do otherwise
			reply.Context = join(reply.Context, p.recap(a))
		}
	}

	// This comes first, or the loop could see it idle and unfinished in between.
	var unanswered error
	if ev.Kind == runtime.Stop && !reply.Continue {
		unanswered = p.answered(ctx, a, ev.LastMessage)
	}

	// The agent is on record as idle before its mailbox is looked into, so mail
	// that comes in between is either found here or makes the loop wake it.
	if a, err = p.observe(ctx, ev, reply); err != nil {
		return err
	}
	switch ev.Kind {
	case runtime.Stop:
		err = p.noteProgress(ctx, a, ev.LastMessage)
	case runtime.PreCompact:
		err = p.checkpoint(ctx, a)
	}
	return errors.Join(p.deliver(ctx, a, ev, reply, respond), p.meter(ctx, a), err, unanswered)
}

// wakeLine is the prompt that makes an idle agent's hook hand it its mail.
const wakeLine = runtime.Mark + " You have mail."

// halt ends the turn where another model call would be over a budget or for
// nothing, and reports whether it did.
func (p *Project) halt(ctx context.Context, a agents.Agent, ev runtime.Event, reply runtime.Reply, respond func(runtime.Reply) error) (bool, error) {
	switch ev.Kind {
	case runtime.UserPromptSubmit:
		// A wake is repeated until it is taken, and a CLI may queue the repeats.
		if ev.Injected && a.Phase == agents.Idle && strings.Contains(ev.Prompt, wakeLine) {
			if unread, err := p.Mail.List(ctx, mail.Filter{To: a.Name, Unread: true, Limit: 1}); err == nil && len(unread) == 0 {
				return true, respond(runtime.Reply{Halt: true, Reason: "That mail has been read already."})
			}
		}
	case runtime.PreToolUse, runtime.PostToolUse, runtime.PostToolUseFailure:
	default:
		if !reply.Continue {
			return false, nil
		}
	}
	return p.haltAtBudget(ctx, a, ev, respond)
}

// deliver responds, with the agent's unread mail if the model reads this reply.
func (p *Project) deliver(ctx context.Context, a agents.Agent, ev runtime.Event, reply runtime.Reply, respond func(runtime.Reply) error) error {
	if ev.Subagent || !slices.Contains([]runtime.Kind{runtime.UserPromptSubmit, runtime.PostToolUse, runtime.PostToolUseFailure}, ev.Kind) {
		return respond(reply)
	}
	return p.respondWithMail(ctx, a.Name, runtime.MaxContext-len(reply.Context)-2, func(text string) error {
		if text != "" {
			reply.Context = join(reply.Context, text)
		}
		return respond(reply)
	})
}

// respondWithMail calls respond once, with as much of an inbox's unread mail as
// fits into room bytes, or with "". That mail is read only if respond succeeds.
func (p *Project) respondWithMail(ctx context.Context, inbox string, room int, respond func(text string) error) error {
	responded := false
	err := p.takeMail(ctx, inbox, func(messages []mail.Message) (int, error) {
		text, taken := mail.Render(messages, max(room, 1))
		responded = true
		if err := respond(text); err != nil {
			return 0, err
		}
		return taken, nil
	})
	if !responded {
		err = errors.Join(err, respond(""))
	}
	return err
}

// observe records what a hook call says of the agent.
func (p *Project) observe(ctx context.Context, ev runtime.Event, reply runtime.Reply) (a agents.Agent, err error) {
	err = p.db.Write(ctx, func(ctx context.Context) error {
		if a, err = p.Agents.Update(ctx, p.Caller.Name, func(a *agents.Agent) error {
			if !a.Running() {
				return nil // it is being stopped
			}
			a.Conversation, a.Transcript = cmp.Or(ev.Conversation, a.Conversation), cmp.Or(ev.Transcript, a.Transcript)
			a.Endpoint = cmp.Or(ev.Endpoint, a.Endpoint)
			if phase, detail := phaseAfter(ev, reply); phase != "" {
				a.Enter(phase, detail, p.Now())
			}
			switch {
			case ev.Kind == runtime.PreToolUse, ev.Kind == runtime.PostToolUse, ev.Kind == runtime.PostToolUseFailure:
				a.ActiveAt = p.Now()
			case ev.Kind == runtime.UserPromptSubmit && !ev.Injected:
				a.Reminders = 0 // a person is steering it
			}
			return nil
		}); err != nil {
			return err
		}
		if e := eventOf(ev, reply); e.Kind != "" {
			return p.record(ctx, a, e)
		}
		return nil
	})
	return a, err
}

// phaseAfter returns the phase that a hook call leaves an agent in, or "" if it
// says nothing of that.
func phaseAfter(ev runtime.Event, reply runtime.Reply) (phase agents.Phase, detail string) {
	switch ev.Kind {
	case runtime.SessionStart:
		return map[string]agents.Phase{"": agents.Busy, "startup": agents.Busy, "resume": agents.Busy, "clear": agents.Idle}[ev.Source], ""
	case runtime.PreToolUse:
		return agents.Busy, describe(ev.Tool)
	case runtime.UserPromptSubmit, runtime.PostToolUse, runtime.PostToolUseFailure:
		return agents.Busy, ""
	case runtime.PermissionRequest:
		return agents.Permission, describe(ev.Tool)
	case runtime.Notification:
		// An interrupted turn fires no hook, and shows only here.
		return map[string]agents.Phase{"permission_prompt": agents.Permission, "idle_prompt": agents.Idle}[ev.Notification], ""
	case runtime.Stop:
		if !reply.Continue {
			return agents.Idle, ""
		}
	case runtime.StopFailure:
		if ev.Failure == "rate_limit" {
			return agents.RateLimited, ev.Failure
		}
		return agents.Failing, summary(join(ev.Failure, ev.LastMessage))
	}
	return "", ""
}

// eventOf returns what the log keeps of a hook call, if anything.
func eventOf(ev runtime.Event, reply runtime.Reply) event.Event {
	tool := event.Event{Level: event.Debug, Tool: ev.Tool.Name, Text: describe(ev.Tool)}
	switch ev.Kind {
	case runtime.SessionStart:
		return event.Event{Kind: event.SessionStart, Level: event.Debug, Text: ev.Source}
	case runtime.UserPromptSubmit:
		return event.Event{Kind: event.TurnStart, Level: event.Debug}
	case runtime.PreToolUse:
		if tool.Kind = event.ToolStart; reply.Decision == runtime.Deny {
			tool.Kind, tool.Level, tool.Text = event.Denied, event.Warn, tool.Text+": "+reply.Reason
		}
		return tool
	case runtime.PostToolUse, runtime.PostToolUseFailure:
		tool.Kind = event.ToolEnd
		return tool
	case runtime.Stop:
		return event.Event{Kind: event.TurnEnd, Level: event.Debug, Text: summary(ev.LastMessage)}
	case runtime.StopFailure:
		return event.Event{Kind: event.TurnEnd, Level: event.Error, Text: summary(join(ev.Failure, ev.LastMessage))}
	}
	return event.Event{}
}

// describe says in a line what a tool call does.
func describe(tool runtime.Tool) string {
	return summary(tool.Name + " " + cmp.Or(tool.Command, strings.Join(tool.Writes, " "), strings.Join(tool.Reads, " ")))
}
