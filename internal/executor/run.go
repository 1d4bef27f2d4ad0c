package executor

import (
	"context"
	"errors"
	"slices"

	"github.com/overstory-go/overstory/internal/core/event"
	"github.com/overstory-go/overstory/internal/project"
	"github.com/overstory-go/overstory/internal/sys/safefile"
)

// Run sees an approved epic through, until it is over or ctx ends, and returns
// how it stands then. Meanwhile this process is the project's loop, or follows
// the one that is and takes over if that goes.
//
// show is called with each look, and with the run's events since the last.
func Run(ctx context.Context, p *project.Project, epic string, show func(project.RunReport, []event.Event)) (project.RunReport, error) {
	seen, err := p.Events.Last(ctx)
	if err != nil {
		return project.RunReport{}, err
	}
	look := func(ctx context.Context, r project.RunReport) error {
		events, err := p.Events.List(ctx, event.Filter{After: seen})
		if len(events) > 0 {
			seen = events[len(events)-1].ID
		}
		show(r, slices.DeleteFunc(events, func(e event.Event) bool { return e.Run != epic && e.Kind != event.Failure && e.Kind != event.Budget }))
		return err
	}

	leading, resign := context.WithCancel(ctx)
	led := make(chan error, 1)
	go func() {
		defer resign() // with the loop halted or broken, there is nothing to wait for
		led <- lead(leading, p)
	}()
	err = follow(leading, p, epic, look)
	resign()
	err = errors.Join(err, <-led)

	if gone := p.CheckStillThere(); gone != nil {
		return project.RunReport{}, gone
	}
	ctx = context.WithoutCancel(ctx)
	r, failure := p.WindUp(ctx, epic)
	return r, errors.Join(err, failure, notifyOnce(ctx, p), look(ctx, r), handOver(ctx, p))
}

// lead is the loop whenever nobody else is, until ctx ends or it is halted.
func lead(ctx context.Context, p *project.Project) error {
	lock, err := safefile.Acquire(ctx, p.LoopLock())
	if err == nil {
		defer lock.Release()
		err = newLoop(p).run(ctx, false)
	}
	if ctx.Err() != nil || errors.Is(err, errHalted) {
		return nil
	}
	return err
}

// follow looks at a run after every change, until it is over or ctx ends.
func follow(ctx context.Context, p *project.Project, epic string, look func(context.Context, project.RunReport) error) error {
	for range p.Looks(ctx, tick) {
		r, err := p.Report(ctx, epic)
		if err == nil {
			err = look(ctx, r)
		}
		if ctx.Err() != nil {
			return nil
		}
		if err != nil || r.Over() {
			return err
		}
	}
	return nil
}

// handOver leaves a loop behind if others still need one.
func handOver(ctx context.Context, p *project.Project) error {
	if f, err := p.Facts(ctx); err != nil || !hasWork(f) {
		return err
	}
	return p.EnsureLoop()
}
