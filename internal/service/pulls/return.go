package pulls

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/base/text"
	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/core/event"
	"github.com/overstory-go/overstory/internal/core/pull"
	"github.com/overstory-go/overstory/internal/exec/pane"
	"github.com/overstory-go/overstory/internal/sys/config"
	"github.com/overstory-go/overstory/internal/sys/git"
	"github.com/overstory-go/overstory/internal/sys/safefile"
	"github.com/overstory-go/overstory/mail"
)

// This file hands a pull's notes to whoever is to deal with them.

// Return sends the work of a pull back to its agent with its unsent notes, and starts the
// agent again. It parks the task if the pull has gone back often enough.
func (s *Service) Return(ctx context.Context, id int64, a agents.Agent) error {
	lock, err := safefile.Acquire(ctx, s.Layout.Lock("forge")) // a look must not find it half-way
	if err != nil {
		return err
	}
	returned, err := s.sendBack(ctx, id, a)
	lock.Release()
	if !returned || a.Running() || a.Phase == agents.Stopped {
		return err
	}
	resumed, err := s.Slinger.Resume(ctx, a.Name, "Your pull request has come back to you. Your mail says why.")
	if err != nil {
		return err
	}
	return s.Lifecycle.LogSaved(ctx, a, resumed.Saved)
}

func (s *Service) sendBack(ctx context.Context, id int64, a agents.Agent) (returned bool, err error) {
	p, due, err := s.dueToReturn(ctx, id, a)
	if !due {
		return false, err
	}
	if head, err := s.Landing.FetchHead(ctx, p); err == nil && head != "" && head != p.Head { // else the last one seen will do
		if p, err = s.pushedTo(ctx, p, head); err != nil || len(p.Unsent()) == 0 {
			return false, err
		}
	}
	caughtUp := a.Command == "" && p.Exhausted() == "" && s.catchUp(ctx, p, a)
	err = s.DB.Write(ctx, func(ctx context.Context) error {
		if p, due, err = s.dueToReturn(ctx, id, a); !due {
			return err
		}
		if why := p.Exhausted(); why != "" {
			return s.park(ctx, p, a, why)
		}
		notes, head := p.Unsent(), p.Head
		if _, err := s.Store.Update(ctx, id, func(p *pull.Pull) {
			p.Give(notes, a.Name)
			if caughtUp {
				p.Own = head
			}
		}); err != nil {
			return err
		}
		card, err := s.Board.Card(ctx, p.Task)
		if err != nil {
			return err
		}
		why := p.Name() + ": " + pull.Headline(notes)
		if _, err := s.Board.Reject(ctx, board.Program(), card.Request, why, true); err != nil {
			return err
		}
		returned = true
		letter := mail.Draft{Priority: mail.High, Subject: text.Summary("Pull request " + why), Body: letterFor(p, notes, caughtUp)}
		return s.Lifecycle.Return(ctx, a, letter, why)
	})
	return returned && err == nil, err
}

func (s *Service) dueToReturn(ctx context.Context, id int64, a agents.Agent) (p pull.Pull, due bool, err error) {
	if p, err = s.Store.Get(ctx, id); err != nil {
		return p, false, err
	}
	t, err := s.taskOf(ctx, p)
	return p, err == nil && p.Open() && !p.Busy() && t.waits && t.card.HeldBy == a.Name && len(p.Unsent()) > 0, err
}

// park gives a pull's task up. Its notes are kept for the next try, which has all its returns again.
func (s *Service) park(ctx context.Context, p pull.Pull, a agents.Agent, why string) error {
	if _, err := s.Store.Update(ctx, p.ID, func(p *pull.Pull) { p.Failures, p.Rounds, p.Resting = 0, 0, true }); err != nil {
		return err
	}
	return s.Lifecycle.Park(ctx, a, text.Paragraphs(why, p.URL, pull.Letter(p.Unsent())))
}

// catchUp gives an agent's worktree the pull's head, and reports whether it could. A branch
// with no newer work is simply moved there, since a person may have rewritten the commits.
func (s *Service) catchUp(ctx context.Context, p pull.Pull, a agents.Agent) bool {
	at, err := s.Repo.Resolve(ctx, git.Branch(a.Branch))
	if err != nil || at == p.Head {
		return err == nil
	}
	tree := git.Repo{Dir: a.Worktree}
	if edits, err := tree.Uncommitted(ctx); err == nil && len(edits) == 0 && at == p.Own && !a.Running() {
		saved, err := s.Trees.Reset(ctx, a.Name, p.Head)
		s.Events.AddFailure(ctx, "the log", s.Lifecycle.LogSaved(ctx, a, saved))
		return err == nil
	}
	caughtUp, _ := tree.CatchUp(ctx, a.Branch, p.Head, "Merge "+p.Branch, pane.EnvWorktree+"="+a.Worktree) // else the agent does
	return caughtUp
}

