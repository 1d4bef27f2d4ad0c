package project

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/compat/tracker"
	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/sys/safefile"
	"github.com/overstory-go/overstory/internal/sys/sqlite"
)

// An issue of beads or seeds is worked on as a card whose Key is its id. No
// transaction spans the board and the tracker, so each such card has on record
// where it stood when the two last agreed. A card that has moved since is news
// for the tracker, however often we were killed before we could tell it. Only
// when it has not is a difference news from the tracker.
var mirrorSchema = sqlite.Schema{Owner: "mirror", Steps: []string{
	`CREATE TABLE mirrors (key TEXT PRIMARY KEY, agreed TEXT NOT NULL) WITHOUT ROWID`,
}}

// mirror is a card that stands for an issue.
type mirror struct {
	board.Keyed
	agreed string
}

// position changes whenever the tracker may have to be told something. It
// counts the claims, so that work which was sent back shows as a change too.
func (m mirror) position() string { return fmt.Sprint(m.Status, "/", m.Pending, "/", m.Claims) }

func (m mirror) moved() bool { return m.agreed != m.position() }

// Tracker returns the project's outside tracker, or nil if it uses the board.
func (p *Project) Tracker() tracker.Tracker { return tracker.Of(p.Layout.Root, p.Config, p.env) }

func (p *Project) mirrors(ctx context.Context) (mirrors []mirror, err error) {
	err = p.db.Read(ctx, func(ctx context.Context) error {
		agreed, err := sqlite.One(ctx, p.db, func(row sqlite.Row) (byKey map[string]string, err error) {
			err = row.Scan(sqlite.JSON(&byKey))
			return byKey, err
		}, `SELECT json_group_object(key, agreed) FROM mirrors`)
		if err != nil || len(agreed) == 0 {
			return err
		}
		cards, err := p.Board.Keyed(ctx)
		for _, card := range cards {
			if position, ok := agreed[card.Key]; ok {
				mirrors = append(mirrors, mirror{card, position})
			}
		}
		return err
	})
	return mirrors, err
}

func (p *Project) mirrorOf(ctx context.Context, key string) (mirror, bool, error) {
	mirrors, err := p.mirrors(ctx)
	if i := slices.IndexFunc(mirrors, func(m mirror) bool { return m.Key == key }); i >= 0 {
		return mirrors[i], true, err
	}
	return mirror{}, false, err
}

// agree records that the tracker knows where the card of key stands.
func (p *Project) agree(ctx context.Context, key string) error {
	return p.db.Write(ctx, func(ctx context.Context) error {
		cards, err := p.Board.Keyed(ctx)
		for _, card := range cards {
			if card.Key == key {
				return p.agreeOn(ctx, mirror{Keyed: card})
			}
		}
		return err
	})
}

func (p *Project) agreeOn(ctx context.Context, m mirror) error {
	_, err := p.db.Exec(ctx, `REPLACE INTO mirrors VALUES (?, ?)`, m.Key, m.position())
	return err
}

// mirrorIssue gives an issue its card, or gives one that has not started the
// issue's latest words.
func (p *Project) mirrorIssue(ctx context.Context, issue tracker.Issue) error {
	title := cmp.Or(strings.TrimSpace(issue.Title), issue.ID)
	return p.db.Write(ctx, func(ctx context.Context) error {
		card, known, err := found(p.Board.Card(ctx, issue.ID))
		switch {
		case err != nil:
			return err
		case !known || card.Key != issue.ID:
			_, err = p.Board.Create(ctx, board.Program(), board.NewCard{Key: issue.ID, Title: title, Desc: issue.Description})
		case card.Title != title || card.Desc != issue.Description:
			// The board refuses new words for a card that has started.
			_, _ = p.Board.Edit(ctx, board.Program(), issue.ID, board.Patch{Title: &title, Desc: &issue.Description})
		}
		if _, mirrored, _ := p.mirrorOf(ctx, issue.ID); err != nil || mirrored {
			return err
		}
		return p.agree(ctx, issue.ID)
	})
}

// consultTracker brings the card of ref up to date if that is an issue of the
// tracker, and returns the id that it goes by.
func (p *Project) consultTracker(ctx context.Context, ref string) (string, error) {
	issues := p.Tracker()
	if issues == nil {
		return ref, nil
	}
	card, known, err := found(p.Board.Card(ctx, ref))
	if err != nil || known && card.Key == "" {
		return ref, err
	}
	err = p.withTracker(ctx, func() error {
		issue, err := issues.Show(ctx, cmp.Or(card.Key, ref))
		if err != nil {
			return err
		}
		if err := p.mirrorIssue(ctx, issue); err != nil {
			return err
		}
		ref = issue.ID
		return p.heed(ctx, issue)
	})
	if known && fault.CodeOf(err) != "" {
		return ref, nil // what the board knows will do
	}
	return ref, err
}

// withTracker runs fn while nobody else compares the board with the tracker.
func (p *Project) withTracker(ctx context.Context, fn func() error) error {
	lock, err := safefile.Acquire(ctx, p.Layout.Lock("tracker"))
	if err != nil {
		return err
	}
	defer lock.Release()
	return fn()
}

// TrackerBehind reports whether TellTracker has anything to tell.
func (p *Project) TrackerBehind(ctx context.Context) bool {
	if p.Tracker() == nil {
		return false
	}
	mirrors, _ := p.mirrors(ctx) // whatever reads the board next reports it
	return slices.ContainsFunc(mirrors, mirror.moved)
}

// TellTracker claims, closes and reopens the issues whose cards have moved.
// What it cannot tell now is told by the next call.
func (p *Project) TellTracker(ctx context.Context) error {
	if !p.TrackerBehind(ctx) {
		return nil
	}
	return p.withTracker(ctx, func() error {
		mirrors, err := p.mirrors(ctx)
		for _, m := range mirrors {
			if m.moved() {
				err = errors.Join(err, p.tell(ctx, m))
			}
		}
		return err
	})
}

func (p *Project) tell(ctx context.Context, m mirror) error {
	issues := p.Tracker()
	card, err := p.Board.Card(ctx, m.Key)
	switch {
	case err != nil || issues == nil:
		return err
	case m.Status.Finished():
		err = issues.Close(ctx, m.Key, closingReason(card))
	case m.Pending == board.RequestDone: // it stays as its worker left it until it has landed
	case m.Status == board.StatusDoing:
		err = issues.Claim(ctx, m.Key)
	case m.Status == board.StatusTodo:
		err = issues.Reopen(ctx, m.Key)
	}
	if err != nil && fault.CodeOf(err) != fault.NotFound {
		return err
	}
	return p.agreeOn(ctx, m)
}

func closingReason(card board.Card) string {
	switch {
	case card.Landed():
		return fmt.Sprintf("Landed as %.12s", card.Lane.LandedSHA)
	case card.Status == board.StatusCancelled:
		return "Cancelled in overstory"
	}
	return "Done, with nothing to land"
}
