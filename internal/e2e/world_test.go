package e2e

import (
	"context"
	"encoding/json"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/overstory-go/overstory/internal/front/cli"
	"github.com/overstory-go/overstory/internal/sys/layout"
	"github.com/overstory-go/overstory/internal/sys/proc"
	"github.com/overstory-go/overstory/internal/sys/tmux"
	"github.com/overstory-go/overstory/internal/testkit"
	"github.com/overstory-go/overstory/internal/testkit/agentcli"
	"github.com/overstory-go/overstory/internal/testkit/model"
)

// TestMain puts this test binary on PATH as overstory, so that the race
// detector and the test cache see the program too.
func TestMain(m *testing.M) {
	program := func() {
		os.Exit(cli.Run(context.Background(), cli.System{
			Args: os.Args, Env: os.Environ(), Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr,
		}))
	}
	testscript.Main(isolated{m}, map[string]func(){"overstory": program, "ov": program})
}

type isolated struct{ *testing.M }

func (m isolated) Run() int {
	testkit.Isolate()
	// The tests mostly wait, so more run at once than there are cores. A -parallel on
	// the command line is parsed later, and wins.
	if err := flag.Set("test.parallel", strconv.Itoa(2*runtime.GOMAXPROCS(0))); err != nil {
		panic(err)
	}
	return m.M.Run()
}

// programPath returns where overstory is.
func programPath(t testing.TB) string {
	t.Helper()
	path, err := exec.LookPath("overstory")
	testkit.Must(t, err)
	return path
}

// socketDir returns a folder for the tmux sockets of one test. A socket's path
// must be short, which one under t.TempDir is not.
func socketDir(t testing.TB) string {
	t.Helper()
	dir, err := os.MkdirTemp("/tmp", "ov")
	testkit.Must(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	return dir
}

// world is a person with a repository. Nothing that they start outlives the test.
type world struct {
	testkit.Repo
	Env proc.Env
}

// newWorld returns a world whose repository has one commit, and no overstory yet.
func newWorld(t testing.TB) *world {
	t.Helper()
	return worldIn(t, proc.Env{"HOME=" + t.TempDir(), "PATH=" + os.Getenv("PATH"), "LANG=C.UTF-8", "TERM=xterm"})
}

// newModelWorld returns a world with the named agent CLIs installed and talking
// to a model that follows script. The project is initialised with gate, and the
// first CLI is its default and trusts it.
func newModelWorld(t testing.TB, script model.Script, gate string, clis ...string) (*world, *model.Server) {
	t.Helper()
	server := model.Start(t, script)
	return projectIn(t, agentcli.NewHome(t, server, clis...), gate, clis), server
}

// newSubscribedWorld is newModelWorld with the CLIs as people have them.
func newSubscribedWorld(t testing.TB, script model.Script, gate string, clis ...string) (*world, *model.Server) {
	t.Helper()
	server := model.Start(t, script)
	return projectIn(t, agentcli.NewSubscribedHome(t, server, clis...), gate, clis), server
}

func projectIn(t testing.TB, home agentcli.Home, gate string, clis []string) *world {
	t.Helper()
	w := worldIn(t, home.Env)
	w.Run("init", "--gate", gate)
	for _, name := range slices.Backward(clis) {
		w.Run("config", "set", "runtime.default", name)
		w.Run("init", "--trust")
	}
	return w
}

func worldIn(t testing.TB, env proc.Env) *world {
	t.Helper()
	w := &world{testkit.NewRepo(t), env.With(testkit.Env...).With("TMUX_TMPDIR=" + socketDir(t))}
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(w.try(context.Background(), "status", "--all").Out)
		}
		w.try(context.Background(), "stop", "--all")
	})
	return w
}

// As returns the same world as an agent of that name sees it.
func (w *world) As(agent string) *world {
	return &world{w.Repo, w.Env.With("OVERSTORY_AGENT_NAME=" + agent)}
}

// In returns the same world from another folder, given from the repository.
func (w *world) In(dir string) *world {
	return &world{w.At(filepath.Join(w.Dir, dir)), w.Env}
}

// outcome is how a command ended.
type outcome struct {
	Status   int
	Out, Err string
}

func (o outcome) String() string { return o.Out + o.Err }

// running is a command that was started.
type running struct {
	*proc.Process
	out, err *proc.Tail
}

// Start starts overstory. It is ended when the test is.
func (w *world) Start(args ...string) running { return w.start(w.T.Context(), args...) }

