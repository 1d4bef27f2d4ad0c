package runtime_test

import (
	"fmt"
	"path/filepath"
	"slices"
	"testing"

	"github.com/overstory-go/overstory/internal/exec/runtime"
	"github.com/overstory-go/overstory/internal/testkit"
)

func TestUsageIsReadBitByBit(t *testing.T) {
	folder := testkit.Repo{T: t, Dir: t.TempDir()}
	claude, err := runtime.New("claude", runtime.Settings{})
	testkit.Must(t, err)
	line := func(id string, output int) string {
		return fmt.Sprintf(`{"type":"assistant","message":{"id":%q,"usage":{"output_tokens":%d}}}`+"\n", id, output)
	}
	cursor := ""
	want := func(file string, want ...string) {
		t.Helper()
		calls, next, err := claude.Usage(runtime.Session{Transcript: filepath.Join(folder.Dir, file)}, cursor)
		var got []string
		for _, call := range calls {
			got = append(got, fmt.Sprint(call.ID, call.Output))
		}
		if cursor = next; err != nil || !slices.Equal(got, want) {
			t.Errorf("calls = %v, %v; want %v", got, err, want)
		}
	}

	want("first.jsonl")
	start := line("a", 1) + "not JSON\n" + line("a", 9) + line("failed", 0)
	folder.Write("first.jsonl", start+line("b", 2)[:30])
	want("first.jsonl", "a9")
	want("first.jsonl")

	// The conversation is cleared before its last call has been read.
	folder.Write("first.jsonl", start+line("b", 2))
	folder.Write("second.jsonl", line("c", 3))
	folder.Write("second/subagents/agent-1.jsonl", line("d", 4))
	want("second.jsonl", "b2", "c3", "d4")

	folder.Write("first.jsonl", line("e", 5))
	want("second.jsonl", "e5")
}
