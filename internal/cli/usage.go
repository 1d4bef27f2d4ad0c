package cli

import (
	"context"
	"strings"

	"github.com/urfave/cli/v3"

	"github.com/overstory-go/overstory/internal/fault"
)

// checkUsage makes a command and those under it refuse wrong usage in one way.
// ArgsUsage is the rule for arguments: NAME must be given, [NAME] may be, and
// the last may repeat if it holds "...".
func checkUsage(c *cli.Command) {
	c.DisableSliceFlagSeparator = true // commands and globs have commas of their own
	c.HideHelpCommand = c.Name != "overstory"
	c.OnUsageError = func(_ context.Context, c *cli.Command, err error, _ bool) error {
		return usage(c, "%v", err)
	}
	do := c.Action
	c.Action = func(ctx context.Context, c *cli.Command) error {
		if err := checkArgs(c); err != nil {
			return err
		}
		if do == nil {
			return cli.ShowSubcommandHelp(c)
		}
		return do(ctx, c)
	}
	for _, sub := range c.Commands {
		checkUsage(sub)
	}
}

func checkArgs(c *cli.Command) error {
	names := strings.Fields(c.ArgsUsage)
	switch given := c.NArg(); {
	case given < len(names) && !strings.HasPrefix(names[given], "["):
		return usage(c, "missing %s", strings.TrimSuffix(names[given], "..."))
	case given <= len(names) || strings.Contains(c.ArgsUsage, "..."):
		return nil
	case len(names) > 0 || len(c.Commands) == 0:
		return usage(c, "unexpected argument %q", c.Args().Get(len(names)))
	}
	unknown := usage(c, "%s has no command %q", c.FullName(), c.Args().First())
	if meant := cli.SuggestCommand(c.VisibleCommands(), c.Args().First()); meant != "" {
		return unknown.Hint("did you mean: %s %s", c.FullName(), meant)
	}
	return unknown
}

// usage returns the error for a wrong command line.
func usage(c *cli.Command, format string, args ...any) *fault.Error {
	return fault.New(fault.Usage, format, args...).Hint("see: %s --help", c.FullName())
}

// need refuses unless each of the flags was given.
func need(c *cli.Command, flags ...string) error {
	for _, name := range flags {
		if !c.IsSet(name) {
			return usage(c, "missing --%s", name)
		}
	}
	return nil
}

func text(name, usage string, aliases ...string) cli.Flag {
	return &cli.StringFlag{Name: name, Usage: usage, Aliases: aliases, Local: true}
}

func texts(name, usage string) cli.Flag {
	return &cli.StringSliceFlag{Name: name, Usage: usage, Local: true}
}

func toggle(name, usage string, aliases ...string) cli.Flag {
	return &cli.BoolFlag{Name: name, Usage: usage, Aliases: aliases, Local: true, HideDefault: true}
}

func number(name, usage string) cli.Flag {
	return &cli.IntFlag{Name: name, Usage: usage, Local: true, HideDefault: true, Validator: func(n int) error {
		if n < 0 {
			return fault.New(fault.Usage, "it cannot be negative")
		}
		return nil
	}}
}

func duration(name, usage string) cli.Flag {
	return &cli.DurationFlag{Name: name, Usage: usage, Local: true, HideDefault: true}
}
