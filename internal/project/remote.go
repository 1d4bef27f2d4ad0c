package project

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/config"
	"github.com/overstory-go/overstory/internal/fault"
	"github.com/overstory-go/overstory/internal/git"
	"github.com/overstory-go/overstory/internal/layout"
	"github.com/overstory-go/overstory/internal/pane"
	"github.com/overstory-go/overstory/internal/runtime"
	"github.com/overstory-go/overstory/internal/safefile"
	"github.com/overstory-go/overstory/internal/site"
	"github.com/overstory-go/overstory/internal/wire"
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

// during runs fn so that the attempt does not end halfway through it.
func (r *Remote) during(ctx context.Context, fn func(*site.Attempt) error) error {
	return r.p.sites.Cluster.During(ctx, r.attempt, fn)
}

// Begin gives the attempt to the first worker that asks, and returns its assignment.
func (r *Remote) Begin(ctx context.Context, worker wire.Arrival) (as wire.Assignment, err error) {
	p, settings := r.p, r.p.Config
	as = wire.Assignment{
		Agent: wire.Agent(r.agent), Prompt: r.attempt.Prompt, Instructions: r.attempt.Instructions,
		Config: config.Config{
			Runtime: settings.Runtime, Providers: settings.Providers,
			Worktrees: config.Worktrees{Setup: settings.Worktrees.Setup}, Cluster: config.Cluster{Trust: settings.Cluster.Trust},
		},
	}
	if err := r.during(ctx, func(attempt *site.Attempt) error {
		if attempt.Allocation = cmp.Or(attempt.Allocation, worker.Allocation); attempt.Allocation != worker.Allocation {
			return fault.New(wire.CodeRevoked, "another worker has taken up this attempt of %s", r.agent.Name)
		}
		as.Work, err = git.Repo{Dir: r.agent.Worktree}.Work(ctx, r.agent.Branch)
		return err
	}); err != nil {
		return as, err
	}
	card, _, err := found(p.Board.Card(ctx, r.agent.Task))
	if as.Title = card.Title; err != nil {
		return as, err
	}
	if as.Likeness, err = p.Repo.Likeness(ctx); err != nil {
		return as, err
	}
	if as.Files, err = r.copiedFiles(ctx); err != nil {
		return as, err
	}
	if r.agent.Spec != "" {
		if as.Spec, err = safefile.ReadLimited(r.agent.Spec, maxCopied); err != nil {
			return as, err
		}
	}
	_, err = p.Agents.Update(ctx, r.agent.Name, func(a *agents.Agent) error {
		if a.Node = summary(worker.Node); a.Phase == agents.Starting {
			a.Detail = "its worktree is being set up"
		}
		return nil
	})
	return as, err
}

// maxCopied is how much of worktrees.copy is sent to each worker.
const maxCopied = 16 << 20

// copiedFiles returns what worktrees.copy has put into the agent's mirror.
func (r *Remote) copiedFiles(ctx context.Context) (files []wire.File, err error) {
	tree, err := os.OpenRoot(r.agent.Worktree) // a link that the agent has sent leads nowhere else
	if err != nil {
		return nil, err
	}
	defer func() { _ = tree.Close() }() // it was only read
	size := int64(0)
	add := func(rel string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() || path.Base(rel) == ".gitignore" {
			return nil // it has gone, or is ours
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		if size += info.Size(); size > maxCopied {
			return fault.New(fault.Limit, "worktrees.copy names over %d MiB, too much to send to each node", maxCopied>>20).
				Hint("make the large files with worktrees.setup instead")
		}
		content, err := tree.ReadFile(rel)
		files = append(files, wire.File{Path: rel, Content: content, Executable: info.Mode()&0o100 != 0})
		return err
	}
	for _, rel := range r.p.Trees.Generated(ctx, r.agent.Worktree) {
		if rel != layout.OverlayPath && !strings.HasPrefix(rel, layout.Folder+"/") {
			err = errors.Join(err, fs.WalkDir(tree.FS(), rel, add))
		}
	}
	return files, err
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

// Pack returns the commits that the worker lacks.
func (r *Remote) Pack(ctx context.Context, w wire.Wants) (pack wire.Pack, err error) {
	pack.Attachment, err = wire.Attach(func(out io.Writer) error { return r.p.Repo.Pack(ctx, out, w.Want, w.Have) })
	return pack, err
}

// Receive brings the agent's branch and its mirror to the state of its worktree.
func (r *Remote) Receive(ctx context.Context, d wire.Delivery) error {
	a := r.agent
	if d.Branch != a.Branch {
		return fault.New(fault.Forbidden, "%s may write only its own branch, %s, and not %.100q", a.Name, a.Branch, d.Branch).
			Hint("work lands through: overstory task close %s", a.Task)
	}
	if err := r.p.Repo.Unpack(ctx, d.Reader()); err != nil {
		return err
	}
	return r.during(ctx, func(*site.Attempt) error {
		if _, err := r.p.Trees.WithSetup("").Restore(ctx, a.Name, a.Branch); err != nil {
			return err
		}
		return git.Repo{Dir: a.Worktree}.Become(ctx, a.Branch, d.Work)
	})
}

// Note takes in news of the agent's process. again says that some of it may have
// been taken in before.
func (r *Remote) Note(ctx context.Context, news wire.Report, again bool) error {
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
	case news.Started && (!again || a.Phase == agents.Starting):
		return p.markStarted(ctx, a.Name, a.Session, 0)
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
			return errors.Join(p.excuse(ctx, a.Name), p.settleExit(ctx, a.Name, agents.Dead, news.Exit.Status, "Nomad has ended its job on "+a.Node))
		}
		return p.settle(ctx, a.Name, news.Exit.Status, problem)
	})
}

// Hook is Project.Hook for a call that the worker has judged by the Rules.
func (r *Remote) Hook(ctx context.Context, call wire.HookCall) (answer wire.HookReply, err error) {
	call.Event.Transcript, call.Event.Endpoint = "", ""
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
