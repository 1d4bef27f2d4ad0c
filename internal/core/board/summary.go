package board

import (
	"cmp"
	"slices"
	"strings"
	"time"
)

// Summary returns what was said of the work of the latest attempt each time that it was
// closed. After work has come back, its agent mostly tells only of the repair.
func (d Detail) Summary() string {
	var said []string
	since, last := d.workBegan(), ""
	for _, r := range d.Requests {
		if r.Kind != RequestDone || r.CreatedAt.Before(since) {
			continue
		}
		last = r.Comment
		if r.Comment != d.Card.Title { // which stands in for none
			said = append(slices.DeleteFunc(said, func(earlier string) bool { return strings.Contains(r.Comment, earlier) }), r.Comment)
		}
	}
	return cmp.Or(strings.Join(said, "\n\nLater: "), last)
}

// workBegan returns the start of the first attempt that the latest has gone on from.
func (d Detail) workBegan() (start time.Time) {
	for i, h := range d.Holds {
		if i == 0 || h.Baseline.Head != d.Holds[i-1].Baseline.Head || d.Holds[i-1].EndReason == ReleaseAccepted {
			start = h.StartedAt
		}
	}
	return start
}
