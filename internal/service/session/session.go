// Package session takes in what an agent's hooks and its pane report: it records
// where the agent stands, judges its tool calls, hands it its mail, and settles
// what the exit of its program means.
package session

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/base/text"
	"github.com/overstory-go/overstory/internal/core/access"
	"github.com/overstory-go/overstory/internal/core/agentstate"
	"github.com/overstory-go/overstory/internal/core/event"
	"github.com/overstory-go/overstory/internal/core/lifecycle"
	"github.com/overstory-go/overstory/internal/exec/runtime"
	"github.com/overstory-go/overstory/internal/service/budget"
	"github.com/overstory-go/overstory/internal/service/delegation"
	"github.com/overstory-go/overstory/internal/service/groups"
	"github.com/overstory-go/overstory/internal/service/landing"
	"github.com/overstory-go/overstory/internal/service/messaging"
	"github.com/overstory-go/overstory/internal/service/outages"
	"github.com/overstory-go/overstory/internal/service/team"
	"github.com/overstory-go/overstory/internal/sys/config"
	"github.com/overstory-go/overstory/internal/sys/layout"
	"github.com/overstory-go/overstory/internal/sys/sqlite"
	"github.com/overstory-go/overstory/mail"
	"github.com/overstory-go/overstory/sling"
)

// Service is the sessions of one project's agents.
type Service struct {
	Layout layout.Layout
	Config config.Config

	DB          *sqlite.DB
	Agents      *agents.Registry
	State       agentstate.Recorder
	Mail        *mail.Store
	Slinger     *sling.Slinger
	Lifecycle   *lifecycle.Lifecycle
	Budget      *budget.Service
	Team        *team.Service
	Guard       *team.Guard
	Checkpoints *team.Checkpoints
	Landing     *landing.Service
	Groups      *groups.Service
	Messaging   *messaging.Service
	Delegation  *delegation.Service
	Outages     *outages.Service
}

// Respond gives a hook call its reply.
type Respond = func(runtime.Reply) error

// Hook handles a hook call of the calling agent. reply is what others have to say
// to it already.
//
// respond is called at most once, and mail counts as delivered only if it succeeds.
func (s *Service) Hook(ctx context.Context, who access.Caller, ev runtime.Event, reply runtime.Reply, respond Respond) error {
	if err := who.May(access.Work, "call a hook"); err != nil {
		return err
	}
	a, err := s.Agents.Get(ctx, who.Name())
	if err != nil {
		return err
	}
	a.Transcript = cmp.Or(ev.Transcript, a.Transcript)
	if halted, err := s.halt(ctx, a, ev, reply, respond); halted || err != nil {
		return err
	}

	var answerErr error
	seen := agentstate.HookSeen{Call: ev, Continued: reply.Continue}
	switch {
	case ev.Kind == runtime.PreToolUse && ev.Tool.Question != "" && canBeAnswered(a):
		if reply, err = s.passOnQuestionOfTool(ctx, a, ev.Tool); err != nil {
			return err
		}
	case ev.Kind == runtime.UserPromptSubmit && a.Ending == agents.EndedAsking:
		answerErr = s.withdrawQuestion(ctx, a)
	case ev.Kind == runtime.PreToolUse && reply.Decision != runtime.Deny && !a.Remote(): // whose files only its node can see
		reply.Decision = runtime.Allow
		if err := s.checkToolCall(ctx, who, a, ev.Tool, ev.Dir); err != nil {
			reply.Decision, reply.Reason = runtime.Deny, err.Error()
		}
	case ev.Kind == runtime.SessionStart && (ev.Source == "compact" || ev.Source == "clear"):
		_ = s.Checkpoints.Refresh(ctx, a) // the last will do otherwise
		reply.Context = text.Paragraphs(reply.Context, s.Checkpoints.Recap(a.Name))
	case ev.Kind == runtime.Stop && !reply.Continue:
		// This comes first, or the loop could see it idle and unfinished in between.
		if answerErr = s.Delegation.PassOnAnswer(ctx, a, ev); answerErr == nil {
			seen.Asks, answerErr = s.endsAsking(ctx, a.Name, ev.LastMessage)
		}
	}

	// The agent is on record as idle before its mailbox is looked into, so mail that
	// comes in between is either found here or makes the loop wake it.
	if a, err = s.record(ctx, a, seen, reply); err != nil {
		return err
	}

	// None of the rest depends on another's success.
	var checkpointErr error
	switch ev.Kind {
	case runtime.Stop:
		checkpointErr = s.Checkpoints.NoteProgress(ctx, a, ev.LastMessage)
	case runtime.PreCompact:
		checkpointErr = s.Checkpoints.Refresh(ctx, a)
	}
	respondErr := s.respondWithMail(ctx, who, ev, reply, respond)
	meterErr := s.Budget.Meter(ctx, a)
	return errors.Join(respondErr, meterErr, checkpointErr, answerErr)
}

