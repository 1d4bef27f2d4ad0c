package cli

import (
	"context"

	"github.com/urfave/cli/v3"

	"github.com/overstory-go/overstory/internal/app"
	words "github.com/overstory-go/overstory/internal/base/text"
	"github.com/overstory-go/overstory/internal/front/tui"
	"github.com/overstory-go/overstory/internal/service/team"
)

func (a *program) worktreeCommand() *cli.Command {
	return &cli.Command{Name: "worktree", Usage: "list and remove the agents' worktrees", Category: forTeams, Commands: []*cli.Command{
		{Name: "list", Usage: "list them, with their sizes", Action: a.inProject(a.worktreeList)},
		{Name: "clean", Usage: "remove them, losing no work and no mail", Action: a.inProject(a.worktreeClean), Flags: []cli.Flag{
			toggle("completed", "those of agents that have completed (the default)"),
			toggle("all", "those of all agents"),
			toggle("force", "stop running workers, and save unlanded work to a ref instead of keeping its worktree"),
		}},
	}}
}

func (a *program) worktreeList(ctx context.Context, _ *cli.Command, p *app.App) error {
	trees, err := p.Team.Worktrees(ctx)
	if err != nil {
		return err
	}
	return a.show(trees, func(out *tui.Printer) string {
		return words.Paragraphs(out.Worktrees(trees), out.Scratches(p.Disk.Scratches()))
	})
}

func (a *program) worktreeClean(ctx context.Context, c *cli.Command, p *app.App) error {
	results, err := p.Team.Clean(ctx, p.Caller, team.Cleaning{All: c.Bool("all"), Force: c.Bool("force")})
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
	render := func(out *tui.Printer) string {
		return words.Paragraphs(out.Cleaned(results), out.Freed(team.FreedBy(results), p.Disk.Approximate()))
	}
	if err := a.show(value, render); err != nil || len(failed) == 0 {
		return err
	}
	return errShown
}
