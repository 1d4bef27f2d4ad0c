package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/overstory-go/overstory/internal/sys/proc"
	"github.com/overstory-go/overstory/internal/testkit"
)

type args = map[string]any

// tools is a client of overstory mcp.
type tools struct {
	t       testing.TB
	session *sdk.ClientSession
	server  *proc.Process
}

// startMCP starts the server, and returns the ends of its stdout and stdin.
func (w *world) startMCP() (server *proc.Process, replies, requests *os.File) {
	w.T.Helper()
	stdin, requests, err := os.Pipe()
	testkit.Must(w.T, err)
	replies, stdout, err := os.Pipe()
	testkit.Must(w.T, err)
	server, err = proc.Cmd{Args: []string{programPath(w.T), "mcp"}, Dir: w.Dir, Env: w.Env, Stdin: stdin, Stdout: stdout}.Start(w.T.Context())
	testkit.Must(w.T, err)
	_, _ = stdin.Close(), stdout.Close()
	w.T.Cleanup(func() { _, _, _ = requests.Close(), replies.Close(), server.Wait() })
	return server, replies, requests
}

func (w *world) Tools() tools {
	w.T.Helper()
	server, replies, requests := w.startMCP()
	client := sdk.NewClient(&sdk.Implementation{Name: "test"}, nil)
	session, err := client.Connect(w.T.Context(), &sdk.IOTransport{Reader: replies, Writer: requests}, nil)
	testkit.Must(w.T, err)
	return tools{w.T, session, server}
}

func (c tools) call(name string, in args, fails bool, want []string) string {
	c.t.Helper()
	result, err := c.session.CallTool(c.t.Context(), &sdk.CallToolParams{Name: name, Arguments: in})
	testkit.Must(c.t, err)
	text := result.Content[0].(*sdk.TextContent).Text
	if result.IsError != fails {
		c.t.Fatalf("%s %v: %s", name, in, text)
	}
	contains(c.t, text, want...)
	return text
}

// Call calls a tool, which must succeed and say each of want.
func (c tools) Call(name string, in args, want ...string) string {
	c.t.Helper()
	return c.call(name, in, false, want)
}

// Refused calls a tool, which must fail and say each of want.
func (c tools) Refused(name string, in args, want ...string) {
	c.t.Helper()
	c.call(name, in, true, want)
}

func (c tools) Names() (names []string) {
	for tool, err := range c.session.Tools(c.t.Context(), nil) {
		testkit.Must(c.t, err)
		names = append(names, tool.Name)
	}
	return names
}

func (c tools) Kill() { testkit.Must(c.t, syscall.Kill(c.server.PID(), syscall.SIGKILL)) }

func field(t testing.TB, text, name string) string {
	t.Helper()
	var object map[string]any
	testkit.Must(t, json.Unmarshal([]byte(text), &object))
	return fmt.Sprint(object[name])
}

func TestStateToolsNeedNoProject(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.Dir = t.TempDir()
	c := w.Tools()
	equal(t, c.Call("state_read", args{"mode": "ralph"}), "{}")
	c.Call("state_write", args{"mode": "ralph", "session_id": "abc", "iteration": 3, "state": args{"active": true, "iteration": 1}})
	equal(t, c.Call("state_read", args{"mode": "ralph", "session_id": "abc"}), `{"active":true,"iteration":3}`)
	c.Call("state_list_active", nil, `"mode":"ralph","session_id":"abc","active":true`)
	c.Call("state_get_status", args{"mode": "ralph"}, "sessions/abc/ralph-state.json")
	c.Call("state_write", args{"mode": "autopilot", "active": false})
	c.Call("state_get_status", nil, `"mode":"autopilot","active":false`, `"mode":"ralph","session_id":"abc","active":true`, `"iteration":3`)
	c.Call("state_clear", args{"mode": "ralph", "session_id": "abc"}, "true")
	c.Refused("state_write", args{"mode": "../ralph"}, `"code":"invalid"`)
	c.Refused("status", nil, "not in a git repository")
}

func TestADisabledComponentOffersNoTools(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	for off, want := range map[string]string{"lsp": "state_read task task_list team_create", "task": "lsp_rename state_read", "all": "state_read"} {
		w.Write(".omo/omo.jsonc", fmt.Sprintf(`{"disabled_components": [%q]}`, off))
		names := slices.DeleteFunc(w.Tools().Names(), func(name string) bool {
			return !slices.Contains([]string{"lsp_rename", "state_read", "task", "task_list", "team_create"}, name)
		})
		equal(t, strings.Join(names, " "), want)
	}
}

