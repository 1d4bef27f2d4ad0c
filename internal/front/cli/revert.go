package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/urfave/cli/v3"

	"github.com/overstory-go/overstory/internal/app"
	"github.com/overstory-go/overstory/internal/front/tui"
)

func (a *program) revertCommand() *cli.Command {
	return &cli.Command{
		Name: "revert", Usage: "take back a task that has landed, and all that was built on it", ArgsUsage: "TASK", Category: forPlans,
		Description: "The revert lands through the gate. The tasks are open again, and their rows in a plan are unticked.",
		Flags:       []cli.Flag{yesFlag(), reasonFlag(), toggle("dry-run", "show what it takes along, and do nothing")},
		Action:      a.inProject(a.revert),
	}
}

func (a *program) revert(ctx context.Context, c *cli.Command, p *app.App) error {
	r, err := p.Reverts.Plan(ctx, p.Caller, c.Args().First())
	if err != nil {
		return err
	}
	render := func(out *tui.Printer) string {
		return fmt.Sprintf("This takes %s off %s:\n%s", tui.Count(len(r.Tasks), "task"), tui.Plain(r.Target), out.Reversal(r))
	}
	if c.Bool("dry-run") {
		return a.show(r, render)
	}
	a.preview(render)
	if err := a.agreed(c, "Revert?"); err != nil {
		return err
	}
	ctx, stop := interruptible(ctx)
	defer stop()
	if r, err = p.Reverts.Revert(ctx, p.Caller, r, c.String("reason")); err != nil {
		return err
	}
	if r.Pull != nil {
		return a.result(r, "The revert's pull request %s\nIts tasks stay done until that is merged.", tui.Plain(r.Pull.String()))
	}
	var names []string
	for _, task := range r.Tasks {
		names = append(names, task.Tag())
	}
	again := ""
	if r.Plan != "" {
		again = "\nTheir rows are unticked. To do them again: overstory run " + r.Plan
	} else if r.Tasks[0].Paused != "" {
		again = "\nThey are paused. To do one again: overstory retry TASK"
	}
	return a.result(r, "Reverted %s. %s is at %.7s.%s", strings.Join(names, ", "), r.Target, r.Commit, again)
}
