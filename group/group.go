// Package group tracks batches of tasks. Every slung task is in one, and a
// group closes by itself, once, when all its members are done.
package group

import (
	"encoding/json"
	"time"

	"github.com/overstory-go/overstory/internal/sys/sqlite"
)

// Group is a batch of tasks.
type Group struct {
	ID      string
	Name    string
	Owner   string // who is told when it closes
	Members []string
	// Implicit marks the group that collects the tasks which Owner slings, until
	// Create names them.
	Implicit    bool
	CreatedAt   time.Time
	CompletedAt time.Time // zero while it is open
}

// Open reports whether the group still waits for a member.
func (g Group) Open() bool { return g.CompletedAt.IsZero() }

// MarshalJSON gives the shape that the group commands print.
func (g Group) MarshalJSON() ([]byte, error) {
	status, completedAt := "active", any(nil)
	if !g.Open() {
		status, completedAt = "completed", g.CompletedAt.UTC().Format(sqlite.TimeFormat)
	}
	return json.Marshal(map[string]any{
		"id": g.ID, "name": g.Name, "owner": g.Owner, "implicit": g.Implicit,
		"memberIssueIds": g.Members, "status": status,
		"createdAt": g.CreatedAt.UTC().Format(sqlite.TimeFormat), "completedAt": completedAt,
	})
}

// Standing is how far a member has come.
type Standing int

// The standings.
const (
	Unstarted Standing = iota
	InProgress
	Blocked
	Done // landed, closed with nothing to land, or cancelled
)

// Progress counts a group's members by their standing.
type Progress struct {
	Group      Group `json:"group"`
	Total      int   `json:"total"`
	Completed  int   `json:"completed"`
	InProgress int   `json:"inProgress"`
	Blocked    int   `json:"blocked"`
	Open       int   `json:"open"`
}

// Measure counts the members of g, asking standing about each.
func (g Group) Measure(standing func(task string) (Standing, error)) (Progress, error) {
	p := Progress{Group: g, Total: len(g.Members)}
	counts := [...]*int{Unstarted: &p.Open, InProgress: &p.InProgress, Blocked: &p.Blocked, Done: &p.Completed}
	for _, task := range g.Members {
		s, err := standing(task)
		if err != nil {
			return p, err
		}
		*counts[s]++
	}
	return p, nil
}
