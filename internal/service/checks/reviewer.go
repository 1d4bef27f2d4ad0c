package checks

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/base/text"
	"github.com/overstory-go/overstory/internal/core/agentstate"
	"github.com/overstory-go/overstory/internal/service/team"
	"github.com/overstory-go/overstory/internal/sys/proc"
	"github.com/overstory-go/overstory/merge"
	"github.com/overstory-go/overstory/sling"
)

// Role is the role of the agent that reads work before it lands.
const Role = "reviewer"

// slotWait is how long a review waits for a slot. Agents that never end may hold them all.
const slotWait = time.Hour

// IsReviewer reports whether the queue has started an agent for a verdict.
func IsReviewer(a agents.Agent) bool { return a.Resolves() && a.Role == Role }

// Review has a reviewer read a change, in one turn. If that gives no verdict, whatever
// the cause, the cause is recorded in its place.
func (s *Service) Review(ctx context.Context, c merge.Change) error {
	w, err := s.workOf(ctx, c)
	if err != nil {
		return err
	}
	verdict, topics := w.judge()
	if verdict.Decision != merge.Review {
		return nil
	}
	outcome := s.Team.RunErrand(ctx, team.Errand{
		Limit: s.Config.Merge.ReviewTimeout,
		Start: func() (agents.Agent, error) { return s.startReviewer(ctx, c, w.Weakened, topics) },
	})
	if ctx.Err() != nil { // it is read again by whoever lands it next
		return ctx.Err()
	}
	why := cmp.Or(outcome, errors.New("it ended its turn without one"))
	return s.update(ctx, c, func(r *record) bool {
		if _, answered := r.Answers[topics[0]]; answered {
			return false
		}
		r.Open = topics
		r.answer(answer{Reason: text.Summary(why.Error())})
		return true
	})
}

func (s *Service) startReviewer(ctx context.Context, c merge.Change, weakened *merge.Weakening, topics []topic) (agents.Agent, error) {
	req, err := s.requestFor(ctx, c)
	if err != nil {
		return agents.Agent{}, err
	}
	patch, err := s.Repo.Patch(ctx, c.Commit+"^", c.Commit)
	if err != nil {
		return agents.Agent{}, err
	}
	card, err := s.Board.Card(ctx, req.Task)
	if err != nil {
		return agents.Agent{}, err
	}
	req.Note = brief(c, weakened, topics, patch)
	req.Admit = func(ctx context.Context, a agents.Agent) error {
		if !a.ReadOnly {
			return fault.New(fault.Invalid, "this project's %s role may write files", Role)
		}
		return s.update(ctx, c, func(r *record) bool {
			r.Open, r.Reviewer, r.Asked = topics, a.Name, ""
			return true
		})
	}
	waiting, stop := context.WithTimeout(ctx, slotWait)
	defer stop()
	return s.Team.WhenSlotFrees(waiting, func() (agents.Agent, error) {
		return s.Team.StartNumbered(ctx, req, fmt.Sprintf("review-%d", card.ID))
	})
}

// requestFor returns the request for a change's reviewer. For the work of a command
// that is the agent CLI which the run's other tasks have.
func (s *Service) requestFor(ctx context.Context, c merge.Change) (sling.Request, error) {
	author, err := s.Lifecycle.Author(ctx, c.Entry)
	if err != nil {
		return sling.Request{}, err
	}
	run, err := s.runOf(ctx, author)
	if author.Command != "" {
		author.Command, author.Runtime, author.Model = "", run.Runtime, run.Model
	}
	req := s.Team.RequestLike(author, Role)
	req.Dir, req.MergeMark, req.Target = c.Dir, c.Mark, c.Target
	return req, err
}

// maxReason is the size of the longest verdict, all of which goes to the work's author.
const maxReason = 64 << 10

// GiveVerdict records a reviewer's verdict, which ends its part.
func (s *Service) GiveVerdict(ctx context.Context, reviewer agents.Agent, passed bool, reason string) error {
	if strings.TrimSpace(reason) == "" {
		return fault.New(fault.Invalid, "a verdict needs its reason").
			Hint("pass the work with --reason TEXT, or send it back with --fail TEXT")
	}
	if len(reason) > maxReason {
		return fault.New(fault.Limit, "the reason is longer than %d KiB", maxReason>>10).Hint("give the verdict again, with a shorter one")
	}
	return s.DB.Write(ctx, func(ctx context.Context) error {
		r, found, err := s.find(ctx, `record ->> 'reviewer' = ?`, reviewer.Name)
		if err != nil {
			return err
		}
		wasRunning, err := s.Lifecycle.MarkEnded(ctx, reviewer.Name, agentstate.Exited{Phase: agents.Finished})
		if err != nil {
			return err
		}
		if !found || !wasRunning {
			return fault.New(fault.Invalid, "no verdict is awaited from %s", reviewer.Name).Hint("end your turn")
		}
		r.answer(answer{Passed: passed, By: reviewer.Name, Reason: proc.Redact(reason)})
		return s.save(ctx, r)
	})
}
