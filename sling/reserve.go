package sling

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/core/agentstate"
	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/mail"
)

// reserve checks every spawn rule and records the agent. It runs in one
// transaction, so the rules hold however many slings race.
func (s *Slinger) reserve(ctx context.Context, sp *spawn) error {
	for _, step := range []func(context.Context, *spawn) error{s.placeInTree, s.takeSlot, s.countInRun, s.takeTask, s.takeFiles} {
		if err := step(ctx, sp); err != nil {
			return err
		}
	}
	if err := s.admit(ctx, sp.Agent); err != nil { // last, so that it sees the agent on its task
		return err
	}
	caller, _ := s.agents.Get(ctx, sp.request.Caller) // the owner has no record
	sp.Guarded = sp.Command == "" || caller.Guarded
	launched, err := agentstate.Apply(sp.Agent, agentstate.Launched{}, s.now())
	if err != nil {
		return err
	}
	sp.Agent = launched
	return s.agents.Add(ctx, launched)
}

// placeInTree works out the depth from the parent, who must have a role that
// spawns this one.
func (s *Slinger) placeInTree(ctx context.Context, sp *spawn) error {
	req := sp.request
	if req.Caller != "" {
		if err := s.maySpawn(ctx, req.Caller, sp); err != nil {
			return err
		}
	}
	sp.Depth = req.Depth
	parent, err := s.agents.Get(ctx, sp.Parent)
	switch {
	case err == nil:
		sp.Depth = parent.Depth + 1
		if parent.Depth == 0 && parent.Role != agents.Coordinator && req.Depth == 2 {
			sp.Depth = 2 // a supervisor counts itself as under a coordinator, whoever started it
		}
		if req.Depth != 0 && req.Depth != sp.Depth {
			return fault.New(CodeHierarchy, "%s is at depth %d, so its workers are at depth %d, not %d",
				parent.Name, parent.Depth, sp.Depth, req.Depth).Hint("leave --depth out")
		}
		if err := s.maySpawn(ctx, parent.Name, sp); err != nil && !req.Delegated {
			return err
		}
	case fault.CodeOf(err) != fault.NotFound:
		return err
	case sp.Parent != "":
		// The owner may name a parent that has yet to start. Its mail is kept.
		sp.Depth = max(sp.Depth, 1)
	}
	if limit := s.config.Agents.MaxDepth; sp.Depth > limit {
		return fault.New(CodeHierarchy, "%s would be at depth %d, and agents.maxDepth is %d", sp.Name, sp.Depth, limit).
			Hint("ask your parent to start it")
	}
	return nil
}

func (s *Slinger) maySpawn(ctx context.Context, name string, sp *spawn) error {
	a, err := s.agents.Get(ctx, name)
	if err != nil {
		return err
	}
	role, err := s.Role(a.Role)
	switch {
	case err != nil:
		return err
	case !role.Manages():
		return fault.New(CodeHierarchy, "%s is a %s, which starts no agents", name, role.Name).
			Hint("ask its parent by mail to start one")
	case !slices.Contains(role.Spawns, sp.Role) && (sp.role.Manages() || agents.IsBuiltIn(sp.Role)):
		return fault.New(CodeHierarchy, "a %s cannot start a %s", role.Name, sp.Role).
			Hint("it can start: %s", strings.Join(role.Spawns, ", "))
	case role.Name == agents.Coordinator:
		return nil
	case sp.previous != nil && sp.previous.Parent != name && name == sp.request.Caller:
		return fault.New(fault.Forbidden, "%s is not a worker of %s", sp.previous.Name, name).Hint("ask the coordinator by mail")
	case name != sp.Parent:
		return fault.New(fault.Forbidden, "%s can only start workers of its own", name).Hint("leave --parent out")
	}
	return nil
}

func (s *Slinger) takeSlot(ctx context.Context, sp *spawn) error {
	if admit := sp.request.Admit; admit != nil {
		if err := admit(ctx, sp.Agent); err != nil {
			return err
		}
	}
	return s.checkSlot(ctx, sp.Agent, sp.request.Takeover)
}

// checkSlot refuses when all slots are taken where an agent is to run, but for
// that of the agent named.
//
// An agent that has asked for files keeps its slot from new tasks only. It may be waiting
// for the very work that the next agent is to resume, take over or resolve.
func (s *Slinger) checkSlot(ctx context.Context, next agents.Agent, except string) error {
	running, err := s.agents.List(ctx, agents.Filter{Running: true})
	if err != nil {
		return err
	}
	var waits []board.Request
	if except != "" || next.Resolves() {
		if waits, err = s.board.ScopeRequests(ctx); err != nil {
			return err
		}
	}
	running = slices.DeleteFunc(running, func(a agents.Agent) bool {
		yields := slices.ContainsFunc(waits, func(r board.Request) bool { return r.Agent == a.Name })
		return a.Name == except || yields || !a.TakesSlot() || a.On != next.On
	})
	if limit, key := s.config.Slots(next.Remote()); len(running) >= limit {
		return fault.New(fault.Limit, "%d agents are at work, which is all that %s allows", len(running), key).
			Hint("wait for one to finish").ForNow()
	}
	return nil
}

