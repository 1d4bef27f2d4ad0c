package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"

	"github.com/urfave/cli/v3"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/app"
	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/front/tui"
	"github.com/overstory-go/overstory/sling"
)

// The commands in this file are for the roles that outlive their tasks. Each is
// named after its role, and so is the agent unless --name says otherwise.

func (a *program) coordinatorCommand() *cli.Command {
	return a.roleCommand(agents.Coordinator, "run the agent that turns goals into tasks and lands them", &cli.Command{
		ArgsUsage: "[GOAL]", Action: a.inProject(a.coordinatorStart), Flags: append(attachFlags(),
			toggle("monitor", "start a monitor too"),
			&cli.BoolFlag{Name: "watchdog", Hidden: true}, // it is part of the loop
		),
	})
}

func (a *program) monitorCommand() *cli.Command {
	return a.roleCommand(agents.Monitor, "run an agent that explains why the team is stuck", &cli.Command{
		Flags: attachFlags(),
		Action: a.inProject(func(ctx context.Context, c *cli.Command, p *app.App) error {
			if err := a.summon(ctx, p, launchRequest(c, agents.Monitor)); err != nil {
				return err
			}
			return a.attachIfWanted(ctx, c, p, agents.Monitor, true)
		}),
	})
}

func (a *program) supervisorCommand() *cli.Command {
	command := a.roleCommand(agents.Supervisor, "run agents that split a task among workers", &cli.Command{
		Action: a.inProject(a.supervisorStart), Flags: []cli.Flag{
			text("task", "its `TASK`"),
			text("spec", "a `FILE` that describes the task"),
			text("parent", "the `AGENT` that it reports to (default: coordinator)"),
			number("depth", "check that it will be at depth `N`"),
		},
	})
	for _, sub := range command.Commands {
		about := "the supervisor, as an `AGENT`"
		if sub.Name == "start" {
			about = "the supervisor's `NAME`"
		}
		sub.Flags = append(sub.Flags, text("name", about))
	}
	return command
}

func (a *program) roleCommand(role, about string, start *cli.Command) *cli.Command {
	start.Name, start.Usage = "start", "start it, or resume it after a stop"
	start.Flags = append(start.Flags, launchFlags()...)
	forRole := func(do func(context.Context, *cli.Command, *app.App, string) error) cli.ActionFunc {
		return a.opening(lenient, func(ctx context.Context, c *cli.Command, p *app.App) error { return do(ctx, c, p, role) })
	}
	return &cli.Command{Name: role, Usage: about, Category: forTeams, Commands: []*cli.Command{
		start,
		{Name: "stop", Usage: "end its processes; its workers carry on", Action: forRole(a.roleStop)},
		{Name: "status", Usage: "show whether it runs, and what it is doing", Action: forRole(a.roleStatus)},
	}}
}

func attachFlags() []cli.Flag {
	return []cli.Flag{toggle("attach", "then show its terminal"), toggle("no-attach", "do not show its terminal, even on one")}
}

func (a *program) coordinatorStart(ctx context.Context, c *cli.Command, p *app.App) error {
	req := launchRequest(c, agents.Coordinator)
	req.Goal = c.Args().First()
	if err := a.summon(ctx, p, req); err != nil {
		return err
	}
	if req.Goal != "" {
		if err := p.Messaging.GiveGoal(ctx, p.Caller, req.Name, req.Goal); err != nil {
			return err
		}
		a.note("It has been sent the goal. Follow it with: overstory status")
	}
	if c.Bool("monitor") {
		if _, _, err := p.Messaging.Summon(ctx, p.Caller, sling.Request{Name: agents.Monitor, Role: agents.Monitor, Runtime: c.String("runtime")}); err != nil {
			return err
		}
	}
	return a.attachIfWanted(ctx, c, p, agents.Coordinator, !c.Args().Present())
}

func (a *program) supervisorStart(ctx context.Context, c *cli.Command, p *app.App) error {
	if err := need(c, "name"); err != nil {
		return err
	}
	req := launchRequest(c, agents.Supervisor)
	req.Name, req.Task, req.Spec = c.String("name"), c.String("task"), fromHere(c.String("spec"))
	req.Parent, req.Depth = cmp.Or(c.String("parent"), p.Caller.Name(), agents.Coordinator), c.Int("depth")
	return a.summon(ctx, p, req)
}

func (a *program) summon(ctx context.Context, p *app.App, req sling.Request) error {
	return a.starting(ctx, p, func(ctx context.Context) (agents.Agent, string, error) {
		agent, how, err := p.Messaging.Summon(ctx, p.Caller, req)
		return agent, map[string]string{"started": "Started", "resumed": "Resumed", "running": "Already running:"}[how], err
	})
}

func (a *program) attachIfWanted(ctx context.Context, c *cli.Command, p *app.App, name string, byDefault bool) error {
	switch {
	case c.Bool("no-attach") || !c.Bool("attach") && (!byDefault || a.json):
	case isTerminal(a.Stdin) && isTerminal(a.Stdout):
		return p.Team.Attach(ctx, name, a.Stdin, a.Stdout, a.Stderr)
	case c.Bool("attach"):
		a.warn("there is no terminal to show it on")
	}
	return nil
}

func (a *program) roleStop(ctx context.Context, c *cli.Command, p *app.App, role string) error {
	if role == agents.Supervisor {
		if err := need(c, "name"); err != nil {
			return err
		}
	}
	name := cmp.Or(c.String("name"), role)
	agent, wasRunning, err := p.Team.Stop(ctx, p.Caller, name)
	if err != nil && (fault.CodeOf(err) != fault.NotFound || c.IsSet("name")) {
		return err
	}
	value := map[string]any{"agentName": name, "sessionId": agent.Session, "stopped": wasRunning}
	if !wasRunning {
		return a.result(value, "%s was not running.", name)
	}
	return a.result(value, "Stopped %s. Starting it again resumes it.", name)
}

func (a *program) roleStatus(ctx context.Context, c *cli.Command, p *app.App, role string) error {
	team, err := p.Team.List(ctx, role, true)
	if err != nil {
		return err
	}
	name := c.String("name")
	team = slices.DeleteFunc(team, func(agent agents.Agent) bool { return agent.Cleared || name != "" && agent.Name != name })
	all := make([]map[string]any, len(team))
	for i, agent := range team {
		all[i] = map[string]any{"running": agent.Running(), "sessionId": agent.Session}
		data, _ := json.Marshal(agent) // it always encodes, as an object
		_ = json.Unmarshal(data, &all[i])
	}
	var value any = all
	if role != agents.Supervisor || name != "" {
		value = append(all, map[string]any{"running": false})[0]
	}
	if len(team) == 0 {
		return a.result(value, "No %s is running.", cmp.Or(name, role))
	}
	return a.show(value, func(out *tui.Printer) string { return out.Team(team) })
}
