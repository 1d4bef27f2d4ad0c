// Package tracker talks to the tools that a project may keep beside overstory:
// the issue trackers beads and seeds, and the expertise store mulch.
//
// It runs their own programs, at the project's root, and never reads or writes
// their files itself.
package tracker

import (
	"context"
	"slices"

	"github.com/overstory-go/overstory/internal/fault"
	"github.com/overstory-go/overstory/internal/proc"
)

// Tracker is an issue tracker other than the board. An id that it does not
// know is a fault.NotFound, and a missing program a fault.Unavailable.
type Tracker interface {
	Name() string // beads or seeds
	CLI() string  // the program that agents run
	// CreateCommand returns a command line, with words in capitals to fill in,
	// that creates an issue and prints JSON with its id.
	CreateCommand() string

	Show(ctx context.Context, id string) (Issue, error)
	Claim(ctx context.Context, id string) error
	Close(ctx context.Context, id, reason string) error
	Reopen(ctx context.Context, id string) error
}

// Issue is a task in a tracker.
type Issue struct {
	ID          string `json:"id"`
	Title       string `json:"title"`
	Description string `json:"description"`
	Status      string `json:"status"`
}

// The statuses that both trackers have. beads has others, such as blocked.
const (
	Open       = "open"
	InProgress = "in_progress"
	Closed     = "closed"
)

// Detect returns the tracker that backend names, or nil for the board. With
// "auto" it is the first that is both set up at root and installed. The tracker
// runs in env, where nil is our own. Detect itself starts no program.
func Detect(root, backend string, env proc.Env) (Tracker, error) {
	for _, c := range []client{
		{tool{name: "beads", program: "bd", root: root, env: env}, "reopen"},
		{tool{name: "seeds", program: "sd", root: root, env: env}, "update --status=" + Open},
	} {
		if backend == c.name || (backend == "auto" || backend == "") && c.usable() {
			return c, nil
		}
	}
	if !slices.Contains([]string{"", "auto", "board"}, backend) {
		return nil, fault.New(fault.Invalid, "there is no tracker called %q", backend).
			Hint("set taskTracker.backend to auto, board, beads or seeds")
	}
	return nil, nil
}
