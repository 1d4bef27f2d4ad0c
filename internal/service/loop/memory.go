package loop

import (
	"maps"
	"slices"
	"time"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/merge"
)

// Memory is what the loop keeps between passes. The zero Memory is that of a loop
// which has just started.
type Memory struct {
	Underway  map[string]Action    // by key, until their outcome is remembered
	NotBefore map[string]time.Time // by key, after a failure

	StartOutcomes map[board.ID]error     // by epic, those that have yet to be counted
	StartBackoff  map[board.ID]time.Time // when an epic may start tasks again
	Ticked        map[board.ID]int       // by epic, how many of its tasks were done then
	Going         map[board.ID]bool      // the runs that were not over

	Landable  []int64             // the entries that may land
	LandRetry map[int64]time.Time // when an entry that has not landed is tried again
	Tried     map[string]bool     // by request, the work that the gate has run on

	Wakes    map[string]wake      // by agent
	Audited  map[string]time.Time // by agent, when its transcript was last read
	Tips     map[string]string    // by session, the commit that its worktree was moved to
	Watchdog watchdog

	NextPull      time.Time // of the tracker
	TrackerFailed bool
	NextPoll      time.Time // of the forge
	ForgeFailed   bool
}

// clone returns a copy that shares nothing with m, and has no nil map.
func (m Memory) clone() Memory {
	m.Underway, m.NotBefore = copyOf(m.Underway), copyOf(m.NotBefore)
	m.StartOutcomes, m.StartBackoff, m.Ticked = copyOf(m.StartOutcomes), copyOf(m.StartBackoff), copyOf(m.Ticked)
	m.Going, m.LandRetry, m.Tried = copyOf(m.Going), copyOf(m.LandRetry), copyOf(m.Tried)
	m.Wakes, m.Audited, m.Tips = copyOf(m.Wakes), copyOf(m.Audited), copyOf(m.Tips)
	return m
}

func copyOf[M ~map[K]V, K comparable, V any](m M) M {
	fresh := make(M, len(m))
	maps.Copy(fresh, m)
	return fresh
}

// forget drops what no later pass can ask for, so that a loop does not grow.
func (m Memory) forget(f Facts, now time.Time) {
	names, sessions := map[string]bool{}, map[string]bool{}
	for _, a := range f.Agents {
		names[a.Name], sessions[a.Session] = true, true
	}
	maps.DeleteFunc(m.NotBefore, func(_ string, at time.Time) bool { return !at.After(now) })
	maps.DeleteFunc(m.LandRetry, func(_ int64, at time.Time) bool { return !at.After(now) })
	maps.DeleteFunc(m.Wakes, func(name string, _ wake) bool { return !names[name] })
	maps.DeleteFunc(m.Audited, func(name string, _ time.Time) bool { return !names[name] })
	maps.DeleteFunc(m.Tips, func(session, _ string) bool { return !sessions[session] })
	maps.DeleteFunc(m.Tried, func(request string, _ bool) bool {
		return !slices.ContainsFunc(f.Queue, func(e merge.Entry) bool { return e.Request == request })
	})
}

// trackerPeriod is how often an outside tracker is asked what has been closed there,
// and how long one that fails is left alone. It reports nothing itself.
const trackerPeriod = 5 * time.Second

// Remember takes in how an action that Decide returned has ended.
func (m *Memory) Remember(action Action, err error, now time.Time) {
	delete(m.Underway, action.key())
	if err != nil {
		m.NotBefore[action.key()] = now.Add(tick)
	}
	switch a := action.(type) {
	case Start:
		// Starts that fail together count once.
		if err == nil || !fault.Retryable(err) && !now.Before(m.StartBackoff[a.Epic.ID]) {
			m.StartOutcomes[a.Epic.ID] = err
		}
	case Unstick:
		m.NotBefore[a.key()] = now.Add(tick)
	case Tick:
		m.Ticked[a.Epic.ID] = a.Epic.Progress.Done // a failure is tried again with the next landing
	case Land:
		for _, id := range a.Entries {
			m.LandRetry[id] = now.Add(tick) // if it is still there, something is in its way
		}
	case MoveToTip:
		m.Tips[a.Agent.Session] = a.Tip // a failure is tried again with the next tip
	case Wake:
		if m.Wakes[a.Agent.Name] == a.wake {
			m.Wakes[a.Agent.Name] = a.wake.tried(err != nil, now)
		}
	case DiscountClockJump:
		if err != nil {
			m.Watchdog.now = a.From // so that the next pass sees the jump again
		}
	case SyncForge:
		if m.ForgeFailed = err != nil; a.Poll {
			m.NextPoll = now.Add(a.Period)
		}
	case SyncTracker:
		m.TrackerFailed = err != nil
		if a.Pull || err != nil {
			m.NextPull = now.Add(trackerPeriod)
		}
	}
}
