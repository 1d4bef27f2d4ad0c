package board

import (
	"context"
	"reflect"
	"slices"
	"time"
)

// PlanEdits is how a plan's file differs from its run, as of the last look at it.
// The cards change only once an edit takes effect, so one that is undone before
// then leaves no trace.
type PlanEdits struct {
	// Watched says that the run may not end before the file is looked at again.
	Watched bool `json:"watched,omitempty"`

	Digest string    `json:"digest,omitempty"` // of the difference
	Since  time.Time `json:"since,omitzero"`   // when that last changed
	// Settling says that the file has not been left alone for long enough yet.
	Settling bool `json:"settling,omitempty"`
	// Saving says that it seems to be in the middle of a save, so nothing starts.
	Saving bool `json:"saving,omitempty"`

	Pending []PendingEdit `json:"pending,omitempty"`
	Behind  []ID          `json:"behind,omitempty"` // the tasks that are to come after those
	Token   string        `json:"token,omitempty"`  // names the edits that wait for the person

	Problem string `json:"problem,omitempty"` // why the file is not followed
	Remedy  string `json:"remedy,omitempty"`  // the command that deals with that
}

// PendingEdit is an edit of a row that has yet to take effect.
type PendingEdit struct {
	Card    ID     `json:"id,omitempty"` // zero if the run has no such task
	Task    string `json:"task"`
	Why     string `json:"why"`
	Removed bool   `json:"removed,omitempty"`
	Asks    bool   `json:"asks,omitempty"` // it waits for the person
}

// Of returns the pending edit of a task.
func (e PlanEdits) Of(card ID) (PendingEdit, bool) {
	if i := slices.IndexFunc(e.Pending, func(p PendingEdit) bool { return p.Card == card }); i >= 0 {
		return e.Pending[i], true
	}
	return PendingEdit{}, false
}

// Holds reports whether the edits keep a task from starting.
func (e PlanEdits) Holds(card ID) bool {
	_, pending := e.Of(card)
	return pending || e.Saving || slices.Contains(e.Behind, card)
}

// SetPlanEdits records how the file of an epic's plan differs, and reports whether
// that is news.
func (s *Store) SetPlanEdits(ctx context.Context, ref string, edits PlanEdits) (changed bool, err error) {
	return write(ctx, s, Program(), toManage, func(t *tx) bool {
		epic := t.writable(ref)
		t.approved(epic)
		if epic.Run == nil || reflect.DeepEqual(epic.Run.Edits, edits) {
			return false
		}
		epic.Run.Edits = edits
		t.save(epic)
		return true
	})
}
