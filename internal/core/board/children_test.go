package board

import (
	"context"
	"errors"
	"testing"
)

func TestChildrenAreNeverStale(t *testing.T) {
	f := newFixture(t)
	story := f.add(owner, KindStory, "", "story")
	task := f.task(story, "first")
	other := must(Open(f.ctx, f.path, Options{}))
	defer func() { f.ok(other.Close()) }()
	rename := func(ctx context.Context, title string) {
		must(other.Edit(ctx, owner, task, Patch{Title: &title, Labels: &[]string{"label"}}))
		equal(t, titles(must(f.Children(ctx, story))), "["+title+"]")
	}

	rename(f.ctx, "second")
	_ = f.db.Write(f.ctx, func(ctx context.Context) error {
		rename(ctx, "rolled back")
		return errors.New("undo")
	})
	rename(f.ctx, "third, under the same revision")

	must(f.Children(f.ctx, story))[0].Labels[0] = "a caller's own"
	equal(t, must(f.Children(f.ctx, story)), []Card{f.get(task)})
}
