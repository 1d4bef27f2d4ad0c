package runtime_test

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/overstory-go/overstory/internal/exec/runtime"
	"github.com/overstory-go/overstory/internal/sys/layout"
	"github.com/overstory-go/overstory/internal/sys/proc"
	"github.com/overstory-go/overstory/internal/sys/tmux"
	"github.com/overstory-go/overstory/internal/testkit"
	"github.com/overstory-go/overstory/internal/testkit/agentcli"
	"github.com/overstory-go/overstory/internal/testkit/model"
)

const (
	greeting = "[OVERSTORY] b1 (builder): start your task"
	wakeLine = "[OVERSTORY] you have mail"
)

func TestMain(m *testing.M) {
	if len(os.Args) == 5 && os.Args[1] == "hook" {
		if standInHook(os.Args[4], runtime.Kind(os.Args[2])) != nil {
			os.Exit(1)
		}
		return
	}
	testkit.Isolate()
	m.Run()
}

// standInHook is `overstory hook`, with the test in place of the project.
func standInHook(name string, kind runtime.Kind) error {
	stdin, _ := io.ReadAll(os.Stdin)
	ev, err := runtime.Decode(name, kind, stdin, os.Environ())
	if err != nil {
		return err
	}
	asked, _ := json.Marshal(ev)
	response, err := http.Post(os.Getenv("OVERSTORY_TEST_URL"), "application/json", bytes.NewReader(asked))
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	var reply runtime.Reply
	if err := json.NewDecoder(response.Body).Decode(&reply); err != nil {
		return err
	}
	_, err = os.Stdout.Write(runtime.Encode(ev, reply))
	return err
}

// crash is the reply that makes the hook fail.
var crash = runtime.Reply{Reason: "crash"}

// agent is a real CLI in real tmux.
type agent struct {
	t     *testing.T
	rt    runtime.Runtime
	model *model.Server
	home  agentcli.Home
	repo  testkit.Repo
	tree  testkit.Repo
	spec  runtime.Spec
	tmux  tmux.Server
	pane  tmux.Pane

	// answer is the project's logic. A call that it does not decide is allowed.
	answer func(runtime.Event) runtime.Reply
	// launched may change the files that Launch has written.
	launched func()

	mu     sync.Mutex
	events []runtime.Event
}

// newAgent returns an agent with an API key, and no retries.
func newAgent(t *testing.T, name string, script model.Script) *agent {
	t.Helper()
	return agentIn(t, agentcli.NewHome, name, script)
}

// newSubscriber returns an agent whose CLI is as people have it.
func newSubscriber(t *testing.T, name string, script model.Script) *agent {
	t.Helper()
	return agentIn(t, agentcli.NewSubscribedHome, name, script)
}

func agentIn(t *testing.T, newHome func(testing.TB, *model.Server, ...string) agentcli.Home, name string, script model.Script) *agent {
	t.Helper()
	a := &agent{t: t, model: model.Start(t, script), repo: testkit.NewRepo(t)}
	a.answer = func(runtime.Event) runtime.Reply { return runtime.Reply{} }
	a.home = newHome(t, a.model, name)
	var err error
	a.rt, err = runtime.New(name, runtime.Settings{})
	testkit.Must(t, err)

	trees, err := layout.At(a.repo.Dir).ClaimTrees(t.Context(), a.home.Env)
	testkit.Must(t, err)
	a.tree = a.repo.At(filepath.Join(trees.Worktrees(), "b1"))
	a.repo.Git("worktree", "add", "-q", a.tree.Dir)
	a.repo.Write(".overstory/agents/b1/role.md", "The password is \"quince\" $HOME.\n")
	self, err := os.Executable()
	testkit.Must(t, err)
	exe := filepath.Join(a.repo.Dir, ".overstory", "it's a program")
	testkit.Must(t, os.Symlink(self, exe))

	hooks := httptest.NewServer(a)
	t.Cleanup(hooks.Close)
	state := filepath.Join(a.repo.Dir, ".overstory", "agents", "b1")
	a.spec = runtime.Spec{
		Root: a.repo.Dir, Dir: a.tree.Dir, StateDir: state, Exe: exe,
		Env:          a.home.Env.With("OVERSTORY_TEST_URL=" + hooks.URL),
		Instructions: filepath.Join(state, "role.md"), Prompt: greeting,
	}
	a.tmux = tmux.Server{Socket: "overstory-test-" + rand.Text(), Config: filepath.Join(state, "tmux.conf"), Env: a.home.Env}
	t.Cleanup(func() {
		if t.Failed() {
			screen, _ := a.pane.History(context.Background())
			t.Logf("screen:\n%s\nevents: %+v", strings.TrimSpace(screen), a.seen(""))
		}
		a.kill()
	})
	return a
}

