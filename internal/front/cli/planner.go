package cli

import (
	"context"
	"errors"
	"io"

	"github.com/urfave/cli/v3"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/app"
	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/core/plan"
	"github.com/overstory-go/overstory/internal/front/tui"
	"github.com/overstory-go/overstory/internal/service/planner"
	"github.com/overstory-go/overstory/internal/service/runs"
	"github.com/overstory-go/overstory/internal/sys/proc"
)

func (a *program) planNewCommand() *cli.Command {
	return &cli.Command{
		Name: "new", Usage: "have an agent study the repository and write a plan", ArgsUsage: "GOAL", Action: a.planNew,
		Description: "The agent reads what is committed, and changes nothing. Nothing runs until you run the plan.",
		Flags: []cli.Flag{
			text("out", "write it to the new file `PATH`, instead of plan.md", "o"),
			runtimeFlag(),
			modelFlag(),
		},
	}
}

func (a *program) planNew(ctx context.Context, c *cli.Command) (err error) {
	ctx, stop := interruptible(ctx)
	defer stop()
	commission := planner.Commission{Goal: c.Args().First(), Path: c.String("out"), Runtime: c.String("runtime"), Model: c.String("model")}
	survey, err := app.Inspect(ctx, a.options())
	if err != nil {
		return err
	}
	planning := runs.Order{Plan: plan.Plan{Tasks: []plan.Task{{Role: agents.Planner, Runtime: commission.Runtime, Mark: plan.Open}}}}
	if err := a.trusting(ctx, survey, func() error { return survey.CheckAgents(ctx, planning) }); err != nil {
		return err
	}
	p, err := app.Init(ctx, a.options(), nil)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, p.Close()) }()
	var last agents.Agent
	path, err := p.Planner.Write(ctx, p.Caller, commission, func(now agents.Agent) {
		if last.Name == "" {
			a.note("%s is studying the repository. Watch it with: overstory attach %[1]s", now.Name)
		}
		if now.Detail != "" && now.Detail != last.Detail {
			a.note("  %.100s", now.Detail)
		}
		last = now
	})
	if err != nil {
		return err
	}
	order, _ := survey.Order(ctx, board.RunSettings{Plan: path}) // if it has no gate, run will say so
	command := proc.Quote("overstory", "run", path)
	return a.show(map[string]any{"path": path, "tasks": len(order.Plan.Tasks), "command": command}, func(out *tui.Printer) string {
		return out.Order(order) + "\nRead it, for its commands will run on this machine. Then: " + tui.Plain(command)
	})
}

func (a *program) planSubmitCommand() *cli.Command {
	return &cli.Command{
		Name: "submit", Usage: "as a planner, hand in the plan that is on standard input", Hidden: true,
		Action: a.inProject(func(ctx context.Context, _ *cli.Command, p *app.App) error {
			text, err := io.ReadAll(a.Stdin)
			if err != nil {
				return err
			}
			draft, err := p.Planner.Submit(ctx, p.Caller, text)
			if err != nil {
				return err
			}
			return a.result(draft.Counts(), "The plan is taken, and your task is finished.")
		}),
	}
}
