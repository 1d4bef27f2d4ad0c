package cli

import (
	"cmp"
	"context"

	"github.com/urfave/cli/v3"

	"github.com/overstory-go/overstory/internal/app"
	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/front/tui"
	"github.com/overstory-go/overstory/internal/front/web"
)

func (a *program) dashboardCommand() *cli.Command {
	return &cli.Command{
		Name: "dashboard", Usage: "watch and answer the agents on a full screen; ? lists the keys", Category: forWatching,
		Flags: []cli.Flag{toggle("all", "also show agents whose worktrees have been cleaned"), intervalFlag()},
		Action: a.opening(lenient, func(ctx context.Context, c *cli.Command, p *app.App) error {
			if !isTerminal(a.Stdin) || !isTerminal(a.Stdout) {
				return fault.New(fault.Unavailable, "the dashboard needs a terminal").Hint("use: overstory status --watch")
			}
			ctx, stop := interruptible(ctx)
			defer stop()
			return tui.Dashboard{Project: p, In: a.Stdin, Out: a.Stdout, Env: a.Env, All: c.Bool("all"), Interval: interval(c)}.Run(ctx)
		}),
	}
}

func (a *program) serveCommand() *cli.Command {
	return &cli.Command{
		Name: "serve", Usage: "watch and answer the agents in a browser", Category: forWatching,
		Flags: []cli.Flag{text("addr", "listen on `HOST:PORT`, which must be loopback, instead of a free port")},
		Action: a.opening(lenient, func(ctx context.Context, c *cli.Command, p *app.App) error {
			ctx, stop := interruptible(ctx)
			defer stop()
			server, err := web.Listen(ctx, p, cmp.Or(c.String("addr"), ":0"))
			if err != nil {
				return err
			}
			if err := a.result(map[string]string{"url": server.URL()}, "%s", server.URL()); err != nil {
				return err
			}
			a.note("Whoever has this address can act as you. Ctrl-C stops serving; the agents keep running.")
			server.Note = a.note
			return server.Serve(ctx)
		}),
	}
}
