package merge

import (
	"cmp"
	"context"
	"slices"

	"github.com/overstory-go/overstory/internal/git"
	"github.com/overstory-go/overstory/internal/resolve"
	"github.com/overstory-go/overstory/internal/scope"
)

func (a *attempt) judgeResolution(ctx context.Context, before, after string, unmerged []string) (string, error) {
	touched, err := a.repo.Changed(ctx, before, after)
	if err != nil {
		return "", err
	}
	conflicts := a.merged.Conflicts()
	if others := slices.DeleteFunc(slices.Clone(touched), func(file string) bool { return slices.Contains(conflicts, file) }); len(others) > 0 {
		return "", reject("it changed files that were not in conflict: %s", some(others))
	}
	blobs, err := a.repo.Blobs(ctx, after, conflicts)
	if err != nil {
		return "", err
	}
	for _, clash := range a.merged.Clashes {
		// An edit against a deletion has no markers to show that nobody looked at it.
		if slices.Contains(unmerged, clash.Path) && !slices.Contains(touched, clash.Path) {
			return "", reject("%s was left unresolved", clash.Path)
		}
		if err := a.judgeFile(ctx, clash, blobs[clash.Path], resolve.File.Keeps); err != nil {
			return "", err
		}
	}
	return after, nil
}

func (a *attempt) judgeRedo(ctx context.Context, before, after string, _ []string) (string, error) {
	changed, err := a.repo.Changed(ctx, before, after)
	if err != nil {
		return "", err
	}
	omit := scope.Scope(a.entry.Omit)
	files := omit.Outside(changed)
	if len(files) == 0 {
		return "", reject("it changed nothing")
	}
	if strays := a.strays(a.entry.Entry, files); len(strays) > 0 {
		return "", reject("it changed files that are not its own: %s", some(strays))
	}
	ours, oursErr := a.repo.Blobs(ctx, before, files)
	theirs, theirsErr := a.repo.Blobs(ctx, a.source, files)
	results, err := a.repo.Blobs(ctx, after, files)
	if err := cmp.Or(oursErr, theirsErr, err); err != nil {
		return "", err
	}
	for _, file := range files {
		if results[file].ID == "" && theirs[file].ID != "" && slices.Contains(a.entry.Conflicts, file) {
			return "", reject("%s was deleted, though both sides have it", file)
		}
		clash := git.Clash{Path: file, Ours: ours[file], Theirs: theirs[file]}
		if err := a.judgeFile(ctx, clash, results[file], resolve.File.Sound); err != nil {
			return "", err
		}
	}
	return a.restore(ctx, after, before, omit.Inside(changed))
}

func (a *attempt) judgeFile(ctx context.Context, clash git.Clash, result git.Blob, check func(resolve.File, []byte) error) error {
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

// gate rejects a resolution that fails where the tip passes. On a tip that is
// red by itself it is kept, to wait in the queue with the others.
func (a *attempt) gate(ctx context.Context, commit string) error {
	e := a.entry.Entry
	about := Progress{Target: e.Target, Entries: []Entry{e}}
	verdict, err := a.scratch.gate(ctx, commit, e.Gate, about)
	if err == nil && verdict.Passed && e.Accept != "" {
		verdict, err = a.scratch.gate(ctx, commit, []string{e.Accept}, about)
	}
	if err != nil || verdict.Passed {
		return err
	}
	tip, err := a.scratch.gate(ctx, a.entry.tip, e.Gate, Progress{Target: e.Target})
	if err != nil || !tip.Passed {
		return err
	}
	return &rejection{verdict.problem(), verdict}
}
