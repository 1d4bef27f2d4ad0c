package service_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/overstory-go/overstory/internal/app"
	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/core/planedit"
	"github.com/overstory-go/overstory/internal/service/progress"
	"github.com/overstory-go/overstory/internal/service/status"
	"github.com/overstory-go/overstory/internal/testkit"
	"github.com/overstory-go/overstory/internal/testkit/rig"
	"github.com/overstory-go/overstory/mail"
)

// thinkThenLog has a model work on t-2, and a command wait for it.
const thinkThenLog = "# Work\n- [ ] 1. Think\n- [ ] 2. Log\n  run: echo 2 >> log\n"

// liveRun is the run of plan.md, which is t-1.
type liveRun struct{ *rig.Rig }

// beginRun commits a plan, and starts its first tasks.
func beginRun(t *testing.T, text string, settings ...string) liveRun {
	t.Helper()
	t.Parallel()
	r := liveRun{rig.New(t, settings...)}
	r.Write("plan.md", text)
	r.Commit("Plan")
	r.Register("", board.RunSettings{})
	r.Step()
	return r
}

func (r liveRun) edit(old, now string) {
	r.T.Helper()
	text := r.Read("plan.md")
	contains(r.T, text, old)
	r.Write("plan.md", strings.Replace(text, old, now, 1))
}

func (r liveRun) add(rows string) { r.Write("plan.md", r.Read("plan.md")+rows) }

func (r liveRun) report() progress.Report { return rig.Must(r.Progress.Report(r.Ctx, "t-1")) }

func (r liveRun) stages() string { return r.Stages("t-1") }

// need returns the one thing that needs the owner.
func (r liveRun) need() status.Need {
	r.T.Helper()
	all := rig.Must(r.Status.Snapshot(r.Ctx, mail.Owner)).Needs
	if len(all) != 1 {
		r.T.Fatalf("got the needs %+v", all)
	}
	return all[0]
}

// answer runs the command of a need, which must be plan accept.
func (r liveRun) answer(n status.Need) error {
	r.T.Helper()
	words := strings.Fields(n.Command)
	equal(r.T, strings.Join(words[:3], " "), "overstory plan accept")
	return failure(r.LivePlans.Accept(r.Ctx, r.Caller, words[3], words[4]))
}

func TestATaskThatIsBlockedOrRemovedDoesNotStartInThatPass(t *testing.T) {
	t.Parallel()
	r := liveRun{rig.New(t)}
	const text = "- [ ] A\n  files: a\n- [ ] B\n  files: b\n- [ ] C\n  files: c\n"
	r.Register(text, board.RunSettings{})
	r.Write("plan.md", "- [~] A\n  files: a\n- [ ] C\n  files: c\n")
	r.Step()
	equal(t, r.stages(), "skipped working")
	r.Wait(planedit.Still)
	equal(t, r.Card("t-3").Status, board.StatusCancelled)

	r.Write("plan.md", text)
	r.Wait(planedit.Still)
	equal(t, r.stages(), "working working working")
	equal(t, r.Holder("t-3").Name, "builder-3")
}

func TestARunWaitsForANewRowAndOutlivesItsLoop(t *testing.T) {
	r := beginRun(t, "- [ ] Think\n")
	r.Holder("t-2").Finish("a", "")
	r.Step() // which lands the last task
	r.add("- [ ] Wri")
	r.Wait(20 * time.Second)
	r.add("te more\n")
	r.Wait(20 * time.Second)
	equal(t, r.stages(), "landed")
	equal(t, r.report().Over() || r.report().Complete(), false)
	equal(t, needs(r.Rig), "")

	r.Restart()
	r.Wait(10 * time.Second)
	equal(t, r.Card("t-3").Title, "Write more")
	r.Holder("t-3").Finish("b", "")
	r.Settle()
	equal(t, r.report().Over() && r.report().Complete(), true)
	equal(t, r.Read("plan.md"), "- [x] Think\n- [x] Write more\n")

	// A run that has ended takes nothing more.
	r.add("- [ ] For another day\n")
	r.Wait(time.Minute)
	equal(t, r.stages(), "landed landed")
}

