//go:build cluster

package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/overstory-go/overstory/internal/sys/layout"
	"github.com/overstory-go/overstory/internal/sys/proc"
	"github.com/overstory-go/overstory/internal/sys/safefile"
	"github.com/overstory-go/overstory/internal/testkit"
	"github.com/overstory-go/overstory/internal/testkit/agentcli"
	"github.com/overstory-go/overstory/internal/testkit/model"
)

// The cluster tests run under scripts/offline, in a network that has no way out.
// There each makes a bridge, with the hub and a Nomad server on it, and two nodes
// in network namespaces of their own. A node has its own home and data folder, and
// cannot see the hub's repository. Nomad runs with mutual TLS, ACLs and a
// namespace, and the hub's token has only the policy that the manual gives.

// hubAddress is from a range that is kept for examples.
const hubAddress = "192.0.2.1"

func TestToolsOfTheCluster(t *testing.T) {
	for _, name := range []string{"claude", "codex", "pi"} {
		agentcli.Install(t, name)
	}
	out, err := proc.Cmd{Args: []string{filepath.Join(testkit.Nomad(t), "nomad"), "version"}}.Output(t.Context())
	testkit.Must(t, err)
	contains(t, string(out), "Nomad v1.")
}

// cluster is a person with a repository, and machines to spare.
type cluster struct {
	*world
	Model *model.Server
	Nodes map[string]*node

	dir   string
	admin proc.Env // for the nomad command, with every right
}

// node is a machine with a Nomad client.
type node struct {
	*cluster
	Name string
	Home agentcli.Home
}

// newCluster returns an initialised project whose nodes take three workers each.
// Only they have the named agent CLIs, which talk to a model that follows script.
func newCluster(t *testing.T, gate string, script model.Script, clis ...string) *cluster {
	t.Helper()
	requireOffline(t)
	c := &cluster{dir: socketDir(t), Model: model.Start(t, script), Nodes: map[string]*node{}}
	c.admin = proc.Env{
		"PATH=" + os.Getenv("PATH"), "NOMAD_ADDR=https://" + hubAddress + ":4646", "NOMAD_NAMESPACE=agents",
		"NOMAD_CACERT=" + c.dir + "/nomad-agent-ca.pem",
		"NOMAD_CLIENT_CERT=" + c.dir + "/global-cli-nomad.pem", "NOMAD_CLIENT_KEY=" + c.dir + "/global-cli-nomad-key.pem",
	}
	c.world = &world{Repo: testkit.Repo{T: t}} // the real one is made last, to be cleaned up first
	c.sh("ip link add lan type bridge && ip addr add " + hubAddress + "/24 dev lan && ip link set lan up")
	t.Cleanup(func() { c.sh("ip link del lan") })
	token := c.startServer()

	hidden, err := filepath.EvalSymlinks(t.TempDir())
	testkit.Must(t, err)
	for i, name := range []string{"east", "west"} {
		c.Nodes[name] = &node{c, name, agentcli.NewHome(t, c.Model, clis...)}
		c.Nodes[name].start(fmt.Sprint("192.0.2.", 10+i), hidden)
	}
	c.AwaitNodes()

	c.world = worldIn(t, agentcli.NewHome(t, c.Model).Env.With(c.admin.Only("NOMAD_*")...).With("NOMAD_TOKEN="+token))
	testkit.Must(t, os.Rename(c.Dir, filepath.Join(hidden, "shop")))
	c.Repo = c.At(filepath.Join(hidden, "shop"))
	c.Run("init", "--gate", gate)
	for key, value := range map[string]string{"listen": hubAddress, "memory": "1024", "lostAfter": "5s", "trust": "true"} {
		c.Run("config", "set", "cluster."+key, value)
	}
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(c.HubLog(), c.try(context.Background(), "feed", "--limit", "25"))
		}
	})
	return c
}

// Part runs a subtest on the cluster.
func (c *cluster) Part(name string, test func(*testing.T)) {
	whole := c.T.(*testing.T)
	whole.Run(name, func(t *testing.T) {
		defer func() { c.T = whole }()
		c.T = t
		test(t)
	})
}

func requireOffline(t testing.TB) {
	t.Helper()
	links, err := net.Interfaces()
	testkit.Must(t, err)
	for _, link := range links {
		if link.Flags&net.FlagUp != 0 && link.Flags&net.FlagLoopback == 0 {
			t.Fatalf("this network has %s; run the cluster tests with: make test-cluster", link.Name)
		}
	}
}

func (c *cluster) output(args ...string) (string, error) {
	out, err := proc.Cmd{Args: args, Dir: c.dir, Env: c.admin}.Output(context.Background())
	return string(out), err
}

func (c *cluster) sh(script string) string {
	c.T.Helper()
	out, err := c.output("sh", "-c", script)
	testkit.Must(c.T, err)
	return out
}

func (c *cluster) nomadPath() string { return filepath.Join(testkit.Nomad(c.T), "nomad") }

