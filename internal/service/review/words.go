package review

import (
	"fmt"
	"strings"

	"github.com/overstory-go/overstory/internal/base/text"
)

// Rejection says what has come of a no.
func (d Decision) Rejection() string {
	task := d.Task.Tag()
	switch {
	case d.Request == nil:
		return fmt.Sprintf("Dismissed %s: %s", task, text.Summary(d.Task.Title))
	case strings.HasPrefix(d.Task.Parked, "it was rejected"):
		return fmt.Sprintf("Rejected and parked %s, since a command would only do the same again. Its work is kept. "+
			"Run it again with: overstory retry %[2]s, or leave it out with: overstory skip %[2]s", task, d.Task.ID)
	case d.Absent != "":
		return fmt.Sprintf("Rejected %s. Have its agent go on with: overstory resume %s", task, d.Absent)
	}
	return fmt.Sprintf("Rejected the %s request on %s, and told %s why", d.Request.Kind, task, d.Request.Agent)
}
