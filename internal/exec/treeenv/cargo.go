package treeenv

import (
	"bytes"
	"cmp"
	"os"
	"path/filepath"

	"github.com/overstory-go/overstory/internal/sys/proc"
)

// withOwnCargoOutput keeps Cargo out of a folder that all checkouts build in. It tells by
// the time alone whether a crate there is current, and so takes another checkout's for this one's.
func withOwnCargoOutput(env proc.Env) proc.Env {
	for _, name := range []string{"CARGO_TARGET_DIR", "CARGO_BUILD_TARGET_DIR", "CARGO_BUILD_BUILD_DIR"} {
		if filepath.IsAbs(env.Get(name)) {
			env = env.Without(name)
		}
	}
	settings, _ := os.ReadFile(filepath.Join(cmp.Or(env.Get("CARGO_HOME"), filepath.Join(env.Get("HOME"), ".cargo")), "config.toml")) // few have one
	for key, name := range map[string]string{"target-dir": "CARGO_BUILD_TARGET_DIR", "build-dir": "CARGO_BUILD_BUILD_DIR"} {
		if bytes.Contains(settings, []byte(key)) && env.Get(name) == "" {
			env = env.With(name + "=target")
		}
	}
	return env
}
