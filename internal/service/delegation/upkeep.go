package delegation

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/base/text"
	"github.com/overstory-go/overstory/internal/core/access"
	"github.com/overstory-go/overstory/internal/sys/sqlite"
	"github.com/overstory-go/overstory/mail"
)

// This file is the loop's part: it keeps the deadlines, and has the members of a team take turns.

// Review is what the loop has to know of the delegates.
type Review struct {
	Members []string // of teams, which have a reason to be idle
	// HeldBack are the members whose mail waits, since all of their team that may be are in a turn.
	HeldBack []string
	Due      []Chore
}

// Chore is something that is due for a delegate.
type Chore struct {
	Agent string
	Start bool // it is a member whose first turn has come; otherwise it is to be dismissed
}

// Standing is what the database has of the delegates that a Review is about.
type Standing struct {
	review Review
	teams  [][]delegate // those with a limit
	byName map[string]agents.Agent
}

// Standing reads the delegates. present holds the agents that run, as ctx's transaction has them.
func (s *Service) Standing(ctx context.Context, present []agents.Agent) (Standing, error) {
	var r Review
	byName, inPlace := map[string]agents.Agent{}, []string{}
	for _, a := range present {
		if !a.TakesSlot() {
			continue
		}
		byName[a.Name] = a
		if a.ReadsInPlace() {
			inPlace = append(inPlace, a.Name)
		}
	}
	all, err := s.delegates(ctx, `team != '' OR deadline IS NOT NULL OR agent IN (SELECT value FROM json_each(?))`, sqlite.JSON(inPlace))
	if err != nil {
		return Standing{}, err
	}
	teams := map[string][]delegate{}
	for _, d := range slices.Backward(all) {
		due := !d.deadline.IsZero() && !s.Now().Before(d.deadline)
		if !due && slices.Contains(inPlace, d.agent) { // the loop sees only that a task on a branch has been taken away
			held, err := s.Board.HeldBy(ctx, d.agent)
			if err != nil {
				return Standing{}, err
			}
			due = len(held) == 0
		}
		if d.team != "" {
			r.Members = append(r.Members, d.agent)
		}
		if due {
			r.Due = append(r.Due, Chore{Agent: d.agent})
		} else if d.team != "" && d.parallel > 0 {
			teams[d.team] = append(teams[d.team], d)
		}
	}
	return Standing{r, slices.Collect(maps.Values(teams)), byName}, nil
}

// Review adds whose turn it is, given everyone's unread mail.
func (st Standing) Review(unread map[string]mail.Inbox) Review {
	r := st.review
	for _, members := range st.teams {
		r.takeTurns(members, st.byName, unread)
	}
	return r
}

// takeTurns gives the room in a team to those that have had no turn, and then to those whose
// mail is oldest. So one that has been woken keeps its place until its turn begins.
func (r *Review) takeTurns(members []delegate, byName map[string]agents.Agent, unread map[string]mail.Inbox) {
	room := members[0].parallel
	var queued, idle []string
	for _, d := range members {
		switch a := byName[d.agent]; {
		case d.queued != nil:
			queued = append(queued, d.agent)
		case !a.TakesSlot() || a.Phase == agents.AwaitsMail:
		case a.Phase != agents.Idle:
			room--
		case unread[a.Name].Count > 0:
			idle = append(idle, a.Name)
		}
	}
	for _, name := range queued[:min(len(queued), max(room, 0))] {
		r.Due = append(r.Due, Chore{Agent: name, Start: true})
	}
	slices.SortStableFunc(idle, func(a, b string) int { return unread[a].Oldest.Compare(unread[b].Oldest) })
	r.HeldBack = append(r.HeldBack, idle[min(len(idle), max(room-len(queued), 0)):]...)
}

// Do carries out a chore, if that is still due.
func (s *Service) Do(ctx context.Context, c Chore) error {
	found, err := s.delegates(ctx, `agent = ?`, c.Agent)
	if len(found) == 0 {
		return err
	}
	d := found[0]
	if c.Start {
		return s.startQueued(ctx, d)
	}
	if d.deadline.IsZero() { // its task was taken from it on the board
		a, err := s.Agents.Get(ctx, d.agent)
		if err == nil && a.TakesSlot() {
			_, err = s.Team.End(ctx, a, agents.Stopped, "it no longer holds its task")
		}
		return err
	}
	a, _, err := s.recordsOf(ctx, d)
	if err != nil {
		return err
	}
	if d.team != "" && d.why != sessionEnded && (a.TakesSlot() || d.queued != nil) {
		notice := mail.Draft{
			To: d.lead, Type: mail.Error, Key: "the end of team " + d.team, Subject: "The team " + d.team + " is being ended",
			Body: "That is because " + d.why + ". What its members have written is kept on their branches.",
		}
		if err := s.Outbox.Post(ctx, notice); err != nil {
			return err
		}
	}
	if err := s.dismiss(ctx, access.Program(), d, d.why); err != nil {
		return err
	}
	if d.team != "" {
		if err := s.Board.CancelUnfinished(ctx, d.team, d.why); err != nil && fault.CodeOf(err) != fault.NotFound { // it may have been purged
			return err
		}
	}
	_, err = s.DB.Exec(ctx, `UPDATE delegates SET deadline = NULL WHERE agent = ?`, d.agent)
	return err
}

// startQueued starts a member that has waited for its first turn. If it cannot, its lead is told.
func (s *Service) startQueued(ctx context.Context, d delegate) error {
	if d.queued == nil {
		return nil
	}
	req := d.request(*d.queued)
	req.Admit = func(ctx context.Context, _ agents.Agent) error {
		_, err := s.DB.Exec(ctx, `UPDATE delegates SET queued = 'null' WHERE agent = ?`, d.agent)
		return err
	}
	a, err := s.Work.Assign(ctx, access.Program(), req, false)
	if err == nil || a.Running() || fault.Retryable(err) || ctx.Err() != nil {
		return err
	}
	why := text.Clip(err.Error())
	notice := mail.Draft{To: d.lead, Type: mail.Error, Subject: d.name + " could not be started", Body: why}
	return errors.Join(s.dismiss(ctx, access.Program(), d, why), s.Outbox.Post(ctx, notice))
}
