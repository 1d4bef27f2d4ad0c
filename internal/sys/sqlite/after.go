package sqlite

import (
	"context"
	"slices"
)

// followUp is a call that waits for its transaction to commit.
type followUp struct {
	key any
	run func(context.Context)
}

// AfterCommit calls run once ctx's transaction has committed and given up the
// write lock, and never if it is rolled back. Outside a Write it calls run at
// once. Of the calls with one key, other than nil, only the first counts.
//
// A process may be killed before run is called, so recovery must be able to do
// the same.
func (db *DB) AfterCommit(ctx context.Context, key any, run func(context.Context)) {
	t := db.transaction(ctx)
	switch {
	case t == nil || !t.writes:
		run(ctx)
	case key == nil || !slices.ContainsFunc(t.followUps, func(f followUp) bool { return f.key == key }):
		t.followUps = append(t.followUps, followUp{key, run})
	}
}

type observerKey struct{}

// ObserveCommits returns a context with which each Write that changes anything
// calls observe right after it commits, before all else. Tests stop a process there.
func ObserveCommits(ctx context.Context, observe func()) context.Context {
	return context.WithValue(ctx, observerKey{}, observe)
}

// committed tells those who wait for the end of a Write.
func (db *DB) committed(ctx context.Context, t *tx) {
	if t.changed {
		if observe, ok := ctx.Value(observerKey{}).(func()); ok {
			observe()
		}
		db.ring()
	}
	for _, f := range t.followUps {
		f.run(context.WithoutCancel(ctx))
	}
}
