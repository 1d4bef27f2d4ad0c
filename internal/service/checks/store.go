package checks

import (
	"context"
	"maps"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/sys/sqlite"
	"github.com/overstory-go/overstory/merge"
)

// Schema is the table of what has been found and said of each version of a branch.
// Work that simply passes has no row.
var Schema = sqlite.Schema{Owner: "checks", Steps: []string{
	`CREATE TABLE checks (branch TEXT NOT NULL, version TEXT NOT NULL, record TEXT NOT NULL, PRIMARY KEY (branch, version))`,
}}

// record is a row of that table.
type record struct {
	Branch   string           `json:"branch"`
	Version  string           `json:"version"`
	Weakened *merge.Weakening `json:"weakened,omitempty"`
	Answers  map[topic]answer `json:"answers"`
	Notes    string           `json:"notes,omitempty"` // of the task's retries, as its reviewers were told them

	// Open are the topics that wait for an answer: the Reviewer's, or else the owner's,
	// who was told Asked.
	Open     []topic `json:"open,omitempty"`
	Reviewer string  `json:"reviewer,omitempty"`
	Asked    string  `json:"asked,omitempty"`
	Head     string  `json:"head,omitempty"`
}

// answer closes the open topics.
func (r *record) answer(a answer) {
	for _, t := range r.Open {
		r.Answers[t] = a
	}
	r.Open, r.Reviewer, r.Asked = nil, "", ""
}

// find returns the record that was last written of those that match.
func (s *Service) find(ctx context.Context, where string, args ...any) (r record, found bool, err error) {
	all, err := sqlite.All(ctx, s.DB, func(row sqlite.Row) (r record, err error) {
		err = row.Scan(sqlite.JSON(&r))
		return r, err
	}, `SELECT record FROM checks WHERE `+where+` ORDER BY rowid DESC LIMIT 1`, args...)
	if len(all) == 0 {
		return r, false, err
	}
	return all[0], true, nil
}

// load returns the record of a change, with what the queue has just found.
func (s *Service) load(ctx context.Context, c merge.Change) (record, error) {
	r, found, err := s.find(ctx, `branch = ? AND version = ?`, c.Branch, c.Version)
	if !found {
		r = record{Branch: c.Branch, Version: c.Version, Head: c.Head, Answers: map[topic]answer{}}
	}
	if c.Weakened != nil {
		r.Weakened = c.Weakened
	}
	if err != nil || c.Task == "" {
		return r, err
	}
	card, _, err := fault.Found(s.Board.Card(ctx, c.Task))
	if err != nil {
		return r, err
	}
	notes, err := s.Board.RetryNotes(ctx, card.ID)
	if notes != r.Notes { // the owner has said more of the task than a reviewer knew
		maps.DeleteFunc(r.Answers, func(_ topic, a answer) bool { return a.By != byOwner })
		r.Notes = notes
	}
	return r, err
}

func (s *Service) save(ctx context.Context, r record) error {
	_, err := s.DB.Exec(ctx, `REPLACE INTO checks VALUES (?, ?, ?)`, r.Branch, r.Version, sqlite.JSON(r))
	return err
}

// update edits the record of a change. It writes only news, because a write wakes
// those who would then judge it again.
func (s *Service) update(ctx context.Context, c merge.Change, edit func(*record) (news bool)) error {
	return s.DB.Write(ctx, func(ctx context.Context) error {
		r, err := s.load(ctx, c)
		if err != nil || !edit(&r) {
			return err
		}
		return s.save(ctx, r)
	})
}
