package pulls

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/core/event"
	"github.com/overstory-go/overstory/internal/core/pull"
	"github.com/overstory-go/overstory/internal/sys/config"
	"github.com/overstory-go/overstory/internal/sys/git"
	"github.com/overstory-go/overstory/merge"
)

// This file moves a pull's branch, which only ever goes forward.

// publish finds out where a pull's branch is, and pushes what has passed the gate.
func (l *look) publish(ctx context.Context, p pull.Pull, t task) (pull.Pull, error) {
	if p.Shared && p.Number == 0 {
		if err := l.Landing.EnsureBranch(ctx, p); err != nil {
			return p, err
		}
	}
	head, _, err := fault.Found(l.Repo.Resolve(ctx, git.Branch(p.Branch)))
	if err == nil && head != l.seen[p.Number].Head { // a push that is refused asks again
		head, err = l.Landing.FetchHead(ctx, p)
	}
	switch {
	case err != nil:
		return p, err
	case p.Gated != nil:
		return l.push(ctx, p, t, head)
	case head == p.Head:
		return p, nil
	}
	return l.pushedTo(ctx, p, head)
}

// pushedTo records that a pull's branch has been found at another head.
func (s *Service) pushedTo(ctx context.Context, p pull.Pull, head string) (pull.Pull, error) {
	return s.Store.Update(ctx, p.ID, func(p *pull.Pull) {
		p.MoveTo(head, s.Now())
		p.Touched, p.Due = true, p.Due+1
	})
}

// push takes a branch from head to what has been gated, unless someone has pushed meanwhile.
func (l *look) push(ctx context.Context, p pull.Pull, t task, head string) (pull.Pull, error) {
	gated := *p.Gated
	tip, err := l.Repo.Resolve(ctx, gated.Commit+"^")
	if err != nil {
		return p, err
	}
	there, err := l.isSame(ctx, head, gated.Commit, tip) // as after a kill, or if it was current
	if err != nil {
		return p, err
	}
	known, err := l.has(ctx, gated.From, head)
	if err != nil {
		return p, err
	}
	replaces := gated.Own != "" && head == p.Head && !p.Touched // work of ours that was done again
	if !there && !known && !replaces {
		return l.gateAgain(ctx, p, t, head)
	}
	idle, err := l.isIdle(ctx, p, head, tip)
	if err != nil {
		return p, err
	}
	next := head
	if !there && !idle {
		if next, err = l.nextHead(ctx, p, head, tip); err != nil {
			return p, err
		}
		if err := l.Landing.Push(ctx, p, head, next); err != nil {
			if now, _ := l.Landing.FetchHead(ctx, p); now != "" && now != head {
				return l.push(ctx, p, t, now)
			}
			return p, err
		}
	}
	if err := l.Landing.DropStage(ctx, p.Stage()); err != nil {
		return p, err
	}
	return l.recordPush(ctx, p, t, pushed{head: next, tip: tip, tested: there || !idle, changed: !idle})
}

// has reports whether tip has commit, which may be "" for none.
func (l *look) has(ctx context.Context, tip, commit string) (bool, error) {
	if commit == "" || tip == "" {
		return commit == "", nil
	}
	return l.Repo.Contains(ctx, tip, commit)
}

// isSame reports whether head has the files of the commit gated, and the tip that it was made on.
func (l *look) isSame(ctx context.Context, head, gated, tip string) (bool, error) {
	if current, err := l.has(ctx, head, tip); err != nil || !current {
		return false, err
	}
	files, err := l.Repo.Changed(ctx, head, gated)
	return len(files) == 0, err
}

// isIdle reports whether an agent has handed back the head that it was given. To push only
// the base's new commits then would cost a run of the checks, and perhaps an approval.
func (l *look) isIdle(ctx context.Context, p pull.Pull, head, tip string) (bool, error) {
	if p.Gated.Own == "" || head == "" || head != p.Head && p.Gated.From == p.Gated.Own {
		return false, nil
	}
	if had, err := l.has(ctx, head, p.Gated.Own); err != nil || !had {
		return false, err
	}
	merged, err := l.Repo.MergeTrees(ctx, head, tip)
	return len(merged.Clashes) == 0, err
}

