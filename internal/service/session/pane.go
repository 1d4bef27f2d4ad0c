package session

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/base/text"
	"github.com/overstory-go/overstory/internal/core/agentstate"
	"github.com/overstory-go/overstory/internal/exec/pane"
	"github.com/overstory-go/overstory/internal/exec/runtime"
	"github.com/overstory-go/overstory/internal/sys/git"
)

// Host is the life of an agent's pane: it runs the program, and records its start
// and its exit.
func (s *Service) Host(ctx context.Context, launch pane.Launch) error {
	name := launch.Env.Get(pane.EnvAgent)
	if err := s.Started(ctx, name, launch.Env.Get(pane.EnvSession), os.Getpid()); err != nil {
		return err
	}
	status, err := launch.Run(ctx)
	if a, _ := s.Agents.Get(ctx, name); a.Running() && a.Session != launch.Env.Get(pane.EnvSession) {
		return nil // it is being restarted
	}
	return s.Exited(ctx, name, status, err)
}

// Started records that the program of an agent's session is about to run.
func (s *Service) Started(ctx context.Context, name, session string, pid int) error {
	a, err := s.Agents.Get(ctx, name)
	if err != nil {
		return err
	}
	rt, err := runtime.Configured(s.Config, a.Runtime)
	if err != nil {
		return err
	}
	return s.Lifecycle.MarkStarted(ctx, name, session, agentstate.Started{PID: pid, Hookless: !rt.Traits().Hooks})
}

// Exited records how an agent's program has ended, and what follows for its task.
// problem is why it has no status of its own, if so.
func (s *Service) Exited(ctx context.Context, name string, status int, problem error) error {
	a, _ := s.Agents.Get(ctx, name) // one whose start was undone is not running
	_ = s.Budget.Meter(ctx, a)      // what its exit means does not depend on its last calls
	exit := agentstate.Exited{Phase: agents.Exited, Status: status, Why: fmt.Sprintf("it exited with status %d", status)}
	switch {
	case errors.Is(problem, pane.ErrHungUp):
		exit.Phase, exit.Why = agents.Dead, problem.Error()
	case !a.Running():
		return problem // it was stopped
	case problem != nil:
		exit.Why = problem.Error()
	case a.Command != "":
		return s.commandExited(ctx, a, status)
	case a.Phase == agents.Starting && s.Slinger.Changing(name): // its starter reports it
		_, err := s.Lifecycle.MarkEnded(ctx, name, exit)
		return err
	}
	return s.Lifecycle.MarkDied(ctx, name, exit)
}

// commandExited finishes the task of a command that succeeded, and parks that of
// one that failed. What says nothing of the task, such as a kill when memory runs
// out or a full disk, leaves it to be run again.
func (s *Service) commandExited(ctx context.Context, a agents.Agent, status int) error {
	const killed = 128 + 9
	died := func(why string) error {
		return s.Lifecycle.MarkDied(ctx, a.Name, agentstate.Exited{Phase: agents.Dead, Status: status, Why: why})
	}
	failed := func(why string) error {
		exit := agentstate.Exited{Phase: agents.Exited, Status: status, Why: text.Summary(why)}
		return s.Lifecycle.MarkFailed(ctx, a.Name, exit, text.Paragraphs(why, pane.LastOutput(s.Layout.Agent(a.Name), 30)))
	}
	if status == killed && a.Run != "" {
		return died("it was killed")
	}
	if status != 0 {
		return failed(fmt.Sprintf("its command exited with status %d", status))
	}
	switch err := s.Landing.FinishCommand(ctx, a); {
	case fault.Refused(err), errors.Is(err, git.ErrRejected), errors.Is(err, git.ErrUnsigned):
		return failed(err.Error())
	case err != nil:
		return died(text.Summary("its command succeeded, but its work could not be handed in: " + err.Error()))
	}
	_, err := s.Lifecycle.MarkEnded(ctx, a.Name, agentstate.Exited{Phase: agents.Finished})
	return err
}