func TestARunThatIsStoppedLeavesANewRowForTheNext(t *testing.T) {
	r := beginRun(t, "- [ ] Think\n")
	r.add("- [ ] More\n")
	r.Holder("t-2").Finish("a", "")
	r.Settle()
	equal(t, rig.Must(r.Runs.WindUp(r.Ctx, "t-1")).Complete(), false)
	r.Wait(time.Minute)
	equal(t, r.stages(), "landed")
	equal(t, r.need().Command, "overstory run plan.md")
}

func TestACommandWaitsForTheOwnersWord(t *testing.T) {
	r := beginRun(t, thinkThenLog)
	r.edit("echo 2", "echo two")
	r.add("- [ ] 3. New\n  run: echo 3 >> log\n")
	r.Wait(time.Minute)
	shown := r.need()
	contains(t, shown.Detail, "2. Log: it is to have run: echo two >> log", "run: echo 3 >> log")
	refused(t, r.As(r.Holder("t-2").Name, func(agent *app.App) error {
		return failure(agent.LivePlans.Accept(r.Ctx, agent.Caller, "plan.md", ""))
	}), fault.Forbidden)

	// The word is for what was shown.
	r.edit("echo 3", "echo three")
	r.Restart()
	r.Holder("t-2").Finish("a", "")
	r.Settle()
	refused(t, r.answer(shown), board.CodeStale)
	equal(t, r.OnMain("log"), false)
	testkit.Must(t, r.answer(r.need()))
	r.Settle()
	equal(t, r.Read("log"), "two\nthree\n")
	equal(t, needs(r.Rig), "")
}

func TestARunEndsUnfinishedIfOnlyTheOwnersWordIsMissing(t *testing.T) {
	r := beginRun(t, thinkThenLog)
	r.edit("echo 2", "echo two")
	r.Holder("t-2").Finish("a", "")
	r.Settle()
	r.Wait(planedit.Still)
	equal(t, r.stages(), "landed held")
	equal(t, r.report().Over() && !r.report().Complete(), true)
	equal(t, r.need().Command, "overstory run plan.md")
	r.Register("", board.RunSettings{})
	r.Settle()
	equal(t, r.Read("log"), "two\n")
}

func TestAStartedTaskGoesOnUntilTheOwnerAgreesToItsEdit(t *testing.T) {
	r := beginRun(t, "- [ ] Think\n- [ ] Rest\n")
	first := r.Holder("t-2")
	first.Tree().Write("half", "kept")
	r.edit("Think\n", "Think\n  Harder.\n")
	r.Wait(time.Minute)
	equal(t, r.Card("t-2").HeldBy+r.Card("t-2").Desc, first.Name)

	testkit.Must(t, r.answer(r.need()))
	r.Settle()
	equal(t, r.Site.Alive(first.Name), false)
	equal(t, r.Card("t-2").Desc, "Harder.")
	equal(t, r.Holder("t-2").Tree().Read("half"), "kept")

	r.edit("[ ] Think", "[~] Think")
	r.Step()
	testkit.Must(t, r.answer(r.need()))
	r.Settle()
	equal(t, r.stages(), "skipped working")
}

func TestARowThatChangedUnderItsTaskIsNotTicked(t *testing.T) {
	r := beginRun(t, "- [ ] 1. Write\n  run: echo old >> log\n")
	r.edit("old", "new")
	r.Settle()
	equal(t, r.Read("log"), "old\n")
	contains(t, r.Read("plan.md"), "[ ]")
	contains(t, r.need().Detail, "it has landed as it was")
	testkit.Must(t, r.answer(r.need()))
	r.Settle()
	equal(t, r.Read("log"), "old\nnew\n")
	contains(t, r.Read("plan.md"), "[x]")
}

