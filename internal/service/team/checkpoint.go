package team

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/base/text"
	"github.com/overstory-go/overstory/internal/core/access"
	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/core/lifecycle"
	"github.com/overstory-go/overstory/internal/sys/config"
	"github.com/overstory-go/overstory/internal/sys/layout"
	"github.com/overstory-go/overstory/internal/sys/sqlite"
)

// Checkpoints writes down where agents stand, for when they lose their
// conversation or their process.
type Checkpoints struct {
	Layout    layout.Layout
	Config    config.Config
	Now       func() time.Time
	Agents    *agents.Registry
	Board     *board.Store
	Lifecycle *lifecycle.Lifecycle
}

func (c *Checkpoints) folder() string { return c.Layout.Path("agents") }

// Load returns an agent's checkpoint, or nil if it has none.
func (c *Checkpoints) Load(name string) (*agents.Checkpoint, error) {
	return agents.LoadCheckpoint(c.folder(), name)
}

// Save writes an agent's checkpoint now. A text that is empty stays as it was.
func (c *Checkpoints) Save(ctx context.Context, who access.Caller, name, progress, pending string) (*agents.Checkpoint, error) {
	if _, err := who.As(name); err != nil {
		return nil, err
	}
	a, known, err := fault.Found(c.Agents.Get(ctx, name))
	if err != nil {
		return nil, err
	}
	if !known { // a session of the owner's, which has no worktree
		a = agents.Agent{Name: name, ReadOnly: true}
	}
	point := c.last(a)
	point.ProgressSummary, point.PendingWork = cmp.Or(progress, point.ProgressSummary), cmp.Or(pending, point.PendingWork)
	c.listFiles(ctx, a, point)
	return point, c.write(ctx, a, point)
}

// Clear removes an agent's checkpoint.
func (c *Checkpoints) Clear(who access.Caller, name string) error {
	if _, err := who.As(name); err != nil {
		return err
	}
	return agents.ClearCheckpoint(c.folder(), name)
}

// Refresh brings all that the program knows in an agent's checkpoint up to date.
func (c *Checkpoints) Refresh(ctx context.Context, a agents.Agent) error {
	point := c.last(a)
	c.listFiles(ctx, a, point)
	return c.write(ctx, a, point)
}

// NoteProgress puts an agent's last word on its work into its checkpoint. It
// leaves the list of files as it is: git would hold up the end of every turn.
func (c *Checkpoints) NoteProgress(ctx context.Context, a agents.Agent, progress string) error {
	point := c.last(a)
	const limit = 128 << 10 // beyond what a model says at once, and well within what a checkpoint holds
	point.ProgressSummary = cmp.Or(text.ClipTo(progress, limit, "Its transcript has them: "+a.Transcript), point.ProgressSummary)
	return c.write(ctx, a, point)
}

// Recap returns an agent's checkpoint as text for a model that has lost its
// conversation, or "".
func (c *Checkpoints) Recap(name string) string {
	point, _ := c.Load(name) // it can do without
	if point == nil {
		return ""
	}
	return point.String()
}

func (c *Checkpoints) listFiles(ctx context.Context, a agents.Agent, point *agents.Checkpoint) {
	start, _ := c.Board.StartOf(ctx, a.Branch)            // the list can do without
	if files, err := touched(ctx, a, start); err == nil { // else its worktree is gone, and the last list stands
		point.FilesModified = files
	}
}

// last returns the checkpoint to build on: a blank one in place of one that is
// damaged, or that is about an earlier task.
func (c *Checkpoints) last(a agents.Agent) *agents.Checkpoint {
	if point, _ := c.Load(a.Name); point != nil && point.TaskID == a.Task {
		return point
	}
	return &agents.Checkpoint{}
}

// write fills in what the stores know, and saves the checkpoint.
func (c *Checkpoints) write(ctx context.Context, a agents.Agent, point *agents.Checkpoint) error {
	point.AgentName, point.TaskID, point.SessionID, point.CurrentBranch = a.Name, a.Task, a.Session, a.Branch
	point.Timestamp, point.MulchDomains = c.Now().UTC().Format(sqlite.TimeFormat), c.Config.Mulch.Domains
	point.ActiveWorkers, point.GroupID, point.Goal = nil, "", text.Clip(text.Paragraphs(a.OpenGoals()...))

	running, err := c.Agents.List(ctx, agents.Filter{Running: true})
	if err != nil {
		return err
	}
	for _, worker := range running {
		if worker.Parent == a.Name {
			point.ActiveWorkers = append(point.ActiveWorkers, worker.Name)
		}
	}
	open, err := c.Lifecycle.OpenGroupsOf(ctx, a.Name)
	if err != nil {
		return err
	}
	if len(open) > 0 {
		point.GroupID = open[len(open)-1].ID
	}
	if point.PendingWork == "" || strings.HasPrefix(point.PendingWork, fromTheBoard) {
		if point.PendingWork, err = c.pendingWork(ctx, a); err != nil {
			return err
		}
	}
	return agents.SaveCheckpoint(ctx, c.folder(), *point)
}

// fromTheBoard tells the program's account of what is left, which it keeps up to
// date, from an agent's own, which it leaves alone.
const fromTheBoard = "By the board: "

// pendingWork says what stands between an agent and the end of its task.
func (c *Checkpoints) pendingWork(ctx context.Context, a agents.Agent) (string, error) {
	workers, err := c.Lifecycle.AwaitedWorkers(ctx)
	if err != nil {
		return "", err
	}
	var left []string
	for _, w := range workers {
		if w.Parent == a.Name {
			left = append(left, fmt.Sprintf("see %s of %s landed", w.Task, w.Name))
		}
	}
	held, err := c.Board.HeldBy(ctx, a.Name)
	for _, card := range held {
		for _, item := range card.Checklist {
			if !item.Done {
				left = append(left, item.Text)
			}
		}
		if card.Pending != board.RequestDone {
			left = append(left, fmt.Sprintf("finish and close %s (%s)", card.TaskID(), card.Title))
		}
	}
	if len(left) == 0 {
		return "", err
	}
	return fromTheBoard + strings.Join(left, "; "), err
}
