package runs

import (
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/compat/legacy"
	"github.com/overstory-go/overstory/internal/core/access"
	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/sys/sqlite"
)

// Record is a run in brief: an approved epic's, or one that was imported.
type Record struct {
	ID     string
	Title  string // "" if it was imported
	Status string // active, paused, completed or failed
	Agents []agents.Agent

	StartedAt, CompletedAt time.Time
}

// MarshalJSON gives the shape that the run commands print.
func (r Record) MarshalJSON() ([]byte, error) {
	startedAt, _ := sqlite.Time(&r.StartedAt).Value() // it never fails
	completedAt, _ := sqlite.Time(&r.CompletedAt).Value()
	return json.Marshal(map[string]any{
		"id": r.ID, "title": r.Title, "status": r.Status, "agentCount": len(r.Agents), "coordinatorSessionId": nil,
		"startedAt": startedAt, "completedAt": completedAt,
	})
}

// Unfinished reports whether the run has more to do.
func (r Record) Unfinished() bool { return r.CompletedAt.IsZero() && r.Status != "failed" }

// Records returns all runs, the latest first.
func (s *Service) Records(ctx context.Context) (runs []Record, err error) {
	runs = []Record{}
	err = s.DB.Read(ctx, func(ctx context.Context) error {
		team, err := s.Agents.List(ctx, agents.Filter{})
		if err != nil {
			return err
		}
		imported, err := s.History.Runs(ctx)
		if err != nil {
			return err
		}
		for _, r := range imported {
			runs = append(runs, RecordOfImported(r, team))
		}
		epics, err := s.Board.Runs(ctx)
		for _, epic := range epics {
			runs = append(runs, recordOf(epic, team))
		}
		return err
	})
	slices.SortStableFunc(runs, func(a, b Record) int { return b.StartedAt.Compare(a.StartedAt) })
	return runs, err
}

// RecordOfImported returns an imported run in brief, with its agents among team.
func RecordOfImported(r legacy.ImportedRun, team []agents.Agent) Record {
	members := slices.DeleteFunc(slices.Clone(team), func(a agents.Agent) bool { return !slices.Contains(r.Agents, a.Name) })
	return Record{ID: r.ID, Status: r.Status, Agents: members, StartedAt: r.StartedAt, CompletedAt: r.CompletedAt}
}

func recordOf(epic board.Card, team []agents.Agent) Record {
	r := Record{ID: epic.ID.String(), Title: epic.Title, Status: "active", StartedAt: epic.Run.ApprovedAt}
	r.Agents = slices.DeleteFunc(slices.Clone(team), func(a agents.Agent) bool { return a.Run != r.ID })
	switch {
	case epic.Status.Finished():
		r.Status, r.CompletedAt = "completed", epic.MovedAt
	case epic.Paused != "":
		r.Status = "paused"
	}
	return r
}

// Record returns the run with an id or, without one, the latest that is
// unfinished.
func (s *Service) Record(ctx context.Context, id string) (Record, error) {
	runs, err := s.Records(ctx)
	switch i := slices.IndexFunc(runs, func(r Record) bool { return r.ID == id || id == "" && r.Unfinished() }); {
	case err != nil:
		return Record{}, err
	case i >= 0:
		return runs[i], nil
	case id == "":
		return Record{}, fault.New(fault.NotFound, "no run is under way").Hint("start one with: overstory run PLAN")
	}
	return Record{}, fault.New(fault.NotFound, "there is no run %s", id).Hint("see them with: overstory run list").About(id)
}

// Complete ends the latest unfinished run, if that was imported. An epic's is
// complete when its tasks have landed, and not when someone says so.
func (s *Service) Complete(ctx context.Context, who access.Caller) (Record, error) {
	if err := who.May(access.Decide, "complete a run"); err != nil {
		return Record{}, err
	}
	r, err := s.Record(ctx, "")
	if err != nil {
		return r, err
	}
	r.Status, r.CompletedAt = "completed", s.Now()
	imported, err := s.History.CompleteRun(ctx, r.ID, r.CompletedAt)
	if err == nil && !imported {
		return r, fault.New(fault.Invalid, "the run %s completes by itself, when its tasks have landed", r.ID).
			Hint("to give up the rest: overstory task cancel %s --reason TEXT", r.ID)
	}
	return r, err
}
