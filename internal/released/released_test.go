// Package released holds the program to what its release promised: the API of
// the public packages, the JSON that it prints, and the projects that it wrote.
//
// The files in testdata were recorded from the release by scripts/record-release.
// The tests use only what a user can, so they can examine any build.
package released

import (
	"context"
	"flag"
	"fmt"
	"os"
	"slices"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/overstory-go/overstory/internal/front/cli"
	"github.com/overstory-go/overstory/internal/testkit"
)

var (
	checkout = flag.String("checkout", "", "examine the public packages in this `folder` instead of ours")
	program  = flag.String("program", "", "examine the overstory at this `path` instead of ours")
	update   = flag.Bool("update", false, "write testdata anew, from -checkout and -program")
)

// TestMain puts this test binary on PATH as overstory, so that nothing has to be
// built, and the race detector and the test cache see the program too.
func TestMain(m *testing.M) {
	testscript.Main(isolated{m}, map[string]func(){"overstory": func() {
		os.Exit(cli.Run(context.Background(), cli.System{
			Args: os.Args, Env: os.Environ(), Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr,
		}))
	}})
}

type isolated struct{ *testing.M }

func (m isolated) Run() int {
	flag.Parse()
	if *update && (*checkout == "" || *program == "") {
		fmt.Fprintln(os.Stderr, "testdata is recorded from a release, never from this checkout; run: scripts/record-release CHECKOUT")
		return 2
	}
	testkit.Isolate()
	return m.M.Run()
}

// missing returns the lines of released that today lacks.
func missing(released, today []string) []string {
	return slices.DeleteFunc(slices.Clone(released), func(line string) bool { return slices.Contains(today, line) })
}
