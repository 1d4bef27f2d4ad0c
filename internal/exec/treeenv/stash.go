package treeenv

import (
	_ "embed"
	"path/filepath"

	"github.com/overstory-go/overstory/internal/sys/layout"
	"github.com/overstory-go/overstory/internal/sys/proc"
)

//go:embed git.sh
var gitWrapper string

// withOwnStash puts a git first on PATH that gives each worktree a stash of its own,
// where the real git has one for all of them and the person.
func withOwnStash(project layout.Layout, env proc.Env) (proc.Env, error) {
	if env.Get("PATH") == "" { // the shell has a default, which ours would replace
		return env, nil
	}
	bin := filepath.Join(project.State, "bin")
	return prepend(env, "PATH", bin), install(filepath.Join(bin, "git"), gitWrapper, 0o755)
}