func (w *world) start(ctx context.Context, args ...string) running {
	r := running{out: proc.NewTail(8 << 20), err: proc.NewTail(8 << 20)}
	var err error
	r.Process, err = proc.Cmd{Args: append([]string{programPath(w.T)}, args...), Dir: w.Dir, Env: w.Env, Stdout: r.out, Stderr: r.err}.Start(ctx)
	if err != nil {
		panic(err) // this may be any goroutine, and only the test's own can fail it
	}
	return r
}

// Output returns what it has printed so far.
func (r running) Output() string { return r.out.String() + r.err.String() }

// Signal sends it a signal.
func (r running) Signal(sig syscall.Signal) { _ = syscall.Kill(r.PID(), sig) }

// Finish waits for it to end.
func (r running) Finish() outcome {
	status := proc.ExitCode(r.Wait())
	return outcome{status, r.out.String(), r.err.String()}
}

// Try runs overstory, however it ends. Any goroutine may call it.
func (w *world) Try(args ...string) outcome { return w.try(w.T.Context(), args...) }

func (w *world) try(ctx context.Context, args ...string) outcome {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Minute) // only to end a test that hangs
	defer cancel()
	return w.start(ctx, args...).Finish()
}

// Run runs overstory, which must succeed, and returns its stdout.
func (w *world) Run(args ...string) string {
	w.T.Helper()
	o := w.Try(args...)
	if o.Status != 0 {
		w.T.Fatalf("overstory %s exited with %d:\n%s", proc.Quote(args...), o.Status, o)
	}
	return o.Out
}

// Refused runs overstory, which must exit with 1 and say want.
func (w *world) Refused(want string, args ...string) outcome {
	w.T.Helper()
	o := w.Try(args...)
	if o.Status != 1 || !strings.Contains(o.String(), want) {
		w.T.Fatalf("overstory %s: want status 1 and %q, got %d:\n%s", proc.Quote(args...), want, o.Status, o)
	}
	return o
}

// ask runs overstory with --json, which must succeed, and decodes its answer.
func ask[T any](w *world, args ...string) (value T) {
	w.T.Helper()
	testkit.Must(w.T, json.Unmarshal([]byte(w.Run(append(args, "--json")...)), &value))
	return value
}

// Task creates a task and returns its id.
func (w *world) Task(title string) string {
	w.T.Helper()
	return ask[struct{ ID string }](w, "task", "create", title).ID
}

// agent is an agent as status --json shows it.
type agent struct {
	AgentName, State, Phase, Detail  string
	WorktreePath, BranchName, TaskID string
	TmuxSession, On, Node            string
	PID                              int
}

// Agent returns the named agent, or the zero agent.
func (w *world) Agent(name string) agent {
	w.T.Helper()
	for _, a := range ask[struct{ Agents []agent }](w, "status").Agents {
		if a.AgentName == name {
			return a
		}
	}
	return agent{}
}

// Await waits until the named agent's state or phase is want.
func (w *world) Await(name, want string) (a agent) {
	w.T.Helper()
	testkit.Eventually(w.T, name+" is "+want, func() bool {
		a = w.Agent(name)
		return a.State == want || a.Phase == want
	})
	return a
}

// Tmux runs tmux on the project's own server, and returns its output.
func (w *world) Tmux(args ...string) string {
	w.T.Helper()
	place, err := layout.Find(w.Dir)
	testkit.Must(w.T, err)
	out, err := proc.Cmd{Args: append([]string{"tmux", "-L", tmux.Of(place, w.Env).Socket}, args...), Env: w.Env}.Output(w.T.Context())
	testkit.Must(w.T, err)
	return string(out)
}

// Processes returns the ids of all that this world has started and that still run.
func (w *world) Processes() []int {
	w.T.Helper()
	pids, err := proc.Marked("TMUX_TMPDIR=" + w.Env.Get("TMUX_TMPDIR"))
	testkit.Must(w.T, err)
	return pids
}

// contains fails the test unless text holds each of want.
func contains(t testing.TB, text string, want ...string) {
	t.Helper()
	for _, part := range want {
		if !strings.Contains(text, part) {
			t.Fatalf("want %q in:\n%s", part, text)
		}
	}
}

// equal fails the test unless got is want.
func equal[T comparable](t testing.TB, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("got %v, want %v", got, want)
	}
}
