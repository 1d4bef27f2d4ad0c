package cli

import (
	"context"
	"errors"

	"github.com/urfave/cli/v3"

	"github.com/overstory-go/overstory/internal/app"
	"github.com/overstory-go/overstory/internal/front/tui"
)

func (a *program) reportCommand() *cli.Command {
	return &cli.Command{
		Name: "report", Usage: "tell what a run did, and what is left for you to decide", ArgsUsage: "[RUN]", Category: forWatching,
		Description: "RUN is a plan's path or a run's id. Without it, the report is of the latest run.",
		Flags:       []cli.Flag{toggle("markdown", "write it in markdown, to paste into an issue or a chat")},
		Action:      a.opening(lenient, a.report),
	}
}

func (a *program) report(ctx context.Context, c *cli.Command, p *app.App) error {
	if c.Bool("markdown") && a.json {
		return usage(c, "give --markdown or --json, not both")
	}
	r, err := p.Status.Report(ctx, c.Args().First())
	if r.ID == "" || err != nil && a.json {
		return err
	}
	return errors.Join(err, a.show(r, func(out *tui.Printer) string { // with an error, it lacks only a part
		if c.Bool("markdown") {
			return tui.Markdown(r, p.Layout.Root)
		}
		return out.Report(r, p.Layout.Root)
	}))
}
