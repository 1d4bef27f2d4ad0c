package cli

import (
	"context"
	"strconv"
	"strings"

	"github.com/urfave/cli/v3"

	"github.com/overstory-go/overstory/internal/app"
	"github.com/overstory-go/overstory/internal/core/board"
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
	p           *app.App
	ref, reason string
	said        string
}

// failure keeps only the error of a call.
func failure[T any](_ T, err error) error { return err }

func verbs() []verb {
	why := func() []cli.Flag { return []cli.Flag{reasonFlag()} }
	return []verb{
		{"comment", "TASK TEXT", "comment on a task", "Commented on", "", nil, func(v *verbCall) error {
			return failure(v.p.Editor.Comment(v.ctx, v.p.Caller, v.ref, v.Args().Get(1)))
		}},
		{"check", "TASK [NUMBER...]", "tick items of a task's checklist, or add to it", "Changed the checklist of", "", []cli.Flag{
			toggle("undo", "untick them instead"), texts("add", "a new item, as `TEXT`"),
		}, checkItems},
		{"link", "BLOCKER BLOCKED", "make the second task wait for the first", "Linked", "", nil, func(v *verbCall) error {
			return v.p.Editor.Link(v.ctx, v.p.Caller, v.ref, v.Args().Get(1))
		}},
		{"unlink", "TASK TASK", "let neither of two tasks wait for the other", "Unlinked", "", nil, func(v *verbCall) error {
			return v.p.Editor.Unlink(v.ctx, v.p.Caller, v.ref, v.Args().Get(1))
		}},
		{"split", "TASK [TITLE...]", "break a task into these, and the items of its checklist", "Split", "", nil, splitTask},
		{"claim", "TASK", "work on a task yourself, in place", "Claimed", "", []cli.Flag{text("agent", "give it to this running `AGENT` instead")}, func(v *verbCall) error {
			card, err := v.p.Work.Claim(v.ctx, v.p.Caller, v.ref, v.String("agent"))
			v.ref = card.ID.String()
			return err
		}},
		{"release", "TASK", "take a task back from its agent, whose work is kept", "Released", "", why(), func(v *verbCall) error {
			return failure(v.p.Editor.Release(v.ctx, v.p.Caller, v.ref, v.reason))
		}},
		{"pause", "TASK", "let nothing start at or under a card", "Paused", "", nil, func(v *verbCall) error { return v.p.Editor.Pause(v.ctx, v.p.Caller, v.ref) }},
		{"resume", "TASK", "let a paused or parked card start again", "Resumed", "", nil, func(v *verbCall) error { return v.p.Editor.Unpause(v.ctx, v.p.Caller, v.ref) }},
		{"cancel", "TASK", "cancel a task, and what is unfinished under it", "Cancelled", "reason", why(), func(v *verbCall) error {
			return failure(v.p.Editor.Cancel(v.ctx, v.p.Caller, v.ref, v.reason))
		}},
		{"restore", "TASK", "bring back all that was cancelled with a task", "Restored", "reason", why(), func(v *verbCall) error {
			return failure(v.p.Editor.Restore(v.ctx, v.p.Caller, v.ref, v.reason))
		}},
		{"reopen", "TASK", "open a finished task again, without reverting it", "Reopened", "", why(), func(v *verbCall) error {
			return failure(v.p.Editor.Reopen(v.ctx, v.p.Caller, v.ref, v.reason))
		}},
		{"confirm", "TASK", "take up a task that an agent has proposed", "Confirmed", "", nil, func(v *verbCall) error {
			return failure(v.p.Editor.Confirm(v.ctx, v.p.Caller, v.ref))
		}},
		{"dismiss", "TASK", "turn a proposal down", "Dismissed", "", nil, func(v *verbCall) error {
			return failure(v.p.Editor.Dismiss(v.ctx, v.p.Caller, v.ref))
		}},
		{"delete", "TASK", "as an agent, drop a card that you planned", "Deleted", "", nil, func(v *verbCall) error {
			return failure(v.p.Editor.Delete(v.ctx, v.p.Caller, v.ref))
		}},
		{"request", "TASK cancel|blocked", "as an agent, ask the owner to cancel a task or mark it blocked", "", "reason", []cli.Flag{
			reasonFlag(), text("by", "the `TASK` that blocks it"), text("accept", "a `COMMAND` to suggest as its accept command"),
		}, fileRequest},
	}
}

func (a *program) verbCommands() (commands []*cli.Command) {
	for _, v := range verbs() {
		commands = append(commands, &cli.Command{
			Name: v.name, ArgsUsage: v.args, Usage: v.usage, Flags: v.flags,
			Action: a.inProject(func(ctx context.Context, c *cli.Command, p *app.App) error {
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
func (a *program) showChanged(ctx context.Context, p *app.App, ref, said string, err error) error {
	if err != nil {
		return err
	}
	task, err := p.Tasks.Get(ctx, ref)
	if err != nil {
		return err
	}
	return a.result(task, "%s %s: %s", said, task.Tag(), task.Title)
}

func checkItems(v *verbCall) error {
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
	return failure(v.p.Editor.Check(v.ctx, v.p.Caller, v.ref, edit))
}

func splitTask(v *verbCall) error {
	var parts []board.SplitChild
	for _, title := range v.Args().Tail() {
		parts = append(parts, board.SplitChild{Title: title})
	}
	result, err := v.p.Work.Split(v.ctx, v.p.Caller, v.ref, parts)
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
	r, err := v.p.Work.Ask(v.ctx, v.p.Caller, v.ref, board.RequestInput{Kind: kind, Comment: v.reason, Blocker: v.String("by"), ProposedAcceptCmd: v.String("accept")})
	v.said = "Asked the owner (" + r.ID + ") about"
	if r.ID == "" {
		v.said = "Parked"
	}
	return err
}
