package scopes

import (
	"context"
	"fmt"
	"slices"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/base/scope"
	"github.com/overstory-go/overstory/internal/base/text"
	"github.com/overstory-go/overstory/internal/core/access"
	"github.com/overstory-go/overstory/internal/core/agentstate"
	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/core/event"
	"github.com/overstory-go/overstory/internal/exec/pane"
	"github.com/overstory-go/overstory/internal/sys/git"
	"github.com/overstory-go/overstory/internal/sys/proc"
	"github.com/overstory-go/overstory/mail"
)

// Allow says yes to a request. The loop grants it once its files are free.
func (s *Service) Allow(ctx context.Context, who access.Caller, r board.Request, comment string) error {
	if err := s.mayDecide(ctx, who, r); err != nil {
		return err
	}
	if r.Wait == board.WaitOwner {
		if err := who.May(access.Own, "grant "+r.ID+", since "+r.Wanted().Because); err != nil {
			return err
		}
	}
	_, err := s.Board.AllowFiles(ctx, who.Actor(""), r.ID, comment)
	return err
}

// Refuse says no to a request, and has its agent go on without the files.
func (s *Service) Refuse(ctx context.Context, who access.Caller, r board.Request, reason string) error {
	if err := s.mayDecide(ctx, who, r); err != nil {
		return err
	}
	return s.DB.Write(ctx, func(ctx context.Context) error {
		if _, err := s.Board.RefuseFiles(ctx, who.Actor(""), r.ID, reason); err != nil {
			return err
		}
		return s.Outbox.Post(ctx, mail.Draft{
			From: who.Address(), To: r.Agent, Priority: mail.High, Subject: text.Summary("You may not change " + list(r.Wanted().Files)),
			Body: text.Paragraphs(reason, fmt.Sprintf("Finish %[1]s without that. If it cannot be done: overstory task close %[1]s --fail REASON", r.CardID)),
		})
	})
}

func (s *Service) mayDecide(ctx context.Context, who access.Caller, r board.Request) error {
	if err := who.May(access.Manage, "decide "+r.ID); err != nil {
		return err
	}
	a, err := s.Agents.Get(ctx, r.Agent)
	if err != nil {
		return err
	}
	return who.MayDirect(a, "widen the files of")
}

// Settle grants a request that has had to wait, if it is still due, and tells its agent.
// Before that, it brings the target's tip to the agent's branch.
func (s *Service) Settle(ctx context.Context, r board.Request) error {
	a, err := s.Agents.Get(ctx, r.Agent)
	if err != nil {
		return err
	}
	given := Owners{a.Name: a.Files}.has(r) // by scope add, which has said so
	var news string
	if !given {
		news = s.catchUp(ctx, a, r.Wanted().Files)
	}
	err = s.DB.Write(ctx, func(ctx context.Context) error {
		pending, owners, err := s.Pending(ctx)
		if err != nil || !isAmong(owners.Due(pending), r) {
			return err
		}
		if err := s.grant(ctx, r, owners); err != nil || given {
			return err
		}
		return s.Outbox.Post(ctx, mail.Draft{
			To: a.Name, Subject: text.Summary("You may now change " + list(r.Wanted().Files)),
			Body: text.Paragraphs(r.DecisionComment, news, "Carry on with "+a.Task+"."),
		})
	})
	if err != nil {
		return err
	}
	return s.rebrief(ctx, a.Name)
}

// grant gives an agent the files of a request that is due. One that has no files of its
// own stays so, and may change whatever nobody owns.
func (s *Service) grant(ctx context.Context, r board.Request, owners Owners) error {
	a, err := s.Agents.Get(ctx, r.Agent)
	if err != nil {
		return err
	}
	files := r.Wanted().Files
	if len(a.Files) > 0 {
		wider := slices.Concat(a.Files, scope.Scope(a.Files).Outside(files))
		if a, err = s.State.Record(ctx, a.Name, agentstate.Widened{Files: wider}); err != nil {
			return err
		}
	}
	if _, err := s.Board.GrantFiles(ctx, r.ID, a.Files); err != nil {
		return err
	}
	what := list(files)
	if lenders := owners.InTheWayOf(r); len(lenders) > 0 {
		what += ", on loan from " + list(lenders)
	}
	return s.Lifecycle.Log(ctx, a, event.Event{Kind: event.Granted, Text: text.Summary(what + ": " + r.Comment)})
}

func (s *Service) rebrief(ctx context.Context, name string) error {
	a, err := s.Agents.Get(ctx, name)
	if err != nil || a.Cleared {
		return err
	}
	return s.Slinger.Rebrief(ctx, a)
}

// catchUp merges the target into the branch of an agent that is between turns, and
// returns what to tell it of that. In a turn, or on a node, the worktree is the agent's alone.
func (s *Service) catchUp(ctx context.Context, a agents.Agent, files []string) string {
	tip, err := s.Repo.Resolve(ctx, git.Branch(a.Target))
	if has, _ := s.Repo.Contains(ctx, git.Branch(a.Branch), tip); err != nil || has {
		return "" // a target that is gone is for a landing to report
	}
	if a.Phase == agents.Idle && !a.Remote() {
		// Whatever goes wrong, the agent can see for itself.
		merged, _ := git.Repo{Dir: a.Worktree}.CatchUp(ctx, a.Branch, tip, "Merge branch '"+a.Target+"'", pane.EnvWorktree+"="+a.Worktree)
		if merged {
			return a.Target + " has moved on, and is now merged into your branch. Read a file again before you edit it."
		}
	}
	return AdviceOnStale(a.Target, s.stale(ctx, a, files))
}

// stale returns those of files that have changed on an agent's target since its branch
// last had that. It is only advice: landing merges them in any case.
func (s *Service) stale(ctx context.Context, a agents.Agent, files scope.Scope) []string {
	base, err := s.Repo.MergeBase(ctx, git.Branch(a.Branch), git.Branch(a.Target))
	if err != nil {
		return nil
	}
	tip, _ := s.Repo.Resolve(ctx, git.Branch(a.Target))
	changed, _ := s.Repo.Changed(ctx, base, tip)
	return files.Inside(changed)
}

// AdviceOnStale tells an agent what to do about files that target has a newer version
// of, if there are any.
func AdviceOnStale(target string, stale []string) string {
	if len(stale) == 0 {
		return ""
	}
	return fmt.Sprintf("%s has a newer %s. Commit your work, then get that with: git merge %s", target, text.Summary(list(stale)), proc.Quote(target))
}
