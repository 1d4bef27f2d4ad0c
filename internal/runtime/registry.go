package runtime

import (
	"maps"
	"slices"
	"strings"

	"github.com/overstory-go/overstory/internal/fault"
)

// Settings is what the project's configuration says about one runtime.
type Settings struct {
	Path    string   // the CLI's binary, if it is not the usual one on PATH
	Args    []string // added to its command line
	Command []string // the template of a command runtime
}

func builtIn() map[string]func(Settings) Runtime {
	return map[string]func(Settings) Runtime{
		"shell":  func(Settings) Runtime { return shell{} },
		"claude": newClaude,
	}
}

// Names returns the runtimes that need no configuration.
func Names() []string { return slices.Sorted(maps.Keys(builtIn())) }

// New returns the named runtime. Any name will do when settings has a Command.
func New(name string, settings Settings) (Runtime, error) {
	if build, ok := builtIn()[name]; ok {
		return build(settings), nil
	}
	return nil, fault.New(fault.NotFound, "no runtime is called %q", name).
		Hint("use one of %s, or set runtime.%s.command in the configuration", strings.Join(Names(), ", "), name)
}