func TestLSPToolsAgainstGopls(t *testing.T) {
	t.Parallel()
	env := testkit.GoplsEnv(t)
	w := worldIn(t, env.With("PATH="+filepath.Dir(testkit.Gopls(t))+":"+env.Get("PATH")))
	w.Env = w.Env.With("XDG_RUNTIME_DIR=" + socketDir(t))
	w.Write("go.mod", "module shop\n")
	w.Write("a.go", "package shop\n\nfunc Total() int { return 1 }\n")
	w.Write("b.go", "package shop\n\nvar sum, bad = Total(), missing\n")
	c, use := w.Tools(), args{"filePath": "b.go", "line": 3, "character": 16}
	c.Call("lsp_diagnostics", args{"filePath": "b.go", "severity": "error"}, "b.go:3:24: error: undefined: missing")
	w.Write("b.go", "package shop\n\nvar sum, bad = Total(), 0\n")
	equal(t, c.Call("lsp_diagnostics", args{"filePath": "b.go"}), "none")
	equal(t, c.Call("lsp_goto_definition", use), "a.go:3:5")
	equal(t, c.Call("lsp_find_references", use), "a.go:3:5\nb.go:3:15")
	equal(t, c.Call("lsp_symbols", args{"filePath": "b.go", "scope": "document", "limit": 1}), "b.go:3:4: variable: sum\nand 1 more")
	c.Call("lsp_symbols", args{"filePath": "b.go", "scope": "workspace", "query": "Total"}, "a.go:3:5: function: Total")
	c.Call("lsp_prepare_rename", use, "Total")

	// An agent's rename is held to its files, like its other edits.
	w.Commit("Shop")
	w.Run("init", "--gate", "true")
	w.Run("sling", w.Task("Rename"), "--name", "b1", "--files", "b.go", "--run", "overstory mail wait")
	use["newName"] = "Sum"
	w.As("b1").In(".overstory/worktrees/b1").Tools().Refused("lsp_rename", use, `"code":"forbidden"`, "a.go")

	equal(t, c.Call("lsp_rename", use), "a.go\nb.go")
	contains(t, w.Read("b.go"), "Sum()")
}

func TestToolsFollowTheRulesOfTheCommandLine(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.Run("init", "--gate", "test ! -e red")
	owner := w.Tools()
	task := field(t, owner.Call("board_create", args{"title": "Write a", "files": []string{"a"}}), "id")
	owner.Call("board_list", args{"ready": true}, "Write a")
	owner.Call("sling", args{"task": task, "name": "b1", "run": "overstory mail wait > a"}, `"agentName":"b1"`)
	owner.Refused("sling", args{"task": w.Task("Write a too"), "name": "b2", "files": []string{"a"}, "run": "true"}, "b1")

	worker := w.As("b1").Tools()
	if names := worker.Names(); slices.Contains(names, "sling") || slices.Contains(names, "merge") || !slices.Contains(names, "task_send") {
		t.Errorf("a worker is offered %v", names)
	}
	worker.Refused("sling", args{"task": task, "name": "b3"}, `"code":"forbidden"`)
	worker.Refused("task", args{"prompt": "Look", "subagent_type": "explore"}, `"code":"forbidden"`)
	worker.Refused("merge", nil, `"code":"forbidden"`)
	worker.Refused("mail_check", args{"agent": "orchestrator"}, `"code":"forbidden"`)

	owner.Call("mail_send", args{"to": "b1", "subject": "Go", "body": "the content"})
	w.Await("b1", "completed")
	owner.Call("mail_check", nil, "worker_done")
	equal(t, owner.Call("mail_check", nil), "[]")
	owner.Call("merge", nil, `"outcome":"landed"`)
	contains(t, w.Read("a"), "the content")
	owner.Call("board_get", args{"id": task}, `"status":"closed"`, `"comments":[`)
	owner.Call("status", nil, `"state":"completed"`)
}

func TestMailThatAKilledServerWasHandingOverIsNotLost(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.Run("init", "--gate", "true")
	w.Write("long", strings.Repeat("more than a pipe holds\n", 20_000))
	w.Run("mail", "send", "--from", "b1", "--to", "orchestrator", "--subject", "Long", "--body-file", "long")

	server, replies, requests := w.startMCP()
	fmt.Fprintln(requests, `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"test","version":"1"}}}`)
	fmt.Fprintln(requests, `{"jsonrpc":"2.0","method":"notifications/initialized"}`)
	fmt.Fprintln(requests, `{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"mail_check"}}`)
	for seen, buffer := "", make([]byte, 512); !strings.Contains(seen, "more than a pipe"); {
		n, err := replies.Read(buffer)
		testkit.Must(t, err)
		seen += string(buffer[:n])
	}
	testkit.Must(t, syscall.Kill(server.PID(), syscall.SIGKILL))

	c := w.Tools()
	c.Call("mail_check", nil, `"subject":"Long"`)
	equal(t, c.Call("mail_check", nil), "[]")
}

func TestTheLoopTakesUpOnlyAValidConfiguration(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.Run("init", "--gate", "true")
	w.Run("config", "set", "agents.maxConcurrent", "1")
	w.Run("sling", w.Task("Wait"), "--name", "b1", "--run", "overstory mail wait")
	w.Write("plan.md", "- [ ] Write a\n  - run: echo a > a\n")
	run := w.Start("run", "plan.md")
	testkit.Eventually(t, "the run waits for a slot", func() bool { return strings.Contains(w.Run("status"), "0/1 landed") })

	valid := w.Read(".overstory/config.yaml")
	w.Write(".overstory/config.yaml", "agents: [")
	testkit.Eventually(t, "the loop complains", func() bool { return strings.Contains(run.Output(), "keeping the earlier one") })
	w.Write(".overstory/config.yaml", strings.Replace(valid, "maxConcurrent: 1", "maxConcurrent: 2", 1))
	equal(t, run.Finish().Status, 0)
}

func TestATaskThatCannotStartLeavesNoOpenCard(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	testkit.Must(t, os.MkdirAll(filepath.Join(w.Dir, ".omo"), 0o755))
	testkit.Must(t, os.WriteFile(filepath.Join(w.Dir, ".omo", "omo.jsonc"), []byte(`{"categories": {"quick": {"runtime": "nope"}}}`), 0o644))
	owner := w.Tools()
	owner.Refused("task", args{"prompt": "Look", "category": "quick"}, "nope")
	owner.Call("board_get", args{"id": "t-1"}, `"status":"cancelled"`)
}
