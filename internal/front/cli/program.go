// Package cli is the command line. A command parses its arguments, makes one
// call, and prints the result: no rule lives here.
package cli

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/urfave/cli/v3"

	"github.com/overstory-go/overstory/internal/app"
	"github.com/overstory-go/overstory/internal/exec/pane"
	"github.com/overstory-go/overstory/internal/sys/proc"
)

// System is what the process was started with.
type System struct {
	Args                  []string
	Env                   proc.Env
	Stdin, Stdout, Stderr *os.File
}

// program is one run of the program.
type program struct {
	System
	// out and errOut are Stdout and Stderr, unless the hub runs it for a worker.
	out, errOut io.Writer
	json, quiet bool
	dir         string   // --project
	relayed     *relayed // nil unless the hub runs it for a worker
	brokered    bool     // a pane runs it for its agent in the sandbox
	// labelOf is set once a project is open.
	labelOf func(taskOrAgent string) string
}

// Run runs the command that sys.Args name, and returns the exit status: 0 when
// it is done, 1 when it was refused or failed, and 2 when it was used wrongly.
func Run(ctx context.Context, sys System) int {
	return (&program{System: sys, out: sys.Stdout, errOut: sys.Stderr}).main(ctx)
}

func (a *program) main(ctx context.Context) int {
	root := a.root()
	err := root.Run(ctx, a.Args)
	if err != nil && root.Bool("help") && root.Args().Present() && root.Command(root.Args().First()) == nil {
		err = unknownCommand(root, root.Args().First()) // in place of the library's words
	}
	return a.exit(err)
}

// The audiences that help groups the commands by.
const (
	forPlans    = "Running a plan"
	forWatching = "Watching"
	forHistory  = "Looking back"
	forTeams    = "Directing agents"
	forSessions = "In your own agent sessions"
	forSetup    = "Setting up"
)

func (a *program) root() *cli.Command {
	root := &cli.Command{
		Name:   "overstory",
		Usage:  "run a team of coding agents on one git repository",
		Action: a.bare, EnableShellCompletion: true,
		Flags: []cli.Flag{
			&cli.BoolFlag{Name: "json", Usage: "print JSON", Destination: &a.json},
			&cli.BoolFlag{Name: "quiet", Aliases: []string{"q"}, Usage: "print no progress and no warnings", Destination: &a.quiet},
			&cli.StringFlag{Name: "project", Usage: "work on the project in `DIR`", Destination: &a.dir},
			&cli.BoolFlag{Name: "help", Aliases: []string{"h"}, Usage: "explain the command instead of running it"},
			toggle("version", "print the version", "v"),
			&cli.StringFlag{Name: "completions", Hidden: true, Local: true},
		},
		Commands: a.commands(),
		Reader:   a.Stdin, Writer: a.out, ErrWriter: a.errOut,
		ExitErrHandler: func(context.Context, *cli.Command, error) {}, // only main exits
	}
	a.checkUsage(root, root.Name)
	return root
}

// commands returns the program's commands. Those that agents call all day are
// spared building the others.
func (a *program) commands() []*cli.Command {
	if len(a.Args) > 1 {
		switch a.Args[1] {
		case "hook":
			return []*cli.Command{a.hookCommand()}
		case "confined":
			return []*cli.Command{a.confinedCommand()}
		case "mail":
			return []*cli.Command{a.mailCommand()}
		}
	}
	return []*cli.Command{
		a.runCommand(),
		a.planCommand(),
		a.retryCommand(),
		a.skipCommand(),
		a.revertCommand(),

		a.statusCommand(),
		a.reportCommand(),
		a.dashboardCommand(),
		a.serveCommand(),
		a.attachCommand(),
		a.diffCommand(),
		a.inspectCommand(),
		a.feedCommand(),
		a.logsCommand(),
		a.errorsCommand(),
		a.traceCommand(),
		a.replayCommand(),
		a.metricsCommand(),
		a.costsCommand(),
		a.stopCommand(),
		a.resumeCommand(),

		a.coordinatorCommand(),
		a.supervisorCommand(),
		a.monitorCommand(),
		a.agentsCommand(),
		a.specCommand(),
		a.nudgeCommand(),
		a.primeCommand(),
		a.checkpointCommand(),
		a.slingCommand(),
		a.scopeCommand(),
		a.taskCommand(),
		a.boardCommand(),
		a.mailCommand(),
		a.groupCommand(),
		a.mergeCommand(),
		a.worktreeCommand(),

		a.hooksCommand(),
		a.boulderCommand(),
		a.stateCommand(),
		a.mcpCommand(),

		a.initCommand(),
		a.configCommand(),
		a.doctorCommand(),
		a.diskCommand(),
		a.cleanCommand(),
		a.watchCommand(),
		a.hookCommand(),
		a.completionCommand(),
		a.helpCommand(),
		a.paneCommand(),
		lspCommand(),
		a.hubCommand(),
		a.workerCommand(),
		a.logCommand(),
	}
}

// bare is the program without a command.
func (a *program) bare(_ context.Context, c *cli.Command) error {
	switch {
	case c.Bool("version"):
		return a.result(map[string]string{"version": version()}, "overstory version %s", version())
	case c.IsSet("completions"):
		return a.printCompletion(c, c.String("completions"))
	}
	return a.showHelp(c)
}

// options say how to open the caller's project.
func (a *program) options() app.Options {
	exe, _ := os.Executable() // without it, the first launch says what is wrong
	opts := app.Options{Dir: cmp.Or(a.dir, "."), Exe: exe, Version: version(), Env: a.Env, Note: a.note}
	if r := a.relayed; r != nil {
		opts.Shared = r.shared
		opts.Handed = func(id string) { r.handed = append(r.handed, id) }
	}
	if a.dir != "" {
		opts.Env = a.Env.Without(pane.EnvRoot)
	}
	return opts
}

// action is a command's work on an open project.
type action func(ctx context.Context, c *cli.Command, p *app.App) error

// inProject runs an action on the caller's project.
func (a *program) inProject(do action) cli.ActionFunc {
	return a.opening(func(*app.Options) {}, do)
}

// opening is inProject with other options.
func (a *program) opening(adjust func(*app.Options), do action) cli.ActionFunc {
	return func(ctx context.Context, c *cli.Command) error {
		opts := a.options()
		adjust(&opts)
		p, err := app.Open(ctx, opts)
		if err != nil {
			return err
		}
		a.labelOf = p.Names.Labels(ctx)
		if err = a.resolveNames(ctx, c, p.Names); err == nil {
			err = do(ctx, c, p)
		}
		if behind := p.Issues.Push(ctx); behind != nil {
			a.warn(behind.Error())
		}
		return errors.Join(err, p.Close())
	}
}

// lenient is for commands that must work while the configuration is invalid.
func lenient(opts *app.Options) { opts.Lenient = true }

// asProgram is for the program's own processes.
func asProgram(opts *app.Options) { opts.Program, opts.Lenient = true, true }

// interruptible returns a context that ends at Ctrl-C, so that the command can
// clean up. A second Ctrl-C ends the process at once, unless it is an echo of the
// first: timeout, npm and a closing terminal each send one signal twice.
func interruptible(ctx context.Context) (context.Context, context.CancelFunc) {
	return endingAt(ctx, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
}

// endingAt is interruptible for a choice of signals.
func endingAt(ctx context.Context, signals ...os.Signal) (context.Context, context.CancelFunc) {
	ctx, stop := signal.NotifyContext(ctx, signals...)
	context.AfterFunc(ctx, func() { time.AfterFunc(time.Second/2, stop) })
	return ctx, stop
}
