package cli

import (
	"context"
	"strings"

	"github.com/urfave/cli/v3"

	"github.com/overstory-go/overstory/internal/base/fault"
)

// checkUsage makes a command and those under it refuse wrong usage in one way.
// ArgsUsage is the rule for arguments: NAME must be given, [NAME] may be, and
// the last may repeat if it holds "...".
func (a *program) checkUsage(c *cli.Command, name string) {
	c.DisableSliceFlagSeparator = true // commands and globs have commas of their own
	c.HideHelp, c.ShellComplete, c.Arguments = true, a.complete, []cli.Argument{&arguments{}}
	// The library answers a --help before any command by itself, from a template.
	c.Metadata = map[string]any{"fullName": name, "help": func() string { return help(c) }}
	c.CustomHelpTemplate, c.CustomRootCommandHelpTemplate = "{{call .Metadata.help}}", "{{call .Metadata.help}}"
	c.OnUsageError = func(_ context.Context, c *cli.Command, err error, _ bool) error {
		return usage(c, "%v", err)
	}
	do := c.Action
	c.Action = func(ctx context.Context, c *cli.Command) error {
		if err := checkArgs(c); err != nil {
			return err
		}
		if do == nil || c.Bool("help") {
			return a.showHelp(c)
		}
		return a.dispatch(ctx, c, do)
	}
	for _, sub := range c.Commands {
		a.checkUsage(sub, name+" "+sub.Name)
	}
}

func checkArgs(c *cli.Command) error {
	names := strings.Fields(c.ArgsUsage)
	switch given := c.NArg(); {
	case c.Bool("help") && (len(names) > 0 || len(c.Commands) == 0):
		return nil
	case given < len(names) && !strings.HasPrefix(names[given], "["):
		return usage(c, "missing %s", strings.TrimSuffix(names[given], "..."))
	case given <= len(names) || strings.Contains(c.ArgsUsage, "..."):
		return nil
	case len(names) > 0 || len(c.Commands) == 0:
		return usage(c, "unexpected argument %q", c.Args().Get(len(names)))
	}
	return unknownCommand(c, c.Args().First())
}

// unknownCommand refuses a word that is no command under c, and names the one
// that was meant if one is close.
func unknownCommand(c *cli.Command, word string) error {
	unknown := usage(c, "%s has no command %q", fullName(c), word)
	best := 2 + len(word)/7 // slips that are one too many
	for _, sub := range c.VisibleCommands() {
		n := slips(strings.ToLower(word), sub.Name)
		if len(word) >= 3 && strings.HasPrefix(sub.Name, word) {
			n = 1
		}
		if n < best {
			best, unknown = n, unknown.Hint("did you mean: %s", fullName(sub))
		}
	}
	return unknown
}

// slips returns how many letters must be added, dropped, changed or swapped to
// turn a into b.
func slips(a, b string) int {
	d := make([][]int, len(a)+1)
	for i := range d {
		d[i] = make([]int, len(b)+1)
		for j := range d[i] {
			switch {
			case i == 0 || j == 0:
				d[i][j] = i + j
			case a[i-1] == b[j-1]:
				d[i][j] = d[i-1][j-1]
			case i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1]:
				d[i][j] = 1 + min(d[i-2][j-2], d[i-1][j], d[i][j-1])
			default:
				d[i][j] = 1 + min(d[i-1][j-1], d[i-1][j], d[i][j-1])
			}
		}
	}
	return d[len(a)][len(b)]
}

// usage returns the error for a wrong command line.
func usage(c *cli.Command, format string, args ...any) *fault.Error {
	return fault.New(fault.Usage, format, args...).Hint("see: %s --help", fullName(c))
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
