//go:build cluster

package e2e

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/overstory-go/overstory/internal/sys/proc"
	"github.com/overstory-go/overstory/internal/sys/tmux"
	"github.com/overstory-go/overstory/internal/testkit"
	"github.com/overstory-go/overstory/internal/testkit/model"
)

func TestClusterAgentIsWatchedAndSteeredAsAnyOther(t *testing.T) {
	c := newCluster(t, "true", model.Steps(
		model.Bash("cat .overstory/specs/*; echo draft > notes.txt"),
		model.Bash(`echo "Which way?" > /tmp/$$.txt && overstory mail send --to orchestrator --type question --subject Stuck --body-file /tmp/$$.txt; rm /tmp/$$.txt`),
		model.Say("I am waiting for a heron."),
	).On("How far", model.Say("Not far.")).
		On("You own more files", model.Write("more.txt", "more\n"), model.Say("I have written more.")), "claude")
	task := c.Task("Take notes")
	c.Run("spec", "write", task, "--body", "Keep them short.")
	contains(t, c.Run("sling", task, "--name", "ann", "--files", "notes.txt", "--on", "nomad"), "Started ann", " at ")
	home := c.Await("ann", "idle")
	c.Model.Await("Keep them short.")

	contains(t, c.Run("status"), "Stuck", "@"+home.Node)
	contains(t, c.Run("mail", "check"), "Which way?")
	contains(t, c.Run("diff", "ann"), "+draft")
	contains(t, c.Run("inspect", "ann"), "I am waiting for a heron.", home.Node)
	contains(t, c.Run("logs", "--agent", "ann", "--level", "debug"), "notes.txt")
	contains(t, c.Run("nudge", "ann", "How far are you?", "--json"), `"delivered":true`)
	c.Model.Await("How far are you?")

	// The guard on the node knows of a wider scope by the next call.
	c.Run("scope", "add", "ann", "more.txt")
	testkit.Eventually(t, "the hub has the next checkpoint", func() bool { return strings.Contains(c.Run("diff", "ann"), "+more") })
	awaitReported(c.world, c.Model)

	terminal := tmux.Server{Socket: "person", Config: filepath.Join(t.TempDir(), "tmux.conf"), Env: c.Env}
	attach := "cd " + proc.Quote(c.Dir) + "; env -i " + proc.Quote(c.Env...) + " overstory attach ann; echo left with $?; exec sleep 600"
	testkit.Must(t, terminal.Start(t.Context(), "view", "sh", "-c", attach))
	defer terminal.Kill(t.Context())
	shows := func(text string) {
		testkit.Eventually(t, "the terminal shows "+text, func() bool {
			screen, _ := terminal.Pane("view").Screen(t.Context())
			return strings.Contains(screen, text)
		})
	}
	shows("I have written more.")
	testkit.Must(t, terminal.Pane("view").Type(t.Context(), "Typed from the hub", 0))
	c.Model.Await("Typed from the hub")
	_, err := proc.Cmd{Args: []string{"tmux", "-L", "person", "send-keys", "C-q"}, Env: c.Env}.Output(t.Context())
	testkit.Must(t, err)
	shows("left with 0")
	terminal.Kill(t.Context())

	c.Run("stop", "ann")
	equal(t, c.At(home.WorktreePath).Git("status", "--short"), "?? more.txt\n?? notes.txt")
	contains(t, c.Run("inspect", "ann"), "I have written more.")
	c.AwaitTidy(c.Nodes[home.Node])
}

func TestClusterHoldsARunToItsBudget(t *testing.T) {
	c := newCluster(t, "true", spender(5), "claude")
	dollarACall(c.world)
	c.Write("plan.md", "- [ ] Spend\n")
	c.Commit("Plan")

	c.Refused("budget", "run", "plan.md", "--on", "nomad", "--budget", "2.5")
	equal(t, len(c.Model.Requests()), 3)
	equal(t, reported(c.world), c.Model.Served())
	c.AwaitTidy()
	landed(t, c.Try("run", "--resume", "--budget", "20"))
	equal(t, c.Agent("builder-2").On, "nomad")
	equal(t, c.Read("builder-2.txt"), "done\n")
}

func TestClusterSaysWhyAWorkerDoesNotStart(t *testing.T) {
	c := newCluster(t, "true", nil)
	task := c.Task("Work")
	sling := []string{"sling", task, "--name", "ann", "--on", "nomad", "--run", "echo work > work"}
	with := func(key, value, usual string, check func(*testing.T)) {
		c.Part(key, func(t *testing.T) {
			c.Run("config", "set", key, value)
			check(t)
			c.Run("config", "set", key, usual)
		})
	}
	older, err := filepath.Abs("../../bin/overstory")
	testkit.Must(t, err)
	with("cluster.program", older, "overstory", func(t *testing.T) {
		contains(t, c.Refused("the hub is overstory (devel), and the node has ", sling...).Err, "install the same release")
		c.Refused("west: the hub is overstory (devel), and the node has ", "doctor", "--category", "cluster")
	})
	with("cluster.program", "/no/such/overstory", "overstory", func(*testing.T) { c.Refused("/no/such/overstory", sling...) })
	c.Part("a name that failed there is free here", func(*testing.T) {
		c.Run("sling", c.Task("At home"), "--name", "ann", "--run", "true")
		c.Await("ann", "completed")
	})
	with("worktrees.setup", "echo no compiler; exit 3", "true", func(*testing.T) { c.Refused("no compiler", sling...) })
	with("runtime.claude.path", "no-such-claude", "claude", func(*testing.T) { c.Refused("no-such-claude is not installed", sling[:6]...) })
	with("cluster.constraints", "${meta.gpu} = true", "${attr.kernel.name} = linux", func(t *testing.T) {
		contains(t, c.Run(sling...), "waiting for a node")
		contains(t, c.Run("status"), "1 thing needs you", "${meta.gpu} = true excludes 2 of 2 nodes")
		contains(t, c.Run("doctor", "--category", "cluster"), "has no room for a worker")
		c.Run("stop", "ann", "--clean-worktree")
		c.Run("task", "resume", task)
	})
	with("cluster.memory", "100000", "1024", func(t *testing.T) {
		c.Run(sling...)
		contains(t, c.Run("status"), "memory exhausted on 2 of 2 nodes")
		c.Run("stop", "ann")
	})
	(&world{c.Repo, c.Env.Without("NOMAD_TOKEN")}).Refused("NOMAD_TOKEN", "resume", "ann")
	(&world{c.Repo, c.Env.Without("NOMAD_CACERT")}).Refused("NOMAD_CACERT", "resume", "ann")
	c.Refused("a lead runs on this machine", "sling", task, "--name", "lee", "--role", "lead", "--on", "nomad")

	// Its memory is only a reservation, once the cluster allows that.
	const limited = "more than the 1024 MB of cluster.memory"
	contains(t, c.Run("doctor", "--category", "cluster"), limited)
	c.nomad("operator", "scheduler", "set-config", "-memory-oversubscription=true")
	equal(t, strings.Contains(c.Run("doctor", "--category", "cluster"), limited), false)
	c.Run("config", "set", "cluster.memory", "100")
	c.Run("config", "set", "worktrees.setup", "dd if=/dev/zero of=/dev/null bs=200M count=1")

	c.Run("resume", "ann")
	c.Await("ann", "completed")
	c.Run("merge", "--all")
	equal(t, c.Read("work"), "work\n")
	c.AwaitTidy()
}
