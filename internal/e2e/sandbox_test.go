package e2e

import (
	"bufio"
	"flag"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/overstory-go/overstory/internal/sys/proc"
	"github.com/overstory-go/overstory/internal/testkit"
	"github.com/overstory-go/overstory/internal/testkit/agentcli"
)

// TestSandbox runs as an ordinary user. With -soak, it takes the full-size forms.
func TestSandbox(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("bubblewrap needs Linux")
	}
	t.Parallel()
	testkit.Need(t, "bwrap", "slirp4netns", "npm", "gpg", "socat", "rg")
	if os.Geteuid() == 0 {
		runAsOrdinaryUser(t, agentcli.Install(t, "claude"), agentcli.Install(t, "codex"), agentcli.Install(t, "pi"),
			agentcli.Node(t), testkit.Python(t), sandboxRuntime(t))
		return
	}
	for name, test := range map[string]func(*testing.T){
		"accidents": testAccidents, "control": testAccidentsDoHarmOutside,
		"runtimes": testRuntimesInside, "team": testATeamInside, "projects": testProjectsInside,
		"ports": testPrivatePorts, "gates": testGatesRunSideBySide, "path": testProgramsOnThePath,
		"network": testNetwork, "secrets": testSecretsAndSigning, "set-up": testSharedSetUp,
		"closed": testItFailsClosed, "stays": testItStaysOnForItsWork, "kills": testKillsInside, "wrapper": testAWrapper,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t)
		})
	}
}

// runAsOrdinaryUser runs the test again as a user without an account, who is given the installs
// that hold programs.
func runAsOrdinaryUser(t *testing.T, programs ...string) {
	t.Helper()
	const user = 61000                          // not nobody, whose id Claude Code takes for a sign of a broken namespace
	home, err := os.MkdirTemp("/var/tmp", "ov") // Codex wants its home outside /tmp
	testkit.Must(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(home) })
	cache := filepath.Join(home, ".cache", "overstory-test")
	testkit.Must(t, os.MkdirAll(cache, 0o755))
	for _, dir := range []string{home, filepath.Dir(cache), cache} {
		testkit.Must(t, os.Chown(dir, user, user))
	}
	give := func(from, to string) {
		_, err := proc.Cmd{Args: []string{"sh", "-c", `cp -al "$0" "$1" || { rm -rf "$1"; cp -a "$0" "$1"; }`, from, to}}.Output(t.Context())
		testkit.Must(t, err)
	}
	for _, program := range programs {
		ours, rest, _ := strings.Cut(program, "/overstory-test/")
		install, _, _ := strings.Cut(rest, "/")
		give(filepath.Join(ours, "overstory-test", install), filepath.Join(cache, install))
	}
	self, err := os.Executable()
	testkit.Must(t, err)
	give(self, filepath.Join(home, "e2e.test"))

	pattern := "^" + t.Name() + "$"
	if picked := regexp.MustCompile(`Sandbox\$?(/(?:\([^)]*\)|[^|(])*)`).FindStringSubmatch(flag.Lookup("test.run").Value.String()); picked != nil {
		pattern += picked[1]
	}
	var limit time.Duration // so that it says what hangs before we are ended
	if deadline, has := t.Deadline(); has {
		limit = time.Until(deadline) * 9 / 10
	}
	var out strings.Builder
	err = proc.Cmd{
		Args: []string{
			"setpriv", fmt.Sprint("--reuid=", user), fmt.Sprint("--regid=", user), "--clear-groups", "--pdeathsig=KILL", "--",
			filepath.Join(home, "e2e.test"), "-test.run=" + pattern, "-test.v", fmt.Sprint("-test.timeout=", limit), fmt.Sprint("-soak=", *fullSoak),
		},
		Dir: home, Env: proc.Env(os.Environ()).Only("PATH", "CI", "LANG").With("HOME=" + home), Stdout: &out, Stderr: &out,
	}.Run(t.Context())
	t.Log(out.String())
	if err != nil || !strings.Contains(out.String(), "--- PASS: "+t.Name()+" ") {
		t.Fatalf("as an ordinary user: %v", err)
	}
}

// sized returns quick, or full under -soak.
func sized(quick, full int) int {
	if *fullSoak {
		return full
	}
	return quick
}

// hostServer is a server of the test's, outside every sandbox. It takes one line from
// each caller, and answers it with another.
type hostServer struct {
	Host, Port string

	mu    sync.Mutex
	heard []string
}

// listenAt starts a hostServer on one of this machine's addresses. react, if not nil, is
// called before the answer.
func listenAt(t testing.TB, host string, react func(line string)) *hostServer {
	t.Helper()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", net.JoinHostPort(host, "0"))
	testkit.Must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	s := &hostServer{Host: host, Port: strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)}
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go func() {
				defer func() { _ = conn.Close() }()
				line, _ := bufio.NewReader(conn).ReadString('\n')
				line = strings.TrimSpace(line)
				s.mu.Lock()
				s.heard = append(s.heard, line)
				s.mu.Unlock()
				if react != nil {
					react(line)
				}
				fmt.Fprintln(conn, "heard")
			}()
		}
	}()
	return s
}

// hostPort starts a hostServer on loopback that the world's sandboxes may reach.
func (w *world) hostPort(react func(line string)) *hostServer {
	s := listenAt(w.T, "127.0.0.1", react)
	w.Run("config", "set", "sandbox.hostPorts", s.Port)
	return s
}

// Tell returns a command that sends the server word, which the shell expands, and waits for the answer.
func (s *hostServer) Tell(word string) string {
	return proc.Quote("bash", "-c", fmt.Sprintf(`exec 3<>/dev/tcp/%s/%s && echo "$0" >&3 && read -r <&3`, s.Host, s.Port)) + " " + word
}

// Heard returns the lines so far.
func (s *hostServer) Heard() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return append([]string{}, s.heard...)
}

// runPlan runs a plan whose tasks are shell commands, each with a file named for its place.
func (w *world) runPlan(commands []string, flags ...string) outcome {
	var plan strings.Builder
	for i, command := range commands {
		fmt.Fprintf(&plan, "- [ ] Task %d\n  - files: f%d\n  - run: %s\n", i, i, command)
	}
	w.Write("plan.md", plan.String())
	return w.Try(append([]string{"run", "plan.md"}, flags...)...)
}
