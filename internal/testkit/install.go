package testkit

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/overstory-go/overstory/internal/sys/proc"
	"github.com/overstory-go/overstory/internal/sys/safefile"
)

// NPM returns the folder with the programs of some npm packages, each given as
// NAME@VERSION. The folder above it is their node_modules.
func NPM(t testing.TB, packages ...string) string {
	t.Helper()
	dir := install(t, strings.Join(packages, "_"), append([]string{"npm", "install", "--prefix", ".", "--no-audit", "--no-fund"}, packages...))
	return filepath.Join(dir, "node_modules", ".bin")
}

// Conda returns the folder with the programs of some conda-forge packages, each
// given as NAME=VERSION.
func Conda(t testing.TB, packages ...string) string {
	t.Helper()
	create := []string{"micromamba", "create", "--yes", "--quiet", "--prefix", "./env", "--channel", "conda-forge"}
	name := strings.ReplaceAll(strings.Join(packages, "_"), "=", "-")
	return filepath.Join(install(t, name, append(create, packages...)), "env", "bin")
}

// Python returns the folder with python and pytest. That python has what pip
// needs to install a project with no network.
func Python(t testing.TB) string {
	t.Helper()
	return Conda(t, "python=3.12.15", "pytest=9.1.1", "pip=26.2.1", "setuptools=84.0.0")
}

// SeedsAndMulch returns the folder with sd and mulch, and with bun, which runs them.
func SeedsAndMulch(t testing.TB) string {
	t.Helper()
	return NPM(t, "bun@1.5.0", "@os-eco/seeds-cli@0.5.13", "@os-eco/mulch-cli@0.10.7")
}

// Beads returns the folder with bd: that of the bd which TEST_BEADS names, or else one that it
// builds. That is the last release on SQLite, since Dolt takes many times as long to compile.
func Beads(t testing.TB) string {
	t.Helper()
	wanted := os.Getenv("TEST_BEADS")
	if filepath.IsAbs(wanted) {
		return filepath.Dir(wanted)
	}
	if wanted == "" {
		t.Skip("building bd takes minutes: run make test-beads")
	}
	const pkg = "github.com/steveyegge/beads/cmd/bd@v0.47.1"
	return install(t, pkg, []string{"go", "install", pkg})
}

// Nomad returns the folder with nomad. It comes from conda-forge or, without
// micromamba, is the one on PATH.
func Nomad(t testing.TB) string {
	t.Helper()
	if path, err := exec.LookPath("nomad"); err == nil && !proc.Installed("micromamba") {
		return filepath.Dir(path)
	}
	return Conda(t, "nomad=1.11.3")
}

// Need skips the test, or fails it in CI, unless the system has these programs.
func Need(t testing.TB, programs ...string) {
	t.Helper()
	for _, program := range programs {
		switch {
		case proc.Installed(program):
		case os.Getenv("CI") == "true":
			t.Fatalf("%s is not installed", program)
		default:
			t.Skipf("%s is not installed", program)
		}
	}
}

// TrackerEnv keeps the trackers from reporting anything, and from leaving a daemon.
var TrackerEnv = []string{"DO_NOT_TRACK=1", "BEADS_NO_DAEMON=1", "BD_DISABLE_METRICS=1"}

// install returns a folder that command has filled, in a cache that all
// checkouts share. Without the installer it skips the test, or fails it in CI.
func install(t testing.TB, name string, command []string) string {
	t.Helper()
	cache, err := os.UserCacheDir()
	Must(t, err)
	dir := filepath.Join(cache, "overstory-test", strings.ReplaceAll(name, "/", "+"))
	lock, err := safefile.Acquire(t.Context(), dir+".lock")
	Must(t, err)
	defer lock.Release()

	complete := filepath.Join(dir, "complete")
	if _, err := os.Stat(complete); err == nil {
		return dir
	}
	if !proc.Installed(command[0]) && os.Getenv("CI") != "true" {
		t.Skipf("%s is needed to install %s", command[0], name)
	}
	Must(t, os.RemoveAll(dir)) // what an interrupted run left
	Must(t, os.MkdirAll(dir, 0o755))
	_, err = proc.Cmd{Args: command, Dir: dir, Env: proc.Env(os.Environ()).With("GOBIN=" + dir)}.Output(t.Context())
	Must(t, err)
	Must(t, os.WriteFile(complete, nil, 0o644))
	return dir
}
