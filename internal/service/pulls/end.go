package pulls

import (
	"cmp"
	"context"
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

// replicaLag is how long a forge may deny a request that it has just opened.
const replicaLag = time.Minute

// end records the end of a pull if that has come, at the forge or here, and reports whether it has.
func (l *look) end(ctx context.Context, p pull.Pull, t task) (over bool, err error) {
	switch seen := l.seen[p.Number]; {
	case !p.Open():
	case seen.State == forge.Merged && seen.Base != l.name: // which lands nothing on the target
		err = l.Lifecycle.PullClosed(ctx, p, "was merged into "+seen.Base+" instead")
	case seen.State == forge.Merged:
		err = l.merged(ctx, p, seen)
	case p.Number != 0 && seen.Number == 0 && l.Now().Sub(cmp.Or(p.Problem.Since, l.Now())) < replicaLag:
		return false, fault.New(forge.Down, "the forge does not show %s", p.Name()).AsTrouble()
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
	if !p.Empty || t.card.Pending != board.RequestDone {
		return l.Lifecycle.EndPull(ctx, p, forge.Closed)
	}
	e, err := l.lastEntry(ctx, p)
	if err != nil {
		return err
	}
	return l.Lifecycle.PullNeedless(ctx, p, e, t.card)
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
	if !p.MergeAsked.IsZero() && !p.Queued && seen.Head == p.Tested { // a merge queue tests what it makes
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
