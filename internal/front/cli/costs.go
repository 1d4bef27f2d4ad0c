package cli

import (
	"context"
	"slices"

	"github.com/urfave/cli/v3"

	"github.com/overstory-go/overstory/internal/app"
	"github.com/overstory-go/overstory/internal/core/spend"
	"github.com/overstory-go/overstory/internal/front/tui"
	"github.com/overstory-go/overstory/internal/service/history"
)

func (a *program) costsCommand() *cli.Command {
	return &cli.Command{
		Name: "costs", Usage: "show the tokens and dollars that agents have spent", Category: forWatching,
		Flags: []cli.Flag{
			text("by", "list by `WHAT`: agent, task, group, run, role or model"),
			toggle("by-capability", "the same as --by role"),
			text("agent", "only of this `AGENT`"),
			text("task", "only of this `TASK`", "bead"),
			text("group", "only of this `GROUP`"),
			text("run", "only of this `RUN`"),
			toggle("live", "only the agents that are running"),
			number("last", "only the `N` agents that started last"),
			toggle("self", "only your own session"),
		},
		Action: a.inProject(a.costs),
	}
}

func (a *program) costs(ctx context.Context, c *cli.Command, p *app.App) (err error) {
	q := history.CostQuery{
		By: spend.Dimension(c.String("by")), Agent: c.String("agent"), Task: c.String("task"), Group: c.String("group"),
		Run: c.String("run"), Live: c.Bool("live"), Last: c.Int("last"),
	}
	if c.Bool("by-capability") {
		q.By = spend.Role
	}
	var costs history.Costs
	switch {
	case !slices.Contains([]spend.Dimension{"", spend.Agent, spend.Task, history.ByGroup, spend.Run, spend.Role, spend.Model}, q.By):
		return usage(c, "--by takes agent, task, group, run, role or model, not %q", q.By)
	case !c.Bool("self"):
		costs, err = p.History.Costs(ctx, q)
	case q != history.CostQuery{}:
		return usage(c, "--self goes with no other filter")
	default:
		costs, err = p.History.OwnCosts(ctx, p.Caller)
	}
	if err != nil {
		return err
	}
	return a.show(costs, func(out *tui.Printer) string { return out.Costs(costs) })
}
