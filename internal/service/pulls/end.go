package pulls

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/core/event"
	"github.com/overstory-go/overstory/internal/core/pull"
	"github.com/overstory-go/overstory/internal/sys/forge"
	"github.com/overstory-go/overstory/internal/sys/git"
)

// This file holds the ways in which a pull ends.

// end records the end of a pull if that has come, at the forge or here, and reports whether it has.
func (l *look) end(ctx context.Context, p pull.Pull, t task) (over bool, err error) {
	switch seen := l.seen[p.Number]; {
	case !p.Open():
	case seen.State == forge.Merged && seen.Base != l.name: // which lands nothing on the target
		err = l.Lifecycle.PullClosed(ctx, p, "was merged into "+seen.Base+" instead")
	case seen.State == forge.Merged:
		err = l.merged(ctx, p, seen)
	case p.Number != 0 && seen.State != forge.Open: // or it has been deleted
		err = l.Lifecycle.PullClosed(ctx, p, "was closed without a merge")
	case p.Empty:
		err = l.withdraw(ctx, p, t, l.name+" has all of this already.")
	case p.Task != "" && t.card.ID == 0: // the board was cleared, which says nothing of the request
		err = l.Lifecycle.EndPull(ctx, p, forge.Closed)
	case t.card.Status == board.StatusCancelled:
		err = l.withdraw(ctx, p, t, "Its task was cancelled.")
	case t.card.Status == board.StatusDone:
		err = l.withdraw(ctx, p, t, "Its task was finished in another way.")
	case p.Number != 0 && seen.Base != l.name:
		return false, fault.New(fault.Invalid, "its base was changed to %s, and its work is gated for %s", seen.Base, l.name).Hint("change it back, or close it")
	default:
		return false, nil
	}
	if err != nil {
		return true, err
	}
	return true, l.Landing.DropStage(ctx, p.Stage())
}

// withdraw closes a request that is no longer wanted. Its branch stays.
func (l *look) withdraw(ctx context.Context, p pull.Pull, t task, why string) error {
	if p.Number == 0 && p.Head != "" { // a process that was killed may have opened one
		_, branch, err := l.Repo.SplitRemote(ctx, p.Branch)
		if err != nil {
			return err
		}
		found, _, err := fault.Found(l.forge.FindPull(ctx, branch, l.name))
		if err != nil {
			return err
		}
		if found.State == forge.Open {
			p.Number = found.Number
		}
	}
	if p.Number != 0 {
		if err := l.forge.Reply(ctx, p.Number, forge.Comment{}, "withdrawn", why); err != nil {
			return err
		}
		if err := l.forge.ClosePull(ctx, p.Number); err != nil {
			return err
		}
	}
	return l.DB.Write(ctx, func(ctx context.Context) error {
		if err := l.Lifecycle.EndPull(ctx, p, forge.Closed); err != nil || !p.Empty || t.card.Pending != board.RequestDone {
			return err
		}
		a, err := l.Agents.Get(ctx, t.card.HeldBy)
		if err != nil {
			return err
		}
		return l.Lifecycle.AcceptUnchanged(ctx, a, t.card.Request, why)
	})
}

// merged records the forge's merge of a pull, once the base is seen to have it.
func (l *look) merged(ctx context.Context, p pull.Pull, seen forge.Pull) error {
	if there, err := l.has(ctx, l.tip, seen.MergeCommit); err != nil || !there {
		return cmp.Or[error](err, fault.New(fault.Unavailable, "%s was merged as %.7s, which %s does not have", p.Name(), seen.MergeCommit, l.base))
	}
	commit := cmp.Or(seen.MergeCommit, l.tip)
	if p.Shared {
		return l.sharedMerged(ctx, p, seen, commit)
	}
	e, err := l.lastEntry(ctx, p)
	if err != nil {
		return err
	}
	if p.Gated != nil && p.Gated.Own != "" || p.Staged != "" {
		p.Warnings = append(p.Warnings, p.Name()+" was merged before the agent's last work was pushed, which is saved and has not landed")
	}
	if !p.MergeAsked.IsZero() && seen.Head == p.Tested {
		if files, err := l.Repo.Changed(ctx, p.Tested, commit); err == nil && len(files) > 0 {
			p.Warnings = append(p.Warnings, fmt.Sprintf("%s moved at the moment when %s was merged, so the result is untested; have its protection require branches to be up to date", l.name, p.Name()))
		}
	}
	return l.DB.Write(ctx, func(ctx context.Context) error {
		if err := l.Lifecycle.PullMerged(ctx, p, e, commit); err != nil {
			return err
		}
		return l.reverted(ctx, p)
	})
}

