package board

import (
	"cmp"
	"slices"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/sys/sqlite"
)

// Role decides what an actor may do. The zero Role may do nothing.
type Role string

// The roles.
const (
	RoleOwner       Role = "owner"
	RoleProgram     Role = "program"
	RoleCoordinator Role = "coordinator"
	RoleManager     Role = "manager"
	RoleAgent       Role = "agent"
)

// Actor is whoever makes a write.
type Actor struct {
	Role      Role
	Agent     string // its name, unless it is the owner or the program
	Subagent  string // recorded only: caps and holds are the agent's
	Head      string // the commit that the cards it confirms are pinned to
	Proposals bool   // an agent that may edit proposals and nothing else
}

// Owner is the person in charge, with the repository at head.
func Owner(head string) Actor { return Actor{Role: RoleOwner, Head: head} }

// Program is overstory itself. It has the owner's powers.
func Program() Actor { return Actor{Role: RoleProgram} }

// Coordinator is a manager that also decides requests.
func Coordinator(name, head string) Actor {
	return Actor{Role: RoleCoordinator, Agent: name, Head: head}
}

// Manager is a supervisor or a lead: it plans and hands out work, uncapped.
func Manager(name, head string) Actor { return Actor{Role: RoleManager, Agent: name, Head: head} }

// Agent is any other agent: it proposes, and asks, within its scope and caps.
func Agent(name string) Actor { return Actor{Role: RoleAgent, Agent: name} }

// power is something that only some roles may do.
type power string

const (
	toPlan    power = "change cards"
	toWork    power = "claim, delete or file requests"
	toManage  power = "confirm, launch, release, close or cancel tasks, or set their files, key, pause or blocked flag"
	toDecide  power = "decide requests or overrule a holder"
	toCommand power = "set commands or settings, approve, revert or purge"
)

func (r Role) has(p power) bool {
	return slices.Contains(map[power][]Role{
		toPlan:    {RoleOwner, RoleProgram, RoleCoordinator, RoleManager, RoleAgent},
		toWork:    {RoleCoordinator, RoleManager, RoleAgent},
		toManage:  {RoleOwner, RoleProgram, RoleCoordinator, RoleManager},
		toDecide:  {RoleOwner, RoleProgram, RoleCoordinator},
		toCommand: {RoleOwner, RoleProgram},
	}[p], r)
}

// The authors that are not agents.
const (
	AuthorOwner   = "owner"
	AuthorProgram = "overstory"
)

// AgentAuthor is how an agent signs, so that no name passes for the owner.
func AgentAuthor(name string) string { return "agent:" + name }

func (a Actor) author() string {
	switch a.Role {
	case RoleOwner:
		return AuthorOwner
	case RoleProgram:
		return AuthorProgram
	}
	return AgentAuthor(a.Agent)
}

func (t *tx) as(a Actor, p power) {
	t.actor = a
	t.need(a.Agent != "" || !a.Role.has(toWork), fault.Forbidden, "an agent must have a name")
	t.may(p)
}

func (t *tx) may(p power) {
	refused := t.need(t.actor.Role.has(p), fault.Forbidden, "%s may not %s", cmp.Or(t.actor.Agent, t.actor.author()), p)
	if p == toWork {
		refused.Hint("that is for agents; use overstory task cancel or task update")
	} else {
		refused.Hint("ask the owner by mail")
	}
}

// limited reports whether the actor is bound by a scope and by the caps.
func (t *tx) limited() bool { return !t.actor.Role.has(toManage) }

func (t *tx) holds(c *Card) bool { return c.HeldBy != "" && c.HeldBy == t.actor.Agent }

// purpose is what an agent was started for.
type purpose string

const (
	forWork     purpose = "work"
	forPlanning purpose = "planning" // it holds nothing
	forRun      purpose = "run"      // it does one subtask, and only proposes beside it
)

// scope is the part of the board that an agent was given.
type scope struct {
	container ID
	purpose   purpose
	lane      bool
}

func (t *tx) scope() scope {
	return first(all(t, func(row sqlite.Row) (s scope, err error) {
		err = row.Scan(&s.container, &s.purpose, &s.lane)
		return s, err
	}, `SELECT container, purpose, lane FROM agent_scopes WHERE agent = ?`, t.actor.Agent))
}

func (t *tx) setScope(agent string, s scope) {
	t.need(agent != "", fault.Invalid, "the agent has no name")
	t.exec(`REPLACE INTO agent_scopes VALUES (?, ?, ?, ?)`, agent, s.container, s.purpose, s.lane)
}

// reach refuses a card that the actor may not plan: for an agent, any outside
// its container and the unstarted cards that it created.
func (t *tx) reach(c *Card) {
	if !t.limited() {
		return
	}
	s := t.scope()
	within := slices.ContainsFunc(t.lineage(c), func(above *Card) bool {
		return above.CreatedBy == t.actor.author() && !above.started() ||
			s.purpose != forRun && (above.ID == s.container || t.holds(above))
	})
	t.need(within, fault.Forbidden, "%s is outside the scope of %s", c.ID, t.actor.Agent).About(c.ID.String())
}

// reachOrHold is reach for what every holder may do to its own subtask.
func (t *tx) reachOrHold(c *Card) {
	if !t.holds(c) {
		t.reach(c)
	}
}
