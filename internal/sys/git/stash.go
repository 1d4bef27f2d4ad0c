package git

import "strings"

// StashRef returns where the git on an agent's PATH keeps the stash of the worktree
// that was made for branch.
func StashRef(branch string) string {
	return "refs/overstory/stash/" + strings.TrimPrefix(branch, "overstory/")
}
