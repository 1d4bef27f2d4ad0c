package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/urfave/cli/v3"

	"github.com/overstory-go/overstory/internal/app"
	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/front/tui"
	"github.com/overstory-go/overstory/internal/service/tasks"
)

func (a *program) taskCommand() *cli.Command {
	return &cli.Command{Name: "task", Usage: "make, read, change and close tasks", Category: forTeams, Commands: append([]*cli.Command{
		{Name: "create", Usage: "add a task", ArgsUsage: "[TITLE]", Action: a.inProject(a.taskCreate), Flags: append(fieldFlags(),
			text("kind", "`KIND`: epic, story or subtask (the default)"),
			texts("after", "a `TASK` beside it that it waits for"),
			texts("item", "an item of its checklist, as `TEXT`"),
		)},
		{Name: "show", Usage: "show a task and its history", ArgsUsage: "TASK", Action: a.inProject(a.taskShow)},
		{Name: "list", Aliases: []string{"search"}, Usage: "list the unfinished tasks, or those with these words", ArgsUsage: "[WORD...]", Action: a.inProject(a.taskList), Flags: []cli.Flag{
			toggle("all", "list finished ones too"),
			text("status", "only those that are `STATUS`: open, in_progress, closed or cancelled"),
			text("kind", "only those of this `KIND`"),
			text("parent", "only those directly under this `EPIC` or story"),
			number("limit", "at most `N`"),
			toggle("stale", "only those whose files have changed since they were confirmed"),
			toggle("unassigned", "those that are not this project's"),
		}},
		{Name: "ready", Usage: "list the tasks that nothing holds back", Action: a.inProject(a.taskReady)},
		{Name: "similar", Usage: "list the tasks with a title like this", ArgsUsage: "TITLE", Action: a.inProject(a.taskSimilar)},
		{Name: "labels", Usage: "list the labels in use", Action: a.inProject(a.taskLabels)},
		{Name: "update", Usage: "change a task's fields or its status", ArgsUsage: "TASK", Action: a.inProject(a.taskUpdate), Flags: append(fieldFlags(),
			text("status", "`STATUS`: open, in_progress, blocked, closed or cancelled"),
			text("reason", "why the status changes, as `TEXT`"),
			number("rank", "its place among its siblings, from `N` = 0"),
			toggle("assign", "move it from the unassigned list into the project"),
		)},
		{Name: "close", Usage: "finish a task: its branch is queued to land", ArgsUsage: "TASK", Action: a.inProject(a.taskClose), Flags: []cli.Flag{
			text("reason", "what was done, as `TEXT`"),
			toggle("no-change", "it is done, and there is nothing to land"),
			text("fail", "give it up for now, for this `REASON`"),
			toggle("force", "close one that no agent has, despite its checklist and blockers"),
		}},
		{Name: "sync", Usage: "settle what killed processes left; tasks are saved as they change", Action: a.inProject(a.taskSync)},
	}, a.verbCommands()...)}
}

func (a *program) taskCreate(ctx context.Context, c *cli.Command, p *app.App) error {
	in, err := newCard(c)
	if err != nil {
		return err
	}
	task, err := p.Editor.Create(ctx, p.Caller, in, c.StringSlice("after")...)
	if err != nil {
		return err
	}
	alike, _ := p.Tasks.NearDuplicates(ctx, task) // only for a warning
	for _, hit := range alike {
		a.warn(fmt.Sprintf("%s has a similar title: %s", hit.ID, hit.Title))
	}
	verb := "Created"
	if !task.Confirmed() {
		verb = "Proposed"
	}
	return a.result(task, "%s %s: %s", verb, task.ID, task.Title)
}

func (a *program) taskShow(ctx context.Context, c *cli.Command, p *app.App) error {
	task, err := p.Tasks.Get(ctx, c.Args().First())
	if err != nil {
		return err
	}
	return a.show(task, func(out *tui.Printer) string { return out.Task(task) })
}

func (a *program) taskList(ctx context.Context, c *cli.Command, p *app.App) error {
	status := c.String("status")
	if !slices.Contains([]string{"", "open", "in_progress", "closed", "cancelled"}, status) {
		return usage(c, "--status must be open, in_progress, closed or cancelled")
	}
	list, err := p.Tasks.List(ctx, board.Filter{
		Query: strings.Join(c.Args().Slice(), " "), Kind: board.Kind(c.String("kind")), Parent: c.String("parent"), Unassigned: c.Bool("unassigned"),
	}, c.Bool("all") || status != "")
	if err == nil && c.Bool("stale") {
		list, err = p.Tasks.StaleAmong(ctx, list)
	}
	list = slices.DeleteFunc(list, func(t tasks.Task) bool { return status != "" && t.Status != status })
	return a.showTasks(list[:min(len(list), cmp.Or(c.Int("limit"), len(list)))], err)
}

func (a *program) taskSimilar(ctx context.Context, c *cli.Command, p *app.App) error {
	hits, err := p.Tasks.Similar(ctx, c.Args().First())
	if err != nil {
		return err
	}
	return a.show(hits, func(out *tui.Printer) string { return out.Similar(hits) })
}

func (a *program) taskLabels(ctx context.Context, _ *cli.Command, p *app.App) error {
	labels, err := p.Tasks.Labels(ctx)
	if err != nil {
		return err
	}
	return a.result(append([]string{}, labels...), "%s", strings.Join(labels, "\n"))
}

func (a *program) taskSync(ctx context.Context, _ *cli.Command, p *app.App) error {
	if err := p.Editor.Sync(ctx, p.Caller); err != nil {
		return err
	}
	return a.result(map[string]bool{"synced": true}, "The tasks are up to date.")
}

func (a *program) taskReady(ctx context.Context, _ *cli.Command, p *app.App) error {
	return a.showTasks(p.Tasks.Ready(ctx))
}

func (a *program) showTasks(list []tasks.Task, err error) error {
	if err != nil {
		return err
	}
	return a.show(list, func(out *tui.Printer) string { return out.Tasks(list) })
}

func (a *program) taskClose(ctx context.Context, c *cli.Command, p *app.App) error {
	closing := tasks.Closing{Reason: cmp.Or(c.String("fail"), c.String("reason")), NoChange: c.Bool("no-change"), Fail: c.IsSet("fail"), Force: c.Bool("force")}
	if closing.Fail && (closing.NoChange || closing.Reason == "") {
		return usage(c, "--fail takes a reason, and does not go with --no-change")
	}
	task, err := p.Work.Close(ctx, p.Caller, c.Args().First(), closing)
	switch {
	case err != nil:
		return err
	case closing.Fail:
		return a.result(task, "Parked %s", task.Tag())
	case task.Pending == board.RequestDone && task.Lane == nil:
		return a.result(task, "Closed %s, if the owner accepts it.", task.Tag())
	case task.Pending == board.RequestDone:
		return a.result(task, "Closed %s. Its branch is queued to land, and comes back if it fails the gate.", task.Tag())
	}
	return a.result(task, "Closed %s", task.Tag())
}
