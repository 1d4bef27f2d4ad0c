// Package liveplan has runs follow the edits of their plans. Package planedit decides
// what those mean; this one reads the files and carries that out.
package liveplan

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/core/event"
	"github.com/overstory-go/overstory/internal/core/plan"
	"github.com/overstory-go/overstory/internal/core/planedit"
	"github.com/overstory-go/overstory/internal/core/planfile"
	"github.com/overstory-go/overstory/internal/service/progress"
	"github.com/overstory-go/overstory/internal/service/runs"
	"github.com/overstory-go/overstory/internal/sys/layout"
	"github.com/overstory-go/overstory/internal/sys/proc"
	"github.com/overstory-go/overstory/internal/sys/safefile"
	"github.com/overstory-go/overstory/internal/sys/sqlite"
)

// Service follows the plans of one project. All that must outlast it is on the board.
type Service struct {
	Layout layout.Layout
	Now    func() time.Time

	DB       *sqlite.DB
	Board    *board.Store
	Events   *event.Log
	Plans    planfile.Plans
	Runs     *runs.Service
	Progress *progress.Reader

	mu   sync.Mutex
	seen map[board.ID]sighting
}

// sighting is a plan's file and its run as the last look left them.
type sighting struct {
	data     []byte
	at       time.Time
	approved time.Time
	revision int64
}

// awayPeriod is how often git is asked again about a file that has not changed.
const awayPeriod = 5 * time.Second

// Follow looks at the plans of the runs that are not over, and reports whether that
// has changed any run. Where nothing has happened, it only reads each file.
func (s *Service) Follow(ctx context.Context, reports []progress.Report) (changed bool, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	seen := map[board.ID]sighting{}
	defer func() { s.seen = seen }()
	for _, r := range reports {
		if r.Plan == "" || r.Over() {
			continue
		}
		data, unreadable := safefile.ReadLimited(s.Layout.Abs(r.Plan), plan.MaxSize)
		now := sighting{data, s.Now(), r.Epic.Run.ApprovedAt, r.Epic.Revision}
		if last, known := s.seen[r.Epic.ID]; known && !needsLook(r, last, now) && (unreadable == nil) == (last.data != nil) {
			seen[r.Epic.ID] = last
			continue
		}
		news, err := s.follow(ctx, r, data, unreadable)
		if err != nil {
			return changed, err
		}
		seen[r.Epic.ID], changed = now, changed || news
	}
	return changed, nil
}

// needsLook reports whether a look could find anything that the last one did not.
func needsLook(r progress.Report, last, now sighting) bool {
	edits, waited := r.Edits, now.at.Sub(last.at).Abs()
	switch {
	case !bytes.Equal(last.data, now.data), !last.approved.Equal(now.approved), !edits.Watched, edits.Saving:
		return true
	case r.Idle() && !edits.Settling: // it ends after this one
		return true
	case edits.Digest == "":
		return false
	}
	still := edits.Since.Add(planedit.Still)
	return last.revision != now.revision || last.at.Before(still) && !now.at.Before(still) || now.at.Before(edits.Since) ||
		edits.Problem != "" && waited >= awayPeriod
}

// follow has a run follow its plan, which was read as data.
func (s *Service) follow(ctx context.Context, r progress.Report, data []byte, unreadable error) (changed bool, err error) {
	known, err := s.Plans.Known(ctx, r.Epic)
	if err != nil {
		return false, err
	}
	look := s.look(ctx, r.Epic, known, data, unreadable)
	outcome := known.Follow(look, r.Edits, r.Epic.Run.Optimistic, s.Now())
	if outcome.Due == planedit.Unchanged && reflect.DeepEqual(watched(r, outcome.State), r.Edits) {
		return false, nil
	}
	err = s.DB.Write(ctx, func(ctx context.Context) error { return s.record(ctx, r.Epic, look) })
	if err == nil && r.Edits.Problem != "" && look.Problem == "" {
		s.Events.AddFailure(ctx, "the plan's ticks", s.Plans.Tick(ctx, r.Epic)) // those that it has missed
	}
	return true, err
}

