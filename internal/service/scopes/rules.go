package scopes

import (
	"maps"
	"slices"

	"github.com/overstory-go/overstory/internal/base/scope"
	"github.com/overstory-go/overstory/internal/core/board"
)

// This file says who waits for whom, and whose wait is over. It is pure.

// Owners holds the files of each agent that has a task and files of its own.
type Owners map[string][]string

// InTheWayOf returns, by name, the other agents that own any of the files that a
// request asks for.
func (o Owners) InTheWayOf(r board.Request) []string { return o.of(r.Wanted().Files, r.Agent) }

func (o Owners) of(files scope.Scope, except string) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(o)), func(name string) bool {
		return name == except || len(files.Overlap(o[name])) == 0
	})
}

// Due returns the pending requests, given oldest first, that can be granted now. Of
// those for one file, that is the oldest.
//
// Agents that wait for each other would do so for ever. So when no wait ends by itself,
// the newest request in such a ring is due all the same: its agent borrows files whose
// owner cannot go on before the borrower has landed, and then gets the new tip.
func (o Owners) Due(pending []board.Request) (due []board.Request) {
	promised := Owners{}
	var waits []board.Request
	for _, r := range pending {
		switch files := r.Wanted().Files; {
		case o.has(r):
			due = append(due, r)
		case r.Wait != board.WaitFiles:
		case len(o.InTheWayOf(r))+len(promised.InTheWayOf(r)) == 0:
			due, promised[r.Agent] = append(due, r), append(promised[r.Agent], files...)
		default:
			waits = append(waits, r)
		}
	}
	if len(due) > 0 {
		return due
	}
	for _, r := range slices.Backward(waits) {
		independent := func(owner string) bool { return !o.waitsFor(owner, r.Agent, waits, map[string]bool{}) }
		if !slices.ContainsFunc(o.InTheWayOf(r), independent) {
			return []board.Request{r}
		}
	}
	return nil
}

// has reports whether an agent has been given what it asks for in another way.
func (o Owners) has(r board.Request) bool {
	return len(scope.Scope(o[r.Agent]).Outside(r.Wanted().Files)) == 0
}

// waitsFor reports whether one agent waits for another, directly or through others.
func (o Owners) waitsFor(waiter, awaited string, waits []board.Request, seen map[string]bool) bool {
	seen[waiter] = true
	return slices.ContainsFunc(waits, func(r board.Request) bool {
		return r.Agent == waiter && slices.ContainsFunc(o.InTheWayOf(r), func(owner string) bool {
			return owner == awaited || !seen[owner] && o.waitsFor(owner, awaited, waits, seen)
		})
	})
}
