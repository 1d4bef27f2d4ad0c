// Package speculate chooses what the merge queue gates next. Batches stand in a line, each
// on the commit that the one before it expects to land, and so can be gated at the same time.
// A batch that fails is bisected, with as many gates at once as there are trees.
//
// Its functions are pure.
package speculate

import "slices"

// Place is a batch in the line. A line has them oldest first.
type Place struct {
	Target  string
	Entries []int64 // no other batch may take them
	// Top is where the batch expects to leave the target, or "" while it cannot say.
	Top string
}

// MayJoin reports whether an entry can go into a new batch now.
func MayJoin(line []Place, target string, entry int64) bool {
	last, found := lastFor(line, target)
	taken := slices.ContainsFunc(line, func(p Place) bool { return slices.Contains(p.Entries, entry) })
	return !taken && (!found || last.Top != "")
}

// Base returns the commit that a new batch is built on.
func Base(line []Place, target, tip string) string {
	if last, found := lastFor(line, target); found {
		return last.Top
	}
	return tip
}

// Standing is what a batch may do.
type Standing int

// The standings.
const (
	Behind Standing = iota // it may be gated, and its verdict has to wait
	First                  // it is built on the tip, and may land or blame
	Void                   // what it is built on will not be the tip, so its gates no longer matter
)

// StandingOf returns the standing of a batch that is built on base, behind the places ahead.
func StandingOf(ahead []Place, target, base, tip string) Standing {
	if Base(ahead, target, tip) != base {
		return Void
	}
	if _, found := lastFor(ahead, target); found {
		return Behind
	}
	return First
}

func lastFor(line []Place, target string) (Place, bool) {
	for _, p := range slices.Backward(line) {
		if p.Target == target {
			return p, true
		}
	}
	return Place{}, false
}
