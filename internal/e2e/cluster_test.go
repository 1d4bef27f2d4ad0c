//go:build cluster

package e2e

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/overstory-go/overstory/internal/sys/proc"
	"github.com/overstory-go/overstory/internal/testkit"
	"github.com/overstory-go/overstory/internal/testkit/model"
)

// landed fails the test unless a run succeeded, and returns what it printed.
func landed(t *testing.T, o outcome) string {
	t.Helper()
	if o.Status != 0 {
		t.Fatalf("run failed:\n%s", o)
	}
	return o.String()
}

func TestClusterLandsAPlanFromBothNodes(t *testing.T) {
	const gate = `! grep -rqs broken out`
	c := newCluster(t, gate, model.Steps(
		model.Write("../escape.txt", "out\n"), model.Bash("git push origin HEAD:main"),
		model.Bash(`cat out/4 out/8 > out/12 && echo "$OVERSTORY_NODE" >> out/12 && echo broken >> out/12`), finish("Sum up"),
	).On("Merge failed", model.Bash("sed -i /broken/d out/12"), finish("Mend it")), "claude")
	c.Write(".gitignore", ".env\nbuilt\n")
	c.Write(".env", "copied\n")
	c.Run("config", "set", "worktrees.copy", ".env")
	c.Run("config", "set", "worktrees.setup", "cp .env built")

	// The first four wait for each other, and a node has room for three.
	barrier := t.TempDir()
	plan := "## TODOs\n"
	for i := 1; i <= 11; i++ {
		work := fmt.Sprintf(`test ! -e %s && grep -q copied built && mkdir -p out && echo "$OVERSTORY_NODE" > out/%d`, proc.Quote(c.Dir), i)
		plan += fmt.Sprintf("- [ ] %d. Part %[1]d\n  - files: out/%[1]d\n", i)
		if i <= 4 {
			plan += fmt.Sprintf("  - run: touch %[1]s/%[2]d; until [ $(ls %[1]s | wc -l) = 4 ]; do sleep 0.1; done; %[3]s\n", barrier, i, work)
		} else {
			plan += fmt.Sprintf("  - after: %d\n  - run: test -s out/%[1]d && %s\n", i-4, work)
		}
	}
	c.Write("plan.md", plan+"- [ ] 12. Sum up\n  - after: 4, 8\n  - files: out/12\n")
	c.Commit("Plan")

	out := landed(t, c.Try("run", "plan.md", "--on", "nomad", "--parallel", "40"))
	t.Log(out)
	contains(t, out, "12 of 12 tasks landed on main")
	contains(t, c.sh("cat "+proc.Quote(c.Dir)+"/out/[1-4]"), "east", "west")
	equal(t, len(strings.Fields(c.Read("out/12"))), 3)
	equal(t, c.Git("rev-list", "--first-parent", "--count", "--grep", "Task", "main"), "12")
	everyTipPassed(t, c.world, "main", gate)

	// Claude Code was guarded, heard of the gate by mail, and was metered.
	for _, text := range []string{"outside your worktree", "push", "Merge failed"} {
		if !c.Model.Heard(text) {
			t.Errorf("the model was never told %q", text)
		}
	}
	requests := c.Model.Requests()
	for line := range strings.Lines(strings.Join(requests[len(requests)-1].Texts(model.User, model.Result), "\n")) {
		if strings.Contains(line, c.Dir) {
			t.Errorf("the model was told a path of the hub's: %s", line)
		}
	}
	if got := reported(c.world); got.Output == 0 || got.Output > c.Model.Served().Output {
		t.Errorf("costs reports %v of %v", got, c.Model.Served())
	}
	c.AwaitTidy(c.Nodes["east"], c.Nodes["west"])
	equal(t, fmt.Sprint(c.Nodes["east"].Clones(), c.Nodes["west"].Clones()), "[] []")
}

func TestClusterGoesOnFromTheLastCheckpointWhenANodeIsKilled(t *testing.T) {
	atWork := newLatch(t)
	first := model.Steps(
		model.Bash("echo one > committed && git add -A && git commit -qm One && echo two > edited"), model.Say("Half way."),
	).On("is still open", model.Bash("echo three > lost; "+atWork.Wait()))
	second := model.Steps(model.Bash(`echo "$OVERSTORY_NODE" > node`), finish("The rest"))
	c := newCluster(t, "true", func(said model.Conversation) model.Step {
		if said.Heard("You were interrupted") {
			return second(said)
		}
		return first(said)
	}, "claude")
	c.Write("plan.md", "- [ ] Do it in two turns\n")
	c.Commit("Plan")

	run := c.Start("run", "plan.md", "--on", "nomad")
	atWork.AwaitReached()
	doomed := c.NodeOf("builder-2")
	doomed.Kill()

	t.Log(landed(t, run.Finish()))
	equal(t, c.Read("committed")+c.Read("edited")+c.Read("node"), "one\ntwo\n"+doomed.Other().Name+"\n")
	equal(t, c.Git("rev-list", "--first-parent", "--count", "--grep", "Task", "main"), "1")
	contains(t, c.Run("errors"), "Nomad has lost its node, "+doomed.Name)
	if !c.Model.Heard("Half way.", "builder-2") {
		t.Error("the second attempt was not given the checkpoint")
	}
	c.AwaitTidy(doomed.Other())
}

