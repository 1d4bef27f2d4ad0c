package cli

import (
	"context"
	"slices"
	"time"

	"github.com/urfave/cli/v3"

	"github.com/overstory-go/overstory/internal/app"
	"github.com/overstory-go/overstory/internal/core/event"
	"github.com/overstory-go/overstory/internal/front/tui"
)

// The commands in this file are views of the one event log.

// view is what a command shows of the log until flags say otherwise.
type view struct {
	level    event.Level
	limit    int
	timeline tui.Timeline
	none     string
}

func (a *program) feedCommand() *cli.Command {
	return a.viewing(view{level: event.Info, limit: 50, none: "Nothing has happened."},
		&cli.Command{Name: "feed", Usage: "show what the team has done lately, without each tool call"})
}

func (a *program) logsCommand() *cli.Command {
	return a.viewing(view{level: event.Debug, limit: 100, timeline: tui.Timeline{Levels: true}, none: "No events."},
		&cli.Command{Name: "logs", Usage: "show every event in full, with its level"})
}

func (a *program) errorsCommand() *cli.Command {
	return a.viewing(view{level: event.Error, limit: 100, timeline: tui.Timeline{Levels: true}, none: "No errors."},
		&cli.Command{Name: "errors", Usage: "show what has gone wrong"})
}

func (a *program) traceCommand() *cli.Command {
	return a.viewing(view{level: event.Debug, limit: 100, timeline: tui.Timeline{Elapsed: true}, none: "No events."},
		&cli.Command{Name: "trace", Usage: "show the timeline of one agent, task or run", ArgsUsage: "AGENT|TASK"})
}

func (a *program) replayCommand() *cli.Command {
	return a.viewing(view{level: event.Debug, limit: 200, timeline: tui.Timeline{Elapsed: true}, none: "No events."},
		&cli.Command{Name: "replay", Usage: "show the timelines of all agents as one"})
}

// viewing makes c show a view.
func (a *program) viewing(v view, c *cli.Command) *cli.Command {
	c.Category, c.Flags = forHistory, slices.Concat(subjectFlags(), periodFlags(), v.flags())
	c.Action = a.opening(lenient, func(ctx context.Context, c *cli.Command, p *app.App) error {
		f, err := v.filter(ctx, c, p)
		if err != nil {
			return err
		}
		if c.Bool("follow") {
			return a.followEvents(ctx, p, f, &v.timeline)
		}
		events, err := p.History.Log(ctx, f)
		if err != nil {
			return err
		}
		if len(events) == f.Limit && f.Limit > 0 && !c.IsSet("limit") {
			a.note("These are the last %d events. For all of them, add: --limit 0", f.Limit)
		}
		if len(events) == 0 {
			return a.result(events, "%s", v.none)
		}
		return a.show(events, func(out *tui.Printer) string { return v.timeline.Draw(out, events) })
	})
	return c
}

func subjectFlags() []cli.Flag {
	return []cli.Flag{
		text("agent", "only of this `AGENT`"),
		text("task", "only of this `TASK`"),
		text("run", "only of this `RUN`"),
	}
}

func periodFlags() []cli.Flag {
	return []cli.Flag{
		text("since", "only from `WHEN` on: 10m, 2d, 14:30, a date, or a date and time"),
		text("until", "only up to `WHEN`"),
	}
}

func (v view) flags() []cli.Flag {
	return []cli.Flag{
		&cli.StringFlag{Name: "level", Usage: "only at `LEVEL` or above: debug, info, warn or error", Value: string(v.level), Local: true},
		&cli.UintFlag{Name: "limit", Usage: "only the last `N` events, or all with 0", Value: uint(v.limit), Local: true},
		toggle("follow", "go on showing events as they happen; with --json, one object a line", "f"),
		&cli.IntFlag{Name: "interval", Hidden: true}, // it wakes on events
	}
}

// filter returns the events that a command line asks for.
func (v view) filter(ctx context.Context, c *cli.Command, p *app.App) (f event.Filter, err error) {
	f = event.Filter{Agent: c.String("agent"), Task: c.String("task"), Run: c.String("run"), Level: v.level, Limit: v.limit}
	if c.IsSet("limit") {
		f.Limit = int(c.Uint("limit"))
	}
	if c.IsSet("level") {
		f.Level = event.Level(c.String("level"))
		if !slices.Contains(event.Levels(), f.Level) {
			return f, usage(c, "--level must be debug, info, warn or error, not %q", f.Level)
		}
	}
	for name, at := range map[string]*time.Time{"since": &f.Since, "until": &f.Until} {
		if c.IsSet(name) {
			if *at, err = event.Moment(c.String(name), p.Now()); err != nil {
				return f, err
			}
		}
	}
	if !f.Until.IsZero() && f.Until.Before(f.Since) {
		return f, usage(c, "--until is before --since")
	}
	return p.History.Narrow(ctx, f, c.Args().First())
}

// followEvents shows events as they happen, until Ctrl-C.
func (a *program) followEvents(ctx context.Context, p *app.App, f event.Filter, timeline *tui.Timeline) error {
	ctx, stop := interruptible(ctx)
	defer stop()
	return p.History.FollowLog(ctx, f, func(events []event.Event) error {
		if !a.json {
			return a.show(nil, func(out *tui.Printer) string { return timeline.Draw(out, events) })
		}
		for _, e := range events {
			if err := a.result(e, ""); err != nil {
				return err
			}
		}
		return nil
	})
}

func (a *program) inspectCommand() *cli.Command {
	v := view{level: event.Debug, limit: 20}
	return &cli.Command{
		Name: "inspect", Usage: "show an agent, or why a task has not started or landed", ArgsUsage: "AGENT|TASK", Category: forWatching,
		Flags: slices.Concat([]cli.Flag{
			&cli.UintFlag{Name: "lines", Usage: "show the last `N` lines of the agent's output", Value: 30, Local: true},
			toggle("no-tmux", "leave the agent's output out"),
		}, periodFlags(), v.flags()),
		Action: a.opening(lenient, func(ctx context.Context, c *cli.Command, p *app.App) error {
			f, err := v.filter(ctx, c, p)
			if err != nil {
				return err
			}
			lines := int(c.Uint("lines"))
			if c.Bool("no-tmux") {
				lines = 0
			}
			in, err := p.Status.Inspection(ctx, p.Caller, f, lines)
			if err != nil {
				return err
			}
			if err := a.show(in, func(out *tui.Printer) string { return out.Inspection(in, &v.timeline) }); err != nil || !c.Bool("follow") {
				return err
			}
			f.Limit = 0
			if len(in.Events) > 0 {
				f.After = in.Events[len(in.Events)-1].ID
			}
			return a.followEvents(ctx, p, f, &v.timeline)
		}),
	}
}

func (a *program) metricsCommand() *cli.Command {
	return &cli.Command{
		Name: "metrics", Usage: "show how long sessions took, and how they ended", Category: forHistory,
		Flags: slices.Concat(subjectFlags(), periodFlags(), []cli.Flag{
			&cli.UintFlag{Name: "last", Usage: "list the last `N` sessions, or all with 0", Value: 20, Local: true},
		}),
		Action: a.opening(lenient, func(ctx context.Context, c *cli.Command, p *app.App) error {
			f, err := view{limit: int(c.Uint("last"))}.filter(ctx, c, p)
			if err != nil {
				return err
			}
			m, err := p.History.Metrics(ctx, f)
			if err != nil {
				return err
			}
			return a.show(m, func(out *tui.Printer) string { return out.Metrics(m) })
		}),
	}
}
