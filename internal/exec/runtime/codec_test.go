package runtime_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/overstory-go/overstory/internal/exec/runtime"
	"github.com/overstory-go/overstory/internal/testkit"
)

func TestDecodeTools(t *testing.T) {
	const patch = "*** Begin Patch\n*** Add File: a b.go\n+*** Add File: content\n*** Update File: old.go\n*** Move to: /new.go\n*** Delete File: gone.go\n*** End Patch\n"
	patched := []string{"a b.go", "old.go", "/new.go", "gone.go"}
	for _, c := range []struct {
		tool, key, value string
		reads, writes    []string
	}{
		{"Write", "file_path", "a.go", nil, []string{"a.go"}},
		{"NotebookEdit", "notebook_path", "a.ipynb", nil, []string{"a.ipynb"}},
		{"Grep", "path", "src", []string{"src"}, nil},
		{"mcp__notes__add", "path", "a.go", nil, nil},
		{"apply_patch", "command", patch, nil, patched},
		{"Bash", "command", "apply_patch <<'EOF'\n" + patch + "EOF", nil, patched},
		{"Bash", "command", "cat <<EOF | apply_patch\n" + patch + "EOF", nil, patched},
		{"Bash", "command", "apply_patch '" + patch + "'", nil, patched},
		{"Bash", "command", "cd '../x y' && apply_patch <<EOF\n" + patch + "EOF", nil, []string{"../x y/a b.go", "../x y/old.go", "/new.go", "../x y/gone.go"}},
		{"Bash", "command", "cat > notes.md <<EOF\n" + patch + "EOF", nil, nil},
	} {
		stdin, err := json.Marshal(map[string]any{"tool_name": c.tool, "tool_input": map[string]string{c.key: c.value}})
		testkit.Must(t, err)
		ev, err := runtime.Decode("codex", runtime.PreToolUse, stdin, nil)
		if err != nil || !slices.Equal(ev.Tool.Reads, c.reads) || !slices.Equal(ev.Tool.Writes, c.writes) {
			t.Errorf("%s %q reads %q and writes %q, %v", c.tool, c.value, ev.Tool.Reads, ev.Tool.Writes, err)
		}
	}
}

func TestBadInputCanStillBeDenied(t *testing.T) {
	for _, stdin := range []string{``, `{"tool_name":`, `[]`, `null`, `{"tool_name":"Bash","tool_input":{"command":["rm"]}}`} {
		ev, err := runtime.Decode("", runtime.PreToolUse, []byte(stdin), nil)
		if out := runtime.Encode(ev, runtime.Reply{Decision: runtime.Deny}); err == nil || !strings.Contains(string(out), `"deny"`) {
			t.Errorf("%q gives %v, and the answer %s", stdin, err, out)
		}
	}
	if _, err := runtime.Decode("", "teatime", []byte(`{}`), nil); err == nil {
		t.Error("an unknown event was taken")
	}
	if _, err := runtime.Decode("shell", runtime.Stop, []byte(`{}`), nil); err == nil {
		t.Error("a runtime without hooks was taken")
	}
}

func TestEncode(t *testing.T) {
	for _, c := range []struct {
		runtime string
		kind    runtime.Kind
		reply   runtime.Reply
		want    string
	}{
		{"claude", runtime.PreToolUse, runtime.Reply{}, ``},
		{"codex", runtime.PreToolUse, runtime.Reply{Decision: runtime.Allow}, ``},
		{"claude", runtime.SessionEnd, runtime.Reply{Context: "too late"}, ``},
		{"claude", runtime.Stop, runtime.Reply{Notice: "hi"}, `{"systemMessage":"hi"}`},
		{"claude", runtime.Stop, runtime.Reply{Continue: true, Reason: "why", Context: "mail"}, `{"decision":"block","reason":"why\n\nmail"}`},
		{"claude", runtime.Stop, runtime.Reply{Continue: true, Halt: true, Reason: "why"}, `{"continue":false,"stopReason":"why"}`},
		{"claude", runtime.PermissionRequest, runtime.Reply{Decision: runtime.Deny, Reason: "why"},
			`{"hookSpecificOutput":{"hookEventName":"PermissionRequest","decision":{"behavior":"deny","message":"why"}}}`},
	} {
		got := runtime.Encode(runtime.Event{Runtime: c.runtime, Kind: c.kind}, c.reply)
		if strings.TrimSpace(string(got)) != c.want {
			t.Errorf("%s %s %+v gives %s, want %s", c.runtime, c.kind, c.reply, got, c.want)
		}
	}
}

func FuzzDecode(f *testing.F) {
	f.Add(`cd ~/"$x" && apply_patch '*** Begin Patch` + "\n*** Add File: a\n'")
	f.Add("cd $(pwd) <(x) $((1/0)); apply_patch '*** Begin Patch")
	f.Add("cd <(x); `y` '*** Begin Patch'")
	f.Fuzz(func(t *testing.T, command string) {
		stdin, _ := json.Marshal(map[string]any{"tool_name": "Bash", "tool_input": map[string]string{"command": command}})
		if _, err := runtime.Decode("codex", runtime.PreToolUse, stdin, nil); err != nil {
			t.Error(err)
		}
	})
}
