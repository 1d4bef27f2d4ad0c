package scratch

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/overstory-go/overstory/internal/exec/gate"
	"github.com/overstory-go/overstory/internal/exec/treeenv"
	"github.com/overstory-go/overstory/internal/sys/proc"
)

// Run is how commands fared in a tree.
type Run struct {
	gate.Verdict
	Log string // the file with their output
}

// Gate runs commands on a fresh checkout of commit. A set-up that fails has failed the
// gate. An error means that there is no verdict.
func (t *Tree) Gate(ctx context.Context, commit string, commands []string) (Run, error) {
	err := t.Ready(ctx, commit)
	switch {
	case errors.Is(err, errUnprepared):
		return t.logged(commit, func(log io.Writer) gate.Verdict {
			fmt.Fprintln(log, err)
			return gate.Verdict{How: errUnprepared.Error(), Output: err.Error()}
		})
	case err != nil:
		return Run{}, err
	}
	return t.Shell(ctx, commit, commands)
}

// Shell runs commands on the files as they are until one fails, and leaves none of their
// processes behind. The log is named for commit.
func (t *Tree) Shell(ctx context.Context, commit string, commands []string) (Run, error) {
	env, err := treeenv.For(t.pool.Layout, t.Dir, t.pool.Env)
	if err != nil {
		return Run{}, err
	}
	t.Touch()
	runner := gate.Runner{Dir: t.Dir, Env: env.With(t.Mark), Timeout: t.pool.Timeout}
	run, err := t.logged(commit, func(log io.Writer) gate.Verdict { return runner.Run(ctx, commands, log) })
	err = errors.Join(err, proc.EndMarked(context.WithoutCancel(ctx), t.Mark), ctx.Err())
	if err == nil && run.NotRun { // the machine's trouble, and not the work's
		err = errors.New(run.Problem())
	}
	return run, err
}

func (t *Tree) logged(commit string, judge func(log io.Writer) gate.Verdict) (Run, error) {
	dir, err := t.pool.logFolder()
	if err != nil {
		return Run{}, err
	}
	log, err := gate.NewLog(dir, fmt.Sprintf("%s-%.8s", t.pool.Now().UTC().Format("20060102-150405"), commit))
	if err != nil {
		return Run{}, err
	}
	verdict := judge(log)
	return Run{verdict, log.Path()}, log.Close()
}

// logFolder makes the folder of the logs, which never shows in git status.
func (p *Pool) logFolder() (string, error) {
	dir := p.Layout.GateLogs()
	if _, err := os.Stat(filepath.Join(dir, ".gitignore")); !errors.Is(err, os.ErrNotExist) {
		return dir, err
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return "", err
	}
	return dir, os.WriteFile(filepath.Join(dir, ".gitignore"), []byte("*\n"), 0o644)
}
