package testkit

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/overstory-go/overstory/internal/sys/proc"
	"github.com/overstory-go/overstory/internal/sys/safefile"
)

// Gopls returns the path of the Go language server. A short run skips the test.
func Gopls(t testing.TB) string {
	t.Helper()
	if testing.Short() {
		t.Skip("it installs gopls")
	}
	return filepath.Join(Conda(t, "gopls=0.20.0"), "gopls")
}

// GoplsEnv returns an environment in which gopls reaches no network, reports
// nothing and reads none of the user's configuration.
func GoplsEnv(t testing.TB) proc.Env {
	t.Helper()
	home := t.TempDir()
	for _, config := range []string{".config", "Library/Application Support"} {
		Must(t, safefile.Write(filepath.Join(home, config, "go", "telemetry", "mode"), []byte("off"), 0o644))
	}
	cache := filepath.Dir(Gopls(t))
	return proc.Env(os.Environ()).Only("PATH", "GOROOT").With("HOME="+home, "GOPROXY=off", "GOTOOLCHAIN=local",
		"GOPLSCACHE="+filepath.Join(cache, "cache"), "GOCACHE="+filepath.Join(cache, "go-build"))
}

// NodeServers returns the folder with typescript-language-server and pyright-langserver.
// A short run skips the test.
func NodeServers(t testing.TB) string {
	t.Helper()
	if testing.Short() {
		t.Skip("it installs language servers")
	}
	return NPM(t, "typescript-language-server@5.3.0", "typescript@5.9.3", "pyright@1.1.414")
}

// CommentChecker returns the folder with comment-checker.
func CommentChecker(t testing.TB) string {
	t.Helper()
	return NPM(t, "@code-yeongyu/comment-checker@0.8.0")
}
