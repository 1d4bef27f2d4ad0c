package lifecycle

import (
	"context"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/base/text"
	"github.com/overstory-go/overstory/internal/core/access"
	"github.com/overstory-go/overstory/internal/core/agentstate"
	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/core/event"
	"github.com/overstory-go/overstory/internal/sys/config"
	"github.com/overstory-go/overstory/mail"
)

// RetryTask lets one task of the run epic, or of none, go again. back is the agent that is to
// go on with it. If that has no name, the run decides who does, and passes the note on.
func (l *Lifecycle) RetryTask(ctx context.Context, who access.Caller, epic, card board.Card, back agents.Agent, note string) error {
	return l.DB.Write(ctx, func(ctx context.Context) error {
		l.NeedLoop(ctx)
		if _, err := l.Board.RetryTask(ctx, who.Actor(""), card.ID.String(), note); err != nil {
			return err
		}
		if _, err := l.wakePulls(ctx, card); err != nil { // it may have been merged meanwhile
			return err
		}
		if err := l.Events.Add(ctx, event.Event{Kind: event.Retried, Task: card.TaskID(), Run: epic.ID.String(), Text: text.Summary(note)}); err != nil || back.Name == "" {
			return err
		}
		if err := l.Slinger.Retake(ctx, back.Name); err != nil {
			return err
		}
		if _, err := l.State.Record(ctx, back.Name, agentstate.Retried{}); err != nil || note == "" {
			return err
		}
		return l.Outbox.Post(ctx, mail.Draft{From: who.Address(), To: back.Name, Priority: mail.High, Subject: "Try " + card.TaskID() + " again", Body: note})
	})
}

// Skip leaves a task out of the run epic, or of none. last is its latest agent, which gives
// the task up if it still holds it. Its work stays in its worktree.
func (l *Lifecycle) Skip(ctx context.Context, who access.Caller, epic, card board.Card, last agents.Agent) error {
	return l.DB.Write(ctx, func(ctx context.Context) error {
		l.NeedLoop(ctx) // others may have waited for its files
		if card.HeldBy != "" {
			if err := l.Withdraw(ctx, last, "it was skipped"); err != nil {
				return err
			}
		}
		if _, err := l.Board.Skip(ctx, who.Actor(""), card.ID.String()); err != nil {
			return err
		}
		if epic.Run != nil && epic.Run.Via == config.ViaPR { // its pull request may be complete without it
			if _, err := l.wakePulls(ctx, epic); err != nil {
				return err
			}
		}
		return l.Events.Add(ctx, event.Event{Kind: event.Skipped, Level: event.Warn, Task: card.TaskID(), Run: epic.ID.String()})
	})
}
