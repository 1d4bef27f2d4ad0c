package forge

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/overstory-go/overstory/internal/base/fault"
)

// PullOf returns one pull request.
func PullOf(ctx context.Context, f Forge, number int) (Pull, error) {
	pulls, err := f.Pulls(ctx, number)
	if len(pulls) == 0 {
		return Pull{}, cmp.Or[error](err, fault.New(fault.NotFound, "there is no pull request #%d", number))
	}
	return pulls[0], nil
}

// OpenAlready returns the open pull request that a new one was refused for, or else the
// refusal.
func OpenAlready(ctx context.Context, f Forge, branch, base string, refusal error) (Pull, error) {
	if fault.CodeOf(refusal) != Refused {
		return Pull{}, refusal
	}
	pull, _, err := fault.Found(f.FindPull(ctx, branch, base))
	if pull.State != Open {
		return Pull{}, cmp.Or(err, refusal)
	}
	return pull, nil
}

// NeedsMerge reports whether Merge has anything to do, and refuses unless head is the
// pull request's and lacks none of the commits of its base, which behind counts.
func (p Pull) NeedsMerge(head string, behind func() (int, error)) (bool, error) {
	switch {
	case p.Head != head:
		return false, fault.New(HeadMoved, "pull request #%d is at %.12s, not at %.12s", p.Number, p.Head, head)
	case p.State == Merged || p.Queued:
		return false, nil
	case p.State == Closed:
		return false, fault.New(Refused, "pull request #%d is closed", p.Number)
	}
	lacks, err := behind()
	if lacks > 0 {
		return false, fault.New(Behind, "pull request #%d is behind %s", p.Number, p.Base)
	}
	return err == nil, err
}

// MergeBy calls merge with one method after another, for as long as the forge says that
// the method is not allowed. The repository's settings, its branch's protection and its
// owner's rules each may forbid one, and not every token can read them.
func MergeBy(methods []string, merge func(method string) error) error {
	var first error
	for i, method := range methods {
		if method == "" || slices.Contains(methods[:i], method) {
			continue
		}
		err := merge(method)
		if fault.CodeOf(err) != Refused || !strings.Contains(err.Error(), "not allowed") {
			return err
		}
		first = cmp.Or(first, err)
	}
	return first
}

// Overall sums up the checks of a commit.
func Overall(checks []Check) CheckState {
	for _, state := range []CheckState{Failed, Pending, Passed} {
		if slices.ContainsFunc(checks, func(c Check) bool { return c.State == state }) {
			return state
		}
	}
	return ""
}

// Message is that of the commit which merges a pull request. The zero Message leaves it to
// the forge, as does a merge queue.
type Message struct{ Subject, Body string }
