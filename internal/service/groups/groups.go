// Package groups makes and changes the batches of tasks that a caller waits for.
// Package lifecycle closes them.
package groups

import (
	"context"
	"slices"

	"github.com/overstory-go/overstory/group"
	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/core/access"
	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/core/lifecycle"
	"github.com/overstory-go/overstory/internal/service/issues"
	"github.com/overstory-go/overstory/internal/sys/sqlite"
)

// Service is the groups of one project.
type Service struct {
	DB        *sqlite.DB
	Board     *board.Store
	Groups    *group.Store
	Lifecycle *lifecycle.Lifecycle
	Issues    *issues.Service
	// Note is told what the person should know and did not ask for.
	Note func(format string, args ...any)
}

// List returns every group.
func (s *Service) List(ctx context.Context) ([]group.Group, error) { return s.Groups.List(ctx, false) }

// Create makes a group of the caller's. With anyTask, it takes ids that nobody knows.
func (s *Service) Create(ctx context.Context, who access.Caller, name string, refs []string, anyTask bool) (group.Group, error) {
	return s.change(ctx, who, "", refs, anyTask, func(ctx context.Context, ids []string) (group.Group, error) {
		return s.Groups.Create(ctx, name, who.Address(), ids...)
	})
}

// Add adds tasks to a group.
func (s *Service) Add(ctx context.Context, who access.Caller, ref string, refs []string, anyTask bool) (group.Group, error) {
	return s.change(ctx, who, ref, refs, anyTask, func(ctx context.Context, ids []string) (group.Group, error) {
		return s.Groups.Add(ctx, ref, ids...)
	})
}

// Remove takes tasks out of a group. One that a worker is on goes back to its
// parent's implicit group, so that nobody loses track of it.
func (s *Service) Remove(ctx context.Context, who access.Caller, ref string, refs []string) (group.Group, error) {
	return s.change(ctx, who, ref, refs, true, func(ctx context.Context, ids []string) (group.Group, error) {
		g, err := s.Groups.Remove(ctx, ref, ids...)
		for _, id := range ids {
			if card, _ := s.Board.Card(ctx, id); err == nil && card.HeldBy != "" {
				err = s.Groups.Join(ctx, g.Owner, id)
			}
		}
		return g, err
	})
}

// change calls write with the tasks under their proper ids, if the caller may
// change the group ref, and closes the groups that this has finished.
func (s *Service) change(ctx context.Context, who access.Caller, ref string, refs []string, anyTask bool,
	write func(context.Context, []string) (group.Group, error),
) (g group.Group, err error) {
	if err := who.May(access.Manage, "change groups"); err != nil {
		return g, err
	}
	ids := slices.Clone(refs)
	for i, task := range refs {
		if card, err := s.Issues.Card(ctx, task); err == nil {
			ids[i] = card.TaskID()
		} else if !anyTask || !fault.Refused(err) {
			return g, err
		}
	}
	err = s.DB.Write(ctx, func(ctx context.Context) error {
		if old, err := s.Groups.Get(ctx, ref); err == nil && old.Owner != who.Name() {
			if err := who.May(access.Decide, "change the group of "+old.Owner); err != nil {
				return err
			}
		}
		if g, err = write(ctx, ids); err != nil {
			return err
		}
		if err := s.Lifecycle.CloseGroups(ctx); err != nil {
			return err
		}
		g, err = s.Groups.Get(ctx, g.ID)
		return err
	})
	return g, err
}

// Progress returns the progress of the group ref or, without one, of every open group.
func (s *Service) Progress(ctx context.Context, ref string) (progress []group.Progress, err error) {
	if err := s.Issues.Pull(ctx); err != nil {
		s.Note("warning: %v", err)
	}
	err = s.DB.Write(ctx, func(ctx context.Context) error {
		if err := s.Lifecycle.CloseGroups(ctx); err != nil {
			return err
		}
		list, err := s.find(ctx, ref)
		if err != nil {
			return err
		}
		progress = make([]group.Progress, len(list))
		for i, g := range list {
			progress[i], err = g.Measure(func(task string) (group.Standing, error) { return s.Lifecycle.StandingOf(ctx, task) })
			if err != nil {
				return err
			}
		}
		return nil
	})
	return progress, err
}

func (s *Service) find(ctx context.Context, ref string) ([]group.Group, error) {
	if ref == "" {
		return s.Groups.List(ctx, true)
	}
	g, err := s.Groups.Get(ctx, ref)
	return []group.Group{g}, err
}
