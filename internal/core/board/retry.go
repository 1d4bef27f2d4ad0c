package board

import (
	"context"
	"strings"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/sys/sqlite"
)

// This file holds the owner's two answers to a task that does not move: again, or not at all.

// retryNote starts the comment that keeps a note for a task's next agents.
const retryNote = "retry: "

// Skipped reports whether the card is left out of its run: by the owner, by a [~] in its
// plan, or as blocked.
func (c Card) Skipped() bool { return c.Blocked || c.Paused == PausedSkipped }

// Skip leaves a subtask that nobody holds out of its run, until RetryTask or a resume.
// Running its plan again does not bring it back.
func (s *Store) Skip(ctx context.Context, a Actor, ref string) (Card, error) {
	return s.change(ctx, a, toCommand, ref, func(t *tx, c *Card) {
		t.subtask(c, "skip")
		t.is(c, c.Status.waiting(), "skip")
		c.Paused, c.Parked = PausedSkipped, ""
		t.save(c)
		t.comment(c, Comment{Author: a.author(), Body: "skipped", Automatic: true})
	})
}

// RetryTask lets a subtask start that was parked, skipped or paused, and keeps a note
// for whoever works on it from now on. A [~] is for its plan's file to take back.
func (s *Store) RetryTask(ctx context.Context, a Actor, ref, note string) (Card, error) {
	return s.change(ctx, a, toCommand, ref, func(t *tx, c *Card) {
		t.subtask(c, "retry")
		t.is(c, !c.Status.Finished(), "retry")
		t.none(only(t.ancestors(c), func(above *Card) bool { return above.Kind == KindStory && (above.Paused != "" || above.Blocked) }),
			fault.Invalid, "%s is held back with all of", c.ID).Hint("see why with: overstory task show %s", c.ParentID)
		epic := orBlank(t.epic(c))
		t.pause(c, false)
		c.Blocked = c.Blocked && c.Row != "" && epic.IsPlan()
		t.save(c)
		said := Comment{Author: a.author(), Body: "retried", Automatic: true}
		if note = strings.TrimSpace(t.text("note", note)); note != "" {
			said.Body = retryNote + note
		}
		t.comment(c, said)
		if epic.IsPlan() { // what was last found of its file may be from before the run ended
			epic.Run.Edits.Watched = epic.Paused == ""
			t.save(epic)
		}
	})
}

// RetryNotes returns what the owner has said on having a task tried again, oldest first, as
// its agent is told it. It is "" if they have said nothing.
func (s *Store) RetryNotes(ctx context.Context, card ID) (string, error) {
	notes, err := sqlite.All(ctx, s.db, sqlite.Value[string], `SELECT substr(body, length(?3) + 1) FROM card_comments
		WHERE card = ?1 AND author = ?2 AND automatic AND instr(body, ?3) = 1 ORDER BY id`, card, AuthorOwner, retryNote)
	if len(notes) == 0 {
		return "", err
	}
	return "The owner has had this task tried again, and said:\n\n" + strings.Join(notes, "\n\nLater:\n\n"), nil
}
