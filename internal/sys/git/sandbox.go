package git

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/overstory-go/overstory/internal/sys/safefile"
)

// SandboxDir returns the folder that holds SandboxSettings while the repository's sandbox is
// on. Our own git then runs the hooks in its "hooks", which put the real ones in the sandbox.
func (c Checkout) SandboxDir() string { return filepath.Join(c.CommonDir, "overstory-sandbox") }

// SandboxSettings is the file in SandboxDir that is made last and removed first.
const SandboxSettings = "sandbox.json"

// sandboxSetting returns what to put last in GIT_CONFIG_PARAMETERS so that a call runs no
// hook outside the sandbox. It is "" while that is off.
func (r Repo) sandboxSetting(c call) string {
	here, err := Find(r.Dir)
	if err != nil || c.args[0] == "config" || !safefile.Exists(filepath.Join(here.SandboxDir(), SandboxSettings)) {
		return ""
	}
	const noMonitor = " 'core.fsmonitor=false'" // that is a hook too, but is not looked for among them
	if slices.ContainsFunc(c.config, func(setting string) bool { return strings.HasPrefix(setting, "core.hooksPath=") }) {
		return noMonitor
	}
	return " 'core.hooksPath=" + strings.ReplaceAll(filepath.Join(here.SandboxDir(), "hooks"), "'", `'\''`) + "'" + noMonitor
}

// HasConfiguredHooks reports whether the configuration names hooks, which git runs
// whatever core.hooksPath says.
func (r Repo) HasConfiguredHooks(ctx context.Context) (bool, error) {
	return r.runYesNo(ctx, "config", "--get-regexp", `^hook\..*\.event$`)
}
