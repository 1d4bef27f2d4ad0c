package cli

import (
	"context"

	"github.com/urfave/cli/v3"

	"github.com/overstory-go/overstory/internal/app"
	"github.com/overstory-go/overstory/internal/service/runs"
)

func (a *program) retryCommand() *cli.Command {
	return &cli.Command{
		Name: "retry", Usage: "have a parked, skipped or stopped task go again", ArgsUsage: "TASK", Category: forPlans,
		Description: "It goes on in the background, from the work that was kept, and has all its tries again.",
		Flags:       []cli.Flag{text("note", "tell its agent this `TEXT`")},
		Action: a.inProject(func(ctx context.Context, c *cli.Command, p *app.App) error {
			return a.showDecision(p.Runs.Retry(ctx, p.Caller, c.Args().First(), c.String("note")))
		}),
	}
}

func (a *program) skipCommand() *cli.Command {
	return &cli.Command{
		Name: "skip", Usage: "leave a task out of its run, until you retry it", ArgsUsage: "TASK", Category: forPlans,
		Description: "Its row stays open and its work is kept. The tasks that come after it are held back.",
		Action: a.inProject(func(ctx context.Context, c *cli.Command, p *app.App) error {
			return a.showDecision(p.Runs.Skip(ctx, p.Caller, c.Args().First()))
		}),
	}
}

func (a *program) showDecision(d runs.Decision, err error) error {
	if err != nil {
		return err
	}
	return a.result(d, "%s", d)
}
