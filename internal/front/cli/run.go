package cli

import (
	"context"
	"errors"
	"slices"

	"github.com/urfave/cli/v3"

	"github.com/overstory-go/overstory/internal/app"
	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/core/plan"
	"github.com/overstory-go/overstory/internal/front/tui"
	"github.com/overstory-go/overstory/internal/service/progress"
	"github.com/overstory-go/overstory/internal/service/runs"
	"github.com/overstory-go/overstory/internal/service/status"
)

func (a *program) runCommand() *cli.Command {
	return &cli.Command{
		Name: "run", Usage: "do the tasks of a plan, and land them", ArgsUsage: "[PLAN]", Category: forPlans,
		Description: "Ctrl-C stops it and keeps all work. The same command resumes, and tries again what failed.\nAt Ctrl-Z, or when the terminal closes, it goes on in the background.\nWithout a plan, it shows the run that is under way.",
		Flags: []cli.Flag{
			number("parallel", "work on up to `N` tasks at a time"),
			texts("gate", "the `COMMAND` that must pass for anything to land"),
			text("into", "land on `BRANCH` instead of the one that is checked out"),
			viaFlag(),
			text("format", "read the plan as `FORM`, whatever it looks like: "+plan.FormNames()),
			onFlag(),
			runtimeFlag(),
			modelFlag(),
			reasoningFlag(),
			contextSizeFlag(),
			budgetFlag(),
			yoloFlag(),
			sandboxFlag(),
			toggle("optimistic", "let tasks that name no files run side by side"),
			toggle("review", "hold each landing until you accept it"),
			agentReviewFlag(),
			toggle("allow-red", "start although the target fails the gate"),
			toggle("resume", "go on as it was run before; without PLAN, with the latest unfinished one"),
			detachFlag(),
			toggle("dry-run", "show the order and the gate, and do nothing"),
			&cli.IntFlag{Name: "last", Hidden: true, Local: true}, // it belongs to list, and may come before that
		},
		Commands: a.runReports(),
		Action:   a.run,
	}
}

func (a *program) run(ctx context.Context, c *cli.Command) (err error) {
	forPlan := func(flag string) bool {
		return !slices.Contains([]string{"json", "quiet", "q", "project", "last"}, flag)
	}
	if !c.Args().Present() && !slices.ContainsFunc(c.LocalFlagNames(), forPlan) {
		return a.inProject(a.runShow)(ctx, c)
	}
	if !c.Args().Present() && !c.Bool("resume") {
		return usage(c, "give PLAN or --resume")
	}
	survey, err := app.Inspect(ctx, a.options())
	if err != nil {
		return err
	}
	target, err := survey.Config.NamedTarget(ctx, survey.Layout, c.String("via"), c.String("into"))
	if err != nil {
		return err
	}
	wanted := board.RunSettings{
		Plan: c.Args().First(), Parallel: c.Int("parallel"), Gate: c.StringSlice("gate"), Target: target,
		Runtime: c.String("runtime"), Model: c.String("model"), BudgetUSD: c.Float("budget"), On: c.String("on"),
		Reasoning: c.String("reasoning"), ContextSize: tokensIn(c.String("context-size")),
		Optimistic: c.Bool("optimistic"), AllowRed: c.Bool("allow-red"), Form: c.String("format"),
	}
	if target != "" {
		wanted.Via = survey.Config.PullWay(c.String("via"))
	}
	if c.Bool("yolo") {
		wanted.Mode = board.ModeYolo
	}
	if c.Bool("resume") {
		if wanted, err = survey.Resumed(ctx, wanted); err != nil {
			return err
		}
		a.note("Resuming %s", wanted.Plan)
	}
	order, err := survey.Order(ctx, wanted)
	a.warnOf(wanted.Plan, order.Plan)
	if err != nil {
		return err
	}
	a.warn(order.Unheeded(survey.Config)...)
	setReviews(c, &order.RunSettings)
	if c.Bool("dry-run") {
		if err := survey.CheckAgents(ctx, order); err != nil {
			a.note("warning: it would not start: %v", err)
		}
		return a.showOrder(order)
	}
	if err := a.trusting(ctx, survey, func() error { return survey.CheckAgents(ctx, order) }); err != nil {
		return err
	}
	p, err := app.Init(ctx, a.options(), nil)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, p.Close()) }()
	if err := a.chooseSandbox(ctx, c, p); err != nil {
		return err
	}
	l := launch{approve: func(ctx context.Context) (string, error) {
		epic, err := p.Runs.Register(ctx, p.Caller, order, a.note)
		return epic.ID.String(), err
	}}
	if c.Bool("detach") {
		l.detached = func(ctx context.Context, r progress.Report) error {
			if r.Idle() {
				return a.summarise(ctx, p, r, nil)
			}
			return a.result(r, "%s", inBackground(r))
		}
	}
	return a.seeThrough(ctx, p, l)
}

