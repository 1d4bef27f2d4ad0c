package lifecycle

import (
	"context"
	"fmt"
	"strings"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/base/text"
	"github.com/overstory-go/overstory/internal/core/agentstate"
	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/core/event"
	"github.com/overstory-go/overstory/mail"
)

// Return sends an agent's work back to it, with a letter that says why. The done
// request must have been turned down in the same transaction.
func (l *Lifecycle) Return(ctx context.Context, a agents.Agent, letter mail.Draft, why string) error {
	return l.DB.Write(ctx, func(ctx context.Context) error {
		if _, err := l.State.Record(ctx, a.Name, agentstate.Returned{}); err != nil {
			return err
		}
		if err := l.Queue.Withdraw(ctx, a.Branch); err != nil {
			return err
		}
		// An agent that sees no other way out is the likelier to cheat.
		letter.To, letter.Body = a.Name, text.Paragraphs(letter.Body, fmt.Sprintf(
			"If the task cannot be done as it is written, or only by weakening a test, you may give it up: overstory task close %s --fail REASON", a.Task))
		if err := l.Outbox.Post(ctx, letter); err != nil {
			return err
		}
		return l.Log(ctx, a, returnedEvent(why))
	})
}

func returnedEvent(why string) event.Event {
	return event.Event{Kind: event.Returned, Level: event.Warn, Text: text.Summary(why)}
}

// Park gives an agent's task up for now. Its work stays in its worktree, its files
// become free, and its superior is told. An agent that resolves a conflict gives up
// only its own part.
func (l *Lifecycle) Park(ctx context.Context, a agents.Agent, why string) error {
	if a.Resolves() {
		_, err := l.MarkEnded(ctx, a.Name, agentstate.Exited{Phase: agents.Stopped, Why: text.Summary("it gave up: " + why)})
		return err
	}
	return l.DB.Write(ctx, func(ctx context.Context) error {
		if err := l.Withdraw(ctx, a, why); err != nil {
			return err
		}
		headline, _, _ := strings.Cut(why, "\n")
		if err := l.Log(ctx, a, event.Event{Kind: event.Parked, Level: event.Error, Text: text.Summary(headline)}); err != nil {
			return err
		}
		body := why
		if a.Branch != "" {
			body = text.Paragraphs(why, fmt.Sprintf("The work is kept in %s, on %s.", a.Worktree, a.Branch))
		}
		return l.TellSuperior(ctx, a, mail.Draft{
			From: a.Name, Type: mail.Error, Priority: mail.High, Subject: text.Summary("Failed: " + a.Task + ": " + headline), Body: body,
		})
	})
}

// Withdraw takes a task from its agent and its work out of the queue, as Park
// does, but tells nobody.
func (l *Lifecycle) Withdraw(ctx context.Context, a agents.Agent, why string) error {
	return l.DB.Write(ctx, func(ctx context.Context) error {
		held, err := l.Board.HeldBy(ctx, a.Name)
		if err != nil {
			return err
		}
		if len(held) > 0 {
			if _, err := l.Board.Park(ctx, board.Program(), a.Task, why); err != nil {
				return err
			}
		}
		if _, err := l.State.Record(ctx, a.Name, agentstate.Parked{Why: board.Excerpt(why, a.Task)}); err != nil {
			return err
		}
		return l.Queue.Withdraw(ctx, a.Branch)
	})
}

// Cleared withdraws the task of an agent whose worktree has been removed, if it
// still held one. saved is the ref that has its work. Package sling calls it.
func (l *Lifecycle) Cleared(ctx context.Context, a agents.Agent, saved string) error {
	if err := l.LogSaved(ctx, a, saved); err != nil {
		return err
	}
	held, err := l.Board.HeldBy(ctx, a.Name)
	if err != nil || len(held) == 0 {
		return err
	}
	return l.Withdraw(ctx, a, text.Paragraphs("its worktree was cleaned away", saved))
}
