package project

import (
	"context"
	"maps"
	"slices"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/sys/sqlite"
	"github.com/overstory-go/overstory/mail"
	"github.com/overstory-go/overstory/merge"
)

// Facts is what one pass of the loop decides on.
type Facts struct {
	Board  board.RunFacts
	Runs   []RunReport    // those that are going
	Agents []agents.Agent // those that have a worktree
	Queue  []merge.Entry  // the open entries

	// Released says why each running agent that has lost its task lost it.
	Released map[string]board.ReleaseReason
	// Unread is each agent's unread mail.
	Unread map[string]mail.Inbox
	// Blocked has the agents that wait for others: with an open question,
	// escalation or group, or a worker whose task has yet to land.
	Blocked map[string]bool
	// Waiting has the agents with a reason to be idle: those that are blocked, have
	// a place in a team, or have mail on its way to them.
	Waiting map[string]bool
}

// Facts reads what the loop needs.
//
// The two databases have no snapshot in common, so mail is read before and after
// the rest. Otherwise an agent could be seen idle with an empty inbox, and be
// taken to have given up, when its mail had just been sent or just been read.
func (p *Project) Facts(ctx context.Context) (f Facts, err error) {
	before, err := p.Mail.Unread(ctx)
	if err != nil {
		return f, err
	}
	f.Blocked, f.Waiting, f.Released = map[string]bool{}, map[string]bool{}, map[string]board.ReleaseReason{}
	if err := p.db.Read(ctx, func(ctx context.Context) error { return p.readFacts(ctx, &f) }); err != nil {
		return f, err
	}
	questions, err := p.Mail.Unanswered(ctx)
	if err != nil {
		return f, err
	}
	for _, m := range questions {
		answered, err := p.answeredInEffect(ctx, m)
		if err != nil {
			return f, err
		}
		f.Blocked[m.From] = f.Blocked[m.From] || !answered
	}
	maps.Copy(f.Waiting, f.Blocked)
	f.Unread, err = p.Mail.Unread(ctx)
	maps.Copy(before, f.Unread)
	for name := range before {
		f.Waiting[name] = true
	}
	return f, err
}

// answeredInEffect reports whether the reader of a question has since written to
// its sender outside the thread. A model often answers so, and the sender would
// otherwise wait unwatched for good.
func (p *Project) answeredInEffect(ctx context.Context, question mail.Message) (bool, error) {
	if !question.Read || question.From == mail.Program || question.Critical() {
		return false, nil
	}
	since, err := p.Mail.List(ctx, mail.Filter{From: question.To, To: question.From, Limit: 10})
	return slices.ContainsFunc(since, func(m mail.Message) bool {
		return m.CreatedAt.After(question.CreatedAt) && slices.Contains([]mail.Type{mail.Status, mail.Result, mail.Error}, m.Type)
	}), err
}

func (p *Project) readFacts(ctx context.Context, f *Facts) (err error) {
	if f.Agents, err = p.Agents.List(ctx, agents.Filter{Present: true}); err != nil {
		return err
	}
	if f.Board, err = p.Board.RunFacts(ctx); err != nil {
		return err
	}
	for _, a := range f.Agents {
		holds := slices.ContainsFunc(f.Board.Lanes, func(lane board.LaneFacts) bool { return lane.Agent == a.Name })
		if holds || !a.Running() || a.Branch == "" {
			continue
		}
		_, hold, err := p.Board.LaneHold(ctx, a.Branch)
		if err != nil && fault.CodeOf(err) != fault.NotFound {
			return err
		}
		if hold.EndedAt != nil {
			f.Released[a.Name] = hold.EndReason
		}
	}
	for _, e := range f.Board.Epics {
		if isGoing(e.Epic) {
			report, err := p.Report(ctx, e.Epic.ID.String())
			if err != nil {
				return err
			}
			f.Runs = append(f.Runs, report)
		}
	}
	if f.Queue, err = p.Queue.List(ctx, merge.Filter{Open: true}); err != nil {
		return err
	}
	groups, err := p.Groups.List(ctx, true)
	if err != nil {
		return err
	}
	for _, g := range groups {
		f.Blocked[g.Owner] = true
	}
	workers, err := p.unsettled(ctx, f.Agents)
	if err != nil {
		return err
	}
	for _, a := range workers {
		f.Blocked[a.Parent] = true
	}
	expected, err := sqlite.All(ctx, p.db, sqlite.Value[string], `SELECT draft ->> 'To' FROM outbox UNION SELECT agent FROM delegates WHERE team != ''`)
	for _, name := range expected {
		f.Waiting[name] = true
	}
	return err
}