func agentReviewFlag() cli.Flag {
	return toggle("agent-review", "have a reviewer read each task before it lands")
}

// setReviews lets --review=false and --agent-review=false end what an earlier command began.
func setReviews(c *cli.Command, run *board.RunSettings) {
	run.Review = or(given(c, "review", c.Bool), run.Review)
	run.AgentReview = or(given(c, "agent-review", c.Bool), run.AgentReview)
}

func (a *program) showOrder(order runs.Order) error {
	waves, _ := order.Waves()
	steps := make([][]string, len(waves))
	for i, wave := range waves {
		for _, task := range wave {
			steps[i] = append(steps[i], task.Text)
		}
	}
	value := map[string]any{"plan": order.RunSettings.Plan, "form": order.Form, "target": order.Target, "gate": order.Gate, "parallel": order.Parallel, "steps": steps}
	if order.Via != "" {
		value["via"] = order.Via
	}
	if advice := order.Advice(); advice != "" {
		value["advice"] = advice
	}
	return a.show(value, func(out *tui.Printer) string { return out.Order(order) })
}

func (a *program) warnOf(path string, p plan.Plan) {
	for _, warning := range p.DistinctWarnings() {
		if warning.Line == 0 {
			a.note("warning: %s: %s", path, warning.Text)
		} else {
			a.note("warning: %s, line %d: %s", path, warning.Line, warning.Text)
		}
	}
}

func (a *program) planCommand() *cli.Command {
	return &cli.Command{Name: "plan", Usage: "have a plan written, or look at one", Category: forPlans, Commands: []*cli.Command{
		a.planNewCommand(),
		a.planImportCommand(),
		a.planSubmitCommand(),
		a.planStartCommand(),
		{Name: "status", Usage: "count what is done and what is left", ArgsUsage: "PLAN", Action: a.planStatus},
		{
			Name: "accept", Usage: "give your word for the edits of a plan that is running", ArgsUsage: "PLAN [TOKEN]", Action: a.inProject(a.planAccept),
			Description: "A new or changed command waits for this, as does any change to a task that has started.\nWith the TOKEN that status shows, it accepts only the edits that were shown.",
		},
	}}
}

func (a *program) planAccept(ctx context.Context, c *cli.Command, p *app.App) error {
	taken, err := p.LivePlans.Accept(ctx, p.Caller, c.Args().First(), c.Args().Get(1))
	if err != nil {
		return err
	}
	return a.show(map[string]any{"accepted": append([]board.PendingEdit{}, taken...)}, func(*tui.Printer) string {
		return "Accepted " + tui.Count(len(taken), "edit") + ".\n" + tui.Plain(status.DescribeEdits(taken))
	})
}

func (a *program) planStatus(_ context.Context, c *cli.Command) error {
	p, err := runs.ReadPlan(c.Args().First())
	if err != nil {
		return err
	}
	a.warnOf(c.Args().First(), p)
	counts, next := p.Counts(), ""
	if other := runs.OtherCount(c.Args().First(), counts); other != "" {
		a.note("%s", other)
	}
	if counts.Next != nil {
		next = "\nNext: " + *counts.Next
	}
	return a.result(counts, "%d of %s done, %d remaining%s", counts.Completed, tui.Count(counts.Total, "task"), counts.Remaining, next)
}
