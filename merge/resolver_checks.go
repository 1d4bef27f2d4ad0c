package merge

import (
	"cmp"
	"context"
	"slices"

	"github.com/overstory-go/overstory/internal/base/text"
	"github.com/overstory-go/overstory/internal/core/resolve"
	"github.com/overstory-go/overstory/internal/sys/git"
)

// checkResolution holds tier 3 to the conflicts, and to both of their sides.
func (a *attempt) checkResolution(ctx context.Context, h resolverWork) error {
	conflicts := a.merged.Conflicts()
	if others := without(h.touched, conflicts); len(others) > 0 {
		return reject("it changed files that were not in conflict: %s", text.SomeOf(others, namesShown))
	}
	unmerged, err := a.tree.Unmerged(ctx)
	if err != nil {
		return err
	}
	// An edit against a deletion has no markers to show that nobody looked at it.
	if left := without(unmerged, h.touched); len(left) > 0 {
		return reject("it left %s unresolved", text.SomeOf(slices.Compact(left), namesShown))
	}
	results, err := a.repo.Blobs(ctx, h.tree, conflicts)
	for i := 0; i < len(conflicts) && err == nil; i++ {
		err = a.checkFile(ctx, a.merged.Clashes[i], results[conflicts[i]], resolve.File.Keeps)
	}
	return err
}

// checkRedo holds tier 4 to the entry's scope and, in the conflicted files, to
// what has landed.
func (a *attempt) checkRedo(ctx context.Context, h resolverWork) error {
	if len(h.touched) == 0 {
		return reject("it changed nothing")
	}
	if strays := a.filesOutOfScope(a.entry.Entry, h.touched); len(strays) > 0 {
		return reject("it changed files that are not its own: %s", text.SomeOf(strays, namesShown))
	}
	ours, oursErr := a.repo.Blobs(ctx, a.entry.tip, h.touched)
	theirs, theirsErr := a.repo.Blobs(ctx, a.source, h.touched)
	results, err := a.repo.Blobs(ctx, h.tree, h.touched)
	if err := cmp.Or(oursErr, theirsErr, err); err != nil {
		return err
	}
	for _, file := range h.touched {
		clash, check := git.Clash{Path: file, Ours: ours[file], Theirs: theirs[file]}, resolve.File.Sound
		if i := slices.Index(a.merged.Conflicts(), file); i >= 0 && !a.entry.Scripted {
			clash, check = a.merged.Clashes[i], resolve.File.KeepsOurs
		}
		if err := a.checkFile(ctx, clash, results[file], check); err != nil {
			return err
		}
	}
	return nil
}

func without(all, drop []string) []string {
	return slices.DeleteFunc(slices.Clone(all), func(name string) bool { return slices.Contains(drop, name) })
}

func (a *attempt) checkFile(ctx context.Context, clash git.Clash, result git.Blob, check func(resolve.File, []byte) error) error {
	file, err := a.versions(ctx, clash)
	if err != nil {
		return err
	}
	content, err := a.repo.ReadBlob(ctx, result)
	if err != nil {
		return err
	}
	if err := check(file, content); err != nil {
		return reject("%v", err)
	}
	return nil
}

// checkGate rejects a resolution that fails where the tip passes. On a tip that is
// red by itself it is kept, to wait in the queue with the others.
func (a *attempt) checkGate(ctx context.Context, commit string) error {
	e := a.entry.Entry
	verdict, err := a.gateEntry(ctx, a.tree, e, a.entry.tip, commit)
	if err != nil || verdict.Passed {
		return err
	}
	tip, err := a.gate(ctx, a.tree, targetRun(e.Target, a.entry.tip, e.Gate))
	if err != nil || !tip.Passed {
		return err
	}
	return &rejection{verdict.problem, verdict}
}
