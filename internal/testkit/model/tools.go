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
		a.text, a.declined, a.category = step.text, step.action == decline, step.name
	case tool:
		a.tool, a.input = step.name, step.input
		if a.input == nil {
			a.input = object{}
		}
	default:
		if slices.Contains(offered, "exec") {
			a.tool, a.code = "exec", javaScript(step)
			return a, nil
		}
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
			{"exec_command", "", object{"cmd": "apply_patch <<'PATCH'\n" + patch(path, text) + "\nPATCH"}},
			{"write", "todowrite", object{"filePath": path, "content": text}},
			{"write", "", object{"path": path, "content": text}},
			{"write_file", "", object{"file_path": path, "content": text}},
		},
	}[step.action]
}

// javaScript is how Codex's newer models take a step: they have one tool, which
// runs a script that calls the others.
func javaScript(step Step) string {
	command := step.text
	switch step.action {
	case write:
		return fmt.Sprintf("text(await tools.apply_patch(%s))", encode(patch(step.name, step.text)))
	case read:
		command = fmt.Sprintf("cat %q", step.name)
	}
	return fmt.Sprintf(runCommand, encode(command))
}

const runCommand = `// @exec: {"yield_time_ms": 60000}
const ran = await tools.exec_command({cmd: %s, yield_time_ms: 30000});
text(ran.session_id ? "Process running with session ID " + ran.session_id : "Process exited with code " + ran.exit_code);
text(ran.output);`

// patch returns the patch with which Codex writes a file.
func patch(path, content string) string {
	lines := strings.ReplaceAll(strings.TrimSuffix(content, "\n"), "\n", "\n+")
	return fmt.Sprintf("*** Begin Patch\n*** Add File: %s\n+%s\n*** End Patch", path, lines)
}