// nomad runs the nomad command with every right.
func (c *cluster) nomad(args ...string) string {
	c.T.Helper()
	return c.sh(proc.Quote(append([]string{c.nomadPath()}, args...)...))
}

// List returns the ids of what Nomad has of a kind: "jobs", or "vars" by path.
func (c *cluster) List(kind string) (ids []string) {
	var all []struct{ ID, Path string }
	testkit.Must(c.T, json.Unmarshal([]byte(c.nomad("operator", "api", "/v1/"+kind+"?namespace=agents")), &all))
	for _, item := range all {
		ids = append(ids, item.ID+item.Path)
	}
	return ids
}

// agentConfig keeps a Nomad agent to its own address, and from looking for updates.
const agentConfig = `
name = %[2]q
data_dir = "%[1]s/%[2]s"
bind_addr = %[3]q
disable_update_check = true
acl { enabled = true }
consul {
  auto_advertise = false
  server_auto_join = false
  client_auto_join = false
}
tls {
  http = true
  rpc = true
  verify_server_hostname = true
  verify_https_client = true
  ca_file = "%[1]s/nomad-agent-ca.pem"
  cert_file = "%[1]s/global-%[4]s-nomad.pem"
  key_file = "%[1]s/global-%[4]s-nomad-key.pem"
}
`

const serverConfig = `
server {
  enabled = true
  bootstrap_expect = 1
  min_heartbeat_ttl = "1s"
  heartbeat_grace = "6s"
}
`

// clientConfig denies the fingerprinters that would ask a cloud's metadata address.
const clientConfig = `
client {
  enabled = true
  servers = ["` + hubAddress + `"]
  network_interface = "eth0"
  cpu_total_compute = 3100
  memory_total_mb = 8192
  options = {
    "fingerprint.denylist" = "env_aws,env_gce,env_azure,env_digitalocean,consul,vault"
    "driver.allowlist" = "raw_exec"
  }
}
plugin "raw_exec" {
  config { enabled = true }
}
`

// startAgent runs a Nomad agent under wrapper until the test ends.
func (c *cluster) startAgent(name, address, role, config string, env proc.Env, wrapper ...string) {
	testkit.Must(c.T, os.Mkdir(filepath.Join(c.dir, name), 0o755))
	file := filepath.Join(c.dir, name+".hcl")
	testkit.Must(c.T, os.WriteFile(file, fmt.Appendf(nil, agentConfig+config, c.dir, name, address, role), 0o600))
	t, log := c.T, proc.NewTail(1<<10)
	agent, err := proc.Cmd{Args: append(wrapper, c.nomadPath(), "agent", "-config", file), Dir: "/", Env: env, Stdout: log, Stderr: log}.Start(context.Background())
	testkit.Must(t, err)
	t.Cleanup(func() {
		_ = syscall.Kill(agent.PID(), syscall.SIGKILL)
		if _ = agent.Wait(); t.Failed() {
			t.Logf("Nomad on %s:\n%s", name, log)
		}
	})
}

// startServer starts the Nomad server, and returns a token for the hub.
func (c *cluster) startServer() (token string) {
	c.nomad("tls", "ca", "create")
	c.nomad("tls", "cert", "create", "-server", "-additional-ipaddress", hubAddress)
	c.nomad("tls", "cert", "create", "-client")
	c.nomad("tls", "cert", "create", "-cli")
	c.startAgent("server", hubAddress, "server", serverConfig, c.admin.Only("PATH"))
	secretOf := func(answer string) string {
		var token struct{ SecretID string }
		testkit.Must(c.T, json.Unmarshal([]byte(answer), &token))
		return token.SecretID
	}
	testkit.Eventually(c.T, "the server has elected itself", func() bool {
		answer, err := c.output(c.nomadPath(), "acl", "bootstrap", "-json")
		if err == nil {
			c.admin = c.admin.With("NOMAD_TOKEN=" + secretOf(answer))
		}
		return err == nil
	})
	manual, err := os.ReadFile("../../docs/cluster.md")
	testkit.Must(c.T, err)
	_, policy, _ := strings.Cut(string(manual), "```hcl\nnamespace")
	policy, _, _ = strings.Cut(policy, "```")
	testkit.Must(c.T, os.WriteFile(filepath.Join(c.dir, "policy.hcl"), []byte("namespace"+policy), 0o600))
	c.nomad("namespace", "apply", "agents")
	c.nomad("acl", "policy", "apply", "overstory", "policy.hcl")
	return secretOf(c.nomad("acl", "token", "create", "-json", "-policy", "overstory"))
}

// start plugs the node in, and starts its client where the folder hidden is empty.
func (n *node) start(address, hidden string) {
	n.sh(fmt.Sprintf(`ip netns add %[1]s && ip link add %[1]s type veth peer name eth0 netns %[1]s && ip link set %[1]s master lan up &&
		ip -n %[1]s addr add %[2]s/24 dev eth0 && ip -n %[1]s link set eth0 up && ip -n %[1]s link set lo up`, n.Name, address))
	n.startAgent(n.Name, address, "client", clientConfig, n.Home.Env.With("TMUX_TMPDIR="+socketDir(n.T)),
		"nsenter", "--net=/run/netns/"+n.Name, "unshare", "--mount", "sh", "-c", `mount -t tmpfs none "$0" && exec "$@"`, hidden)
	n.T.Cleanup(func() {
		n.Kill()
		n.sh(fmt.Sprintf("ip link del %[1]s && ip netns del %[1]s", n.Name))
	})
	n.forward(strings.TrimPrefix(n.Model.URL, "http://"))
}

