// Package boulder remembers which plan each session is working on, in
// .omo/boulder.json, a file that other programs read and write too.
//
// Any number of processes may change it at once. A change keeps every field
// that it does not concern, known or not. A damaged file reads as no state,
// and the next change sets it aside.
package boulder

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Status is where a work or one of its tasks stands.
type Status string

// A work is Active, Paused, Completed or Abandoned, and counts as active
// without a status. A task is Running or Completed.
const (
	Active    Status = "active"
	Paused    Status = "paused"
	Completed Status = "completed"
	Abandoned Status = "abandoned"
	Running   Status = "running"
)

// UnmarshalText takes a status in any case, as a person may have typed it.
func (s *Status) UnmarshalText(text []byte) error {
	*s = Status(strings.ToLower(strings.TrimSpace(string(text))))
	return nil
}

// Origin says how a session came to a work.
type Origin string

// A Direct session started or chose the work. An Appended one joined it.
const (
	Direct   Origin = "direct"
	Appended Origin = "appended"
)

// Stamp is a time as the file has it, which may be missing or unreadable.
type Stamp string

func stamp(t time.Time) Stamp { return Stamp(t.UTC().Format("2006-01-02T15:04:05.000Z")) }

// Time returns the time, or the zero time. Other programs write it with a space
// for the T, with no colon in the offset, or with no offset, which is local time.
func (s Stamp) Time() time.Time {
	text := strings.Replace(strings.TrimSpace(string(s)), " ", "T", 1)
	for _, zone := range []string{"Z07:00", "Z0700", ""} {
		if t, err := time.ParseInLocation("2006-01-02T15:04:05"+zone, text, time.Local); err == nil {
			return t
		}
	}
	return time.Time{}
}

// Millis is a duration in milliseconds.
type Millis int64

// UnmarshalJSON also takes a number that has a fraction or is in quotes.
func (m *Millis) UnmarshalJSON(data []byte) error {
	n, _ := strconv.ParseFloat(strings.Trim(string(data), `"`), 64) // an error would hide the rest of the file
	*m = Millis(n)
	return nil
}

// Timer is when something began and ended.
type Timer struct {
	StartedAt Stamp   `json:"started_at,omitempty"`
	UpdatedAt Stamp   `json:"updated_at,omitempty"`
	EndedAt   Stamp   `json:"ended_at,omitempty"`
	ElapsedMs *Millis `json:"elapsed_ms,omitempty"`
}

func (t *Timer) end(now Stamp) {
	t.UpdatedAt, t.EndedAt = now, now
	if started := t.StartedAt.Time(); !started.IsZero() {
		t.ElapsedMs = new(Millis(max(0, now.Time().Sub(started).Milliseconds())))
	}
}

// Work is one plan being carried out.
type Work struct {
	ID       string `json:"work_id,omitempty"`
	Plan     string `json:"active_plan,omitempty"`
	PlanName string `json:"plan_name,omitempty"`
	Status   Status `json:"status,omitempty"`
	Timer
	Sessions   []string          `json:"session_ids,omitzero"`
	Origins    map[string]Origin `json:"session_origins,omitzero"`
	Agent      string            `json:"agent,omitempty"`
	Worktree   string            `json:"worktree_path,omitempty"`
	StaleSince Stamp             `json:"stale_since,omitempty"`
	Tasks      map[string]Task   `json:"task_sessions,omitzero"`
}

// Open reports whether the work can be carried on.
func (w Work) Open() bool { return w.Status != Completed && w.Status != Abandoned }

func (w Work) lastUpdate() time.Time { return cmp.Or(w.UpdatedAt, w.StartedAt).Time() }

// State is every work of a checkout.
type State struct {
	activeID string
	works    map[string]*Work
}

// Works returns all works, the latest updated first.
func (s State) Works() []Work {
	works := make([]Work, 0, len(s.works))
	for _, id := range slices.Sorted(maps.Keys(s.works)) {
		works = append(works, *s.works[id])
	}
	slices.SortStableFunc(works, func(a, b Work) int { return b.lastUpdate().Compare(a.lastUpdate()) })
	return works
}

// Open returns the works that can be carried on, the latest updated first.
func (s State) Open() []Work {
	return slices.DeleteFunc(s.Works(), func(w Work) bool { return !w.Open() })
}

// Current returns the work that was selected, or else the latest updated.
func (s State) Current() (Work, bool) {
	if w, ok := s.works[s.activeID]; ok {
		return *w, true
	}
	return first(s.Works(), func(Work) bool { return true })
}

// Find returns the work with that id or, failing that, that plan name. Of
// several, it prefers an open one.
func (s State) Find(ref string) (Work, bool) {
	if w, ok := s.works[ref]; ok {
		return *w, true
	}
	return first(append(s.Open(), s.Works()...), func(w Work) bool { return w.PlanName == ref })
}

// ForSession returns the latest updated work that lists the session.
func (s State) ForSession(session string) (Work, bool) {
	session = SessionID(fileRuntime, session)
	return first(s.Works(), func(w Work) bool { return slices.Contains(w.Sessions, session) })
}

func first(works []Work, match func(Work) bool) (Work, bool) {
	if i := slices.IndexFunc(works, match); i >= 0 {
		return works[i], true
	}
	return Work{}, false
}

// fileRuntime owns the ids that the file holds without a prefix.
const fileRuntime = "opencode"

// SessionID returns id with its runtime's prefix, unless it has one. Pi shares
// the prefix of its fork Senpi, which is the one that other programs look for.
func SessionID(runtime, id string) string {
	if prefix, rest, ok := strings.Cut(id, ":"); ok {
		runtime, id = prefix, rest
	}
	if runtime == "pi" {
		runtime = "senpi"
	}
	return runtime + ":" + id
}
