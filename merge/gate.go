package merge

import (
	"context"
	"crypto/sha256"
	"fmt"

	"github.com/overstory-go/overstory/internal/core/failure"
	"github.com/overstory-go/overstory/internal/exec/scratch"
	"github.com/overstory-go/overstory/internal/sys/sqlite"
)

// passesKept is how many passes are remembered.
const passesKept = 500

// GateResult is the verdict of a gate.
type GateResult struct {
	Passed  bool   `json:"passed"`
	Command string `json:"command,omitempty"` // the one that failed
	// Output is the tests that failed in it, with their messages, and the end of what it printed.
	Output string `json:"output,omitempty"`
	Log    string `json:"log,omitempty"` // the file with all of that
	// Note says, of a pass, what failed at first. Of a target that fails by itself, it
	// says how to narrow the gate.
	Note string `json:"note,omitempty"`

	problem  string // what failed, in one line
	timedOut bool
	// unsteady, if not 0, is the place in gateRun.commits of the one whose own test is flaky.
	unsteady int
}

// gateRun is commands to run on a commit.
type gateRun struct {
	// commits ends with that commit. Any before it are what it is built on, each on the
	// last, and what each adds to the last is work that answers for its own tests.
	commits  []string
	commands []string
	target   string
	entries  []Entry // what is being judged; none if it is the target
}

func (r gateRun) commit() string { return r.commits[len(r.commits)-1] }

// runOn returns a run for e on the last of commits.
func (e Entry) runOn(commands []string, commits ...string) gateRun {
	return gateRun{commits, commands, e.Target, []Entry{e}}
}

func targetRun(target, commit string, commands []string) gateRun {
	return gateRun{commits: []string{commit}, commands: commands, target: target}
}

// CheckTarget runs a gate on a target's tip, in a scratch worktree.
func (q *Queue) CheckTarget(ctx context.Context, target string, gate []string) (result GateResult, err error) {
	err = q.withTree(ctx, func(tree *scratch.Tree) error {
		tip, err := q.tip(ctx, target)
		if err != nil {
			return err
		}
		result, err = q.runGate(ctx, tree, targetRun(target, tip, gate))
		if result.Passed {
			q.red.Clear()
		}
		return err
	})
	return result, err
}

// gateEntry holds commit, which is e's work on tip, to e's gate and then to its accept command.
func (q *Queue) gateEntry(ctx context.Context, tree *scratch.Tree, e Entry, tip, commit string) (GateResult, error) {
	verdict, err := q.gate(ctx, tree, e.runOn(e.Gate, tip, commit))
	if err != nil || !verdict.Passed || e.Accept == "" {
		return verdict, err
	}
	return q.gate(ctx, tree, e.runOn([]string{e.Accept}, tip, commit))
}

// gate is runGate, unless the same files have passed the same commands before.
func (q *Queue) gate(ctx context.Context, tree *scratch.Tree, run gateRun) (GateResult, error) {
	if passed, err := q.hasPassed(ctx, run); err != nil || passed {
		return GateResult{Passed: passed}, err
	}
	return q.runGate(ctx, tree, run)
}

// runGate runs a gate, and again if it fails, and remembers the verdict. An error means
// that there is none.
func (q *Queue) runGate(ctx context.Context, tree *scratch.Tree, run gateRun) (GateResult, error) {
	if len(run.commands) == 0 {
		return GateResult{Passed: true}, nil
	}
	first, err := q.try(ctx, tree, run)
	if err != nil {
		return GateResult{}, err
	}
	tries, err := q.retry(ctx, tree, run, first)
	if err != nil {
		return GateResult{}, err
	}
	return q.conclude(ctx, run, tries)
}

// try runs a gate once.
func (q *Queue) try(ctx context.Context, tree *scratch.Tree, run gateRun) (scratch.Run, error) {
	q.progress(StageGating, run.target, run.entries...)
	return tree.Gate(ctx, run.commit(), run.commands)
}

// conclude returns the verdict of a gate's tries, of which only the last may have passed,
// and remembers it.
func (q *Queue) conclude(ctx context.Context, run gateRun, tries []scratch.Run) (verdict GateResult, err error) {
	last, failures := tries[len(tries)-1], tries[:len(tries)-1]
	verdict = resultOf(last)
	if last.Passed() {
		if verdict, err = q.refuseUnsteadyWork(ctx, run, failures, verdict); err != nil {
			return GateResult{}, err
		}
	} else if len(run.entries) == 0 {
		verdict.Note = howToNarrow(last)
	}
	key, err := q.runKey(ctx, run)
	if err != nil {
		return GateResult{}, err
	}
	if !verdict.Passed {
		_, err = q.db.Exec(ctx, `DELETE FROM merge_passes WHERE run = ?`, key)
		return verdict, err
	}
	err = q.db.Write(ctx, func(ctx context.Context) error {
		_, err := q.db.Exec(ctx, `REPLACE INTO merge_passes (run) VALUES (?);
			DELETE FROM merge_passes WHERE id <= last_insert_rowid() - ?`, key, passesKept)
		if err == nil {
			err = q.flakes.CountPass(ctx, run.commands)
		}
		if err == nil && len(failures) > 0 {
			verdict.Note, err = q.recordFlake(ctx, run, failures[0], last)
		}
		return err
	})
	return verdict, err
}

func resultOf(run scratch.Run) GateResult {
	return GateResult{Passed: run.Passed(), Command: run.Command, Output: run.Output, Log: run.Log, problem: run.Problem(), timedOut: run.TimedOut}
}

// howToNarrow says how to go on while a target fails for a reason that nobody will mend now.
func howToNarrow(failed scratch.Run) string {
	const where = "in project.qualityGates or with run --gate"
	if option := failure.SkipOption(failed.Tests); option != "" {
		return fmt.Sprintf("narrow the gate by giving %s `%s`, %s", failed.Tests[0].Tool, option, where)
	}
	if failed.Command == "" { // it was the set-up
		return ""
	}
	return "narrow the gate to what passes, " + where
}

func (q *Queue) hasPassed(ctx context.Context, run gateRun) (bool, error) {
	key, err := q.runKey(ctx, run)
	if err != nil {
		return false, err
	}
	return sqlite.One(ctx, q.db, sqlite.Value[bool], `SELECT count(*) > 0 FROM merge_passes WHERE run = ?`, key)
}

// runKey names a run of commands on a commit's files. Earlier versions ran a gate among
// what others had left, and named it by the files and the commands alone. So none of
// their passes counts.
func (q *Queue) runKey(ctx context.Context, run gateRun) (string, error) {
	tree, err := q.repo.TreeID(ctx, run.commit())
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%s %q %q", tree, run.commands, q.opts.PrepareKey()))), err
}
