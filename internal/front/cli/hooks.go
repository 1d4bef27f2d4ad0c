package cli

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/urfave/cli/v3"

	"github.com/overstory-go/overstory/internal/front/mcp"
	"github.com/overstory-go/overstory/internal/toolkit/install"
)

func (a *program) hooksCommand() *cli.Command {
	which := func() cli.Flag { return texts("runtime", "only for `CLI`: "+strings.Join(install.Runtimes(), ", ")) }
	return &cli.Command{Name: "hooks", Usage: "add overstory's hooks, tools and skills to your own agent CLIs", Category: forSessions, Commands: []*cli.Command{
		{
			Name: "install", Usage: "add them to each CLI that you have, for all projects", Action: a.hooksInstall,
			Flags: []cli.Flag{which(), toggle("force", "set a skill of your own with the same name aside")},
		},
		{Name: "uninstall", Usage: "take them out again", Action: a.hooksUninstall, Flags: []cli.Flag{which()}},
		{Name: "status", Usage: "show what is installed", Flags: []cli.Flag{which()}, Action: func(_ context.Context, c *cli.Command) error {
			return a.eachCLI(c, install.Runtimes(), install.Target.Status)
		}},
	}}
}

func (a *program) hooksInstall(ctx context.Context, c *cli.Command) error {
	return a.eachCLI(c, install.Present(a.Env), func(t install.Target) (install.Report, error) {
		report, err := t.Install(ctx, c.Bool("force"))
		if err == nil && report.Runtime == "codex" {
			a.note("Codex runs new hooks only after you have reviewed them: start it once, and trust them.")
		}
		return report, err
	})
}

func (a *program) hooksUninstall(ctx context.Context, c *cli.Command) error {
	return a.eachCLI(c, install.Runtimes(), func(t install.Target) (install.Report, error) { return t.Uninstall(ctx) })
}

// eachCLI does something to the CLIs that --runtime names, or else to the given
// ones, and shows how that leaves them.
func (a *program) eachCLI(c *cli.Command, names []string, do func(install.Target) (install.Report, error)) error {
	if c.IsSet("runtime") {
		names = c.StringSlice("runtime")
	}
	var reports []install.Report
	var lines strings.Builder
	for _, name := range names {
		target, err := install.For(name, a.options().Exe, a.Env)
		if err != nil {
			return err
		}
		report, err := do(target)
		if err != nil {
			return err
		}
		reports = append(reports, report)
		lines.WriteString(describeInstall(report))
	}
	installed := slices.ContainsFunc(reports, func(r install.Report) bool { return r.Installed })
	return a.result(map[string]any{"installed": installed, "runtimes": reports}, "%s", lines.String())
}

func describeInstall(r install.Report) string {
	if !slices.ContainsFunc(r.Parts, func(p install.PartReport) bool { return p.State == install.Installed || p.State == install.Outdated }) {
		return r.Runtime + ": not installed\n"
	}
	text := r.Runtime + ": " + map[bool]string{true: "installed", false: "incomplete; run: overstory hooks install"}[r.Installed] + "\n"
	skills, folder := 0, ""
	for _, p := range r.Parts {
		switch {
		case p.State != install.Installed:
			text += fmt.Sprintf("  %-11s %s (%s)\n", p.Name, p.Path, p.State)
		case strings.HasPrefix(p.Name, "skill"):
			skills, folder = skills+1, filepath.Dir(filepath.Dir(p.Path))
		default:
			text += fmt.Sprintf("  %-11s %s\n", p.Name, p.Path)
		}
	}
	return text + fmt.Sprintf("  %-11s %s\n", fmt.Sprint(skills, " skills"), folder)
}

func (a *program) mcpCommand() *cli.Command {
	return &cli.Command{
		Name: "mcp", Usage: "offer overstory's tools to an agent, as an MCP server on stdio", Category: forSessions,
		Flags: []cli.Flag{text("runtime", "the `CLI` that is served, whose kind of agent does delegated tasks")},
		Action: func(ctx context.Context, c *cli.Command) error {
			ctx, stop := interruptible(ctx)
			defer stop()
			return mcp.Serve(ctx, mcp.Options{Project: a.options(), Runtime: c.String("runtime"), Version: version()}, a.Stdin, a.Stdout)
		},
	}
}