// record stores what a hook call says of an agent. One that is being stopped stays
// as it is.
func (s *Service) record(ctx context.Context, before agents.Agent, seen agentstate.HookSeen, reply runtime.Reply) (a agents.Agent, err error) {
	err = s.DB.Write(ctx, func(ctx context.Context) error {
		var applied bool
		if a, applied, err = s.State.Offer(ctx, before.Name, seen); err != nil {
			return err
		}
		for _, e := range []event.Event{promptEvent(before, a), eventOf(seen.Call, reply)} {
			if e.Kind == "" {
				continue
			}
			if err := s.Lifecycle.Log(ctx, a, e); err != nil {
				return err
			}
		}
		switch {
		case applied && seen.Asks:
			_, err = s.ask(ctx, a, a.LastWords, inLastWords)
		case applied && seen.Call.Kind == runtime.StopFailure:
			err = s.Outages.Record(ctx, a, seen.Call)
		}
		return err
	})
	return a, err
}

// NoticeFailure records that a busy agent's turn has failed, if its CLI has fired no hook
// for that.
func (s *Service) NoticeFailure(ctx context.Context, a agents.Agent) error {
	if a.Phase != agents.Busy || a.Remote() { // its worker looks
		return nil
	}
	failure, at := runtime.UnreportedFailure(a.Runtime, a.Transcript)
	if !at.After(a.PhaseAt) {
		return nil
	}
	return s.DB.Write(ctx, func(ctx context.Context) error {
		if err := s.State.CheckUnchanged(ctx, a); err != nil {
			return err
		}
		_, err := s.record(ctx, a, agentstate.HookSeen{Call: failure}, runtime.Reply{})
		return err
	})
}

// respondWithMail responds, with the agent's unread mail if the model reads this reply.
func (s *Service) respondWithMail(ctx context.Context, who access.Caller, ev runtime.Event, reply runtime.Reply, respond Respond) error {
	if ev.Subagent || !slices.Contains([]runtime.Kind{runtime.UserPromptSubmit, runtime.PostToolUse, runtime.PostToolUseFailure}, ev.Kind) {
		return respond(reply)
	}
	return s.Messaging.Deliver(ctx, who, who.Name(), runtime.MaxContext-len(reply.Context)-2, func(unread string, _ []mail.Message) error {
		if unread != "" {
			reply.Context = text.Paragraphs(reply.Context, unread)
		}
		return respond(reply)
	})
}

// MayUse asks the guard about a call that the calling agent makes through us.
func (s *Service) MayUse(ctx context.Context, who access.Caller, tool runtime.Tool) error {
	a, err := s.Agents.Get(ctx, who.Name())
	if err != nil {
		return err
	}
	return s.checkToolCall(ctx, who, a, tool, a.Worktree)
}

// checkToolCall returns why an agent may not use a tool in dir, or nil.
func (s *Service) checkToolCall(ctx context.Context, who access.Caller, a agents.Agent, tool runtime.Tool, dir string) error {
	policy, err := s.Guard.Policy(ctx, a, who.Role())
	if err != nil {
		return err
	}
	if err := s.Delegation.CheckTool(ctx, a, tool); err != nil {
		return err
	}
	if a.Branch != "" { // a borrowed worktree is not ours to furnish
		policy.HideLog = func(rel string) bool {
			placed, _ := s.Team.Trees.Place(ctx, a.Worktree, rel, nil) // the guard then denies it
			return placed
		}
	}
	return policy.Check(tool, dir)
}
