package cli

import (
	"context"
	"strings"

	"github.com/urfave/cli/v3"

	"github.com/overstory-go/overstory/internal/app"
	"github.com/overstory-go/overstory/internal/front/tui"
)

func (a *program) agentsCommand() *cli.Command {
	flags := func() []cli.Flag {
		return []cli.Flag{text("capability", "only those with this `ROLE`", "role"), toggle("all", "those that have ended too")}
	}
	return &cli.Command{
		Name: "agents", Usage: "list the running agents and the files that they own", Category: forTeams,
		Flags: flags(), Action: a.inProject(a.agentsList),
		Commands: []*cli.Command{
			{Name: "discover", Usage: "the same", Flags: flags(), Action: a.inProject(a.agentsList)},
			{Name: "roles", Usage: "list the roles, and what each may write and start", Action: a.inProject(a.agentsRoles)},
		},
	}
}

func (a *program) agentsList(ctx context.Context, c *cli.Command, p *app.App) error {
	team, err := p.Team.List(ctx, c.String("capability"), c.Bool("all"))
	if err != nil {
		return err
	}
	return a.show(team, func(out *tui.Printer) string { return out.Team(team) })
}

func (a *program) agentsRoles(_ context.Context, _ *cli.Command, p *app.App) error {
	roles, err := p.Team.Roles()
	if err != nil {
		return err
	}
	return a.show(roles, func(out *tui.Printer) string { return out.Roles(roles) })
}

func (a *program) nudgeCommand() *cli.Command {
	return &cli.Command{
		Name: "nudge", Usage: "get an agent's attention, and say whether that arrived", ArgsUsage: "AGENT [TEXT...]", Category: forTeams,
		Flags: []cli.Flag{
			text("from", "send as `AGENT`"),
			&cli.BoolFlag{Name: "force", Hidden: true}, // no nudge is dropped for following another
		},
		Action: a.inProject(a.nudge),
	}
}

func (a *program) nudge(ctx context.Context, c *cli.Command, p *app.App) error {
	n, err := p.Messaging.Nudge(ctx, p.Caller, c.Args().First(), c.String("from"), strings.Join(c.Args().Tail(), " "))
	switch {
	case err != nil:
		return err
	case n.Delivered:
		return a.result(n, "Delivered to %s", n.Agent)
	case n.Queued:
		return a.result(n, "Queued for %s, and %s", n.Agent, n.Reason)
	}
	if err := a.result(n, "Nothing was sent to %s: %s", n.Agent, n.Reason); err != nil {
		return err
	}
	return errShown
}

func (a *program) specCommand() *cli.Command {
	return &cli.Command{Name: "spec", Usage: "describe a task for its agent", Category: forTeams, Commands: []*cli.Command{{
		Name: "write", Usage: "write .overstory/specs/TASK.md, and print its path", ArgsUsage: "TASK",
		Flags: append(bodyFlags(), &cli.StringFlag{Name: "agent", Hidden: true}), // a spec is not signed
		Action: a.inProject(func(_ context.Context, c *cli.Command, p *app.App) error {
			body, err := a.body(c)
			if err != nil {
				return err
			}
			path, err := p.Editor.WriteSpec(p.Caller, c.Args().First(), body)
			if err != nil {
				return err
			}
			return a.result(map[string]string{"taskId": c.Args().First(), "beadId": c.Args().First(), "path": path}, "%s", path)
		}),
	}}}
}
