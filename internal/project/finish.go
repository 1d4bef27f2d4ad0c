package project

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/core/event"
	"github.com/overstory-go/overstory/internal/sys/git"
	"github.com/overstory-go/overstory/mail"
	"github.com/overstory-go/overstory/merge"
)

// The codes of the refusals to finish.
const (
	CodeUncommitted fault.Code = "uncommitted" // the worktree has edits that no commit holds
	CodeLandStale   fault.Code = "land_stale"  // it would bring back landings that were taken off the target
	CodeGroupOpen   fault.Code = "group_open"  // its workers have not all finished
)

// claim is an agent's word that its task is finished.
type claim struct {
	reason   string
	noChange bool
	// quiet says that the agent announces it itself, by the mail that it is sending.
	quiet bool
}

// finish verifies an agent's claim. It then files the done request, queues the
// branch and tells the agent's superior, all in one transaction. It returns the
// entry as verified, and whether the claim was news.
func (p *Project) finish(ctx context.Context, a agents.Agent, c claim) (entry merge.Entry, news bool, err error) {
	if a.Resolves() {
		return entry, false, p.handIn(ctx, a, agents.Finished, "")
	}
	card, err := p.Board.Card(ctx, a.Task)
	if err != nil {
		return entry, false, err
	}
	holds := card.HeldBy == a.Name
	if !holds && !a.Done && !a.ReadOnly {
		return entry, false, fault.New(board.CodeNotHeld, "%s no longer holds %s, which is %s", a.Name, a.Task, standing(card)).
			Hint("leave your work as it is, and end your turn")
	}
	if holds && !a.ReadOnly {
		if entry, err = p.verify(ctx, a, card, c.noChange); err != nil {
			return entry, false, err
		}
	}
	work, err := p.evidenceFor(ctx, a, entry)
	if err := cmp.Or(err, p.checkHandedIn(a)); err != nil {
		return entry, false, err
	}
	err = p.write(ctx, func(ctx context.Context) error {
		if a, err = p.Agents.Get(ctx, a.Name); err != nil {
			return err
		}
		if news, err = p.file(ctx, a, entry, work, cmp.Or(c.reason, card.Title)); err != nil || !news || c.quiet {
			return err
		}
		return p.report(ctx, a, mail.Draft{
			From: a.Name, Type: mail.WorkerDone, Subject: summary("Done: " + a.Task + " " + card.Title),
			Body: cmp.Or(c.reason, card.Title), Payload: donePayload(mail.Payload{}, a, entry),
		})
	})
	if err == nil && news {
		err = p.EnsureLoop()
	}
	return entry, news, err
}

// verify checks what an agent has to land. The entry has no Head if that is
// nothing, as the agent claims.
func (p *Project) verify(ctx context.Context, a agents.Agent, card board.Card, noChange bool) (merge.Entry, error) {
	edits, err := git.Repo{Dir: a.Worktree}.Uncommitted(ctx)
	if err != nil && isThere(a.Worktree) { // without a worktree there are none
		return merge.Entry{}, err
	}
	if len(edits) > 0 {
		return merge.Entry{}, fault.New(CodeUncommitted, "%s has uncommitted changes: %s", a.Name, summary(strings.Join(edits, ", "))).
			Hint("commit or remove them, then close the task again").About(edits...)
	}
	entry, err := p.entryFor(ctx, a, card)
	if err == nil {
		entry, err = p.Queue.Verify(ctx, entry)
	}
	switch empty := fault.CodeOf(err) == merge.CodeNoCommits; {
	case empty && noChange:
		return merge.Entry{}, nil
	case empty:
		return entry, fault.New(merge.CodeNoCommits, "%s has no commits to land", a.Branch).
			Hint("commit your work there, or if none was needed: overstory task close %s --no-change --reason TEXT", a.Task)
	case err == nil && noChange && a.Command == "":
		return entry, fault.New(fault.Invalid, "%s changes %s", a.Branch, summary(strings.Join(entry.Files, ", "))).
			Hint("close the task without --no-change")
	}
	return entry, err
}

// file records a verified claim, and reports whether it was news.
func (p *Project) file(ctx context.Context, a agents.Agent, entry merge.Entry, work Evidence, reason string) (bool, error) {
	card, err := p.Board.Card(ctx, a.Task)
	if err != nil {
		return false, err
	}
	holds := card.HeldBy == a.Name
	queued, err := p.Queue.List(ctx, merge.Filter{Open: true, Branch: a.Branch})
	if err != nil || a.Done && (!holds || len(queued) > 0 && queued[0].Head == entry.Head) {
		return false, err
	}
	if err := p.checkBatchOver(ctx, a); err != nil {
		return false, err
	}
	if a, err = p.Agents.Update(ctx, a.Name, func(a *agents.Agent) error {
		a.Done = true
		return nil
	}); err != nil || !holds {
		return true, err
	}

	return true, p.request(ctx, a, card, entry, work.doneRequest(reason))
}

