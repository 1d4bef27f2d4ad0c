package service_test

import (
	"fmt"
	"path/filepath"
	"testing"
	"time"

	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/sys/proc"
	"github.com/overstory-go/overstory/internal/testkit/rig"
	"github.com/overstory-go/overstory/mail"
	"github.com/overstory-go/overstory/sling"
)

// writeProgram has another process write a script, which one that a test holds open for
// writing while another test forks could not be executed.
func writeProgram(t *testing.T, r *rig.Rig, path, script string) {
	t.Helper()
	runIn(t, r.Repo, fmt.Sprintf(`mkdir -p %s; printf '#!/bin/sh\n%%s\n' %s > %s; chmod +x %[3]s`, filepath.Dir(path), proc.Quote(script), path))
}

// tryRegister is Register, and returns what the person is told.
func tryRegister(r *rig.Rig, plan string) (said string, err error) {
	r.Write("plan.md", plan)
	order := rig.Must(r.Survey().Order(r.Ctx, board.RunSettings{Plan: filepath.Join(r.Dir, "plan.md")}))
	_, err = r.Runs.Register(r.Ctx, r.Caller, order, func(format string, args ...any) { said += fmt.Sprintf(format+"\n", args...) })
	return said, err
}

const onePlainTask = "- [ ] Write the API.\n  run: mkdir -p api; touch api/a\n"

func TestACommandLandsUnderHooksThatWantABranchAndAConventionalMessage(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	writeProgram(t, r, ".git/hooks/pre-commit", `git symbolic-ref --short HEAD | grep -q '^overstory/'`)
	writeProgram(t, r, ".git/hooks/commit-msg", `grep -qE '^(feat|fix|chore): [a-z].*[^.]$' "$1"`)
	equal(t, rig.Must(tryRegister(r, onePlainTask)), "Checking that main passes the gate: "+rig.Gate+"\n")
	r.Settle()
	equal(t, r.Git("log", "-1", "--format=%s", "main"), "chore: write the API")
	equal(t, r.Git("branch", "--list", "*landing*"), "")
}

func TestARunSaysBeforeItStartsWhatHooksWillDo(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ hooksPath, hook, script, says string }{
		"a rule for messages": {".git/hooks", "commit-msg", `grep -q ABC- "$1" || { echo no ticket; exit 1; }`, `turns down "Write the API." as a message`},
		"failing by itself":   {".git/hooks", "pre-commit", "echo no lint; exit 1", "fails on main with nothing changed"},
		"not in a worktree":   {"my-hooks", "pre-commit", "true", "these hooks will not run"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := rig.New(t)
			writeProgram(t, r, c.hooksPath+"/"+c.hook, c.script)
			if c.hooksPath != ".git/hooks" {
				r.Git("config", "core.hooksPath", c.hooksPath)
			}
			contains(t, rig.Must(tryRegister(r, onePlainTask)), c.says)
		})
	}
	t.Run("lacking its tool", func(t *testing.T) {
		t.Parallel()
		r := rig.New(t)
		writeProgram(t, r, ".git/hooks/pre-commit", "node_modules/.bin/lint")
		says(t, failure(tryRegister(r, onePlainTask)), "cannot run in a fresh worktree", "worktrees.setup")
		equal(t, len(rig.Must(r.Board.Runs(r.Ctx))), 0)
	})
}

func TestAKeyThatLocksInMidRunStopsItOnceAndBlamesNobody(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	signer, tries := filepath.Join(r.Dir, ".git/signer"), proc.Quote(filepath.Join(r.Dir, ".git/tries"))
	lock := func() { writeProgram(t, r, ".git/signer", "printf x >> "+tries+"; exit 2") }
	unlock := func() {
		writeProgram(t, r, ".git/signer", `cat >/dev/null; printf '\n[GNUPG:] SIG_CREATED \n' >&2; echo signature`)
	}
	r.Git("config", "commit.gpgSign", "true")
	r.Git("config", "gpg.program", signer)

	lock()
	says(t, failure(tryRegister(r, "- [ ] Write\n")), "cannot sign", "unlock your key")
	says(t, failure(r.TrySling(r.Caller, sling.Request{Name: "ann"})), "cannot sign")

	unlock()
	epic := r.Register("", board.RunSettings{})
	r.Settle()
	author := rig.Must(r.Progress.Report(r.Ctx, epic)).Tasks[0].Agent
	r.Agent(author).Finish("a", "")
	lock()
	r.Write(".git/tries", "")
	r.Settle()
	r.Wait(time.Minute)
	report := rig.Must(r.Runs.WindUp(r.Ctx, epic))
	contains(t, report.Reason, "could not sign")
	equal(t, r.Read(".git/tries"), "xx") // once, and once more before the run is paused
	equal(t, subjects(r, mail.Filter{To: author}), "")

	unlock()
	r.Register("", board.RunSettings{})
	r.Settle()
	equal(t, r.Stages(epic), "landed")
}

func TestATaskOutsideTheConeOfASparseCheckoutLands(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Write("in/a", "")
	r.Write("api/old", "old\n")
	r.Commit("Two folders")
	r.Git("sparse-checkout", "set", "in")
	epic := r.Register("- [ ] Copy\n  run: cp api/old api/new; echo more >> api/old\n", board.RunSettings{})
	r.Settle()
	equal(t, r.Stages(epic), "landed")
	equal(t, r.Git("diff", "--name-status", "--no-renames", "main^", "main"), "A\tapi/new\nM\tapi/old")
	equal(t, r.Git("ls-files", "-t", "api"), "S api/new\nS api/old")
}