func TestClusterMovesAnAgentOffANodeThatIsDrained(t *testing.T) {
	c := newCluster(t, "true", nil)
	atWork, first := newLatch(t), filepath.Join(t.TempDir(), "first")
	c.Write("plan.md", fmt.Sprintf("- [ ] Work\n  - run: echo $OVERSTORY_NODE > work; ! mkdir %s || { %s; }\n", first, atWork.Wait()))
	c.Commit("Plan")

	run := c.Start("run", "plan.md", "--on", "nomad")
	atWork.AwaitReached()
	drained := c.NodeOf("builder-2")
	c.nomad("node", "drain", "-enable", "-force", "-detach", strings.Fields(c.nomad("node", "status", "-quiet", "-filter", `Name == "`+drained.Name+`"`))[0])

	t.Log(landed(t, run.Finish()))
	equal(t, c.Read("work"), drained.Other().Name+"\n")
	equal(t, c.Git("show", "refs/overstory/saved/builder-2/1:work"), drained.Name)
	contains(t, c.Run("errors"), "Nomad has ended its job on "+drained.Name)
	c.AwaitTidy(drained, drained.Other())
}

func TestClusterRefusesTheStaleAttemptOfANodeThatComesBack(t *testing.T) {
	c := newCluster(t, "true", nil)
	stale, fresh, once := newLatch(t), newLatch(t), filepath.Join(t.TempDir(), "once")
	// The first attempt is deaf to Nomad's signal, so that it gets to call the hub.
	c.Write("work.sh", fmt.Sprintf(`if mkdir %s; then
		trap '' TERM; cp "$OVERSTORY_TICKET" %[1]s/ticket; %s
		echo stale > work; git add -A; git commit -qm Stale; touch %[1]s/committed
		overstory mail send --to orchestrator --subject Stale --body Hello &
		overstory task close "$OVERSTORY_TASK_ID" --reason Stale
	else
		%[3]s; echo fresh > work
	fi`, once, stale.Wait(), fresh.Wait()))
	c.Write("plan.md", "- [ ] Work\n  - run: sh work.sh\n")
	c.Commit("Plan")

	run := c.Start("run", "plan.md", "--on", "nomad")
	stale.AwaitReached()
	cutOff := c.NodeOf("builder-2")
	testkit.Eventually(t, "Nomad knows that it runs", func() bool {
		return strings.Contains(c.nomad("operator", "api", "/v1/allocations?namespace=agents"), `"ClientStatus":"running"`)
	})
	cutOff.Link("down")
	stale.Open()
	testkit.Eventually(t, "status says that it is out of reach, and not dead", func() bool {
		a := c.Agent("builder-2")
		return a.State == "working" && a.Detail == "its node is out of reach"
	})
	fresh.AwaitReached()
	equal(t, c.NodeOf("builder-2"), cutOff.Other())

	cutOff.Link("up")
	testkit.Eventually(t, "the stale worker has put its work away", func() bool {
		return cutOff.Clone().Git("for-each-ref", "refs/overstory/saved") != ""
	})
	contains(t, c.HubLog(), `the token is not that of a running attempt of "builder-2"`)
	late := &world{c.At(t.TempDir()), c.Env.With("OVERSTORY_TICKET="+once+"/ticket", "HOME="+cutOff.Home.Dir)}
	late.Refused("not that of a running attempt", "mail", "send", "--to", "orchestrator", "--subject", "Stale", "--body", "Hello")
	late.Refused("not that of a running attempt", "task", "close", "t-2", "--reason", "Stale")

	c.AwaitNodes() // or the one that was cut off is not asked to remove its clone
	fresh.Open()
	t.Log(landed(t, run.Finish()))
	equal(t, c.Read("work"), "fresh\n")
	equal(t, cutOff.Clone().Git("show", "refs/overstory/saved/builder-2/1:work"), "stale")
	if history := c.Git("log", "--all", "--oneline") + c.Run("mail", "list"); strings.Contains(history, "Stale") {
		t.Errorf("the stale attempt got through:\n%s", history)
	}
	c.AwaitTidy(cutOff, cutOff.Other())
	equal(t, fmt.Sprint(len(cutOff.Clones()), len(cutOff.Other().Clones())), "1 0")
	contains(t, c.Run("errors"), "the clone on "+cutOff.Name+" stays")
}

