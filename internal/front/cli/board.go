package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/urfave/cli/v3"

	"github.com/overstory-go/overstory/internal/app"
	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/front/tui"
	"github.com/overstory-go/overstory/internal/service/planner"
	"github.com/overstory-go/overstory/internal/service/tasks"
)

func (a *program) boardCommand() *cli.Command {
	pausing := slices.DeleteFunc(a.verbCommands(), func(c *cli.Command) bool { return c.Name != "pause" && c.Name != "resume" })
	return &cli.Command{
		Name: "board", Usage: "see all tasks as a tree, approve epics and decide requests", ArgsUsage: "[EPIC|TASK]", Category: forTeams,
		Flags: []cli.Flag{toggle("all", "show what is finished too")}, Action: a.inProject(a.board),
		Commands: slices.Concat(a.decidingCommands(), pausing, []*cli.Command{
			{Name: "export", Usage: "print an epic as a plan", ArgsUsage: "EPIC", Action: a.inProject(a.boardExport), Flags: []cli.Flag{
				text("out", "write it to the new file `PATH`", "o"),
			}},
			{Name: "changes", Usage: "print what changes on the board, as it happens", Action: a.inProject(a.boardChanges), Flags: []cli.Flag{
				number("since", "print what changed after revision `N`, and end"),
			}},
			{Name: "settings", Usage: "show or change the board's settings", Action: a.inProject(a.boardSettings), Flags: []cli.Flag{
				text("accept", "the `COMMAND` that must pass for tasks that have none of their own"),
				number("accept-parallel", "run up to `N` accept commands of claimed tasks at a time"),
				text("base", "the `BRANCH` that approved epics land on, instead of the one checked out"),
			}},
			{Name: "import-kb", Usage: "copy the board of the kb app", ArgsUsage: "DIR", Action: a.inProject(a.boardImport), Flags: []cli.Flag{
				texts("as", "the kb project `NAME` that is this one; by default, this project's name"),
			}},
			{Name: "purge", Usage: "delete the cancelled cards for good", Action: a.inProject(a.boardPurge)},
			{Name: "unassign", Usage: "put every card aside, in a list that can only be read", Action: a.inProject(a.boardUnassign), Flags: []cli.Flag{yesFlag()}},
		}),
	}
}

func (a *program) board(ctx context.Context, c *cli.Command, p *app.App) error {
	outline, err := p.Tasks.Outline(ctx, c.Args().First(), c.Bool("all"))
	if err != nil {
		return err
	}
	in, err := p.Review.Inbox(ctx, nil)
	if err != nil {
		return err
	}
	revision, err := p.Tasks.Revision(ctx)
	if err != nil {
		return err
	}
	return a.show(map[string]any{"cards": outline, "requests": in.Requests, "revision": revision}, func(out *tui.Printer) string {
		return out.Board(outline, len(in.Requests)+len(in.Proposals))
	})
}

func (a *program) boardExport(ctx context.Context, c *cli.Command, p *app.App) error {
	text, err := p.Tasks.Export(ctx, c.Args().First())
	if err != nil {
		return err
	}
	if c.String("out") == "" {
		return a.result(map[string]string{"plan": string(text)}, "%s", text)
	}
	path, err := planner.WriteNew(c.String("out"), text)
	if err != nil {
		return err
	}
	return a.result(map[string]string{"path": path}, "Wrote %s", path)
}

func (a *program) boardChanges(ctx context.Context, c *cli.Command, p *app.App) error {
	if c.IsSet("since") {
		change, cards, err := p.Tasks.Since(ctx, int64(c.Int("since")))
		if err != nil {
			return err
		}
		return a.showChange(change, cards)
	}
	ctx, stop := interruptible(ctx)
	defer stop()
	revision, err := p.Tasks.Revision(ctx)
	if err != nil {
		return err
	}
	a.note("Following the board from revision %d.", revision)
	return p.Tasks.Follow(ctx, revision, a.showChange)
}

func (a *program) showChange(change board.Change, cards []board.Card) error {
	var lines []string
	for _, card := range cards {
		lines = append(lines, fmt.Sprintf("%d %s %s: %s", card.Revision, card.ID, card.Status, card.Name()))
	}
	for _, id := range change.Removed {
		lines = append(lines, fmt.Sprintf("%d %s purged", change.Revision, id))
	}
	return a.result(change, "%s", strings.Join(lines, "\n"))
}

func (a *program) boardSettings(ctx context.Context, c *cli.Command, p *app.App) error {
	s, err := p.Editor.Configure(ctx, p.Caller, tasks.Settings{
		Accept: given(c, "accept", c.String), AcceptParallel: given(c, "accept-parallel", c.Int), Base: given(c, "base", c.String),
	})
	if err != nil {
		return err
	}
	return a.result(s, "accept: %s\naccept-parallel: %d\nbase: %s", s.AcceptCmd, s.AcceptParallel, s.BaseRef)
}

func (a *program) boardImport(ctx context.Context, c *cli.Command, p *app.App) error {
	r, err := p.Editor.ImportKB(ctx, p.Caller, c.Args().First(), c.StringSlice("as"))
	if err != nil {
		return err
	}
	text := fmt.Sprintf("Imported %s, %s and %s. Updated %d.", tui.Count(r.Imported, "task"), tui.Count(r.Comments, "comment"), tui.Count(r.Links, "link"), r.Updated)
	if r.Unassigned > 0 {
		text += fmt.Sprintf("\n%d are not tagged for this project. See them with: overstory task list --unassigned", r.Unassigned) +
			"\nTo take in those of another kb project, import again with: --as NAME"
	}
	for _, skip := range r.Skipped {
		text += "\nSkipped " + skip.Reason
	}
	return a.result(r, "%s", text)
}

func (a *program) boardPurge(ctx context.Context, _ *cli.Command, p *app.App) error {
	n, err := p.Editor.Purge(ctx, p.Caller)
	if err != nil {
		return err
	}
	return a.result(map[string]int{"purged": n}, "Purged %s", tui.Count(n, "card"))
}

func (a *program) boardUnassign(ctx context.Context, c *cli.Command, p *app.App) error {
	if err := a.agreed(c, "End every run and request, and put all cards aside?"); err != nil {
		return err
	}
	n, err := p.Editor.Unassign(ctx, p.Caller)
	if err != nil {
		return err
	}
	return a.result(map[string]int{"unassigned": n}, "Put %s aside. Bring one back with: overstory task update ID --assign", tui.Count(n, "card"))
}
