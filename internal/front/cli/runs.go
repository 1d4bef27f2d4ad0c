package cli

import (
	"cmp"
	"context"

	"github.com/urfave/cli/v3"

	"github.com/overstory-go/overstory/internal/app"
	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/front/tui"
)

// runReports are the commands under run. A plan with one of their names is run
// as ./NAME.
func (a *program) runReports() []*cli.Command {
	return []*cli.Command{
		{Name: "list", Usage: "list the latest runs", Action: a.inProject(a.runList), Flags: []cli.Flag{
			number("last", "list `N` runs instead of 10"),
		}},
		{Name: "show", Usage: "show a run and its agents", ArgsUsage: "RUN", Action: a.inProject(a.runShow)},
		{Name: "complete", Usage: "end a run that the TypeScript overstory began", Action: a.inProject(a.runComplete)},
	}
}

func (a *program) runList(ctx context.Context, c *cli.Command, p *app.App) error {
	records, err := p.Runs.Records(ctx)
	if err != nil {
		return err
	}
	records = records[:min(len(records), max(cmp.Or(c.Int("last"), c.Lineage()[1].Int("last"), 10), 0))]
	return a.show(map[string]any{"runs": records}, func(out *tui.Printer) string { return out.RunRecords(records...) })
}

// runShow shows the run that is named or, as bare run, the one under way.
func (a *program) runShow(ctx context.Context, c *cli.Command, p *app.App) error {
	r, err := p.Runs.Record(ctx, c.Args().First())
	switch {
	case fault.CodeOf(err) == fault.NotFound && !c.Args().Present():
		return a.result(map[string]any{"run": nil}, "No run is under way. Start one with: overstory run PLAN")
	case err != nil:
		return err
	}
	return a.show(map[string]any{"run": r, "agents": r.Agents}, func(out *tui.Printer) string { return out.RunRecord(r) })
}

func (a *program) runComplete(ctx context.Context, _ *cli.Command, p *app.App) error {
	r, err := p.Runs.Complete(ctx, p.Caller)
	if err != nil {
		return err
	}
	return a.result(map[string]any{"runId": r.ID, "status": r.Status}, "Completed %s", r.ID)
}
