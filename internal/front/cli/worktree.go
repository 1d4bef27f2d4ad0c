package cli

import (
	"context"

	"github.com/urfave/cli/v3"

	"github.com/overstory-go/overstory/internal/front/tui"
	"github.com/overstory-go/overstory/internal/project"
)

func (a *app) worktreeCommand() *cli.Command {
	return &cli.Command{Name: "worktree", Usage: "list and remove the agents' worktrees", Category: forTeams, Commands: []*cli.Command{
		{Name: "list", Usage: "list them", Action: a.inProject(a.worktreeList)},
		{Name: "clean", Usage: "remove them, losing no work and no mail", Action: a.inProject(a.worktreeClean), Flags: []cli.Flag{
			toggle("completed", "those of agents that have completed (the default)"),
			toggle("all", "those of all agents"),
			toggle("force", "stop running workers, and save unlanded work to a ref instead of keeping its worktree"),
		}},
	}}
}

func (a *app) worktreeList(ctx context.Context, _ *cli.Command, p *project.Project) error {
	trees, err := p.Worktrees(ctx)
	if err != nil {
		return err
	}
	return a.show(trees, func(out *tui.Printer) string { return out.Worktrees(trees) })
}

func (a *app) worktreeClean(ctx context.Context, c *cli.Command, p *project.Project) error {
	results, err := p.Clean(ctx, project.Cleaning{All: c.Bool("all"), Force: c.Bool("force")})
	if err != nil {
		return err
	}
	cleaned, failed, skipped := []string{}, []string{}, []string{}
	for _, r := range results {
		switch {
		case r.Failed != "":
			failed = append(failed, r.Branch)
		case r.Skipped != "":
			skipped = append(skipped, r.Branch)
		default:
			cleaned = append(cleaned, r.Branch)
		}
	}
	value := map[string]any{"cleaned": cleaned, "failed": failed, "skipped": skipped, "pruned": 0, "mailPurged": 0, "details": results}
	if err := a.show(value, func(out *tui.Printer) string { return out.Cleaned(results) }); err != nil || len(failed) == 0 {
		return err
	}
	return errShown
}
