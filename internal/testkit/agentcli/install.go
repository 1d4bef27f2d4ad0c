// Package agentcli gives tests real agent CLIs: pinned copies from npm, in a
// home of their own, talking to a scripted model. No CLI, credential or setting
// of the person who runs the tests is used.
package agentcli

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/overstory-go/overstory/internal/testkit"
)

// packages is the npm package behind each program.
var packages = map[string]string{
	"claude":   "@anthropic-ai/claude-code@2.1.358",
	"codex":    "@openai/codex@0.177.3",
	"pi":       "@earendil-works/pi-coding-agent@1.11.0",
	"opencode": "opencode-ai@1.19.5",
	"gemini":   "@google/gemini-cli@0.72.0",
}

// Install returns the path of the named CLI, which is installed on first use
// into a cache that all checkouts share. Without npm it skips the test, or fails
// it if CI is set.
func Install(t testing.TB, name string) string {
	t.Helper()
	pkg, ok := packages[name]
	if !ok {
		t.Fatalf("agentcli: no CLI is called %q", name)
	}
	if name == "pi" {
		Node(t)
	}
	return filepath.Join(testkit.NPM(t, pkg), name)
}

// Node returns a Node that is new enough for Pi, which the system's may not be.
func Node(t testing.TB) string {
	t.Helper()
	return filepath.Join(testkit.NPM(t, "node@24.24.0"), "node")
}

func cache(t testing.TB) string {
	t.Helper()
	dir, err := os.UserCacheDir()
	testkit.Must(t, err)
	dir = filepath.Join(dir, "overstory-test")
	testkit.Must(t, os.MkdirAll(dir, 0o755))
	return dir
}
