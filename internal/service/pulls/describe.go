package pulls

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/base/commitmsg"
	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/core/event"
	"github.com/overstory-go/overstory/internal/core/pull"
	"github.com/overstory-go/overstory/internal/sys/forge"
	"github.com/overstory-go/overstory/merge"
)

// describe opens a pull's request, or brings its text up to date. Its title, and whether
// it is a draft, are left as people have set them, until its last task is in.
func (l *look) describe(ctx context.Context, p pull.Pull, t task) (pull.Pull, error) {
	left, complete, err := l.tasksLeft(ctx, p)
	if err != nil || p.Head == "" || p.Number != 0 && p.Due == 0 && complete == p.Complete {
		return p, err
	}
	r, err := l.requestOf(ctx, p, t)
	if err != nil {
		return p, err
	}
	if r.Title, err = l.titleOf(ctx, p, r.Title); err != nil {
		return p, err
	}
	for _, card := range left {
		r.Work = append(r.Work, pull.Work{Title: card.Title, Open: true})
	}
	seen := l.seen[p.Number]
	if p.Number == 0 {
		return l.open(ctx, p, r, complete)
	}
	text := forge.Text{Title: seen.Title, Body: r.Refresh(seen.Body), Draft: seen.Draft}
	if complete != p.Complete {
		text.Draft = !complete
		if commitmsg.Retyped(seen.Title, r.Title) { // a later task may have made a fix a feature
			text.Title = r.Title
		}
	}
	if text != seen.Text {
		if err := l.forge.EditPull(ctx, p.Number, text); err != nil {
			return p, err
		}
		seen.Text = text
		l.seen[p.Number] = seen
	}
	return l.Store.Update(ctx, p.ID, func(p *pull.Pull) { p.Complete, p.Draft = complete, text.Draft })
}

// open opens a request if the branch has work for one. One that a killed process has opened
// is found first, even if it has been merged since.
func (l *look) open(ctx context.Context, p pull.Pull, r pull.Request, complete bool) (pull.Pull, error) {
	_, branch, err := l.Repo.SplitRemote(ctx, p.Branch)
	if err != nil {
		return p, err
	}
	opened, _, err := fault.Found(l.forge.FindPull(ctx, branch, l.name))
	if err != nil {
		return p, err
	}
	if opened.Number <= p.Previous && opened.State != forge.Open {
		if merged, err := l.has(ctx, l.tip, p.Head); err != nil || merged || p.Head == p.Finished {
			if err == nil && !p.Shared {
				return l.Store.Update(ctx, p.ID, func(p *pull.Pull) { p.Empty, p.Due = true, p.Due+1 })
			}
			return p, err
		}
		template, err := l.template(ctx)
		if err != nil {
			return p, err
		}
		text := r.Text(template)
		text.Draft = !complete
		if opened, err = l.forge.OpenPull(ctx, branch, l.name, text); err != nil {
			return p, err
		}
	}
	err = l.DB.Write(ctx, func(ctx context.Context) error {
		p, err = l.Store.Update(ctx, p.ID, func(p *pull.Pull) {
			p.Number, p.URL, p.Draft, p.Complete = opened.Number, opened.URL, opened.Draft, !opened.Draft || !p.Shared
		})
		if err != nil {
			return err
		}
		return l.log(ctx, p, event.Proposed, p.URL)
	})
	return p, err
}

// template returns the base's template for pull requests, or "".
func (l *look) template(ctx context.Context) (string, error) {
	blobs, err := l.Repo.Blobs(ctx, l.tip, pull.Templates())
	for _, path := range pull.Templates() {
		if blobs[path].Regular() {
			content, err := l.Repo.ReadBlob(ctx, blobs[path])
			return strings.ToValidUTF8(string(content), ""), err
		}
	}
	return "", err
}

