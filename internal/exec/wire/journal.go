package wire

import (
	"maps"
	"sync"
	"time"
)

// journal is what a hub remembers of recent calls, so that a repeat takes no effect.
//
// It is not kept on disk. A repeat says how long ago the call was first sent, and
// if the journal does not go back so far, the call counts as interrupted.
type journal struct {
	mu      sync.Mutex
	since   time.Time // it has every call that came after this
	entries map[string]*entry
}

type entry struct {
	sync.Mutex // held while the call runs, so that a repeat waits for it

	came   time.Time
	begun  bool
	answer any // nil until it has one
}

const (
	// retention is the least time for which a call is remembered.
	retention = 5 * time.Minute
	// transit is how much older a repeat may be than it says, by the time it is read.
	transit = 30 * time.Second
)

func newJournal() *journal { return &journal{since: time.Now(), entries: map[string]*entry{}} }

// entry returns that of a call which was first sent age ago.
func (j *journal) entry(call Call, age time.Duration) *entry {
	j.mu.Lock()
	defer j.mu.Unlock()
	if time.Since(j.since) > 2*retention {
		j.since = time.Now().Add(-retention)
		maps.DeleteFunc(j.entries, func(_ string, e *entry) bool {
			if e.came.After(j.since) || !e.TryLock() {
				return false
			}
			e.Unlock()
			return true
		})
	}
	key := call.Token + " " + call.ID
	if j.entries[key] == nil {
		j.entries[key] = &entry{came: time.Now(), begun: age > 0 && age+transit > time.Since(j.since)}
	}
	return j.entries[key]
}

// answerOnce returns the answer that a call has had or, without one, has it answered.
func answerOnce[Out any](e *entry, answer func(interrupted bool) (Out, error)) (Out, error) {
	e.Lock()
	defer e.Unlock()
	if out, answered := e.answer.(Out); answered {
		return out, nil
	}
	interrupted := e.begun
	e.begun = true
	out, err := answer(interrupted)
	if err == nil {
		e.answer = out
	}
	return out, err
}
