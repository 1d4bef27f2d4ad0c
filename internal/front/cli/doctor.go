package cli

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/urfave/cli/v3"

	"github.com/overstory-go/overstory/internal/app"
	"github.com/overstory-go/overstory/internal/front/tui"
	"github.com/overstory-go/overstory/internal/service/doctor"
	"github.com/overstory-go/overstory/internal/service/team"
)

func (a *program) doctorCommand() *cli.Command {
	return &cli.Command{
		Name: "doctor", Usage: "check the tools, the settings and the project's records", Category: forSetup,
		Description: "While no work is under way, it also tries the gate as an agent would run it. It exits with 1 if a check fails. A warning does not count.",
		Flags: []cli.Flag{
			toggle("fix", "repair what can be repaired without discarding any work"),
			text("category", "only the checks of one `KIND`: "+strings.Join(doctor.Categories(), ", ")),
			toggle("verbose", "also list the checks that pass"),
		},
		Action: func(ctx context.Context, c *cli.Command) error {
			checkup, err := app.Examine(ctx, a.options(), c.String("category"), c.Bool("fix"), a.note)
			if err != nil {
				return err
			}
			err = a.show(checkup, func(out *tui.Printer) string { return out.Checkup(checkup, c.Bool("verbose") || c.IsSet("category")) })
			if checkup.Summary[doctor.Fail] > 0 {
				return cmp.Or(err, errShown)
			}
			return err
		},
	}
}

func (a *program) diskCommand() *cli.Command {
	return &cli.Command{
		Name: "disk", Usage: "show what worktrees, caches, logs and saved work take, and how to free it", Category: forSetup,
		Action: a.opening(lenient, func(ctx context.Context, _ *cli.Command, p *app.App) error {
			usage, err := p.Disk.Usage(ctx)
			if err != nil {
				return err
			}
			return a.show(usage, func(out *tui.Printer) string { return out.Disk(usage, p.Now()) })
		}),
	}
}

func (a *program) cleanCommand() *cli.Command {
	flags := []cli.Flag{toggle("all", "all of the below but --discard")}
	for _, part := range doctor.Parts() {
		flags = append(flags, toggle(part.Name, part.Effect))
	}
	flags = append(flags, texts("discard", "delete the saved work that overstory disk lists as `REF`, or all in that folder, though it has not landed"))
	return &cli.Command{
		Name: "clean", Usage: "free disk space and reset the project's state, losing no work", Category: forSetup, Flags: flags,
		Description: "The board and the configuration stay as they are. Work that has not landed is deleted only by --discard.",
		Action:      a.opening(lenient, a.clean),
	}
}

func (a *program) clean(ctx context.Context, c *cli.Command, p *app.App) error {
	var parts []string
	for _, part := range doctor.Parts() {
		if c.Bool("all") || c.Bool(part.Name) {
			parts = append(parts, part.Name)
		}
	}
	if len(parts) == 0 && !c.IsSet("discard") {
		return usage(c, "say what to reset, or give --all; overstory disk shows what takes space")
	}
	reset, err := p.Doctor.Reset(ctx, p.Caller, parts, c.StringSlice("discard"))
	if err == nil || !a.json { // where work was put must be said, even if the rest failed
		err = cmp.Or(err, a.show(reset, func(out *tui.Printer) string { return out.Reset(reset) }))
	}
	if slices.ContainsFunc(reset.Branches, func(c team.Cleaned) bool { return c.Skipped+c.Failed != "" }) {
		return cmp.Or(err, errShown)
	}
	return err
}
