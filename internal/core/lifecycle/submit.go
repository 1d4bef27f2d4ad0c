package lifecycle

import (
	"context"
	"errors"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/base/text"
	"github.com/overstory-go/overstory/internal/core/agentstate"
	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/core/event"
	"github.com/overstory-go/overstory/internal/sys/proc"
	"github.com/overstory-go/overstory/mail"
	"github.com/overstory-go/overstory/merge"
)

// Submission is an agent's claim that its task is finished, once it is verified.
type Submission struct {
	Agent   string
	Entry   merge.Entry // with no Files if there is nothing to land, and no Head if nothing to check either
	Request board.RequestInput
	// Notice, if it has a subject, goes to the agent's superior.
	Notice mail.Draft
}

// Submit marks an agent finished, files its done request and queues its branch.
// It reports whether the claim was news. For an agent that resolves a conflict it
// only ends the agent's own part, and the task stays as it is.
func (l *Lifecycle) Submit(ctx context.Context, s Submission) (news bool, err error) {
	err = l.DB.Write(ctx, func(ctx context.Context) error {
		a, err := l.Agents.Get(ctx, s.Agent)
		if err != nil {
			return err
		}
		if a.Resolves() {
			_, err := l.MarkEnded(ctx, a.Name, agentstate.Exited{Phase: agents.Finished})
			return err
		}
		news, err = l.recordDoneClaim(ctx, a, s)
		if err != nil || !news {
			return err
		}
		l.NeedLoop(ctx)
		if s.Notice.Subject == "" {
			return nil
		}
		return l.TellSuperior(ctx, a, s.Notice)
	})
	return news && err == nil, err
}

// NoteRefusal shows everyone why an agent's claim was turned down, if err says that it was.
// It returns err, which is the agent's answer whether or not that could be recorded.
func (l *Lifecycle) NoteRefusal(ctx context.Context, a agents.Agent, err error) error {
	if !fault.Refused(err) {
		return err
	}
	reason := err
	if refusal, ok := errors.AsType[*fault.Error](err); ok {
		reason = refusal.Err // its hint is for the agent
	}
	why := text.Summary(proc.Redact(reason.Error()))
	l.Events.AddFailure(ctx, "the note of a refusal", l.DB.Write(ctx, func(ctx context.Context) error {
		if _, err := l.State.Record(ctx, a.Name, agentstate.CloseRefused{Why: why}); err != nil {
			return err
		}
		return l.Log(ctx, a, event.Event{Kind: event.Refused, Level: event.Warn, Text: why})
	}))
	return err
}

func (l *Lifecycle) recordDoneClaim(ctx context.Context, a agents.Agent, s Submission) (news bool, err error) {
	card, err := l.Board.Card(ctx, a.Task)
	if err != nil {
		return false, err
	}
	queued, err := l.Queue.List(ctx, merge.Filter{Open: true, Branch: a.Branch})
	if err != nil {
		return false, err
	}
	holds := card.HeldBy == a.Name
	alreadyQueued := len(queued) > 0 && queued[0].Head == s.Entry.Head
	if a.Done && (!holds || alreadyQueued) {
		return false, nil
	}
	if err := l.CheckWorkersDone(ctx, a); err != nil {
		return false, err
	}
	a, err = l.State.Record(ctx, a.Name, agentstate.Finished{})
	if err != nil || !holds {
		return true, err
	}
	return true, l.fileDoneRequest(ctx, a, card, s)
}

// fileDoneRequest files an agent's done request, and queues what it has to land.
//
// Only on an epic that the owner has approved does the evidence hold work back.
// Whoever runs a plan or slings an agent has not asked to judge it.
func (l *Lifecycle) fileDoneRequest(ctx context.Context, a agents.Agent, card board.Card, s Submission) error {
	run, err := l.Board.RunOf(ctx, card)
	if err != nil {
		return err
	}
	judged, unchanged := a.Run != "" && !run.RunsAsPlan(), len(s.Entry.Files) == 0
	if unchanged && judged && !a.ReadOnly && a.Command == "" {
		s.Request.Flags = append(s.Request.Flags, board.FlagNoChangeInTree)
	}
	r, err := l.Board.FileRequest(ctx, board.Agent(a.Name), a.Task, s.Request)
	if err != nil {
		return err
	}
	queued := s.Entry.Head != ""
	if queued {
		s.Entry.Request = r.ID
		_, err = l.Queue.Enqueue(ctx, s.Entry)
	} else {
		err = l.Queue.Withdraw(ctx, a.Branch)
	}
	if err != nil {
		return err
	}
	switch nothingToJudge := unchanged && (r.Wait == board.WaitLanding || r.Wait == board.WaitReview || !judged); {
	case nothingToJudge && !queued:
		return l.AcceptUnchanged(ctx, a, r.ID, "")
	case nothingToJudge && r.Wait != board.WaitLanding: // only its accept command is left
		if _, err := l.Board.Accept(ctx, board.Program(), r.ID, ""); err != nil {
			return err
		}
	}
	return l.Log(ctx, a, event.Event{Kind: event.Done, Text: text.Summary(r.Comment)})
}

// AcceptUnchanged makes a task done whose done request has nothing to land.
func (l *Lifecycle) AcceptUnchanged(ctx context.Context, a agents.Agent, request, comment string) error {
	return l.DB.Write(ctx, func(ctx context.Context) error {
		if _, err := l.Board.AcceptUnchanged(ctx, request, comment); err != nil {
			return err
		}
		return l.taskDone(ctx, a, "nothing to land")
	})
}

// taskDone logs how an agent's task came to be done, ticks its row, and closes the
// groups that waited only for it.
func (l *Lifecycle) taskDone(ctx context.Context, a agents.Agent, how string) error {
	card, known, err := fault.Found(l.Board.Card(ctx, a.Task)) // not every branch has a task
	if err != nil {
		return err
	}
	if known && card.Status == board.StatusDone {
		if err := l.markRows(ctx, card); err != nil {
			return err
		}
	}
	if err := l.Log(ctx, a, event.Event{Kind: event.Landed, Text: how}); err != nil {
		return err
	}
	return l.CloseGroups(ctx)
}
