package cli

import (
	"context"
	"errors"
	"strings"

	"github.com/urfave/cli/v3"

	"github.com/overstory-go/overstory/internal/app"
	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/front/tui"
	"github.com/overstory-go/overstory/internal/service/landing"
	"github.com/overstory-go/overstory/internal/service/progress"
	"github.com/overstory-go/overstory/internal/service/tasks"
	"github.com/overstory-go/overstory/merge"
)

func (a *program) decidingCommands() []*cli.Command {
	return []*cli.Command{
		{Name: "inbox", Usage: "show what waits for you", Action: a.inProject(a.boardInbox)},
		{Name: "accept", Usage: "grant a request or take up a proposal; finished work lands", ArgsUsage: "REQUEST|TASK", Action: a.inProject(a.boardAccept), Flags: []cli.Flag{
			text("reason", "a comment, as `TEXT`", "comment"),
		}},
		{Name: "reject", Usage: "send work back to its agent, or turn a request or proposal down", ArgsUsage: "REQUEST|TASK", Action: a.inProject(a.boardReject), Flags: []cli.Flag{reasonFlag()}},
		{Name: "approve", Usage: "show what an epic would run, then run it", ArgsUsage: "EPIC", Action: a.inProject(a.boardApprove), Flags: []cli.Flag{
			yesFlag(),
			budgetFlag(),
			number("parallel", "work on up to `N` tasks at a time"),
			texts("gate", "the `COMMAND` that must pass for anything to land"),
			text("into", "land on `BRANCH`"),
			viaFlag(),
			onFlag(),
			sandboxFlag(),
			runtimeFlag(),
			modelFlag(),
			reasoningFlag(),
			contextSizeFlag(),
			text("mode", "`MODE`: safe, or yolo to bypass the agent CLI's own permissions"),
			toggle("review", "hold each landing until you accept it"),
			agentReviewFlag(),
			toggle("allow-red", "start although the target fails the gate"),
			detachFlag(),
			toggle("dry-run", "show it, and do nothing"),
		}},
	}
}

func (a *program) boardInbox(ctx context.Context, _ *cli.Command, p *app.App) error {
	ctx, stop := interruptible(ctx)
	defer stop()
	in, err := p.Review.Inbox(ctx, func(t tasks.Task) { a.note("Running the gate on %s", t.Tag()) })
	if err != nil {
		return err
	}
	return a.show(in, func(out *tui.Printer) string { return out.Inbox(in) })
}

func (a *program) boardAccept(ctx context.Context, c *cli.Command, p *app.App) error {
	ctx, stop := interruptible(ctx)
	defer stop()
	d, err := p.Review.Accept(ctx, p.Caller, c.Args().First(), c.String("reason"))
	switch {
	case err != nil:
		return err
	case d.Request == nil:
		return a.result(d, "Confirmed %s: %s", d.Task.Tag(), d.Task.Title)
	case d.Request.Kind == board.RequestScope:
		return a.result(d, "Accepted. %s gets %s as soon as no other agent owns that.", d.Request.Agent, strings.Join(d.Request.Wanted().Files, ", "))
	case d.Task.Landed() && d.Landing != nil:
		a.warn(d.Landing.Warnings...)
		return a.result(d, "Accepted %s, and landed it on %s as %.7s", d.Task.Tag(), d.Landing.Target, d.Task.Lane.LandedSHA)
	case d.Landing != nil && d.Landing.Outcome == landing.Proposed:
		return a.result(d, "Accepted %s. It has passed the gate, and goes into its pull request.", d.Task.Tag())
	case d.Landing != nil && d.Landing.Outcome != merge.Unchanged:
		return errors.Join(a.result(d, "Accepted %s, but it has not landed: %s", d.Task.Tag(), strings.TrimSpace(d.Landing.Problem+"\n"+d.Landing.Output)), errShown)
	}
	return a.result(d, "Accepted the %s request on %s", d.Request.Kind, d.Task.Tag())
}

func (a *program) boardReject(ctx context.Context, c *cli.Command, p *app.App) error {
	d, err := p.Review.Reject(ctx, p.Caller, c.Args().First(), c.String("reason"))
	switch {
	case fault.CodeOf(err) == fault.Invalid && d.Request != nil && !c.IsSet("reason"):
		return need(c, "reason")
	case err != nil:
		return err
	}
	return a.result(d, "%s", d.Rejection())
}

func (a *program) boardApprove(ctx context.Context, c *cli.Command, p *app.App) error {
	if mode := c.String("mode"); mode != "" && mode != board.ModeSafe && mode != board.ModeYolo {
		return usage(c, "--mode must be safe or yolo")
	}
	target, err := p.Config.NamedTarget(ctx, p.Layout, c.String("via"), c.String("into"))
	if err != nil {
		return err
	}
	approval, err := p.Runs.Preview(ctx, p.Caller, c.Args().First(), board.RunSettings{
		Parallel: c.Int("parallel"), Gate: c.StringSlice("gate"), Target: target, Via: p.Config.PullWay(c.String("via")),
		Mode: c.String("mode"), BudgetUSD: c.Float("budget"),
		Runtime: c.String("runtime"), Model: c.String("model"), AllowRed: c.Bool("allow-red"), On: c.String("on"),
		Reasoning: c.String("reasoning"), ContextSize: tokensIn(c.String("context-size")),
	})
	if err != nil {
		return err
	}
	a.warn(approval.Unheeded(p.Config)...)
	setReviews(c, &approval.RunSettings)
	render := func(out *tui.Printer) string { return out.Approval(approval) }
	if c.Bool("dry-run") {
		return a.show(map[string]any{"tasks": approval.Tasks, "settings": approval.RunSettings}, render)
	}
	a.preview(render)
	if err := a.agreed(c, "Run this?"); err != nil {
		return err
	}
	if err := a.chooseSandbox(ctx, c, p); err != nil {
		return err
	}
	survey := p.Survey()
	if err := a.trusting(ctx, survey, func() error { return survey.CheckAgents(ctx, approval.Order) }); err != nil {
		return err
	}
	epic := approval.Tasks[0]
	l := launch{approve: func(ctx context.Context) (string, error) {
		return epic.Card.ID.String(), p.Runs.Approve(ctx, p.Caller, approval, a.note)
	}}
	if c.Bool("detach") {
		l.detached = func(ctx context.Context, _ progress.Report) error {
			return a.showChanged(ctx, p, epic.ID, "Approved", nil)
		}
	}
	return a.seeThrough(ctx, p, l)
}