// countInRun refuses one agent more than a run may start.
func (s *Slinger) countInRun(ctx context.Context, sp *spawn) error {
	limit := s.config.Agents.MaxSessionsPerRun
	if limit == 0 || sp.request.Run == "" {
		return nil
	}
	started, err := s.agents.List(ctx, agents.Filter{Run: sp.Run})
	if err == nil && len(started) >= limit {
		return fault.New(CodeRunSpent, "the run has started %d agents, which is all that agents.maxSessionsPerRun allows", len(started)).
			Hint("raise it with: overstory config set agents.maxSessionsPerRun N")
	}
	return err
}

// takeTask starts the agent's hold on its task, and puts the task in a group.
func (s *Slinger) takeTask(ctx context.Context, sp *spawn) error {
	if sp.Task == "" || sp.Branch == "" && !sp.request.Delegated {
		return nil
	}
	card, err := s.board.Card(ctx, sp.Task)
	if err != nil {
		return err
	}
	start, err := s.startOf(ctx, sp)
	if err != nil {
		return err
	}
	base, lane := board.Baseline{Head: start}, board.Lane{Branch: sp.Branch}
	switch {
	case sp.request.Run != "":
		_, err = s.board.StartRun(ctx, board.Program(), sp.Task, sp.Name, base, lane)
		return err
	case card.Kind != board.KindSubtask && sp.ReadOnly:
		return s.board.StartPlanning(ctx, board.Program(), sp.Task, sp.Name)
	case card.Lane == nil && card.HeldBy == cmp.Or(sp.request.Caller, board.HeldByOwner): // claimed, to be handed out
		if _, err = s.board.Handover(ctx, board.Program(), sp.Task, sp.Name, lane); err != nil {
			return err
		}
		if err := s.board.StartOver(ctx, sp.Branch, start); err != nil {
			return err
		}
		return s.groups.Join(ctx, cmp.Or(sp.Parent, mail.Owner), sp.Task)
	case sp.previous != nil && card.HeldBy == sp.previous.Name:
		_, err = s.board.Handover(ctx, board.Program(), sp.Task, sp.Name, lane)
		return err
	case sp.ReadOnly && (card.HeldBy != "" || card.Status == board.StatusDone || card.Kind != board.KindSubtask):
		return nil // it looks at, or over, the work of others
	case card.HeldBy != "":
		return fault.New(CodeOwned, "%s already has an agent, %s", sp.Task, card.HeldBy).
			Hint("to replace it, add: --takeover %s", card.HeldBy).About(card.HeldBy).ForNow()
	}
	if _, err = s.board.Launch(ctx, board.Program(), sp.Task, sp.Name, base, lane, true); err != nil {
		return err
	}
	return s.groups.Join(ctx, cmp.Or(sp.Parent, mail.Owner), sp.Task)
}

// startOf returns the commit that an agent's work begins on, or began on if it goes on with
// work that is there.
func (s *Slinger) startOf(ctx context.Context, sp *spawn) (string, error) {
	if old := sp.previous; old != nil && old.Branch != "" && !old.Cleared {
		return s.board.StartOf(ctx, old.Branch)
	}
	if sp.from == "" {
		return s.board.StartOf(ctx, sp.Branch)
	}
	return sp.from, nil
}

func (s *Slinger) takeFiles(ctx context.Context, sp *spawn) error {
	if sp.ReadOnly || sp.Branch == "" {
		return nil
	}
	if s.handedOver(ctx, sp.previous) {
		return s.checkUnowned(ctx, sp.Name, without(sp.Files, sp.previous.Files))
	}
	return s.checkUnowned(ctx, sp.Name, sp.Files)
}

// unreserve takes back what reserve recorded.
func (s *Slinger) unreserve(ctx context.Context, a agents.Agent, previous *agents.Agent, why string) error {
	held, err := s.board.HeldBy(ctx, a.Name)
	for _, card := range held {
		if s.handedOver(ctx, previous) {
			_, err = s.board.Handover(ctx, board.Program(), card.ID.String(), previous.Name, board.Lane{Branch: previous.Branch})
		} else if _, err = s.board.AbortRun(ctx, card.ID.String(), a.Name, why); err == nil {
			err = s.groups.Leave(ctx, a.Task)
		}
	}
	if err != nil {
		return err
	}
	return s.agents.Remove(ctx, a.Name)
}

// handedOver reports whether an agent held its task until it was taken over. One
// that had lost it before does not get it back.
func (s *Slinger) handedOver(ctx context.Context, previous *agents.Agent) bool {
	if previous == nil {
		return false
	}
	_, attempt, err := s.board.LaneHold(ctx, previous.Branch)
	return err == nil && attempt.EndReason == board.ReleaseHandover
}
