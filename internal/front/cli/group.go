package cli

import (
	"context"

	"github.com/urfave/cli/v3"

	"github.com/overstory-go/overstory/group"
	"github.com/overstory-go/overstory/internal/app"
	"github.com/overstory-go/overstory/internal/front/tui"
)

func (a *program) groupCommand() *cli.Command {
	return &cli.Command{
		Name: "group", Usage: "track a batch of tasks until all have landed", Category: forTeams,
		Flags: []cli.Flag{&cli.BoolFlag{Name: "skip-validation", Usage: "take task ids that no tracker knows", HideDefault: true}},
		Commands: []*cli.Command{
			{Name: "create", Usage: "make a group", ArgsUsage: "NAME TASK...", Action: a.inProject(a.groupCreate)},
			{Name: "add", Usage: "add tasks to a group", ArgsUsage: "GROUP TASK...", Action: a.inProject(a.groupAdd)},
			{Name: "remove", Usage: "take tasks out of a group", ArgsUsage: "GROUP TASK...", Action: a.inProject(a.groupRemove)},
			{Name: "status", Usage: "show how far a group has come, or all open ones", ArgsUsage: "[GROUP]", Action: a.inProject(a.groupStatus)},
			{Name: "list", Usage: "list all groups", Action: a.inProject(a.groupList)},
		},
	}
}

func (a *program) groupCreate(ctx context.Context, c *cli.Command, p *app.App) error {
	return a.showGroup(p.Groups.Create(ctx, p.Caller, c.Args().First(), c.Args().Tail(), c.Bool("skip-validation")))
}

func (a *program) groupAdd(ctx context.Context, c *cli.Command, p *app.App) error {
	return a.showGroup(p.Groups.Add(ctx, p.Caller, c.Args().First(), c.Args().Tail(), c.Bool("skip-validation")))
}

func (a *program) groupRemove(ctx context.Context, c *cli.Command, p *app.App) error {
	return a.showGroup(p.Groups.Remove(ctx, p.Caller, c.Args().First(), c.Args().Tail()))
}

func (a *program) showGroup(g group.Group, err error) error {
	if err != nil {
		return err
	}
	return a.show(g, func(out *tui.Printer) string { return out.Groups([]group.Group{g}) })
}

func (a *program) groupStatus(ctx context.Context, c *cli.Command, p *app.App) error {
	progress, err := p.Groups.Progress(ctx, c.Args().First())
	if err != nil {
		return err
	}
	var value any = progress
	if c.Args().First() != "" {
		value = progress[0]
	}
	return a.show(value, func(out *tui.Printer) string { return out.GroupProgress(progress...) })
}

func (a *program) groupList(ctx context.Context, _ *cli.Command, p *app.App) error {
	groups, err := p.Groups.List(ctx)
	if err != nil {
		return err
	}
	return a.show(groups, func(out *tui.Printer) string { return out.Groups(groups) })
}
