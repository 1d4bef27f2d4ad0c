// Package browser gives tests a real, headless Chromium with a profile of its own,
// driven through a pipe.
package browser

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"testing"

	"github.com/overstory-go/overstory/internal/sys/proc"
	"github.com/overstory-go/overstory/internal/testkit"
)

// Tab is the one tab of a browser.
type Tab struct {
	// Problems are the page's uncaught exceptions and what its policy refused.
	Problems []string

	t        testing.TB
	commands *os.File
	answers  *bufio.Reader
	session  string
	lastID   int
}

// Open starts the chromium on PATH, which ends with the test. Without one it skips
// the test, or fails it if CI is set.
func Open(t testing.TB) *Tab {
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

	b := &Tab{t: t, commands: commands, answers: bufio.NewReader(answers)}
	var target struct{ TargetID, SessionID string }
	b.call(&target, "Target.createTarget", params{"url": "about:blank"})
	b.call(&target, "Target.attachToTarget", params{"targetId": target.TargetID, "flatten": true})
	b.session = target.SessionID
	b.call(nil, "Runtime.enable", nil)
	b.call(nil, "Log.enable", nil)
	b.Resize(1280, 900, 1)
	return b
}

type params = map[string]any

// call sends a command of the DevTools protocol, and decodes its result.
func (b *Tab) call(result any, method string, p params) {
	b.t.Helper()
	b.lastID++
	command, err := json.Marshal(struct {
		ID      int    `json:"id"`
		Session string `json:"sessionId,omitempty"`
		Method  string `json:"method"`
		Params  params `json:"params,omitempty"`
	}{b.lastID, b.session, method, p})
	testkit.Must(b.t, err)
	_, err = b.commands.Write(append(command, 0))
	testkit.Must(b.t, err)
	for {
		data, err := b.answers.ReadBytes(0)
		testkit.Must(b.t, err)
		var answer struct {
			ID            int
			Method        string
			Result, Error json.RawMessage
			Params        struct{ Entry struct{ Source string } }
		}
		testkit.Must(b.t, json.Unmarshal(data[:len(data)-1], &answer))
		switch {
		case answer.Method == "Runtime.exceptionThrown", answer.Params.Entry.Source == "security":
			b.Problems = append(b.Problems, string(data))
		case answer.ID != b.lastID:
		case answer.Error != nil:
			b.t.Fatalf("%s: %s", method, answer.Error)
		case result == nil:
			return
		default:
			testkit.Must(b.t, json.Unmarshal(answer.Result, result))
			return
		}
	}
}

// Visit goes to an address.
func (b *Tab) Visit(url string) { b.call(nil, "Page.navigate", params{"url": url}) }

// Resize sets the size of the window, and how many pixels a point has.
func (b *Tab) Resize(width, height int, scale float64) {
	b.call(nil, "Emulation.setDeviceMetricsOverride", params{"width": width, "height": height, "deviceScaleFactor": scale, "mobile": false})
}

// Prefer sets the colour scheme to "light" or "dark".
func (b *Tab) Prefer(scheme string) {
	b.call(nil, "Emulation.setEmulatedMedia", params{"features": []params{{"name": "prefers-color-scheme", "value": scheme}}})
}

// Eval returns the value of a JavaScript expression as a string, or "" if it throws.
func (b *Tab) Eval(format string, args ...any) string {
	b.t.Helper()
	var answer struct{ Result struct{ Value string } }
	expression := "(async () => { try { return String(await (" + fmt.Sprintf(format, args...) + ")) } catch { return '' } })()"
	b.call(&answer, "Runtime.evaluate", params{"expression": expression, "awaitPromise": true})
	return answer.Result.Value
}

// Await waits until there is an element that matches selector and holds text.
func (b *Tab) Await(selector, text string) {
	b.t.Helper()
	b.with(selector, text, "true")
}

// Click awaits an element, focuses it and clicks it.
func (b *Tab) Click(selector, text string) {
	b.t.Helper()
	b.with(selector, text, "(e.focus(), e.click(), true)")
}

func (b *Tab) with(selector, text, do string) {
	b.t.Helper()
	testkit.Eventually(b.t, fmt.Sprintf("%s holds %q", selector, text), func() bool {
		return b.Eval(`[...document.querySelectorAll(%q)].some((e) => e.textContent.includes(%q) && %s)`, selector, text, do) == "true"
	})
}

// Type types into whatever has the focus.
func (b *Tab) Type(text string) { b.call(nil, "Input.insertText", params{"text": text}) }

// Picture returns what the window shows, as a PNG.
func (b *Tab) Picture() []byte {
	var picture struct{ Data []byte }
	b.call(&picture, "Page.captureScreenshot", nil)
	return picture.Data
}
