// Package history tells what has happened in a project, and what it has cost.
package history

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/group"
	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/compat/legacy"
	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/core/event"
	"github.com/overstory-go/overstory/internal/core/spend"
	"github.com/overstory-go/overstory/internal/service/budget"
	"github.com/overstory-go/overstory/internal/service/status"
	"github.com/overstory-go/overstory/internal/sys/layout"
	"github.com/overstory-go/overstory/internal/sys/proc"
)

// Reader reads one project's past. Anyone may.
type Reader struct {
	Layout layout.Layout
	Env    proc.Env
	Now    func() time.Time

	Agents   *agents.Registry
	Board    *board.Store
	Events   *event.Log
	Groups   *group.Store
	Imported legacy.History
	Spend    *spend.Store
	Budget   *budget.Service
	Status   *status.View
}

// Narrow returns f with its task and its run as the log names them, and with
// subject, an agent or a task, added. A name that means nothing is refused, so
// that a slip does not look like a quiet day.
func (h *Reader) Narrow(ctx context.Context, f event.Filter, subject string) (event.Filter, error) {
	for _, ref := range []*string{&f.Task, &f.Run} {
		if *ref == "" || h.isImportedRun(ctx, *ref) {
			continue
		}
		card, err := h.Board.Card(ctx, *ref)
		if err != nil {
			return f, err
		}
		*ref = card.TaskID()
	}
	if subject == "" {
		return f, nil
	}
	_, registered, err := fault.Found(h.Agents.Get(ctx, subject))
	if err != nil {
		return f, err
	}
	card, onBoard, err := fault.Found(h.Board.Card(ctx, subject))
	switch {
	case err != nil:
	case registered:
		f.Agent = subject
	case onBoard && card.Run != nil:
		f.Run = card.ID.String()
	case onBoard:
		f.Task = card.TaskID()
	default: // the log outlives the registry, and knows the owner too
		var seen []event.Event
		f.Agent = subject
		if seen, err = h.Events.List(ctx, event.Filter{Agent: subject, Limit: 1}); err == nil && len(seen) == 0 {
			err = status.Nobody(subject)
		}
	}
	return f, err
}

func (h *Reader) isImportedRun(ctx context.Context, id string) bool {
	imported, _ := h.Imported.Runs(ctx) // the next read fails too
	return slices.ContainsFunc(imported, func(r legacy.ImportedRun) bool { return r.ID == id })
}

// Log returns the events that match f.
func (h *Reader) Log(ctx context.Context, f event.Filter) ([]event.Event, error) {
	return h.Events.List(ctx, f)
}

// FollowLog calls show with the events that match f, as they come, until ctx ends.
func (h *Reader) FollowLog(ctx context.Context, f event.Filter, show func([]event.Event) error) error {
	return h.Events.Follow(ctx, f, show)
}

// Metrics is what the log says of the agents' sessions.
type Metrics struct {
	Tally
	Roles    map[string]Tally `json:"byCapability"`
	Tools    []event.ToolUse  `json:"tools"`
	Sessions []event.Session  `json:"sessions"` // oldest first
}

// Tally sums sessions up.
type Tally struct {
	Total     int   `json:"totalSessions"`
	Completed int   `json:"completedSessions"` // those that have ended
	AverageMs int64 `json:"averageDurationMs"` // of those
	Landed    int   `json:"landed"`
	Returned  int   `json:"returned"` // landings that failed
	Parked    int   `json:"parked"`
}

// Metrics counts the sessions that match f, and lists the last f.Limit of them.
func (h *Reader) Metrics(ctx context.Context, f event.Filter) (m Metrics, err error) {
	resets, err := h.Events.List(ctx, event.Filter{Kinds: []event.Kind{event.Reset}, Limit: 1})
	if err != nil {
		return m, err
	}
	if len(resets) > 0 {
		f.After = resets[0].ID
	}
	last := f.Limit
	f.Limit, f.Kinds = 0, event.SessionKinds
	events, err := h.Events.List(ctx, f)
	if err != nil {
		return m, err
	}
	all, err := h.Imported.Sessions(ctx, f)
	if err != nil {
		return m, err
	}
	all, byRole := append(all, event.Sessions(events, h.Now())...), map[string][]event.Session{}
	for i, s := range all {
		a, _, err := fault.Found(h.Agents.Get(ctx, s.Agent))
		if err != nil {
			return m, err
		}
		all[i].Role = cmp.Or(s.Role, a.Role, "unknown")
		byRole[all[i].Role] = append(byRole[all[i].Role], s)
	}
	m = Metrics{Tally: tallyOf(all), Roles: map[string]Tally{}, Sessions: all[max(0, len(all)-cmp.Or(last, len(all))):]}
	for role, sessions := range byRole {
		m.Roles[role] = tallyOf(sessions)
	}
	m.Tools, err = h.Events.Tools(ctx, f)
	return m, err
}

func tallyOf(sessions []event.Session) Tally {
	t, outcomes := Tally{Total: len(sessions)}, map[event.Kind]int{}
	for _, s := range sessions {
		outcomes[s.Outcome]++
		t.Returned += s.Returns
		if s.EndedAt != nil {
			t.Completed++
			t.AverageMs += s.DurationMs
		}
	}
	t.AverageMs /= int64(max(t.Completed, 1))
	t.Landed, t.Parked = outcomes[event.Landed], outcomes[event.Parked]
	return t
}
