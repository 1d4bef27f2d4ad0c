package cli

import (
	"context"
	"strconv"
	"strings"

	"github.com/urfave/cli/v3"

	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/project"
)

// verb is a command that does one thing to the task that is its first argument,
// and then shows it.
type verb struct {
	name, args, usage string
	said              string // what is printed before the task
	needs             string // a flag that must be given
	flags             []cli.Flag
	do                func(v *verbCall) error
}

// verbCall is one use of a verb.
type verbCall struct {
	*cli.Command
	ctx         context.Context
	p           *project.Project
	ref, reason string
	said        string
}

// failure keeps only the error of a call.
func failure[T any](_ T, err error) error { return err }

// onBoard is for a verb that is one write of the board's.
func onBoard(write func(v *verbCall, b *board.Store, a board.Actor) error) func(*verbCall) error {
	return func(v *verbCall) error {
		return v.p.ChangeBoard(v.ctx, func(ctx context.Context, a board.Actor) error {
			inside := *v
			inside.ctx = ctx
			return write(&inside, v.p.Board, a)
		})
	}
}

func verbs() []verb {
	why := func() []cli.Flag { return []cli.Flag{reasonFlag()} }
	return []verb{
		{"comment", "ID TEXT", "comment on a task", "Commented on", "", nil, onBoard(func(v *verbCall, b *board.Store, a board.Actor) error {
			return failure(b.AddComment(v.ctx, a, v.ref, v.Args().Get(1)))
		})},
		{"check", "ID [NUMBER...]", "tick items of a task's checklist, or add to it", "Changed the checklist of", "", []cli.Flag{
			toggle("undo", "untick them instead"), texts("add", "a new item, as `TEXT`"),
		}, onBoard(checkItems)},
		{"link", "BLOCKER BLOCKED", "make the second task wait for the first", "Linked", "", nil, onBoard(func(v *verbCall, b *board.Store, a board.Actor) error {
			return b.Link(v.ctx, a, v.ref, v.Args().Get(1))
		})},
		{"unlink", "ID ID", "let neither of two tasks wait for the other", "Unlinked", "", nil, onBoard(func(v *verbCall, b *board.Store, a board.Actor) error {
			return b.Unlink(v.ctx, a, v.ref, v.Args().Get(1))
		})},
		{"split", "ID [TITLE...]", "break a task into these, and the items of its checklist", "Split", "", nil, splitTask},
		{"claim", "ID", "work on a task yourself, in place", "Claimed", "", []cli.Flag{text("agent", "give it to the running agent `NAME` instead")}, func(v *verbCall) error {
			card, err := v.p.Claim(v.ctx, v.ref, v.String("agent"))
			v.ref = card.ID.String()
			return err
		}},
		{"release", "ID", "take a task back from its agent, whose work is kept", "Released", "", why(), onBoard(func(v *verbCall, b *board.Store, a board.Actor) error {
			return failure(b.ReleaseHold(v.ctx, a, v.ref, board.ReleaseOwner, v.reason))
		})},
		{"pause", "ID", "let nothing start at or under a card", "Paused", "", nil, func(v *verbCall) error { return v.p.Pause(v.ctx, v.ref) }},
		{"resume", "ID", "let a paused or parked card start again", "Resumed", "", nil, func(v *verbCall) error { return v.p.Unpause(v.ctx, v.ref) }},
		{"cancel", "ID", "cancel a task, and what is unfinished under it", "Cancelled", "reason", why(), onBoard(func(v *verbCall, b *board.Store, a board.Actor) error {
			return failure(b.SetStatus(v.ctx, a, v.ref, board.StatusCancelled, v.reason, false))
		})},
		{"restore", "ID", "bring back all that was cancelled with a task", "Restored", "reason", why(), onBoard(func(v *verbCall, b *board.Store, a board.Actor) error {
			return failure(b.Restore(v.ctx, a, v.ref, v.reason))
		})},
		{"reopen", "ID", "open a finished task again, without reverting it", "Reopened", "", why(), func(v *verbCall) error { return v.p.ReopenTask(v.ctx, v.ref, v.reason) }},
		{"confirm", "ID", "take up a task that an agent has proposed", "Confirmed", "", nil, onBoard(func(v *verbCall, b *board.Store, a board.Actor) error {
			return failure(b.Confirm(v.ctx, a, v.ref))
		})},
		{"dismiss", "ID", "turn a proposal down", "Dismissed", "", nil, onBoard(func(v *verbCall, b *board.Store, a board.Actor) error {
			return failure(b.Dismiss(v.ctx, a, v.ref))
		})},
		{"delete", "ID", "as an agent, drop a card that you planned", "Deleted", "", nil, onBoard(func(v *verbCall, b *board.Store, a board.Actor) error {
			return failure(b.Delete(v.ctx, a, v.ref))
		})},
		{"request", "ID cancel|blocked", "as an agent, ask the owner to cancel a task or mark it blocked", "", "reason", []cli.Flag{
			reasonFlag(), text("by", "the `ID` of the task that blocks it"), text("accept", "a `COMMAND` to suggest as its accept command"),
		}, fileRequest},
	}
}

