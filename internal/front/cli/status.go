package cli

import (
	"cmp"
	"context"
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
			s, render, err := readStatus(ctx, c, p)
			if err != nil {
				return err
			}
			return a.show(s, render)
		}),
	}
}

// readStatus returns a snapshot, and how to draw it for the caller.
func readStatus(ctx context.Context, c *cli.Command, p *app.App) (status.Snapshot, func(*tui.Printer) string, error) {
	read := p.Status.Outstanding
	if c.Bool("json") || c.Bool("all") {
		read = p.Status.Snapshot
	}
	s, err := read(ctx, cmp.Or(c.String("agent"), p.Caller.Address()))
	if err == nil && c.Bool("verbose") {
		err = p.Status.AddDetails(ctx, &s)
	}
	return s, func(out *tui.Printer) string {
		if p.Caller.IsOwner() || c.Bool("all") || c.Bool("verbose") {
			return out.Status(s, c.Bool("all"))
		}
		return tui.Brief(s, p.Caller.Name())
	}, err
}

// watchStatus redraws a terminal. Elsewhere it prints each status that differs
// from the last.
func (a *program) watchStatus(ctx context.Context, c *cli.Command, p *app.App) error {
	ctx, stop := interruptible(ctx)
	defer stop()
	last := ""
	for range p.Status.Looks(ctx, interval(c)) {
		s, render, err := readStatus(ctx, c, p)
		if ctx.Err() != nil {
			break
		}
		if err != nil {
			return err
		}
		drawn := render(tui.NewPrinter(a.Stdout, a.Env))
		if drawn == last {
			continue
		}
		last = drawn
		if isTerminal(a.Stdout) && !a.json {
			_, err = fmt.Fprint(a.Stdout, tui.Repaint(a.Stdout, drawn))
		} else {
			err = a.show(s, render)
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
