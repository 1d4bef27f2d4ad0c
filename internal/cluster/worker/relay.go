package worker

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"time"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/exec/runtime"
	"github.com/overstory-go/overstory/internal/exec/wire"
	"github.com/overstory-go/overstory/internal/sys/proc"
)

// This file passes the agent's commands and hook calls on to the hub.

// OnWaiting has tell called once in each call that finds the hub out of reach.
func (w *Worker) OnWaiting(tell func(error)) { w.hub.Waiting = tell }

// Command runs a command on the hub, and returns its exit status. It waits for a
// hub that is out of reach.
func (w *Worker) Command(ctx context.Context, c wire.Command, stdout, stderr io.Writer) (int, error) {
	c.Body = []byte(proc.Redact(string(c.Body))) // the hub does not know this node's secrets
	for i, arg := range c.Args {
		c.Args[i] = proc.Redact(arg)
	}
	outcome, err := wire.Run.Call(ctx, w.hub, c)
	if err != nil {
		return 0, err
	}
	_, _ = io.WriteString(stderr, w.localize(string(outcome.Stderr)))
	if _, err := io.WriteString(stdout, w.localize(string(outcome.Stdout))); err != nil {
		return 0, err
	}
	return outcome.Status, w.confirmMail(ctx, outcome.Handed)
}

func (w *Worker) confirmMail(ctx context.Context, mail wire.Handed) (err error) {
	if len(mail) > 0 {
		_, err = wire.Confirm.Call(ctx, w.hub, mail)
	}
	return err
}

const (
	// hookLimit is how long a hook may take. An agent CLI gives up after two minutes.
	hookLimit = 100 * time.Second
	// hookTimeout is how long a hook tries the hub before it does without.
	hookTimeout = 3 * time.Second
)

// session is what the agent's hooks have said of its conversation.
type session struct{ Conversation, Transcript, Endpoint string }

// Hook answers a hook call of the agent. reply is what others have to say to it
// already.
//
// A tool call is judged here, where its files are. While the hub is out of reach
// the agent works on under the last rules, unless it is under a budget.
func (w *Worker) Hook(ctx context.Context, ev runtime.Event, reply runtime.Reply, respond func(runtime.Reply) error) error {
	ctx, cancel := context.WithTimeout(ctx, hookLimit)
	defer cancel()
	if err := w.saveSession(ev); err != nil {
		return err
	}
	var rules wire.Rules
	if err := w.readState(rulesFile, &rules); err != nil {
		return err
	}
	timeout := hookTimeout
	if rules.Budgeted {
		timeout = hookLimit / 2
	}
	asking, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	fresh, err := w.refreshRules(asking)
	if err == nil {
		rules = fresh
	}
	call := forHub(ev, w.guardToolCall(ctx, ev, reply, rules))

	answered := false
	if err == nil {
		if rules.Budgeted {
			runtime.AwaitUsage(ev)
		}
		err = w.withLock(ctx, "hook-"+w.name, func() error {
			_ = os.Remove(w.path(missedFile)) // this call is newer
			return w.relay(ctx, call, func(reply runtime.Reply) error {
				answered = true
				return respond(reply)
			})
		})
	}
	switch {
	case answered:
		return err
	case fault.CodeOf(err) == wire.CodeRevoked:
		return respond(runtime.Reply{Halt: true, Reason: "overstory has ended this attempt."})
	case rules.Budgeted && (ev.Tool.Name != "" || ev.Kind == runtime.UserPromptSubmit):
		// A turn that is halted reports no end, so the hub is told of one when it is back.
		call = wire.HookCall{Event: runtime.Event{Kind: runtime.Stop, Runtime: ev.Runtime, Conversation: ev.Conversation}, Halted: true}
		reply = runtime.Reply{Halt: true, Reason: "overstory cannot count what this agent spends, so it waits for the hub."}
	default:
		reply = call.Reply
		reply.Continue = reply.Continue && !rules.Budgeted
		call.Reply = reply
	}
	return errors.Join(err, w.writeState(missedFile, call), respond(reply))
}

// forHub leaves out of a hook call the tool's input, which may be a whole file, and
// this node's secrets.
func forHub(ev runtime.Event, reply runtime.Reply) wire.HookCall {
	ev.Tool.Input = nil
	for _, text := range []*string{&ev.Prompt, &ev.Tool.Command, &ev.Tool.Question, &ev.LastMessage, &reply.Reason} {
		*text = proc.Redact(*text)
	}
	for i, command := range ev.Background {
		ev.Background[i] = proc.Redact(command)
	}
	return wire.HookCall{Event: ev, Reply: reply}
}

