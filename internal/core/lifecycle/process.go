package lifecycle

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/base/text"
	"github.com/overstory-go/overstory/internal/core/agentstate"
	"github.com/overstory-go/overstory/internal/core/event"
	"github.com/overstory-go/overstory/internal/exec/pane"
	"github.com/overstory-go/overstory/mail"
)

// MarkStarted records that the program of an agent's session is about to run. It
// refuses if that start has been called off.
func (l *Lifecycle) MarkStarted(ctx context.Context, name, session string, started agentstate.Started) error {
	return l.DB.Write(ctx, func(ctx context.Context) error {
		a, applied, err := l.State.Offer(ctx, name, started)
		if err != nil {
			return err
		}
		if !applied || a.Session != session {
			return fault.New(fault.Invalid, "the start of %s was called off", name)
		}
		return l.Log(ctx, a, event.Event{Kind: event.Spawn, Text: strings.TrimSuffix(a.Role+" on "+a.Runtime+" at "+a.Node, " at ")})
	})
}

// MarkEnded records an exit that nobody has to be told of, and reports whether
// the agent was still running.
func (l *Lifecycle) MarkEnded(ctx context.Context, name string, exit agentstate.Exited) (bool, error) {
	return l.exit(ctx, name, exit, l.LogEnd)
}

// MarkDied records that an agent's program has gone before its part was over. It
// keeps its task, so that it can be resumed.
func (l *Lifecycle) MarkDied(ctx context.Context, name string, exit agentstate.Exited) error {
	_, err := l.exit(ctx, name, exit, l.Died)
	return err
}

// MarkFailed records the exit of a command that has failed, and parks its task.
func (l *Lifecycle) MarkFailed(ctx context.Context, name string, exit agentstate.Exited, why string) error {
	_, err := l.exit(ctx, name, exit, func(ctx context.Context, a agents.Agent) error {
		if err := l.LogEnd(ctx, a); err != nil {
			return err
		}
		return l.Park(ctx, a, why)
	})
	return err
}

// exit records an exit and what follows from it, if the agent was still running.
func (l *Lifecycle) exit(ctx context.Context, name string, exit agentstate.Exited, then func(context.Context, agents.Agent) error) (wasRunning bool, err error) {
	err = l.DB.Write(ctx, func(ctx context.Context) error {
		a, applied, err := l.State.Offer(ctx, name, exit)
		if !applied {
			return err
		}
		wasRunning = true
		return then(ctx, a)
	})
	return wasRunning && err == nil, err
}

// LogEnd logs how an agent's session has ended.
func (l *Lifecycle) LogEnd(ctx context.Context, a agents.Agent) error {
	e := event.Event{Kind: event.SessionEnd, Text: strings.TrimSuffix(string(a.Phase)+": "+a.Detail, ": ")}
	if a.State() == "zombie" {
		e.Level = event.Error
	}
	return l.Log(ctx, a, e)
}

// Died logs an agent's death and, if its task is unfinished, tells its superior.
// Call it in the transaction that marks the agent dead, as package sling does.
func (l *Lifecycle) Died(ctx context.Context, a agents.Agent) error {
	if err := l.LogEnd(ctx, a); err != nil {
		return err
	}
	if a.Done && !a.Persistent {
		return nil
	}
	return l.TellSuperior(ctx, a, mail.Draft{
		Type: mail.WorkerDied, Priority: mail.High, Key: "died:" + a.Session,
		Subject: a.Name + " has stopped before finishing",
		Body: text.Paragraphs(
			fmt.Sprintf("%s: %s. Its work is kept. Bring it back with: overstory resume %s", a.Name, a.Detail, a.Name),
			pane.LastOutput(l.Layout.Agent(a.Name), 15)),
		Payload: mail.Payload{AgentName: a.Name, Capability: a.Role, TaskID: a.Task, Reason: a.Detail}.JSON(),
	})
}

// Reap marks the agents whose programs have vanished as dead. It is for those who
// are about to read who runs. All else that a kill leaves is Recover's.
func (l *Lifecycle) Reap(ctx context.Context) error {
	dead, err := l.Slinger.Reap(ctx)
	for _, a := range dead {
		err = errors.Join(err, l.Meter(ctx, a))
	}
	return err
}
