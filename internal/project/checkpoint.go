package project

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/git"
	"github.com/overstory-go/overstory/internal/sqlite"
)

// checkpoint writes down where an agent stands. progress is its own last word
// on that; without one, the earlier stays.
func (p *Project) checkpoint(ctx context.Context, a agents.Agent, progress string) error {
	c, _ := agents.LoadCheckpoint(p.Layout.Path("agents"), a.Name) // a damaged one is replaced
	if c == nil || c.TaskID != a.Task {
		c = &agents.Checkpoint{}
	}
	c.ProgressSummary = cmp.Or(progress, c.ProgressSummary)
	return p.saveCheckpoint(ctx, a, c)
}

// saveCheckpoint fills in what the program knows, and writes c.
func (p *Project) saveCheckpoint(ctx context.Context, a agents.Agent, c *agents.Checkpoint) error {
	c.AgentName, c.TaskID, c.SessionID, c.CurrentBranch = a.Name, a.Task, a.Session, a.Branch
	c.Timestamp, c.MulchDomains = p.Now().UTC().Format(sqlite.TimeFormat), p.Config.Mulch.Domains
	if touched, err := p.touched(ctx, a); err == nil { // else its worktree is gone, and the last list stands
		c.FilesModified = touched
	}

	running, err := p.Agents.List(ctx, agents.Filter{Running: true})
	if err != nil {
		return err
	}
	c.ActiveWorkers = nil
	for _, worker := range running {
		if worker.Parent == a.Name {
			c.ActiveWorkers = append(c.ActiveWorkers, worker.Name)
		}
	}
	open, err := p.openGroupsOf(ctx, a.Name)
	if err != nil {
		return err
	}
	if c.GroupID = ""; len(open) > 0 {
		c.GroupID = open[len(open)-1].ID
	}
	return agents.SaveCheckpoint(ctx, p.Layout.Path("agents"), *c)
}

// touched returns the files that an agent has changed, committed or not.
func (p *Project) touched(ctx context.Context, a agents.Agent) ([]string, error) {
	if a.ReadOnly {
		return nil, nil
	}
	tree := git.Repo{Dir: a.Worktree}
	head, err := tree.Resolve(ctx, "HEAD")
	if err != nil {
		return nil, err
	}
	base, err := tree.MergeBase(ctx, git.Branch(a.Target), head)
	if err != nil {
		return nil, err
	}
	committed, err := tree.Changed(ctx, base, head)
	if err != nil {
		return nil, err
	}
	uncommitted, err := tree.Uncommitted(ctx)
	return slices.Compact(slices.Sorted(slices.Values(append(committed, uncommitted...)))), err
}

// recap returns an agent's checkpoint as text for a model that has lost its
// conversation, or "".
func (p *Project) recap(a agents.Agent) string {
	c, _ := agents.LoadCheckpoint(p.Layout.Path("agents"), a.Name) // it can do without
	if c == nil {
		return ""
	}
	text := "Your checkpoint of " + c.Timestamp + ":"
	for _, line := range [][2]string{
		{"Task", c.TaskID},
		{"Progress", c.ProgressSummary},
		{"Still to do", c.PendingWork},
		{"Files changed", strings.Join(c.FilesModified, ", ")},
		{"Your workers", strings.Join(c.ActiveWorkers, ", ")},
		{"Your group", c.GroupID},
	} {
		if line[1] != "" {
			text += fmt.Sprintf("\n- %s: %.1500s", line[0], line[1])
		}
	}
	return text
}
