package boulder

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/hex"
	"strings"

	"github.com/overstory-go/overstory/internal/base/fault"
)

// Start is a plan to work on. Only Plan is needed.
type Start struct {
	Plan     string // absolute, or from the store's root
	Session  string
	Agent    string
	Worktree string
}

// Start makes the plan's open work the current one, or a new work if it has
// none, and adds the session to it.
func (s Store) Start(ctx context.Context, start Start) (work Work, err error) {
	err = s.update(ctx, func(state *State) error {
		now := s.now()
		var found bool
		work, found = first(state.Open(), func(w Work) bool { return s.abs(w.Plan) == s.abs(start.Plan) })
		if !found {
			name := PlanName(start.Plan)
			work = Work{
				ID: newID(name), Plan: start.Plan, PlanName: name, Timer: Timer{StartedAt: now},
				Sessions: []string{}, Origins: map[string]Origin{}, Tasks: map[string]Task{},
			}
		}
		work.Status, work.StaleSince, work.UpdatedAt = Active, "", now
		work.Agent, work.Worktree = cmp.Or(start.Agent, work.Agent), cmp.Or(start.Worktree, work.Worktree)
		work.add(start.Session, Direct)
		state.activeID, state.works[work.ID] = work.ID, &work
		return nil
	})
	return work, err
}

// Resume makes an open work the current one and adds the session, if one is
// given. A work that was paused for being stale becomes active again.
func (s Store) Resume(ctx context.Context, ref, session string) (Work, error) {
	return s.edit(ctx, ref, func(state *State, w *Work, now Stamp) error {
		if !w.Open() {
			return fault.New(fault.Invalid, "%s is %s", w.ID, w.Status).Hint("begin it again with: overstory boulder start %s", w.Plan)
		}
		if w.StaleSince != "" {
			w.Status, w.StaleSince = Active, ""
		}
		w.add(session, Appended)
		state.activeID, w.UpdatedAt = w.ID, now
		return nil
	})
}

// Complete ends a work. Doing so again changes nothing.
func (s Store) Complete(ctx context.Context, ref string) (Work, error) {
	return s.edit(ctx, ref, func(_ *State, w *Work, now Stamp) error {
		if w.Status != Completed {
			w.Status, w.StaleSince = Completed, ""
			w.end(now)
		}
		return nil
	})
}

// Lookup returns the work that ref names, as for Find, or the current one if
// ref is empty.
func (s State) Lookup(ref string) (Work, error) {
	if ref == "" {
		if w, ok := s.Current(); ok {
			return w, nil
		}
		return Work{}, fault.New(fault.NotFound, "no plan is being worked on").Hint("begin one with: overstory boulder start PLAN --session ID")
	}
	if w, ok := s.Find(ref); ok {
		return w, nil
	}
	return Work{}, fault.New(fault.NotFound, "there is no work %q", ref).Hint("see them with: overstory boulder list")
}

func (s Store) edit(ctx context.Context, ref string, change func(*State, *Work, Stamp) error) (work Work, err error) {
	if _, err := s.Read().Lookup(ref); err != nil {
		return Work{}, err // before a folder is made for nothing
	}
	err = s.update(ctx, func(state *State) error {
		if work, err = state.Lookup(ref); err != nil {
			return err
		}
		state.works[work.ID] = &work
		return change(state, &work, s.now())
	})
	return work, err
}

func newID(planName string) string {
	words := strings.FieldsFunc(strings.ToLower(planName), func(r rune) bool {
		return (r < 'a' || r > 'z') && (r < '0' || r > '9')
	})
	random := make([]byte, 4)
	rand.Read(random)
	return cmp.Or(strings.Join(words, "-"), "work") + "-" + hex.EncodeToString(random)
}
