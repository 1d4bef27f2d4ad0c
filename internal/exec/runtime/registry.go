package runtime

import (
	"maps"
	"slices"
	"strings"

	"github.com/overstory-go/overstory/internal/base/fault"
)

// Settings is what the project's configuration says about one runtime.
type Settings struct {
	Path    string   // the CLI's binary, if it is not the usual one on PATH
	Args    []string // added to its command line
	Command []string // the template of a command runtime
	Ready   string   // a command runtime's screen when it may be typed into, as a regular expression
}

func builtIn() map[string]func(Settings) Runtime {
	return map[string]func(Settings) Runtime{
		"shell":    func(Settings) Runtime { return shell{} },
		"claude":   newClaude,
		"codex":    newCodex,
		"pi":       newPi,
		"senpi":    newSenpi,
		"opencode": newOpenCode,
		"gemini":   newGemini,
	}
}

// Names returns the runtimes that need no configuration.
func Names() []string { return slices.Sorted(maps.Keys(builtIn())) }

// New returns the named runtime. With a Command in settings it is a command
// runtime, under any name that has no adapter of its own.
func New(name string, settings Settings) (Runtime, error) {
	if len(settings.Command) > 0 {
		return newCommand(name, settings)
	}
	if build, ok := builtIn()[name]; ok {
		return build(settings), nil
	}
	return nil, fault.New(fault.NotFound, "no runtime is called %q", name).
		Hint("use one of %s, or set runtime.%s.command in the configuration", strings.Join(Names(), ", "), name)
}
