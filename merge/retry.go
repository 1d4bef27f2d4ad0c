package merge

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/overstory-go/overstory/internal/base/text"
	"github.com/overstory-go/overstory/internal/core/failure"
	"github.com/overstory-go/overstory/internal/core/flaky"
	"github.com/overstory-go/overstory/internal/exec/scratch"
)

// This file tells a failure that is somebody's fault from one that came by chance.

// portPatience is how long a gate that finds a port taken is tried again. What has the
// port is usually an agent's own run of the tests.
const portPatience = time.Minute

// retry runs a gate again for as long as its failure may be chance, and returns all its tries.
func (q *Queue) retry(ctx context.Context, tree *scratch.Tree, run gateRun, first scratch.Run) ([]scratch.Run, error) {
	tries, began, pause := []scratch.Run{first}, time.Now(), time.Second
	for last := first; !last.Passed() && q.opts.Retries > 0; tries = append(tries, last) {
		known, err := q.flakes.Last(ctx, last.Command, whatFailed(last), q.now())
		if err != nil {
			return nil, err
		}
		allowed := q.opts.Retries + min(known.Count, 1) // what flakes often will flake twice in a row
		if failure.PortTaken(last.Output) && time.Since(began) < portPatience {
			select {
			case <-ctx.Done():
				return nil, ctx.Err()
			case <-time.After(pause):
				pause *= 2
			}
		} else if len(tries) > allowed {
			break
		}
		if last, err = q.try(ctx, tree, run); err != nil {
			return nil, err
		}
	}
	return tries, nil
}

func whatFailed(run scratch.Run) string {
	switch {
	case len(run.Tests) > 0:
		return text.SomeOf(slices.Sorted(slices.Values(failure.Names(run.Tests))), 3)
	case run.Command == "":
		return "the set-up"
	}
	return "`" + oneLine(run.Command) + "`"
}

// refuseUnsteadyWork returns pass, unless a test that failed before it is one that the work
// added or changed.
func (q *Queue) refuseUnsteadyWork(ctx context.Context, run gateRun, failures []scratch.Run, pass GateResult) (GateResult, error) {
	for _, failed := range failures {
		for i := len(run.commits) - 1; i > 0; i-- {
			own, err := q.testsChanged(ctx, failed.Tests, run.commits[i-1], run.commits[i])
			if err != nil {
				return GateResult{}, err
			}
			if len(own) > 0 {
				verdict := resultOf(failed)
				verdict.unsteady = i
				verdict.problem = fmt.Sprintf("a test that it adds or changes is flaky: %s failed, and then passed on the same commit (see %s)",
					text.SomeOf(failure.Names(own), 3), pass.Log)
				return verdict, nil
			}
		}
	}
	return pass, nil
}

// testsChanged returns those of tests that were added or changed between two commits.
func (q *Queue) testsChanged(ctx context.Context, tests []failure.Test, from, to string) (changed []failure.Test, err error) {
	edits, err := q.repo.Edits(ctx, from, to)
	if err != nil {
		return nil, err
	}
	for _, edit := range edits {
		inFile := slices.DeleteFunc(slices.Clone(tests), func(t failure.Test) bool { return !t.MayBeIn(edit.Path) })
		if len(inFile) == 0 {
			continue
		}
		before, beforeErr := q.repo.ReadBlob(ctx, edit.Old)
		after, afterErr := q.repo.ReadBlob(ctx, edit.New)
		if err := cmp.Or(beforeErr, afterErr); err != nil {
			return nil, err
		}
		changed = append(changed, slices.DeleteFunc(inFile, func(t failure.Test) bool { return !t.ChangedBetween(string(before), string(after)) })...)
	}
	return changed, nil
}

// recordFlake returns what to tell the person.
func (q *Queue) recordFlake(ctx context.Context, run gateRun, failed, passed scratch.Run) (string, error) {
	flake := flaky.Flake{At: q.now(), Command: failed.Command, What: whatFailed(failed), FailedLog: failed.Log, PassedLog: passed.Log}
	var names []string
	for _, e := range run.entries {
		flake.Entries, names = append(flake.Entries, e.ID), append(names, e.name())
	}
	flake.Work = cmp.Or(text.SomeOf(names, 3), fmt.Sprintf("commit %.8s", run.commit()))
	flake, err := q.flakes.Add(ctx, flake)
	return flake.String(), err
}
