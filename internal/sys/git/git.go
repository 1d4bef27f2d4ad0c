// Package git is the only place that reads or changes a repository.
//
// Refs and trees are read in process with go-git. Writes, and reads of a
// repository that go-git cannot open (reftable, SHA-256, a partial clone), go
// through the git program. Callers cannot tell which was used.
package git

import (
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	gogit "github.com/go-git/go-git/v5"

	"github.com/overstory-go/overstory/internal/sys/proc"
)

// Repo is a checkout: the main one or a linked worktree.
type Repo struct{ Dir string }

// Env returns env without the variables that would point git at another
// repository, as they do when we are started by one of its hooks.
func Env(env proc.Env) proc.Env {
	return env.Without("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX", "GIT_OBJECT_DIRECTORY")
}

// call is one run of git that needs more than arguments.
type call struct {
	args   []string
	config []string // KEY=VALUE settings, with no quote in them
	env    []string
	stdin  io.Reader
	stdout io.Writer // takes the output, which is then not returned
}

// output runs git and returns its stdout as it is.
func (r Repo) output(ctx context.Context, c call) ([]byte, error) {
	// All refs of a reftable share one lock, for which git would wait a tenth of a second.
	settings := os.Getenv("GIT_CONFIG_PARAMETERS") + " 'reftable.lockTimeout=10000'"
	for _, setting := range c.config {
		settings += " '" + setting + "'"
	}
	c.env = append([]string{"GIT_CONFIG_PARAMETERS=" + strings.TrimSpace(settings+r.sandboxSetting(c))}, c.env...)
	env := Env(os.Environ())
	if slices.Contains(hookRunners, c.args[0]) {
		env = r.Untrusted(env)
	}
	out, err := proc.Cmd{
		Args: append([]string{"git"}, c.args...),
		Dir:  r.Dir,
		// Reads leave the user's index alone, and nothing waits for a password.
		Env:   env.With("GIT_OPTIONAL_LOCKS=0", "GIT_TERMINAL_PROMPT=0", "LANGUAGE=C").With(c.env...),
		Stdin: c.stdin, Stdout: c.stdout,
	}.Output(ctx)
	if err != nil {
		return out, fmt.Errorf("%w (git %s)", err, c.args[0])
	}
	return out, nil
}

// run runs git and returns its stdout without the final newline.
func (r Repo) run(ctx context.Context, args ...string) (string, error) {
	out, err := r.output(ctx, call{args: args})
	return strings.TrimSuffix(string(out), "\n"), err
}

// list runs a git command that was given -z and returns its records.
func (r Repo) list(ctx context.Context, args ...string) ([]string, error) {
	out, err := r.output(ctx, call{args: args})
	return strings.FieldsFunc(string(out), func(r rune) bool { return r == 0 }), err
}

// runYesNo runs a git command that answers no by exiting with 1.
func (r Repo) runYesNo(ctx context.Context, args ...string) (bool, error) {
	_, err := r.run(ctx, args...)
	if proc.ExitCode(err) == 1 {
		return false, nil
	}
	return err == nil, err
}

// inProcess reads with go-git, and reports whether that worked. The repository
// is opened afresh each time, because go-git does not notice new packs.
func inProcess[T any](r Repo, read func(*gogit.Repository) (T, error)) (value T, ok bool) {
	repo, err := gogit.PlainOpenWithOptions(r.Dir, &gogit.PlainOpenOptions{EnableDotGitCommonDir: true})
	if err == nil {
		value, err = read(repo)
	}
	return value, err == nil
}

// Version returns what git says its version is.
func Version(ctx context.Context) (string, error) { return Repo{Dir: "/"}.run(ctx, "--version") }