// request files an agent's done request, and queues what it has to land.
//
// Only on an epic that the owner has approved does the evidence hold work back.
// Whoever runs a plan or slings an agent has not asked to judge it.
func (p *Project) request(ctx context.Context, a agents.Agent, card board.Card, entry merge.Entry, in board.RequestInput) error {
	run, err := p.runOf(ctx, card)
	if err != nil {
		return err
	}
	judged := a.Run != "" && !isPlan(run)
	if entry.Head == "" && judged && !a.ReadOnly && a.Command == "" {
		in.Flags = append(in.Flags, board.FlagNoChangeInTree)
	}
	r, err := p.Board.FileRequest(ctx, board.Agent(a.Name), a.Task, in)
	if err != nil {
		return err
	}
	entry.Request = r.ID
	switch {
	case entry.Head != "":
		_, err = p.Queue.Enqueue(ctx, entry)
	case r.Wait == board.WaitLanding || r.Wait == board.WaitReview || !judged:
		_, err = p.Board.AcceptUnchanged(ctx, r.ID, "")
		return errors.Join(err, p.Queue.Withdraw(ctx, a.Branch), p.settled(ctx, a, "nothing to land"))
	default:
		err = p.Queue.Withdraw(ctx, a.Branch)
	}
	return errors.Join(err, p.record(ctx, a, event.Event{Kind: event.Done, Text: summary(r.Comment)}))
}

// settled notes that an agent's task is done, and closes the groups that waited
// only for it.
func (p *Project) settled(ctx context.Context, a agents.Agent, how string) error {
	return errors.Join(p.record(ctx, a, event.Event{Kind: event.Landed, Text: how}), p.closeGroups(ctx))
}

// finishCommand commits what a command that succeeded has left, and finishes
// its task.
func (p *Project) finishCommand(ctx context.Context, a agents.Agent) error {
	if a.Task == "" || a.Branch == "" {
		return nil
	}
	card, err := p.Board.Card(ctx, a.Task)
	if err != nil || card.HeldBy != a.Name && !a.ReadOnly {
		return err // it has closed the task itself, one way or another
	}
	if !a.ReadOnly && !a.Remote() { // a worker commits on its node
		if _, err := p.Trees.Commit(ctx, a.Name, card.Title); err != nil {
			return err
		}
	}
	_, _, err = p.finish(ctx, a, claim{noChange: true})
	return err
}

// park gives an agent's task up for now. Its work stays in its worktree, its
// files become free, and its superior is told. Call it in a transaction.
func (p *Project) park(ctx context.Context, a agents.Agent, why string) error {
	if a.Resolves() {
		return p.handIn(ctx, a, agents.Stopped, "it gave up: "+why)
	}
	if err := p.release(ctx, a, why); err != nil {
		return err
	}
	headline, _, _ := strings.Cut(why, "\n")
	return errors.Join(
		p.record(ctx, a, event.Event{Kind: event.Parked, Level: event.Error, Text: summary(headline)}),
		p.report(ctx, a, mail.Draft{
			From: a.Name, Type: mail.Error, Priority: mail.High, Subject: summary("Failed: " + a.Task + ": " + headline),
			Body: join(why, fmt.Sprintf("The work is kept in %s, on %s.", a.Worktree, a.Branch)),
		}))
}

// release is the part of park that tells nobody.
func (p *Project) release(ctx context.Context, a agents.Agent, why string) error {
	held, err := p.Board.HeldBy(ctx, a.Name)
	if err == nil && len(held) > 0 {
		_, err = p.Board.Park(ctx, board.Program(), a.Task, clip(why))
	}
	if err != nil {
		return err
	}
	_, err = p.Agents.Update(ctx, a.Name, func(a *agents.Agent) error {
		a.Done, a.Note = false, "An earlier attempt was given up: "+clip(why)
		if a.Phase == agents.Finished { // a command whose work was turned away has not completed anything
			a.Enter(agents.Stopped, "its task is parked", p.Now())
		}
		return nil
	})
	return errors.Join(err, p.Queue.Withdraw(ctx, a.Branch))
}

// donePayload fills in a worker_done's payload with what the program knows.
func donePayload(payload mail.Payload, a agents.Agent, entry merge.Entry) json.RawMessage {
	payload.TaskID, payload.Branch, payload.ExitCode = a.Task, a.Branch, new(0)
	payload.FilesModified = append([]string{}, entry.Files...)
	return payload.JSON()
}
