package pulls

import (
	"context"
	"time"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/core/pull"
	"github.com/overstory-go/overstory/internal/sys/forge"
)

// This file merges pulls, under forge.merge: auto.

// mergeNext takes one step towards the merge of the pulls that are ready, and goes on after a merge.
func (l *look) mergeNext(ctx context.Context) error {
	for {
		ready, err := l.ready(ctx)
		if err != nil {
			return err
		}
		p, step := pull.Next(ready, l.tip, 2*l.Config.Forge.Poll, l.Now())
		if step == pull.Wait {
			return nil
		}
		t, err := l.taskOf(ctx, p)
		if err != nil || !t.waits {
			return err
		}
		if step == pull.Update {
			_, err := l.update(ctx, p, t)
			return l.noteProblem(ctx, err, p)
		}
		merged, err := l.merge(ctx, p)
		if !merged {
			return l.noteProblem(ctx, err, p)
		}
	}
}

// ready returns the base's pulls that have all their work in them.
func (l *look) ready(ctx context.Context) (ready []pull.Pull, err error) {
	w, err := l.Watch(ctx)
	if err != nil {
		return nil, err
	}
	for _, p := range w.Pulls {
		if p.Base != l.base || p.Number == 0 || !p.Complete || p.Problem.Why != "" && p.MergeAsked.IsZero() {
			continue
		}
		t, err := l.taskOf(ctx, p)
		if err != nil {
			return nil, err
		}
		if t.waits || p.Updating != "" {
			ready = append(ready, p)
		}
	}
	return ready, nil
}

// merge asks the forge to merge the head that was tested, and reports whether it has.
func (l *look) merge(ctx context.Context, p pull.Pull) (merged bool, err error) {
	// The look is old by now: a comment may have come, and the base may have moved.
	seen, err := l.lookAt(ctx, p)
	if err != nil || seen.Base != l.name || !p.IsReadyAs(seen, l.Now()) {
		return false, err
	}
	message, err := l.mergeMessage(ctx, p, seen.Title)
	if err != nil {
		return false, err
	}
	if p, err = l.Store.Update(ctx, p.ID, func(p *pull.Pull) { p.MergeAsked = l.Now() }); err != nil {
		return false, err
	}
	if failure := l.forge.Merge(ctx, p.Number, p.Tested, l.Config.Merge.Strategy, message); failure != nil {
		return false, l.notMerged(ctx, p, failure)
	}
	if seen, err = l.lookAt(ctx, p); err != nil {
		return false, err
	}
	if seen.State != forge.Merged {
		_, err = l.Store.Update(ctx, p.ID, func(p *pull.Pull) { p.Queued = seen.Queued })
		return false, err
	}
	if err := l.fetchBase(ctx); err != nil {
		return false, err
	}
	_, err = l.end(ctx, p, task{})
	return err == nil, err
}

// notMerged records how the forge has failed to merge a pull.
func (l *look) notMerged(ctx context.Context, p pull.Pull, failure error) error {
	_, err := l.Store.Update(ctx, p.ID, func(p *pull.Pull) {
		switch fault.CodeOf(failure) {
		case forge.HeadMoved, forge.Behind: // the next look sees to that
			p.MergeAsked = time.Time{}
		case forge.Refused, forge.Denied:
			p.Refused(failure.Error(), l.Config.Forge.Poll, l.Now())
		default: // it may have been merged all the same
			p.PutOff(failure.Error(), l.Config.Forge.Poll, l.Now())
		}
	})
	return err
}

// lookAt asks the forge about one pull again.
func (l *look) lookAt(ctx context.Context, p pull.Pull) (forge.Pull, error) {
	seen, err := forge.PullOf(ctx, l.forge, p.Number)
	if err == nil {
		l.seen[p.Number] = seen
	}
	return seen, err
}
