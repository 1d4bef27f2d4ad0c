package progress

import (
	"cmp"
	"context"
	"slices"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/base/scope"
	"github.com/overstory-go/overstory/internal/core/board"
)

// Marks are what the person should know of a task that is done.
type Marks struct {
	NoChange  bool     `json:"noChange,omitempty"`  // its role writes files, and nothing of it landed
	Untouched []string `json:"untouched,omitempty"` // the entries of its files that it changed nothing in
	Warnings  []string `json:"warnings,omitempty"`  // of its landing
	// FailedWith are the tasks together with which its work failed the gate, before it was mended.
	FailedWith []string `json:"failedWith,omitempty"`
}

// addMarks marks the tasks that the run's agents have done.
func (s *Reader) addMarks(ctx context.Context, r *Report) (err error) {
	for i, task := range r.Tasks {
		if task.Stage != Landed || task.Card.Lane == nil || task.Card.Ticked() {
			continue
		}
		if r.Tasks[i].Marks, err = s.marksOf(ctx, task.Card); err != nil {
			return err
		}
	}
	return s.addGrants(ctx, r)
}

func (s *Reader) marksOf(ctx context.Context, card board.Card) (m Marks, err error) {
	if !card.Landed() {
		role, err := s.Slinger.Role(cmp.Or(card.Job.Role, agents.Builder))
		return Marks{NoChange: err != nil || !role.ReadOnly()}, nil // the role may be gone
	}
	results, err := s.Queue.Results(ctx, card.Lane.Branch)
	for _, result := range results {
		if result.FailsWith != "" && !slices.Contains(m.FailedWith, result.FailsWith) {
			m.FailedWith = append(m.FailedWith, result.FailsWith)
		}
		if result.Commit == "" {
			continue
		}
		m.Warnings = result.Warnings
		m.Untouched = slices.DeleteFunc(slices.Clone(card.Paths), func(entry string) bool {
			return slices.ContainsFunc(result.Files, scope.Scope{entry}.Covers)
		})
	}
	return m, err
}
