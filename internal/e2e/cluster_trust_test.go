//go:build cluster

package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"os"
	"os/user"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/exec/wire"
	"github.com/overstory-go/overstory/internal/sys/git"
	"github.com/overstory-go/overstory/internal/testkit"
)

// stolenTicket starts an agent that gives its ticket away, and then waits.
func (c *cluster) stolenTicket(name string) (ticket wire.Ticket) {
	copied := filepath.Join(c.T.TempDir(), "ticket")
	c.Run("sling", c.Task("Task of "+name), "--name", name, "--files", name, "--on", "nomad",
		"--run", `cp "$OVERSTORY_TICKET" `+copied+"; exec sleep 600")
	testkit.Eventually(c.T, name+" has copied its ticket", func() bool {
		data, _ := os.ReadFile(copied)
		return json.Unmarshal(data, &ticket) == nil
	})
	ticket.Relay = "" // which only its node can reach
	return ticket
}

func TestClusterTokenActsOnlyAsItsAgent(t *testing.T) {
	c := newCluster(t, "true", nil)
	ann, bob := c.stolenTicket("ann"), c.stolenTicket("bob")
	ctx, tip := t.Context(), c.Git("rev-parse", "main")
	run := func(ticket wire.Ticket, args ...string) (string, fault.Code) {
		o, err := wire.Run.Call(ctx, wire.Dial(ticket), wire.Command{Args: args, Body: []byte("Hello")})
		return string(o.Stdout) + string(o.Stderr), fault.CodeOf(err)
	}
	send := []string{"mail", "send", "--to", "orchestrator", "--subject"}

	c.Part("its own token", func(t *testing.T) {
		said, _ := run(ann, append(send, "Honest")...)
		contains(t, said, "Sent")
		contains(t, c.Run("mail", "list", "--from", "ann"), "Honest")
	})
	c.Part("a wrong token", func(t *testing.T) {
		for _, forged := range []wire.Ticket{
			{Agent: "ann", Token: "WRONG"}, {Agent: "ann"}, {Agent: "orchestrator", Token: ann.Token}, {Agent: "../agents/ann", Token: ann.Token},
		} {
			forged.Hub, forged.Pin = ann.Hub, ann.Pin
			_, code := run(forged, append(send, "Forged")...)
			equal(t, code, wire.CodeRevoked)
		}
	})
	c.Part("another agent's token", func(t *testing.T) {
		disguised := ann
		disguised.Token = bob.Token
		_, code := run(disguised, append(send, "Forged")...)
		equal(t, code, wire.CodeRevoked)
		said, _ := run(bob, append(send, "Forged", "--from", "ann")...)
		contains(t, said, "bob may not act as ann")
		said, _ = run(bob, "task", "close", c.Agent("ann").TaskID, "--no-change", "--reason", "Forged")
		contains(t, said, "may not")
		_, err := wire.Begin.Call(ctx, wire.Dial(bob), wire.Arrival{Version: "(devel)", Allocation: "a second worker"})
		equal(t, fault.CodeOf(err), wire.CodeRevoked)
	})
	c.Part("a push to the target", func(t *testing.T) {
		outside := c.At(t.TempDir())
		outside.Git("clone", "--quiet", "-c", "user.name=Test", "-c", "user.email=test@example.com", c.Dir, ".")
		outside.Write("bob", "Forged\n")
		commit := outside.Commit("Unlanded")
		push := func(branch string) error {
			pack, err := wire.Attach(func(out io.Writer) error {
				return git.Repo{Dir: outside.Dir}.Pack(ctx, out, []string{commit}, []string{tip})
			})
			testkit.Must(t, err)
			defer pack.Close()
			_, err = wire.Push.Call(ctx, wire.Dial(bob), wire.Delivery{Branch: branch, Work: git.Work{Head: commit, Files: commit}, Attachment: pack})
			return err
		}
		for _, branch := range []string{"main", c.Agent("ann").BranchName, c.Agent("bob").BranchName + "/../../../main"} {
			equal(t, fault.CodeOf(push(branch)), fault.Forbidden)
		}
		testkit.Must(t, push(c.Agent("bob").BranchName))
		equal(t, c.Git("branch", "--format=%(refname:short)", "--contains", commit), c.Agent("bob").BranchName)
		equal(t, c.Git("rev-parse", "main"), tip)
	})
	c.Part("the hub's files and commands", func(t *testing.T) {
		for _, args := range [][]string{
			{"config", "set", "merge.auto", "true"}, {"sling", "t-1", "--name", "x", "--run", "true"}, {"plan", "status", "README.md"},
			{"--project", c.Dir, "status"}, {"status", "--watch"}, {"pane", "README.md"}, {"worker", "screen"}, {"hook", "stop"},
		} {
			said, _ := run(bob, args...)
			contains(t, said, "cannot be done from a node")
		}
		run(bob, append(send, "File", "--body-file", filepath.Join(c.Dir, "README.md"))...)
		equal(t, ask[[]struct{ Body string }](c.world, "mail", "list", "--from", "bob")[0].Body, "Hello")
	})
	c.Part("another hub", func(t *testing.T) {
		misled := ann
		misled.Pin = strings.Repeat("0", len(ann.Pin))
		briefly, stop := context.WithTimeout(ctx, time.Minute)
		defer stop()
		client := wire.Dial(misled)
		client.Waiting = func(error) { stop() }
		_, err := wire.Ask.Call(briefly, client, wire.None{})
		contains(t, err.Error(), "its certificate is not the hub's")
	})
	c.Part("no token in a job, or on the hub", func(t *testing.T) {
		kept := c.sh("cat $(find " + c.layout().State + " -type f)")
		equal(t, len(c.List("jobs")), 2)
		for _, job := range c.List("jobs") {
			kept += c.nomad("job", "inspect", job)
		}
		for _, secret := range []string{ann.Token, ann.Encode(), bob.Token, bob.Encode()} {
			equal(t, strings.Contains(kept, secret), false)
		}
	})
	c.Part("a token dies with its attempt", func(t *testing.T) {
		waited := make(chan fault.Code)
		go func() {
			_, code := run(ann, "mail", "wait")
			waited <- code
		}()
		c.Await("ann", "awaits-mail")
		c.Run("stop", "ann")
		equal(t, <-waited, wire.CodeRevoked)
		_, code := run(ann, append(send, "Forged")...)
		equal(t, code, wire.CodeRevoked)
		c.Run("resume", "ann")
		_, code = run(ann, append(send, "Forged")...)
		equal(t, code, wire.CodeRevoked)
	})
	equal(t, strings.Contains(c.Run("mail", "list"), "Forged"), false)
}

