package e2e

import (
	"context"
	"path/filepath"
	"strings"
	"testing"

	"github.com/overstory-go/overstory/internal/sys/proc"
	"github.com/overstory-go/overstory/internal/testkit"
)

// These run plans in repositories that are set up with the tools that people use.

// shell runs a script in the world's checkout, with the world's own git.
func (w *world) shell(script string) string {
	w.T.Helper()
	cmd := proc.Shell(w.Dir, script)
	cmd.Env = w.Env
	out, err := cmd.Output(w.T.Context())
	testkit.Must(w.T, err)
	return strings.TrimSpace(string(out))
}

func TestHuskysHooksRunWithNoSetUp(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.Write(".husky/pre-commit", "git symbolic-ref HEAD\nif git diff --cached | grep -q TODO; then echo finish it first; exit 1; fi\n")
	w.Write(".husky/commit-msg", `grep -qE '^(feat|fix|chore): ' "$1"`+"\n"+`echo 'Checked-by: husky' >> "$1"`+"\n")
	w.Commit("Add hooks")
	w.shell(proc.Quote(filepath.Join(testkit.NPM(t, "husky@9.1.7"), "husky")))
	w.Write("plan.md", `- [ ] Write a
  files: a
  run: echo done > a
- [ ] Leave a note
  files: b
  run: echo TODO > b
- [ ] Go round the hook
  files: c
  run: echo TODO > c; git add c; git commit -qnm 'feat: c'
`)
	ran := w.Refused("1 of 3", "run", "plan.md", "--gate", "git clean -xfdq") // which removes .husky/_
	equal(t, strings.Count(ran.Out, "finish it first"), 2)
	equal(t, w.Git("diff", "--name-only", "main^", "main"), "a")
	for _, commit := range []string{"main", "main^2"} {
		contains(t, w.Git("log", "-1", "--format=%B", commit), "chore: write a", "Checked-by: husky")
	}
}

func TestAPlanInAReftableRepository(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.Env = w.Env.With("PATH=" + testkit.Conda(t, "git=2.56.0") + ":" + w.Env.Get("PATH"))
	w.Write("list", "top\n")
	w.Write("plan.md", `- [ ] One
  run: echo one >> list
- [ ] Two
  run: echo two >> list
- [ ] Aside
  run: git switch -qd; touch x; git add x; git commit -qnm Detached; git switch -q -; touch y
- [ ] Stash
  run: echo stashed >> README.md; git stash -q; touch z
`)
	w.shell(`set -e; git add list; git commit -qm List; git refs migrate --ref-format=reftable; test -d .git/reftable
		printf '#!/bin/sh\ngit symbolic-ref HEAD\n' > .git/hooks/pre-commit; chmod +x .git/hooks/pre-commit`)
	w.Run("init", "--gate", "true")

	contains(t, w.Run("run", "plan.md", "--optimistic"), "4 of 4", "Aside: refs/overstory/saved/", "(Detached)")
	contains(t, w.shell("git log --format=%s --glob=refs/overstory/saved"), "Detached", "WIP on")
	equal(t, w.shell("sort list"), "one\ntop\ntwo")
	equal(t, w.shell("git branch --format='%(refname:short)'"), "main")
	equal(t, w.shell("git worktree list --porcelain | grep -c ^branch"), "1")
	w.Run("revert", "t-4", "--yes")
	w.Run("doctor")

	// Git keeps a cherry-pick's state among the refs.
	w.shell(`set -e; git switch -qc side main~1; echo side > list; git commit -qam Side
		git switch -qc other main; touch o; git add o; git commit -qm Other
		git switch -q main; echo main > list; git commit -qam Main; ! git cherry-pick side`)
	w.Refused("cherry-pick of main is unfinished", "merge", "--branch", "other")
	w.shell("git cherry-pick --abort")
	w.Run("merge", "--all")
	w.Run("clean", "--all")
}

func TestFilesOfGitCryptStayEncrypted(t *testing.T) {
	t.Parallel()
	testkit.Need(t, "git-crypt")
	w := newWorld(t)
	w.Write(".gitattributes", "*.key filter=git-crypt diff=git-crypt\n")
	w.Write(".gitignore", "local.key\n")
	w.Write("api.key", "hush\n")
	w.shell("git-crypt init; git add -A; git commit -qm Key")
	plan := filepath.Join(t.TempDir(), "plan.md")
	w.At(filepath.Dir(plan)).Write("plan.md", `- [ ] Rotate
  files: api.key, new.key
  run: echo hush again >> api.key; cp api.key new.key; cp api.key local.key
- [ ] Fail
  files: draft.key
  run: cp api.key draft.key; false
`)
	w.Refused("1 of 2", "run", plan, "--gate", "grep -q hush api.key")
	equal(t, w.Read("new.key"), "hush\nhush again\n")
	w.Run("worktree", "clean", "--all", "--force")
	contains(t, w.Git("log", "--format=", "--name-only", "--glob=refs/overstory/saved"), "draft.key", "local.key")
	if objects := w.Git("cat-file", "--batch-all-objects", "--batch"); strings.Contains(objects, "hush") {
		t.Error("the repository has a key in the clear")
	}

	w.shell(`set -e; git add -A; git commit -qm Settings; git-crypt export-key .git/exported; git-crypt lock
		git switch -qc clear; echo hush > clear.key; git add clear.key; git commit -qm Clear; git switch -q main`)
	w.Refused("has not encrypted clear.key", "merge", "--branch", "clear")

	// The scratch worktree follows the checkout's lock.
	w.Refused("fails the gate", "run", plan, "--gate", "grep -q hush api.key")
	w.shell("git-crypt unlock .git/exported")
	w.Refused("1 of 2", "run", plan, "--gate", "grep -q hush api.key")
}

func TestSigningWithAKeyThatIsLockedAtFirst(t *testing.T) {
	t.Parallel()
	testkit.Need(t, "gpg")
	w := newWorld(t)
	keys := w.At(socketDir(t))
	keys.Write("gpg-agent.conf", "s2k-count 65536\npinentry-program /bin/false\n")
	w.Env = w.Env.With("GNUPGHOME=" + keys.Dir)
	t.Cleanup(func() {
		testkit.Must(t, proc.Cmd{Args: []string{"gpgconf", "--kill", "all"}, Env: w.Env}.Run(context.Background()))
	})
	const gpg = "gpg --batch --pinentry-mode loopback --passphrase made-up "
	w.shell(gpg + `--quick-generate-key 'Test <test@example.com>' ed25519 sign; gpgconf --reload gpg-agent
		git config commit.gpgSign true; git config merge.verifySignatures true`)
	w.Write("plan.md", "- [ ] Write a\n  run: touch a\n")

	w.Refused("cannot sign", "run", "plan.md", "--gate", "true")
	equal(t, w.Git("branch", "--list", "overstory/*"), "")
	w.shell("echo | " + gpg + "--sign")
	w.Run("run", "plan.md", "--gate", "true")
	w.shell("git verify-commit main main^2")
}