// tasksLeft returns the tasks that have yet to land on a shared pull's branch.
func (s *Service) tasksLeft(ctx context.Context, p pull.Pull) (left []board.Card, complete bool, err error) {
	if !p.Shared {
		return nil, true, nil
	}
	epics, err := s.runsOf(ctx, p)
	if err != nil {
		return nil, false, err
	}
	for _, epic := range epics {
		cards, err := s.Board.Subtasks(ctx, epic.ID.String())
		if err != nil {
			return nil, false, err
		}
		left = append(left, slices.DeleteFunc(cards, func(c board.Card) bool { return c.Status.Finished() || c.Skipped() || !c.Confirmed() })...)
	}
	team, err := s.Agents.List(ctx, agents.Filter{Present: true})
	for _, a := range team {
		if err == nil && a.Run == "" && a.Target == p.Branch && !a.ReadOnly {
			var held []board.Card
			held, err = s.Board.HeldBy(ctx, a.Name)
			left = append(left, held...)
		}
	}
	return left, len(left) == 0, err
}

// requestOf returns what is to be said of the work that a pull's branch has.
func (l *look) requestOf(ctx context.Context, p pull.Pull, t task) (r pull.Request, err error) {
	last, err := l.lastEntry(ctx, p)
	if err != nil {
		return r, err
	}
	r.Gate, r.Listed = last.Gate, p.Shared
	if p.Shared {
		return l.sharedRequest(ctx, p, r)
	}
	if last.Accept != "" {
		r.Gate = append(slices.Clip(r.Gate), last.Accept)
	}
	w, err := l.workOf(ctx, t.card, last)
	if t.card.ID == 0 {
		w.Notes = p.Warnings
	}
	r.Title, r.Work = w.Title, []pull.Work{w}
	return r, err
}

func (l *look) sharedRequest(ctx context.Context, p pull.Pull, r pull.Request) (pull.Request, error) {
	entries, err := l.Queue.List(ctx, merge.Filter{})
	if err != nil {
		return r, err
	}
	for _, e := range entries {
		if e.Target != p.Branch || e.Status != merge.StatusMerged || e.Commit == "" || e.Dropped {
			continue
		}
		card, known, err := fault.Found(l.Board.Card(ctx, e.Task))
		if err != nil {
			return r, err
		}
		if before, err := l.has(ctx, p.Finished, e.Commit); err != nil {
			return r, err
		} else if before || known && card.Status != board.StatusDone { // or reverted
			continue
		}
		w, err := l.workOf(ctx, card, e)
		if err != nil {
			return r, err
		}
		r.Work, r.Title = append(r.Work, w), cmp.Or(r.Title, w.Title)
	}
	epics, err := l.runsOf(ctx, p)
	if len(epics) > 0 {
		r.Title = epics[0].Title
	}
	r.Title = cmp.Or(r.Title, fmt.Sprintf("Work for %s", l.name))
	return r, err
}

// workOf describes a task or, without one, a person's branch by its last commit.
func (l *look) workOf(ctx context.Context, card board.Card, e merge.Entry) (pull.Work, error) {
	if card.ID != 0 {
		recap, err := l.Recaps.Of(ctx, card)
		w := pull.Work{Title: card.Title, Description: card.Desc, Summary: recap.Summary, Facts: recap.Facts(), Issue: card.Job.Issue}
		for _, note := range recap.Notes {
			w.Notes = append(w.Notes, note.Text)
		}
		return w, err
	}
	w := pull.Work{Title: e.Title, Description: e.Description}
	results, err := l.Queue.Results(ctx, e.Branch)
	if err != nil {
		return w, err
	}
	if i := slices.IndexFunc(results, func(r merge.Result) bool { return r.ID == e.ID }); i >= 0 {
		w.Notes = results[i].Warnings
	}
	messages, err := l.Repo.Messages(ctx, e.Base, e.Head, 1)
	if w.Title == "" && len(messages) > 0 {
		w.Title, w.Description, _ = strings.Cut(messages[0], "\n")
	}
	return w, err
}
