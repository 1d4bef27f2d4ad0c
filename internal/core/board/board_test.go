package board

import (
	"context"
	"fmt"
	"path/filepath"
	"reflect"
	"testing"
	"time"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/testkit"
)

var owner = Owner("head")

// fixture is a board with a clock of its own. Its methods fail the test when
// they fail, and name cards by ref.
type fixture struct {
	*Store
	t    testing.TB
	ctx  context.Context
	path string
	now  time.Time
}

func newFixture(t testing.TB) *fixture {
	f := &fixture{t: t, ctx: t.Context(), path: filepath.Join(t.TempDir(), "board.db"), now: time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)}
	f.Store = must(Open(f.ctx, f.path, Options{Now: func() time.Time { return f.now }}))
	t.Cleanup(func() { testkit.Must(t, f.Close()) })
	return f
}

// must panics on an error, so that the trace shows the line of the test.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func errOf[T any](_ T, err error) error { return err }

func (f *fixture) ok(err error) {
	f.t.Helper()
	testkit.Must(f.t, err)
}

func (f *fixture) refused(code fault.Code, err error) {
	f.t.Helper()
	if fault.CodeOf(err) != code {
		f.t.Errorf("got %v (%s), want a refusal with %s", err, fault.CodeOf(err), code)
	}
}

func equal[T any](t testing.TB, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

func (f *fixture) add(a Actor, kind Kind, parent, title string) string {
	return must(f.Create(f.ctx, a, NewCard{Kind: kind, ParentID: parent, Title: title})).ID.String()
}

func (f *fixture) task(parent, title string) string { return f.add(owner, KindSubtask, parent, title) }
func (f *fixture) get(ref string) Card              { return must(f.Card(f.ctx, ref)) }

func (f *fixture) status(want Status, refs ...string) {
	f.t.Helper()
	for _, ref := range refs {
		equal(f.t, f.get(ref).Status, want)
	}
}

func (f *fixture) set(ref string, to Status) {
	must(f.SetStatus(f.ctx, owner, ref, to, "because", false))
}

func (f *fixture) launch(ref, agent string, lane Lane) {
	must(f.Launch(f.ctx, owner, ref, agent, Baseline{}, lane, false))
}

func (f *fixture) items(epic string) []ApproveItem {
	return each(must(f.ToApprove(f.ctx, epic)), func(c Card) ApproveItem { return ApproveItem{c.ID, c.Revision} })
}

func (f *fixture) approve(epic string) {
	must(f.Approve(f.ctx, owner, epic, RunSettings{Gate: []string{"true"}}, f.items(epic), "main"))
}

// start starts a subtask of a run, by an agent named after it.
func (f *fixture) start(ref string) {
	must(f.StartRun(f.ctx, Program(), ref, "b-"+ref, Baseline{}, Lane{Branch: "lane/" + ref}))
}

// ask files a request as the holder.
func (f *fixture) ask(ref string, kind RequestKind) Request {
	return must(f.FileRequest(f.ctx, Agent(f.get(ref).HeldBy), ref, RequestInput{Kind: kind, Comment: "did " + ref}))
}

func (f *fixture) land(refs ...string) {
	for _, ref := range refs {
		if f.get(ref).HeldBy == "" {
			f.start(ref)
		}
		r := f.ask(ref, RequestDone)
		f.ok(f.MarkLanding(f.ctx, r.ID, "sha-"+ref))
		must(f.AcceptLanded(f.ctx, r.ID, "sha-"+ref, "main", DecidedByProgram, ""))
	}
}

func titles(cards []Card) string {
	return fmt.Sprint(each(cards, func(c Card) string { return c.Title }))
}

// next returns the titles of what the runs could start.
func (f *fixture) next() string {
	return titles(only(must(f.Ready(f.ctx)), func(c Card) bool {
		return must(view(f.ctx, f.Store, func(t *tx) bool { return t.run(&c) != nil }))
	}))
}