// look says what is at the path of an epic's plan.
func (s *Service) look(ctx context.Context, epic board.Card, known planedit.Known, data []byte, unreadable error) planedit.Look {
	look := planedit.Look{Plan: plan.ParseAs(data, plan.Form(epic.Run.Form)), GitIsWriting: s.Plans.GitIsWriting(epic)}
	edits, invalid := known.Compare(look.Plan), look.Plan.Validate()
	if invalid == nil {
		invalid = s.checkAgents(ctx, epic, look.Plan, edits)
	}
	switch {
	case errors.Is(unreadable, fs.ErrNotExist):
		look.Problem, look.Remedy = "it is gone", "git status"
	case unreadable != nil:
		look.Problem, look.Remedy = unreadable.Error(), dryRun(epic)
	case invalid != nil:
		look.Problem, look.Remedy = invalid.Error(), dryRun(epic)
	case known.IsAnother(look.Plan):
		look.Problem, look.Remedy, look.Away = "it holds another plan", "git status", true
	}
	edited := slices.ContainsFunc(edits, func(e planedit.Edit) bool { return e.Due != planedit.Unchanged })
	lacksTicks := !s.Plans.CommitTicks && len(known.Marks(look.Plan)) > 0
	if look.Problem == "" && !edited && !lacksTicks && known.Context == look.Plan.Context {
		return look
	}
	away, err := s.Plans.Away(ctx, epic)
	if err != nil {
		away = planfile.Away{Why: err.Error(), Remedy: "git status"}
	}
	if away.Why != "" {
		look.Problem, look.Remedy, look.Away = away.Why, away.Remedy, true
	}
	return look
}

func dryRun(epic board.Card) string {
	return proc.Quote("overstory", "run", epic.Run.Plan, "--dry-run")
}

// checkAgents refuses a plan if an agent could not start on one of its edited rows.
func (s *Service) checkAgents(ctx context.Context, epic board.Card, p plan.Plan, edits []planedit.Edit) error {
	edited := map[string]bool{}
	for _, e := range edits {
		if e.IsWork() && e.Due != planedit.Unchanged {
			edited[e.Now.Key] = true
		}
	}
	p.Tasks = slices.DeleteFunc(slices.Clone(p.Tasks), func(t plan.Task) bool { return !edited[t.Key] })
	return runs.Order{Plan: p, RunSettings: epic.Run.RunSettings}.CheckAgents(ctx, s.Runs.Slinger.Check)
}

// watched returns state, with whether the run has to wait for another look. It need
// not once it is idle, and a look has found nothing new that could change that.
func watched(r progress.Report, state board.PlanEdits) board.PlanEdits {
	freed := !reflect.DeepEqual(state.Pending, r.Edits.Pending) || !slices.Equal(state.Behind, r.Edits.Behind)
	state.Watched = !r.Idle() || state.Settling || freed
	return state
}

// record is the transaction of follow. It judges the look again, since a task may have
// started or landed meanwhile.
func (s *Service) record(ctx context.Context, seen board.Card, look planedit.Look) error {
	r, err := s.Progress.Report(ctx, seen.ID.String())
	if err != nil || r.Over() || !r.Epic.Run.ApprovedAt.Equal(seen.Run.ApprovedAt) { // whoever ran it again has read it since
		return err
	}
	var state board.PlanEdits
	if r.Epic.CascadeID == "" { // a run that was cancelled takes nothing more
		if state, err = s.apply(ctx, r, look); err != nil {
			return err
		}
	}
	_, err = s.Board.SetPlanEdits(ctx, r.ID, state)
	return err
}

// apply has the edits take effect that are due, and returns the state of the rest.
func (s *Service) apply(ctx context.Context, r progress.Report, look planedit.Look) (state board.PlanEdits, err error) {
	known, err := s.Plans.Known(ctx, r.Epic)
	if err != nil {
		return state, err
	}
	now, optimistic := s.Now(), r.Epic.Run.Optimistic
	o := known.Follow(look, r.Edits, optimistic, now)
	if o.Due == planedit.Unchanged {
		return watched(r, o.State), nil
	}
	err = s.DB.Write(ctx, func(ctx context.Context) error { return s.take(ctx, r.Epic, known, look.Plan, o) })
	if fault.Refused(err) {
		o.State.Problem, o.State.Remedy = err.Error(), dryRun(r.Epic)
		return watched(r, o.State), nil
	}
	if err != nil {
		return state, err
	}
	if known, err = s.Plans.Known(ctx, r.Epic); err != nil {
		return state, err
	}
	// What is left has been in the file for as long as the rest.
	rest := known.Follow(look, o.State, optimistic, now).State
	rest.Since = o.State.Since
	state = known.Follow(look, rest, optimistic, now).State
	state.Watched = true
	return state, nil
}

// take has the edits take effect that an outcome says are due, and logs them.
func (s *Service) take(ctx context.Context, epic board.Card, known planedit.Known, p plan.Plan, o planedit.Outcome) error {
	for _, e := range o.Edits {
		if e.Why == "" || e.Due > o.Due {
			continue
		}
		if err := s.Events.Add(ctx, event.Event{Kind: event.Edited, Run: epic.ID.String(), Text: e.Name() + ": " + e.Why}); err != nil {
			return err
		}
	}
	if o.Due == planedit.AtOnce {
		return s.Plans.TakeRows(ctx, epic, known.Block(o.Edits))
	}
	return s.Runs.TakeEdits(ctx, epic, p, o.Edits, o.Due)
}
