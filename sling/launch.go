package sling

import (
	"context"
	"fmt"
	"time"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/core/agentstate"
	"github.com/overstory-go/overstory/internal/exec/pane"
	"github.com/overstory-go/overstory/internal/exec/runtime"
	"github.com/overstory-go/overstory/internal/exec/site"
	"github.com/overstory-go/overstory/internal/sys/proc"
)

// launch starts an agent's program in its worktree. news, if any, says why it
// is being started again.
func (s *Slinger) launch(ctx context.Context, a agents.Agent, news string) (agents.Agent, error) {
	rt, err := runtime.Configured(s.config, a.Runtime)
	if err != nil {
		return a, err
	}
	if a.Branch != "" && a.Run == "" {
		if err := s.layout.LinkTree(a.Worktree); err != nil {
			return a, err
		}
	}
	launch := site.Launch{Agent: a, Prompt: firstPrompt(a, news)}
	told := a
	if told.Note, err = s.briefAnew(ctx, a, rt.Traits(), news); err != nil {
		return a, err
	}
	if launch.Instructions, err = s.brief(ctx, told, rt.Traits()); err != nil {
		return a, err
	}
	if err := s.noteTask(ctx, a); err != nil {
		return a, err
	}
	if err := s.sites.For(a).Start(ctx, launch); err != nil {
		return a, err
	}
	return s.awaitStart(ctx, a, rt.Traits().Hooks)
}

func firstPrompt(a agents.Agent, news string) string {
	if news == "" {
		news = "Your assignment is in your instructions. Begin."
	}
	return fmt.Sprintf("%s %s (%s) %s task:%s\n%s",
		runtime.Mark, a.Name, a.Role, a.PhaseAt.UTC().Format(time.RFC3339), a.Task, news)
}

// awaitStart waits until the pane runs the program and, if that has hooks,
// until the first of them has fired. It does not wait for a cluster to have room.
func (s *Slinger) awaitStart(ctx context.Context, before agents.Agent, hooks bool) (a agents.Agent, err error) {
	// An agent that has begun is not taken back because its starter is interrupted.
	interrupted, ctx, name := ctx.Err, context.WithoutCancel(ctx), before.Name
	var begun bool
	var failure string
	started := proc.Until(ctx, site.BootLimit, func() bool {
		failure = s.sites.For(before).Fate(name) // first: it is written last
		a, err = s.agents.Get(ctx, name)
		begun = a.Launches > before.Launches
		return err != nil || a.Phase != agents.Starting || failure != "" || a.Queued() || (begun || a.Remote()) && interrupted() != nil
	})
	switch {
	case err != nil:
		return a, err
	case failure != "" && !begun:
		return a, fault.New(CodeDiedAtLaunch, "%s did not start: %s", name, failure)
	case a.Remote() && !begun:
		return a, nil
	case !begun:
		return a, fault.New(fault.Failed, "the pane of %s did not start", name).Hint("check that %s can be run", s.exe)
	case !started:
		a, _, err = s.state.Offer(ctx, name, agentstate.Stalled{})
		return a, err
	case hooks && a.Phase == agents.Exited:
		return a, fault.New(CodeDiedAtLaunch, "%s exited with status %d as it started:\n%s",
			a.Runtime, a.ExitCode, pane.LastOutput(s.layout.Agent(name), 15))
	}
	return a, nil
}
