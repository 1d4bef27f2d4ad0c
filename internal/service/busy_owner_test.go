package service_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/service/progress"
	"github.com/overstory-go/overstory/internal/service/tasks"
	"github.com/overstory-go/overstory/internal/sys/proc"
	"github.com/overstory-go/overstory/internal/testkit"
	"github.com/overstory-go/overstory/internal/testkit/rig"
)

var (
	ownerRuns = flag.Int("owner-runs", 2, "how many runs the busy owner disturbs")
	ownerSeed = flag.Uint64("owner-seed", 1, "the seed of the first of those")
)

// needsGate passes if every file that a task's file names is there. It leaves an ignored copy of
// each file behind, which would satisfy a later run that saw it.
const needsGate = `mkdir -p out; cp README.md out; for f in own-* task-*; do test ! -e $f || cp $f out; done; for need in $(cat task-* 2>/dev/null); do test -e out/$need || exit 1; done`

func TestAnOwnerWhoKeepsUsingGitLosesNothingAndGetsNothingBack(t *testing.T) {
	t.Parallel()
	for seed := *ownerSeed; seed < *ownerSeed+uint64(*ownerRuns); seed++ {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			newBusyRun(t, seed).play()
		})
	}
}

// busyRun is a run of models, beside which its owner works in the checkout.
type busyRun struct {
	*rig.Rig
	random  *rand.Rand
	epic    string
	names   int
	dropped []string // the files that the owner has taken off main
}

func newBusyRun(t *testing.T, seed uint64) *busyRun {
	b := &busyRun{Rig: rig.New(t), random: rand.New(rand.NewPCG(seed, 0))}
	b.Write(".gitignore", "out\nplan.md\n")
	b.Commit("Ignore")
	b.Git("branch", "upstream")
	commitFile(b.Rig, b.newName())
	plan := ""
	for i := range 4 {
		plan += fmt.Sprintf("- [ ] Task %d\n", i)
		if i%2 == 0 {
			plan += fmt.Sprintf("  - files: task-t-%d\n", i+2)
		}
	}
	b.epic = b.Register(plan, board.RunSettings{Gate: []string{needsGate}, Optimistic: true, Parallel: 3})
	return b
}

func (b *busyRun) newName() string {
	b.names++
	return fmt.Sprint("own-", b.names)
}

func (b *busyRun) play() {
	for range 12 {
		b.pass()
		for _, a := range b.atWork() {
			b.agentMoves(a)
		}
		b.ownerMoves()
	}
	for range 4 {
		for _, a := range b.atWork() {
			b.redo(a)
		}
		b.pass()
		b.pass()
	}
	b.checkEnd()
}

func (b *busyRun) atWork() (team []rig.Agent) {
	for _, task := range rig.Must(b.Progress.Report(b.Ctx, b.epic)).Tasks {
		if task.Stage == progress.Working {
			team = append(team, b.Agent(task.Agent))
		}
	}
	return team
}

func (b *busyRun) filesOnMain() []string {
	return strings.Fields(b.Git("ls-tree", "--name-only", "main"))
}

func (b *busyRun) ownerMoves() {
	name, before := b.newName(), b.filesOnMain()
	add := fmt.Sprintf("echo %s > %[1]s; git add %[1]s; ", name)
	moves := []string{
		add + "git commit -qm " + name,
		add + "git commit -qm " + name,
		"echo " + name + " >> README.md; touch loose-" + name,
		"echo " + name + " >> README.md; git stash -q",
		"git clean -qffdx -e plan.md",
		"git stash -q; git switch -q upstream; " + add + "git commit -qm " + name + "; git switch -q main; git rebase -q upstream",
	}
	if b.Git("rev-parse", "main") != b.Git("merge-base", "main", "upstream") {
		moves = append(moves, "git reset -q --hard HEAD~1", "git reset -q --hard HEAD~1",
			"git rm -q --ignore-unmatch none $(git diff --name-only HEAD~1 HEAD); "+add+"git commit -q --amend --no-edit")
	}
	move := moves[b.random.IntN(len(moves))]
	b.T.Log("the owner:", move)
	shell(b.Repo, move)
	now := b.filesOnMain()
	b.dropped = append(b.dropped, slices.DeleteFunc(before, func(file string) bool { return slices.Contains(now, file) })...)
}

