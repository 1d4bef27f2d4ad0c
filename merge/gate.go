package merge

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"

	"github.com/overstory-go/overstory/internal/exec/gate"
	"github.com/overstory-go/overstory/internal/exec/treeenv"
	"github.com/overstory-go/overstory/internal/sys/git"
	"github.com/overstory-go/overstory/internal/sys/proc"
	"github.com/overstory-go/overstory/internal/sys/sqlite"
)

// passesKept is how many passes are remembered.
const passesKept = 500

// GateResult is the verdict of a gate.
type GateResult struct {
	Passed  bool   `json:"passed"`
	Command string `json:"command,omitempty"` // the one that failed
	Output  string `json:"output,omitempty"`  // the end of the output, if one did
	Log     string `json:"log,omitempty"`     // the file with more of it

	how string // how the command failed
}

// problem says what failed, in one line.
func (g GateResult) problem() string {
	if g.Command == "" {
		return g.how
	}
	return fmt.Sprintf("`%s` %s", oneLine(g.Command), g.how)
}

// CheckTarget runs a gate on a target's tip, in a scratch worktree.
func (q *Queue) CheckTarget(ctx context.Context, target string, gate []string) (result GateResult, err error) {
	err = q.withLandingLock(ctx, func(s *scratch) error {
		tip, err := q.tip(ctx, target)
		if err != nil {
			return err
		}
		result, err = s.run(ctx, tip, gate, Progress{Target: target})
		if result.Passed {
			q.red.Clear()
		}
		return err
	})
	return result, err
}

// gateEntry holds commit to an entry's gate, and then to its accept command.
func (s *scratch) gateEntry(ctx context.Context, commit string, e Entry) (GateResult, error) {
	about := Progress{Target: e.Target, Entries: []Entry{e}}
	verdict, err := s.gate(ctx, commit, e.Gate, about)
	if err != nil || !verdict.Passed || e.Accept == "" {
		return verdict, err
	}
	return s.gate(ctx, commit, []string{e.Accept}, about)
}

// gate is run, unless the same files have passed the same commands before.
func (s *scratch) gate(ctx context.Context, commit string, commands []string, about Progress) (GateResult, error) {
	key, err := s.q.runKey(ctx, commit, commands)
	if err != nil {
		return GateResult{}, err
	}
	passed, err := sqlite.One(ctx, s.q.db, sqlite.Value[bool], `SELECT count(*) > 0 FROM merge_passes WHERE run = ?`, key)
	if err != nil || passed {
		return GateResult{Passed: passed}, err
	}
	return s.run(ctx, commit, commands, about)
}

// runKey names a run of commands on a commit's files. Earlier versions ran a gate among
// what others had left, and named it by the files and the commands alone. So none of
// their passes counts.
func (q *Queue) runKey(ctx context.Context, commit string, commands []string) (string, error) {
	tree, err := q.repo.TreeID(ctx, commit)
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%s %q %q", tree, commands, q.prepareKey()))), err
}

// run runs commands on a clean checkout of commit, and remembers the verdict.
// An error means that there is no verdict.
func (s *scratch) run(ctx context.Context, commit string, commands []string, about Progress) (GateResult, error) {
	if len(commands) == 0 {
		return GateResult{Passed: true}, nil
	}
	s.q.progress(StageGating, about.Target, about.Entries...)
	key, err := s.q.runKey(ctx, commit, commands)
	if err != nil {
		return GateResult{}, err
	}
	if err := s.ready(ctx, commit); errors.Is(err, errUnprepared) {
		return GateResult{Output: err.Error(), how: errUnprepared.Error()}, nil
	} else if err != nil {
		return GateResult{}, err
	}
	result, err := s.shell(ctx, about.Target, commit, commands)
	if err != nil {
		return result, err
	}
	if !result.Passed {
		_, err = s.q.db.Exec(ctx, `DELETE FROM merge_passes WHERE run = ?`, key)
		return result, err
	}
	_, err = s.q.db.Exec(ctx, `REPLACE INTO merge_passes (run) VALUES (?);
		DELETE FROM merge_passes WHERE id <= last_insert_rowid() - ?`, key, passesKept)
	return result, err
}

// shell runs commands in the worktree until one fails, and leaves none of their
// processes behind. The log is named for commit.
func (s *scratch) shell(ctx context.Context, target, commit string, commands []string) (GateResult, error) {
	env, err := treeenv.For(s.q.layout, s.Dir, s.q.opts.Env)
	if err != nil {
		return GateResult{}, err
	}
	if git.IsRemote(target) {
		env = env.Without(git.ForgeTokens...)
	}
	dir, err := s.q.ignoredFolder("logs", "gate")
	if err != nil {
		return GateResult{}, err
	}
	log, err := gate.NewLog(dir, fmt.Sprintf("%s-%.8s", s.q.now().Format("20060102-150405"), commit))
	if err != nil {
		return GateResult{}, err
	}
	s.at = ""
	v := gate.Runner{Dir: s.Dir, Env: env.With(s.Mark), Timeout: s.q.opts.GateTimeout}.Run(ctx, commands, log)
	result := GateResult{Passed: v.Passed(), Command: v.Command, Output: v.Output, Log: log.Path(), how: v.How}
	err = errors.Join(proc.EndMarked(context.WithoutCancel(ctx), s.Mark), log.Close(), ctx.Err())
	if err == nil && v.NotRun { // the machine's trouble, and not the work's
		err = errors.New(result.problem())
	}
	return result, err
}
