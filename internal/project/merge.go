package project

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/core/event"
	"github.com/overstory-go/overstory/internal/sys/git"
	"github.com/overstory-go/overstory/merge"
)

// Merging says what to land, and where.
type Merging struct {
	Branches []string // none means all that wait in the queue
	Into     string   // "" leaves each its own target

	// Note, if not nil, is told of warnings, and of what takes long.
	Note func(format string, args ...any)
}

// Merge lands branches through the queue. Each gets a result: one that cannot
// even be queued is refused, and does not hold the others up.
func (p *Project) Merge(ctx context.Context, m Merging) ([]merge.Result, error) {
	if m.Note == nil {
		m.Note = func(string, ...any) {}
	}
	if err := p.Queue.Recover(ctx); err != nil {
		return nil, err
	}
	entries, err := p.entriesFor(ctx, m)
	if err != nil {
		return nil, err
	}
	if i := slices.IndexFunc(entries, func(e merge.Entry) bool {
		_, missing := p.Repo.Resolve(ctx, git.Branch(e.Branch))
		return missing == nil // no target is made for a misspelt branch
	}); m.Into != "" && i >= 0 {
		if err := p.follow(ctx, m.Into, entries[i].Target, entries[i].Gate, m.Note); err != nil {
			return nil, err
		}
	}
	results := []merge.Result{}
	var queued []int64
	for _, e := range entries {
		entry, err := p.offer(ctx, e, m.Into)
		switch {
		case err == nil:
			queued = append(queued, entry.ID)
		case fault.CodeOf(err) == "":
			return results, err
		default:
			results = append(results, p.notQueued(ctx, entry, err))
		}
	}
	stop := p.narrate(ctx, m.Note)
	landed, err := p.Land(ctx, func(e merge.Entry) bool { return slices.Contains(queued, e.ID) })
	stop()
	if err != nil {
		return append(results, landed...), err
	}
	elsewhere, err := p.settledElsewhere(ctx, queued, landed)
	return slices.Concat(results, landed, elsewhere), err
}

// follow makes the branch that --into names, or brings it up with its base. A
// branch that cannot follow is still a good target.
func (p *Project) follow(ctx context.Context, target, base string, gate []string, warn func(string, ...any)) error {
	err := p.Queue.Follow(ctx, target, base, gate)
	if _, missing := p.Repo.Resolve(ctx, git.Branch(target)); missing != nil || fault.CodeOf(err) == "" {
		return err
	}
	warn("warning: %s stays behind its base: %v", target, err)
	return nil
}

// offer sees that an entry is in the queue on today's terms. One that already
// is stays untouched, since another merge may be at work on it.
func (p *Project) offer(ctx context.Context, e merge.Entry, into string) (merge.Entry, error) {
	if err := p.checkAccepted(ctx, e); err != nil {
		return e, err
	}
	wanted := p.today(ctx, e, into)
	if verified := e.ID != 0 && e.Head != ""; verified && wanted.Target == e.Target && slices.Equal(wanted.Gate, e.Gate) {
		return e, nil
	}
	e, err := p.enqueue(ctx, wanted)
	if err != nil {
		return e, err
	}
	return e, p.checkAccepted(ctx, e) // its request may be new
}

// today returns e with the target asked for and the gate that is configured
// now. Only a run keeps the gate that it started with.
func (p *Project) today(ctx context.Context, e merge.Entry, into string) merge.Entry {
	if a, _ := p.author(ctx, e); a.Run == "" {
		e.Gate = p.Config.Gate()
	}
	e.Target = cmp.Or(into, e.Target)
	return e
}

// checkAccepted refuses an entry that the owner has yet to accept.
func (p *Project) checkAccepted(ctx context.Context, e merge.Entry) error {
	r, exists, err := found(p.Board.Request(ctx, e.Request))
	if !exists || r.Status != board.RequestPending || r.Kind != board.RequestDone || r.Wait == board.WaitLanding {
		return err
	}
	return fault.New(merge.CodeBlocked, "it waits for the owner's review").
		Hint("read it with: overstory diff %s, then run: overstory board accept %s", e.Agent, r.ID)
}

// notQueued returns the result of an entry that offer turned down.
func (p *Project) notQueued(ctx context.Context, e merge.Entry, why error) merge.Result {
	outcome := merge.Refused
	e.Status, e.Problem = merge.StatusFailed, why.Error()
	switch fault.CodeOf(why) {
	case merge.CodeBlocked:
		outcome, e.Status = merge.Blocked, merge.StatusPending
	case merge.CodeNoCommits:
		earlier, _ := p.Queue.List(ctx, merge.Filter{Branch: e.Branch}) // without them, the refusal stands
		for _, landed := range earlier {
			if landed.Status == merge.StatusMerged && landed.Head == e.Head && landed.Target == e.Target {
				outcome, e = merge.Unchanged, landed
			}
		}
	}
	return merge.Result{Entry: e, Outcome: outcome}
}

// settledElsewhere returns the results of the entries that the loop or another
// merge got to first.
func (p *Project) settledElsewhere(ctx context.Context, queued []int64, have []merge.Result) (results []merge.Result, err error) {
	if len(have) == len(queued) {
		return nil, nil
	}
	all, err := p.Queue.List(ctx, merge.Filter{})
	for _, e := range all {
		if slices.Contains(queued, e.ID) && !slices.ContainsFunc(have, func(r merge.Result) bool { return r.ID == e.ID }) {
			outcome := map[merge.Status]merge.Outcome{
				merge.StatusMerged: merge.Landed, merge.StatusConflict: merge.Conflicted, merge.StatusFailed: merge.GateFailed,
			}[e.Status]
			results = append(results, merge.Result{Entry: e, Outcome: cmp.Or(outcome, merge.Blocked)})
		}
	}
	return results, err
}