// forward has an address of our loopback answer on the node's too.
func (n *node) forward(address string) {
	listening := make(chan net.Listener)
	go func() {
		defer close(listening)
		runtime.LockOSThread() // for good, so that the thread ends with the goroutine
		if fd, err := unix.Open("/run/netns/"+n.Name, unix.O_RDONLY|unix.O_CLOEXEC, 0); err == nil && unix.Setns(fd, unix.CLONE_NEWNET) == nil {
			if listener, err := net.Listen("tcp", address); err == nil && unix.Close(fd) == nil {
				listening <- listener
			}
		}
	}()
	listener := <-listening
	if listener == nil {
		n.T.Fatalf("cannot listen on the loopback of %s", n.Name)
	}
	n.T.Cleanup(func() { _ = listener.Close() })
	pour := func(to, from net.Conn) {
		_, _ = io.Copy(to, from)
		_ = to.Close()
	}
	go func() {
		for there, err := listener.Accept(); err == nil; there, err = listener.Accept() {
			if here, err := net.Dial("tcp", address); err == nil {
				go pour(here, there)
				go pour(there, here)
			}
		}
	}()
}

// Processes returns all that run on the node.
func (n *node) Processes() (pids []int) {
	for word := range strings.FieldsSeq(n.sh("ip netns pids " + n.Name)) {
		if pid, _ := strconv.Atoi(word); pid != os.Getpid() {
			pids = append(pids, pid)
		}
	}
	return pids
}

// Kill cuts the node's power.
func (n *node) Kill() {
	n.Link("down")
	testkit.Eventually(n.T, n.Name+" is off", func() bool {
		pids := n.Processes()
		for _, pid := range pids {
			_ = syscall.Kill(pid, syscall.SIGKILL)
		}
		return len(pids) == 0
	})
}

// Link sets the node's cable "up" or "down".
func (n *node) Link(state string) { n.sh("ip link set " + n.Name + " " + state) }

// Clones returns the folders of the node's clones.
func (n *node) Clones() []string {
	clones, _ := filepath.Glob(filepath.Join(n.Home.Dir, ".cache", "overstory", "*"))
	return clones
}

// Clone returns the node's clone of the project.
func (n *node) Clone() testkit.Repo {
	clones := n.Clones()
	if len(clones) != 1 {
		n.T.Fatalf("%s has these clones: %v", n.Name, clones)
	}
	return n.At(clones[0])
}

// NodeOf waits until the named agent's program runs, and returns where.
func (c *cluster) NodeOf(name string) *node {
	c.T.Helper()
	var a agent
	testkit.Eventually(c.T, name+" runs on a node", func() bool {
		a = c.Agent(name)
		return a.Node != "" && a.State == "working"
	})
	return c.Nodes[a.Node]
}

// Other returns the node that n is not.
func (n *node) Other() *node {
	return n.Nodes[map[string]string{"east": "west", "west": "east"}[n.Name]]
}

func (w *world) layout() layout.Layout {
	place, err := layout.Find(w.Dir)
	testkit.Must(w.T, err)
	return place
}

// HubLog returns what the hub has logged since it last started.
func (c *cluster) HubLog() string {
	log, _ := os.ReadFile(filepath.Join(c.layout().State, "hub.log"))
	return string(log)
}

// KillHub kills every process on the hub's machine but Nomad.
func (c *cluster) KillHub() {
	testkit.Eventually(c.T, "the hub is off", func() bool {
		pids := c.Processes()
		for _, pid := range pids {
			_ = syscall.Kill(pid, syscall.SIGKILL)
		}
		return len(pids) == 0 && !safefile.Held(c.layout().Lock("hub"))
	})
}

// AwaitNodes waits until Nomad would place a job on either node.
func (c *cluster) AwaitNodes() {
	c.T.Helper()
	testkit.Eventually(c.T, "both nodes are ready", func() bool { return strings.Count(c.nomad("node", "status"), " ready") == 2 })
}

// AwaitTidy waits until nothing is left of the work on the hub, in Nomad or on nodes.
func (c *cluster) AwaitTidy(nodes ...*node) {
	c.T.Helper()
	c.awaitNoProcess()
	equal(c.T, fmt.Sprint(c.List("jobs"), c.List("vars")), "[] []")
	for _, n := range nodes {
		testkit.Eventually(c.T, "only the client runs on "+n.Name, func() bool { return len(n.Processes()) == 1 })
		for _, clone := range n.Clones() {
			equal(c.T, strings.Count(n.At(clone).Git("worktree", "list"), "\n"), 0)
		}
	}
}
