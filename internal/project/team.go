package project

import (
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"sync"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/core/event"
	"github.com/overstory-go/overstory/internal/exec/site"
	"github.com/overstory-go/overstory/mail"
	"github.com/overstory-go/overstory/sling"
)

// Sling starts an agent for the caller, and sees that a loop watches it. With
// anyTask, a task that nobody knows is taken on trust.
func (p *Project) Sling(ctx context.Context, req sling.Request, anyTask bool) (agents.Agent, error) {
	if err := p.Caller.may(manage, "start agents"); err != nil {
		return agents.Agent{}, err
	}
	if err := p.Caller.may(own, "bypass an agent CLI's permissions"); req.Yolo && err != nil {
		return agents.Agent{}, err
	}
	if err := errors.Join(p.Repo.CheckUsable(ctx), p.Reap(ctx)); err != nil {
		return agents.Agent{}, err
	}
	if err := p.checkUnescalated(ctx, p.Caller.Name); err != nil {
		return agents.Agent{}, err
	}
	if req.Caller, req.Vet = p.Caller.Name, p.vetCommand; req.Task != "" {
		card, err := p.cardToSling(ctx, req, anyTask)
		if err != nil {
			return agents.Agent{}, err
		}
		if req.Task = TaskID(card); len(req.Files) == 0 {
			req.Files = card.Paths
		}
	}
	a, err := p.slinger.Sling(ctx, req)
	if err != nil {
		return a, err
	}
	if req.Takeover != "" {
		err = p.succeed(ctx, a, req.Takeover)
	}
	return a, errors.Join(err, p.EnsureLoop())
}

// Stop ends an agent's processes. It keeps its work, its task and its files, and
// can be resumed. The result says whether it was still running.
func (p *Project) Stop(ctx context.Context, name string) (a agents.Agent, wasRunning bool, err error) {
	if a, err = p.directed(ctx, name, "stop"); err != nil {
		return a, false, err
	}
	if a.Phase == agents.Inherited {
		a, err = p.slinger.Disown(ctx, name, "by "+p.Caller.Address())
		return a, false, err
	}
	wasRunning = a.Running()
	a, err = p.end(ctx, a, agents.Stopped, "by "+p.Caller.Address())
	return a, wasRunning, err
}

// end stops an agent, in the phase given if it was running, with a checkpoint.
func (p *Project) end(ctx context.Context, a agents.Agent, phase agents.Phase, why string) (agents.Agent, error) {
	ended, err := p.slinger.Stop(ctx, a.Name, phase, why)
	if err != nil || !a.Running() {
		return ended, err
	}
	if a.Node != "" && a.Launches > 0 && p.Cluster().Fate(a.Name) != site.Exited {
		p.note("warning: %s did not hand in its last work. What it did after its last checkpoint stays on %s.", a.Name, a.Node)
	}
	return ended, errors.Join(p.record(ctx, ended, endEvent(ended)), p.checkpoint(ctx, ended))
}

// endAll stops agents side by side, and returns those that were running.
func (p *Project) endAll(ctx context.Context, team []agents.Agent, why string) ([]agents.Agent, error) {
	errs := make([]error, len(team))
	var stopping sync.WaitGroup
	for i, a := range team {
		stopping.Go(func() { _, _, errs[i] = found(p.end(ctx, a, agents.Stopped, why)) })
	}
	stopping.Wait()
	return slices.DeleteFunc(team, func(a agents.Agent) bool { return !a.Running() }), errors.Join(errs...)
}

