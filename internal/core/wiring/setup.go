package wiring

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/overstory-go/overstory/internal/exec/sandbox"
	"github.com/overstory-go/overstory/internal/sys/config"
	"github.com/overstory-go/overstory/internal/sys/layout"
	"github.com/overstory-go/overstory/internal/sys/safefile"
)

// setUpCommand returns worktrees.setup. A project that has none, and has packages
// installed in its checkout, gets the one that init would have found: a worktree
// cannot reach those packages.
func setUpCommand(project layout.Layout, c config.Config) string {
	copied := slices.ContainsFunc(c.Worktrees.Copy, func(entry string) bool { return strings.Contains(entry, "node_modules") })
	if c.Worktrees.Setup != "" || copied || !safefile.Exists(project.Abs("node_modules")) {
		return c.Worktrees.Setup
	}
	return config.DetectSetup(project.Root)
}

// SetUpKey returns a text that changes when the set-up command does, or a file that
// worktrees.copy names. It is "" if there is neither.
func SetUpKey(project layout.Layout, c config.Config) string {
	key := setUpCommand(project, c)
	if key != "" && sandbox.HasNamespaces(project) { // what set-up makes there shows nowhere else
		key += "\nin the sandbox"
	}
	for _, entry := range c.Worktrees.Copy {
		key += "\n" + entry
		if info, err := os.Stat(project.Abs(entry)); err == nil {
			key += fmt.Sprint(" ", info.Size(), " ", info.ModTime().UnixNano())
		}
	}
	return key
}
