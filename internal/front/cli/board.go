package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/urfave/cli/v3"

	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/front/tui"
	"github.com/overstory-go/overstory/internal/project"
)

func (a *app) boardCommand() *cli.Command {
	pausing := slices.DeleteFunc(a.verbCommands(), func(c *cli.Command) bool { return c.Name != "pause" && c.Name != "resume" })
	return &cli.Command{
		Name: "board", Usage: "see all tasks as a tree, approve epics and decide requests", ArgsUsage: "[ID]", Category: forTeams,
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

func (a *app) board(ctx context.Context, c *cli.Command, p *project.Project) error {
	tasks, err := p.Outline(ctx, c.Args().First(), c.Bool("all"))
	if err != nil {
		return err
	}
	in, err := p.Inbox(ctx, nil)
	revision, failed := p.Board.Revision(ctx)
	if err := errors.Join(err, failed); err != nil {
		return err
	}
	return a.show(map[string]any{"cards": tasks, "requests": in.Requests, "revision": revision}, func(out *tui.Printer) string {
		return out.Board(tasks, len(in.Requests)+len(in.Proposals))
	})
}

func (a *app) boardExport(ctx context.Context, c *cli.Command, p *project.Project) error {
	text, err := p.Export(ctx, c.Args().First())
	if err != nil {
		return err
	}
	if c.String("out") == "" {
		return a.result(map[string]string{"plan": string(text)}, "%s", text)
	}
	path, err := project.WriteNew(c.String("out"), text)
	if err != nil {
		return err
	}
	return a.result(map[string]string{"path": path}, "Wrote %s", path)
}

func (a *app) boardChanges(ctx context.Context, c *cli.Command, p *project.Project) error {
	ctx, stop := interruptible(ctx)
	defer stop()
	changes := p.Board.Changes(ctx)
	seen, err := p.Board.Revision(ctx)
	if c.IsSet("since") {
		return failure(a.showChange(ctx, p, int64(c.Int("since"))))
	}
	for a.note("Following the board from revision %d.", seen); err == nil; {
		select {
		case <-ctx.Done():
			return nil
		case <-changes:
			if now, _ := p.Board.Revision(ctx); now > seen { // most writes are not the board's
				seen, err = a.showChange(ctx, p, seen)
			}
		}
	}
	return err
}

// showChange shows what changed after a revision, and returns the latest.
func (a *app) showChange(ctx context.Context, p *project.Project, since int64) (int64, error) {
	change, err := p.Board.Since(ctx, since)
	if err != nil {
		return since, err
	}
	cards, err := p.Board.Cards(ctx, change.Cards)
	var lines []string
	for _, card := range cards {
		lines = append(lines, fmt.Sprintf("%d %s %s: %s", card.Revision, card.ID, card.Status, card.Title))
	}
	for _, id := range change.Removed {
		lines = append(lines, fmt.Sprintf("%d %s purged", change.Revision, id))
	}
	return change.Revision, errors.Join(err, a.result(change, "%s", strings.Join(lines, "\n")))
}

func (a *app) boardSettings(ctx context.Context, c *cli.Command, p *project.Project) error {
	if err := p.ChangeBoard(ctx, func(ctx context.Context, actor board.Actor) (err error) {
		if c.IsSet("accept") {
			err = p.Board.SetProjectAcceptCmd(ctx, actor, c.String("accept"))
		}
		if err == nil && c.IsSet("accept-parallel") {
			err = p.Board.SetProjectAcceptParallel(ctx, actor, c.Int("accept-parallel"))
		}
		if err == nil && c.IsSet("base") {
			err = p.Board.SetProjectBaseRef(ctx, actor, c.String("base"))
		}
		return err
	}); err != nil {
		return err
	}
	s, err := p.Board.ProjectSettings(ctx)
	if err != nil {
		return err
	}
	return a.result(s, "accept: %s\naccept-parallel: %d\nbase: %s", s.AcceptCmd, s.AcceptParallel, s.BaseRef)
}

func (a *app) boardImport(ctx context.Context, c *cli.Command, p *project.Project) error {
	r, err := p.ImportKB(ctx, c.Args().First(), c.StringSlice("as"))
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

func (a *app) boardPurge(ctx context.Context, _ *cli.Command, p *project.Project) error {
	var n int
	if err := p.ChangeBoard(ctx, func(ctx context.Context, actor board.Actor) (err error) {
		n, err = p.Board.Purge(ctx, actor)
		return err
	}); err != nil {
		return err
	}
	return a.result(map[string]int{"purged": n}, "Purged %s", tui.Count(n, "card"))
}

func (a *app) boardUnassign(ctx context.Context, c *cli.Command, p *project.Project) error {
	if err := a.agreed(c, "End every run and request, and put all cards aside?"); err != nil {
		return err
	}
	n, err := p.Unassign(ctx)
	if err != nil {
		return err
	}
	return a.result(map[string]int{"unassigned": n}, "Put %s aside. Bring one back with: overstory task update ID --assign", tui.Count(n, "card"))
}