func (b *busyRun) agentMoves(a rig.Agent) {
	tree, file := a.Tree(), "task-"+a.Record().Task
	own, _ := filepath.Glob(filepath.Join(tree.Dir, "own-*"))
	need := "README.md"
	if len(own) > 0 && b.random.IntN(2) == 0 {
		need = filepath.Base(own[b.random.IntN(len(own))])
	}
	write := fmt.Sprintf("echo %s > %s; git add -A; git commit -q --allow-empty -m 'Write %[2]s'", need, file)
	moves := []string{write, write, "git merge -q --no-edit main || git merge --abort", "git rebase -q main || git rebase --abort", "git reset -q --soft main; git commit -q --allow-empty -m Tidy"}
	move := moves[b.random.IntN(len(moves))]
	b.T.Logf("%s: %s", a.Name, move)
	a.BeginTurn()
	shell(tree, move)
	if _, missing := os.Stat(filepath.Join(tree.Dir, file)); missing != nil || b.random.IntN(2) == 0 {
		return
	}
	err := a.Close(tasks.Closing{})
	b.T.Logf("%s closes: %v", a.Name, err)
	if fault.Refused(err) {
		b.redo(a)
	} else {
		testkit.Must(b.T, err)
	}
}

// redo has an agent do its task afresh, in a way that must land.
func (b *busyRun) redo(a rig.Agent) {
	a.BeginTurn()
	a.Tree().Git("reset", "-q", "--hard", "main")
	a.Finish("task-"+a.Record().Task, "README.md\n")
}

// belongings describes what is the owner's, committed or not.
func (b *busyRun) belongings() string {
	return b.Git("stash", "list") + b.Git("status", "--porcelain") + b.Git("diff") + b.Git("rev-parse", "upstream")
}

// pass lets the loop act, and checks what it has done to main.
func (b *busyRun) pass() {
	b.T.Helper()
	tip, belongings := b.Git("rev-parse", "main"), b.belongings()
	b.Step()
	b.Clock.Advance(2 * time.Second)
	equal(b.T, b.belongings(), belongings)
	if b.Git("rev-parse", "main") == tip {
		return
	}
	b.Git("merge-base", "--is-ancestor", tip, "main")
	for file := range strings.FieldsSeq(b.Git("log", "--format=", "--name-only", tip+"..main") + " " + b.Git("diff", "--name-only", tip, "main")) {
		if !strings.HasPrefix(file, "task-") || slices.Contains(b.dropped, file) {
			b.T.Fatalf("a landing has changed %s, and the owner has dropped %v:\n%s", file, b.dropped, b.Git("log", "--graph", "--stat", "main"))
		}
	}
	clone := b.T.TempDir()
	b.Git("clone", "-q", ".", clone)
	testkit.Must(b.T, proc.Shell(clone, needsGate).Run(b.Ctx))
}

// checkEnd checks that landed means on main, and that nothing but the owner kept a task from it.
func (b *busyRun) checkEnd() {
	clone := b.T.TempDir()
	b.Git("clone", "-q", ".", clone)
	isRed := proc.Shell(clone, needsGate).Run(b.Ctx) != nil
	for _, task := range rig.Must(b.Progress.Report(b.Ctx, b.epic)).Tasks {
		file := "task-" + task.Card.TaskID()
		b.T.Logf("%s is %s: %s", file, task.Stage, task.Detail)
		equal(b.T, task.Stage == progress.Landed, b.OnMain(file))
		equal(b.T, task.Stage == progress.Landed || task.Stage == progress.Parked || isRed || strings.Contains(needs(b.Rig), "paused"), true)
		contains(b.T, b.Git("rev-list", "main"), task.Commit)
	}
}
