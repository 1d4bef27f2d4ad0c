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

func TestACompactionCounts(t *testing.T) {
	for name, c := range map[string]struct {
		answer, compaction string
		want               runtime.Call
	}{
		"claude": {
			`{"type":"assistant","message":{"id":"a","model":"%s","usage":{"input_tokens":5,"cache_read_input_tokens":900,"cache_creation_input_tokens":50}}}`,
			`{"type":"system","subtype":"compact_boundary","uuid":"c","compactMetadata":{"trigger":"auto","preTokens":1000,"postTokens":40}}`,
			runtime.Call{ID: "c", Model: "old", Input: 50, CacheRead: 950, Output: 40},
		},
		"pi": {
			`{"type":"message","id":"a","message":{"role":"assistant","model":"%s","usage":{"input":5}}}`,
			`{"type":"compaction","id":"c","timestamp":"now","summary":"So far","usage":{"input":1000,"output":40}}`,
			runtime.Call{ID: "now/c", Model: "old", Input: 1000, Output: 40},
		},
	} {
		folder := testkit.Repo{T: t, Dir: t.TempDir()}
		session := runtime.Session{Transcript: filepath.Join(folder.Dir, "session.jsonl")}
		rt, err := runtime.New(name, runtime.Settings{})
		testkit.Must(t, err)
		before := fmt.Sprintf(c.answer+"\n", "old")
		folder.Write("session.jsonl", before)
		_, cursor, err := rt.Usage(session, "")
		testkit.Must(t, err)

		folder.Write("session.jsonl", before+c.compaction+"\n"+fmt.Sprintf(c.answer+"\n", "new"))
		if calls, _, err := rt.Usage(session, cursor); err != nil || len(calls) != 2 || calls[0] != c.want {
			t.Errorf("%s: %+v, %v; want first %+v", name, calls, err, c.want)
		}
	}
}
