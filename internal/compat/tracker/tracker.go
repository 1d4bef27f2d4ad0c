// Package tracker talks to the tools that a project may keep beside overstory:
// the issue trackers beads and seeds, and the expertise store mulch.
//
// It runs their own programs, at the project's root, and never reads or writes
// their files itself.
package tracker

import (
	"context"

	"github.com/overstory-go/overstory/internal/sys/config"
	"github.com/overstory-go/overstory/internal/sys/proc"
)

// Tracker is an issue tracker other than the board. An id that it does not
// know is a fault.NotFound, and a missing program a fault.Unavailable.
type Tracker interface {
	Name() string // beads or seeds
	CLI() string  // the program that agents run
	// CreateCommand returns the command that creates an issue, up to its title.
	CreateCommand() string

	// Unclosed returns the ids of the issues that are not closed.
	Unclosed(ctx context.Context) ([]string, error)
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

// The statuses that matter here. beads has others, such as blocked.
const (
	Open       = "open"
	InProgress = "in_progress"
	Closed     = "closed"
	Deleted    = "tombstone" // seeds keeps no trace of such an issue
)

// Of returns the tracker that a project is configured to use, or nil for the
// board. With "auto" it is the first that is both set up at root and installed.
// The tracker runs in env, where nil is our own. Of itself starts no program.
func Of(root string, c config.Config, env proc.Env) Tracker {
	for _, t := range []tool{{"beads", "bd", root, env}, {"seeds", "sd", root, env}} {
		if use := c.TaskTracker; use.Enabled && (use.Backend == t.name || use.Backend == "auto" && t.usable()) {
			return client{t}
		}
	}
	return nil
}
