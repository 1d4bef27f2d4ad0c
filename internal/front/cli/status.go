package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/urfave/cli/v3"

	"github.com/overstory-go/overstory/internal/app"
	"github.com/overstory-go/overstory/internal/front/tui"
	"github.com/overstory-go/overstory/internal/service/status"
)

func (a *program) statusCommand() *cli.Command {
	return &cli.Command{
		Name: "status", Usage: "show what needs you, and what the agents are doing", Category: forWatching,
		Flags: []cli.Flag{
			toggle("all", "shorten no list, and show agents whose worktrees have been cleaned"),
			toggle("verbose", "add each agent's folders, and when it last had mail"),
			text("agent", "count the unread mail of `AGENT` instead of yours"),
			toggle("watch", "show it again whenever it changes"),
			intervalFlag(),
		},
		Action: a.opening(lenient, func(ctx context.Context, c *cli.Command, p *app.App) error {
			if c.Bool("watch") {
				return a.watchStatus(ctx, c, p)
			}
			s, err := readStatus(ctx, c, p)
			if err != nil {
				return err
			}
			return a.show(s, func(out *tui.Printer) string { return drawStatus(out, c, p, s) })
		}),
	}
}

func readStatus(ctx context.Context, c *cli.Command, p *app.App) (status.Snapshot, error) {
	read := p.Status.Outstanding
	if c.Bool("json") || c.Bool("all") {
		read = p.Status.Snapshot
	}
	s, err := read(ctx, cmp.Or(c.String("agent"), p.Caller.Address()))
	if err == nil && c.Bool("verbose") {
		err = p.Status.AddDetails(ctx, &s)
	}
	return s, err
}

// drawStatus draws a snapshot for the caller.
func drawStatus(out *tui.Printer, c *cli.Command, p *app.App, s status.Snapshot) string {
	if p.Caller.IsOwner() || c.Bool("all") || c.Bool("verbose") {
		return out.Status(s, c.Bool("all"))
	}
	return tui.Brief(s, p.Caller.Name())
}

// watchStatus redraws a terminal, and marks what it shows as stale while it cannot look.
// Elsewhere it prints each status that differs from the last, and ends at a failure.
func (a *program) watchStatus(ctx context.Context, c *cli.Command, p *app.App) error {
	ctx, stop := interruptible(ctx)
	defer stop()
	onScreen, last := isTerminal(a.Stdout) && !a.json, ""
	read := func(ctx context.Context) (status.Snapshot, error) { return readStatus(ctx, c, p) }
	for sight := range status.Follow(ctx, p.Status, interval(c), read) {
		if sight.Stale != nil && (!onScreen || sight.At.IsZero()) {
			if !errors.Is(sight.Stale, status.ErrOverdue) {
				return sight.Stale
			}
			a.warn(sight.Stale.Error())
			continue
		}
		out := a.printer(a.Stdout)
		drawn := drawStatus(out, c, p, sight.Value)
		var err error
		switch {
		case sight.Stale != nil:
			_, err = fmt.Fprint(a.Stdout, tui.Repaint(a.Stdout, out.Stale(sight.At, sight.Stale)+"\n\n"+drawn))
		case onScreen:
			_, err = fmt.Fprint(a.Stdout, tui.Repaint(a.Stdout, out.AsOf(sight.At)+"\n"+drawn))
		case drawn != last:
			last, err = drawn, a.show(sight.Value, func(*tui.Printer) string { return drawn })
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func intervalFlag() cli.Flag {
	return number("interval", "look again after `MS` milliseconds even if nothing was recorded (default 2000)")
}

func interval(c *cli.Command) time.Duration {
	return time.Duration(cmp.Or(c.Int("interval"), 2000)) * time.Millisecond
}
