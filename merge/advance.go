package merge

import (
	"cmp"
	"context"
	"errors"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/exec/scratch"
)

// change is a move of a target that is not an entry's.
type change struct {
	what         string // for messages
	target       string
	gate         []string
	build        func(s *scratch.Tree, tip string) (string, error)
	record, undo func(ctx context.Context, commit string) error
}

// advance builds a change on the target's tip, gates it and moves the target,
// starting again if someone else moves it first.
func (q *Queue) advance(ctx context.Context, c change) (commit string, err error) {
	for err = errMoved; errors.Is(err, errMoved); {
		err = q.whenFirst(ctx, c.target, func(s *scratch.Tree) error {
			if err := q.Fetch(ctx, c.target); err != nil {
				return err
			}
			tip, err := q.tip(ctx, c.target)
			if err != nil {
				return err
			}
			if commit, err = c.build(s, tip); err != nil {
				return err
			}
			return q.apply(ctx, s, c, tip, commit)
		})
	}
	if err != nil {
		return "", err
	}
	return commit, nil
}

func (q *Queue) apply(ctx context.Context, s *scratch.Tree, c change, tip, commit string) error {
	if commit != tip {
		verdict, err := q.gate(ctx, s, targetRun(c.target, commit, c.gate))
		if err != nil {
			return err
		}
		if !verdict.Passed {
			return fault.New(CodeGateFailed, "%s would make %s fail the gate: %s", c.what, c.target, verdict.problem).
				Hint("nothing was changed; see %s", cmp.Or(verdict.Log, oneLine(verdict.Output)))
		}
	}
	return q.withLandingLock(ctx, func() error { return q.moveOnRecord(ctx, c, tip, commit) })
}

func (q *Queue) moveOnRecord(ctx context.Context, c change, tip, commit string) error {
	recorded := false
	err := q.move(ctx, c.target, tip, commit, func() (err error) {
		if c.record != nil {
			err = c.record(ctx, commit)
		}
		recorded = err == nil
		return err
	})
	if err != nil && recorded && c.undo != nil {
		return cmp.Or(c.undo(context.WithoutCancel(ctx), commit), err)
	}
	return err
}