func (a *agent) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var ev runtime.Event
	if json.NewDecoder(r.Body).Decode(&ev) != nil {
		return
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.events = append(a.events, ev)
	reply := a.answer(ev)
	if reply.Reason == crash.Reason {
		return
	}
	if ev.Kind == runtime.PreToolUse && reply.Decision == "" {
		reply.Decision = runtime.Allow
	}
	_ = json.NewEncoder(w).Encode(reply)
}

func (a *agent) start() {
	a.t.Helper()
	ctx := a.t.Context()
	if truster, ok := a.rt.(runtime.Truster); ok {
		testkit.Must(a.t, truster.Trust(ctx, a.spec.Root, a.spec.Env))
	}
	testkit.Must(a.t, a.rt.Check(ctx, a.spec.Root, a.spec.Env))
	cmd, err := a.rt.Launch(a.spec)
	testkit.Must(a.t, err)

	if a.launched != nil {
		a.launched()
	}

	// The pane outlives the CLI, so that a failure shows its last words.
	script := filepath.Join(a.spec.StateDir, "start.sh")
	line := "cd " + proc.Quote(cmd.Dir) + " && " + proc.Quote(slices.Concat([]string{"env", "-i"}, cmd.Env, cmd.Args)...)
	testkit.Must(a.t, os.WriteFile(script, []byte(line+"\nexec cat\n"), 0o644))
	session := rand.Text()
	a.pane = a.tmux.Pane(session)
	testkit.Must(a.t, a.tmux.Start(ctx, session, "/bin/sh", script))
}

// kill ends all that the test started: only they have its home.
func (a *agent) kill() {
	a.tmux.Kill(context.Background())
	testkit.Must(a.t, proc.EndMarked(context.Background(), "HOME="+a.home.Dir))
}

// seen returns the events of a kind, or all.
func (a *agent) seen(kind runtime.Kind) []runtime.Event {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(a.events), func(ev runtime.Event) bool { return kind != "" && ev.Kind != kind })
}

// await returns the nth event of a kind, counting from 1.
func (a *agent) await(kind runtime.Kind, n int) runtime.Event {
	a.t.Helper()
	testkit.Eventually(a.t, "the hook reports "+string(kind), func() bool { return len(a.seen(kind)) >= n })
	return a.seen(kind)[n-1]
}

func (a *agent) session() runtime.Session {
	s := runtime.Session{StateDir: a.spec.StateDir, Env: a.spec.Env, Pane: a.pane}
	if prompts := a.seen(runtime.UserPromptSubmit); len(prompts) > 0 {
		last := prompts[len(prompts)-1]
		s.Conversation, s.Transcript, s.Endpoint = last.Conversation, last.Transcript, last.Endpoint
	}
	return s
}

// wake tries until the session listens, as the loop does.
func (a *agent) wake() {
	a.t.Helper()
	testkit.Eventually(a.t, "the session takes a wake", func() bool { return a.rt.Wake(a.t.Context(), a.session(), wakeLine) == nil })
}

// press sends keys to the pane, as a person would.
func (a *agent) press(keys ...string) {
	a.t.Helper()
	_, err := proc.Cmd{Args: append([]string{"tmux", "-L", a.tmux.Socket, "send-keys"}, keys...), Env: a.home.Env}.Output(a.t.Context())
	testkit.Must(a.t, err)
}

func (a *agent) awaitScreen(text string) {
	a.t.Helper()
	testkit.Eventually(a.t, "the screen shows "+text, func() bool {
		screen, err := a.pane.Screen(a.t.Context())
		return err == nil && strings.Contains(screen, text)
	})
}

// awaitUsage reads the session's records bit by bit, until they hold what the
// model served.
func (a *agent) awaitUsage() {
	a.t.Helper()
	var total model.Usage
	cursor, byID := "", map[string]runtime.Call{}
	testkit.Eventually(a.t, "the usage equals what was served", func() bool {
		calls, next, err := a.rt.Usage(a.session(), cursor)
		testkit.Must(a.t, err)
		for _, call := range calls {
			byID[call.ID] = call
		}
		cursor, total = next, model.Usage{}
		for _, call := range byID {
			if asked := a.model.Requests()[0].Model; call.Model != asked {
				a.t.Fatalf("a call names the model %q, want %q", call.Model, asked)
			}
			total.Input += call.Input
			total.Output += call.Output
			total.CacheRead += call.CacheRead
			total.CacheWrite += call.CacheWrite
		}
		return total == a.model.Served()
	})
}

func (a *agent) has(file string) bool {
	_, err := os.Stat(filepath.Join(a.tree.Dir, file))
	return err == nil
}
