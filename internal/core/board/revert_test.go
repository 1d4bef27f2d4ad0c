package board

import (
	"testing"

	"github.com/overstory-go/overstory/internal/base/fault"
)

func TestARevertTakesAlongWhatWasBuiltOnIt(t *testing.T) {
	f := newFixture(t)
	_, c := f.sync(row("a"), row("review", "a"), row("b", "review"), row("apart"), row("late", "b"))
	f.refused(fault.Invalid, errOf(f.RevertClosure(f.ctx, c["a"], nil)))
	f.land(c["a"], c["apart"])
	f.start(c["review"])
	must(f.AcceptUnchanged(f.ctx, f.ask(c["review"], RequestDone).ID, ""))
	f.land(c["b"])
	f.start(c["late"])
	f.sync(row("a"), row("review"), row("b"), row("apart", "a"), row("late")) // today's links do not count

	closure := must(f.RevertClosure(f.ctx, c["a"], nil))
	equal(t, []string{titles(closure.Cards), titles(closure.Running)}, []string{"[a review b]", "[late]"})
	equal(t, each(closure.Landings, func(l Landing) string { return l.Title }), []string{"b", "a"})
	shown := []string{c["a"], c["review"], c["b"]}
	f.refused(fault.Forbidden, errOf(f.CheckRevert(f.ctx, Coordinator("c", ""), c["a"], nil, shown)))
	f.refused(CodeStale, errOf(f.CheckRevert(f.ctx, owner, c["a"], nil, shown[:1])))
	f.refused(CodeRevertRunning, errOf(f.Revert(f.ctx, owner, c["a"], nil, shown, "undo", "")))

	must(f.ReleaseHold(f.ctx, owner, c["late"], ReleaseOwner, ""))
	must(f.Revert(f.ctx, owner, c["a"], nil, shown, "undo", "wrong"))
	equal(t, []string{titles(must(f.Reverted(f.ctx))), f.next()}, []string{"[a review b]", "[]"})
	f.refused(fault.Invalid, errOf(f.Reopen(f.ctx, owner, c["a"], "main", "")))

	f.refused(fault.Invalid, f.UndoRevert(f.ctx, "", "no commit"))
	f.ok(f.UndoRevert(f.ctx, "undo", "the target moved"))
	f.status(StatusDone, shown...)
	f.refused(fault.Invalid, errOf(f.SetStatus(f.ctx, owner, c["a"], StatusTodo, "", false)))
	equal(t, must(f.Reopen(f.ctx, owner, c["a"], "main", "")).Paused, PausedOwner)
	f.status(StatusDone, c["b"])
}

func TestAReopenedLandingStaysKnownUntilItIsRevertedOrLost(t *testing.T) {
	f := newFixture(t)
	_, c := f.sync(row("a"))
	a, shown := c["a"], []string{c["a"]}
	commits := func() []string {
		return each(must(f.RevertClosure(f.ctx, a, nil)).Landings, func(l Landing) string { return l.SHA })
	}
	f.land(a)
	must(f.Reopen(f.ctx, owner, a, "main", ""))
	f.launch(a, "again", Lane{Branch: "lane/again"})
	f.refused(CodeRevertRunning, errOf(f.CheckRevert(f.ctx, owner, a, nil, shown)))
	must(f.ReleaseHold(f.ctx, owner, a, ReleaseOwner, ""))
	f.ok(f.MoveLanding(f.ctx, "lane/"+a, "sha-"+a, "rebased", "main"))
	equal(t, commits(), []string{"rebased"})

	must(f.Revert(f.ctx, owner, a, nil, shown, "undo", ""))
	f.refused(fault.Invalid, errOf(f.RevertClosure(f.ctx, a, nil)))
	equal(t, must(f.Reverted(f.ctx))[0].Lane.LandedSHA, "rebased")
	f.ok(f.UndoRevert(f.ctx, "undo", "the target moved"))
	f.status(StatusTodo, a)
	equal(t, commits(), []string{"rebased"})

	must(f.LoseLanding(f.ctx, "lane/"+a, "rebased", "main"))
	f.refused(fault.Invalid, errOf(f.RevertClosure(f.ctx, a, nil)))
}
