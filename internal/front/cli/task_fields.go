package cli

import (
	"cmp"
	"context"
	"database/sql"
	"slices"
	"strconv"
	"strings"

	"github.com/urfave/cli/v3"

	"github.com/overstory-go/overstory/internal/app"
	"github.com/overstory-go/overstory/internal/base/scope"
	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/service/tasks"
)

// fieldFlags are the fields that a task is given when it is made or changed.
func fieldFlags() []cli.Flag {
	return []cli.Flag{
		text("title", "its `TITLE`"),
		text("desc", "what is to be done, as `TEXT`", "description"),
		text("priority", "`P1` (high), P2 or P3 (the default)"),
		text("parent", "the `EPIC` or story that it belongs to"),
		texts("files", "the files, folders and globs that it owns, as `A,B`"),
		text("win", "how to tell that it is done, as one line of `TEXT`"),
		texts("label", "its labels, as `A,B`"),
		text("due", "its date, as `YYYY-MM-DD`"),
		text("effort", "its `SIZE`: S, M or L"),
		text("accept", "a `COMMAND` that must pass for it to land; \"default\" takes the board's"),
		text("run", "a shell `COMMAND` that does it, in place of a model"),
		text("role", "the `ROLE` of its agent in a run"),
		text("runtime", "its agent CLI in a run, by `NAME`"),
		text("model", "its `MODEL` in a run"),
		reasoningFlag(),
		testsFlag(),
	}
}

func testsFlag() cli.Flag {
	return text("tests", "with `change`, the work may land although it passes only by changing tests (default: keep)")
}

// changesTests reads testsFlag. before is what holds if it was left out.
func changesTests(c *cli.Command, before bool) (bool, error) {
	switch value := c.String("tests"); {
	case !c.IsSet("tests"):
		return before, nil
	case value == "change", value == "keep":
		return value == "change", nil
	}
	return false, usage(c, "--tests must be change or keep")
}

// given returns a flag's value, or nil if it was left out.
func given[T any](c *cli.Command, name string, value func(string) T) *T {
	if !c.IsSet(name) {
		return nil
	}
	return new(value(name))
}

// or returns what value points to, or else fallback.
func or[T any](value *T, fallback T) T {
	if value == nil {
		return fallback
	}
	return *value
}

// patchOf reads the fields that were given. job is the task's as it stands.
func patchOf(c *cli.Command, job board.Job) (board.Patch, error) {
	word := func(name string) *string { return given(c, name, c.String) }
	p := board.Patch{
		Title: word("title"), Desc: word("desc"), WinCondition: word("win"), Due: word("due"), ParentID: word("parent"),
		Effort: given(c, "effort", func(name string) string { return strings.ToUpper(c.String(name)) }),
		Labels: given(c, "label", func(name string) []string {
			return strings.FieldsFunc(strings.Join(c.StringSlice(name), ","), func(r rune) bool { return r == ',' })
		}),
		AcceptCmd: given(c, "accept", func(name string) sql.NullString {
			return sql.NullString{String: c.String(name), Valid: c.String(name) != "default"}
		}),
	}
	tests, err := changesTests(c, job.ChangesTests)
	if err != nil {
		return p, err
	}
	if wanted := (board.Job{
		Role: or(word("role"), job.Role), Runtime: or(word("runtime"), job.Runtime),
		Model: or(word("model"), job.Model), Reasoning: or(word("reasoning"), job.Reasoning),
		Command: or(word("run"), job.Command), ChangesTests: tests, Issue: job.Issue,
	}); wanted != job {
		p.Job = &wanted
	}
	if c.IsSet("priority") { // other trackers count from P0 to P4, so those are taken as the nearest
		n, err := strconv.Atoi(strings.TrimPrefix(strings.ToUpper(c.String("priority")), "P"))
		if err != nil || n < 0 || n > 4 {
			return p, usage(c, "--priority must be P1, P2 or P3")
		}
		p.Prio = new(min(max(n, board.PrioHigh), board.PrioLow))
	}
	files, err := scope.Parse(c.StringSlice("files")...)
	p.Paths = given(c, "files", func(string) []string { return files })
	return p, err
}

func newCard(c *cli.Command) (board.NewCard, error) {
	if c.Args().Present() == c.IsSet("title") {
		return board.NewCard{}, usage(c, "missing TITLE, or it is given twice")
	}
	p, err := patchOf(c, board.Job{})
	in := board.NewCard{
		Kind: board.Kind(c.String("kind")), ParentID: c.String("parent"), Title: or(p.Title, c.Args().First()),
		Desc: c.String("desc"), WinCondition: c.String("win"), Prio: or(p.Prio, 0), Due: c.String("due"), Effort: or(p.Effort, ""),
		Labels: or(p.Labels, nil), Paths: or(p.Paths, nil), Job: or(p.Job, board.Job{}),
	}
	if p.AcceptCmd != nil && p.AcceptCmd.Valid {
		in.AcceptCmd = &p.AcceptCmd.String
	}
	for _, item := range c.StringSlice("item") {
		in.Checklist = append(in.Checklist, board.Check{Text: item})
	}
	return in, err
}

func (a *program) taskUpdate(ctx context.Context, c *cli.Command, p *app.App) error {
	ref, status := c.Args().First(), c.String("status")
	card, err := p.Tasks.Card(ctx, ref)
	if err != nil {
		return err
	}
	patch, err := patchOf(c, card.Job)
	if err != nil {
		return err
	}
	patch.Rank, patch.Assign = given(c, "rank", c.Int), c.Bool("assign")
	if status == "blocked" || status == "open" && card.Blocked {
		patch.Blocked = new(status == "blocked")
	}
	move, known := statusMoves(p, ref, c.String("reason"))[status]
	switch {
	case !known:
		return usage(c, "--status must be open, in_progress, blocked, closed or cancelled")
	case status == "" && patch == (board.Patch{}) && !slices.ContainsFunc([]string{"run", "role", "runtime", "model", "reasoning", "tests"}, c.IsSet):
		return usage(c, "name a field to change")
	}
	said := "Updated"
	if patch != (board.Patch{}) {
		var edited board.EditResult
		edited, err = p.Editor.Edit(ctx, p.Caller, ref, patch)
		if edited.Request != nil {
			said = "Asked the owner (" + edited.Request.ID + ") to change"
		}
	}
	if err == nil && move != nil && tasks.Of(card).Status != status {
		if err = move(ctx); err != nil && patch != (board.Patch{}) {
			a.warn("the other fields were taken, but not the status")
		}
	}
	return a.showChanged(ctx, p, ref, said, err)
}

// statusMoves says how a task gets each status that trackers have.
func statusMoves(p *app.App, ref, reason string) map[string]func(context.Context) error {
	return map[string]func(context.Context) error{
		"":            nil,
		"blocked":     nil,
		"open":        func(ctx context.Context) error { return failure(p.Editor.Open(ctx, p.Caller, ref, reason)) },
		"in_progress": func(ctx context.Context) error { return failure(p.Work.Claim(ctx, p.Caller, ref, "")) },
		"closed": func(ctx context.Context) error {
			return failure(p.Work.Close(ctx, p.Caller, ref, tasks.Closing{Reason: reason}))
		},
		"cancelled": func(ctx context.Context) error {
			return failure(p.Editor.Cancel(ctx, p.Caller, ref, cmp.Or(reason, "cancelled")))
		},
	}
}
