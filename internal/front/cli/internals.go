package cli

import (
	"context"
	"fmt"

	"github.com/urfave/cli/v3"

	"github.com/overstory-go/overstory/internal/cluster/worker"
	"github.com/overstory-go/overstory/internal/exec/pane"
	"github.com/overstory-go/overstory/internal/exec/runtime"
	"github.com/overstory-go/overstory/internal/executor"
	"github.com/overstory-go/overstory/internal/front/hook"
	"github.com/overstory-go/overstory/internal/project"
)

// The commands in this file are run by programs more than by people.

func (a *app) hookCommand() *cli.Command {
	return &cli.Command{
		Name: "hook", Usage: "answer an agent CLI's hook call, from stdin to stdout", ArgsUsage: "EVENT", Category: forSetup,
		Flags: []cli.Flag{&cli.StringFlag{Name: "runtime", Value: "claude", Usage: "the `NAME` of the CLI that calls"}},
		Action: func(ctx context.Context, c *cli.Command) error {
			call := hook.Call{
				Runtime: c.String("runtime"), Kind: runtime.Kind(c.Args().First()),
				Project: a.options(), Stdin: a.Stdin, Stdout: a.Stdout,
			}
			// To an agent CLI a status of 2 means "block", so nothing here may fail.
			if err := call.Answer(ctx); err != nil {
				fmt.Fprintln(a.Stderr, "overstory:", err)
			}
			return nil
		},
	}
}

func (a *app) paneCommand() *cli.Command {
	return &cli.Command{
		Name: "pane", Usage: "be the first process of an agent's pane", ArgsUsage: "LAUNCH-FILE", Hidden: true,
		Action: func(ctx context.Context, c *cli.Command) error {
			launch, alive, err := pane.Enter(ctx, c.Args().First())
			if err != nil {
				return err
			}
			defer alive.Release()
			if a.Env = launch.Env; !worker.OnNode(a.Env) {
				return project.Host(ctx, a.options().Exe, launch)
			}
			return a.asWorker(func(ctx context.Context, _ *cli.Command, w *worker.Worker) error { return w.Host(ctx, launch) })(ctx, c)
		},
	}
}

func (a *app) watchCommand() *cli.Command {
	return &cli.Command{
		Name: "watch", Usage: "be the loop until nothing is left to watch", Category: forSetup,
		Description: "The commands that need a loop start one themselves.",
		Flags: []cli.Flag{
			toggle("background", "start it and return"),
			&cli.IntFlag{Name: "interval", Hidden: true}, // it wakes on events
		},
		Action: a.opening(asProgram, func(ctx context.Context, c *cli.Command, p *project.Project) error {
			if c.Bool("background") {
				return p.EnsureLoop()
			}
			ctx, stop := interruptible(ctx)
			defer stop()
			return executor.Watch(ctx, p)
		}),
	}
}
