package e2e

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/sys/proc"
	"github.com/overstory-go/overstory/internal/testkit"
	"github.com/overstory-go/overstory/templates"
)

// The benchmarks time whole processes of the real program, interleaved with the
// least that the same work could cost, and report the ratio of the medians. Run
// them with make bench.

// useBuilt makes overstory bin/overstory, and not this much larger test binary.
func useBuilt(b *testing.B) {
	b.Helper()
	bin, err := filepath.Abs("../../bin")
	if _, missing := os.Stat(filepath.Join(bin, "overstory")); err != nil || missing != nil {
		b.Skip("build the program first: make bench")
	}
	b.Setenv("PATH", bin+":"+os.Getenv("PATH"))
}

// benchWorld returns an initialised world with the built program.
func benchWorld(b *testing.B) *world {
	b.Helper()
	useBuilt(b)
	w := newWorld(b)
	w.Run("init", "--gate", "true")
	w.Run("config", "set", "agents.maxConcurrent", "128")
	return w
}

// compare reports how many times longer work takes than floor.
func compare(b *testing.B, rounds int, work, floor func()) {
	b.Helper()
	var times [2][]time.Duration
	for range rounds {
		for i, do := range []func(){work, floor} {
			start := time.Now()
			do()
			times[i] = append(times[i], time.Since(start))
		}
	}
	report(b, median(times[0]), median(times[1]))
}

func median(times []time.Duration) time.Duration {
	return slices.Sorted(slices.Values(times))[len(times)/2]
}

func report(b *testing.B, work, floor time.Duration) {
	figures(b, map[string]float64{"ms": work.Seconds() * 1000, "ms-floor": floor.Seconds() * 1000, "x": float64(work) / float64(floor)})
}

// figures reports values by unit, in place of the time that the benchmark took.
func figures(b *testing.B, byUnit map[string]float64) {
	b.ReportMetric(0, "ns/op")
	for unit, value := range byUnit {
		b.ReportMetric(value, unit)
	}
}

// process returns a function that runs a program in w, which must succeed.
func (w *world) process(stdin string, args ...string) func() {
	return func() {
		_, err := proc.Cmd{Args: args, Dir: w.Dir, Env: w.Env, Stdin: strings.NewReader(stdin)}.Output(w.T.Context())
		testkit.Must(w.T, err)
	}
}

func (w *world) sql(database, statement string) func() {
	return w.process("", "sqlite3", "-cmd", ".timeout 30000", ".git/overstory/"+database, statement)
}

// idle starts n agents that only wait.
func (w *world) idle(n int) {
	for i := range n {
		w.Run("sling", w.Task(fmt.Sprint("Wait ", i)), "--name", fmt.Sprint("w", i), "--files", fmt.Sprint("f", i), "--run", "exec sleep 3600")
	}
}

// keepWaiting has an agent ask a question, so that the loop lets it end its turn as often
// as it likes.
func (w *world) keepWaiting(name string) {
	w.As(name).Run("mail", "send", "--to", "orchestrator", "--type", "question", "--subject", "Which one?", "--body", "Body")
}

// fill stores n messages, all read, and n events.
func (w *world) fill(n int) {
	count := fmt.Sprintf(`WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < %d) `, n)
	const at = `'2026-01-01T00:00:00.000Z'`
	w.sql("mail.db", count+`INSERT INTO messages (id, from_agent, to_agent, subject, body, type, priority, read, created_at)
		SELECT 'old-' || i, 'w1', 'w0', 'Subject', 'Body', 'status', 'normal', 1, `+at+` FROM n`)()
	w.sql("board.db", count+`INSERT INTO events (at, kind, level, agent, task, run, tool, text, data)
		SELECT `+at+`, 'tool_start', 'debug', 'w0', 't-1', '', 'Bash', 'ls', 'null' FROM n`)()
}

const unreadQuery = `SELECT * FROM messages WHERE to_agent = 'w0' AND read = 0`

