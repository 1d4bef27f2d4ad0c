package tui_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/core/event"
	"github.com/overstory-go/overstory/internal/service/status"
	"github.com/overstory-go/overstory/internal/service/tasks"
	"github.com/overstory-go/overstory/internal/sys/proc"
	"github.com/overstory-go/overstory/internal/testkit"
	"github.com/overstory-go/overstory/internal/testkit/rig"
	"github.com/overstory-go/overstory/sling"
)

// latch is a gate that passes once it is open.
type latch struct {
	t    *testing.T
	path string
}

func newLatchedRig(t *testing.T) (*rig.Rig, latch) {
	l := latch{t, filepath.Join(t.TempDir(), "latch")}
	return rig.New(t, "project.qualityGates", fmt.Sprintf("touch %[1]s.reached; until test -e %[1]s; do sleep 0.01; done", proc.Quote(l.path))), l
}

func (l latch) open() { testkit.Must(l.t, os.WriteFile(l.path, nil, 0o600)) }

// hold calls gating, and meanwhile while its gate runs.
func (l latch) hold(gating, meanwhile func()) {
	testkit.Must(l.t, errors.Join(os.RemoveAll(l.path), os.RemoveAll(l.path+".reached")))
	var running sync.WaitGroup
	defer running.Wait()
	defer l.open()
	running.Go(gating)
	testkit.Eventually(l.t, "the gate runs", func() bool { return os.Remove(l.path+".reached") == nil })
	meanwhile()
}

func TestStatusSaysWhatARunIsDoingFromItsFirstGateToItsEnd(t *testing.T) {
	t.Parallel()
	r, gate := newLatchedRig(t)
	var epic string
	gate.hold(func() { epic = r.Register("- [ ] 1. Write a\n", board.RunSettings{}) }, func() {
		r.Clock.Advance(2 * time.Minute)
		inOrder(t, statusOf(r), "Nothing needs you · plan.md is starting", "plan.md → main\nstarting 2m checking that main passes the gate: touch")
	})
	r.Settle()
	inOrder(t, statusOf(r), "1 agent running", "builder-2 working t-2 (task 1)", strings.Repeat("░", 20)+" 0/1 landed", "working on t-2 (task 1)")
	lacks(t, statusOf(r), "starting", "█")

	r.Holder("t-2").Finish("a", "")
	gate.hold(r.Settle, func() {
		inOrder(t, statusOf(r), "plan.md is running", "builder-2 landing", "running the gate on t-2 (task 1)", "Merge queue\n t-2 (task 1) builder-2 gating")
	})
	r.Clock.Advance(2 * time.Hour)
	inOrder(t, statusOf(r), "Nothing needs you · plan.md has finished", "1/1 landed\nfinished 2h ago; see what happened with: overstory report plan.md")

	later := r.Sling(sling.Request{Name: "later"})
	lacks(t, statusOf(r), "plan.md")
	inOrder(t, printer().Status(rig.Must(r.Status.Snapshot(r.Ctx, "")), true), "later", "plan.md → main")
	overview := rig.Must(r.Status.Overview(r.Ctx, r.Caller))
	inView := overview.TasksInView()
	inOrder(t, fmt.Sprintln(overview.Runs[0].ID, inView[0].ID, inView[1].ID), epic+" "+later.Record().Task+" t-2")
}

func TestARunThatIsTakenUpAgainShowsAsStartingAndNotAsPaused(t *testing.T) {
	t.Parallel()
	r, gate := newLatchedRig(t)
	gate.open()
	epic := r.Register("- [ ] Write a\n", board.RunSettings{})
	r.Settle()
	rig.Must(r.Runs.WindUp(r.Ctx, epic))
	inOrder(t, statusOf(r), "1 thing needs you", "paused plan.md")
	inOrder(t, reportOf(r, ""), "plan.md was paused just now", "Needs you\nThe run was stopped, and all work is kept. Go on with: overstory run plan.md --resume")
	gate.hold(func() { r.Register("", board.RunSettings{}) }, func() {
		inOrder(t, statusOf(r), "Nothing needs you · plan.md is starting", "checking that main passes the gate")
		lacks(t, statusOf(r), "paused")
	})
}

func TestAnAgentThatHasHandedItsWorkInIsNotWorking(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Register("- [ ] Write a\n  files: a\n- [ ] Write b\n  files: b\n  run: touch b\n", board.RunSettings{Review: true})
	r.Settle()
	for file, a := range map[string]rig.Agent{"a": r.Holder("t-2"), "c": r.Sling(sling.Request{Name: "slung"})} {
		a.Commit(file, "")
		a.UseTool()
		testkit.Must(t, a.Close(tasks.Closing{})) // and its turn goes on
	}
	r.Settle()
	text := statusOf(r)
	inOrder(t, text, "builder-2 review t-2", "Write a\nbuilder-3 review", "slung completed", "waiting for your word on 2 tasks")
	lacks(t, text, "working", "agents running", "Bash")
}

func TestARefusedCloseShowsUntilTheTaskIsClosed(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	epic := r.Register("- [ ] Write a\n", board.RunSettings{})
	r.Settle()
	a := r.Holder("t-2")
	a.Tree().Write("a", "")
	inOrder(t, fmt.Sprint(a.Close(tasks.Closing{})), "uncommitted")
	a.UseTool()
	inOrder(t, statusOf(r), "its close was refused: builder-2 has unco")
	refusals := rig.Must(r.Events.List(r.Ctx, event.Filter{Run: epic, Level: event.Warn}))
	inOrder(t, printer().Happening(rig.Must(r.Progress.Report(r.Ctx, epic)), refusals[0]), "refused Write a (it cannot be closed yet: builder-2 has uncommitted changes: a)")
	a.Finish("bad", "")
	r.Settle() // and it comes back
	lacks(t, statusOf(r), "refused")
}

func TestAViewIsStaleWhileItCannotLook(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Status.Patience = time.Millisecond
	answers := make(chan error, 1)
	read := func(ctx context.Context) (string, error) {
		select {
		case err := <-answers:
			return fmt.Sprint("read with ", err), err
		case <-ctx.Done():
			return "", ctx.Err()
		}
	}
	broken := errors.New("the disk has gone")
	script := []struct{ seen, answer error }{{nil, nil}, {status.ErrOverdue, broken}, {broken, nil}, {nil, nil}}
	answers <- nil
	for sight := range status.Follow(r.Ctx, r.Status, time.Millisecond, read) {
		if !errors.Is(sight.Stale, script[0].seen) {
			continue
		}
		inOrder(t, sight.Value, "read with <nil>")
		if script[0].seen != nil {
			answers <- script[0].answer
		}
		if script = script[1:]; len(script) == 0 {
			break
		}
	}
}
