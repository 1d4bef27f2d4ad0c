package cli

import (
	"context"
	"slices"

	"github.com/urfave/cli/v3"

	"github.com/overstory-go/overstory/internal/app"
	"github.com/overstory-go/overstory/internal/front/tui"
	"github.com/overstory-go/overstory/internal/service/landing"
	"github.com/overstory-go/overstory/merge"
)

func (a *program) mergeCommand() *cli.Command {
	return &cli.Command{
		Name: "merge", Usage: "land branches through the gate", Category: forTeams,
		Flags: []cli.Flag{
			texts("branch", "land the work of this `BRANCH|AGENT|TASK`"),
			toggle("all", "land all that wait in the queue"),
			text("into", "land on `BRANCH` instead of their own targets"),
			viaFlag(),
			testsFlag(),
			sandboxFlag(),
			toggle("dry-run", "say how they would merge, and change nothing"),
		},
		Action: a.inProject(a.merge),
	}
}

func (a *program) merge(ctx context.Context, c *cli.Command, p *app.App) error {
	m := landing.Request{Branches: c.StringSlice("branch"), Into: c.String("into"), Via: c.String("via"), Note: a.note}
	var err error
	if m.ChangesTests, err = changesTests(c, false); err != nil {
		return err
	}
	switch named := len(m.Branches) > 0; {
	case m.ChangesTests && !named:
		return usage(c, "--tests goes with --branch")
	case named && c.Bool("all"), !named && !c.Bool("all") && !c.Bool("dry-run"):
		return usage(c, "give --branch or --all")
	case c.Bool("dry-run"):
		return a.predict(ctx, p, m)
	}
	ctx, stop := interruptible(ctx)
	defer stop()
	if err := a.chooseSandbox(ctx, c, p); err != nil {
		return err
	}
	results, err := p.Pulls.Merge(ctx, p.Caller, m)
	if err != nil {
		return err
	}

	var warnings []string
	shapes, landed := make([]map[string]any, len(results)), 0
	for i, r := range results {
		success := r.Succeeded()
		shapes[i] = map[string]any{
			"entry": entryShapeOf(r.Entry), "success": success, "outcome": r.Outcome, "tier": orNull(string(r.Tier)), "output": r.Output,
			"conflictFiles": append([]string{}, r.Conflicts...), "errorMessage": orNull(r.Problem), "warnings": append([]string{}, r.Warnings...),
		}
		if r.Pull != nil {
			shapes[i]["pullRequest"] = r.Pull
		}
		warnings = append(warnings, r.Warnings...)
		if success {
			landed++
		}
	}
	slices.Sort(warnings)
	a.warn(slices.Compact(warnings)...)
	var value any = map[string]any{"results": shapes, "count": len(results), "successCount": landed, "failCount": len(results) - landed}
	if len(m.Branches) == 1 {
		value = shapes[0]
	}
	if err := a.show(value, func(out *tui.Printer) string { return out.Landings(results) }); err != nil || landed == len(results) {
		return err
	}
	return errShown
}

func (a *program) predict(ctx context.Context, p *app.App, m landing.Request) error {
	forecasts, err := p.Landing.Predict(ctx, p.Caller, m)
	if err != nil {
		return err
	}
	shapes := make([]entryShape, len(forecasts))
	for i, f := range forecasts {
		shapes[i] = entryShapeOf(f.Entry)
		shapes[i].Prediction = &f.Prediction
	}
	var value any = shapes
	switch {
	case len(m.Branches) == 1:
		value = shapes[0]
	case len(shapes) == 0:
		value = map[string]any{"results": shapes, "count": 0}
	}
	return a.show(value, func(out *tui.Printer) string { return out.Forecasts(forecasts) })
}

// entryShape is an entry as --json prints it.
type entryShape struct {
	merge.Entry
	BeadID     string            `json:"beadId"`
	Tier       any               `json:"resolvedTier"`
	Prediction *merge.Prediction `json:"prediction,omitempty"`
}

func entryShapeOf(e merge.Entry) entryShape {
	e.Files = append([]string{}, e.Files...)
	return entryShape{Entry: e, BeadID: e.Task, Tier: orNull(string(e.Tier))}
}

func orNull(s string) any {
	if s == "" {
		return nil
	}
	return s
}
