package executor

import (
	"context"
	"time"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/project"
)

// wake is an attempt to have an agent take its mail. It is confirmed when the
// mail has been read, and until then it is repeated, ever more slowly.
type wake struct {
	newest string // the last message that it was for
	tries  int
	next   time.Time
}

func (l *loop) wake(ctx context.Context, f project.Facts) {
	for _, a := range f.Agents {
		inbox, w := f.Unread[a.Name], l.wakes[a.Name]
		if inbox.Count == 0 || !sleeps(a) {
			delete(l.wakes, a.Name)
			continue
		}
		if l.Now().Before(l.memory.Providers[a.Runtime].Until) || w.newest == inbox.Newest && l.Now().Before(w.next) {
			continue
		}
		if l.do(ctx, "wake "+a.Name, func(ctx context.Context) error { return l.Wake(ctx, a) }, nil) {
			l.wakes[a.Name] = wake{inbox.Newest, w.tries + 1, l.Now().Add(10 * time.Second << min(w.tries, 5))}
		}
	}
}

// sleeps reports whether an agent will not come to its mail by itself. One in a
// turn gets it with its next tool call, and a command asks for it.
func sleeps(a agents.Agent) bool {
	switch a.Phase {
	case agents.Idle, agents.RateLimited, agents.Failing:
		return true
	case agents.Busy:
		return a.Command == "" && a.Conversation == "" // a CLI without hooks always looks busy
	}
	return false
}
