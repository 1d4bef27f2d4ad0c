//go:build cluster

package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/overstory-go/overstory/internal/testkit"
)

func TestClusterKeepsAndJudgesWorkAsAtHome(t *testing.T) {
	c := newCluster(t, "true", nil)
	ranHere := filepath.Join(t.TempDir(), "ran")
	c.Write(".git/info/exclude", "private\n")
	c.Git("config", "core.hooksPath", "hooks")
	c.Run("config", "set", "worktrees.setup", `echo built > "product-${PWD##*/}"`)
	c.Commit("Settings")
	sling := func(name, script string) {
		c.Run("sling", c.Task("Task of "+name), "--name", name, "--files", name+"/,hooks/"+name+",product-"+name, "--on", "nomad", "--run", script)
	}
	over := func(name string) string {
		testkit.Eventually(c.T, name+" has ended", func() bool { return c.Agent(name).State != "working" })
		defer c.Run("stop", name, "--clean-worktree")
		return c.Run("mail", "check") + c.Run("errors", "--agent", name)
	}
	const hook = `mkdir hooks; printf '#!/bin/sh\n%s\n' "$2" > hooks/$1; chmod +x hooks/$1`

	c.Part("what a mirror cannot show", func(t *testing.T) {
		edited := newLatch(t)
		sling("ann", `echo staged > s; git add s; echo edited > s; git init -q lib; echo inner > lib/file; `+edited.Wait())
		edited.AwaitReached()
		c.Run("stop", "ann", "--clean-worktree")
		ref := c.Git("for-each-ref", "--format=%(refname)", "refs/overstory/saved/nodes")
		contains(t, c.Run("trace", "ann"), ref)
		contains(t, c.Git("log", "--patch", "--diff-merges=first-parent", ref), "+staged", "+edited", "+inner")
	})
	c.Part("the owner's ignore rules", func(t *testing.T) {
		sling("bob", "mkdir bob; echo 1 > bob/file; echo 2 > private")
		c.Await("bob", "completed")
		c.Run("merge", "--all")
		equal(t, c.Git("diff", "--name-only", "main^", "main"), "bob/file")
		over("bob")
	})
	c.Part("what set-up has made", func(t *testing.T) {
		sling("cat", "git add --force product-cat")
		contains(t, over("cat"), "Failed", "product-cat")
	})
	c.Part("a commit hook that says no", func(t *testing.T) {
		sling("dan", `set -- pre-commit 'echo Not today; exit 1'; `+hook)
		contains(t, over("dan"), "Failed", "Not today")
	})
	c.Part("a hook that was only sent", func(t *testing.T) {
		sling("eve", `set -- post-index-change '[ -n "$OVERSTORY_NODE" ] || touch `+ranHere+`'; `+hook+`; overstory status; exit 1`)
		c.Await("eve", "exited")
		if _, err := os.Stat(ranHere); err == nil {
			t.Error("the hub ran it as it took the work in")
		}
		over("eve")
	})
	c.Part("work that the hub cannot take", func(t *testing.T) {
		sling("fay", `mkdir fay; printf '[submodule "../x"]\n\tpath = x\n\turl = -x\n' > fay/.gitmodules
			overstory mail send --to orchestrator --subject 'Still here' --body Hello`)
		said := over("fay")
		contains(t, said, "Still here", "The hub cannot take the work of fay", "saved as refs/overstory/saved/fay/1")
		contains(t, c.Nodes[c.Agent("fay").Node].Clone().Git("show", "refs/overstory/saved/fay/1:fay/.gitmodules"), "submodule")
	})
}

func TestClusterRunGoesOnAtHome(t *testing.T) {
	c := newCluster(t, "true", nil)
	away := newLatch(t)
	c.Write("plan.md", "- [ ] Work\n  - run: [ -z \"$OVERSTORY_NODE\" ] || { "+away.Wait()+"; }; echo \"${OVERSTORY_NODE:-home}\" > work\n")
	c.Commit("Plan")
	run := c.Start("run", "plan.md", "--on", "nomad")
	away.AwaitReached()
	run.Signal(syscall.SIGINT)
	equal(t, run.Finish().Status, 1)
	contains(t, c.Run("status"), "overstory run plan.md --on nomad")
	c.AwaitTidy()

	away.Open()
	landed(t, c.Try("run", "plan.md"))
	equal(t, strings.TrimSpace(c.Read("work")), "home")
}

func TestClusterNoticesAJobThatWasPurgedByHand(t *testing.T) {
	c := newCluster(t, "true", nil)
	c.Run("config", "set", "cluster.memory", "100000")
	c.Run("sling", c.Task("Work"), "--name", "ann", "--on", "nomad", "--run", "true")
	c.nomad("job", "stop", "-purge", "-detach", c.List("jobs")[0])
	equal(t, c.Await("ann", "dead").Detail, "Nomad does not have its job")
	c.AwaitTidy()
}
