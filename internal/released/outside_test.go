package released

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/overstory-go/overstory/internal/sys/proc"
	"github.com/overstory-go/overstory/internal/testkit"
)

// The compiler lets no other module import an internal package, so an example
// that passes there uses only what any program can.
func TestTheExamplesRunInAnotherModule(t *testing.T) {
	if testing.Short() {
		t.Skip("it builds a program for each public package")
	}
	const module = "github.com/overstory-go/overstory"
	root, err := filepath.Abs("../..")
	testkit.Must(t, err)
	ours, theirs := testkit.Repo{T: t, Dir: root}, testkit.Repo{T: t, Dir: t.TempDir()}
	packages := strings.Fields("agents group mail merge sling templates worktree")
	for _, pkg := range packages {
		theirs.Write(pkg+"/example_test.go", ours.Read(pkg+"/example_test.go"))
	}
	// With our own requirements, it needs nothing from the network.
	theirs.Write("go.mod", ours.Read("go.mod"))
	theirs.Write("go.sum", ours.Read("go.sum"))

	sockets, err := os.MkdirTemp("/tmp", "ov") // a socket's path must be short
	testkit.Must(t, err)
	defer func() { _ = os.RemoveAll(sockets) }()
	env := proc.Env(os.Environ()).With("GOPROXY=off", "GOWORK=off", "GOFLAGS=-trimpath", "TMUX_TMPDIR="+sockets)
	runGo := func(args ...string) string {
		output, err := proc.Cmd{Args: append([]string{"go"}, args...), Dir: theirs.Dir, Env: env}.Output(t.Context())
		if err != nil {
			t.Fatalf("%v\n%s", err, output)
		}
		return string(output)
	}
	runGo("mod", "edit", "-module=example.com/outside", "-require="+module+"@v0.0.0", "-replace="+module+"="+root)
	output := runGo("test", "-v", "-vet=off", "-count=1", "./...")
	if passed := strings.Count(output, "--- PASS: Example ("); passed != len(packages) {
		t.Errorf("%d of %d packages have an Example that ran:\n%s", passed, len(packages), output)
	}
}