func TestAFileThatCannotBeFollowedChangesNothing(t *testing.T) {
	r := beginRun(t, thinkThenLog)
	for cause, text := range map[string]string{
		"no tasks":          "",
		"already used":      "# Work\n- [ ] 1. Think\n- [~] 1. Log\n",
		"zero bytes":        "\x00",
		"it is gone":        "gone",
		"another plan":      "# Play\n- [~] 1. Run\n- [~] 2. Jump\n",
		"line 5: the shell": thinkThenLog + "- [ ] 3. New\n  runtime: shell\n",
	} {
		r.Write("plan.md", text)
		if text == "gone" {
			testkit.Must(t, os.Remove(filepath.Join(r.Dir, "plan.md")))
		}
		r.Wait(2 * time.Minute)
		contains(t, r.need().Detail, cause)
		equal(t, r.Card("t-3").Standing(), "planned")
		equal(t, len(r.report().Tasks), 2)
	}

	// A save is not worth a word, though it may leave the file empty or short.
	for _, text := range []string{thinkThenLog, "", "# Work\n- [ ] 1. Think\n", thinkThenLog} {
		r.Write("plan.md", text)
		r.Step()
		equal(t, needs(r.Rig), "")
		equal(t, r.Card("t-3").Standing(), "planned")
	}
	r.Holder("t-2").Finish("a", "")
	r.Settle()
	equal(t, r.stages(), "landed landed")
}

func TestWhatGitDoesToThePlanIsNotAnEdit(t *testing.T) {
	for name, c := range map[string]struct{ leave, back, remedy string }{
		"stash":  {"stash", "stash pop", "git stash pop"},
		"switch": {"commit -qam Edit; switch -qc old HEAD^", "switch -q main", "git switch main"},
		"bisect": {"commit -qam Edit; bisect start; checkout -q HEAD^", "bisect reset main", "git status"},
		"rebase": {"commit -qam Edit; -c sequence.editor=edit rebase -qi HEAD^", "rebase --continue", "git status"},
	} {
		t.Run(name, func(t *testing.T) {
			r := beginRun(t, thinkThenLog)
			git := func(commands string) {
				for command := range strings.SplitSeq(commands, ";") {
					args := strings.Fields(command)
					if args[0] == "-c" {
						args[1] = `sequence.editor=f() { { echo break; cat "$1"; } > "$1.new"; mv "$1.new" "$1"; }; f`
					}
					r.Git(args...)
				}
			}
			r.edit("[ ] 2.", "[~] 2.")
			r.add("- [ ] 3. More\n")
			r.Wait(planedit.Still)
			edited := r.Read("plan.md")

			git(c.leave)
			equal(t, r.Read("plan.md"), thinkThenLog)
			r.Wait(2 * time.Minute)
			equal(t, r.stages(), "working skipped waiting")
			equal(t, r.need().Command, c.remedy)
			r.Holder("t-2").Finish("a", "")
			r.Wait(time.Second)
			equal(t, r.Read("plan.md"), thinkThenLog)

			git(c.back)
			r.Wait(5 * time.Second)
			r.Settle()
			equal(t, r.stages(), "landed skipped working")
			equal(t, r.Read("plan.md"), strings.Replace(edited, "[ ]", "[x]", 1))
			equal(t, needs(r.Rig), "")
		})
	}
}

