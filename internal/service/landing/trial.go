package landing

import (
	"context"
	"fmt"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/base/text"
	"github.com/overstory-go/overstory/internal/core/event"
	"github.com/overstory-go/overstory/internal/sys/git"
	"github.com/overstory-go/overstory/internal/sys/sqlite"
	"github.com/overstory-go/overstory/merge"
)

// TrialSchema is the table of the gate's verdicts on work that waits for the owner.
// Each claim to be finished is a new request, so a verdict never outlives the work
// that it is of.
var TrialSchema = sqlite.Schema{Owner: "trials", Steps: []string{
	`CREATE TABLE trials (request TEXT PRIMARY KEY, verdict TEXT NOT NULL)`,
}}

// trial is a verdict, and what it holds for.
type trial struct {
	merge.GateResult
	Conditions string `json:"conditions"`
}

// conditions returns an entry with its current checks, and all but its own work
// that a verdict on it depends on.
func (s *Service) conditions(ctx context.Context, e merge.Entry) (merge.Entry, string, error) {
	e, _, err := s.Lifecycle.WithCurrentChecks(ctx, e)
	tip, _ := s.Repo.Resolve(ctx, git.Branch(e.Target)) // a target that is gone is for Try to report
	return e, fmt.Sprintf("%s %q %q", tip, e.Gate, e.Accept), err
}

// Verdict returns what the gate has said of a queued entry as it would land now,
// or nil. One from before the target or the gate changed does not count.
func (s *Service) Verdict(ctx context.Context, e merge.Entry) (*merge.GateResult, error) {
	_, conditions, err := s.conditions(ctx, e)
	if err != nil {
		return nil, err
	}
	trials, err := sqlite.All(ctx, s.DB, func(row sqlite.Row) (t trial, err error) {
		err = row.Scan(sqlite.JSON(&t))
		return t, err
	}, `SELECT verdict FROM trials WHERE request = ?`, e.Request)
	if len(trials) == 0 || trials[0].Conditions != conditions {
		return nil, err
	}
	return &trials[0].GateResult, nil
}

// Try returns the Verdict on a queued entry, and runs the gate if there is none.
// Without a gate there never is.
func (s *Service) Try(ctx context.Context, e merge.Entry) (*merge.GateResult, error) {
	if known, err := s.Verdict(ctx, e); known != nil || err != nil {
		return known, err
	}
	e, conditions, err := s.conditions(ctx, e) // before the run, so that a change during it outdates it
	if err != nil || len(e.Gate) == 0 && e.Accept == "" {
		return nil, err
	}
	defer s.logTried(context.WithoutCancel(ctx), e)
	verdict, err := s.Queue.Try(ctx, e)
	if fault.Refused(err) { // it cannot be merged as it is, which may change
		return &merge.GateResult{Output: err.Error()}, nil
	} else if err != nil {
		return nil, err
	}
	return &verdict, s.DB.Write(ctx, func(ctx context.Context) error {
		_, err := s.DB.Exec(ctx, `REPLACE INTO trials VALUES (?, ?)`, e.Request, sqlite.JSON(trial{verdict, conditions}))
		if err == nil && !verdict.Passed {
			_, err = s.Board.Note(ctx, e.Task, text.Paragraphs("the gate failed on "+e.Request+": "+verdict.Command, verdict.Output))
		}
		return err
	})
}

// logTried logs the end of a trial's gate, however that has come. If none has begun it writes
// nothing, because a write wakes those who would try again. No verdict depends on the log.
func (s *Service) logTried(ctx context.Context, e merge.Entry) {
	last, _ := s.Events.List(ctx, event.Filter{Task: e.Task, Kinds: []event.Kind{event.Gating, event.Tried}, Limit: 1})
	if e.Task != "" && len(last) > 0 && last[0].Kind == event.Gating {
		_ = s.Events.Add(ctx, event.Event{Kind: event.Tried, Level: event.Debug, Agent: last[0].Agent, Task: e.Task, Run: last[0].Run})
	}
}
