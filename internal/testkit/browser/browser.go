// Package browser gives tests a real, headless Chromium with a profile of its own,
// driven through a pipe. Clicks and keys are the browser's own input events.
package browser

import (
	"bufio"
	"context"
	"encoding/json"
	"os"
	"testing"

	"github.com/overstory-go/overstory/internal/sys/proc"
	"github.com/overstory-go/overstory/internal/testkit"
)

// Browser is one process. It serves one goroutine at a time.
type Browser struct {
	life     context.Context
	commands *os.File
	answers  *bufio.Reader
	lastID   int
	problems map[string][]string // by session
}

// Open returns the one tab of a new browser.
func Open(t testing.TB) *Tab { return Start(t).Tab(t) }

// Start starts the chromium on PATH, which ends with the test. Without one it skips
// the test, or fails it if CI is set.
func Start(t testing.TB) *Browser {
	t.Helper()
	if !proc.Installed("chromium") {
		if os.Getenv("CI") != "" {
			t.Fatal("chromium is not on PATH")
		}
		t.Skip("chromium is not on PATH")
	}
	home := t.TempDir()
	args := []string{
		// Chromium wants the pipe on descriptors 3 and 4.
		"sh", "-c", `exec chromium "$@" 3<&0 4>&1 </dev/null >/dev/null`, "sh", "--remote-debugging-pipe",
		"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
		"--disable-component-update", "--disable-sync", "--hide-scrollbars", "--user-data-dir=" + home,
		"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
	}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox") // or it does not start
	}
	in, commands, err := os.Pipe()
	testkit.Must(t, err)
	answers, out, err := os.Pipe()
	testkit.Must(t, err)
	env := proc.Env(os.Environ()).Only("PATH", "TMPDIR").With("HOME=" + home)
	process, err := proc.Cmd{Args: args, Env: env, Stdin: in, Stdout: out}.Start(t.Context())
	testkit.Must(t, err)
	_, _ = in.Close(), out.Close()
	t.Cleanup(func() {
		_ = process.Wait()
		_ = proc.EndMarked(context.Background(), "HOME="+home) // its crash handler leaves its group
		_, _ = commands.Close(), answers.Close()
	})
	return &Browser{life: t.Context(), commands: commands, answers: bufio.NewReader(answers), problems: map[string][]string{}}
}

type params = map[string]any

// call sends a command of the DevTools protocol, and decodes its result.
func (b *Browser) call(t testing.TB, session string, result any, method string, p params) {
	t.Helper()
	b.lastID++
	command, err := json.Marshal(struct {
		ID      int    `json:"id"`
		Session string `json:"sessionId,omitempty"`
		Method  string `json:"method"`
		Params  params `json:"params,omitempty"`
	}{b.lastID, session, method, p})
	testkit.Must(t, err)
	_, err = b.commands.Write(append(command, 0))
	testkit.Must(t, err)
	for {
		data, err := b.answers.ReadBytes(0)
		testkit.Must(t, err)
		var answer struct {
			ID            int
			Method        string
			SessionID     string
			Result, Error json.RawMessage
			Params        struct{ Entry struct{ Source string } }
		}
		testkit.Must(t, json.Unmarshal(data[:len(data)-1], &answer))
		switch {
		case answer.Method == "Runtime.exceptionThrown", answer.Params.Entry.Source == "security":
			b.problems[answer.SessionID] = append(b.problems[answer.SessionID], string(data))
		case answer.ID != b.lastID:
		case answer.Error != nil:
			t.Fatalf("%s: %s", method, answer.Error)
		case result == nil:
			return
		default:
			testkit.Must(t, json.Unmarshal(answer.Result, result))
			return
		}
	}
}
