package loop

import (
	"time"

	"github.com/overstory-go/overstory/agents"
)

const (
	// wakePatience is how long a wake is given before it is repeated. Codex takes
	// ten seconds over one, and queues the repeats.
	wakePatience = 15 * time.Second
	// turnPatience is how long an agent in a turn is left to come to its mail by
	// itself. Its turn may be over: Esc ends one, or a dialog, and fires no hook.
	turnPatience = 10 * time.Second
	// refusedPatience is the wait when there was no safe way in, as while a person types.
	refusedPatience = 2 * time.Second
)

// wake is an attempt to have an agent take its mail. It is confirmed when the
// mail has been read, and until then it is repeated, ever more slowly.
type wake struct {
	// What it is for. Later mail needs no wake of its own, as all is handed over at once.
	session string
	oldest  time.Time
	asleep  bool

	tries int
	next  time.Time
}

// planned returns the wake for an agent whose oldest unread mail is from then:
// w itself, if that is what it is for.
func (w wake) planned(a agents.Agent, oldest, now time.Time) wake {
	fresh := wake{session: a.Session, oldest: oldest, asleep: sleeps(a), next: now}
	if w.session == fresh.session && w.oldest.Equal(oldest) && w.asleep == fresh.asleep {
		return w
	}
	if !fresh.asleep {
		fresh.next = now.Add(turnPatience)
	}
	return fresh
}

// tried returns w after an attempt.
func (w wake) tried(refused bool, now time.Time) wake {
	if refused {
		w.next = now.Add(refusedPatience)
		return w
	}
	w.next = now.Add(wakePatience << min(w.tries, 5))
	w.tries++
	return w
}

// sleeps reports whether an agent will not come to its mail by itself. One in a
// turn gets it with its next tool call.
func sleeps(a agents.Agent) bool {
	return a.Phase == agents.Idle || a.TurnFailed() || a.Hookless()
}
