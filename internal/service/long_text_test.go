package service_test

import (
	"strings"
	"testing"

	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/exec/runtime"
	"github.com/overstory-go/overstory/internal/service/tasks"
	"github.com/overstory-go/overstory/internal/testkit"
	"github.com/overstory-go/overstory/internal/testkit/rig"
)

// longText is longer than a comment that anyone but the program may write.
var longText = strings.Repeat("Words. ", 12000) + "The end."

// comments returns all that task show prints of a task's comments.
func comments(r *rig.Rig, ref string) (all string) {
	for _, c := range rig.Must(r.Board.Detail(r.Ctx, ref)).Comments {
		all += c.Body + "\n"
	}
	return all
}

func TestALongReasonIsKeptWholeAndItsStartSaysWhere(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Register("- [ ] Give up\n  files: a\n- [ ] Finish\n  files: b\n", board.RunSettings{})
	r.Settle()
	quitter, finisher := r.Holder("t-2"), r.Holder("t-3")

	testkit.Must(t, quitter.Close(tasks.Closing{Fail: true, Reason: longText}))
	for _, start := range []string{r.Card("t-2").Parked, quitter.Record().Note} {
		contains(t, start, "more bytes are left out. Read them with: overstory task show t-2]")
	}
	contains(t, comments(r, "t-2"), longText)

	finisher.Commit("b", "")
	testkit.Must(t, finisher.Close(tasks.Closing{Reason: longText}))
	r.Settle()
	contains(t, comments(r, "t-3"), longText)
}

func TestLongLastWordsAreKeptWholeAndTheRecapSaysWhere(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Register("- [ ] Think\n", board.RunSettings{})
	r.Settle()
	a := r.Holder("t-2")
	a.Hook(runtime.Event{Kind: runtime.Stop, LastMessage: longText})
	contains(t, r.Team.Checkpoints.Recap(a.Name), "Read them with: overstory checkpoint show --json --agent "+a.Name)
	equal(t, rig.Must(r.Team.Checkpoints.Load(a.Name)).ProgressSummary == longText, true)
}

func TestALongIssueSaysThatItsTrackerHasTheRest(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	card := rig.Must(r.Board.Create(r.Ctx, board.Program(), board.NewCard{Title: "Long", Key: "bd-7", Desc: longText}))
	contains(t, card.Desc, "more bytes are left out. The project's tracker has them, in the issue bd-7.]")
}

func TestReturnedWorkIsToldWhereAllOfTheGatesOutputIs(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Register("- [ ] Think\n", board.RunSettings{Gate: []string{"test ! -e bad || { n=1000; while [ $n != 1500 ]; do echo $((n+=1)); done; false; }"}})
	r.Settle()
	a := r.Holder("t-2")
	a.Finish("bad", "")
	r.Settle()
	told := a.BeginTurn()
	equal(t, strings.Contains(told, "\n1001\n"), false)
	_, log, _ := strings.Cut(told, "The gate's whole log is ")
	log, _, _ = strings.Cut(log, "\n")
	contains(t, r.At("/").Read(log), "\n1001\n")
}
