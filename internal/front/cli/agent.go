package cli

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/urfave/cli/v3"

	"github.com/overstory-go/overstory/internal/app"
	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/front/tui"
	"github.com/overstory-go/overstory/internal/service/team"
)

func (a *program) stopCommand() *cli.Command {
	return &cli.Command{
		Name: "stop", Usage: "end an agent's processes, and keep its work", ArgsUsage: "[AGENT]", Category: forWatching,
		Flags: []cli.Flag{
			toggle("all", "end every process of this project"),
			toggle("clean-worktree", "also remove its worktree, saving unlanded work to a ref"),
			&cli.BoolFlag{Name: "force", Hidden: true}, // a process that lingers is always killed
		},
		Action: a.opening(lenient, a.stop),
	}
}

func (a *program) stop(ctx context.Context, c *cli.Command, p *app.App) error {
	if c.Bool("all") == c.Args().Present() {
		return usage(c, "name an agent, or give --all")
	}
	if c.Bool("all") {
		stopped, err := p.Runs.StopAll(ctx, p.Caller)
		if err != nil {
			return err
		}
		names := []string{}
		for _, agent := range stopped {
			names = append(names, agent.Name)
		}
		return a.result(map[string]any{"stopped": names}, "Stopped %s. All work is kept.", tui.Count(len(names), "agent"))
	}

	agent, wasRunning, err := p.Team.Stop(ctx, p.Caller, c.Args().First())
	if err != nil {
		return err
	}
	value := map[string]any{"agentName": agent.Name, "stopped": wasRunning, "branch": agent.Branch}
	said := "Stopped " + agent.Name + "."
	if !wasRunning {
		said = agent.Name + " was not running."
	}
	if c.Bool("clean-worktree") {
		cleaned, err := p.Team.Clean(ctx, p.Caller, team.Cleaning{Agent: agent.Name, Force: true})
		if err != nil {
			return err
		}
		value["cleaned"] = cleaned
		return a.show(value, func(out *tui.Printer) string { return said + "\n" + out.Cleaned(cleaned) })
	}
	if !agent.Cleared && agent.Branch != "" {
		said += fmt.Sprintf(" Its work is kept in %s, on the branch %s.", agent.Worktree, agent.Branch)
	}
	return a.result(value, "%s", said)
}

func (a *program) resumeCommand() *cli.Command {
	return &cli.Command{
		Name: "resume", Usage: "bring an agent back in its worktree", ArgsUsage: "[AGENT]", Category: forWatching,
		Flags: []cli.Flag{toggle("all", "bring the whole team back, as after a reboot")},
		Action: a.inProject(func(ctx context.Context, c *cli.Command, p *app.App) error {
			if c.Bool("all") == c.Args().Present() {
				return usage(c, "name an agent, or give --all")
			}
			if c.Bool("all") {
				return a.resumeAll(ctx, p)
			}
			resumed, err := p.Team.Resume(ctx, p.Caller, c.Args().First())
			if resumed.Saved != "" {
				a.note("A command starts over on a clean tree. What it had left is saved as %s", resumed.Saved)
			}
			if err != nil {
				return err
			}
			return a.result(resumed.Agent, "Resumed %s in %s", resumed.Name, resumed.Worktree)
		}),
	}
}

func (a *program) resumeAll(ctx context.Context, p *app.App) error {
	r, err := p.Team.ResumeAll(ctx, p.Caller)
	if err != nil {
		return err
	}
	var said []string
	resumed, failed, runs := []string{}, map[string]string{}, []string{}
	for _, agent := range r.Resumed {
		resumed, said = append(resumed, agent.Name), append(said, "Resumed "+agent.Name)
		if agent.Saved != "" {
			said = append(said, "  Its command starts over. What it had left is saved as "+agent.Saved)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(r.Failed)) {
		failed[name] = r.Failed[name].Error()
		said = append(said, name+" did not start: "+failed[name])
	}
	if len(said) == 0 {
		said = []string{"No agent was waiting to be resumed."}
	}
	for _, epic := range r.Runs {
		runs, said = append(runs, epic.ID.String()), append(said, tui.UnfinishedRun(epic))
	}
	value := map[string]any{"resumed": resumed, "failed": failed, "unfinishedRuns": runs}
	if err := a.result(value, "%s", strings.Join(said, "\n")); err != nil || len(failed) == 0 {
		return err
	}
	return errShown
}

func (a *program) attachCommand() *cli.Command {
	return &cli.Command{
		Name: "attach", Usage: "watch an agent's terminal, or type into it; Ctrl-Q leaves", ArgsUsage: "AGENT", Category: forWatching,
		Action: a.opening(lenient, func(ctx context.Context, c *cli.Command, p *app.App) error {
			if !isTerminal(a.Stdin) {
				return fault.New(fault.Unavailable, "attach needs a terminal")
			}
			return p.Team.Attach(ctx, c.Args().First(), a.Stdin, a.Stdout, a.Stderr)
		}),
	}
}

func (a *program) diffCommand() *cli.Command {
	return &cli.Command{
		Name: "diff", Usage: "show the work of an agent or a task so far, committed or not", ArgsUsage: "AGENT", Category: forWatching,
		Flags: []cli.Flag{toggle("stat", "show only how much each file changed")},
		Action: a.inProject(func(ctx context.Context, c *cli.Command, p *app.App) error {
			diff, err := p.Team.Diff(ctx, c.Args().First(), c.Bool("stat"))
			if err != nil {
				return err
			}
			if label := a.labelOf(c.Args().First()); label != "" { // not on stdout, which stays a patch
				a.note("The work of %s on task %s:", c.Args().First(), label)
			}
			return a.show(map[string]string{"agentName": c.Args().First(), "diff": diff}, func(out *tui.Printer) string { return out.Diff(diff) })
		}),
	}
}
