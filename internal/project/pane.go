package project

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/core/event"
	"github.com/overstory-go/overstory/internal/exec/pane"
	"github.com/overstory-go/overstory/internal/exec/runtime"
	"github.com/overstory-go/overstory/mail"
)

// Host is the life of an agent's pane: it runs the program, and settles what its
// exit means.
func Host(ctx context.Context, exe string, launch pane.Launch) (err error) {
	p, err := Open(ctx, Options{Exe: exe, Env: launch.Env, Program: true, Lenient: true})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, p.Close()) }()

	name := launch.Env.Get(pane.EnvAgent)
	if err := p.markStarted(ctx, name, launch.Env.Get(pane.EnvSession), os.Getpid()); err != nil {
		return err
	}
	status, err := launch.Run(ctx)
	return p.settle(ctx, name, status, err)
}

// settle records how an agent's program has ended, and what follows for its task.
func (p *Project) settle(ctx context.Context, name string, status int, err error) error {
	a, _ := p.Agents.Get(ctx, name) // one whose start was undone is not running
	_ = p.meter(ctx, a)             // what its exit means does not depend on its last calls
	if errors.Is(err, pane.ErrHungUp) {
		return p.settleExit(ctx, name, agents.Dead, status, err.Error())
	}
	if !a.Running() {
		return err // it was stopped
	}
	switch why := fmt.Sprintf("it exited with status %d", status); {
	case err != nil:
		return p.settleExit(ctx, a.Name, agents.Exited, status, err.Error())
	case a.Command != "":
		return p.settleCommand(ctx, a, status)
	case a.Phase == agents.Starting && p.slinger.Changing(name):
		_, err := p.markEnded(ctx, a.Name, agents.Exited, status, why) // its starter reports it
		return err
	default:
		return p.settleExit(ctx, a.Name, agents.Exited, status, why)
	}
}

// markStarted records that the program of an agent's session is about to run.
func (p *Project) markStarted(ctx context.Context, name, session string, pid int) error {
	return p.db.Write(ctx, func(ctx context.Context) error {
		a, err := p.Agents.Update(ctx, name, func(a *agents.Agent) error {
			if a.Session != session || a.Phase != agents.Starting {
				return fault.New(fault.Invalid, "the start of %s was called off", a.Name)
			}
			a.PID, a.Detail, a.LaunchedAt, a.ActiveAt = pid, "", p.Now(), p.Now()
			a.Launches++
			rt, err := runtime.Configured(p.Config, a.Runtime)
			if err == nil && !rt.Traits().Hooks {
				a.Enter(agents.Busy, summary(a.Command), p.Now())
			}
			return err
		})
		if err != nil {
			return err
		}
		return p.record(ctx, a, event.Event{Kind: event.Spawn, Text: strings.TrimSuffix(a.Role+" on "+a.Runtime+" at "+a.Node, " at ")})
	})
}

// settleCommand finishes the task of a command that exited with 0, and parks
// that of any other.
func (p *Project) settleCommand(ctx context.Context, a agents.Agent, status int) error {
	var problem error
	switch {
	case status == 128+9 && a.Run != "":
		// Killed, as when memory runs out. That says nothing of the task.
		return p.settleExit(ctx, a.Name, agents.Dead, status, "it was killed")
	case status != 0:
		problem = fmt.Errorf("its command exited with status %d", status)
	default:
		problem = p.finishCommand(ctx, a)
	}
	if problem == nil {
		_, err := p.markEnded(ctx, a.Name, agents.Finished, 0, "")
		return err
	}
	output := pane.LastOutput(p.Layout.Agent(a.Name), 30)
	return p.write(ctx, func(ctx context.Context) error {
		if ended, err := p.markEnded(ctx, a.Name, agents.Exited, status, summary(problem.Error())); !ended {
			return err
		}
		return p.park(ctx, a, join(problem.Error(), output))
	})
}

// settleExit records that an agent's program has gone before its part was over.
// It keeps its task, so that it can be resumed.
func (p *Project) settleExit(ctx context.Context, name string, phase agents.Phase, status int, why string) error {
	return p.write(ctx, func(ctx context.Context) error {
		if ended, err := p.markEnded(ctx, name, phase, status, why); !ended {
			return err
		}
		a, err := p.Agents.Get(ctx, name)
		if err != nil {
			return err
		}
		return p.reportDeath(ctx, a)
	})
}

// markEnded moves a running agent to a phase that has ended, and reports
// whether it was still running.
func (p *Project) markEnded(ctx context.Context, name string, phase agents.Phase, status int, why string) (ended bool, err error) {
	err = p.db.Write(ctx, func(ctx context.Context) error {
		a, err := p.Agents.Update(ctx, name, func(a *agents.Agent) error {
			if ended = a.Running(); ended {
				if a.ExitCode = status; a.Done && !a.Persistent && a.Command == "" {
					phase = agents.Finished
				}
				a.Enter(phase, why, p.Now())
			}
			return nil
		})
		if err != nil || !ended {
			return err
		}
		return p.record(ctx, a, endEvent(a))
	})
	return ended && err == nil, err
}

func endEvent(a agents.Agent) event.Event {
	e := event.Event{Kind: event.SessionEnd, Text: strings.TrimSuffix(string(a.Phase)+": "+a.Detail, ": ")}
	if a.State() == "zombie" {
		e.Level = event.Error
	}
	return e
}

// reportDeath tells an agent's superior that it has gone with its task unfinished.
func (p *Project) reportDeath(ctx context.Context, a agents.Agent) error {
	if a.Done && !a.Persistent {
		return nil
	}
	return p.report(ctx, a, mail.Draft{
		Type: mail.WorkerDied, Priority: mail.High, Key: "died:" + a.Session,
		Subject: a.Name + " has stopped before finishing",
		Body: join(
			fmt.Sprintf("%s: %s. Its work is kept. Bring it back with: overstory resume %s", a.Name, a.Detail, a.Name),
			pane.LastOutput(p.Layout.Agent(a.Name), 15)),
		Payload: mail.Payload{AgentName: a.Name, Capability: a.Role, TaskID: a.Task, Reason: a.Detail}.JSON(),
	})
}

// Reap finds the agents that have vanished, and tells those who wait for them.
func (p *Project) Reap(ctx context.Context) error {
	dead, err := p.slinger.Reap(ctx)
	for _, a := range dead {
		err = errors.Join(err, p.meter(ctx, a), p.write(ctx, func(ctx context.Context) error {
			return errors.Join(p.record(ctx, a, endEvent(a)), p.reportDeath(ctx, a))
		}))
	}
	return err
}