func TestClusterHubListensOnLoopbackUnlessTold(t *testing.T) {
	c := newCluster(t, "true", nil)
	c.Write(".overstory/config.yaml", "")
	doctor := c.Start("doctor", "--category", "cluster")
	var port []byte
	testkit.Eventually(t, "the hub listens on loopback", func() bool {
		port, _ = os.ReadFile(filepath.Join(c.layout().State, "hub.port"))
		conn, err := net.Dial("tcp", "127.0.0.1:"+string(port))
		return err == nil && conn.Close() == nil
	})
	if _, err := net.Dial("tcp", hubAddress+":"+string(port)); err == nil {
		t.Error("the hub listens beyond loopback")
	}
	contains(t, doctor.Finish().Out, "east: the hub at 127.0.0.1:", "out of reach", "cluster.listen")

	c.Run("config", "set", "cluster.listen", "0.0.0.0")
	c.Refused("cluster.advertise", "sling", c.Task("Work"), "--name", "ann", "--on", "nomad", "--run", "true")
	c.Run("config", "set", "cluster.advertise", hubAddress)
	c.awaitNoProcess()
	contains(t, c.Run("doctor", "--category", "cluster"), "has room for a worker", "east has overstory", "west has overstory")
	c.AwaitTidy()
}

func TestClusterWorkerRunsAsTheUserThatIsNamed(t *testing.T) {
	c := newCluster(t, "true", nil)
	nobody, err := user.Lookup("nobody")
	testkit.Must(t, err)
	open := socketDir(t)
	c.sh(fmt.Sprintf("cp %s %s/overstory && chmod 777 %[2]s && chmod 755 %[2]s/overstory .", programPath(t), open))
	for key, value := range map[string]string{"user": "nobody", "program": open + "/overstory", "dir": open, "env.TMUX_TMPDIR": open} {
		c.Run("config", "set", "cluster."+key, value)
	}
	c.Write("plan.md", "- [ ] Look around\n  - run: sh look.sh > seen\n")
	c.Write("look.sh", `id -un; pwd; echo "$HOME"; stat -c '%U %a' "$OVERSTORY_TICKET" "$NOMAD_SECRETS_DIR/env"; echo "${OVERSTORY_JOB_SECRET:-unset}"`)
	c.Commit("Plan")

	landed(t, c.Try("run", "plan.md", "--on", "nomad"))
	contains(t, c.Read("seen"), "nobody\n"+open+"/shop-", "\n"+nobody.HomeDir+"\nnobody 600\nroot 600\nunset\n")
}
