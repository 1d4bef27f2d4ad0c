package merge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/overstory-go/overstory/internal/exec/scratch"
	"github.com/overstory-go/overstory/internal/sys/git"
	"github.com/overstory-go/overstory/internal/sys/proc"
)

// attempt takes one conflict through tiers 3 and 4, out of the line.
// A resolution that it accepts goes back in the queue and lands like any entry.
type attempt struct {
	*Queue
	tree   *scratch.Tree
	entry  candidate
	ours   string     // a commit with the files of the tip
	source string     // the commit that conflicts with it
	merged git.Merged // git's own attempt
}

// rejection is why a resolver's work was not accepted.
type rejection struct {
	why  string
	gate GateResult
}

func (r *rejection) Error() string { return r.why }

func reject(format string, args ...any) error { return &rejection{why: fmt.Sprintf(format, args...)} }

// tier is how one tier is set up, called and checked.
type tier struct {
	name  Tier
	stage Stage
	limit time.Duration
	start func(context.Context) (tree string, err error) // returns what the resolver starts from
	call  func(context.Context, Conflict) error
	check func(context.Context, resolverWork) error
}

// run leaves the entry pending with a resolution, or settles it as conflict.
func (a *attempt) run(ctx context.Context, offered []Tier, conflict Result) error {
	e := a.entry.Entry
	e.Status, e.Problem, e.work.Scratch = StatusPending, "", ""
	for _, t := range []tier{
		{TierAI, StageResolving, a.opts.ResolveTimeout, a.startMerge, a.opts.Resolver.Resolve, a.checkResolution},
		{TierReimagine, StageRedoing, a.opts.RedoTimeout, a.startAfresh, a.opts.Resolver.Redo, a.checkRedo},
	} {
		if !slices.Contains(offered, t.name) {
			continue
		}
		commit, err := a.tryTier(ctx, t)
		rejected, isRejection := errors.AsType[*rejection](err)
		switch {
		case ctx.Err() != nil:
			steady := context.WithoutCancel(ctx)
			e.Problem = a.saveInterruptedWork(steady, a.tree, e)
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
		default:
			conflict.Problem += fmt.Sprintf("; %s could not be tried: %s", t.name, oneLine(err.Error()))
		}
	}
	return a.settle(ctx, conflict)
}

// tryTier runs one tier, and returns the commit of its resolution.
func (a *attempt) tryTier(ctx context.Context, t tier) (string, error) {
	onto, err := t.start(ctx)
	if err != nil {
		return "", err
	}
	before, err := a.tree.Capture(ctx)
	if err != nil {
		return "", err
	}
	failure := a.call(ctx, t)
	if ctx.Err() != nil {
		return "", ctx.Err()
	}
	h, err := a.collectWork(ctx, a.tree, a.entry.Entry, before, onto)
	if err != nil {
		return "", cmp.Or(failure, err)
	}
	if failure == nil {
		failure = t.check(ctx, h)
	}
	if failure != nil && len(h.touched) == 0 {
		return "", failure
	}
	commit, ref, err := a.saveResolution(ctx, a.entry.Entry, h.tree, a.entry.tip, a.source)
	if err != nil {
		return "", err
	}
	if failure == nil {
		failure = a.checkGate(ctx, commit)
	}
	if rejected, ok := errors.AsType[*rejection](failure); ok {
		rejected.why += " (its work is kept at " + ref + ")"
	}
	return commit, failure
}

// call calls the resolver, and ends whatever that left running.
func (a *attempt) call(ctx context.Context, t tier) error {
	conflict, err := a.describe(ctx, a.entry, a.tree)
	if err != nil {
		return err
	}
	a.progress(t.stage, a.entry.Target, a.entry.Entry)
	limited, cancel := context.WithTimeout(ctx, t.limit)
	defer cancel()
	err = t.call(limited, conflict)
	switch endErr := proc.EndMarked(context.WithoutCancel(ctx), a.tree.Mark); {
	case endErr != nil:
		return endErr
	case limited.Err() != nil:
		return reject("it did not finish in %s", t.limit)
	case err != nil:
		return reject("%v", err)
	}
	return nil
}

func (a *attempt) startAfresh(ctx context.Context) (tree string, err error) {
	if a.ours, a.source, err = a.sides(ctx, a.entry, a.entry.tip); err != nil {
		return "", err
	}
	err = a.tree.Ready(ctx, a.ours)
	a.tree.Touch()
	if err == nil {
		a.merged, err = a.tree.MergeTrees(ctx, a.ours, a.source)
	}
	return a.entry.tip, err
}

func (a *attempt) startMerge(ctx context.Context) (tree string, err error) {
	if _, err := a.startAfresh(ctx); err != nil {
		return "", err
	}
	for _, clash := range a.merged.Clashes {
		file, err := a.versions(ctx, clash)
		if err != nil {
			return "", err
		}
		// Of two binaries, two links, or a file and a folder that git had to
		// name apart, a resolver could keep only one.
		opaque := clash.Ours.ID != "" && clash.Theirs.ID != "" && (file.Ours == nil || file.Theirs == nil || file.Binary())
		if opaque || strings.HasSuffix(clash.Path, "~"+a.ours) || strings.HasSuffix(clash.Path, "~"+a.source) {
			return "", fmt.Errorf("no edit can keep both sides of %s", clash.Path)
		}
	}
	return a.merged.Tree, a.tree.StartMerge(ctx, a.source)
}
