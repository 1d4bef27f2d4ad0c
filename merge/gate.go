package merge

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/overstory-go/overstory/internal/sys/git"
	"github.com/overstory-go/overstory/internal/sys/proc"
	"github.com/overstory-go/overstory/internal/sys/sqlite"
)

const (
	logHead     = 1 << 20   // bytes of a log that are written as they come
	logTail     = 256 << 10 // bytes of its end that are added if there was more
	logsKept    = 200
	passesKept  = 500
	outputLines = 80
	outputBytes = 8 << 10
)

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
		if result, err = s.run(ctx, tip, gate, Progress{Target: target}); result.Passed {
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

func (q *Queue) runKey(ctx context.Context, commit string, commands []string) (string, error) {
	tree, err := q.repo.TreeID(ctx, commit)
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%s %q", tree, commands))), err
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
	result, err := s.shell(ctx, commit, commands)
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
func (s *scratch) shell(ctx context.Context, commit string, commands []string) (GateResult, error) {
	log, err := s.q.newLog(commit)
	if err != nil {
		return GateResult{}, err
	}
	s.at = ""
	result := GateResult{Passed: true, Log: log.file.Name()}
	for _, command := range commands {
		fmt.Fprintf(log, "$ %s\n", command)
		output := proc.NewTail(outputBytes)
		if how := s.command(ctx, command, io.MultiWriter(log, output)); how != "" {
			fmt.Fprintf(log, "\n[%s]\n", how)
			result = GateResult{Command: command, Output: proc.LastLines(output.String(), outputLines), Log: result.Log, how: how}
			break
		}
	}
	return result, errors.Join(proc.EndMarked(context.WithoutCancel(ctx), s.Mark), log.close(), ctx.Err())
}

// command runs one command, and returns how it failed, or "".
func (s *scratch) command(ctx context.Context, command string, output io.Writer) string {
	ctx, cancel := context.WithTimeout(ctx, s.q.opts.GateTimeout)
	defer cancel()
	cmd := proc.Shell(s.Dir, command)
	cmd.Env = git.Env(s.q.opts.Env).With(s.Mark, "PWD="+s.Dir)
	err := cmd.Log(ctx, output)
	switch code := proc.ExitCode(err); {
	case errors.Is(ctx.Err(), context.DeadlineExceeded):
		return fmt.Sprintf("did not finish in %s", s.q.opts.GateTimeout)
	case code < 0:
		return fmt.Sprintf("could not run: %v", err)
	case code > 0:
		return fmt.Sprintf("exited with %d", code)
	}
	return ""
}

// gateLog is a file that keeps the start and the end of what it is given.
type gateLog struct {
	file *os.File
	size int
	tail *proc.Tail
	err  error
}

// newLog starts a log, and removes the oldest ones.
func (q *Queue) newLog(commit string) (*gateLog, error) {
	dir, err := q.ignoredFolder("logs", "gate")
	if err != nil {
		return nil, err
	}
	old, _ := os.ReadDir(dir) // old logs are no reason to fail
	old = slices.DeleteFunc(old, func(e os.DirEntry) bool { return filepath.Ext(e.Name()) != ".log" })
	for _, e := range old[:max(0, len(old)-logsKept+1)] {
		_ = os.Remove(filepath.Join(dir, e.Name()))
	}
	file, err := os.CreateTemp(dir, fmt.Sprintf("%s-%.8s-*.log", q.now().Format("20060102-150405"), commit))
	return &gateLog{file: file, tail: proc.NewTail(logTail)}, err
}

// Write never fails, so that a full disk does not look like a failed test.
func (l *gateLog) Write(p []byte) (int, error) {
	head := min(len(p), max(0, logHead-l.size))
	l.size += len(p)
	if l.err == nil {
		_, l.err = l.file.Write(p[:head])
	}
	_, _ = l.tail.Write(p[head:])
	return len(p), nil
}

func (l *gateLog) close() error {
	if left := l.size - logHead - logTail; left > 0 {
		fmt.Fprintf(l.file, "\n[%d bytes left out]\n", left)
	}
	_, err := l.file.WriteString(l.tail.String())
	return errors.Join(l.err, err, l.file.Close())
}
