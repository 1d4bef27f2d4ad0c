package project

import (
	"cmp"
	"context"
	"errors"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/worktree"
)

// Worktree is a worktree with what the registry knows of it.
type Worktree struct {
	Path   string `json:"path"`
	Branch string `json:"branch"`
	Head   string `json:"head"`
	Agent  string `json:"agentName"`
	State  string `json:"state"`
	TaskID string `json:"taskId"`
	BeadID string `json:"beadId"`
}

// Worktrees lists the agents' worktrees.
func (p *Project) Worktrees(ctx context.Context) ([]Worktree, error) {
	trees, err := p.Trees.List(ctx)
	list := make([]Worktree, len(trees))
	for i, tree := range trees {
		list[i] = Worktree{Path: tree.Path, Branch: tree.Branch, Head: tree.Head, Agent: tree.Name, State: "unknown"}
		if a, err := p.Agents.Get(ctx, tree.Name); err == nil {
			list[i].State, list[i].TaskID, list[i].BeadID = a.State(), a.Task, a.Task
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

// Cleaned is what became of one worktree.
type Cleaned struct {
	Agent   string `json:"agentName"`
	Branch  string `json:"branch"`
	Head    string `json:"head,omitempty"`
	Saved   string `json:"savedRef,omitempty"` // the ref that holds its work
	Skipped string `json:"skipped,omitempty"`  // why it was left
	Failed  string `json:"failed,omitempty"`   // why it could not be removed
}

// Clean removes worktrees and their branches. It never loses work and never
// touches mail. It leaves the caller's own, those that the caller may not direct,
// and those of supervisors and coordinators that run.
func (p *Project) Clean(ctx context.Context, c Cleaning) ([]Cleaned, error) {
	if err := errors.Join(p.Caller.may(manage, "clean worktrees"), p.Reap(ctx)); err != nil {
		return nil, err
	}
	team, err := p.Agents.List(ctx, agents.Filter{Present: true})
	if err != nil {
		return nil, err
	}
	results := []Cleaned{}
	for _, a := range team {
		wanted := c.Agent == a.Name || c.Agent == "" && (c.All || (a.Done || a.State() == "completed") && !a.Persistent)
		if wanted && a.Name != p.Caller.Name && p.Caller.mayDirect(a, "clean") == nil {
			removed, err := p.cleanAgent(ctx, a, c.Force)
			results = append(results, cleaned(a.Name, a.Branch, removed, err))
		}
	}
	if !c.All || p.Caller.power() < decide {
		return results, nil
	}
	trees, err := p.Trees.List(ctx)
	for _, tree := range trees {
		if a, err := p.Agents.Get(ctx, tree.Name); fault.CodeOf(err) == fault.NotFound || a.Cleared {
			removed, err := p.Trees.Remove(ctx, worktree.Removal{Name: tree.Name, Force: c.Force})
			results = append(results, cleaned(tree.Name, tree.Branch, removed, err))
		}
	}
	return results, err
}

func cleaned(name, branch string, removed worktree.Removed, err error) Cleaned {
	c := Cleaned{Agent: name, Branch: cmp.Or(branch, name), Head: removed.Head, Saved: removed.Saved}
	if fault.CodeOf(err) == worktree.CodeHasWork {
		c.Skipped = err.Error()
	} else if err != nil {
		c.Failed = err.Error()
	}
	return c
}

// cleanAgent removes an agent's worktree, and with it the agent's claim on its
// task and its files.
func (p *Project) cleanAgent(ctx context.Context, a agents.Agent, force bool) (removed worktree.Removed, err error) {
	held, err := p.Board.HeldBy(ctx, a.Name)
	if err != nil {
		return removed, err
	}
	if a.Running() {
		over := a.State() == "completed" && len(held) == 0 // the loop is about to retire it
		if a.Persistent || !force && !over {
			return removed, fault.New(worktree.CodeHasWork, "%s is running", a.Name).Hint("stop it with: overstory stop %s", a.Name)
		}
		if a, err = p.end(ctx, a, agents.Stopped, "its worktree was cleaned"); err != nil {
			return removed, err
		}
	}
	if removed, err = p.slinger.Clear(ctx, a.Name, force); err != nil {
		return removed, err
	}
	return removed, p.write(ctx, func(ctx context.Context) error {
		if err := p.recordSaved(ctx, a, removed.Saved); err != nil || len(held) == 0 {
			return err
		}
		return p.release(ctx, a, join("its worktree was cleaned away", removed.Saved))
	})
}
