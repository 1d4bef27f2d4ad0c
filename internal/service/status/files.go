package status

import (
	"slices"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/core/board"
)

// FilesOf returns the files that an agent owns now, which it does for as long as it holds its task.
func (s Snapshot) FilesOf(a agents.Agent) []string {
	if a.ReadOnly || !slices.ContainsFunc(s.held, func(c board.Card) bool { return c.HeldBy == a.Name }) {
		return nil
	}
	return a.Files
}