// sharedMerged ends a shared pull, and lets the issues of its tasks be closed. If more has
// landed on its branch, or is going to, that gets a request of its own.
func (l *look) sharedMerged(ctx context.Context, p pull.Pull, seen forge.Pull, commit string) error {
	last, _, err := fault.Found(l.Repo.Resolve(ctx, git.Branch(p.Branch)))
	if err != nil {
		return err
	}
	head := seen.Head
	if _, known, _ := fault.Found(l.Repo.Resolve(ctx, head)); !known { // a person's, on top of all of ours
		head = last
	}
	whole, err := l.has(ctx, head, last)
	if err != nil {
		return err
	}
	closings, err := l.Store.Closings(ctx, p.Branch)
	if err != nil {
		return err
	}
	closings = slices.DeleteFunc(closings, func(c pull.Closing) bool {
		there, _ := l.has(ctx, head, c.Commit) // else it waits for the next request
		return !there
	})
	return l.DB.Write(ctx, func(ctx context.Context) error {
		for _, c := range closings {
			c.Target, c.Commit = p.Base, commit
			if err := l.Store.PutClosing(ctx, c); err != nil {
				return err
			}
		}
		_, complete, err := l.tasksLeft(ctx, p)
		if err != nil {
			return err
		}
		now, err := l.Store.Get(ctx, p.ID)
		if err != nil {
			return err
		}
		more := !whole || !complete || now.Due > p.Due || slices.ContainsFunc(now.Notes, func(n pull.Note) bool { return n.To != "" && n.Answer == "" })
		if err := l.Lifecycle.EndPull(ctx, p, forge.Merged); err != nil {
			return err
		}
		if _, err := l.Store.Update(ctx, p.ID, func(p *pull.Pull) {
			p.Finished = head
			if more {
				p.Reopen()
				p.Due++
			}
		}); err != nil {
			return err
		}
		return l.log(ctx, p, event.Proposed, fmt.Sprintf("%s was merged into %s as %.7s", p.Name(), l.name, commit))
	})
}

// mergeNext takes one step towards the merge of the pulls that are ready, and goes on after a merge.
func (l *look) mergeNext(ctx context.Context) error {
	for {
		ready, err := l.ready(ctx)
		if err != nil {
			return err
		}
		p, step := pull.Next(ready, l.tip, 2*l.Config.Forge.Poll, l.Now())
		if step == pull.Wait {
			return nil
		}
		t, err := l.taskOf(ctx, p)
		if err != nil || !t.waits {
			return err
		}
		if step == pull.Update {
			_, err := l.update(ctx, p, t)
			return l.noteProblem(ctx, err, p)
		}
		merged, err := l.merge(ctx, p)
		if !merged {
			return l.noteProblem(ctx, err, p)
		}
	}
}

// ready returns the base's pulls that have all their work in them.
func (l *look) ready(ctx context.Context) (ready []pull.Pull, err error) {
	w, err := l.Watch(ctx)
	if err != nil {
		return nil, err
	}
	for _, p := range w.Pulls {
		if p.Base != l.base || p.Number == 0 || !p.Complete || p.Problem.Why != "" && p.MergeAsked.IsZero() {
			continue
		}
		t, err := l.taskOf(ctx, p)
		if err != nil {
			return nil, err
		}
		if t.waits || p.Updating != "" {
			ready = append(ready, p)
		}
	}
	return ready, nil
}

