package progress

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/core/event"
)

// Millis is a length of time, in milliseconds.
type Millis int64

// String returns it in its two largest units, such as "45s", "4m10s" or "2h05m".
func (m Millis) String() string {
	switch seconds := int64(m+500) / 1000; {
	case seconds < 60:
		return fmt.Sprintf("%ds", seconds)
	case seconds < 3600:
		return fmt.Sprintf("%dm%02ds", seconds/60, seconds%60)
	default:
		return fmt.Sprintf("%dh%02dm", seconds/3600, seconds/60%60)
	}
}

// Time is where some time went. The parts add up to Total.
type Time struct {
	Total     Millis `json:"totalMs"`
	Work      Millis `json:"workMs"`      // of agents, resolvers and reviewers included
	Gates     Millis `json:"gatesMs"`     // while one ran
	Providers Millis `json:"providersMs"` // waiting for a limit or an outage to end
	You       Millis `json:"youMs"`       // waiting for the person
	Other     Millis `json:"otherMs"`     // such as setting worktrees up, and merging
}

// String lists the parts.
func (t Time) String() string {
	said := fmt.Sprintf("%s in all: work %s, gates %s, providers %s, you %s", t.Total, t.Work, t.Gates, t.Providers, t.You)
	if t.Other >= 500 {
		said += ", other " + t.Other.String()
	}
	return said
}

// timeOf shares out the time from start until end. A moment in which several spans last
// goes to the first part that has one, so a wait counts only while nothing else moves.
func timeOf(spans []Span, start, end time.Time) *Time {
	t := new(Time)
	parts := []*Millis{&t.Work, &t.Gates, &t.Providers, &t.You}
	partOf := map[Stage]int{Working: 0, Gating: 1, Provider: 2, Review: 3, Parked: 3, Stopped: 3}
	type edge struct {
		at         int64
		part, step int
	}
	var edges []edge
	for _, span := range spans {
		from, to := max(span.From.UnixMilli(), start.UnixMilli()), min(cmp.Or(span.To, end).UnixMilli(), end.UnixMilli())
		if part, counts := partOf[span.Stage]; counts && from < to {
			edges = append(edges, edge{from, part, 1}, edge{to, part, -1})
		}
	}
	slices.SortFunc(edges, func(a, b edge) int { return cmp.Compare(a.at, b.at) })
	lasting, last := make([]int, len(parts)), start.UnixMilli()
	for _, e := range edges {
		if i := slices.IndexFunc(lasting, func(n int) bool { return n > 0 }); i >= 0 {
			*parts[i] += Millis(e.at - last)
		}
		lasting[e.part], last = lasting[e.part]+e.step, e.at
	}
	t.Total = Millis(max(0, end.UnixMilli()-start.UnixMilli()))
	t.Other = t.Total - t.Work - t.Gates - t.Providers - t.You
	return t
}

// addTimes says where the time of a run and of each task went, from the first task's start.
func (s *Reader) addTimes(ctx context.Context, r *Report) error {
	events, err := s.Events.List(ctx, event.Filter{Kinds: TimelineKinds(), Since: r.Epic.CreatedAt})
	if err != nil {
		return err
	}
	if err := s.backdateDeaths(ctx, events); err != nil {
		return err
	}
	history, now := HistoryOf(events), s.Now()
	var all []Span
	var end time.Time
	for i := range r.Tasks {
		task := &r.Tasks[i]
		spans := history.Spans(*task, now, r.Epic.Run.Review)
		if len(history[task.ID]) == 0 || len(spans) == 0 {
			continue
		}
		from, to := spans[0].From, cmp.Or(spans[len(spans)-1].To, now)
		task.Time, all = timeOf(spans, from, to), append(all, spans...)
		if r.StartedAt.IsZero() || from.Before(r.StartedAt) {
			r.StartedAt = from
		}
		if to.After(end) {
			end = to
		}
	}
	if len(all) > 0 {
		r.Time = timeOf(all, r.StartedAt, end)
	}
	return nil
}

// backdateDeaths moves each death to its agent's last sign of life. After a restart of the
// machine it is on record only once somebody looks, and the night between was not work.
func (s *Reader) backdateDeaths(ctx context.Context, events []event.Event) error {
	for i, e := range events {
		if e.Kind != event.SessionEnd || !strings.HasPrefix(e.Text, string(agents.Dead)) {
			continue
		}
		signs, err := s.Events.List(ctx, event.Filter{
			Agent: e.Agent, Kinds: []event.Kind{event.Spawn, event.TurnStart, event.TurnEnd, event.ToolStart, event.ToolEnd}, Until: e.At, Limit: 1,
		})
		if err != nil {
			return err
		}
		if len(signs) > 0 {
			events[i].At = signs[0].At
		}
	}
	return nil
}
