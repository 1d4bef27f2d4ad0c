// Package access says who may do what. It is pure, and the zero Caller may do
// nothing.
package access

import (
	"cmp"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/mail"
)

// Caller is who is asking: the owner, the program or an agent.
type Caller struct {
	kind kind
	name string
	role agents.Role
}

type kind int

const (
	nobody kind = iota
	agent
	owner
	program
)

// Owner is the person whose project it is.
func Owner() Caller { return Caller{kind: owner} }

// Program is overstory at its own work, such as the loop. It has the owner's rights.
func Program() Caller { return Caller{kind: program} }

// Agent is an agent. The role is zero for a name that the registry does not know.
func Agent(name string, role agents.Role) Caller {
	if name == "" {
		return Caller{}
	}
	return Caller{kind: agent, name: name, role: role}
}

// Name returns an agent's name, and "" for any other caller.
func (c Caller) Name() string { return c.name }

// Role returns an agent's role, and the zero Role for any other caller.
func (c Caller) Role() agents.Role { return c.role }

// IsOwner reports whether the caller is the person.
func (c Caller) IsOwner() bool { return c.kind == owner }

// Address returns where the caller's mail goes.
func (c Caller) Address() string {
	switch c.kind {
	case owner:
		return mail.Owner
	case program:
		return mail.Program
	}
	return c.name
}

// Right is a rank. Each includes those below it.
type Right int

// The rights.
const (
	Work   Right = iota + 1 // mail, read anything, finish its own task, propose cards
	Manage                  // make cards, sling, group, and direct its own workers
	Decide                  // direct anyone, decide requests
	Own                     // set configuration and budgets, approve, revert, purge
)

// Has reports whether the caller has a right.
func (c Caller) Has(right Right) bool {
	switch {
	case c.kind == nobody:
		return false
	case c.kind != agent:
		return true
	case c.role.Name == agents.Coordinator:
		return right <= Decide
	case c.role.Manages():
		return right <= Manage
	}
	return right <= Work
}

// May refuses unless the caller has the right to do what.
func (c Caller) May(right Right, what string) error {
	if c.Has(right) {
		return nil
	}
	if c.kind == nobody {
		return fault.New(fault.Forbidden, "an unknown caller may not %s", what)
	}
	holder := map[Right]string{Manage: "your parent", Decide: "the coordinator", Own: "the owner (" + mail.Owner + ")"}[right]
	return fault.New(fault.Forbidden, "%s may not %s", c.name, what).Hint("ask %s by mail", holder)
}

// MayDirect refuses unless the caller may do what to an agent.
func (c Caller) MayDirect(a agents.Agent, what string) error {
	if c.Has(Manage) && !c.Has(Decide) && a.Parent != c.name {
		return fault.New(fault.Forbidden, "%s may not %s %s, which is not its worker", c.name, what, a.Name).
			Hint("ask the coordinator by mail").About(a.Name)
	}
	return c.May(Manage, what+" "+a.Name)
}

// MayLand refuses unless the caller may land an agent's work. A branch that is no
// agent's is given as an agent with no name.
func (c Caller) MayLand(author agents.Agent) error {
	if c.role.Name == agents.Merger {
		return nil
	}
	author.Name = cmp.Or(author.Name, author.Branch)
	return c.MayDirect(author, "merge the work of")
}

// As returns the address that the caller acts under when it asks for name, which
// may be empty. An agent cannot use another's.
func (c Caller) As(name string) (string, error) {
	if err := c.May(Work, "act under any name"); err != nil {
		return "", err
	}
	if name != "" && name != c.name && !c.Has(Own) {
		return "", fault.New(fault.Forbidden, "%s may not act as %s", c.name, name).Hint("leave the name out").About(name)
	}
	return cmp.Or(name, c.Address()), nil
}

// Actor returns the caller as the board knows it. The cards that it confirms are
// pinned to the commit head.
func (c Caller) Actor(head string) board.Actor {
	switch {
	case c.kind == program:
		return board.Program()
	case c.Has(Own):
		return board.Owner(head)
	case c.Has(Decide):
		return board.Coordinator(c.name, head)
	case c.Has(Manage):
		return board.Manager(c.name, head)
	case c.Has(Work):
		return board.Agent(c.name)
	}
	return board.Actor{}
}
