package project

import (
	"cmp"
	"context"
	"time"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/core/event"
)

// Narrow returns f with its task and its run as the log names them, and with
// subject, an agent or a task, added. A name that means nothing is refused, so
// that a slip does not look like a quiet day.
func (p *Project) Narrow(ctx context.Context, f event.Filter, subject string) (event.Filter, error) {
	for _, ref := range []*string{&f.Task, &f.Run} {
		if *ref == "" || p.isImportedRun(ctx, *ref) {
			continue
		}
		card, err := p.Board.Card(ctx, *ref)
		if err != nil {
			return f, err
		}
		*ref = TaskID(card)
	}
	if subject == "" {
		return f, nil
	}
	_, registered, err := found(p.Agents.Get(ctx, subject))
	if err != nil {
		return f, err
	}
	card, onBoard, err := found(p.Board.Card(ctx, subject))
	switch {
	case err != nil:
	case registered:
		f.Agent = subject
	case onBoard && card.Run != nil:
		f.Run = card.ID.String()
	case onBoard:
		f.Task = TaskID(card)
	default: // the log outlives the registry, and knows the owner too
		var seen []event.Event
		f.Agent = subject
		if seen, err = p.Events.List(ctx, event.Filter{Agent: subject, Limit: 1}); err == nil && len(seen) == 0 {
			err = nobody(subject)
		}
	}
	return f, err
}

func nobody(name string) error {
	return fault.New(fault.NotFound, "there is no agent or task named %s", name).
		Hint("see which there are with: overstory status --all, or: overstory task list --all").About(name)
}

// Metrics is what the log says of the agents' sessions.
type Metrics struct {
	Tally
	Roles    map[string]Tally `json:"byCapability"`
	Tools    []event.ToolUse  `json:"tools"`
	Sessions []Sitting        `json:"sessions"` // oldest first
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

// Sitting is one session of an agent, from a start of its program to its end.
type Sitting struct {
	Agent      string     `json:"agentName"`
	Role       string     `json:"capability"`
	TaskID     string     `json:"taskId"`
	BeadID     string     `json:"beadId"`
	Run        string     `json:"runId"`
	StartedAt  time.Time  `json:"startedAt"`
	EndedAt    *time.Time `json:"completedAt"`
	DurationMs int64      `json:"durationMs"`
	Outcome    event.Kind `json:"outcome"` // the last that became of its work, or ""
	Returns    int        `json:"returns"`
}

// Metrics counts the sessions that match f, and lists the last f.Limit of them.
func (p *Project) Metrics(ctx context.Context, f event.Filter) (m Metrics, err error) {
	resets, err := p.Events.List(ctx, event.Filter{Kinds: []event.Kind{event.Reset}, Limit: 1})
	if err != nil {
		return m, err
	}
	if len(resets) > 0 {
		f.After = resets[0].ID
	}
	last := f.Limit
	f.Limit, f.Kinds = 0, []event.Kind{event.Spawn, event.SessionEnd, event.Done, event.Returned, event.Landed, event.Parked}
	events, err := p.Events.List(ctx, f)
	if err != nil {
		return m, err
	}
	all, err := p.importedSittings(ctx, f)
	if err != nil {
		return m, err
	}
	all, byRole := append(all, sittings(events, p.Now())...), map[string][]Sitting{}
	for i, s := range all {
		a, _, err := found(p.Agents.Get(ctx, s.Agent))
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
	m.Tools, err = p.Events.Tools(ctx, f)
	return m, err
}

func sittings(events []event.Event, now time.Time) []Sitting {
	all, latest := []Sitting{}, map[string]int{}
	for _, e := range events {
		i, started := latest[e.Agent]
		switch {
		case e.Kind == event.Spawn:
			latest[e.Agent] = len(all)
			all = append(all, Sitting{
				Agent: e.Agent, TaskID: e.Task, BeadID: e.Task, Run: e.Run, StartedAt: e.At, DurationMs: now.Sub(e.At).Milliseconds(),
			})
		case !started:
		case e.Kind == event.SessionEnd:
			all[i].EndedAt, all[i].DurationMs = &e.At, e.At.Sub(all[i].StartedAt).Milliseconds()
		default:
			if all[i].Outcome = e.Kind; e.Kind == event.Returned {
				all[i].Returns++
			}
		}
	}
	return all
}

func tallyOf(sessions []Sitting) Tally {
	t, outcomes := Tally{Total: len(sessions)}, map[event.Kind]int{}
	for _, s := range sessions {
		outcomes[s.Outcome]++
		if t.Returned += s.Returns; s.EndedAt != nil {
			t.Completed++
			t.AverageMs += s.DurationMs
		}
	}
	t.AverageMs /= int64(max(t.Completed, 1))
	t.Landed, t.Parked = outcomes[event.Landed], outcomes[event.Parked]
	return t
}
