package loop

import "github.com/overstory-go/overstory/internal/core/board"

// GrantFiles gives an agent the files that it has waited for.
type GrantFiles struct{ Request board.Request }

// It holds a wake back, since it may merge into the agent's worktree.
func (a GrantFiles) key() string { return "wake " + a.Request.Agent }

// grantFiles ends the waits for files that are free, or lent.
func (d *decision) grantFiles() {
	for _, r := range d.FilesDue {
		d.add(GrantFiles{r})
	}
}