func TestAnotherBranchsPlanIsNeitherTickedNorTakenForDone(t *testing.T) {
	r := beginRun(t, thinkThenLog)
	const other = "# Work\n- [ ] 1. Think\n  run: touch one\n- [ ] 2. Draw\n  run: touch two\n"
	r.Git("switch", "-qc", "other")
	r.Write("plan.md", other)
	r.Commit("Another plan")
	r.Holder("t-2").Finish("a", "")
	r.Settle()
	done := rig.Must(r.Runs.WindUp(r.Ctx, "t-1"))
	equal(t, done.Complete(), true)
	contains(t, done.Edits.Problem, "another branch")
	equal(t, r.Read("plan.md"), other)

	r.Register("", board.RunSettings{})
	r.finish()
	r.Git("show", "other:one", "other:two")
	r.Commit("Ticks")

	r.Git("switch", "-q", "main")
	r.Register("", board.RunSettings{})
	r.Settle()
	equal(t, r.stages(), "landed landed")
	equal(t, len(r.Site.Launches()), 4)
	equal(t, strings.Count(r.Read("plan.md"), "[x]"), 2)
}

func TestAnotherBranchsTaskIsNotTakenForOneOfTheSameName(t *testing.T) {
	r := beginRun(t, "- [ ] 1. Write\n  run: touch ours\n- [ ] 2. Fail\n  run: false\n")
	r.Settle()
	r.Git("switch", "-qc", "other")
	r.Write("plan.md", "- [ ] 1. Write\n  run: touch theirs\n")
	r.Commit("Another plan")
	r.Register("", board.RunSettings{})
	r.Settle()
	equal(t, r.OnMain("theirs"), true) // an unfinished run keeps its target
}

func TestALandedTaskNeverLandsTwice(t *testing.T) {
	r := beginRun(t, "- [ ] 1. One\n  run: echo 1 >> log\n- [ ] 2. Too\n  run: echo 2 >> log\n")
	r.edit("Too", "Two")
	r.Wait(planedit.Still)
	r.Settle()
	runAgain := func(name string) {
		t.Helper()
		order := rig.Must(r.Survey().Order(r.Ctx, board.RunSettings{Plan: filepath.Join(r.Dir, name)}))
		equal(t, rig.Must(r.Runs.Register(r.Ctx, r.Caller, order, quiet)).ID.String(), "t-1")
		r.Settle()
		equal(t, r.Read("log"), "1\n2\n")
		equal(t, strings.Count(r.Read(name), "[x]"), 2)
	}

	r.Git("stash")
	r.Git("switch", "-qc", "upstream", "HEAD~2")
	commitFile(r.Rig, "theirs")
	r.Git("rebase", "-q", "upstream", "main")
	runAgain("plan.md")

	r.Git("checkout", "plan.md")
	r.Git("mv", "plan.md", "renamed.md")
	runAgain("renamed.md")
}

func TestALandingThatIsResetAwayLosesItsTickEvenInAStash(t *testing.T) {
	r := beginRun(t, "- [ ] 1. One\n  run: echo 1 >> log\n- [ ] 2. Two\n  run: echo 2 >> log\n")
	r.Settle()
	r.Git("stash")
	r.Git("reset", "-q", "--hard", "HEAD^")
	contains(t, r.need().Text, "main no longer has its work")
	equal(t, r.stages(), "landed parked")

	r.Git("stash", "pop")
	equal(t, strings.Count(r.Read("plan.md"), "[x]"), 2)
	r.Register("", board.RunSettings{})
	equal(t, strings.Count(r.Read("plan.md"), "[x]"), 1)
	r.Settle()
	equal(t, r.Read("log"), "1\n2\n")

	// Nothing has looked since this one, and the plan was read before the run did.
	r.Git("reset", "-q", "--keep", "HEAD^")
	r.Register("", board.RunSettings{})
	r.Settle()
	equal(t, r.Read("log"), "1\n2\n")
	equal(t, strings.Count(r.Read("plan.md"), "[x]"), 2)
}

