package project

import (
	"context"
	"slices"
	"time"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/board"
	"github.com/overstory-go/overstory/internal/boulder"
	"github.com/overstory-go/overstory/internal/tmux"
	"github.com/overstory-go/overstory/merge"
)

// Snapshot is the project at one moment. Every view renders it.
type Snapshot struct {
	Project string         `json:"project"`
	At      time.Time      `json:"at"`
	Agents  []agents.Agent `json:"agents"`
	Unread  map[string]int `json:"unread"` // by recipient
	Queue   []merge.Entry  `json:"queue"`
	Runs    []RunReport    `json:"runs"` // those that are unfinished, and the latest
	// Works are the plans that sessions are on, and that no run shows.
	Works []boulder.Report `json:"works"`

	CurrentRunID    *string        `json:"currentRunId"`
	UnreadMailCount int            `json:"unreadMailCount"` // of the caller's inbox
	MergeQueueCount int            `json:"mergeQueueCount"`
	Worktrees       []Worktree     `json:"worktrees"`
	TmuxSessions    []tmux.Session `json:"tmuxSessions"`
}

// Snapshot returns the project as it is now, with inbox's unread mail counted.
// An agent whose pane has gone shows as dead.
func (p *Project) Snapshot(ctx context.Context, inbox string) (Snapshot, error) {
	s := Snapshot{Project: p.Config.Project.Name, At: p.Now(), Unread: map[string]int{}, Runs: []RunReport{}}
	if err := p.Reap(ctx); err != nil {
		return s, err
	}
	unread, err := p.Mail.Unread(ctx)
	if err != nil {
		return s, err
	}
	for name, mail := range unread {
		s.Unread[name] = mail.Count
	}
	if err := p.db.Read(ctx, func(ctx context.Context) error { return p.readSnapshot(ctx, &s) }); err != nil {
		return s, err
	}
	s.UnreadMailCount, s.MergeQueueCount = s.Unread[inbox], len(s.Queue)
	s.Works, s.TmuxSessions = p.openWorks(s.Runs), []tmux.Session{}
	for _, a := range s.Agents {
		if a.Running() && a.PID != 0 {
			s.TmuxSessions = append(s.TmuxSessions, tmux.Session{Name: a.Tmux, PID: a.PID})
		}
	}
	s.Worktrees, err = p.Worktrees(ctx)
	return s, err
}

func (p *Project) readSnapshot(ctx context.Context, s *Snapshot) (err error) {
	if s.Agents, err = p.Agents.List(ctx, agents.Filter{}); err != nil {
		return err
	}
	if s.Queue, err = p.Queue.List(ctx, merge.Filter{Open: true}); err != nil {
		return err
	}
	runs, err := p.Board.Runs(ctx)
	slices.SortStableFunc(runs, func(a, b board.Card) int { return a.Run.ApprovedAt.Compare(b.Run.ApprovedAt) })
	for i, epic := range runs {
		if i < len(runs)-1 && epic.Status.Finished() {
			continue
		}
		report, err := p.Report(ctx, epic.ID.String())
		if err != nil {
			return err
		}
		s.Runs, s.CurrentRunID = append(s.Runs, report), &report.ID
	}
	return err
}
