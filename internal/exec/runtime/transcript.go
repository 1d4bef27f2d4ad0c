package runtime

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"
)

// parser reads a line of a transcript, and returns the zero Call if that records
// none. For a record that leaves something out, earlier finds the last call before it.
type parser func(line []byte, earlier func() Call) Call

// readUsage reads what is new in paths, and in the transcripts that cursor
// knows: a conversation that was cleared may have left calls unread. A cursor
// is each transcript's offset, as JSON.
func readUsage(paths []string, cursor string, parse parser) (calls []Call, next string, err error) {
	var offsets map[string]int64
	if json.Unmarshal([]byte(cursor), &offsets) != nil || offsets == nil {
		offsets = map[string]int64{} // reading again is safe, since calls have ids
	}
	for _, path := range paths {
		if _, known := offsets[path]; !known && path != "" {
			offsets[path] = 0
		}
	}
	index := map[string]int{}
	keep := func(call Call) {
		if i, repeated := index[call.ID]; repeated {
			calls[i] = call // the later record is the more complete
		} else if call.counts() {
			index[call.ID] = len(calls)
			calls = append(calls, call)
		}
	}
	for _, path := range slices.Sorted(maps.Keys(offsets)) {
		offsets[path], err = readLines(path, offsets[path], func(line []byte) {
			keep(parse(line, func() Call { return callBefore(path, line, parse) }))
		})
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, cursor, fmt.Errorf("read usage: %w", err)
		}
	}
	data, err := json.Marshal(offsets)
	return calls, string(data), err
}

// callBefore reads a transcript from its start, so it is for rare records.
func callBefore(path string, record []byte, parse parser) (last Call) {
	reached := false
	_, _ = readLines(path, 0, func(line []byte) { // the caller is reading the same file
		reached = reached || bytes.Equal(line, record)
		if call := parse(line, func() Call { return last }); !reached && call.counts() {
			last = call
		}
	})
	return last
}

func (c Call) counts() bool { return c.ID != "" && c.Input+c.Output+c.CacheRead+c.CacheWrite > 0 }

// readLines visits the whole lines after offset, and returns where they end.
func readLines(path string, offset int64, visit func(line []byte)) (int64, error) {
	info, err := os.Stat(path)
	if err != nil || info.Size() == offset {
		return offset, err
	}
	if info.Size() < offset { // it was rewritten
		offset = 0
	}
	file, err := os.Open(path)
	if err != nil {
		return offset, err
	}
	defer func() { _ = file.Close() }() // only read
	lines := bufio.NewReader(io.NewSectionReader(file, offset, info.Size()-offset))
	for {
		line, err := lines.ReadBytes('\n')
		if errors.Is(err, io.EOF) {
			return offset, nil // the rest is still being written
		} else if err != nil {
			return offset, err
		}
		visit(line)
		offset += int64(len(line))
	}
}

// AwaitUsage waits until Usage would include the model call behind a tool event.
// Claude Code writes its transcript up to 0.1 s late, and a budget that did not
// wait would be one call behind. It gives up after a second.
func AwaitUsage(ev Event) {
	if ev.Runtime != "claude" || ev.Tool.ID == "" || ev.Transcript == "" || ev.Subagent {
		return
	}
	var offset int64
	if info, err := os.Stat(ev.Transcript); err == nil {
		offset = max(0, info.Size()-1<<20)
	}
	found := false
	look := func(line []byte) { found = found || bytes.Contains(line, []byte(`"id":"`+ev.Tool.ID+`"`)) }
	for deadline := time.Now().Add(time.Second); time.Now().Before(deadline); time.Sleep(5 * time.Millisecond) {
		offset, _ = readLines(ev.Transcript, offset, look) // it may not exist yet
		if found {
			return
		}
	}
}

// findTranscript returns the file of a conversation under dir, whose path has
// the glob prefix before the id, or "" if it was never written or has expired.
func findTranscript(dir, prefix, conversation string) string {
	found, _ := fs.Glob(os.DirFS(dir), prefix+conversation+".jsonl") // a malformed id finds nothing
	if conversation == "" || len(found) == 0 {
		return ""
	}
	return filepath.Join(dir, found[0])
}
