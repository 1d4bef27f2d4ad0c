package model

import (
	"fmt"
	"slices"
	"strings"
)

// translate puts step in the terms of a CLI that offers the given tools.
func translate(step Step, offered []string) (answer, error) {
	a := answer{usage: defaultUsage}
	if step.usage != nil {
		a.usage = *step.usage
	}
	switch step.action {
	case nothing:
		a.text = "Done."
	case say, decline:
		a.text, a.declined = step.text, step.action == decline
	case tool:
		a.tool, a.input = step.name, step.input
		if a.input == nil {
			a.input = object{}
		}
	default:
		for _, c := range spellings(step) {
			if slices.Contains(offered, c.tool) && (c.beside == "" || slices.Contains(offered, c.beside)) {
				a.tool, a.input = c.tool, c.input
				return a, nil
			}
		}
		return a, fmt.Errorf("none of the tools %v can take the step %+v", offered, step)
	}
	return a, nil
}

// spelling is how one CLI takes a step. Pi and OpenCode give their tools the
// same names, so OpenCode's are known by another tool beside them.
type spelling struct {
	tool, beside string
	input        object
}

func spellings(step Step) []spelling {
	path, text := step.name, step.text
	return map[action][]spelling{
		bash: {
			{"Bash", "", object{"command": text}},
			{"exec_command", "", object{"cmd": text, "yield_time_ms": 30000}},
			{"bash", "todowrite", object{"command": text, "description": "Run a command"}},
			{"bash", "", object{"command": text}},
			{"run_shell_command", "", object{"command": text}},
		},
		read: {
			{"Read", "", object{"file_path": path}},
			{"exec_command", "", object{"cmd": fmt.Sprintf("cat %q", path)}},
			{"read", "todowrite", object{"filePath": path}},
			{"read", "", object{"path": path}},
			{"read_file", "", object{"file_path": path}},
		},
		write: {
			{"Write", "", object{"file_path": path, "content": text}},
			{"exec_command", "", object{"cmd": patch(path, text)}},
			{"write", "todowrite", object{"filePath": path, "content": text}},
			{"write", "", object{"path": path, "content": text}},
			{"write_file", "", object{"file_path": path, "content": text}},
		},
	}[step.action]
}

// patch returns the command with which Codex writes a file.
func patch(path, content string) string {
	lines := strings.ReplaceAll(strings.TrimSuffix(content, "\n"), "\n", "\n+")
	return fmt.Sprintf("apply_patch <<'PATCH'\n*** Begin Patch\n*** Add File: %s\n+%s\n*** End Patch\nPATCH", path, lines)
}
