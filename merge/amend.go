package merge

import (
	"context"
	"strconv"

	"github.com/overstory-go/overstory/internal/exec/scratch"
)

// Amender is a Ledger that keeps records in the target's files, and so has a part in
// each entry's commit.
type Amender interface {
	// Amend returns the tree that an entry's commit is to have in place of tree. That is
	// what is gated. It is called outside any transaction, for each try, and not for an
	// entry that changes nothing.
	Amend(ctx context.Context, e Entry, tree string) (string, error)
}

// amended returns the tree of e's commit, with the Ledger's part in it.
func (q *Queue) amended(ctx context.Context, e Entry, tree string) (string, error) {
	if amender, ok := q.opts.Ledger.(Amender); ok {
		return amender.Amend(ctx, e, tree)
	}
	return tree, nil
}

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
		build: func(s *scratch.Tree, tip string) (string, error) {
			before, err := q.repo.TreeID(ctx, tip)
			if err != nil {
				return "", err
			}
			tree, err := a.Change(ctx, before)
			if err != nil || tree == before {
				return tip, err
			}
			return q.commitChange(ctx, s, tip, "", tree, a.Message)
		},
	})
}
