package landing

import (
	"cmp"
	"context"
	"encoding/json"
	"strings"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/base/text"
	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/core/lifecycle"
	"github.com/overstory-go/overstory/internal/sys/git"
	"github.com/overstory-go/overstory/internal/sys/safefile"
	"github.com/overstory-go/overstory/mail"
	"github.com/overstory-go/overstory/merge"
)

// CodeUncommitted refuses a claim while the worktree has edits that no commit holds.
const CodeUncommitted fault.Code = "uncommitted"

// Claim is an agent's word that its task is finished.
type Claim struct {
	Reason   string
	NoChange bool // there is nothing to land
	Quiet    bool // its superior is not told, or is told in another way
}

// Finish verifies an agent's claim, and submits it.
func (s *Service) Finish(ctx context.Context, a agents.Agent, c Claim) error {
	submission, err := s.Verify(ctx, a, c)
	if err != nil {
		return err
	}
	_, err = s.Lifecycle.Submit(ctx, submission)
	return err
}

// Verify checks an agent's claim against git, and returns what to submit for it.
// It changes nothing.
func (s *Service) Verify(ctx context.Context, a agents.Agent, c Claim) (lifecycle.Submission, error) {
	submission := lifecycle.Submission{Agent: a.Name}
	if a.Resolves() { // the queue judges what it leaves
		return submission, nil
	}
	card, err := s.Board.Card(ctx, a.Task)
	if err != nil {
		return submission, err
	}
	holds := card.HeldBy == a.Name
	if !holds && !a.Done && !a.ReadOnly {
		return submission, fault.New(board.CodeNotHeld, "%s no longer holds %s, which is %s", a.Name, a.Task, card.Standing()).
			Hint("leave your work as it is, and end your turn")
	}
	if a.Role == agents.Planner && !safefile.Exists(s.Layout.PlanDraft(a.Name)) {
		return submission, fault.New(fault.Invalid, "%s has handed in no plan", a.Name).Hint("give it on standard input to: overstory plan submit")
	}
	if holds && !a.ReadOnly {
		if submission.Entry, err = s.verifyWork(ctx, a, card, c.NoChange); err != nil {
			return submission, err
		}
	}
	if holds && submission.Entry.Head == "" && card.Lane != nil {
		if submission.Entry, err = s.EntryForNoChange(ctx, a, card); err != nil {
			return submission, err
		}
	}
	work, err := s.evidenceFor(ctx, submission.Entry)
	if err != nil {
		return submission, err
	}
	reason := cmp.Or(c.Reason, card.Title)
	submission.Request = work.DoneRequest(reason, s.Config.Merge.TestFiles)
	if !c.Quiet {
		submission.Notice = mail.Draft{
			From: a.Name, Type: mail.WorkerDone, Subject: text.Summary("Done: " + a.Task + " " + card.Title),
			Body: reason, Payload: DonePayload(mail.Payload{}, a, submission.Entry),
		}
	}
	return submission, nil
}

// verifyBranch checks what an agent has to land. The entry has no Head if that is
// nothing, as the agent claims.
func (s *Service) verifyBranch(ctx context.Context, a agents.Agent, card board.Card, noChange bool) (merge.Entry, error) {
	edits, err := git.Repo{Dir: a.Worktree}.Uncommitted(ctx)
	if err != nil && safefile.Exists(a.Worktree) { // without a worktree there are none
		return merge.Entry{}, err
	}
	if len(edits) > 0 {
		return merge.Entry{}, fault.New(CodeUncommitted, "%s has uncommitted changes: %s", a.Name, text.Summary(strings.Join(edits, ", "))).
			Hint("commit or remove them, then close the task again").About(edits...)
	}
	entry, err := s.EntryFor(ctx, a, card)
	if err != nil {
		return entry, err
	}
	entry, err = s.Queue.Verify(ctx, entry)
	switch empty := fault.CodeOf(err) == merge.CodeNoCommits; {
	case empty && noChange:
		return merge.Entry{}, nil
	case empty:
		return entry, fault.New(merge.CodeNoCommits, "%s has no commits to land", a.Branch).
			Hint("commit your work there, or if none was needed: overstory task close %s --no-change --reason TEXT", a.Task)
	case err == nil && noChange && a.Command == "" && !s.isPublished(ctx, entry):
		return entry, fault.New(fault.Invalid, "%s changes %s", a.Branch, text.Summary(strings.Join(entry.Files, ", "))).
			Hint("close the task without --no-change")
	}
	return entry, err
}

// EntryForNoChange returns the entry of a task that has nothing to land, by which the
// queue holds the target to its accept command. It has no Head if there is no such command.
func (s *Service) EntryForNoChange(ctx context.Context, a agents.Agent, card board.Card) (merge.Entry, error) {
	entry, err := s.EntryFor(ctx, a, card)
	if err != nil || entry.Accept == "" || a.ReadOnly && card.AcceptCmd == nil { // the project's is for work on files
		return merge.Entry{}, err
	}
	entry.Auto, entry.Via = true, "" // nothing lands, so nobody need ask for it
	entry.Head, err = s.Repo.Resolve(ctx, git.Branch(a.Target))
	entry.Start = entry.Head
	return entry, err
}

// FinishCommand commits what a command that succeeded has left, and finishes its task.
func (s *Service) FinishCommand(ctx context.Context, a agents.Agent) error {
	if a.Task == "" || a.Branch == "" {
		return nil
	}
	card, err := s.Board.Card(ctx, a.Task)
	if err != nil || card.HeldBy != a.Name && !a.ReadOnly {
		return err // it has closed the task itself, one way or another
	}
	if !a.ReadOnly && !a.Remote() { // a worker commits on its node
		if _, err := s.Trees.Commit(ctx, a.Name, card.Title); err != nil {
			return err
		}
	}
	return s.Finish(ctx, a, Claim{NoChange: true})
}

// DonePayload fills in a worker_done's payload with what the program knows.
func DonePayload(payload mail.Payload, a agents.Agent, entry merge.Entry) json.RawMessage {
	payload.TaskID, payload.Branch, payload.ExitCode = a.Task, a.Branch, new(0)
	payload.FilesModified = append([]string{}, entry.Files...)
	return payload.JSON()
}