// nextHead returns a commit with the files that were gated, which comes after the branch's
// head and the base's tip. It is the agent's own if that will do.
func (l *look) nextHead(ctx context.Context, p pull.Pull, head, tip string) (string, error) {
	gated := p.Gated
	withCommits, err := l.has(ctx, gated.Commit, gated.From) // the queue leaves out those that may not land
	if err != nil || !withCommits && head == "" {
		return gated.Commit, err
	}
	parents := []string{head, tip}
	if withCommits {
		parents = slices.Compact([]string{gated.From, cmp.Or(head, gated.From), tip})
	}
	newest, err := l.Repo.Newest(ctx, parents)
	if err != nil {
		return "", err
	}
	parents = slices.DeleteFunc(parents, func(commit string) bool { return !slices.Contains(newest, commit) })
	if len(parents) == 1 {
		if same, err := l.isSame(ctx, parents[0], gated.Commit, tip); same || err != nil {
			return parents[0], err
		}
	}
	_, branch, err := l.Repo.SplitRemote(ctx, p.Branch)
	if err != nil {
		return "", err
	}
	message := fmt.Sprintf("Merge branch '%s' into %s", l.name, branch)
	if onlyMerges := slices.Contains(parents, tip) && (withCommits || gated.Own == ""); !onlyMerges {
		messages, err := l.Repo.Messages(ctx, tip, gated.Commit, 1)
		if err != nil {
			return "", err
		}
		message = messages[0]
	}
	return l.Repo.CommitTree(ctx, gated.Commit+"^{tree}", message, parents...)
}

// pushed is where a branch is, once what was gated has been dealt with.
type pushed struct {
	head, tip string
	tested    bool // head has the files that were gated on tip
	changed   bool // by the agent
}

func (l *look) recordPush(ctx context.Context, p pull.Pull, t task, to pushed) (pull.Pull, error) {
	gated, answer := *p.Gated, ""
	if gated.Own != "" && t.card.ID != 0 {
		commit := ""
		if to.changed {
			commit = to.head
		}
		summary, err := l.lastWords(ctx, t.card)
		if err != nil {
			return p, err
		}
		answer = pull.Answer(commit, summary)
	}
	message, err := messageOf(ctx, l.Repo, gated.Commit)
	if err != nil {
		return p, err
	}
	err = l.DB.Write(ctx, func(ctx context.Context) (err error) {
		if p.Number != 0 && to.head != p.Head {
			if err := l.log(ctx, p, event.Proposed, fmt.Sprintf("%.7s to %s", to.head, p.Name())); err != nil {
				return err
			}
		}
		p, err = l.Store.Update(ctx, p.ID, func(p *pull.Pull) {
			p.MoveTo(to.head, l.Now())
			if p.Gated != nil && *p.Gated == gated {
				p.Gated = nil
			}
			if to.tested {
				p.Tested, p.TestedOn = to.head, to.tip
			}
			if gated.Own == "" {
				return
			}
			p.Own, p.Message = gated.Own, message
			p.Answered(t.card.HeldBy, answer)
			for i, n := range p.Notes {
				if n.Answer == "" { // an agent that was replaced has taken it along
					p.Notes[i].To = ""
				}
			}
		})
		return err
	})
	return p, err
}

// lastWords returns what a task's agent said when it last closed it.
func (s *Service) lastWords(ctx context.Context, card board.Card) (string, error) {
	detail, err := s.Board.Detail(ctx, card.TaskID())
	for _, r := range slices.Backward(detail.Requests) {
		if r.Kind == board.RequestDone && r.Comment != card.Title { // which stands in for none
			return r.Comment, nil
		} else if r.Kind == board.RequestDone {
			break
		}
	}
	return "", err
}

