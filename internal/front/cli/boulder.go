package cli

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/urfave/cli/v3"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/service/runs"
	"github.com/overstory-go/overstory/internal/sys/safefile"
	"github.com/overstory-go/overstory/internal/toolkit/boulder"
	"github.com/overstory-go/overstory/internal/toolkit/install"
	"github.com/overstory-go/overstory/internal/toolkit/omo"
)

func (a *program) boulderCommand() *cli.Command {
	flags := func(more ...cli.Flag) []cli.Flag {
		return append(more, text("session", "the session's `ID`"), &cli.StringFlag{
			Name: "runtime", Usage: "the `CLI` that the session runs in, if not claude", Local: true, Validator: hasSessions,
		})
	}
	warn := func(ctx context.Context, _ *cli.Command) (context.Context, error) {
		if a.works().Damaged() {
			a.warn(a.works().Path() + " is damaged; it counts as empty, and the next change sets it aside")
		}
		return ctx, nil
	}
	return &cli.Command{Name: "boulder", Usage: "record which plan a session works on, so that it is kept at it", Category: forSessions, Before: warn, Commands: []*cli.Command{
		{Name: "start", Usage: "begin work on a plan", ArgsUsage: "PLAN", Action: a.boulderStart, Flags: flags(
			text("agent", "the `NAME` of who does it"), text("worktree", "the `DIR` whose copy of the plan gets ticked"),
		)},
		{Name: "status", Usage: "show the current work, a session's, or the one named", ArgsUsage: "[WORK]", Action: a.boulderStatus, Flags: flags()},
		{Name: "list", Usage: "list unfinished works, and plans that were never started", Action: a.boulderList, Flags: []cli.Flag{
			toggle("all", "finished works too"),
		}},
		{Name: "resume", Usage: "make a work the current one, and add a session to it", ArgsUsage: "[WORK]", Flags: flags(),
			Action: func(ctx context.Context, c *cli.Command) error {
				return a.showWork(a.works().Resume(ctx, c.Args().First(), sessionOf(c)))
			}},
		{Name: "task", Usage: "record that a session has a task of the plan", ArgsUsage: "LABEL [WORK]", Action: a.boulderTask, Flags: flags(
			toggle("start", "start its timer"), toggle("end", "stop its timer"), text("agent", "the `NAME` of who does it"), text("category", "its `KIND` of work"),
		)},
		{Name: "complete", Usage: "end a work", ArgsUsage: "[WORK]", Flags: flags(), Action: func(ctx context.Context, c *cli.Command) error {
			work, err := a.workOf(c, c.Args().First())
			if err != nil {
				return err
			}
			return a.showWork(a.works().Complete(ctx, work.ID))
		}},
		{Name: "clear", Usage: "forget every work; plans stay", Action: func(ctx context.Context, _ *cli.Command) error {
			if err := a.works().Clear(ctx); err != nil {
				return err
			}
			return a.result(map[string]bool{"cleared": true}, "Forgot every work")
		}},
	}}
}

// hasSessions refuses a CLI that no hook would ever speak for.
func hasSessions(name string) error {
	if known := append(install.Runtimes(), "opencode"); !slices.Contains(known, name) {
		return fmt.Errorf("it must be one of %s", strings.Join(known, ", "))
	}
	return nil
}

func (a *program) works() boulder.Store { return boulder.Store{Root: omo.Root(a.options().Dir)} }

func sessionOf(c *cli.Command) string {
	if c.String("session") == "" {
		return ""
	}
	return boulder.SessionID(cmp.Or(c.String("runtime"), "claude"), c.String("session"))
}

// workOf returns the work that ref names, or else the session's, or else the
// current one.
func (a *program) workOf(c *cli.Command, ref string) (boulder.Work, error) {
	state := a.works().Read()
	if ref != "" || sessionOf(c) == "" {
		return state.Lookup(ref)
	}
	work, ok := state.ForSession(sessionOf(c))
	if !ok {
		return work, fault.New(fault.NotFound, "%s works on no plan", sessionOf(c)).Hint("see the works with: overstory boulder list")
	}
	return work, nil
}

func (a *program) boulderStart(ctx context.Context, c *cli.Command) error {
	if sessionOf(c) == "" {
		return usage(c, "missing --session")
	}
	start := boulder.Start{Plan: safefile.Resolve(c.Args().First()), Session: sessionOf(c), Agent: c.String("agent")}
	for _, path := range a.works().Plans() {
		if boulder.PlanName(path) == c.Args().First() {
			start.Plan = path
		}
	}
	if p, err := runs.ReadPlan(start.Plan); err != nil {
		return err
	} else if len(p.Tasks) == 0 {
		a.warn(filepath.Base(start.Plan) + " has no tasks yet; write them as: - [ ] What to do")
	}
	if c.IsSet("worktree") {
		start.Worktree = safefile.Resolve(c.String("worktree"))
	}
	return a.showWork(a.works().Start(ctx, start))
}

func (a *program) boulderStatus(_ context.Context, c *cli.Command) error {
	if _, ok := a.works().Read().Current(); !ok && c.NArg() == 0 {
		return a.result(nil, "No plan is being worked on")
	}
	return a.showWork(a.workOf(c, c.Args().First()))
}

func (a *program) boulderList(_ context.Context, c *cli.Command) error {
	store := a.works()
	reports, unstarted, lines := []boulder.Report{}, store.Plans(), ""
	for _, work := range store.Read().Works() {
		unstarted = slices.DeleteFunc(unstarted, func(path string) bool { return boulder.PlanName(path) == work.PlanName })
		if work.Open() || c.Bool("all") {
			report := store.Report(work)
			reports, lines = append(reports, report), lines+report.String()+"\n"
		}
	}
	for _, path := range unstarted {
		lines += path + "  not started\n"
	}
	return a.result(map[string]any{"works": reports, "plans": unstarted}, "%s", cmp.Or(lines, "No unfinished works, and no plans in .omo/plans"))
}

func (a *program) boulderTask(ctx context.Context, c *cli.Command) error {
	store := a.works()
	work, err := store.Read().Lookup(c.Args().Get(1))
	if err != nil {
		return err
	}
	task, ok := store.Report(work).Progress.Task(c.Args().First())
	if !ok {
		return fault.New(fault.NotFound, "%s has no task labelled %q", work.PlanName, c.Args().First())
	}
	task.Session, task.Agent, task.Category = sessionOf(c), c.String("agent"), c.String("category")
	switch {
	case c.Bool("start") && c.Bool("end"):
		return usage(c, "give --start or --end, not both")
	case c.Bool("end"):
		return a.showWork(store.EndTask(ctx, work.ID, task.Key))
	case task.Session == "":
		return usage(c, "missing --session")
	case c.Bool("start"):
		return a.showWork(store.StartTask(ctx, work.ID, task))
	}
	return a.showWork(store.AssignTask(ctx, work.ID, task))
}

func (a *program) showWork(work boulder.Work, err error) error {
	if err != nil {
		return err
	}
	report := a.works().Report(work)
	text := fmt.Sprintf("%s\n  plan      %s\n", report, report.Progress.Path)
	if len(work.Sessions) > 0 {
		text += "  sessions  " + strings.Join(work.Sessions, ", ") + "\n"
	}
	for _, key := range slices.Sorted(maps.Keys(work.Tasks)) {
		task := work.Tasks[key]
		text += fmt.Sprintf("  task %-4s %s, %s\n", task.Label, cmp.Or(task.Status, "assigned"), task.Session)
	}
	return a.result(report, "%s", text)
}