// calls returns what an agent does most often, each with the equivalent statement.
func calls(w *world) map[string][2]func() {
	agent := w.As("w0")
	hook := func(event, fields string) [2]func() {
		input := fmt.Sprintf(`{"session_id":"s","cwd":%q%s}`, w.Agent("w0").WorktreePath, fields)
		return [2]func(){agent.process(input, "overstory", "hook", event), w.sql("board.db", `UPDATE agents SET detail = random() WHERE name = 'w0'`)}
	}
	const tool = `,"tool_name":"Bash","tool_input":{"command":"go test ./... | tail -5"}`
	return map[string][2]func(){
		"mail check": {agent.process("", "overstory", "mail", "check"), w.sql("mail.db", unreadQuery)},
		"mail send": {
			agent.process("", "overstory", "mail", "send", "--to", "orchestrator", "--subject", "Subject", "--body", "Body"),
			w.sql("mail.db", `INSERT INTO messages (id, from_agent, to_agent, subject, body, type, priority, read, created_at)
				VALUES (random(), 'w0', 'orchestrator', 'Subject', 'Body', 'status', 'normal', 0, '2026-01-01T00:00:00.000Z')`),
		},
		"hook session-start":      hook("session-start", `,"source":"startup"`),
		"hook user-prompt-submit": hook("user-prompt-submit", `,"prompt":"Go on"`),
		"hook pre-tool-use":       hook("pre-tool-use", tool),
		"hook post-tool-use":      hook("post-tool-use", tool),
		"hook stop":               hook("stop", `,"last_assistant_message":"Done"`),
	}
}

func BenchmarkCalls(b *testing.B) {
	small, large := benchWorld(b), benchWorld(b)
	for w, stored := range map[*world]int{small: 100, large: 1_000_000} {
		w.idle(1)
		w.fill(stored)
		w.keepWaiting("w0")
	}
	few, many := calls(small), calls(large)
	for _, name := range slices.Sorted(maps.Keys(few)) {
		b.Run(name+"/against sqlite3", func(b *testing.B) { compare(b, 200, few[name][0], few[name][1]) })
		b.Run(name+"/1M against 100", func(b *testing.B) { compare(b, 200, many[name][0], few[name][0]) })
	}
	equal(b, small.Agent("w0").Phase, "busy")

	// A hook that we do not heed opens nothing: it is the least that any call can cost.
	startUp := small.process("{}", "overstory", "hook", "setup")
	b.Run("start-up/against sqlite3 reading", func(b *testing.B) { compare(b, 200, startUp, few["mail check"][1]) })
	b.Run("start-up/against sqlite3 writing", func(b *testing.B) { compare(b, 200, startUp, few["hook stop"][1]) })
}

func BenchmarkStatus(b *testing.B) {
	ten, hundred := benchWorld(b), benchWorld(b)
	ten.idle(10)
	status := func(w *world) func() { return w.process("", "overstory", "status", "--json") }
	b.Run("10 agents against sqlite3", func(b *testing.B) { compare(b, 200, status(ten), ten.sql("mail.db", unreadQuery)) })
	hundred.idle(100)
	b.Run("100 agents against 10", func(b *testing.B) { compare(b, 200, status(hundred), status(ten)) })
}

func BenchmarkSling(b *testing.B) {
	const rounds = 31
	w := benchWorld(b)
	for i := range 2000 {
		w.Write(fmt.Sprintf("d%d/f%d.txt", i%50, i), fmt.Sprintln("file", i))
	}
	w.Commit("Files")
	for i := range rounds {
		w.Task(fmt.Sprint("Wait ", i))
	}
	defer w.process("", "tmux", "-L", "floor", "kill-server")()
	n, floors := 0, b.TempDir()
	compare(b, rounds, func() {
		n++
		w.Run("sling", fmt.Sprint(n), "--name", fmt.Sprint("w", n), "--run", "exec sleep 3600")
	}, func() {
		w.process("", "git", "worktree", "add", "-q", filepath.Join(floors, fmt.Sprint("floor", n)))()
		w.process("", "tmux", "-L", "floor", "-f", "/dev/null", "new-session", "-d", "sleep", "3600")()
	})
}

// BenchmarkPrompts reports what each role's model is told on every turn.
func BenchmarkPrompts(b *testing.B) {
	for _, name := range templates.Roles() {
		b.Run(name, func(b *testing.B) {
			role, err := agents.LoadRole(b.TempDir(), name)
			testkit.Must(b, err)
			overlay := templates.Overlay(templates.Assignment{
				Agent: "a1", Role: name, ReadOnly: role.ReadOnly(), TaskID: "t-1", Title: "Add a login form",
				Worktree: "/home/me/app/.overstory/worktrees/a1", Branch: "overstory/a1/t-1", Target: "main",
				Files: []string{"src/login.go"}, Gate: []string{"go test ./..."},
			})
			figures(b, map[string]float64{"B-prompt": float64(len(templates.Prompt(role.Prompt, templates.Vars{}))), "B-overlay": float64(len(overlay))})
		})
	}
}
