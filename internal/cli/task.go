package cli

import (
	"cmp"
	"context"
	"strconv"
	"strings"

	"github.com/urfave/cli/v3"

	"github.com/overstory-go/overstory/internal/board"
	"github.com/overstory-go/overstory/internal/project"
	"github.com/overstory-go/overstory/internal/scope"
	"github.com/overstory-go/overstory/internal/tui"
)

func (a *app) taskCommand() *cli.Command {
	return &cli.Command{Name: "task", Usage: "make, read and close tasks", Category: forTeams, Commands: []*cli.Command{
		{Name: "create", Usage: "add a task", ArgsUsage: "TITLE", Action: a.inProject(a.taskCreate), Flags: []cli.Flag{
			text("desc", "what is to be done, as `TEXT`", "description"),
			text("priority", "`P1` (high), P2 or P3 (the default)"),
			text("kind", "`KIND`: epic, story or subtask (the default)"),
			text("parent", "the `ID` of the epic or story that it belongs to"),
			texts("files", "the files, folders and globs that it owns, as `A,B`"),
		}},
		{Name: "show", Usage: "show a task and its comments", ArgsUsage: "ID", Action: a.inProject(a.taskShow)},
		{Name: "list", Usage: "list the tasks that are not finished", Action: a.inProject(a.taskList), Flags: []cli.Flag{
			toggle("all", "list finished ones too"),
		}},
		{Name: "ready", Usage: "list the tasks that nothing holds back", Action: a.inProject(a.taskReady)},
		{Name: "close", Usage: "finish a task: its branch is verified and queued", ArgsUsage: "ID", Action: a.inProject(a.taskClose), Flags: []cli.Flag{
			text("reason", "what was done, as `TEXT`"),
			toggle("no-change", "it is done, and there is nothing to land"),
			text("fail", "give it up for now, for this `REASON`"),
		}},
	}}
}

func (a *app) taskCreate(ctx context.Context, c *cli.Command, p *project.Project) error {
	prio, err := priority(c)
	if err != nil {
		return err
	}
	files, err := scope.Parse(c.StringSlice("files")...)
	if err != nil {
		return err
	}
	task, err := p.CreateTask(ctx, board.NewCard{
		Title: c.Args().First(), Desc: c.String("desc"), Prio: prio,
		Kind: board.Kind(c.String("kind")), ParentID: c.String("parent"), Paths: files,
	})
	if err != nil {
		return err
	}
	verb := "Created"
	if !task.Confirmed() {
		verb = "Proposed"
	}
	return a.result(task, "%s %s: %s", verb, task.ID, task.Title)
}

// priority reads --priority. Other trackers count from P0 to P4, so those are
// taken as the nearest that the board has.
func priority(c *cli.Command) (int, error) {
	if !c.IsSet("priority") {
		return 0, nil
	}
	n, err := strconv.Atoi(strings.TrimPrefix(strings.ToUpper(c.String("priority")), "P"))
	if err != nil || n < 0 || n > 4 {
		return 0, usage(c, "--priority must be P1, P2 or P3")
	}
	return min(max(n, board.PrioHigh), board.PrioLow), nil
}

func (a *app) taskShow(ctx context.Context, c *cli.Command, p *project.Project) error {
	detail, err := p.Board.Detail(ctx, c.Args().First())
	if err != nil {
		return err
	}
	task := project.TaskOf(detail.Card)
	return a.show(task, func(out *tui.Printer) string { return out.Task(task, detail.Comments) })
}

func (a *app) taskList(ctx context.Context, c *cli.Command, p *project.Project) error {
	return a.showTasks(p.Tasks(ctx, board.Filter{}, c.Bool("all")))
}

func (a *app) taskReady(ctx context.Context, _ *cli.Command, p *project.Project) error {
	return a.showTasks(p.ReadyTasks(ctx))
}

func (a *app) showTasks(tasks []project.Task, err error) error {
	if err != nil {
		return err
	}
	return a.show(tasks, func(out *tui.Printer) string { return out.Tasks(tasks) })
}

func (a *app) taskClose(ctx context.Context, c *cli.Command, p *project.Project) error {
	closing := project.Closing{Reason: cmp.Or(c.String("fail"), c.String("reason")), NoChange: c.Bool("no-change"), Fail: c.IsSet("fail")}
	if closing.Fail && (closing.NoChange || closing.Reason == "") {
		return usage(c, "--fail takes a reason, and does not go with --no-change")
	}
	task, err := p.CloseTask(ctx, c.Args().First(), closing)
	switch {
	case err != nil:
		return err
	case closing.Fail:
		return a.result(task, "Parked %s", task.ID)
	case task.Pending == board.RequestDone:
		return a.result(task, "Closed %s. Its branch is verified and queued to land.", task.ID)
	}
	return a.result(task, "Closed %s", task.ID)
}
