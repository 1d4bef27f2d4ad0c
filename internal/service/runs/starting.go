package runs

import (
	"encoding/json"
	"fmt"
	"os"
	"time"

	"github.com/overstory-go/overstory/internal/sys/layout"
	"github.com/overstory-go/overstory/internal/sys/safefile"
)

// Start is a run that is not on the board yet, since its target is being checked. It is
// written in a file whose lock its command holds, so it cannot outlive that command.
type Start struct {
	Plan   string    `json:"plan"` // or the id of its epic
	Target string    `json:"target"`
	Doing  string    `json:"doing"`
	Since  time.Time `json:"since"`
}

// startFile returns the nth of those files. They are used again, and never removed.
func startFile(l layout.Layout, n int) string { return l.Lock(fmt.Sprint("starting-", n)) }

// announce shows a start to everyone until done is called. No run depends on that.
func (s *Service) announce(start Start) (done func()) {
	for n := 0; ; n++ {
		path := startFile(s.Layout, n)
		lock, err := safefile.TryAcquire(path)
		if err != nil {
			return func() {}
		}
		if lock != nil {
			data, _ := json.Marshal(start) // it holds only strings and a time
			_ = os.WriteFile(path, data, 0o600)
			return lock.Release
		}
	}
}

// Starts returns the runs of a project that are starting.
func Starts(l layout.Layout) (starts []Start) {
	for n := 0; ; n++ {
		data, err := os.ReadFile(startFile(l, n))
		if err != nil {
			return starts
		}
		var start Start
		if safefile.Held(startFile(l, n)) && json.Unmarshal(data, &start) == nil {
			starts = append(starts, start)
		}
	}
}
