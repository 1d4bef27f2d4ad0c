package project

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/overstory-go/overstory/group"
	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/mail"
)

// CreateGroup makes a group of the caller's. With anyTask, it takes ids that
// nobody knows.
func (p *Project) CreateGroup(ctx context.Context, name string, tasks []string, anyTask bool) (group.Group, error) {
	return p.changeGroup(ctx, "", tasks, anyTask, func(ctx context.Context, tasks []string) (group.Group, error) {
		return p.Groups.Create(ctx, name, p.Caller.Address(), tasks...)
	})
}

// AddToGroup adds tasks to a group.
func (p *Project) AddToGroup(ctx context.Context, ref string, tasks []string, anyTask bool) (group.Group, error) {
	return p.changeGroup(ctx, ref, tasks, anyTask, func(ctx context.Context, tasks []string) (group.Group, error) {
		return p.Groups.Add(ctx, ref, tasks...)
	})
}

// RemoveFromGroup takes tasks out of a group. One that a worker is on goes back
// to its parent's implicit group, so that nobody loses track of it.
func (p *Project) RemoveFromGroup(ctx context.Context, ref string, tasks []string) (group.Group, error) {
	return p.changeGroup(ctx, ref, tasks, true, func(ctx context.Context, tasks []string) (group.Group, error) {
		g, err := p.Groups.Remove(ctx, ref, tasks...)
		for _, task := range tasks {
			if card, _ := p.Board.Card(ctx, task); err == nil && card.HeldBy != "" {
				err = p.Groups.Join(ctx, g.Owner, task)
			}
		}
		return g, err
	})
}

// changeGroup calls change with the tasks under their proper ids, if the caller
// may change the group ref, and closes the groups that this has finished.
func (p *Project) changeGroup(ctx context.Context, ref string, refs []string, anyTask bool,
	change func(context.Context, []string) (group.Group, error),
) (g group.Group, err error) {
	if err := p.Caller.may(manage, "change groups"); err != nil {
		return g, err
	}
	tasks := slices.Clone(refs)
	for i, task := range refs {
		if card, err := p.cardFor(ctx, task, false); err == nil {
			tasks[i] = TaskID(card)
		} else if !anyTask || fault.CodeOf(err) == "" {
			return g, err
		}
	}
	err = p.write(ctx, func(ctx context.Context) error {
		if old, err := p.Groups.Get(ctx, ref); err == nil && old.Owner != p.Caller.Name {
			if err := p.Caller.may(decide, "change the group of "+old.Owner); err != nil {
				return err
			}
		}
		if g, err = change(ctx, tasks); err != nil {
			return err
		}
		if err := p.closeGroups(ctx); err != nil {
			return err
		}
		g, err = p.Groups.Get(ctx, g.ID)
		return err
	})
	return g, err
}

// GroupProgress returns the progress of the group ref or, without one, of every
// open group.
func (p *Project) GroupProgress(ctx context.Context, ref string) (progress []group.Progress, err error) {
	if err := p.HeedTracker(ctx); err != nil {
		p.note("warning: %v", err)
	}
	err = p.write(ctx, func(ctx context.Context) error {
		if err := p.closeGroups(ctx); err != nil {
			return err
		}
		groups, err := p.Groups.List(ctx, true)
		if ref != "" {
			groups = make([]group.Group, 1)
			groups[0], err = p.Groups.Get(ctx, ref)
		}
		progress = make([]group.Progress, len(groups))
		for i := 0; i < len(groups) && err == nil; i++ {
			progress[i], err = groups[i].Measure(func(task string) (group.Standing, error) { return p.standingOf(ctx, task) })
		}
		return err
	})
	return progress, err
}

func (p *Project) standingOf(ctx context.Context, task string) (group.Standing, error) {
	card, known, err := found(p.Board.Card(ctx, task))
	switch {
	case !known:
		return group.Unstarted, err
	case card.Status.Finished():
		return group.Done, nil
	case card.Status == board.StatusDoing:
		return group.InProgress, nil
	case card.Blocked || card.Parked != "":
		return group.Blocked, nil
	}
	return group.Unstarted, nil
}

// closeGroups closes the groups whose tasks are all done, and tells their
// owners. Call it in the transaction that may have finished a task.
func (p *Project) closeGroups(ctx context.Context) error {
	closed, err := p.Groups.CloseFinished(ctx, p.standingOf)
	for _, g := range closed {
		if g.Implicit && isPerson(g.Owner) {
			continue // the person never asked for a group
		}
		err = errors.Join(err, p.post(ctx, mail.Draft{
			To: g.Owner, Type: mail.Result, Subject: summary("Group complete: " + g.Name),
			Body: fmt.Sprintf("Every task of %s (%s) is done: %s.", g.Name, g.ID, strings.Join(g.Members, ", ")),
		}))
	}
	return err
}

func (p *Project) openGroupsOf(ctx context.Context, owner string) ([]group.Group, error) {
	open, err := p.Groups.List(ctx, true)
	return slices.DeleteFunc(open, func(g group.Group) bool { return g.Owner != owner }), err
}
