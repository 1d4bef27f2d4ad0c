package cli

import (
	"context"

	"github.com/urfave/cli/v3"

	"github.com/overstory-go/overstory/internal/toolkit/lsp"
)

func lspCommand() *cli.Command {
	return &cli.Command{
		Name: "lsp", Usage: "host a language server for the sessions in one tree", ArgsUsage: "SOCKET", Hidden: true,
		Action: func(ctx context.Context, c *cli.Command) error {
			ctx, stop := interruptible(ctx)
			defer stop()
			return lsp.Host(ctx, c.Args().First())
		},
	}
}
