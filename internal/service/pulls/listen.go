package pulls

import (
	"context"
	"slices"
	"time"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/core/pull"
	"github.com/overstory-go/overstory/internal/sys/forge"
)

// checksRest is how long the checks of a head that stays red are left unread. One that is
// run again and fails between two looks shows in no other way.
const checksRest = 30 * time.Minute

// listen turns what the forge has to say of a pull into notes. Each is recorded with its id,
// and so is heard once.
func (l *look) listen(ctx context.Context, p pull.Pull, t task) (_ pull.Pull, err error) {
	seen, opened := l.seen[p.Number]
	if !opened {
		return p, nil
	}
	p.See(seen) // it is recorded with the notes, or a failed check would seem for a moment to be nobody's
	var notes []pull.Note
	// A person's own branch has no agent, and they read its comments themselves.
	if seen.Activity != p.Activity && (p.Shared || p.Task != "") {
		comments, err := l.forge.Comments(ctx, p.Number)
		if err != nil {
			return p, err
		}
		for _, c := range comments {
			if n, forAgent := pull.OfComment(c); forAgent {
				notes = append(notes, n)
			}
		}
	}
	checksAt := p.ChecksAt
	if p.CI == forge.Failed && p.Complete && t.waits && l.Now().Sub(checksAt).Abs() > checksRest {
		failed, err := l.failedChecks(ctx, p)
		if err != nil {
			return p, err
		}
		notes, checksAt = append(notes, failed...), l.Now()
	}
	return l.Store.Update(ctx, p.ID, func(p *pull.Pull) {
		if p.Queued && !seen.Queued && seen.Head == p.Head {
			p.Refused("it has dropped out of the merge queue", l.Config.Forge.Poll, l.Now())
		}
		p.See(seen)
		for _, n := range notes {
			p.Hear(n)
		}
		p.Activity, p.ChecksAt = seen.Activity, checksAt
	})
}

func (l *look) failedChecks(ctx context.Context, p pull.Pull) (notes []pull.Note, err error) {
	checks, err := l.forge.Checks(ctx, p.Head)
	if err != nil {
		return nil, err
	}
	for _, c := range checks {
		if c.State != forge.Failed || slices.Contains(p.Heard, pull.OfCheck(c, "").ID) {
			continue
		}
		log, err := l.forge.Log(ctx, c)
		if isOutage(err) {
			return nil, err
		} else if err != nil {
			log = c.Summary + "\nIts log could not be read: " + err.Error()
		}
		notes = append(notes, pull.OfCheck(c, log))
	}
	return notes, nil
}

// answer replies to each comment whose fix is on the branch, and forgets the other notes
// that have been dealt with.
func (l *look) answer(ctx context.Context, p pull.Pull, _ task) (_ pull.Pull, err error) {
	if p, err = l.noteFollowUp(ctx, p); err != nil {
		return p, err
	}
	for _, n := range slices.Clone(p.Notes) {
		if n.Answer == "" {
			continue
		}
		if n.Kind == pull.Comment {
			// A comment that was deleted, or whose thread is locked, gets no answer.
			err := l.forge.Reply(ctx, p.Number, n.Comment, n.Comment.ID, n.Answer)
			if code := fault.CodeOf(err); err != nil && code != fault.NotFound && code != forge.Refused {
				return p, err
			}
		}
		p, err = l.Store.Update(ctx, p.ID, func(p *pull.Pull) {
			p.Notes = slices.DeleteFunc(p.Notes, func(other pull.Note) bool { return other.ID == n.ID && other.Answer != "" })
		})
		if err != nil {
			return p, err
		}
	}
	return p, nil
}

// noteFollowUp gives a shared pull's notes their answer, once the task that has them is over.
func (l *look) noteFollowUp(ctx context.Context, p pull.Pull) (pull.Pull, error) {
	i := slices.IndexFunc(p.Notes, func(n pull.Note) bool { return n.To != "" && n.Answer == "" })
	if !p.Shared || i < 0 {
		return p, nil
	}
	ref := p.Notes[i].To
	card, known, err := fault.Found(l.Board.Card(ctx, ref))
	if err != nil || known && !card.Status.Finished() {
		return p, err
	}
	commit, summary := "", "The follow-up task was cancelled."
	if card.Status == board.StatusDone {
		if summary, err = l.lastWords(ctx, card); err != nil {
			return p, err
		}
	}
	if card.Landed() {
		commit = card.Lane.LandedSHA
	}
	return l.Store.Update(ctx, p.ID, func(p *pull.Pull) { p.Answered(ref, pull.Answer(commit, summary)) })
}
