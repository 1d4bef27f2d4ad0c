package plan

import (
	"slices"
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
		case task.readOnly() || len(task.Files) == 0 && optimistic:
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
	c.rivals = overlaps(scopes)
	return c
}

// overlaps returns, for each scope, the scopes that overlap it. Two entries
// can only meet if the fixed start of one lies on the way to the other's, so
// only such pairs are compared.
func overlaps(scopes []scope.Scope) [][]int {
	startingAt := map[string][]int{}
	for i, files := range scopes {
		for _, entry := range files {
			steps := fixedSteps(entry)
			start := steps[len(steps)-1]
			startingAt[start] = append(startingAt[start], i)
		}
	}
	rivals := make([][]int, len(scopes))
	for i, files := range scopes {
		var candidates []int
		for _, entry := range files {
			for _, step := range fixedSteps(entry) {
				candidates = append(candidates, startingAt[step]...)
			}
		}
		slices.Sort(candidates)
		for _, j := range slices.Compact(candidates) {
			if i == j || j == wholeTree || len(files.Overlap(scopes[j])) > 0 {
				rivals[i], rivals[j] = append(rivals[i], j), append(rivals[j], i)
			}
		}
	}
	for i := range rivals {
		slices.Sort(rivals[i])
		rivals[i] = slices.Compact(rivals[i])
	}
	return rivals
}

// fixedSteps returns the paths from the root down to an entry's first
// wildcard: "", "a/" and "a/b/" for a/b/*.go.
func fixedSteps(entry string) []string {
	entry += "/"
	steps := []string{""}
	for i := 0; i < len(entry) && !strings.ContainsRune(`*?[]{}\`, rune(entry[i])); i++ {
		if entry[i] == '/' {
			steps = append(steps, entry[:i+1])
		}
	}
	return steps
}
