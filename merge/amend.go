package merge

import (
	"context"
	"strconv"
)

// Amendment is a change that the caller makes to a target, such as to a file in which it
// keeps its records.
type Amendment struct {
	Target  string
	Gate    []string
	Message string
	// Change returns what is to become of a tree.
	Change func(ctx context.Context, tree string) (string, error)
}

// Amend lands an amendment through the gate, as one commit or, if it changes nothing,
// as none. It returns the target's new tip.
func (q *Queue) Amend(ctx context.Context, a Amendment) (string, error) {
	return q.advance(ctx, change{
		what: "the commit " + strconv.Quote(oneLine(a.Message)), target: a.Target, gate: a.Gate,
		build: func(s *scratch, tip string) (string, error) {
			before, err := q.repo.TreeID(ctx, tip)
			if err != nil {
				return "", err
			}
			tree, err := a.Change(ctx, before)
			if err != nil || tree == before {
				return tip, err
			}
			return s.commit(ctx, tip, "", tree, a.Message)
		},
	})
}
