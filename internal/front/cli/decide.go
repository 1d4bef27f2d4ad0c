package cli

import (
	"context"
	"errors"
	"strings"

	"github.com/urfave/cli/v3"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/front/tui"
	"github.com/overstory-go/overstory/internal/project"
	"github.com/overstory-go/overstory/merge"
)

func (a *app) decidingCommands() []*cli.Command {
	return []*cli.Command{
		{Name: "inbox", Usage: "show what waits for you", Action: a.inProject(a.boardInbox)},
		{Name: "accept", Usage: "grant a request or take up a proposal; finished work lands", ArgsUsage: "ID", Action: a.inProject(a.boardAccept), Flags: []cli.Flag{
			text("reason", "a comment, as `TEXT`", "comment"),
		}},
		{Name: "reject", Usage: "send work back to its agent, or turn a request or proposal down", ArgsUsage: "ID", Action: a.inProject(a.boardReject), Flags: []cli.Flag{reasonFlag()}},
		{Name: "approve", Usage: "show what an epic would run, then run it", ArgsUsage: "EPIC", Action: a.inProject(a.boardApprove), Flags: []cli.Flag{
			yesFlag(),
			budgetFlag(),
			number("parallel", "work on up to `N` tasks at a time"),
			texts("gate", "the `COMMAND` that must pass for anything to land"),
			text("into", "land on `BRANCH`"),
			onFlag(),
			runtimeFlag(),
			modelFlag(),
			text("mode", "`MODE`: safe, or yolo to bypass the agent CLI's own permissions"),
			toggle("review", "hold each landing until you accept it"),
			toggle("allow-red", "start although the target fails the gate"),
			toggle("detach", "let it run in the background"),
			toggle("dry-run", "show it, and do nothing"),
		}},
	}
}

func (a *app) boardInbox(ctx context.Context, _ *cli.Command, p *project.Project) error {
	ctx, stop := interruptible(ctx)
	defer stop()
	in, err := p.Inbox(ctx, func(t project.Task) { a.note("Running the gate on %s", t.ID) })
	if err != nil {
		return err
	}
	return a.show(in, func(out *tui.Printer) string { return out.Inbox(in) })
}

func (a *app) boardAccept(ctx context.Context, c *cli.Command, p *project.Project) error {
	ctx, stop := interruptible(ctx)
	defer stop()
	d, err := p.Accept(ctx, c.Args().First(), c.String("reason"))
	switch {
	case err != nil:
		return err
	case d.Request == nil:
		return a.result(d, "Confirmed %s: %s", d.Task.ID, d.Task.Title)
	case d.Task.Landed() && d.Landing != nil:
		return a.result(d, "Accepted %s, and landed it on %s as %.7s", d.Task.ID, d.Landing.Target, d.Task.Lane.LandedSHA)
	case d.Landing != nil && d.Landing.Outcome != merge.Unchanged:
		return errors.Join(a.result(d, "Accepted %s, but it has not landed: %s", d.Task.ID, strings.TrimSpace(d.Landing.Problem+"\n"+d.Landing.Output)), errShown)
	}
	return a.result(d, "Accepted the %s request on %s", d.Request.Kind, d.Task.ID)
}

func (a *app) boardReject(ctx context.Context, c *cli.Command, p *project.Project) error {
	d, err := p.Reject(ctx, c.Args().First(), c.String("reason"))
	switch {
	case fault.CodeOf(err) == fault.Invalid && d.Request != nil && !c.IsSet("reason"):
		return need(c, "reason")
	case err != nil:
		return err
	case d.Request == nil:
		return a.result(d, "Dismissed %s: %s", d.Task.ID, d.Task.Title)
	case d.Task.Parked != "":
		return a.result(d, "Rejected and parked %s. Its work is kept.", d.Task.ID)
	case d.Absent != "":
		return a.result(d, "Rejected %s. Have its agent go on with: overstory resume %s", d.Task.ID, d.Absent)
	}
	return a.result(d, "Rejected the %s request on %s, and told %s why", d.Request.Kind, d.Task.ID, d.Request.Agent)
}

func (a *app) boardApprove(ctx context.Context, c *cli.Command, p *project.Project) error {
	if mode := c.String("mode"); mode != "" && mode != board.ModeSafe && mode != board.ModeYolo {
		return usage(c, "--mode must be safe or yolo")
	}
	approval, err := p.Review(ctx, c.Args().First(), board.RunSettings{
		Parallel: c.Int("parallel"), Gate: c.StringSlice("gate"), Target: c.String("into"), Mode: c.String("mode"), BudgetUSD: c.Float("budget"),
		Runtime: c.String("runtime"), Model: c.String("model"), AllowRed: c.Bool("allow-red"), On: c.String("on"),
	})
	if err != nil {
		return err
	}
	approval.Review = reviewed(c, approval.Review)
	render := func(out *tui.Printer) string { return out.Approval(approval) }
	if c.Bool("dry-run") {
		return a.show(map[string]any{"tasks": approval.Tasks, "settings": approval.RunSettings}, render)
	}
	a.preview(render)
	if err := a.agreed(c, "Run this?"); err != nil {
		return err
	}
	survey := project.Survey{Layout: p.Layout, Config: p.Config}
	if err := a.trusting(ctx, survey, func() error { return survey.CheckAgents(ctx, a.options(), approval.Order) }); err != nil {
		return err
	}
	ctx, stop := interruptible(ctx)
	defer stop()
	if err := p.Approve(ctx, approval, a.note); err != nil {
		return err
	}
	if epic := approval.Tasks[0].ID; c.Bool("detach") {
		return a.showChanged(ctx, p, epic, "Approved", p.EnsureLoop())
	}
	return a.follow(ctx, p, approval.Tasks[0].Card.ID.String())
}
