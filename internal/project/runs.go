package project

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/sys/sqlite"
)

// RunRecord is a run in brief: an approved epic's, or one that was imported.
type RunRecord struct {
	ID     string
	Title  string // "" if it was imported
	Status string // active, paused, completed or failed
	Agents []agents.Agent

	StartedAt, CompletedAt time.Time
}

// MarshalJSON gives the shape that the run commands print.
func (r RunRecord) MarshalJSON() ([]byte, error) {
	startedAt, _ := sqlite.Time(&r.StartedAt).Value() // it never fails
	completedAt, _ := sqlite.Time(&r.CompletedAt).Value()
	return json.Marshal(map[string]any{
		"id": r.ID, "title": r.Title, "status": r.Status, "agentCount": len(r.Agents), "coordinatorSessionId": nil,
		"startedAt": startedAt, "completedAt": completedAt,
	})
}

// Unfinished reports whether the run has more to do.
func (r RunRecord) Unfinished() bool { return r.CompletedAt.IsZero() && r.Status != "failed" }

// RunRecords returns all runs, the latest first.
func (p *Project) RunRecords(ctx context.Context) (runs []RunRecord, err error) {
	err = p.db.Read(ctx, func(ctx context.Context) error {
		team, err := p.Agents.List(ctx, agents.Filter{})
		if err != nil {
			return err
		}
		if runs, err = p.importedRuns(ctx, team); err != nil {
			return err
		}
		epics, err := p.Board.Runs(ctx)
		for _, epic := range epics {
			runs = append(runs, recordOf(epic, team))
		}
		return err
	})
	slices.SortStableFunc(runs, func(a, b RunRecord) int { return b.StartedAt.Compare(a.StartedAt) })
	return runs, err
}

func recordOf(epic board.Card, team []agents.Agent) RunRecord {
	r := RunRecord{ID: epic.ID.String(), Title: epic.Title, Status: "active", StartedAt: epic.Run.ApprovedAt}
	r.Agents = slices.DeleteFunc(slices.Clone(team), func(a agents.Agent) bool { return a.Run != r.ID })
	switch {
	case epic.Status.Finished():
		r.Status, r.CompletedAt = "completed", epic.MovedAt
	case epic.Paused != "":
		r.Status = "paused"
	}
	return r
}

// RunRecord returns the run with an id or, without one, the latest that is
// unfinished.
func (p *Project) RunRecord(ctx context.Context, id string) (RunRecord, error) {
	runs, err := p.RunRecords(ctx)
	switch i := slices.IndexFunc(runs, func(r RunRecord) bool { return r.ID == id || id == "" && r.Unfinished() }); {
	case err != nil:
		return RunRecord{}, err
	case i >= 0:
		return runs[i], nil
	case id == "":
		return RunRecord{}, fault.New(fault.NotFound, "no run is under way").Hint("start one with: overstory run PLAN")
	}
	return RunRecord{}, fault.New(fault.NotFound, "there is no run %s", id).Hint("see them with: overstory run list").About(id)
}

// CompleteRun ends the latest unfinished run, if that was imported. An epic's is
// complete when its tasks have landed, and not when someone says so.
func (p *Project) CompleteRun(ctx context.Context) (RunRecord, error) {
	r, err := p.RunRecord(ctx, "")
	if err := errors.Join(err, p.Caller.may(decide, "complete a run")); err != nil {
		return r, err
	}
	r.Status, r.CompletedAt = "completed", p.Now()
	changed, err := p.db.Exec(ctx, `UPDATE imported_runs SET status = ?, completed_at = ? WHERE id = ?`, r.Status, sqlite.Time(&r.CompletedAt), r.ID)
	if err == nil && changed == 0 {
		return r, fault.New(fault.Invalid, "the run %s completes by itself, when its tasks have landed", r.ID).
			Hint("to give up the rest: overstory task cancel %s --reason TEXT", r.ID)
	}
	return r, err
}
