package merge

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/overstory-go/overstory/internal/base/text"
	"github.com/overstory-go/overstory/internal/exec/scratch"
)

// Resolver is tiers 3 and 4. Each method changes the files in Conflict.Dir, and
// may commit them or not. It must return once its context has ended. The queue
// judges what it finds there and trusts nothing else.
type Resolver interface {
	// Offers reports whether TierAI or TierReimagine may be tried for an entry.
	Offers(context.Context, Entry, Tier) bool
	// Resolve settles the conflicts of a merge that is under way in Dir.
	Resolve(context.Context, Conflict) error
	// Redo does the entry's task again in Dir, a clean checkout of Tip.
	Redo(context.Context, Conflict) error
}

// Conflict is what a Resolver is given.
type Conflict struct {
	Entry
	Dir   string   // a scratch worktree
	Files []string // those in conflict
	Base  string   // the commit that the entry started from
	Tip   string   // the target's
	Diff  string   // the entry's change, from Base
	// Landed is what changed Files on the target meanwhile, newest first. A
	// commit that did not come through the queue has only Title and Description.
	Landed []Entry
	// Mark is a NAME=value entry for the environment of the processes that work
	// in Dir. The queue ends them before it judges, and after a crash.
	Mark string
}

const (
	maxResolvers = 4 // at work at once
	maxRounds    = 3 // of resolving one entry, when the target keeps moving into its way
)

// laterTiers returns those of tiers 3 and 4 that are open to e.
func (q *Queue) laterTiers(ctx context.Context, e Entry) []Tier {
	if q.opts.Resolver == nil || len(e.Gate) == 0 || e.work.Rounds >= maxRounds {
		return nil
	}
	return slices.DeleteFunc([]Tier{TierAI, TierReimagine}, func(t Tier) bool { return !q.opts.Resolver.Offers(ctx, e, t) })
}

// escalate hands a conflict to the resolver, in the background. The entry's
// result is conflict if no resolution comes of it.
func (b *batch) escalate(ctx context.Context, c candidate, conflict Result) error {
	tiers := b.laterTiers(ctx, c.Entry)
	if len(tiers) == 0 {
		return b.end(ctx, conflict)
	}
	s, reason, err := b.claim(ctx, c)
	if err != nil {
		return err
	}
	if s == nil {
		return b.end(ctx, c.unmerged().ends(Blocked, reason))
	}
	resolution := &attempt{Queue: b.Queue, tree: s, entry: c}
	return b.handOver(ctx, c.Entry, s, "its conflict in "+text.SomeOf(c.Conflicts, namesShown)+" is being resolved", func(ctx context.Context) error {
		return resolution.run(ctx, tiers, conflict)
	})
}

// claim takes a scratch worktree for resolving c, or says what c waits for.
// Conflicts in one file take turns, since the second resolution would only
// conflict with the first.
func (b *batch) claim(ctx context.Context, c candidate) (*scratch.Tree, string, error) {
	open, err := b.List(ctx, Filter{Open: true})
	if err != nil {
		return nil, "", err
	}
	taken := map[string]bool{}
	for _, e := range open {
		if e.work.Scratch == "" || e.inReview() {
			continue
		}
		taken[e.work.Scratch] = true
		if e.Target == c.Target && slices.ContainsFunc(e.Conflicts, func(file string) bool { return slices.Contains(c.Conflicts, file) }) {
			return nil, fmt.Sprintf("its conflict in %s waits until that of %s is resolved", text.SomeOf(c.Conflicts, namesShown), e.Branch), nil
		}
	}
	if _, stopping := b.resolving[c.ID]; stopping {
		return nil, "its conflict waits for an earlier resolver to stop", nil
	}
	for i := range maxResolvers {
		if name := fmt.Sprint("resolve-", i+1); !taken[name] {
			if s, err := b.trees.TryNamed(name); s != nil || err != nil {
				return s, "", err
			}
		}
	}
	return nil, "its conflict waits for a free resolver", nil
}

// describe returns the conflict of c as a resolver is told it.
func (q *Queue) describe(ctx context.Context, c candidate, s *scratch.Tree) (Conflict, error) {
	conflict := Conflict{Entry: c.Entry, Dir: s.Dir, Files: c.Conflicts, Base: c.Base, Tip: c.tip, Mark: s.Mark}
	var err error
	if conflict.Diff, err = q.repo.Patch(ctx, c.Base, c.Head); err != nil {
		return conflict, err
	}
	const most = 10
	messages, err := q.repo.Messages(ctx, c.Base, c.tip, most, c.Conflicts...)
	if err != nil {
		return conflict, err
	}
	for _, message := range messages {
		subject, body, _ := strings.Cut(message, "\n")
		landed := Entry{Title: subject, Description: strings.TrimSpace(body)}
		_, task, _ := strings.Cut(body, "\nOverstory-Task: ")
		task, _, _ = strings.Cut(task, "\n")
		known, err := q.results(ctx, `status = 'merged' AND json_extract(result, '$.entry.taskId') = nullif(?, '')`, task)
		if err != nil {
			return conflict, err
		}
		if len(known) > 0 {
			landed = known[len(known)-1].Entry
		}
		conflict.Landed = append(conflict.Landed, landed)
	}
	return conflict, nil
}
