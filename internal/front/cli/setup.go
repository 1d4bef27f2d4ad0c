package cli

import (
	"context"
	"errors"
	"strings"

	"github.com/urfave/cli/v3"

	"github.com/overstory-go/overstory/internal/app"
	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/exec/runtime"
	"github.com/overstory-go/overstory/internal/service/runs"
	"github.com/overstory-go/overstory/internal/sys/config"
)

func (a *program) initCommand() *cli.Command {
	return &cli.Command{
		Name: "init", Usage: "set overstory up in this repository", Category: forSetup,
		Description: "It commits nothing, and is safe to repeat.",
		Flags: []cli.Flag{
			texts("gate", "the `COMMAND` that must pass for anything to land, instead of the test command that is found"),
			toggle("trust", "tell the agent CLI that you trust this repository"),
			&cli.BoolFlag{Name: "force", Hidden: true}, // there is nothing that it would have to force
		},
		Action: a.init,
	}
}

func (a *program) init(ctx context.Context, c *cli.Command) (err error) {
	p, err := app.Init(ctx, a.options(), c.StringSlice("gate"))
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, p.Close()) }()
	if c.Bool("trust") {
		survey := p.Survey()
		if err := survey.Trust(ctx, p.Config.Runtime.Default); err != nil {
			return err
		}
		for _, standIn := range p.Config.Failover.Runtimes {
			if err := survey.Trust(ctx, standIn); err != nil {
				a.note("warning: %s, of failover.runtimes: %v", standIn, err)
			}
		}
	}
	if isTerminal(a.Stderr) && p.Isolation.Available(ctx) {
		a.note("The sandbox works here. To keep agents to their worktrees, run: overstory config set sandbox.enabled true")
	}
	gate := append([]string{}, p.Config.Gate()...)
	shown := strings.Join(gate, " && ")
	if shown == "" {
		shown = "none found; name your test command with: overstory init --gate 'COMMAND'"
	}
	return a.result(map[string]any{"root": p.Layout.Root, "canonicalBranch": p.Config.Project.CanonicalBranch, "gate": gate},
		"Set up in %s\nDefault branch: %s\nGate: %s", p.Layout.Path(), p.Config.Project.CanonicalBranch, shown)
}

// trusting calls try, and again each time that it failed because an agent CLI
// did not trust the repository and the person has said that it may.
func (a *program) trusting(ctx context.Context, survey runs.Survey, try func() error) error {
	for asked := ""; ; {
		err := try()
		if fault.CodeOf(err) != runtime.CodeUntrusted || fault.RefsOf(err)[0] == asked {
			return err
		}
		asked = fault.RefsOf(err)[0]
		if !a.confirm("%s does not trust %s yet. Trust it, so that agents can read, edit and run what is in it?", asked, survey.Layout.Root) {
			return err
		}
		if err := survey.Trust(ctx, asked); err != nil {
			return err
		}
	}
}

func (a *program) configCommand() *cli.Command {
	return &cli.Command{Name: "config", Usage: "read and change .overstory/config.yaml", Category: forSetup, Commands: []*cli.Command{
		{Name: "get", Usage: "print a setting, a section or all", ArgsUsage: "[KEY]", Action: a.inProject(a.configGet)},
		{Name: "set", Usage: "change a setting, keeping the file's comments", ArgsUsage: "KEY VALUE", Action: a.opening(lenient, a.configSet)},
	}}
}

func (a *program) configGet(_ context.Context, c *cli.Command, p *app.App) error {
	value, err := config.Get(config.Source(p.Layout), c.Args().First())
	if err != nil {
		return err
	}
	return a.result(value, "%s", value)
}

func (a *program) configSet(ctx context.Context, c *cli.Command, p *app.App) error {
	key := c.Args().First()
	if err := p.SetConfig(ctx, key, c.Args().Get(1)); err != nil {
		return err
	}
	value, err := config.Get(p.Layout.Config(), key)
	if err != nil {
		return err
	}
	return a.result(value, "%s: %s", key, value)
}
