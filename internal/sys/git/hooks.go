package git

import (
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/overstory-go/overstory/internal/sys/proc"
)

// commitHooks are the hooks that have a say in a commit.
var commitHooks = []string{"pre-merge-commit", "pre-commit", "prepare-commit-msg", "commit-msg"}

// Hooks is what a checkout has of the hooks that have a say in a commit.
type Hooks struct {
	Path  string // core.hooksPath, if it is set
	Names []string
}

// Hooks returns the hooks that a commit made in this checkout would run.
func (r Repo) Hooks(ctx context.Context) (hooks Hooks, err error) {
	here, err := Find(r.Dir)
	if err != nil {
		return hooks, err
	}
	settings, err := r.list(ctx, "config", "-z", "--type=path", "--get-regexp", `^(core\.hookspath|hook\..*\.event)$`)
	if err != nil && proc.ExitCode(err) != 1 {
		return hooks, err
	}
	var configured []string
	for _, setting := range settings {
		if key, value, _ := strings.Cut(setting, "\n"); key == "core.hookspath" {
			hooks.Path = value
		} else {
			configured = append(configured, value)
		}
	}
	folder := hooks.Path
	if folder == "" {
		folder = filepath.Join(here.CommonDir, "hooks")
	} else if !filepath.IsAbs(folder) {
		folder = filepath.Join(here.Top, folder)
	}
	for _, name := range commitHooks {
		info, err := os.Stat(filepath.Join(folder, name))
		if err == nil && info.Mode()&0o111 != 0 || slices.Contains(configured, name) {
			hooks.Names = append(hooks.Names, name)
		}
	}
	return hooks, nil
}

// IgnoredHooks returns the ignored files of a core.hooksPath that lies in the checkout,
// such as those of husky's .husky/_. A new worktree lacks them.
func (r Repo) IgnoredHooks(ctx context.Context) ([]string, error) {
	hooks, err := r.Hooks(ctx)
	folder := path.Clean(hooks.Path)
	if err != nil || folder == "." || !filepath.IsLocal(folder) {
		return nil, err
	}
	return r.list(ctx, "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--", ":(literal)"+folder)
}

// runHook runs a hook, if there is one. Its exit status is the error's.
func (r Repo) runHook(ctx context.Context, env []string, name string, args ...string) error {
	_, err := r.output(ctx, call{args: append([]string{"hook", "run", "--ignore-missing", name, "--"}, args...), env: env})
	if err != nil && ctx.Err() == nil {
		return fmt.Errorf("%w: %w", ErrRejected, err)
	}
	return err
}
