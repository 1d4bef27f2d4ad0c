package cli

import (
	"context"
	"io"

	"github.com/urfave/cli/v3"
)

// Parse refuses a command line whose command, flags or number of arguments the
// program would refuse, and runs nothing. args starts with the program's name.
func Parse(ctx context.Context, args []string) error {
	root := new(program).root()
	root.Writer, root.ErrWriter = io.Discard, io.Discard
	_ = root.Walk(func(c *cli.Command) error { // this never fails
		c.Before, c.Action = nil, func(_ context.Context, c *cli.Command) error { return checkArgs(c) }
		return nil
	})
	return root.Run(ctx, args)
}