// gateAgain drops what was gated without the commits that someone has pushed since. An
// agent's work goes back in the queue, where it is joined with them.
func (l *look) gateAgain(ctx context.Context, p pull.Pull, t task, head string) (pull.Pull, error) {
	gated := *p.Gated
	e, err := l.entryFor(ctx, p, t, gated.Own)
	if err != nil {
		return p, err
	}
	err = l.DB.Write(ctx, func(ctx context.Context) (err error) {
		if gated.Own != "" {
			if _, err := l.enqueue(ctx, p, e); err != nil {
				return err
			}
		}
		p, err = l.Store.Update(ctx, p.ID, func(p *pull.Pull) {
			p.MoveTo(head, l.Now())
			p.Touched, p.Compared = true, ""
			if p.Gated != nil && *p.Gated == gated {
				p.Gated = nil
			}
		})
		return err
	})
	return p, err
}

// entryFor returns the entry that gates head for a pull.
func (l *look) entryFor(ctx context.Context, p pull.Pull, t task, head string) (merge.Entry, error) {
	e, err := l.lastEntry(ctx, p)
	if err != nil {
		return e, err
	}
	a, held, err := fault.Found(l.Agents.Get(ctx, t.card.HeldBy))
	switch {
	case held:
		e, err = l.Landing.EntryFor(ctx, a, t.card)
	case p.Shared: // the last task's agent is the model for a resolver
		e = merge.Entry{Branch: p.Lane(), Gate: e.Gate, Task: e.Task, Agent: e.Agent, Title: fmt.Sprintf("Merge branch '%s'", l.name), Via: config.ViaPR}
	}
	e.Head, e.Target, e.Via, e.Auto = head, p.Base, cmp.Or(e.Via, config.ViaPRs), true
	return e, err
}

// enqueue queues an entry for a pull, unless its task has moved on since the look began.
// It must be called in a transaction.
func (l *look) enqueue(ctx context.Context, p pull.Pull, e merge.Entry) (bool, error) {
	t, err := l.taskOf(ctx, p)
	if err != nil || !t.waits || t.card.Request != e.Request {
		return false, err
	}
	l.Lifecycle.NeedLoop(ctx)
	_, err = l.Queue.Enqueue(ctx, e)
	return err == nil, err
}

// update has a pull's head merged with the base's tip and gated, to be pushed.
func (l *look) update(ctx context.Context, p pull.Pull, t task) (pull.Pull, error) {
	e, err := l.entryFor(ctx, p, t, p.Head)
	if err != nil {
		return p, err
	}
	err = l.DB.Write(ctx, func(ctx context.Context) error {
		if now, err := l.Store.Get(ctx, p.ID); err != nil || now.Busy() {
			return err
		}
		if queued, err := l.enqueue(ctx, p, e); !queued {
			return err
		}
		p, err = l.Store.Update(ctx, p.ID, func(p *pull.Pull) { p.Updating, p.Compared = e.Head, e.Head+" "+l.tip })
		return err
	})
	return p, err
}

// followBase updates a pull that conflicts with its base. A shared one also takes in the
// base's commits while its tasks land, so that the later ones start from them; its conflicts
// wait until all are in, since any landing would undo the resolution.
func (l *look) followBase(ctx context.Context, p pull.Pull, t task) (pull.Pull, error) {
	seen, opened := l.seen[p.Number]
	landing := p.Shared && !p.Complete
	follows := landing || p.Finished != "" && p.Tested == "" // else it would show what was squashed before
	if !opened || !t.waits || p.Busy() || len(p.Notes) > 0 || p.Compared == p.Head+" "+l.tip || seen.Mergeable && !follows {
		return p, nil
	}
	current, err := l.has(ctx, p.Head, l.tip)
	if err != nil {
		return p, err
	}
	var merged git.Merged
	if !current {
		if merged, err = l.Repo.MergeTrees(ctx, p.Head, l.tip); err != nil {
			return p, err
		}
	}
	switch conflicts := len(merged.Clashes) > 0; {
	case conflicts && landing:
		return p, nil
	case conflicts, follows && !current:
		return l.update(ctx, p, t)
	}
	return l.Store.Update(ctx, p.ID, func(p *pull.Pull) { p.Compared = p.Head + " " + l.tip })
}