// narrate tells note of each conflict that goes to tier 3 or 4, until stop is called.
func (p *Project) narrate(ctx context.Context, note func(string, ...any)) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	changes, done := p.Changes(ctx), make(chan struct{})
	seen, _ := p.Events.Last(ctx) // a landing does not depend on its log
	go func() {
		defer close(done)
		for {
			select {
			case <-ctx.Done():
				return
			case <-changes:
			}
			news, _ := p.Events.List(ctx, event.Filter{After: seen, Kinds: []event.Kind{event.Resolving, event.Redoing}})
			for _, e := range news {
				note("%s %s: %s", e.Kind, e.Task, e.Text)
				seen = e.ID
			}
		}
	}()
	return func() { cancel(); <-done }
}

// Land lands the queued entries that pick accepts, and passes the news on.
func (p *Project) Land(ctx context.Context, pick func(merge.Entry) bool) ([]merge.Result, error) {
	results, err := p.Queue.Land(ctx, pick)
	ctx = context.WithoutCancel(ctx)
	return results, errors.Join(err, p.FlushOutbox(ctx), p.tickLanded(ctx, results))
}

// entriesFor returns the entries that m names and the caller may land.
func (p *Project) entriesFor(ctx context.Context, m Merging) (entries []merge.Entry, err error) {
	if p.Caller.Role.Name != agents.Merger {
		if err := p.Caller.may(manage, "merge"); err != nil {
			return nil, err
		}
	}
	for _, branch := range m.Branches {
		e, a, err := p.entryOfBranch(ctx, branch)
		if err != nil {
			return nil, err
		}
		if err := p.mayLand(a); err != nil {
			return nil, err
		}
		entries = append(entries, e)
	}
	if len(m.Branches) == 0 {
		if entries, err = p.Queue.List(ctx, merge.Filter{Open: true}); err != nil {
			return nil, err
		}
		entries = slices.DeleteFunc(entries, func(e merge.Entry) bool {
			a, err := p.author(ctx, e)
			return err != nil || p.mayLand(a) != nil
		})
	}
	return entries, nil
}

func (p *Project) mayLand(a agents.Agent) error {
	if p.Caller.Role.Name == agents.Merger {
		return nil
	}
	a.Name = cmp.Or(a.Name, a.Branch)
	return p.Caller.mayDirect(a, "merge the work of")
}

// entryOfBranch returns the terms on which a local branch lands, and its agent
// if it has one.
func (p *Project) entryOfBranch(ctx context.Context, branch string) (merge.Entry, agents.Agent, error) {
	authors, err := p.Agents.List(ctx, agents.Filter{Branch: branch})
	if err != nil {
		return merge.Entry{}, agents.Agent{}, err
	}
	if len(authors) == 0 || authors[0].Task == "" {
		target, err := p.Config.DefaultTarget(ctx, p.Layout)
		return merge.Entry{Branch: branch, Target: target, Gate: p.Config.Gate(), Auto: p.Config.Merge.Auto}, agents.Agent{Branch: branch}, err
	}
	a := authors[0]
	card, err := p.Board.Card(ctx, a.Task)
	if err != nil {
		return merge.Entry{}, a, err
	}
	e, err := p.entryFor(ctx, a, card)
	return e, a, err
}

// enqueue verifies an entry and queues it. To ask for an agent's branch to land
// is to say that its task is finished, so the done request is filed if the agent
// has not done that.
func (p *Project) enqueue(ctx context.Context, e merge.Entry) (merge.Entry, error) {
	e, err := p.Queue.Verify(ctx, e)
	if err != nil {
		return e, err
	}
	work, err := p.evidenceFor(ctx, agents.Agent{}, e)
	if err != nil {
		return e, err
	}
	err = p.write(ctx, func(ctx context.Context) error {
		if e.Request, err = p.doneRequest(ctx, e, work); err != nil {
			return err
		}
		e, err = p.Queue.Enqueue(ctx, e)
		return err
	})
	return e, err
}

// doneRequest returns the request that landing e will answer, or "" if it is no
// open task's work.
func (p *Project) doneRequest(ctx context.Context, e merge.Entry, work Evidence) (string, error) {
	a, err := p.author(ctx, e)
	if err != nil || a.Name == "" {
		return "", err
	}
	card, err := p.Board.Card(ctx, a.Task)
	switch {
	case err != nil || card.Status == board.StatusDone:
		return "", err
	case card.Status == board.StatusCancelled:
		return "", fault.New(fault.Invalid, "%s was cancelled", a.Task).Hint("first run: overstory task restore %s --reason TEXT", a.Task)
	case card.HeldBy == a.Name && card.Pending == board.RequestDone:
		return card.Request, nil
	}
	if err := p.slinger.Retake(ctx, a.Name); err != nil {
		return "", err
	}
	if _, err := p.file(ctx, a, e, work, "queued by "+p.Caller.Address()); err != nil {
		return "", err
	}
	card, err = p.Board.Card(ctx, a.Task)
	return card.Request, err
}
