package project

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/board"
	"github.com/overstory-go/overstory/internal/fault"
	"github.com/overstory-go/overstory/merge"
)

// Merging says what to land, and where.
type Merging struct {
	Branches []string // none means all that wait in the queue
	Into     string   // "" leaves each its own target
}

// Merge lands branches through the queue. Each gets a result: one that cannot
// even be queued is refused, and does not hold the others up.
func (p *Project) Merge(ctx context.Context, m Merging) ([]merge.Result, error) {
	if err := p.Queue.Recover(ctx); err != nil {
		return nil, err
	}
	entries, err := p.entriesFor(ctx, m)
	if err != nil {
		return nil, err
	}
	results := []merge.Result{}
	var queued []int64
	for _, e := range entries {
		entry, err := p.enqueue(ctx, e)
		if fault.CodeOf(err) != "" {
			e.Status, e.Problem = merge.StatusFailed, err.Error()
			results = append(results, merge.Result{Entry: e, Outcome: merge.Refused})
			continue
		} else if err != nil {
			return results, err
		}
		queued = append(queued, entry.ID)
	}
	landed, err := p.Land(ctx, func(e merge.Entry) bool { return slices.Contains(queued, e.ID) })
	if err != nil {
		return append(results, landed...), err
	}
	elsewhere, err := p.settledElsewhere(ctx, queued, landed)
	return slices.Concat(results, landed, elsewhere), err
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

// Land lands the queued entries that pick accepts, and passes the news on.
func (p *Project) Land(ctx context.Context, pick func(merge.Entry) bool) ([]merge.Result, error) {
	results, err := p.Queue.Land(ctx, pick)
	ctx = context.WithoutCancel(ctx)
	return results, errors.Join(err, p.FlushOutbox(ctx), p.tickLanded(ctx, results))
}

// Forecast is how a branch would land.
type Forecast struct {
	merge.Entry
	Prediction merge.Prediction `json:"prediction"`
}

// Predict says what Merge would do, and changes nothing.
func (p *Project) Predict(ctx context.Context, m Merging) ([]Forecast, error) {
	entries, err := p.entriesFor(ctx, m)
	if err != nil {
		return nil, err
	}
	forecasts := make([]Forecast, len(entries))
	for i, e := range entries {
		f := Forecast{Entry: e}
		if f.Entry, err = p.Queue.Verify(ctx, e); err == nil {
			f.Prediction, err = p.Queue.Predict(ctx, e)
		}
		if fault.CodeOf(err) != "" {
			f.Prediction.Reason = err.Error()
		} else if err != nil {
			return nil, err
		}
		f.Status = cmp.Or(f.Status, merge.StatusPending)
		forecasts[i] = f
	}
	return forecasts, nil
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
	for i := range entries {
		e := &entries[i]
		if a, _ := p.author(ctx, *e); a.Run == "" {
			e.Gate = p.Config.Gate() // only a run keeps the gate that it started with
		}
		e.Target = cmp.Or(m.Into, e.Target)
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
	err = p.write(ctx, func(ctx context.Context) error {
		if e.Request, err = p.doneRequest(ctx, e); err != nil {
			return err
		}
		e, err = p.Queue.Enqueue(ctx, e)
		return err
	})
	return e, err
}

// doneRequest returns the request that landing e will answer, or "" if it is no
// open task's work.
func (p *Project) doneRequest(ctx context.Context, e merge.Entry) (string, error) {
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
	if _, err := p.file(ctx, a, e, "queued by "+p.Caller.Address()); err != nil {
		return "", err
	}
	card, err = p.Board.Card(ctx, a.Task)
	return card.Request, err
}
