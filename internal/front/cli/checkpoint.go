package cli

import (
	"cmp"
	"context"

	"github.com/urfave/cli/v3"

	"github.com/overstory-go/overstory/internal/app"
)

func (a *program) primeCommand() *cli.Command {
	return &cli.Command{
		Name: "prime", Usage: "print an agent's assignment, checkpoint, workers and groups", Category: forTeams,
		Flags: []cli.Flag{
			text("agent", "those of `AGENT` instead of your own"),
			&cli.BoolFlag{Name: "compact", Hidden: true}, // the checkpoint is always there
		},
		Action: a.inProject(func(ctx context.Context, c *cli.Command, p *app.App) error {
			primer, err := p.Sessions.Prime(ctx, p.Caller, c.String("agent"))
			if err != nil {
				return err
			}
			return a.result(map[string]string{"agentName": cmp.Or(c.String("agent"), p.Caller.Address()), "context": primer}, "%s", primer)
		}),
	}
}

func (a *program) checkpointCommand() *cli.Command {
	command := func(name, about string, do func(context.Context, *cli.Command, *app.App, string) error, flags ...cli.Flag) *cli.Command {
		return &cli.Command{
			Name: name, Usage: about, ArgsUsage: "[AGENT]", Flags: append(flags, text("agent", "the `AGENT`, if it is not you or the argument")),
			Action: a.inProject(func(ctx context.Context, c *cli.Command, p *app.App) error {
				agent := cmp.Or(c.String("agent"), c.Args().First(), p.Caller.Name())
				if agent == "" {
					return usage(c, "missing AGENT")
				}
				return do(ctx, c, p, agent)
			}),
		}
	}
	return &cli.Command{Name: "checkpoint", Usage: "keep what an agent needs to pick its work up again", Category: forTeams, Commands: []*cli.Command{
		command("save", "write it now; the program fills in all but the two texts", a.checkpointSave,
			text("summary", "what has been done, as `TEXT`", "progress"), text("pending", "what is left, as `TEXT`")),
		command("show", "print it", a.checkpointShow),
		command("clear", "remove it", a.checkpointClear),
	}}
}

func (a *program) checkpointSave(ctx context.Context, c *cli.Command, p *app.App, agent string) error {
	saved, err := p.Checkpoints.Save(ctx, p.Caller, agent, c.String("summary"), c.String("pending"))
	if err != nil {
		return err
	}
	return a.result(saved, "Saved the checkpoint of %s", agent)
}

func (a *program) checkpointShow(_ context.Context, _ *cli.Command, p *app.App, agent string) error {
	saved, err := p.Checkpoints.Load(agent)
	switch {
	case err != nil:
		return err
	case saved == nil:
		return a.result(nil, "%s has no checkpoint.", agent)
	}
	return a.result(saved, "%s", saved)
}

func (a *program) checkpointClear(_ context.Context, _ *cli.Command, p *app.App, agent string) error {
	if err := p.Checkpoints.Clear(p.Caller, agent); err != nil {
		return err
	}
	return a.result(map[string]any{"agentName": agent, "cleared": true}, "%s has no checkpoint now.", agent)
}
