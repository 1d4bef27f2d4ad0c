package landing

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/base/text"
	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/core/lifecycle"
	"github.com/overstory-go/overstory/internal/exec/pane"
	"github.com/overstory-go/overstory/internal/service/team"
	"github.com/overstory-go/overstory/internal/sys/config"
	"github.com/overstory-go/overstory/internal/sys/layout"
	"github.com/overstory-go/overstory/merge"
	"github.com/overstory-go/overstory/sling"
)

// Resolver is tiers 3 and 4 of the queue: an agent in the queue's own worktree,
// which has one turn. The queue judges what that leaves.
type Resolver struct {
	Layout    layout.Layout
	Config    config.Config
	Agents    *agents.Registry
	Board     *board.Store
	Slinger   *sling.Slinger
	Lifecycle *lifecycle.Lifecycle
	Team      *team.Service

	Changes    func(context.Context) <-chan struct{}
	EnsureLoop func() error
}

// Offers gives a model only what a model wrote. A command is simply run again,
// which costs nothing, and a person's own branch is theirs to merge. Under review
// neither tier is offered, since what they write would land unread.
func (r *Resolver) Offers(ctx context.Context, e merge.Entry, tier merge.Tier) bool {
	author, err := r.Lifecycle.Author(ctx, e)
	switch {
	case err != nil || author.Name == "" || r.isReviewed(ctx, author):
		return false
	case r.Team.Admit(ctx, agents.Agent{Run: author.Run}) != nil:
		return false
	case author.Command != "":
		return tier == merge.TierReimagine
	}
	role, enabled := agents.Merger, r.Config.Merge.AIResolveEnabled
	if tier == merge.TierReimagine {
		role, enabled = agents.Builder, r.Config.Merge.ReimagineEnabled
	}
	return enabled && r.Slinger.Check(ctx, r.requestFor(author, role)) == nil
}

// isReviewed reports whether the owner reads an agent's work before it lands. In
// doubt, they do.
func (r *Resolver) isReviewed(ctx context.Context, a agents.Agent) bool {
	if a.Run == "" {
		return false
	}
	epic, err := r.Board.Card(ctx, a.Run)
	return err != nil || epic.Run != nil && epic.Run.Review
}

// Resolve has a merger resolve the conflict.
func (r *Resolver) Resolve(ctx context.Context, c merge.Conflict) error {
	return r.runAgent(ctx, c, agents.Merger, "merger", c.Files, resolveBrief(c))
}

// Redo has a builder do the task again.
func (r *Resolver) Redo(ctx context.Context, c merge.Conflict) error {
	return r.runAgent(ctx, c, agents.Builder, "redo", c.Scope, redoBrief(c))
}

// requestFor returns the request for an agent that goes on with an author's work,
// by the author's means. Only a merger may have been given others.
func (r *Resolver) requestFor(author agents.Agent, role string) sling.Request {
	req := sling.Request{
		Role: role, Task: author.Task, Run: author.Run, Spec: author.Spec,
		Runtime: author.Runtime, Model: author.Model, Command: author.Command, Yolo: author.Yolo,
	}
	if role != agents.Merger {
		return req
	}
	req.Runtime = cmp.Or(r.Config.Runtime.Capabilities[role], req.Runtime)
	if req.Runtime != author.Runtime || r.Config.Models[role] != "" {
		req.Model = ""
	}
	return req
}

// runAgent starts an agent on a conflict, waits until its part is over, and ends it.
func (r *Resolver) runAgent(ctx context.Context, c merge.Conflict, role, title string, files []string, brief string) error {
	author, err := r.Lifecycle.Author(ctx, c.Entry)
	if err != nil {
		return err
	}
	card, err := r.Board.Card(ctx, author.Task)
	if err != nil {
		return err
	}
	req := r.requestFor(author, role)
	req.Dir, req.MergeMark, req.Target, req.Files, req.Note = c.Dir, c.Mark, c.Target, files, brief
	a, err := r.Team.WhenSlotFrees(ctx, func() (agents.Agent, error) {
		return r.Team.StartNumbered(ctx, req, fmt.Sprintf("%s-%d", title, card.ID))
	})
	if err != nil {
		return err
	}
	outcome := r.EnsureLoop() // it notices if the pane vanishes, and ends it if we do
	if outcome == nil {
		outcome = r.await(ctx, a.Name)
	}
	return errors.Join(outcome, r.dismiss(context.WithoutCancel(ctx), a.Name, outcome))
}

// await returns when an agent has nothing more to add, with an error if it did not
// get to the end.
func (r *Resolver) await(ctx context.Context, name string) error {
	watching, stop := context.WithCancel(ctx)
	defer stop()
	changes := r.Changes(watching)
	for {
		a, err := r.Agents.Get(ctx, name)
		switch {
		case err != nil:
			return err
		case a.Phase == agents.Idle, a.Phase == agents.Finished:
			return nil
		case a.Phase == agents.RateLimited, a.Phase == agents.Failing:
			return fmt.Errorf("the turn of %s failed: %s", name, a.Detail)
		case a.Command != "" && a.Phase == agents.Exited:
			return fmt.Errorf("%s: %s", a.Detail, text.Summary(pane.LastOutput(r.Layout.Agent(name), 3)))
		case !a.Running():
			return fmt.Errorf("%s %s: %s", name, a.Phase, a.Detail)
		}
		select {
		case <-changes:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// dismiss ends an agent whose part ended with outcome.
func (r *Resolver) dismiss(ctx context.Context, name string, outcome error) error {
	a, err := r.Agents.Get(ctx, name)
	if err != nil {
		return err
	}
	phase, why := agents.Finished, ""
	if outcome != nil {
		phase, why = agents.Stopped, "the merge queue gave up on it"
	}
	if a, err = r.Team.End(ctx, a, phase, why); err != nil {
		return err
	}
	return r.Team.Discard(ctx, a)
}
