package cli

import (
	"context"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/urfave/cli/v3"

	"github.com/overstory-go/overstory/internal/app"
	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/exec/broker"
	"github.com/overstory-go/overstory/internal/exec/sandbox"
	"github.com/overstory-go/overstory/internal/exec/treeenv"
	"github.com/overstory-go/overstory/internal/sys/layout"
	"github.com/overstory-go/overstory/internal/sys/proc"
	"github.com/overstory-go/overstory/mail"
)

func sandboxFlag() cli.Flag {
	return toggle("sandbox", "run agents, set-up, gates and hooks where they can write only their worktree (default: sandbox.enabled)")
}

// chooseSandbox is for a command with sandboxFlag that is about to start work.
func (a *program) chooseSandbox(ctx context.Context, c *cli.Command, p *app.App) error {
	on, err := p.Isolation.Choose(ctx, p.Caller, given(c, "sandbox", c.Bool))
	if yolo := c.Bool("yolo") || c.String("mode") == "yolo"; err == nil && yolo && !on && !c.IsSet("sandbox") && p.Isolation.Available(ctx) {
		a.note("With --sandbox, which works on this machine, an agent in yolo mode could write only its own worktree.")
	}
	return err
}

// confinedCommand holds what overstory runs of itself for the sandbox. The arguments are
// another program's.
func (a *program) confinedCommand() *cli.Command {
	raw := func(name, usage string, do func(ctx context.Context, args []string) error) *cli.Command {
		return &cli.Command{Name: name, Usage: usage, ArgsUsage: "WORD...", SkipFlagParsing: true, Action: func(ctx context.Context, _ *cli.Command) error {
			return do(ctx, a.Args[3:])
		}}
	}
	return &cli.Command{Name: "confined", Usage: "do a part of the sandbox's work", Hidden: true, Commands: []*cli.Command{
		raw("enter", "be the first process inside, and become a command", func(_ context.Context, args []string) error {
			return sandbox.Enter(args, a.Env)
		}),
		raw("hook", "run one of git's hooks inside", func(ctx context.Context, args []string) error {
			ctx, stop := interruptible(ctx)
			defer stop()
			dir, _ := os.Getwd() // the sandbox then finds no worktree, and says so
			hook := proc.Cmd{Args: args[1:], Dir: dir, Env: a.Env, Stdin: a.Stdin, Stdout: a.Stdout, Stderr: a.Stderr}
			if project, err := layout.Find(dir); err == nil {
				hook.Env = treeenv.Into(project, dir, hook.Env)
			}
			err := sandbox.RunHook(ctx, args[0], hook)
			if status := proc.ExitCode(err); status > 0 {
				return shown(status)
			}
			return err
		}),
		raw("call", "run a command outside, for an agent that is inside", func(ctx context.Context, args []string) error {
			outside := &program{System: a.System, out: a.out, errOut: a.errOut, brokered: true}
			outside.Args = append([]string{a.Args[0]}, args...)
			if status := outside.main(ctx); status != 0 {
				return shown(status)
			}
			return nil
		}),
	}}
}

// An agent in the sandbox types the same commands as any other. Each is parsed there, and
// then parsed again and run by its pane, with the agent's rights.

// needsNoProject are the commands that stay inside.
const needsNoProject = "overstory,help,completion,hook,mcp,lsp,confined *,state *,boulder *,plan status"

// leavesSandbox are those that the pane runs. None writes a file of the caller's choice,
// takes a terminal, or acts as anyone but the caller.
const leavesSandbox = "mail *,task *,checkpoint *,prime,scope *,spec *,group *,board *,sling,nudge,stop,resume,merge,worktree *," +
	"plan start,plan submit,supervisor *,monitor *,coordinator status,run list,run show,config get," +
	"status,agents *,diff,inspect,logs,feed,errors,trace,replay,metrics,costs"

// dispatchConfined runs a command of an agent in the sandbox where it belongs.
func (a *program) dispatchConfined(ctx context.Context, c *cli.Command, do cli.ActionFunc) error {
	switch {
	case !a.brokered && isAmong(c, needsNoProject):
		return do(ctx, c)
	case !isAmong(c, leavesSandbox) || c.IsSet("project") || c.IsSet("out"):
		return fault.New(fault.Forbidden, "this cannot be done from the sandbox").Hint("ask your parent by mail")
	case a.brokered:
		return a.dispatchToHub(ctx, c, do)
	}
	command := broker.Command{Args: a.Args[1:], NeedsWork: handsIn(c)}
	command.Dir, _ = os.Getwd() // the pane then takes the worktree
	var err error
	if takesBody(c) {
		var body string
		body, err = a.body(c)
		command.Input = []byte(body)
	} else if fullName(c) == "overstory plan submit" {
		command.Input, err = io.ReadAll(io.LimitReader(a.Stdin, 2*mail.MaxBody))
	}
	if err != nil {
		return err
	}
	status, err := broker.Run(ctx, a.Env, command, a.Stdout, a.Stderr)
	if err != nil || status == 0 {
		return err
	}
	return shown(status)
}

// isAmong reports whether a list names a command. NAME * stands for NAME and all under it.
func isAmong(c *cli.Command, names string) bool {
	name := strings.TrimPrefix(fullName(c), "overstory ")
	top, _, _ := strings.Cut(name, " ")
	list := strings.Split(names, ",")
	return slices.Contains(list, name) || slices.Contains(list, top+" *")
}
