package merge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/overstory-go/overstory/internal/git"
	"github.com/overstory-go/overstory/internal/proc"
)

// attempt takes one conflict through tiers 3 and 4, away from the landing lock.
// A resolution that it accepts goes back in the queue and lands like any entry.
type attempt struct {
	*Queue
	scratch *scratch
	entry   candidate
	source  string     // the commit that conflicts with the tip
	merged  git.Merged // git's own attempt
}

// rejection is why a resolver's work was not accepted.
type rejection struct {
	why  string
	gate GateResult
}

func (r *rejection) Error() string { return r.why }

func reject(format string, args ...any) error { return &rejection{why: fmt.Sprintf(format, args...)} }

// tier is how one tier is set up, called and judged.
type tier struct {
	name  Tier
	stage Stage
	limit time.Duration
	start func(context.Context) error
	call  func(context.Context, Conflict) error
	// judge is given the tree that the resolver found and the one it left, and
	// the paths that it left unmerged. It returns the tree to land.
	judge func(ctx context.Context, before, after string, unmerged []string) (string, error)
}

// run leaves the entry pending with a resolution, or settles it as conflict.
func (a *attempt) run(ctx context.Context, conflict Result) error {
	e := a.entry.Entry
	e.Status, e.Problem, e.work.Scratch = StatusPending, "", ""
	for _, t := range []tier{
		{TierAI, StageResolving, a.opts.ResolveTimeout, a.startMerge, a.opts.Resolver.Resolve, a.judgeResolution},
		{TierReimagine, StageRedoing, a.opts.RedoTimeout, a.startAfresh, a.opts.Resolver.Redo, a.judgeRedo},
	} {
		commit, err := a.try(ctx, t)
		rejected, isRejection := errors.AsType[*rejection](err)
		switch {
		case ctx.Err() != nil:
			steady := context.WithoutCancel(ctx)
			if ref := a.scratch.salvage(steady, e); ref != "" {
				e.Problem = "an interrupted resolution is kept at " + ref
			}
			return a.save(steady, e)
		case err == nil:
			e.Tier, e.work.Resolved = t.name, commit
			e.work.Rounds++
			return a.save(ctx, e)
		case isRejection:
			conflict.Problem += fmt.Sprintf("; %s was rejected: %s", t.name, oneLine(rejected.why))
			if rejected.gate.Log != "" {
				conflict.Output, conflict.Log = rejected.gate.Output, rejected.gate.Log
			}
		case !errors.Is(err, ErrDeclined):
			conflict.Problem += fmt.Sprintf("; %s could not be tried: %s", t.name, oneLine(err.Error()))
		}
	}
	return a.settle(ctx, conflict)
}

// try runs one tier, and returns the commit of its resolution.
func (a *attempt) try(ctx context.Context, t tier) (string, error) {
	if err := t.start(ctx); err != nil {
		return "", err
	}
	before, err := a.scratch.Capture(ctx)
	if err != nil {
		return "", err
	}
	conflict, err := a.describe(ctx, a.entry, a.scratch)
	if err != nil {
		return "", err
	}
	failure := a.call(ctx, t, conflict)
	if errors.Is(failure, ErrDeclined) || ctx.Err() != nil {
		return "", cmp.Or(ctx.Err(), failure)
	}
	unmerged, unmergedErr := a.scratch.Unmerged(ctx)
	after, err := a.scratch.Capture(ctx)
	if err := cmp.Or(err, unmergedErr); err != nil {
		return "", err
	}

	tree := after
	if failure == nil {
		tree, failure = t.judge(ctx, before, after, unmerged)
	}
	if failure != nil && after == before {
		return "", failure
	}
	if failure != nil {
		tree = after
	}
	commit, ref, err := a.keep(ctx, a.entry.Entry, tree, a.entry.tip, a.source)
	if err != nil {
		return "", err
	}
	if failure == nil {
		failure = a.gate(ctx, commit)
	}
	if rejected, ok := errors.AsType[*rejection](failure); ok {
		rejected.why += " (its work is kept at " + ref + ")"
	}
	return commit, failure
}

// call calls the resolver, and ends whatever that left running.
func (a *attempt) call(ctx context.Context, t tier, conflict Conflict) error {
	a.progress(t.stage, a.entry.Target, a.entry.Entry)
	limited, cancel := context.WithTimeout(ctx, t.limit)
	defer cancel()
	err := t.call(limited, conflict)
	switch endErr := proc.EndMarked(context.WithoutCancel(ctx), a.scratch.Mark); {
	case endErr != nil || errors.Is(err, ErrDeclined):
		return cmp.Or(endErr, err)
	case limited.Err() != nil:
		return reject("it did not finish in %s", t.limit)
	case err != nil:
		return reject("%v", err)
	}
	return nil
}

func (a *attempt) startAfresh(ctx context.Context) (err error) {
	if a.source, err = a.Queue.source(ctx, a.entry); err != nil {
		return err
	}
	if err := a.scratch.ready(ctx, a.entry.tip); err != nil {
		return err
	}
	a.scratch.at = ""
	return nil
}

func (a *attempt) startMerge(ctx context.Context) (err error) {
	if err := a.startAfresh(ctx); err != nil {
		return err
	}
	if a.merged, err = a.scratch.MergeTrees(ctx, a.entry.tip, a.source); err != nil {
		return err
	}
	// Of two binaries or two links, only one could be kept.
	for _, clash := range a.merged.Clashes {
		file, err := a.versions(ctx, clash)
		if err != nil {
			return err
		}
		if clash.Ours.ID != "" && clash.Theirs.ID != "" && (file.Ours == nil || file.Theirs == nil || file.Binary()) {
			return ErrDeclined
		}
	}
	return a.scratch.StartMerge(ctx, a.source)
}

// keep commits a resolver's work, under a ref of its own.
func (q *Queue) keep(ctx context.Context, e Entry, tree string, parents ...string) (commit, ref string, err error) {
	if commit, err = q.repo.DraftCommit(ctx, tree, "Resolve the conflict of "+e.Branch, parents...); err != nil {
		return "", "", err
	}
	ref, err = q.repo.Keep(ctx, fmt.Sprint("refs/overstory/resolutions/", e.ID), commit)
	return commit, ref, err
}

// salvage keeps what an interrupted resolver had written, and returns the ref.
// It returns "" if the worktree is past saving, which must not hold up an entry
// whose own work is safe on its branch.
func (s *scratch) salvage(ctx context.Context, e Entry) string {
	tree, err := s.Capture(ctx)
	if err != nil {
		return ""
	}
	_, ref, err := s.q.keep(ctx, e, tree, e.Head)
	if err != nil {
		return ""
	}
	return ref
}
