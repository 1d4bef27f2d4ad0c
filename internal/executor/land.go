package executor

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/project"
	"github.com/overstory-go/overstory/merge"
)

// landings is what the loop knows of its calls to the queue.
type landings struct {
	// due is the entries that may land. A call reads it when its turn comes, so
	// that all that finished during one gate share the next.
	due     atomic.Pointer[[]int64]
	offered map[int64]bool // entries that a call under way has been told of
	retry   map[int64]time.Time
}

// picker returns the choice of a call that was made for its own entries. It takes
// others along only while one of those is due, or in a long run no call would end.
func (l *landings) picker(own []int64) func(merge.Entry) bool {
	taken := map[int64]bool{}
	return func(e merge.Entry) bool {
		due := *l.due.Load()
		isDue := func(id int64) bool { return slices.Contains(due, id) }
		taken[e.ID] = isDue(e.ID) && (taken[e.ID] || slices.ContainsFunc(own, isDue))
		return taken[e.ID]
	}
}

// automatic returns the entries that land without anyone asking.
func automatic(f project.Facts) []merge.Entry {
	return slices.DeleteFunc(slices.Clone(f.Queue), func(e merge.Entry) bool {
		i := slices.IndexFunc(f.Agents, func(a agents.Agent) bool { return a.Name == e.Agent })
		return !e.Auto || i >= 0 && isPaused(f.Agents[i].Run, f)
	})
}

// land hands the queue the entries behind requests. A new entry gets a call of
// its own, since an earlier one may be held up by a resolver.
func (l *loop) land(ctx context.Context, requests []string, f project.Facts) {
	var due, fresh []int64
	for _, e := range automatic(f) {
		if e.Request != "" && !slices.Contains(requests, e.Request) {
			continue
		}
		if due = append(due, e.ID); !l.landings.offered[e.ID] && !l.Now().Before(l.landings.retry[e.ID]) {
			fresh = append(fresh, e.ID)
		}
	}
	l.landings.due.Store(&due)
	if len(fresh) == 0 {
		return
	}
	started := l.do(ctx, fmt.Sprint("landing ", fresh[0]), func(ctx context.Context) error {
		_, err := l.Queue.Land(ctx, l.landings.picker(fresh))
		return err // the next pass sends the mail and ticks the rows
	}, func(error) {
		for _, id := range fresh {
			delete(l.landings.offered, id)
			l.landings.retry[id] = l.Now().Add(tick) // if it is still there, something is in its way
		}
	})
	for _, id := range fresh {
		l.landings.offered[id] = started
	}
	maps.DeleteFunc(l.landings.retry, func(_ int64, at time.Time) bool { return at.Before(l.Now()) })
}

// unstick deals with the runs in which everything waits for a red target.
func (l *loop) unstick(ctx context.Context, f project.Facts) {
	for _, r := range f.Runs {
		if key := "red " + r.ID; r.Stuck(f.Queue) {
			l.do(ctx, key, func(ctx context.Context) error { return l.Unstick(ctx, r.ID) }, func(error) {
				l.notUntil[key] = l.Now().Add(tick)
			})
		}
	}
}

// slotsTaken counts, by site, the agents that take a slot and the conflicts that
// wait for one. New tasks must leave them that, or a resolver's time runs out in line.
func slotsTaken(f project.Facts) map[string]int {
	n, resolving := map[string]int{}, map[string]bool{}
	for _, a := range f.Agents {
		if a.TakesSlot() {
			n[a.On]++
			resolving[a.Task] = resolving[a.Task] || a.Resolves()
		}
	}
	for _, e := range f.Queue {
		if e.Status == merge.StatusMerging && e.Commit == "" && !resolving[e.Task] {
			n[""]++
		}
	}
	return n
}

// clearResolvers clears away the resolvers that outlived the process that had
// started them.
func (l *loop) clearResolvers(ctx context.Context, f project.Facts) {
	for _, a := range f.Agents {
		if a.Resolves() && !a.Running() && !slices.ContainsFunc(f.Queue, func(e merge.Entry) bool {
			return e.Task == a.Task && e.Status == merge.StatusMerging
		}) {
			l.do(ctx, a.Name, func(ctx context.Context) error { return l.Sweep(ctx, a) }, nil)
		}
	}
}
