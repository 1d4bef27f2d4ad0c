// Command overstory runs a team of coding agents on one git repository.
package main

import (
	"context"
	"os"

	"github.com/overstory-go/overstory/internal/front/cli"
)

func main() {
	os.Exit(cli.Run(context.Background(), cli.System{
		Args: os.Args, Env: os.Environ(), Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr,
	}))
}
