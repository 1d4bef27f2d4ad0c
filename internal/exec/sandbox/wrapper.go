package sandbox

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/overstory-go/overstory/internal/exec/runtime"
	"github.com/overstory-go/overstory/internal/sys/layout"
	"github.com/overstory-go/overstory/internal/sys/proc"
	"github.com/overstory-go/overstory/internal/sys/safefile"
)

// The variables that tell sandbox.command what to allow.
const (
	envPurpose  = "OVERSTORY_SANDBOX_PURPOSE"
	envWritable = "OVERSTORY_SANDBOX_WRITABLE"
	envHidden   = "OVERSTORY_SANDBOX_HIDDEN"
	envNetwork  = "OVERSTORY_SANDBOX_NETWORK"
)

// wrapper returns the words of sandbox.command. A script of the project's is taken from the
// person's checkout, where no agent can have changed it.
func (s Sandbox) wrapper(env proc.Env) []string {
	words := slices.Clone(s.Settings.Command)
	if strings.Contains(words[0], "/") {
		words[0] = s.expand(env, words[0])
	} else if path, found := env.LookPath(words[0]); found {
		words[0] = path
	}
	return words
}

// inWrapper runs cmd under sandbox.command. That can mount nothing for us, so what has to
// commit gets the real git folder.
func (r *run) inWrapper(ctx context.Context, cmd proc.Cmd) error {
	temporary, err := os.MkdirTemp("", "overstory-") // the path of a socket in it must be short
	if err != nil {
		return unavailable("%w", err)
	}
	defer func() { _ = safefile.RemoveAll(temporary) }() // the system clears its temporary folder too
	writable := slices.Concat([]string{temporary}, r.Writable, runtime.BuildCaches(r.env))
	if r.ours {
		writable = append(writable, r.tree.Top, r.tree.GitDir)
	}
	switch r.Purpose {
	case Hook:
		writable = append(writable, filepath.Join(r.tree.CommonDir, "objects"))
	case Agent:
		writable = append(writable, r.tree.CommonDir, r.Project.Path("agents"), filepath.Join(layout.StateHome(r.env), "sessions"))
		if home, known := runtime.Homes(r.env, r.tree.Top)[r.Runtime]; known {
			writable = append(writable, home.Dir, home.Mixed)
		}
	}
	writable = append(writable, r.alsoWritable()...)
	hidden, variables := r.hidden()
	network := "outbound"
	if !r.online() {
		network = "none"
	}
	lines := func(paths []string) string {
		return strings.Join(slices.DeleteFunc(paths, func(path string) bool { return path == "" }), "\n")
	}
	cmd.Args = append(r.wrapper(r.outside), cmd.Args...)
	cmd.Env = r.env.Without(variables...).With("TMPDIR="+temporary,
		envPurpose+"="+string(r.Purpose), envWritable+"="+lines(writable), envHidden+"="+lines(hidden), envNetwork+"="+network)
	return cmd.Run(ctx)
}
