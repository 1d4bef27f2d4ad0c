package cli

import (
	"context"
	"slices"

	"github.com/urfave/cli/v3"
)

// offerCompletion gives root the completion command, under the other spellings
// that it has had too.
func (a *app) offerCompletion(root *cli.Command) {
	root.EnableShellCompletion = true
	root.ConfigureShellCompletionCommand = func(c *cli.Command) {
		c.Aliases, c.Hidden, c.Category, c.Usage = []string{"completions"}, false, forSetup, "print a shell's completion script"
	}
	root.Flags = append(root.Flags, &cli.StringFlag{Name: "completions", Hidden: true, Local: true})
	bare := root.Action
	root.Action = func(ctx context.Context, c *cli.Command) error {
		switch shell := c.String("completions"); {
		case slices.Contains([]string{"bash", "zsh", "fish"}, shell):
			return a.root().Run(ctx, []string{a.Args[0], "completion", shell})
		case c.IsSet("completions"):
			return usage(c, "--completions takes bash, zsh or fish")
		default:
			return bare(ctx, c)
		}
	}
}
