package harness

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/overstory-go/overstory/internal/base/text"
	"github.com/overstory-go/overstory/internal/exec/runtime"
	"github.com/overstory-go/overstory/internal/sys/proc"
)

// checkComments hands the model what the comment checker, if there is one, finds
// in a write. Each file is reported once in a turn.
func checkComments(ctx context.Context, t *turn) error {
	if t.ev.Kind == runtime.UserPromptSubmit {
		t.updateMemory(func(m *Memory) { m.Commented = nil })
	}
	checker := cmp.Or(t.Env.Get("OMO_COMMENT_CHECKER_BIN"), "comment-checker")
	for _, file := range t.ev.Tool.Writes {
		path := t.abs(file)
		if slices.Contains(t.memory.Commented, path) || !proc.Installed(checker) {
			continue
		}
		limited, cancel := context.WithTimeout(ctx, 30*time.Second)
		findings := proc.NewTail(1 << 20)
		err := proc.Cmd{Args: []string{checker}, Dir: t.ev.Dir, Env: t.Env, Stdin: bytes.NewReader(t.checkerInput(file)), Stderr: findings}.Run(limited)
		cancel()
		if proc.ExitCode(err) == 2 {
			t.addContext(text.ClipTo(findings.String(), 2*runtime.MaxContext/3, "")) // 3 kB of instructions come first
			t.updateMemory(func(m *Memory) { m.Commented = append(m.Commented, path) })
		}
	}
	return nil
}

func (t *turn) abs(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(t.ev.Dir, path)
}

// checkerInput describes a write as Claude Code would, which is all that the
// checker reads.
func (t *turn) checkerInput(file string) []byte {
	name, input := t.ev.Tool.Name, map[string]any{}
	_ = json.Unmarshal(t.ev.Tool.Input, &input) // the runtime has read it already
	if patch, ok := input["command"].(string); ok {
		name, input = "Edit", map[string]any{"old_string": patchLines(patch, file, "-"), "new_string": patchLines(patch, file, "+")}
	}
	input["file_path"] = t.abs(file)
	data, _ := json.Marshal(map[string]any{
		"session_id": t.ev.Conversation, "cwd": t.ev.Dir, "hook_event_name": "PostToolUse", "tool_name": name, "tool_input": input,
	})
	return data
}

// patchLines returns the lines of one file that a patch marks with sign.
func patchLines(patch, file, sign string) string {
	var lines strings.Builder
	inFile := false
	for line := range strings.Lines(patch) {
		if strings.HasPrefix(line, "*** ") {
			inFile = strings.HasSuffix(strings.TrimSpace(line), ": "+file)
		} else if rest, ok := strings.CutPrefix(line, sign); ok && inFile {
			lines.WriteString(rest)
		}
	}
	return lines.String()
}
