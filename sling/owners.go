package sling

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/base/scope"
	"github.com/overstory-go/overstory/internal/core/agentstate"
	"github.com/overstory-go/overstory/internal/core/board"
)

// Owners returns the files that each agent owns. An agent that writes owns its
// files for as long as it holds its task: until its work lands, is parked, is
// dropped or is in a pull request, whether or not its process runs.
func (s *Slinger) Owners(ctx context.Context) (map[string][]string, error) {
	held, err := s.board.Held(ctx)
	if err != nil {
		return nil, err
	}
	if s.proposed != nil {
		tasks, err := s.proposed(ctx)
		if err != nil {
			return nil, err
		}
		held = slices.DeleteFunc(held, func(card board.Card) bool { return slices.Contains(tasks, card.TaskID()) })
	}
	owners := map[string][]string{}
	for _, card := range held {
		a, err := s.agents.Get(ctx, card.HeldBy)
		if err != nil && fault.CodeOf(err) != fault.NotFound {
			return nil, err
		}
		if len(a.Files) > 0 && !a.ReadOnly {
			owners[a.Name] = a.Files
		}
	}
	return owners, nil
}

func (s *Slinger) checkUnowned(ctx context.Context, name string, files scope.Scope) error {
	owners, err := s.Owners(ctx)
	for _, owner := range slices.Sorted(maps.Keys(owners)) {
		if shared := files.Overlap(owners[owner]); owner != name && len(shared) > 0 {
			return fault.New(CodeOwned, "%s overlaps what %s owns (%s)",
				strings.Join(shared, ", "), owner, strings.Join(scope.Scope(owners[owner]).Overlap(files), ", ")).
				Hint("wait until its work has landed, or replace it with: overstory sling --takeover %s --name NAME", owner).
				About(shared...).ForNow()
		}
	}
	return err
}

// without leaves out the entries that an agent has had so far, some perhaps on loan.
func without(files, had []string) []string {
	return slices.DeleteFunc(slices.Clone(files), func(entry string) bool { return slices.Contains(had, entry) })
}

// Widen adds files to what an agent owns, if nobody else owns them.
func (s *Slinger) Widen(ctx context.Context, name string, files []string) (a agents.Agent, err error) {
	err = s.db.Write(ctx, func(ctx context.Context) error {
		a, err = s.agents.Get(ctx, name)
		switch {
		case err != nil:
			return err
		case a.ReadOnly:
			return fault.New(fault.Invalid, "%s is a %s, which owns no files", a.Name, a.Role)
		case len(a.Files) == 0:
			return fault.New(fault.Invalid, "%s may already touch whatever nobody owns", a.Name)
		}
		wider, err := scope.Parse(append(a.Files, files...)...)
		if err != nil {
			return err
		}
		if err := s.checkUnowned(ctx, name, without(wider, a.Files)); err != nil {
			return err
		}
		a, err = s.state.Record(ctx, name, agentstate.Widened{Files: wider})
		return err
	})
	return a, err
}
