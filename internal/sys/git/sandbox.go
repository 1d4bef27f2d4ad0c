package git

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// SandboxDir returns the folder that exists while the repository's sandbox is on. Our
// own git then runs the hooks in its "hooks", which put the real ones in the sandbox.
func (c Checkout) SandboxDir() string { return filepath.Join(c.CommonDir, "overstory-sandbox") }

// sandboxSetting returns what to put last in GIT_CONFIG_PARAMETERS so that a call runs no
// hook outside the sandbox. It is "" while that is off.
func (r Repo) sandboxSetting(c call) string {
	choosesHooks := slices.ContainsFunc(c.config, func(setting string) bool { return strings.HasPrefix(setting, "core.hooksPath=") })
	if choosesHooks || c.args[0] == "config" {
		return ""
	}
	here, err := Find(r.Dir)
	if err != nil {
		return ""
	}
	if _, err := os.Stat(here.SandboxDir()); err != nil {
		return ""
	}
	return " 'core.hooksPath=" + strings.ReplaceAll(filepath.Join(here.SandboxDir(), "hooks"), "'", `'\''`) + "'"
}

// HasConfiguredHooks reports whether the configuration names hooks, which git runs
// whatever core.hooksPath says.
func (r Repo) HasConfiguredHooks(ctx context.Context) (bool, error) {
	return r.runYesNo(ctx, "config", "--get-regexp", `^hook\..*\.event$`)
}