// merge asks the forge to merge the head that was tested, and reports whether it has.
func (l *look) merge(ctx context.Context, p pull.Pull) (merged bool, err error) {
	// The look is old by now: a comment may have come, and the base may have moved.
	seen, err := l.lookAt(ctx, p)
	if err != nil || seen.State != forge.Open || seen.Base != l.name || seen.Head != p.Tested || seen.Activity != p.Activity || seen.BaseTip != p.TestedOn || seen.CI != p.CI {
		return false, err
	}
	if p, err = l.Store.Update(ctx, p.ID, func(p *pull.Pull) { p.MergeAsked = l.Now() }); err != nil {
		return false, err
	}
	refusal := l.forge.Merge(ctx, p.Number, p.Tested, l.Config.Merge.Strategy)
	switch code := fault.CodeOf(refusal); {
	case code == forge.HeadMoved, code == forge.Behind:
		_, err = l.Store.Update(ctx, p.ID, func(p *pull.Pull) { p.MergeAsked = time.Time{} })
		return false, err
	case code == forge.Refused, code == forge.Denied:
		_, err = l.Store.Update(ctx, p.ID, func(p *pull.Pull) { p.Refused(refusal.Error(), l.Config.Forge.Poll, l.Now()) })
		return false, err
	case refusal != nil:
		return false, refusal
	}
	if seen, err = l.lookAt(ctx, p); err != nil || seen.State != forge.Merged { // as in a merge queue
		return false, err
	}
	if err := l.fetchBase(ctx); err != nil {
		return false, err
	}
	_, err = l.end(ctx, p, task{})
	return err == nil, err
}

// lookAt asks the forge about one pull again.
func (l *look) lookAt(ctx context.Context, p pull.Pull) (forge.Pull, error) {
	seen, err := forge.PullOf(ctx, l.forge, p.Number)
	if err == nil {
		l.seen[p.Number] = seen
	}
	return seen, err
}

// closeIssues closes the issues whose tasks have landed. One that the forge will not close
// is tried again whenever there is other business with it.
func (s *Service) closeIssues(ctx context.Context) error {
	due, err := s.Store.Closings(ctx, "")
	for _, c := range due {
		failure := s.closeIssue(ctx, c)
		switch {
		case isOutage(failure), ctx.Err() != nil:
			return failure
		case failure == nil:
			err = errors.Join(err, s.Store.DropClosing(ctx, c.Task))
		case c.Problem == "":
			c.Problem = failure.Error()
			err = errors.Join(err, s.Store.PutClosing(ctx, c), fmt.Errorf("%s has landed, but its issue #%d could not be closed: %w", c.Task, c.Issue, failure))
		}
		if fault.CodeOf(failure) == fault.NotFound {
			err = errors.Join(err, s.Store.DropClosing(ctx, c.Task))
		}
	}
	return err
}

func (s *Service) closeIssue(ctx context.Context, c pull.Closing) error {
	card, _, err := fault.Found(s.Board.Card(ctx, c.Task))
	if err != nil || card.Status != board.StatusDone { // it has been reverted meanwhile
		return err
	}
	remote, branch := "origin", c.Target
	if git.IsRemote(c.Target) {
		if remote, branch, err = s.Repo.SplitRemote(ctx, c.Target); err != nil {
			return err
		}
	} else {
		branch = "the local branch " + branch
	}
	f, err := s.Forge(ctx, remote)
	if err != nil {
		return err
	}
	comment := fmt.Sprintf("This has landed on %s as %s.", branch, c.Commit)
	if c.Commit == "" {
		comment = fmt.Sprintf("This is on %s already.", branch)
	}
	return f.CloseIssue(ctx, c.Issue, comment)
}