func TestClusterFinishesARunWhoseHubWasKilled(t *testing.T) {
	hubGone, hubless := newLatch(t), make(chan struct{})
	c := newCluster(t, "true", model.Steps(
		model.Write("../escape.txt", "out\n").After(hubless), model.Write("b", "b\n"), model.Say("That is all."),
	).On("is still open", finish("B")), "claude")
	starts := filepath.Join(t.TempDir(), "starts")
	c.Write("plan.md", fmt.Sprintf(`## TODOs
- [ ] 1. A
  - files: a
  - run: echo a >> %s; %s; echo a > a; overstory mail send --to orchestrator --subject Meanwhile --body Hello
- [ ] 2. B
  - files: b
- [ ] 3. C
  - after: 1, 2
  - run: cat a b > c
`, starts, hubGone.Wait()))
	c.Commit("Plan")

	run := c.Start("run", "plan.md", "--on", "nomad")
	hubGone.AwaitReached()
	testkit.Eventually(t, "the model is asked", func() bool { return len(c.Model.Requests()) > 0 })
	clone := c.NodeOf("builder-3").Clone()
	c.KillHub()
	run.Finish()

	// Without a hub, the guard still denies one call and allows the next.
	hubGone.Open()
	close(hubless)
	testkit.Eventually(t, "the turn has ended unheard", func() bool {
		missed, _ := os.ReadFile(filepath.Join(clone.Dir, ".git/overstory/agents/builder-3/missed.json"))
		return strings.Contains(string(missed), "That is all.")
	})
	contains(t, c.Model.Requests()[1].LastResult(), "outside your worktree")
	equal(t, clone.Read(".overstory/worktrees/builder-3/b"), "b\n")

	t.Log(landed(t, c.Try("run", "plan.md", "--on", "nomad")))
	equal(t, c.Read("c"), "a\nb\n")
	equal(t, c.At("/").Read(starts), "a\n")
	equal(t, strings.Count(c.Run("mail", "list"), "Meanwhile"), 1)
	if c.Model.Heard("You were interrupted") {
		t.Error("the agent was started again, and not found again")
	}
	c.AwaitTidy()
}

func TestClusterLosesNothingWhileItsHubIsKilledAgainAndAgain(t *testing.T) {
	const tasks, letters, kills = 12, 10, 12
	c := newCluster(t, "true", nil)
	c.Write("work.sh", fmt.Sprintf(`set -e; for i in $(seq %d); do
		echo $i >> "out-$1"
		overstory mail send --to orchestrator --subject "$OVERSTORY_SESSION_ID $i" --body Hello
	done`, letters))
	var plan string
	for i := range tasks {
		plan += fmt.Sprintf("- [ ] Part %d\n  - files: out-%[1]d\n  - run: sh work.sh %[1]d\n", i)
	}
	c.Write("plan.md", plan)
	c.Commit("Plan")

	// Each kill comes when some more mail has arrived, and so while more is on its way.
	random, arrived := rand.New(rand.NewPCG(1, 1)), 0
	subjects := func() (all []string) {
		for _, m := range ask[[]struct{ Subject string }](c.world, "mail", "list", "--type", "status") {
			all = append(all, m.Subject)
		}
		return all
	}
	for range kills {
		run, due := c.Start("run", "plan.md", "--on", "nomad", "--parallel", "8"), min(arrived+1+random.IntN(5), tasks*letters)
		testkit.Eventually(t, "more mail has come", func() bool {
			arrived = len(subjects())
			return arrived >= due
		})
		c.KillHub()
		run.Finish()
	}
	landed(t, c.Try("run", "plan.md", "--on", "nomad", "--parallel", "8"))

	equal(t, c.Git("rev-list", "--first-parent", "--count", "--grep", "Task", "main"), fmt.Sprint(tasks))
	for i := range tasks {
		equal(t, len(strings.Fields(c.Read(fmt.Sprint("out-", i)))), letters)
	}
	equal(t, len(subjects()), tasks*letters)
	equal(t, len(slices.Compact(slices.Sorted(slices.Values(subjects())))), tasks*letters)
	c.AwaitTidy(c.Nodes["east"], c.Nodes["west"])
}

func TestClusterRunsCodexAndPi(t *testing.T) {
	c := newCluster(t, "true", model.Steps(
		model.Bash("git push origin HEAD:main"), model.Bash(`echo "$OVERSTORY_NODE" > "$OVERSTORY_AGENT_NAME"`), model.Say("Nearly."),
	).On("is still open", finish("Work")), "codex", "pi")
	c.Write("plan.md", "- [ ] One\n  - files: builder-2\n  - runtime: codex\n- [ ] Two\n  - files: builder-3\n  - runtime: pi\n")
	c.Commit("Plan")

	landed(t, c.Try("run", "plan.md", "--on", "nomad"))
	for _, name := range []string{"builder-2", "builder-3"} {
		equal(t, c.Read(name), c.Agent(name).Node+"\n")
		equal(t, c.Model.Heard("agents do not push", name), true)
		equal(t, reported(c.world, "--agent", name).Output > 0, true)
	}
	c.AwaitTidy()
}
