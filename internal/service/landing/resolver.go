package landing

import (
	"context"
	"fmt"
	"time"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/core/lifecycle"
	"github.com/overstory-go/overstory/internal/core/pull"
	"github.com/overstory-go/overstory/internal/service/checks"
	"github.com/overstory-go/overstory/internal/service/team"
	"github.com/overstory-go/overstory/internal/sys/config"
	"github.com/overstory-go/overstory/merge"
	"github.com/overstory-go/overstory/sling"
)

// Resolver is tiers 3 and 4 of the queue: an agent in the queue's own worktree,
// which has one turn. The queue judges what that leaves.
type Resolver struct {
	Config    config.Config
	Agents    *agents.Registry
	Board     *board.Store
	Pulls     pull.Store
	Slinger   *sling.Slinger
	Lifecycle *lifecycle.Lifecycle
	Team      *team.Service
	Checks    *checks.Service
}

// Offers gives a model only what a model wrote. A command is simply run again,
// which costs nothing, and a person's own branch is theirs to merge. Under review
// neither tier is offered, since what they write would land unread.
func (r *Resolver) Offers(ctx context.Context, e merge.Entry, tier merge.Tier) bool {
	author, err := r.authorOf(ctx, e)
	switch {
	case tier == merge.TierReimagine && !r.isOneTask(ctx, e):
		return false
	case err != nil || author.Name == "" || r.Checks.ReadByOwner(ctx, author):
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
	return enabled && r.Slinger.Check(ctx, r.Team.RequestLike(author, role)) == nil
}

// authorOf returns the agent whose terms a resolver gets. For the update of a shared pull,
// that is the last one whose work it has.
func (r *Resolver) authorOf(ctx context.Context, e merge.Entry) (agents.Agent, error) {
	if e.Via != config.ViaPR {
		return r.Lifecycle.Author(ctx, e)
	}
	a, _, err := fault.Found(r.Agents.Get(ctx, e.Agent))
	return a, err
}

// isOneTask reports whether doing an entry's task again would lose nobody else's commits.
func (r *Resolver) isOneTask(ctx context.Context, e merge.Entry) bool {
	id, _ := pull.OfStage(e.Target)
	if id == 0 {
		return true
	}
	p, err := r.Pulls.Get(ctx, id)
	return err == nil && !p.Shared && !p.Touched
}

// Resolve has a merger resolve the conflict.
func (r *Resolver) Resolve(ctx context.Context, c merge.Conflict) error {
	return r.runAgent(ctx, c, agents.Merger, "merger", c.Files, resolveBrief(c), r.Config.Merge.ResolveTimeout)
}

// Redo has a builder do the task again.
func (r *Resolver) Redo(ctx context.Context, c merge.Conflict) error {
	return r.runAgent(ctx, c, agents.Builder, "redo", c.Scope, redoBrief(c), r.Config.Merge.ReimagineTimeout)
}

// runAgent starts an agent on a conflict, waits until its part is over, and ends it. It
// has limit to get a slot, and as long for its work.
func (r *Resolver) runAgent(ctx context.Context, c merge.Conflict, role, title string, files []string, brief string, limit time.Duration) error {
	author, err := r.authorOf(ctx, c.Entry)
	if err != nil {
		return err
	}
	card, err := r.Board.Card(ctx, author.Task)
	if err != nil {
		return err
	}
	req := r.Team.RequestLike(author, role)
	req.Dir, req.MergeMark, req.Target, req.Files, req.Note = c.Dir, c.Mark, c.Target, files, brief
	return r.Team.RunErrand(ctx, team.Errand{Limit: limit, Start: func() (agents.Agent, error) {
		waiting, stop := context.WithTimeout(ctx, limit)
		defer stop()
		return r.Team.WhenSlotFrees(waiting, func() (agents.Agent, error) {
			return r.Team.StartNumbered(ctx, req, fmt.Sprintf("%s-%d", title, card.ID))
		})
	}})
}
