package team

import (
	"cmp"
	"context"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/core/access"
	"github.com/overstory-go/overstory/internal/exec/sandbox"
	"github.com/overstory-go/overstory/internal/sys/du"
	"github.com/overstory-go/overstory/worktree"
)

// Worktree is a worktree with what the registry knows of it.
type Worktree struct {
	Path   string  `json:"path"`
	Branch string  `json:"branch"`
	Head   string  `json:"head"`
	Agent  string  `json:"agentName"`
	State  string  `json:"state"`
	TaskID string  `json:"taskId"`
	BeadID string  `json:"beadId"`
	Size   du.Size `json:"bytes"`

	Record agents.Agent `json:"-"` // of its agent, if that is known
}

// Worktrees lists the agents' worktrees.
func (s *Service) Worktrees(ctx context.Context) ([]Worktree, error) {
	trees, err := s.Trees.List(ctx)
	list := make([]Worktree, len(trees))
	for i, tree := range trees {
		list[i] = Worktree{Path: tree.Path, Branch: tree.Branch, Head: tree.Head, Agent: tree.Name, State: "unknown", Size: du.Of(tree.Path)}
		if a, err := s.Agents.Get(ctx, tree.Name); err == nil {
			list[i].State, list[i].TaskID, list[i].BeadID, list[i].Record = a.State(), a.Task, a.Task, a
		}
	}
	return list, err
}

// Cleaning says which worktrees to remove.
type Cleaning struct {
	Agent string // only this agent's
	All   bool   // not only those of agents that have completed
	Force bool   // stop a running agent, and save work that has not landed to a ref
}

func (c Cleaning) wants(a agents.Agent) bool {
	if c.Agent != "" {
		return c.Agent == a.Name
	}
	return c.All || (a.Done || a.State() == "completed") && !a.Persistent
}

// Cleaned is what became of one worktree.
type Cleaned struct {
	Agent   string  `json:"agentName"`
	Branch  string  `json:"branch"`
	Head    string  `json:"head,omitempty"`
	Saved   string  `json:"savedRef,omitempty"` // the ref that holds its work
	Skipped string  `json:"skipped,omitempty"`  // why it was left
	Failed  string  `json:"failed,omitempty"`   // why it could not be removed
	Freed   du.Size `json:"freedBytes,omitempty"`
}

// Clean removes worktrees and their branches. It never loses work and never
// touches mail. It leaves the caller's own, those that the caller may not direct,
// and those of supervisors and coordinators that run.
func (s *Service) Clean(ctx context.Context, who access.Caller, c Cleaning) ([]Cleaned, error) {
	if err := who.May(access.Manage, "clean worktrees"); err != nil {
		return nil, err
	}
	if err := s.Lifecycle.Reap(ctx); err != nil {
		return nil, err
	}
	team, err := s.Agents.List(ctx, agents.Filter{Present: true})
	if err != nil {
		return nil, err
	}
	results := []Cleaned{}
	for _, a := range team {
		if c.wants(a) && a.Name != who.Name() && who.MayDirect(a, "clean") == nil {
			results = append(results, s.cleanBy(ctx, a.Name, a.Branch, func() (worktree.Removed, error) { return s.cleanAgent(ctx, a, c.Force) }))
		}
	}
	if !c.All || !who.Has(access.Decide) {
		return results, nil
	}
	trees, err := s.Trees.List(ctx)
	for _, tree := range trees {
		if a, err := s.Agents.Get(ctx, tree.Name); fault.CodeOf(err) == fault.NotFound || a.Cleared {
			removal := worktree.Removal{Name: tree.Name, Force: c.Force}
			results = append(results, s.cleanBy(ctx, tree.Name, tree.Branch, func() (worktree.Removed, error) { return s.Trees.Remove(ctx, removal) }))
		}
	}
	return results, err
}

// cleanBy calls remove, and says what that has done to the named worktree.
func (s *Service) cleanBy(ctx context.Context, name, branch string, remove func() (worktree.Removed, error)) Cleaned {
	var removed worktree.Removed
	dir := s.Trees.Path(name)
	freed, err := du.Freed(func() (err error) {
		removed, err = remove()
		return err
	}, dir, string(sandbox.StateOf(s.Layout, dir)))
	c := Cleaned{Agent: name, Branch: cmp.Or(branch, name), Head: removed.Head, Saved: removed.Saved}
	switch {
	case fault.CodeOf(err) == worktree.CodeHasWork:
		c.Skipped = err.Error()
	case err != nil:
		c.Failed = err.Error()
	case c.Saved == "":
		c.Freed = freed
	default: // some of it has only moved into git, and if that cannot be told nothing is claimed
		if saved, err := s.Repo.SizeBeyondBranches(ctx, c.Saved); err == nil {
			c.Freed = max(0, freed-du.Size(saved))
		}
	}
	return c
}

// FreedBy returns the space that the removals have freed.
func FreedBy(results []Cleaned) (size du.Size) {
	for _, c := range results {
		size += c.Freed
	}
	return size
}

// Discard removes the worktree of an agent that the program has no more use for.
// Work that has not landed is saved to a ref.
func (s *Service) Discard(ctx context.Context, a agents.Agent) error {
	_, err := s.cleanAgent(ctx, a, true)
	if err == nil {
		return nil
	}
	if _, known, unread := fault.Found(s.Agents.Get(ctx, a.Name)); !known && unread == nil {
		return nil // its start was undone meanwhile, which leaves nothing
	}
	return err
}

// cleanAgent removes an agent's worktree, and with it the agent's claim on its
// task and its files.
func (s *Service) cleanAgent(ctx context.Context, a agents.Agent, force bool) (worktree.Removed, error) {
	if a.Running() {
		held, err := s.Board.HeldBy(ctx, a.Name)
		if err != nil {
			return worktree.Removed{}, err
		}
		over := a.State() == "completed" && len(held) == 0 // the loop is about to retire it
		if a.Persistent || !force && !over {
			return worktree.Removed{}, fault.New(worktree.CodeHasWork, "%s is running", a.Name).Hint("stop it with: overstory stop %s", a.Name)
		}
		if _, err := s.End(ctx, a, agents.Stopped, "its worktree was cleaned"); err != nil {
			return worktree.Removed{}, err
		}
	}
	return s.Slinger.Clear(ctx, a.Name, force)
}
