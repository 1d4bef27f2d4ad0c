package plan

import (
	"strings"

	"github.com/overstory-go/overstory/internal/base/scope"
)

// claims says which tasks may not run side by side. Tasks that own the same
// files share a claim, so a thousand rows without files: cost one comparison.
type claims struct {
	of     []int   // each task's claim
	rivals [][]int // for each claim, those that overlap it, itself included
}

// The claims of tasks that name no files.
const (
	nothing   = iota // overlaps no claim, not even itself
	wholeTree        // overlaps every other
)

func newClaims(tasks []Task, optimistic bool) claims {
	c := claims{of: make([]int, len(tasks))}
	scopes := []scope.Scope{nothing: nil, wholeTree: {scope.Everything}}
	known := map[string]int{}
	for i, task := range tasks {
		switch name := strings.Join(task.Files, "\x00"); {
		case task.readOnly() || len(task.Files) == 0 && (optimistic || task.Issue != 0):
			c.of[i] = nothing
		case len(task.Files) == 0:
			c.of[i] = wholeTree
		default:
			if known[name] == 0 {
				known[name], scopes = len(scopes), append(scopes, task.Files)
			}
			c.of[i] = known[name]
		}
	}
	c.rivals = scope.Overlaps(scopes)
	return c
}
