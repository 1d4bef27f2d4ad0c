package tasks

import (
	"context"
	"slices"

	"github.com/overstory-go/overstory/internal/base/scope"
	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/service/issues"
	"github.com/overstory-go/overstory/internal/sys/git"
)

// Reader reads the board. Anyone may.
type Reader struct {
	Repo   git.Repo
	Board  *board.Store
	Issues *issues.Service
}

// Get returns a task with its history. It may be an issue of the tracker.
func (r *Reader) Get(ctx context.Context, ref string) (Task, error) {
	ref, err := r.Issues.Refresh(ctx, ref)
	if err != nil {
		return Task{}, err
	}
	detail, err := r.Board.Detail(ctx, ref)
	return withHistory(detail), err
}

// Card returns a card as the board has it.
func (r *Reader) Card(ctx context.Context, ref string) (board.Card, error) {
	return r.Board.Card(ctx, ref)
}

// List returns the cards that are not finished, or all.
func (r *Reader) List(ctx context.Context, f board.Filter, all bool) ([]Task, error) {
	cards, err := r.Board.List(ctx, f)
	return OfAll(slices.DeleteFunc(cards, func(c board.Card) bool { return !all && c.Status.Finished() })), err
}

// Ready returns the subtasks that nothing holds back.
func (r *Reader) Ready(ctx context.Context) ([]Task, error) {
	cards, err := r.Board.Ready(ctx)
	return OfAll(cards), err
}

// Outline returns the card ref and those under it, or without ref every tree that
// is unfinished, in outline order. With all, it leaves out nothing that is finished
// or cancelled.
func (r *Reader) Outline(ctx context.Context, ref string, all bool) ([]Task, error) {
	var top board.Card
	list, err := r.List(ctx, board.Filter{}, true)
	if err == nil && ref != "" {
		top, err = r.Board.Card(ctx, ref)
	}
	shown := map[board.ID]bool{top.ID: true}
	return slices.DeleteFunc(list, func(t Task) bool {
		over := t.Card.Status == board.StatusCancelled || t.Card.Status == board.StatusDone && t.ParentID == 0
		shown[t.Card.ID] = t.Card.ID == top.ID || shown[t.ParentID] && (all || !over)
		return !shown[t.Card.ID]
	}), err
}

// StaleAmong returns those of list that wait, and whose files have changed since
// they were last confirmed, so that what they ask for may be out of date.
func (r *Reader) StaleAmong(ctx context.Context, list []Task) ([]Task, error) {
	cards, err := r.Board.StaleCandidates(ctx)
	if err != nil {
		return nil, err
	}
	wanted := map[board.ID]bool{}
	for _, task := range list {
		wanted[task.Card.ID] = true
	}
	head, err := r.Repo.Resolve(ctx, "HEAD")
	return OfAll(slices.DeleteFunc(cards, func(c board.Card) bool {
		if !wanted[c.ID] || c.PinnedSHA == "" || c.PinnedSHA == head || len(c.Paths) == 0 {
			return true
		}
		changed, gone := r.Repo.Changed(ctx, c.PinnedSHA, head)
		return gone == nil && len(scope.Scope(c.Paths).Inside(changed)) == 0
	})), err
}

// Similar returns the cards whose titles are most like title.
func (r *Reader) Similar(ctx context.Context, title string) ([]board.SimilarHit, error) {
	return r.Board.Similar(ctx, title, 0, 10)
}

// NearDuplicates returns the unfinished cards whose titles are all but a task's own.
func (r *Reader) NearDuplicates(ctx context.Context, task Task) ([]board.SimilarHit, error) {
	const alike = 0.7
	hits, err := r.Board.Similar(ctx, task.Title, task.Card.ID, 3)
	return slices.DeleteFunc(hits, func(hit board.SimilarHit) bool {
		return hit.Status.Finished() || hit.ID == task.ParentID || board.Similarity(task.Title, hit.Title) < alike
	}), err
}

// Labels returns the labels that are in use.
func (r *Reader) Labels(ctx context.Context) ([]string, error) { return r.Board.Labels(ctx) }

// Revision returns a number that every change of the board raises.
func (r *Reader) Revision(ctx context.Context) (int64, error) { return r.Board.Revision(ctx) }

// Since returns what changed after a revision, and the cards of that as they are now.
func (r *Reader) Since(ctx context.Context, revision int64) (board.Change, []board.Card, error) {
	change, err := r.Board.Since(ctx, revision)
	if err != nil {
		return change, nil, err
	}
	cards, err := r.Board.Cards(ctx, change.Cards)
	return change, cards, err
}

// Follow calls show with each change after a revision, until ctx ends.
func (r *Reader) Follow(ctx context.Context, revision int64, show func(board.Change, []board.Card) error) error {
	changes := r.Board.Changes(ctx)
	for {
		change, cards, err := r.Since(ctx, revision)
		if err == nil && change.Revision > revision { // most writes are not the board's
			revision, err = change.Revision, show(change, cards)
		}
		if ctx.Err() == nil && err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return nil
		case <-changes:
		}
	}
}
