package merge

import (
	"cmp"
	"context"
	"maps"
	"os"
	"slices"

	"github.com/overstory-go/overstory/internal/base/text"
	"github.com/overstory-go/overstory/internal/core/suite"
	"github.com/overstory-go/overstory/internal/exec/gate"
	"github.com/overstory-go/overstory/internal/sys/git"
	"github.com/overstory-go/overstory/internal/sys/proc"
)

// gateWithTargetsTests gates the top of a stack once more, with the tip's versions of
// the tests and of what the gate runs, if the stack touches any. If that fails, it
// returns how, and the entries that touch them.
func (b *batch) gateWithTargetsTests(ctx context.Context, stack []candidate) (*Weakening, []int64, error) {
	judges := suite.Suite{Tests: b.opts.TestFiles, Gate: b.commands}
	changers := map[string][]int64{}
	top := b.tip
	for _, c := range stack {
		onto := top
		top = c.Commit
		if c.testsKnown {
			continue
		}
		// Its commit has what a resolver or a hook wrote too.
		files, err := b.repo.Changed(ctx, onto, c.Commit)
		if err != nil {
			return nil, nil, err
		}
		for _, file := range files {
			changers[file] = append(changers[file], c.ID)
		}
		if c.Accept != "" && !slices.Contains(judges.Accept, c.Accept) {
			judges.Accept = append(judges.Accept, c.Accept)
		}
	}
	if len(judges.Gate)+len(judges.Accept) == 0 || len(changers) == 0 {
		return nil, nil, nil
	}
	restored, restoration, err := b.restoreSuite(ctx, judges, slices.Sorted(maps.Keys(changers)), b.tip, top)
	if err != nil || restored == "" {
		return nil, nil, err
	}
	commands, touched := slices.Concat(judges.Gate, restoration.Accept), restoration.Touched
	verdict, err := b.gateWhileWanted(ctx, gateRun{[]string{restored}, commands, b.target, entriesOf(stack)})
	if err != nil || verdict.Passed {
		return nil, nil, err
	}
	var suspects []int64
	for _, file := range touched {
		suspects = append(suspects, changers[file]...)
	}
	weakened := &Weakening{Files: touched, Command: cmp.Or(verdict.Command, commands[0]), Failing: verdict.Output}
	if len(stack) == 1 {
		weakened.Passing, err = b.passingOutput(ctx, stack[0], weakened.Command)
	}
	return weakened, suspects, err
}

// passingOutput returns the end of what a command printed on c's commit. It is run
// again if no log has that, as of a pass that was remembered.
func (b *batch) passingOutput(ctx context.Context, c candidate, command string) (string, error) {
	log, err := os.ReadFile(c.Log)
	if err != nil || !slices.Contains(b.commands, command) {
		again, err := b.try(ctx, b.tree, c.runOn([]string{command}, c.Commit))
		if err != nil {
			return "", err
		}
		log, _ = os.ReadFile(again.Log) // the verdict stands without it
	}
	const most = 8 << 10
	return proc.LastLines(string(log[max(0, len(log)-most):]), gate.OutputLines), nil
}

// restoreSuite returns a commit like top that has tip's suite, and how it was made.
// If no file calls for one, there is no commit.
func (q *Queue) restoreSuite(ctx context.Context, judges suite.Suite, changed []string, tip, top string) (commit string, restoration suite.Restoration, err error) {
	before, err := q.repo.Files(ctx, tip)
	if err != nil {
		return "", restoration, err
	}
	after, err := q.repo.Files(ctx, top)
	if err != nil {
		return "", restoration, err
	}
	var unreadable error
	treeOf := func(blobs map[string]git.Blob) suite.Tree {
		return suite.Tree{Paths: slices.Sorted(maps.Keys(blobs)), Read: func(file string) []byte {
			content, err := q.repo.ReadBlob(ctx, blobs[file])
			unreadable = cmp.Or(unreadable, err)
			return content
		}}
	}
	changed = slices.DeleteFunc(changed, func(file string) bool { return before[file] == after[file] })
	restoration = judges.Restore(changed, treeOf(before), treeOf(after))
	if unreadable != nil || len(restoration.Touched) == 0 {
		return "", restoration, unreadable
	}
	edits := map[string]git.Blob{}
	for _, file := range restoration.Whole {
		edits[file] = before[file]
	}
	for file, content := range restoration.Mixed {
		id, err := q.repo.WriteBlob(ctx, content)
		if err != nil {
			return "", restoration, err
		}
		edits[file] = git.Blob{Mode: after[file].Mode, ID: id}
	}
	tree, err := q.repo.EditTree(ctx, top, edits)
	if err != nil {
		return "", restoration, err
	}
	commit, err = q.repo.DraftCommit(ctx, tree, "Put back "+text.SomeOf(restoration.Touched, namesShown), top)
	return commit, restoration, err
}
