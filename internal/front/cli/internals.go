package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/urfave/cli/v3"

	"github.com/overstory-go/overstory/internal/app"
	"github.com/overstory-go/overstory/internal/cluster/worker"
	"github.com/overstory-go/overstory/internal/exec/pane"
	"github.com/overstory-go/overstory/internal/exec/runtime"
	"github.com/overstory-go/overstory/internal/front/hook"
)

// The commands in this file are run by programs more than by people.

func (a *program) hookCommand() *cli.Command {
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

func (a *program) paneCommand() *cli.Command {
	return &cli.Command{
		Name: "pane", Usage: "be the first process of an agent's pane", ArgsUsage: "LAUNCH-FILE", Hidden: true,
		Action: func(ctx context.Context, c *cli.Command) error {
			launch, alive, err := pane.Enter(ctx, c.Args().First())
			if err != nil {
				return err
			}
			defer alive.Release()
			a.Env = launch.PaneEnv()
			if launch.Confined != nil {
				launch.Confined.Hook = hook.ForSandbox(a.options())
			}
			if worker.OnNode(a.Env) {
				return a.asWorker(func(ctx context.Context, _ *cli.Command, w *worker.Worker) error { return w.Host(ctx, launch) })(ctx, c)
			}
			p, err := app.Open(ctx, app.Options{Exe: a.options().Exe, Env: a.Env, Program: true, Lenient: true})
			if err != nil {
				return err
			}
			err = p.Sessions.Host(ctx, launch)
			return errors.Join(err, p.Close())
		},
	}
}

func (a *program) watchCommand() *cli.Command {
	return &cli.Command{
		Name: "watch", Usage: "be the loop until nothing is left to watch", Category: forSetup,
		Description: "The commands that need a loop start one themselves.",
		Flags: []cli.Flag{
			toggle("background", "start it and return"),
			&cli.IntFlag{Name: "interval", Hidden: true}, // it wakes on events
		},
		Action: a.opening(asProgram, func(ctx context.Context, c *cli.Command, p *app.App) error {
			if c.Bool("background") {
				return p.EnsureLoop()
			}
			ctx, stop := interruptible(ctx)
			defer stop()
			return p.Loop.Watch(ctx)
		}),
	}
}
