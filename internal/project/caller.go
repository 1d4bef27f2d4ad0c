package project

import (
	"cmp"
	"context"
	"slices"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/exec/pane"
	"github.com/overstory-go/overstory/internal/sys/proc"
	"github.com/overstory-go/overstory/mail"
)

// Caller is who is asking. The zero Caller is the owner.
type Caller struct {
	Name string
	// Role is zero for the owner, and for a name that the registry does not know.
	Role agents.Role
}

// identify returns the agent that the environment names or, without that, the
// one whose pane we run in.
func (p *Project) identify(ctx context.Context, env proc.Env) (Caller, error) {
	name := env.Get(pane.EnvAgent)
	if name == "" || name == mail.Owner {
		running, err := p.Agents.List(ctx, agents.Filter{Running: true})
		if err != nil || len(running) == 0 {
			return Caller{}, err
		}
		ancestors := proc.Ancestors()
		i := slices.IndexFunc(running, func(a agents.Agent) bool {
			return slices.Contains(ancestors, a.PID) && p.slinger.Alive(a.Name)
		})
		if i < 0 {
			return Caller{}, nil
		}
		name = running[i].Name
	}
	a, known, err := found(p.Agents.Get(ctx, name))
	if !known {
		return Caller{Name: name}, err
	}
	role, err := p.slinger.Role(a.Role)
	return Caller{Name: name, Role: role}, err
}

// IsOwner reports whether the caller is the person, not an agent.
func (c Caller) IsOwner() bool { return c.Name == "" }

// Address returns where the caller's mail goes.
func (c Caller) Address() string { return cmp.Or(c.Name, mail.Owner) }

// power is a rank. Each includes those below it.
type power int

const (
	work   power = iota // mail, read anything, finish its own task, propose cards
	manage              // make cards, sling, group, and direct its own workers
	decide              // direct anyone, decide requests
	own                 // set configuration and budgets, approve, revert, purge
)

func (c Caller) power() power {
	switch {
	case c.IsOwner():
		return own
	case c.Role.Name == agents.Coordinator:
		return decide
	case c.Role.Manages():
		return manage
	}
	return work
}

// may refuses unless the caller has the power to do what.
func (c Caller) may(needed power, what string) error {
	if c.power() >= needed {
		return nil
	}
	who := [...]string{manage: "your parent", decide: "the coordinator", own: "the owner (" + mail.Owner + ")"}[needed]
	return fault.New(fault.Forbidden, "%s may not %s", c.Name, what).Hint("ask %s by mail", who)
}

// mayDirect refuses unless the caller may do what to an agent.
func (c Caller) mayDirect(a agents.Agent, what string) error {
	if c.power() == manage && a.Parent != c.Name {
		return fault.New(fault.Forbidden, "%s may not %s %s, which is not its worker", c.Name, what, a.Name).
			Hint("ask the coordinator by mail").About(a.Name)
	}
	return c.may(manage, what+" "+a.Name)
}

// As returns the address that the caller acts under when it asks for name,
// which may be empty. Only the owner can use another's.
func (c Caller) As(name string) (string, error) {
	if name != "" && name != c.Name && !c.IsOwner() {
		return "", fault.New(fault.Forbidden, "%s may not act as %s", c.Name, name).Hint("leave the name out").About(name)
	}
	return cmp.Or(name, c.Address()), nil
}

// actor returns the caller as the board knows it.
func (p *Project) actor(ctx context.Context) board.Actor {
	head, _ := p.Repo.Resolve(ctx, "HEAD") // only pins cards, which can do without
	switch p.Caller.power() {
	case own:
		return board.Owner(head)
	case decide:
		return board.Coordinator(p.Caller.Name, head)
	case manage:
		return board.Manager(p.Caller.Name, head)
	default:
		return board.Agent(p.Caller.Name)
	}
}

// directed returns the named agent, if the caller may do what to it.
func (p *Project) directed(ctx context.Context, name, what string) (agents.Agent, error) {
	a, err := p.Agents.Get(ctx, name)
	if err != nil {
		return a, err
	}
	return a, p.Caller.mayDirect(a, what)
}
