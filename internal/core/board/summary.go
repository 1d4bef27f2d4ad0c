package board

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/overstory-go/overstory/internal/base/text"
)

// Summary is Said or, if nothing was, how the latest attempt was last closed.
func (d Detail) Summary() string {
	closings := append([]string{""}, d.closings()...)
	return cmp.Or(d.Said(), closings[len(closings)-1])
}

// Said returns what was said of the work of the latest attempt each time that it was
// closed. After work has come back, its agent mostly tells only of the repair.
func (d Detail) Said() string {
	var said []string
	for _, comment := range d.closings() {
		if comment != d.Card.Title && !standIn().MatchString(comment) { // each stands in for none
			said = append(slices.DeleteFunc(said, func(earlier string) bool { return strings.Contains(comment, earlier) }), comment)
		}
	}
	return strings.Join(said, "\n\nLater: ")
}

// standIn matches what the program writes when it closes a task on an agent's behalf.
var standIn = text.Pattern(`^(?:queued by \S+|closed in \S+|shut down)$`)

// closings returns the comments of the latest attempt's done requests.
func (d Detail) closings() (comments []string) {
	since := d.workBegan()
	for _, r := range d.Requests {
		if r.Kind == RequestDone && !r.CreatedAt.Before(since) {
			comments = append(comments, r.Comment)
		}
	}
	return comments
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