func (a *app) verbCommands() (commands []*cli.Command) {
	for _, v := range verbs() {
		commands = append(commands, &cli.Command{
			Name: v.name, ArgsUsage: v.args, Usage: v.usage, Flags: v.flags,
			Action: a.inProject(func(ctx context.Context, c *cli.Command, p *project.Project) error {
				call := &verbCall{c, ctx, p, c.Args().First(), c.String("reason"), v.said}
				err := need(c, strings.Fields(v.needs)...)
				if err == nil {
					err = v.do(call)
				}
				return a.showChanged(ctx, p, call.ref, call.said, err)
			}),
		})
	}
	return commands
}

// showChanged shows the task that a command has changed, unless that failed.
func (a *app) showChanged(ctx context.Context, p *project.Project, ref, said string, err error) error {
	if err != nil {
		return err
	}
	task, err := p.Task(ctx, ref)
	if err != nil {
		return err
	}
	return a.result(task, "%s %s: %s", said, task.ID, task.Title)
}

func checkItems(v *verbCall, b *board.Store, a board.Actor) error {
	edit := board.ChecklistEdit{Add: v.StringSlice("add")}
	for _, arg := range v.Args().Tail() {
		n, err := strconv.Atoi(arg)
		if err != nil {
			return usage(v.Command, "%q is not the number of an item", arg)
		}
		edit.Tick = append(edit.Tick, n-1)
	}
	if len(edit.Tick)+len(edit.Add) == 0 {
		return usage(v.Command, "give a NUMBER or --add")
	}
	if v.Bool("undo") {
		edit.Tick, edit.Untick = nil, edit.Tick
	}
	return failure(b.Checklist(v.ctx, a, v.ref, edit))
}

func splitTask(v *verbCall) error {
	var parts []board.SplitChild
	for _, title := range v.Args().Tail() {
		parts = append(parts, board.SplitChild{Title: title})
	}
	result, err := v.p.Split(v.ctx, v.ref, parts)
	if result.Request != nil {
		v.said = "Asked the owner (" + result.Request.ID + ") to split"
	}
	return err
}

func fileRequest(v *verbCall) error {
	kind := board.RequestKind(v.Args().Get(1))
	if kind != board.RequestCancel && kind != board.RequestBlocked {
		return usage(v.Command, "ask for cancel or blocked; to finish a task, close it")
	}
	r, err := v.p.Ask(v.ctx, v.ref, board.RequestInput{Kind: kind, Comment: v.reason, Blocker: v.String("by"), ProposedAcceptCmd: v.String("accept")})
	if v.said = "Asked the owner (" + r.ID + ") about"; r.ID == "" {
		v.said = "Parked"
	}
	return err
}