func TestEveryFormIsLive(t *testing.T) {
	for form, c := range map[string]struct{ text, end, more string }{
		"spec-kit": {"## Phase 1\n- [ ] T001 [P] Index\n- [ ] T002 Parse\n", "Parse\n", "Parse\n- [ ] T003 Serve\n"},
		"headings": {
			"### Task 1: Index\n- [ ] **Step 1: Fail**\n- [ ] **Step 2: Pass**\n### Task 2: Parse\n- [ ] **Step 1: Read**\n",
			"Read**\n", "Read**\n### Task 3: Serve\n- [ ] **Step 1: Listen**\n",
		},
		"kiro": {
			"- [ ] 1. Store\n  - [ ] 1.1 Index\n    - _Requirements: 1.1_\n- [ ] 2. Parse\n  - _Requirements: 1.2_\n",
			"1.2_\n", "1.2_\n- [ ] 3. Serve\n",
		},
		"ralph": {
			`{"userStories": [{"id": "US-1", "title": "Index", "passes": false}, {"id": "US-2", "title": "Parse", "passes": false}]}`,
			"]}", `, {"id": "US-3", "title": "Serve", "passes": false}]}`,
		},
		"task master": {
			`{"tasks": [{"id": 1, "title": "Index", "status": "pending", "dependencies": [], "subtasks": [{"id": 1, "title": "Sort", "status": "pending"}]},` +
				`{"id": 2, "title": "Parse", "status": "pending", "dependencies": [1]}]}`,
			"[1]}]}", `[1]}, {"id": 3, "title": "Serve", "status": "pending", "dependencies": [2]}]}`,
		},
	} {
		t.Run(form, func(t *testing.T) {
			r := beginRun(t, c.text)
			r.edit(c.end, c.more)
			r.Wait(20 * time.Second)
			r.Holder("t-2").Finish("a", "")
			r.Wait(10 * time.Second) // its tick is no edit, and does not restart the wait
			equal(t, r.stages(), "landed working waiting")
			contains(t, r.Card("t-4").Title, "Serve")

			rig.Must(r.Editor.Release(r.Ctx, r.Caller, "t-3", "not yet"))
			rig.Must(r.Reverts.Revert(r.Ctx, r.Caller, rig.Must(r.Reverts.Plan(r.Ctx, r.Caller, "t-2")), "no"))
			r.Step()
			equal(t, r.Read("plan.md"), strings.Replace(c.text, c.end, c.more, 1))
			equal(t, len(r.report().Edits.Pending), 0)
		})
	}
}

func TestALandedRowThatIsOpenedAndChangedRunsAgain(t *testing.T) {
	t.Parallel()
	r := liveRun{rig.New(t)}
	r.Write("plan.md", "- [ ] 1. Write\n  run: echo committed >> log\n")
	r.Commit("Plan")
	runAs := func(word string) {
		r.Write("plan.md", "- [ ] 1. Write\n  run: echo "+word+" >> log\n")
		r.Register("", board.RunSettings{})
		r.finish()
	}
	runAs("first")
	runAs("second")
	equal(t, r.Read("log"), "first\nsecond\n")

	// Git brings back the words that it has, and those ask for nothing new.
	r.Git("stash")
	contains(t, rig.Must(register(r.Rig, board.RunSettings{})), `"1. Write" is open, but has landed`, "task reopen t-3")
	r.finish()
	equal(t, r.Read("log"), "first\nsecond\n")

	rig.Must(r.Editor.Reopen(r.Ctx, r.Caller, "t-3", ""))
	r.Register("", board.RunSettings{})
	r.finish()
	equal(t, r.Read("log"), "first\nsecond\ncommitted\n")
}

func TestAPlanIsFollowedOnceItsStashIsApplied(t *testing.T) {
	r := beginRun(t, thinkThenLog)
	r.edit("# Work\n", "# Work\nA note.\n")
	r.Git("stash")
	r.Git("stash", "apply")
	r.edit("[ ] 2.", "[~] 2.")
	r.Holder("t-2").Finish("a", "")
	r.Settle()
	equal(t, r.stages(), "landed skipped")
	contains(t, r.Read("plan.md"), "[x] 1.")
	equal(t, needs(r.Rig), "")
}
