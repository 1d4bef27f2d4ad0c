package rig

import (
	"time"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/app"
	"github.com/overstory-go/overstory/internal/core/access"
	"github.com/overstory-go/overstory/internal/exec/runtime"
	"github.com/overstory-go/overstory/internal/service/messaging"
	"github.com/overstory-go/overstory/internal/service/tasks"
	"github.com/overstory-go/overstory/internal/testkit"
	"github.com/overstory-go/overstory/mail"
	"github.com/overstory-go/overstory/sling"
)

// Agent is a model that the test plays.
type Agent struct {
	Name string
	rig  *Rig
}

// Agent returns the named agent.
func (r *Rig) Agent(name string) Agent { return Agent{name, r} }

// Holder returns the agent that holds a task.
func (r *Rig) Holder(ref string) Agent { return r.Agent(r.Card(ref).HeldBy) }

// Record returns the agent as the registry has it.
func (a Agent) Record() agents.Agent { return Must(a.rig.Agents.Get(a.rig.Ctx, a.Name)) }

// Caller returns who it is to the services.
func (a Agent) Caller() access.Caller {
	return access.Agent(a.Name, Must(a.rig.Team.Slinger.Role(a.Record().Role)))
}

// Sling starts an agent for it, as Rig.Sling does for the owner.
func (a Agent) Sling(req sling.Request) Agent { return Must(a.rig.TrySling(a.Caller(), req)) }

// Tree returns its worktree.
func (a Agent) Tree() testkit.Repo { return a.rig.At(a.Record().Worktree) }

// Commit writes a file in its worktree, commits all, and returns the commit.
func (a Agent) Commit(file, content string) string {
	tree := a.Tree()
	tree.Write(file, content)
	return tree.Commit("Write " + file)
}

// Close closes its task.
func (a Agent) Close(closing tasks.Closing) error {
	return a.rig.As(a.Name, func(p *app.App) error {
		_, err := p.Work.Close(a.rig.Ctx, p.Caller, a.Record().Task, closing)
		return err
	})
}

// Finish commits a file, closes its task and ends its turn.
func (a Agent) Finish(file, content string) {
	a.rig.T.Helper()
	a.Commit(file, content)
	testkit.Must(a.rig.T, a.Close(tasks.Closing{}))
	a.EndTurn()
}

// Send sends mail.
func (a Agent) Send(d mail.Draft) (sent messaging.Sent, err error) {
	err = a.rig.As(a.Name, func(p *app.App) (err error) {
		sent, err = p.Messaging.Send(a.rig.Ctx, p.Caller, d)
		return err
	})
	return sent, err
}

// Hook makes a hook call, and returns the reply.
func (a Agent) Hook(ev runtime.Event) (reply runtime.Reply) {
	a.rig.T.Helper()
	testkit.Must(a.rig.T, a.rig.As(a.Name, func(p *app.App) error {
		return p.Sessions.Hook(a.rig.Ctx, p.Caller, ev, runtime.Reply{}, func(given runtime.Reply) error {
			reply = given
			return nil
		})
	}))
	return reply
}

// BeginTurn begins a turn, as a wake does, and returns the mail that it is handed.
func (a Agent) BeginTurn() string {
	return a.Hook(runtime.Event{Kind: runtime.UserPromptSubmit, Injected: true}).Context
}

// UseTool asks to list its files, and returns the reply.
func (a Agent) UseTool() runtime.Reply {
	return a.Hook(runtime.Event{Kind: runtime.PreToolUse, Dir: a.Record().Worktree, Tool: runtime.Tool{Name: "Bash", Command: "ls"}})
}

// EndTurn ends its turn.
func (a Agent) EndTurn() { a.Hook(runtime.Event{Kind: runtime.Stop}) }

// Say ends its turn with some last words.
func (a Agent) Say(words string) { a.Hook(runtime.Event{Kind: runtime.Stop, LastMessage: words}) }

// HitLimit has its turn fail at a limit that ends after wait.
func (a Agent) HitLimit(wait time.Duration) {
	a.Hook(runtime.Event{Kind: runtime.StopFailure, Failure: runtime.FailureLimit, ResetAt: a.rig.Clock.Now().Add(wait)})
}

// FailTurn has its provider end its turn, for a cause such as rate_limit.
func (a Agent) FailTurn(cause string) {
	a.Hook(runtime.Event{Kind: runtime.StopFailure, Failure: cause})
}
