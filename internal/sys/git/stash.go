package git

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// StashBranches returns the branch that each stash entry was made on, newest
// first. It starts no process, for the sake of hooks, and so finds none in a
// repository that keeps its refs in a reftable.
func (c Checkout) StashBranches() (branches []string) {
	log, _ := os.ReadFile(filepath.Join(c.CommonDir, "logs", "refs", "stash")) // without it nothing is stashed
	for line := range strings.Lines(string(log)) {
		_, message, _ := strings.Cut(line, "\t") // "WIP on BRANCH: ..." or "On BRANCH: ..."
		where, _, _ := strings.Cut(message, ":")
		branches = append(branches, where[strings.LastIndex(where, " ")+1:])
	}
	slices.Reverse(branches)
	return branches
}
