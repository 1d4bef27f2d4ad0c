// Package issues keeps the board in step with an outside tracker, beads or seeds.
//
// An issue is worked on as a card whose Key is its id. No transaction spans the
// board and the tracker, so each such card has on record where it stood when the
// two last agreed. A card that has moved since is news for the tracker, however
// often we were killed before we could tell it. Only when it has not is a
// difference news from the tracker.
package issues

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/compat/tracker"
	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/core/lifecycle"
	"github.com/overstory-go/overstory/internal/core/outbox"
	"github.com/overstory-go/overstory/internal/service/landing"
	"github.com/overstory-go/overstory/internal/sys/layout"
	"github.com/overstory-go/overstory/internal/sys/safefile"
	"github.com/overstory-go/overstory/internal/sys/sqlite"
)

// Schema is the table of where each issue's card stood when the two last agreed.
var Schema = sqlite.Schema{Owner: "mirror", Steps: []string{
	`CREATE TABLE mirrors (key TEXT PRIMARY KEY, agreed TEXT NOT NULL) WITHOUT ROWID`,
}}

// Service is one project's link to its tracker.
type Service struct {
	Layout layout.Layout
	// Tracker returns the outside tracker, or nil if the project uses only the board.
	Tracker func() tracker.Tracker

	DB        *sqlite.DB
	Agents    *agents.Registry
	Board     *board.Store
	Outbox    *outbox.Outbox
	Lifecycle *lifecycle.Lifecycle
	Landing   *landing.Service
}

// DataFiles returns the files in which a tracker, which may be nil, keeps its
// issues. It writes them in the person's checkout, so a branch's copy of them is
// stale, and landing it would collide with what is there.
func DataFiles(t tracker.Tracker) []string {
	if t == nil {
		return nil
	}
	return []string{"." + t.Name() + "/*.jsonl"}
}

// link is a card that stands for an issue.
type link struct {
	board.Keyed
	agreed string
}

// position changes whenever the tracker may have to be told something. It counts
// the claims, so that work which was sent back shows as a change too.
func (l link) position() string { return fmt.Sprint(l.Status, "/", l.Pending, "/", l.Claims) }

func (l link) moved() bool { return l.agreed != l.position() }

func (s *Service) links(ctx context.Context) (links []link, err error) {
	err = s.DB.Read(ctx, func(ctx context.Context) error {
		agreed, err := sqlite.One(ctx, s.DB, func(row sqlite.Row) (byKey map[string]string, err error) {
			err = row.Scan(sqlite.JSON(&byKey))
			return byKey, err
		}, `SELECT json_group_object(key, agreed) FROM mirrors`)
		if err != nil || len(agreed) == 0 {
			return err
		}
		cards, err := s.Board.Keyed(ctx)
		for _, card := range cards {
			if position, ok := agreed[card.Key]; ok {
				links = append(links, link{card, position})
			}
		}
		return err
	})
	return links, err
}

func (s *Service) linkOf(ctx context.Context, key string) (link, bool, error) {
	links, err := s.links(ctx)
	if i := slices.IndexFunc(links, func(l link) bool { return l.Key == key }); i >= 0 {
		return links[i], true, err
	}
	return link{}, false, err
}

// MarkAgreed records that the tracker knows where an issue's card stands. It does
// nothing for a card that stands for no issue.
func (s *Service) MarkAgreed(ctx context.Context, key string) error {
	return s.DB.Write(ctx, func(ctx context.Context) error {
		l, linked, err := s.linkOf(ctx, key)
		if !linked {
			return err
		}
		return s.saveAgreed(ctx, l)
	})
}

func (s *Service) saveAgreed(ctx context.Context, l link) error {
	_, err := s.DB.Exec(ctx, `REPLACE INTO mirrors VALUES (?, ?)`, l.Key, l.position())
	return err
}

// Import gives an issue its card, or gives one that has not started the issue's
// latest words.
func (s *Service) Import(ctx context.Context, issue tracker.Issue) error {
	title := cmp.Or(strings.TrimSpace(issue.Title), issue.ID)
	return s.DB.Write(ctx, func(ctx context.Context) error {
		card, known, err := fault.Found(s.Board.Card(ctx, issue.ID))
		switch {
		case err != nil:
		case !known || card.Key != issue.ID:
			_, err = s.Board.Create(ctx, board.Program(), board.NewCard{Key: issue.ID, Title: title, Desc: issue.Description})
		case card.Title != title || card.Desc != issue.Description:
			// The board refuses new words for a card that has started.
			_, _ = s.Board.Edit(ctx, board.Program(), issue.ID, board.Patch{Title: &title, Desc: &issue.Description})
		}
		if err != nil {
			return err
		}
		added, err := s.DB.Exec(ctx, `INSERT OR IGNORE INTO mirrors VALUES (?, '')`, issue.ID)
		if err != nil || added == 0 {
			return err
		}
		return s.MarkAgreed(ctx, issue.ID)
	})
}

// Refresh brings the card of ref up to date if that is an issue of the tracker, and
// returns the id that it goes by. It may run the tracker's program, so it must not
// be called in a transaction.
func (s *Service) Refresh(ctx context.Context, ref string) (string, error) {
	t := s.Tracker()
	if t == nil {
		return ref, nil
	}
	card, known, err := fault.Found(s.Board.Card(ctx, ref))
	if err != nil || known && card.Key == "" {
		return ref, err
	}
	err = s.withLock(ctx, func() error {
		issue, err := t.Show(ctx, cmp.Or(card.Key, ref))
		if err != nil {
			return err
		}
		if err := s.Import(ctx, issue); err != nil {
			return err
		}
		ref = issue.ID
		return s.syncCardFromIssue(ctx, issue)
	})
	if known && fault.Refused(err) {
		return ref, nil // what the board knows will do
	}
	return ref, err
}

// Card returns the card of a task, which may be an issue of the tracker. Like
// Refresh, it must not be called in a transaction.
func (s *Service) Card(ctx context.Context, ref string) (board.Card, error) {
	ref, err := s.Refresh(ctx, ref)
	if err != nil {
		return board.Card{}, err
	}
	return s.Board.Card(ctx, ref)
}

// withLock runs fn while nobody else compares the board with the tracker.
func (s *Service) withLock(ctx context.Context, fn func() error) error {
	lock, err := safefile.Acquire(ctx, s.Layout.Lock("tracker"))
	if err != nil {
		return err
	}
	defer lock.Release()
	return fn()
}
