package project

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/sys/git"
	"github.com/overstory-go/overstory/internal/sys/sqlite"
)

// SaveCheckpoint writes an agent's checkpoint now. A text that is empty stays as it was.
func (p *Project) SaveCheckpoint(ctx context.Context, name, progress, pending string) (*agents.Checkpoint, error) {
	if _, err := p.Caller.As(name); err != nil {
		return nil, err
	}
	a, known, err := found(p.Agents.Get(ctx, name))
	if err != nil {
		return nil, err
	}
	if !known { // a session of the owner's, which has no worktree
		a = agents.Agent{Name: name, ReadOnly: true}
	}
	c := p.lastCheckpoint(a)
	c.ProgressSummary, c.PendingWork = cmp.Or(progress, c.ProgressSummary), cmp.Or(pending, c.PendingWork)
	p.listFiles(ctx, a, c)
	return c, p.saveCheckpoint(ctx, a, c)
}

// Checkpoint returns an agent's checkpoint, or nil if it has none.
func (p *Project) Checkpoint(name string) (*agents.Checkpoint, error) {
	return agents.LoadCheckpoint(p.Layout.Path("agents"), name)
}

// ClearCheckpoint removes an agent's checkpoint.
func (p *Project) ClearCheckpoint(name string) error {
	if _, err := p.Caller.As(name); err != nil {
		return err
	}
	return agents.ClearCheckpoint(p.Layout.Path("agents"), name)
}

// checkpoint writes down where an agent stands, before it loses its conversation
// or its process.
func (p *Project) checkpoint(ctx context.Context, a agents.Agent) error {
	c := p.lastCheckpoint(a)
	p.listFiles(ctx, a, c)
	return p.saveCheckpoint(ctx, a, c)
}

// noteProgress puts an agent's last word on its work into its checkpoint. It
// leaves the list of files as it is: git would hold up the end of every turn.
func (p *Project) noteProgress(ctx context.Context, a agents.Agent, progress string) error {
	c := p.lastCheckpoint(a)
	c.ProgressSummary = cmp.Or(clip(progress), c.ProgressSummary)
	return p.saveCheckpoint(ctx, a, c)
}

func (p *Project) listFiles(ctx context.Context, a agents.Agent, c *agents.Checkpoint) {
	if touched, err := p.touched(ctx, a); err == nil { // else its worktree is gone, and the last list stands
		c.FilesModified = touched
	}
}

// lastCheckpoint returns the checkpoint to build on: a blank one in place of
// one that is damaged, or that is about an earlier task.
func (p *Project) lastCheckpoint(a agents.Agent) *agents.Checkpoint {
	if c, _ := p.Checkpoint(a.Name); c != nil && c.TaskID == a.Task {
		return c
	}
	return &agents.Checkpoint{}
}

// saveCheckpoint fills in what the program knows, and writes c.
func (p *Project) saveCheckpoint(ctx context.Context, a agents.Agent, c *agents.Checkpoint) error {
	c.AgentName, c.TaskID, c.SessionID, c.CurrentBranch = a.Name, a.Task, a.Session, a.Branch
	c.Timestamp, c.MulchDomains = p.Now().UTC().Format(sqlite.TimeFormat), p.Config.Mulch.Domains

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
	if c.PendingWork == "" || strings.HasPrefix(c.PendingWork, fromTheBoard) {
		if c.PendingWork, err = p.pendingWork(ctx, a); err != nil {
			return err
		}
	}
	return agents.SaveCheckpoint(ctx, p.Layout.Path("agents"), *c)
}

// fromTheBoard tells the program's account of what is left, which it keeps up to
// date, from an agent's own, which it leaves alone.
const fromTheBoard = "By the board: "

// pendingWork says what stands between an agent and the end of its task.
func (p *Project) pendingWork(ctx context.Context, a agents.Agent) (string, error) {
	team, err := p.Agents.List(ctx, agents.Filter{Present: true})
	if err != nil {
		return "", err
	}
	workers, err := p.unsettled(ctx, team)
	if err != nil {
		return "", err
	}
	var left []string
	for _, w := range workers {
		if w.Parent == a.Name {
			left = append(left, fmt.Sprintf("see %s of %s landed", w.Task, w.Name))
		}
	}
	held, err := p.Board.HeldBy(ctx, a.Name)
	for _, card := range held {
		for _, item := range card.Checklist {
			if !item.Done {
				left = append(left, item.Text)
			}
		}
		if card.Pending != board.RequestDone {
			left = append(left, fmt.Sprintf("finish and close %s (%s)", TaskID(card), card.Title))
		}
	}
	if len(left) == 0 {
		return "", err
	}
	return fromTheBoard + strings.Join(left, "; "), err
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
	c, _ := p.Checkpoint(a.Name) // it can do without
	if c == nil {
		return ""
	}
	return c.String()
}
