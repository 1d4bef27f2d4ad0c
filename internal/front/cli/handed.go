package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/urfave/cli/v3"

	"github.com/overstory-go/overstory/internal/app"
	"github.com/overstory-go/overstory/internal/core/plan"
	"github.com/overstory-go/overstory/internal/service/runs"
)

func (a *program) planStartCommand() *cli.Command {
	return &cli.Command{
		Name: "start", Usage: "as a coordinator or a supervisor, have a checklist done and landed", Action: a.inProject(a.planStart),
		Description: "It reads the checklist from stdin, and returns at once. Mail says when all has landed, or a task has failed.\n" +
			"The project's gate and budgets hold, and no task may have run:, accept: or tests: change.",
		Flags: append(bodyFlags(), number("parallel", "work on up to `N` tasks at a time"), onFlag()),
	}
}

func (a *program) planStart(ctx context.Context, c *cli.Command, p *app.App) error {
	checklist, err := a.body(c)
	if err != nil {
		return err
	}
	handed := runs.Handed{Plan: plan.Parse([]byte(checklist)), Parallel: c.Int("parallel"), On: c.String("on")}
	a.warnOf("the plan", handed.Plan)
	r, err := p.Runs.Hand(ctx, p.Caller, handed)
	if err != nil {
		return err
	}
	var tasks strings.Builder
	for _, task := range r.Tasks {
		fmt.Fprintf(&tasks, "%s %s\n", task.ID, task.Title)
	}
	return a.result(r, "Started %s, which lands on %s:\n%sEnd your turn. Mail wakes you when all has landed, or something needs you.", r.ID, r.Target, &tasks)
}
