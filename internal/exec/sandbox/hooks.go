package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/overstory-go/overstory/internal/sys/git"
	"github.com/overstory-go/overstory/internal/sys/proc"
	"github.com/overstory-go/overstory/internal/sys/safefile"
)

// The git that overstory itself runs stays outside, where it can sign and move refs. It
// finds these stand-ins in place of the repository's hooks.

// hookScript takes back the setting that led git to it, and looks for the real hook. One that
// only has Git LFS upload its files is none of the project's code, and needs the login.
const hookScript = `#!/bin/sh
GIT_CONFIG_PARAMETERS=${GIT_CONFIG_PARAMETERS%%" 'core.hooksPath="*}
hook=$(git rev-parse --git-path "hooks/${0##*/}") || exit
[ -x "$hook" ] || exit 0
if grep -q '^git lfs pre-push' "$hook" && ! grep -qv -e '^#' -e '^command -v git-lfs ' -e '^git lfs pre-push "$@"$' "$hook"; then
	exec git lfs pre-push "$@"
fi
exec %s "$hook" "$@"
`

// hookNames leaves out the hooks that git runs at each change of a ref or the index.
func hookNames() []string {
	return []string{
		"pre-commit", "pre-merge-commit", "prepare-commit-msg", "commit-msg", "post-commit",
		"post-checkout", "post-merge", "pre-rebase", "post-rewrite", "pre-push",
	}
}

func (s Sandbox) writeHooks(folder string) error {
	script := fmt.Sprintf(hookScript, proc.Quote(s.Exe, "confined", "hook", folder))
	if err := safefile.Write(filepath.Join(folder, "hooks", "any"), []byte(script), 0o755); err != nil {
		return err
	}
	for _, name := range hookNames() {
		if err := os.Symlink("any", filepath.Join(folder, "hooks", name)); err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
	return nil
}

// RunHook runs one of git's hooks in the sandbox that has the folder.
func RunHook(ctx context.Context, folder string, hook proc.Cmd) error {
	s, err := load(folder)
	if s == nil {
		return cmp.Or(err, error(unavailable("it was turned off while git ran")))
	}
	// As git does, this lets a script without #! run.
	hook.Args = append([]string{"/bin/sh", "-c", `"$0" "$@"`}, hook.Args...)
	if s.Wrapped() && hook.Env.Get(envPurpose) != "" { // an agent's git, which is in the wrapper already
		return hook.Run(ctx)
	}
	return s.Run(ctx, Job{Purpose: Hook}, hook)
}

// checkHooks refuses hooks that git would run past the stand-ins.
func (s Sandbox) checkHooks(ctx context.Context) error {
	configured, err := git.Repo{Dir: s.Project.Root}.HasConfiguredHooks(ctx)
	if configured {
		return unavailable("git's configuration has hook.NAME.event, and such a hook would run outside").Hint("make it a file in the hooks folder")
	}
	return err
}