// StopAll ends every process of the project: its runs, its loop, its agents and
// its tmux server. All work is kept. It returns the agents that were running.
func (p *Project) StopAll(ctx context.Context) (stopped []agents.Agent, err error) {
	if err := p.Caller.may(decide, "stop everything"); err != nil {
		return nil, err
	}
	if err := p.endFormer(ctx); err != nil {
		return nil, err
	}
	runs, err := p.Board.Runs(ctx)
	for _, epic := range runs {
		err = errors.Join(err, p.pauseRun(ctx, epic))
	}
	if err := errors.Join(err, p.haltLoop(ctx)); err != nil {
		return nil, err
	}
	// A supervisor may start a worker while it is being stopped itself.
	for filter := (agents.Filter{Present: true}); ; filter.Running = true {
		team, err := p.Agents.List(ctx, filter)
		if err == nil {
			team, err = p.endAll(ctx, team, "by "+p.Caller.Address())
		}
		if stopped = append(stopped, team...); err != nil {
			return stopped, err
		}
		if len(team) == 0 {
			break
		}
	}
	p.Tmux.Kill(ctx)
	p.sites.Cluster.AwaitHubExit(ctx)
	return stopped, errors.Join(p.haltLoop(ctx), p.Queue.Recover(ctx))
}

// Resume starts an agent that has ended again, in its worktree.
func (p *Project) Resume(ctx context.Context, name string) (sling.Resumed, error) {
	if err := p.Reap(ctx); err != nil {
		return sling.Resumed{}, err
	}
	a, err := p.directed(ctx, name, "resume")
	if err != nil {
		return sling.Resumed{}, err
	}
	if !a.Running() && !a.Cleared {
		if err := p.retake(ctx, a); err != nil {
			return sling.Resumed{}, err
		}
	}
	resumed, err := p.resume(ctx, a)
	if err != nil {
		return resumed, err
	}
	return resumed, p.EnsureLoop()
}

// retake gives an agent back the task that it lost when that was parked.
func (p *Project) retake(ctx context.Context, a agents.Agent) error {
	switch {
	case a.Persistent:
		return nil
	case a.Done:
		return fault.New(fault.Invalid, "%s has finished its task", a.Name).Hint("start a new agent with: overstory sling")
	}
	return p.slinger.Retake(ctx, a.Name)
}

func (p *Project) resume(ctx context.Context, a agents.Agent) (sling.Resumed, error) {
	_ = p.checkpoint(ctx, a) // one that was killed wrote none; the last will do otherwise
	news := join("You were interrupted, and have been started again in your worktree. Carry on.", p.recap(a))
	resumed, err := p.slinger.Resume(ctx, a.Name, news)
	return resumed, errors.Join(err, p.recordSaved(ctx, a, resumed.Saved))
}

// recordSaved notes that an agent's work was put under ref, if there is one.
func (p *Project) recordSaved(ctx context.Context, a agents.Agent, ref string) error {
	if ref == "" {
		return nil
	}
	return p.record(ctx, a, event.Event{Kind: event.Saved, Text: ref})
}

// Widen adds files to what an agent owns, and tells it.
func (p *Project) Widen(ctx context.Context, name string, files []string) (a agents.Agent, err error) {
	if _, err := p.directed(ctx, name, "widen the files of"); err != nil {
		return a, err
	}
	if err := p.write(ctx, func(ctx context.Context) error {
		if a, err = p.slinger.Widen(ctx, name, files); err != nil {
			return err
		}
		if _, err := p.Board.Edit(ctx, board.Program(), a.Task, board.Patch{Paths: &a.Files}); err != nil {
			return err
		}
		return p.post(ctx, mail.Draft{
			From: p.Caller.Address(), To: name, Subject: "You own more files",
			Body: "Your files are now: " + strings.Join(a.Files, ", "),
		})
	}); err != nil || a.Cleared {
		return a, err
	}
	return a, p.slinger.Rebrief(ctx, a)
}

// Attach shows an agent's pane on the terminal until the person leaves it.
func (p *Project) Attach(ctx context.Context, name string, in io.Reader, out, errOut io.Writer) error {
	a, err := p.Agents.Get(ctx, name)
	if err != nil {
		return err
	}
	if !p.slinger.Alive(name) {
		return fault.New(fault.Invalid, "%s is not running", name).Hint("bring it back with: overstory resume %s", name)
	}
	return p.sites.For(a).Attach(ctx, a, in, out, errOut)
}