func letterFor(p pull.Pull, notes []pull.Note, caughtUp bool) string {
	start := "Your branch has all that the pull request has, with whatever others have pushed to it."
	if !caughtUp {
		start = fmt.Sprintf("First merge %s into your branch, and keep what others have pushed there.", p.Branch)
	}
	return text.Paragraphs(
		fmt.Sprintf("Your pull request %s has come back: %s", p.Name(), p.URL), pull.Letter(notes), start+mergeAdvice(p, notes),
		fmt.Sprintf("Deal with each point, commit, and close %[1]s again with --reason TEXT. That text is posted as your answer. "+
			"If nothing needs to change, say why there. Do not push: that is done for you, after the gate.", p.Task))
}

func mergeAdvice(p pull.Pull, notes []pull.Note) string {
	if !slices.ContainsFunc(notes, func(n pull.Note) bool { return n.Kind == pull.Gate }) {
		return ""
	}
	// Under this name the queue knows it, and so lets the task take its commits in.
	return fmt.Sprintf(" Merge %s into your branch to see the failure.", strings.TrimPrefix(p.Base, "remotes/"))
}

// followUp makes a task of a shared pull's unsent notes, once the last such task is over. It
// is a run of its own, on the terms of the one that filled the branch, which may have ended.
func (l *look) followUp(ctx context.Context, p pull.Pull, _ task) (pull.Pull, error) {
	notes := p.Unsent()
	if !p.Shared || len(notes) == 0 || p.Exhausted() != "" || slices.ContainsFunc(p.Notes, func(n pull.Note) bool { return n.To != "" }) {
		return p, nil
	}
	settings, err := l.followUpSettings(ctx, p)
	if err != nil {
		return p, err
	}
	err = l.DB.Write(ctx, func(ctx context.Context) error {
		card, err := l.addRun(ctx, settings, board.NewCard{
			Title: "Answer what was said of pull request " + p.Name(),
			Desc: text.Paragraphs(
				fmt.Sprintf("Your branch starts from the pull request %s. Deal with each point below.%s", p.URL, mergeAdvice(p, notes)),
				"The --reason with which you close this task is posted as your answer. If nothing needs to change, say why there, with --no-change.",
				pull.Letter(notes)),
		})
		if err != nil {
			return err
		}
		if p, err = l.Store.Update(ctx, p.ID, func(p *pull.Pull) { p.Give(notes, card.TaskID()) }); err != nil {
			return err
		}
		l.Lifecycle.NeedLoop(ctx)
		return l.log(ctx, p, event.Warning, fmt.Sprintf("%s: %s, which %s follows up", p.Name(), pull.Headline(notes), card.TaskID()))
	})
	return p, err
}

func (l *look) followUpSettings(ctx context.Context, p pull.Pull) (board.RunSettings, error) {
	epics, err := l.runsOf(ctx, p)
	if err != nil {
		return board.RunSettings{}, err
	}
	last, err := l.lastEntry(ctx, p)
	settings := board.RunSettings{Gate: last.Gate}
	if len(epics) > 0 {
		settings = epics[len(epics)-1].Run.RunSettings
	}
	settings.Plan, settings.Form, settings.Group = "", "", ""
	settings.Target, settings.Via, settings.Parallel, settings.FollowUp = p.Branch, config.ViaPR, 1, true
	return settings, err
}

// addRun makes and approves an epic with one task, and returns that.
func (s *Service) addRun(ctx context.Context, settings board.RunSettings, task board.NewCard) (card board.Card, err error) {
	var epic board.Card
	for n := 1; epic.ID == 0; n++ {
		epic, err = s.Board.Create(ctx, board.Program(), board.NewCard{Kind: board.KindEpic, Title: fmt.Sprintf("%s (%d)", task.Title, n)})
		if err != nil && fault.CodeOf(err) != fault.Duplicate {
			return card, err
		}
	}
	task.ParentID = epic.ID.String()
	if card, err = s.Board.Create(ctx, board.Program(), task); err != nil {
		return card, err
	}
	cards, err := s.Board.ToApprove(ctx, task.ParentID)
	if err != nil {
		return card, err
	}
	_, err = s.Board.Approve(ctx, board.Program(), task.ParentID, settings, board.AsShown(cards), "")
	return card, err
}
