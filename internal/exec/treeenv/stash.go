package treeenv

import (
	_ "embed"
	"path/filepath"
)

//go:embed git.sh
var gitWrapper string

// InstallGit puts a git into bin, which is named overstory/bin and comes first on an
// agent's PATH. It gives each worktree a stash of its own, where the real git has one
// for all of them and the person.
func InstallGit(bin string) error { return install(filepath.Join(bin, "git"), gitWrapper, 0o755) }
