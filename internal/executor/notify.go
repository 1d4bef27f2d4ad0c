package executor

import (
	"context"

	"github.com/overstory-go/overstory/internal/core/event"
	"github.com/overstory-go/overstory/internal/project"
)

// notify tells notify.command what is new. The looking is part of the pass and
// only the telling is an act, so a loop that has nothing left to watch still
// says why before it exits.
func (l *loop) notify(ctx context.Context) {
	const key = "notify"
	if l.underway[key] {
		return
	}
	notices, err := l.TakeNotices(ctx)
	if l.complain(ctx, key, err); len(notices) > 0 && err == nil {
		l.do(ctx, key, func(ctx context.Context) error { return tell(ctx, l.Project, notices) }, nil)
	}
}

// notifyOnce is notify for a run whose loop has ended.
func notifyOnce(ctx context.Context, p *project.Project) error {
	notices, err := p.TakeNotices(ctx)
	if err != nil {
		return err
	}
	return tell(ctx, p, notices)
}

// tell only logs a command that fails: no work depends on it.
func tell(ctx context.Context, p *project.Project, notices []project.Need) error {
	if err := p.Notify(ctx, notices); err != nil {
		return p.Events.Add(context.WithoutCancel(ctx), event.Event{Kind: event.Failure, Level: event.Error, Text: err.Error()})
	}
	return nil
}
