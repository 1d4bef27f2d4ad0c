package project

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/exec/pane"
	"github.com/overstory-go/overstory/internal/exec/runtime"
	"github.com/overstory-go/overstory/internal/exec/site"
	"github.com/overstory-go/overstory/internal/exec/wire"
	"github.com/overstory-go/overstory/internal/sys/git"
	"github.com/overstory-go/overstory/internal/sys/safefile"
)

// Remote is the project as the worker of one attempt may use it. Nothing that a
// worker says is taken as a path on this machine.
type Remote struct {
	p       *Project
	attempt site.Attempt
	agent   agents.Agent
	handed  wire.Handed
}

// AsRemote runs fn for the agent whose token this is.
func AsRemote(ctx context.Context, opts Options, agent, token string, fn func(*Remote) error) (err error) {
	r := &Remote{}
	opts.Env, opts.Lenient = opts.Env.With(pane.EnvAgent+"="+agent), true
	opts.Handed = func(id string) { r.handed = append(r.handed, id) }
	if r.p, err = Open(ctx, opts); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, r.p.Close()) }()
	if r.attempt, err = r.p.sites.Cluster.Admit(agent, token); err != nil {
		return err
	}
	if r.agent, err = r.p.Agents.Get(ctx, agent); err != nil {
		return err
	}
	return fn(r)
}

// Steadily runs fn unless the attempt is over, and keeps that from ending meanwhile.
func (r *Remote) Steadily(ctx context.Context, fn func() error) error {
	return r.during(ctx, func(*site.Attempt) error { return fn() })
}

// While returns a context that ends soon after the attempt does.
func (r *Remote) While(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	go func() {
		defer cancel()
		for ticks := time.Tick(time.Second); ; {
			select {
			case <-ctx.Done():
				return
			case <-ticks:
			}
			if now, err := r.p.Cluster().Attempt(r.agent.Name); err == nil && now.Job != r.attempt.Job {
				return
			}
		}
	}()
	return ctx, cancel
}

// during runs fn so that the attempt does not end halfway through it.
func (r *Remote) during(ctx context.Context, fn func(*site.Attempt) error) error {
	return r.p.sites.Cluster.During(ctx, r.attempt, fn)
}

// Rules returns what the agent works under now.
func (r *Remote) Rules(ctx context.Context) (rules wire.Rules, err error) {
	p, a := r.p, r.agent
	if rules.Policy, err = p.policy(ctx, a, p.Caller.Role); fault.CodeOf(err) == fault.Forbidden {
		rules.Refusal = err.Error()
	} else if err != nil {
		return rules, err
	}
	overlay, _ := os.ReadFile(p.Layout.Overlay(a.Name))      // the worker keeps the one that it has
	rules.Tip, _ = p.Repo.Resolve(ctx, git.Branch(a.Target)) // a target that is gone is for a landing to report
	budgets, err := p.budgets(ctx, a)
	rules.Overlay, rules.Budgeted, rules.Stop = string(overlay), len(budgets) > 0, !a.Running()
	return rules, err
}

// Note takes in news of the agent's process.
func (r *Remote) Note(ctx context.Context, news wire.Report) error {
	p, a := r.p, r.agent
	account, err := p.chargedTo(ctx, a)
	if err == nil {
		err = p.Spend.Record(ctx, account, news.Usage, "") // the worker keeps the cursor
	}
	if err == nil && news.Output != nil {
		err = safefile.Write(filepath.Join(p.Layout.Agent(a.Name), pane.OutputFile), news.Output, 0o600)
	}
	switch {
	case err != nil:
		return err
	case news.Started:
		return r.during(ctx, func(attempt *site.Attempt) error {
			if attempt.Started { // it is told again
				return nil
			}
			attempt.Started = true
			return errors.Join(p.Cluster().KeepGenerated(a.Name, news.Generated), p.markStarted(ctx, a.Name, a.Session, 0))
		})
	case news.Exit == nil:
		return nil
	}
	var problem error
	if news.Exit.HungUp {
		problem = pane.ErrHungUp
	} else if news.Exit.Problem != "" {
		problem = errors.New(clip(news.Exit.Problem))
	}
	return r.during(ctx, func(attempt *site.Attempt) error {
		if attempt.Ended = site.Exited; news.Exit.Evicted {
			return errors.Join(p.excuse(ctx, *attempt), p.settleExit(ctx, a.Name, agents.Dead, news.Exit.Status, "Nomad has ended its job on "+a.Node))
		}
		return p.settle(ctx, a.Name, news.Exit.Status, problem)
	})
}

// Hook is Project.Hook for a call that the worker has judged by the Rules.
func (r *Remote) Hook(ctx context.Context, call wire.HookCall) (answer wire.HookReply, err error) {
	call.Event.Transcript, call.Event.Endpoint = "", ""
	if call.Halted {
		if err := r.p.excuse(ctx, r.attempt); err != nil {
			return answer, err
		}
	}
	answered := false
	err = r.p.Hook(ctx, call.Event, call.Reply, func(reply runtime.Reply) error {
		answer.Reply, answered = reply, true
		return nil
	})
	if answer.Handed = r.handed; answered {
		return answer, nil // what failed after that is done again by a later call
	}
	return answer, err
}

// Confirm marks the mail that the worker has passed on as read.
func (r *Remote) Confirm(ctx context.Context, ids wire.Handed) error {
	return r.p.ConfirmMail(ctx, ids)
}
