package cli

import "runtime/debug"

// release is set by the linker: see the Makefile.
var release string

// version returns the release, or else what the Go tool stamped into the binary.
func version() string {
	if release != "" {
		return release
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}
