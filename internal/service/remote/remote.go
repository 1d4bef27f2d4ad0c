// Package remote is a project as the workers on a cluster's nodes may use it, and
// keeps its registry in step with their jobs. Package hub carries their calls.
package remote

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/base/text"
	"github.com/overstory-go/overstory/internal/core/access"
	"github.com/overstory-go/overstory/internal/core/agentstate"
	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/core/event"
	"github.com/overstory-go/overstory/internal/core/lifecycle"
	"github.com/overstory-go/overstory/internal/core/outbox"
	"github.com/overstory-go/overstory/internal/exec/pane"
	"github.com/overstory-go/overstory/internal/exec/runtime"
	"github.com/overstory-go/overstory/internal/exec/site"
	nomadsite "github.com/overstory-go/overstory/internal/exec/site/nomad"
	"github.com/overstory-go/overstory/internal/exec/wire"
	"github.com/overstory-go/overstory/internal/service/budget"
	"github.com/overstory-go/overstory/internal/service/messaging"
	"github.com/overstory-go/overstory/internal/service/session"
	"github.com/overstory-go/overstory/internal/service/team"
	"github.com/overstory-go/overstory/internal/sys/config"
	"github.com/overstory-go/overstory/internal/sys/git"
	"github.com/overstory-go/overstory/internal/sys/layout"
	"github.com/overstory-go/overstory/internal/sys/safefile"
	"github.com/overstory-go/overstory/internal/sys/sqlite"
	"github.com/overstory-go/overstory/sling"
	"github.com/overstory-go/overstory/worktree"
)

// Service is the remote agents of one project.
type Service struct {
	Layout  layout.Layout
	Config  config.Config
	Repo    git.Repo
	Cluster nomadsite.Cluster
	Now     func() time.Time

	DB        *sqlite.DB
	Agents    *agents.Registry
	State     agentstate.Recorder
	Board     *board.Store
	Events    *event.Log
	Outbox    *outbox.Outbox
	Trees     *worktree.Manager
	Slinger   *sling.Slinger
	Lifecycle *lifecycle.Lifecycle
	Budget    *budget.Service
	Guard     *team.Guard
	Messaging *messaging.Service
	Sessions  *session.Service
}

// Call is one call by the worker of an attempt. Nothing that a worker says is taken
// as a path on this machine.
type Call struct {
	service *Service
	who     access.Caller
	agent   agents.Agent
	attempt nomadsite.Attempt
}

// Admit returns the call of the calling agent's worker, if the token is that of its
// attempt.
func (s *Service) Admit(ctx context.Context, who access.Caller, token string) (*Call, error) {
	attempt, err := s.Cluster.Admit(who.Name(), token)
	if err != nil {
		return nil, err
	}
	a, err := s.Agents.Get(ctx, who.Name())
	return &Call{s, who, a, attempt}, err
}

// WithAttemptLock runs fn unless the attempt is over, and keeps that from ending
// meanwhile.
func (c *Call) WithAttemptLock(ctx context.Context, fn func() error) error {
	return c.during(ctx, func(*nomadsite.Attempt) error { return fn() })
}

// during is WithAttemptLock for an fn that changes the attempt.
func (c *Call) during(ctx context.Context, fn func(*nomadsite.Attempt) error) error {
	return c.service.Cluster.During(ctx, c.attempt, fn)
}

// UntilAttemptEnds returns a context that ends soon after the attempt does.
func (c *Call) UntilAttemptEnds(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	go func() {
		defer cancel()
		for ticks := time.Tick(time.Second); ; {
			select {
			case <-ctx.Done():
				return
			case <-ticks:
			}
			if now, err := c.service.Cluster.Attempt(c.agent.Name); err == nil && now.Job != c.attempt.Job {
				return
			}
		}
	}()
	return ctx, cancel
}

// Rules returns what the agent works under now.
func (c *Call) Rules(ctx context.Context) (rules wire.Rules, err error) {
	s, a := c.service, c.agent
	rules.Policy, err = s.Guard.Policy(ctx, a, c.who.Role())
	if fault.CodeOf(err) == fault.Forbidden {
		rules.Refusal = err.Error()
	} else if err != nil {
		return rules, err
	}
	overlay, _ := os.ReadFile(s.Layout.Overlay(a.Name))      // the worker keeps the one that it has
	rules.Tip, _ = s.Repo.Resolve(ctx, git.Branch(a.Target)) // a target that is gone is for a landing to report
	budgets, err := s.Budget.Of(ctx, a)
	rules.Overlay, rules.Budgeted, rules.Stop = string(overlay), len(budgets) > 0, !a.Running()
	return rules, err
}

// Report takes in news of the agent's process.
func (c *Call) Report(ctx context.Context, news wire.Report) error {
	s, a := c.service, c.agent
	if err := s.Budget.Charge(ctx, a, news.Usage); err != nil {
		return err
	}
	if news.Output != nil {
		if err := safefile.Write(filepath.Join(s.Layout.Agent(a.Name), pane.OutputFile), news.Output, 0o600); err != nil {
			return err
		}
	}
	switch {
	case news.Started:
		return c.during(ctx, func(attempt *nomadsite.Attempt) error { return c.started(ctx, attempt, news) })
	case news.Exit != nil:
		return c.during(ctx, func(attempt *nomadsite.Attempt) error { return c.exited(ctx, attempt, news) })
	}
	return nil
}

func (c *Call) started(ctx context.Context, attempt *nomadsite.Attempt, news wire.Report) error {
	if attempt.Started { // it is told again
		return nil
	}
	attempt.Started = true
	if err := c.service.Cluster.KeepGenerated(c.agent.Name, news.Generated); err != nil {
		return err
	}
	return c.service.Sessions.Started(ctx, c.agent.Name, c.agent.Session, 0)
}

func (c *Call) exited(ctx context.Context, attempt *nomadsite.Attempt, news wire.Report) error {
	s, a, exit := c.service, c.agent, news.Exit
	attempt.Ended = site.HandedIn
	var problem error
	switch {
	case exit.Evicted:
		if err := s.resetRetriesAfterNodeLoss(ctx, *attempt); err != nil {
			return err
		}
		return s.Lifecycle.MarkDied(ctx, a.Name, agentstate.Exited{Phase: agents.Dead, Status: exit.Status, Why: "Nomad has ended its job on " + a.Node})
	case exit.HungUp:
		problem = pane.ErrHungUp
	case exit.Problem != "":
		problem = errors.New(text.Clip(exit.Problem))
	}
	return s.Sessions.Exited(ctx, a.Name, exit.Status, problem)
}

// Hook handles a hook call that the worker has judged by the Rules.
func (c *Call) Hook(ctx context.Context, call wire.HookCall) (reply runtime.Reply, err error) {
	call.Event.Transcript, call.Event.Endpoint = "", ""
	if call.Halted {
		if err := c.service.resetRetriesAfterNodeLoss(ctx, c.attempt); err != nil {
			return reply, err
		}
	}
	answered := false
	err = c.service.Sessions.Hook(ctx, c.who, call.Event, call.Reply, func(answer runtime.Reply) error {
		reply, answered = answer, true
		return nil
	})
	if answered {
		return reply, nil // what failed after that is done again by a later call
	}
	return reply, err
}

// Confirm marks the mail that the worker has passed on as read.
func (c *Call) Confirm(ctx context.Context, ids wire.Handed) error {
	return c.service.Messaging.Confirm(ctx, c.who, ids)
}
