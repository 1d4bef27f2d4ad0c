package sandbox

import (
	"bytes"
	"fmt"
	"io"
	"slices"

	"github.com/overstory-go/overstory/internal/sys/proc"
)

// Explain returns what to tell whoever has got output from a command in the sandbox, or ""
// if that shows no sign of a refusal.
func Explain(output []byte) string {
	says := func(phrases ...string) bool {
		return slices.ContainsFunc(phrases, func(phrase string) bool { return bytes.Contains(output, []byte(phrase)) })
	}
	switch {
	case says("Read-only file system", "read-only file system", "EROFS"):
		return "overstory's sandbox refused a write. Only the worktree, /tmp and the build caches can be written, so keep " +
			"files and installs there. If the task needs another folder, the owner can name it in sandbox.writable."
	case says("Device or resource busy", "device or resource busy", "EBUSY"):
		return "In overstory's sandbox, the worktree, its .git and a folder that set-up has made, such as node_modules, are " +
			"mount points. Such a folder can be emptied and filled again, but not removed or renamed."
	}
	return ""
}

// explainRefusals watches what cmd prints. The function that it returns adds the
// explanation to that, if the command has failed.
func explainRefusals(cmd *proc.Cmd) func(*error) {
	out, tail := cmd.Stderr, proc.NewTail(32<<10)
	if out == nil {
		return func(*error) {}
	}
	cmd.Stderr = io.MultiWriter(tail, out)
	if cmd.Stdout == out {
		cmd.Stdout = cmd.Stderr
	}
	return func(err *error) {
		if why := Explain([]byte(tail.String())); why != "" && *err != nil {
			fmt.Fprintf(out, "\n[%s]\n", why)
		}
	}
}
