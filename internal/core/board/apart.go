package board

import files "github.com/overstory-go/overstory/internal/base/scope"

// KeepsApart reports whether the run of the epic c keeps two tasks from running side by
// side, for their files.
func (c Card) KeepsApart(a, b Card) bool {
	if len(a.Paths) == 0 && a.Job.Issue != 0 || len(b.Paths) == 0 && b.Job.Issue != 0 {
		return false
	}
	if len(a.Paths) == 0 || len(b.Paths) == 0 {
		return c.RunsAsPlan() && !c.Run.Optimistic
	}
	return len(files.Scope(a.Paths).Overlap(b.Paths)) > 0
}
