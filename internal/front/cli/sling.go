package cli

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"strings"

	"github.com/urfave/cli/v3"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/app"
	"github.com/overstory-go/overstory/internal/exec/runtime"
	"github.com/overstory-go/overstory/sling"
)

func (a *program) slingCommand() *cli.Command {
	return &cli.Command{
		Name: "sling", Usage: "start an agent on a task, in a worktree of its own", ArgsUsage: "[TASK]", Category: forTeams,
		Flags: append([]cli.Flag{
			text("task", "the `TASK`, if it is not the argument"),
			text("name", "the agent's `NAME`, which is also its mail address"),
			text("capability", "its `ROLE` (default: builder)", "role"),
			text("spec", "a `FILE` that describes the task"),
			texts("files", "the files, folders and globs that it owns, as `A,B`"),
			text("parent", "the `AGENT` that it reports to (default: you)"),
			number("depth", "check that it will be at depth `N`"),
			text("into", "start from `BRANCH` and land there", "base-branch"),
			text("takeover", "stop this `AGENT`, and continue with its work, files, task, role and parent"),
			onFlag(),
			sandboxFlag(),
			testsFlag(),
			toggle("skip-task-check", "take a task id that no tracker knows"),
			// Neither a scout nor a parent is ever demanded, so these change nothing.
			&cli.BoolFlag{Name: "skip-scout", Hidden: true},
			&cli.BoolFlag{Name: "force-hierarchy", Hidden: true},
		}, launchFlags()...),
		Action: a.inProject(a.sling),
	}
}

// launchFlags choose what runs as the agent.
func launchFlags() []cli.Flag {
	return []cli.Flag{
		runtimeFlag(),
		modelFlag(),
		reasoningFlag(),
		contextSizeFlag(),
		yoloFlag(),
		text("run", "do the task with a shell `COMMAND` instead of a model"),
	}
}

// launchRequest reads launchFlags, for an agent that is named after its role.
func launchRequest(c *cli.Command, role string) sling.Request {
	return sling.Request{
		Name: role, Role: role, Runtime: c.String("runtime"), Model: c.String("model"), Command: c.String("run"), Yolo: c.Bool("yolo"),
		Reasoning: c.String("reasoning"), ContextSize: tokensIn(c.String("context-size")),
	}
}

func (a *program) sling(ctx context.Context, c *cli.Command, p *app.App) error {
	req := launchRequest(c, c.String("capability"))
	req.Name, req.Task, req.Spec = c.String("name"), cmp.Or(c.String("task"), c.Args().First()), fromHere(c.String("spec"))
	req.Files, req.Parent, req.Depth = c.StringSlice("files"), c.String("parent"), c.Int("depth")
	req.Target, req.Takeover, req.On = c.String("into"), c.String("takeover"), c.String("on")
	switch {
	case req.Task == "" && req.Takeover == "":
		return usage(c, "missing TASK")
	case c.IsSet("task") && c.Args().Present():
		return usage(c, "give the task once")
	case c.IsSet("run") && strings.TrimSpace(req.Command) == "":
		return usage(c, "--run needs a command")
	}
	if err := need(c, "name"); err != nil {
		return err
	}
	if c.IsSet("tests") {
		change, err := changesTests(c, false)
		if err != nil {
			return err
		}
		req.Admit = p.Editor.SetChangesTests(p.Caller, change)
	}
	if err := a.chooseSandbox(ctx, c, p); err != nil {
		return err
	}
	return a.starting(ctx, p, func(ctx context.Context) (agents.Agent, string, error) {
		agent, err := p.Work.Assign(ctx, p.Caller, req, c.Bool("skip-task-check"))
		return agent, "Started", err
	})
}

// starting calls start, which returns an agent and the verb for what was done,
// and says where that agent is.
func (a *program) starting(ctx context.Context, p *app.App, start func(context.Context) (agents.Agent, string, error)) error {
	ctx, stop := interruptible(ctx)
	defer stop()
	var agent agents.Agent
	var verb string
	if err := a.trusting(ctx, p.Survey(), func() (err error) {
		agent, verb, err = start(ctx)
		return err
	}); err != nil {
		return err
	}
	a.warn(p.Budget.UnmeteredWarning(ctx, agent), runtime.Unheeded(p.Config, agent.Runtime, agent.Reasoning, agent.ContextSize))
	if agent.Phase == agents.Permission {
		a.warn(agent.Name + " is waiting for a person; answer it with: overstory attach " + agent.Name)
	}
	where := "in " + agent.Worktree
	if agent.Queued() {
		where = agent.Detail
	} else if agent.Remote() {
		where = "at " + cmp.Or(agent.Node, "the first node that has room")
	}
	return a.result(map[string]any{
		"agentName": agent.Name, "capability": agent.Role, "taskId": agent.Task, "beadId": agent.Task,
		"branch": agent.Branch, "worktree": agent.Worktree, "tmuxSession": agent.Tmux, "pid": agent.PID,
		"parent": agent.Parent, "depth": agent.Depth, "node": agent.Node,
	}, "%s %s (%s) on %s, %s", verb, agent.Name, agent.Role, agent.Branch, where)
}

// fromHere makes a path absolute if it names a file from where the caller
// stands. Any other is left to be found from the project's root.
func fromHere(path string) string {
	if _, err := os.Stat(path); err == nil {
		path, _ = filepath.Abs(path) // it was just found from there
	}
	return path
}
