package model

import (
	"slices"
	"sync"
)

// Script decides the model's next step. Several agents may call it at once.
type Script func(Conversation) Step

// Steps returns a script that takes steps in order. Each agent has its own
// place in it, which a resumed conversation keeps and a new one starts over.
func Steps(steps ...Step) Script {
	var agents places
	return func(c Conversation) Step {
		p, done := agents.of(c, steps)
		defer done()
		return p.take()
	}
}

// On returns s, followed by steps each time that a prompt, a hook or a tool
// tells the model text. They wait until s has nothing to add.
func (s Script) On(text string, steps ...Step) Script {
	var agents places
	return func(c Conversation) Step {
		first := s(c)
		p, done := agents.of(c, nil)
		defer done()
		heard := c.Count(text)
		if heard > p.heard {
			p.queue = append(p.queue, steps...)
		}
		p.heard = heard
		if first.action != nothing {
			return first
		}
		return p.take()
	}
}

// Team returns a script that gives each agent the script under its name, or
// else under its role, or else under "".
func Team(scripts map[string]Script) Script {
	return func(c Conversation) Step {
		for _, key := range []string{c.Agent, c.Role, ""} {
			if script := scripts[key]; script != nil {
				return script(c)
			}
		}
		return Step{}
	}
}

// place is how far one agent has come.
type place struct {
	queue []Step
	heard int
	turns int
}

func (p *place) take() (next Step) {
	if len(p.queue) > 0 {
		next, p.queue = p.queue[0], p.queue[1:]
	}
	return next
}

type places struct {
	mu      sync.Mutex
	byAgent map[string]*place
}

// of returns the place of c's agent, which is the caller's until done.
func (ps *places) of(c Conversation, start []Step) (p *place, done func()) {
	ps.mu.Lock()
	if ps.byAgent == nil {
		ps.byAgent = map[string]*place{}
	}
	p = ps.byAgent[c.Agent]
	if p == nil || c.Turns() == 0 && p.turns > 0 {
		p = &place{queue: slices.Clone(start)}
		ps.byAgent[c.Agent] = p
	}
	p.turns = c.Turns()
	return p, ps.mu.Unlock
}
