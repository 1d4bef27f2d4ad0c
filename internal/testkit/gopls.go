package testkit

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/overstory-go/overstory/internal/sys/proc"
	"github.com/overstory-go/overstory/internal/sys/safefile"
)

const goplsVersion = "v0.23.0"

// Gopls returns the path of the Go language server, which the first test to ask
// builds into the user's cache. A short run, or one with no way to download
// it, skips the test.
func Gopls(t testing.TB) string {
	t.Helper()
	cache, err := os.UserCacheDir()
	Must(t, err)
	dir := filepath.Join(cache, "overstory-test", "gopls-"+goplsVersion)
	lock, err := safefile.Acquire(t.Context(), dir+".lock")
	Must(t, err)
	defer lock.Release()

	path := filepath.Join(dir, "gopls")
	if proc.Installed(path) {
		return path
	}
	if testing.Short() {
		t.Skip("gopls is not built yet")
	}
	_, err = proc.Cmd{
		Args: []string{"nice", "go", "install", "golang.org/x/tools/gopls@" + goplsVersion},
		Env:  proc.Env(os.Environ()).With("GOBIN=" + dir),
	}.Output(t.Context())
	if err != nil && os.Getenv("CI") == "" {
		t.Skipf("gopls cannot be installed: %v", err)
	}
	Must(t, err)
	return path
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