func (w *Worker) saveSession(ev runtime.Event) error {
	_, a := w.Site()
	return w.writeState(sessionFile, session{cmp.Or(ev.Conversation, a.Conversation), cmp.Or(ev.Transcript, a.Transcript), cmp.Or(ev.Endpoint, a.Endpoint)})
}

// guardToolCall allows or denies a tool call.
func (w *Worker) guardToolCall(ctx context.Context, ev runtime.Event, reply runtime.Reply, rules wire.Rules) runtime.Reply {
	if ev.Kind != runtime.PreToolUse || reply.Decision == runtime.Deny {
		return reply
	}
	policy := rules.Policy
	policy.Worktree, policy.Root, policy.State, policy.Home = w.post.Agent.Worktree, w.clone.Root, w.clone.State, w.env.Get("HOME")
	policy.HideLog = func(rel string) bool {
		placed, _ := w.trees().Place(ctx, policy.Worktree, rel, nil) // the guard then denies it
		return placed
	}
	if rules.Refusal != "" || policy.Role == "" {
		reply.Decision, reply.Reason = runtime.Deny, cmp.Or(rules.Refusal, "overstory has no rules for this agent, so the call is denied")
	} else if err := policy.Check(ev.Tool, ev.Dir); err != nil {
		reply.Decision, reply.Reason = runtime.Deny, err.Error()
	} else {
		reply.Decision = runtime.Allow
	}
	return reply
}

// relay has the hub answer a hook call, with the spend so far and, at a
// checkpoint, the work. Call it under the hook lock, so that the hub gets the calls
// in order and hands out no message twice.
func (w *Worker) relay(ctx context.Context, call wire.HookCall, respond func(runtime.Reply) error) error {
	var unpushed error
	if kind := call.Event.Kind; kind == runtime.Stop || kind == runtime.PreCompact {
		unpushed = w.Push(ctx) // the hub is to know that the turn is over all the same
	}
	if err := w.sendReport(ctx, wire.Report{}); err != nil {
		return err
	}
	answer, err := wire.Hook.Call(ctx, w.hub, call)
	if err != nil {
		return err
	}
	if respond == nil {
		return nil // nobody is there to be handed mail, so that stays unread
	}
	answer.Reply.Context = w.localize(answer.Reply.Context)
	if err := respond(answer.Reply); err != nil {
		return err
	}
	return errors.Join(w.confirmMail(ctx, answer.Handed), unpushed)
}

// resendMissedHook tells the hub of the last hook call, if it missed that. It would
// otherwise take an agent whose turn has ended to be busy, and never wake it.
func (w *Worker) resendMissedHook(ctx context.Context) error {
	return w.withLock(ctx, "hook-"+w.name, func() error {
		// It is taken away first, since a hook may leave a newer one at any time.
		var missed wire.HookCall
		if os.Rename(w.path(missedFile), w.path(missedFile+".taken")) != nil {
			return nil
		}
		if err := w.readState(missedFile+".taken", &missed); err != nil {
			return err
		}
		err := w.relay(ctx, missed, nil)
		if err != nil {
			_ = os.Link(w.path(missedFile+".taken"), w.path(missedFile)) // unless there is a newer one
		}
		return errors.Join(err, os.Remove(w.path(missedFile+".taken")))
	})
}

// reportFailure stands in for the hook that the agent's CLI does not fire when a turn
// fails. It leaves out a failure up to the given time, and returns that of the latest.
func (w *Worker) reportFailure(ctx context.Context, reported time.Time) time.Time {
	_, a := w.Site()
	failure, at := runtime.UnreportedFailure(a.Runtime, a.Transcript)
	if !at.After(reported) {
		return reported
	}
	if w.withLock(ctx, "hook-"+w.name, func() error { return w.relay(ctx, forHub(failure, runtime.Reply{}), nil) }) != nil {
		return reported
	}
	return at
}

// sendReport sends news, with the model calls that the hub has not had. Without either
// it sends nothing.
func (w *Worker) sendReport(ctx context.Context, news wire.Report) error {
	here, a := w.Site()
	rt, err := runtime.Configured(here.Config, a.Runtime)
	if err != nil {
		return err
	}
	var cursor string
	_ = w.readState(cursorFile, &cursor) // reading again is safe, since calls have ids
	if news.Usage, cursor, err = rt.Usage(here.Session(a), cursor); err != nil {
		return err
	}
	if news.Exit == nil && news.Output == nil && len(news.Usage) == 0 {
		return nil
	}
	if _, err := wire.Tell.Call(ctx, w.hub, news); err != nil {
		return err
	}
	return w.writeState(cursorFile, cursor)
}
