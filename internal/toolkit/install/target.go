package install

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/exec/runtime"
	"github.com/overstory-go/overstory/internal/sys/proc"
	"github.com/overstory-go/overstory/internal/toolkit/harness"
)

// Runtimes returns the CLIs that can be set up.
func Runtimes() []string { return []string{"claude", "codex", "pi", "senpi"} }

// Present returns the CLIs that the person seems to use, or else Claude Code.
func Present(env proc.Env) []string {
	names := slices.DeleteFunc(Runtimes(), func(name string) bool {
		variable, _ := home(name)
		return !proc.Installed(name) && env.Get(variable) == ""
	})
	if len(names) == 0 {
		return []string{"claude"}
	}
	return names
}

// home returns the variable that moves a CLI's folder, and where it is otherwise.
func home(name string) (variable, folder string) {
	switch name {
	case "claude":
		return "CLAUDE_CONFIG_DIR", ".claude"
	case "codex":
		return "CODEX_HOME", ".codex"
	}
	return strings.ToUpper(name) + "_CODING_AGENT_DIR", "." + name + "/agent"
}

// Target is one CLI's settings.
type Target struct {
	runtime, dir string
	parts        []part
}

// For returns the named CLI's settings, as they would call the program exe.
func For(name, exe string, env proc.Env) (Target, error) {
	if !slices.Contains(Runtimes(), name) {
		return Target{}, fault.New(fault.Usage, "hooks cannot be installed for %q", name).Hint("use one of: %s", strings.Join(Runtimes(), ", "))
	}
	variable, folder := home(name)
	if env.Get(variable) == "" && env.Get("HOME") == "" {
		return Target{}, fault.New(fault.Unavailable, "there is no telling where %s keeps its settings", name).Hint("set HOME or %s", variable)
	}
	t := Target{runtime: name, dir: filepath.Clean(cmp.Or(env.Get(variable), filepath.Join(env.Get("HOME"), folder)))}
	switch name {
	case "claude":
		state := filepath.Join(cmp.Or(env.Get(variable), env.Get("HOME")), ".claude.json")
		t.parts = []part{withStatusLine(hooksIn(filepath.Join(t.dir, "settings.json"), name, exe), exe), serverInJSON(state, exe)}
	case "codex":
		t.parts = []part{hooksIn(filepath.Join(t.dir, "hooks.json"), name, exe), serverInTOML(filepath.Join(t.dir, "config.toml"), exe)}
	default:
		t.parts = []part{wholeFile("extension", filepath.Join(t.dir, "extensions", "overstory.ts"), string(runtime.Extension(name, exe)))}
	}
	skills := harness.Skills()
	if name == "claude" {
		maps.Copy(skills, harness.Commands())
	}
	for _, skill := range slices.Sorted(maps.Keys(skills)) {
		t.parts = append(t.parts, wholeFile("skill "+skill, filepath.Join(t.dir, "skills", skill, "SKILL.md"), skills[skill]+"\n<!-- "+signature+" -->\n"))
	}
	return t, nil
}
