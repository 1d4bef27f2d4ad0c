package lifecycle

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/group"
	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/base/text"
	"github.com/overstory-go/overstory/internal/core/access"
	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/mail"
)

// CodeGroupOpen refuses to let an agent finish before its workers have.
const CodeGroupOpen fault.Code = "group_open"

// CloseGroups closes the groups whose tasks are all done, and tells their owners.
func (l *Lifecycle) CloseGroups(ctx context.Context) error {
	return l.DB.Write(ctx, func(ctx context.Context) error {
		closed, err := l.Groups.CloseFinished(ctx, l.StandingOf)
		if err != nil {
			return err
		}
		for _, g := range closed {
			if g.Implicit && access.IsPerson(g.Owner) {
				continue // the person never asked for a group
			}
			outcomes, err := l.outcomesOf(ctx, g)
			if err != nil {
				return err
			}
			if err := l.Outbox.Post(ctx, mail.Draft{
				To: g.Owner, Type: mail.Result, Subject: text.Summary("Group complete: " + g.Name),
				Body: text.Paragraphs(fmt.Sprintf("Every task of %s (%s) is done: %s.", g.Name, g.ID, strings.Join(g.Members, ", ")), outcomes),
			}); err != nil {
				return err
			}
		}
		return nil
	})
}

// outcomesOf says what became of each task of a group, and what was said at its close. Its
// owner would otherwise spend a turn to look.
func (l *Lifecycle) outcomesOf(ctx context.Context, g group.Group) (string, error) {
	var list strings.Builder
	for _, task := range g.Members {
		history, known, err := fault.Found(l.Board.Detail(ctx, task))
		if err != nil {
			return "", err
		}
		if !known {
			continue
		}
		card, how := history.Card, string(history.Card.Status)
		if card.Landed() {
			how = fmt.Sprintf("landed as %.7s", card.Lane.LandedSHA)
		}
		words := text.ClipTo(history.Summary(), 1000, "Read them with: overstory task show "+task)
		fmt.Fprintln(&list, strings.TrimSuffix(fmt.Sprintf("- %s %s (%s): %s", task, card.Title, how, words), ": "))
	}
	return text.Clip(list.String()), nil
}

// StandingOf returns how a task counts in a group.
func (l *Lifecycle) StandingOf(ctx context.Context, task string) (group.Standing, error) {
	card, known, err := fault.Found(l.Board.Card(ctx, task))
	switch {
	case !known:
		return group.Unstarted, err
	case card.Status.Finished():
		return group.Done, nil
	case card.Status == board.StatusDoing:
		return group.InProgress, nil
	case card.Skipped() || card.Parked != "":
		return group.Blocked, nil
	}
	return group.Unstarted, nil
}

// OpenGroupsOf returns the open groups of an owner.
func (l *Lifecycle) OpenGroupsOf(ctx context.Context, owner string) ([]group.Group, error) {
	open, err := l.Groups.List(ctx, true)
	return slices.DeleteFunc(open, func(g group.Group) bool { return g.Owner != owner }), err
}

// AwaitedWorkers returns the agents whose parents wait for their tasks to land.
func (l *Lifecycle) AwaitedWorkers(ctx context.Context) ([]agents.Agent, error) {
	team, err := l.Agents.List(ctx, agents.Filter{Present: true})
	if err != nil {
		return nil, err
	}
	holders, err := l.Board.Holders(ctx)
	return slices.DeleteFunc(team, func(a agents.Agent) bool {
		return a.Parent == "" || a.Role == agents.Subagent || !slices.Contains(holders, a.Name)
	}), err
}

// CheckWorkersDone refuses while a group of the agent's is open, or a worker of its
// own has a task, which another may have put in a group of theirs.
func (l *Lifecycle) CheckWorkersDone(ctx context.Context, a agents.Agent) error {
	open, err := l.OpenGroupsOf(ctx, a.Name)
	if err != nil {
		return err
	}
	if len(open) > 0 {
		return fault.New(CodeGroupOpen, "%s is not finished while the group %s is open", a.Task, open[0].Name).
			Hint("see what is left with: overstory group status %s", open[0].ID).About(open[0].ID)
	}
	workers, err := l.AwaitedWorkers(ctx)
	for _, worker := range workers {
		if worker.Parent == a.Name {
			return fault.New(CodeGroupOpen, "%s is not finished while %s is on %s", a.Task, worker.Name, worker.Task).
				Hint("wait until that has landed").About(worker.Name)
		}
	}
	return err
}
