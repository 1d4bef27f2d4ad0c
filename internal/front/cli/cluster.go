package cli

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"github.com/urfave/cli/v3"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/app"
	"github.com/overstory-go/overstory/internal/cluster/hub"
	"github.com/overstory-go/overstory/internal/cluster/worker"
	"github.com/overstory-go/overstory/internal/exec/site/local"
	"github.com/overstory-go/overstory/internal/exec/wire"
	"github.com/overstory-go/overstory/internal/service/remote"
)

// The commands in this file are run by overstory itself, for agents on a cluster.

func (a *program) hubCommand() *cli.Command {
	return &cli.Command{
		Name: "hub", Usage: "answer the cluster's workers until none is left", Hidden: true,
		Action: a.opening(asProgram, func(ctx context.Context, _ *cli.Command, p *app.App) error {
			ctx, stop := interruptible(ctx)
			defer stop()
			debug.SetGCPercent(400) // its heap is small, and nearly all garbage
			h := hub.Hub{Project: a.options(), Log: log.New(a.Stderr, "", log.LstdFlags)}
			h.Project.Shared = new(app.Shared)
			h.Command = func(ctx context.Context, r *remote.Call, call wire.Call, command wire.Command) (wire.Outcome, error) {
				return a.answer(ctx, &relayed{Call: call, attempt: r, shared: h.Project.Shared, body: command.Body}, command.Args)
			}
			return errors.Join(h.Run(ctx, p), h.Project.Shared.Close())
		}),
	}
}

func (a *program) workerCommand() *cli.Command {
	beside := func(do func(context.Context, *cli.Command, local.Site, agents.Agent) error) cli.ActionFunc {
		return a.asWorker(func(ctx context.Context, c *cli.Command, w *worker.Worker) error {
			here, agent := w.Site()
			return do(ctx, c, here, agent)
		})
	}
	return &cli.Command{
		Name: "worker", Usage: "be an agent's job on a node", Hidden: true,
		Action: a.asWorker(func(ctx context.Context, _ *cli.Command, w *worker.Worker) error {
			// Nomad may send its signal more than once, and kills what takes too long.
			ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
			defer stop()
			return w.Run(ctx, version())
		}),
		Commands: []*cli.Command{{
			Name: "check", Usage: "check that this node could take a worker", ArgsUsage: "HUB-VERSION",
			Action: a.asWorker(func(ctx context.Context, c *cli.Command, w *worker.Worker) error {
				return w.Check(ctx, version(), c.Args().First())
			}),
		}, {
			Name: "remove-clone", Usage: "remove this node's clone, unless it is in use or has saved work",
			Action: a.asWorker(func(ctx context.Context, _ *cli.Command, w *worker.Worker) error { return w.RemoveClone(ctx) }),
		}, {
			Name: "wake", Usage: "wake the agent", ArgsUsage: "LINE",
			Action: beside(func(ctx context.Context, c *cli.Command, here local.Site, agent agents.Agent) error {
				return here.Wake(ctx, agent, c.Args().First())
			}),
		}, {
			Name: "screen", Usage: "print the agent's terminal", Flags: []cli.Flag{toggle("history", "with what has scrolled away")},
			Action: beside(func(ctx context.Context, c *cli.Command, here local.Site, agent agents.Agent) error {
				screen, err := here.Screen(ctx, agent, c.Bool("history"))
				fmt.Fprint(a.Stdout, screen)
				return err
			}),
		}, {
			Name: "attach", Usage: "attach to the agent's terminal", Flags: []cli.Flag{text("term", "the person's `TERM`")},
			Action: beside(func(ctx context.Context, c *cli.Command, here local.Site, agent agents.Agent) error {
				here.Tmux.Env = here.Tmux.Env.With("TERM=" + c.String("term"))
				return here.Attach(ctx, agent, a.Stdin, a.Stdout, a.Stderr)
			}),
		}},
	}
}

// asWorker runs an action on the worker that the environment names.
func (a *program) asWorker(do func(context.Context, *cli.Command, *worker.Worker) error) cli.ActionFunc {
	return func(ctx context.Context, c *cli.Command) error {
		w, err := worker.Open(a.options().Exe, a.Env)
		if err != nil {
			return err
		}
		defer w.Close()
		return do(ctx, c, w)
	}
}
