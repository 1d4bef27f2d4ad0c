package runtime

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
)

// readUsage reads what is new in paths, and in the transcripts that cursor
// knows: a conversation that was cleared may have left calls unread. A cursor
// is each transcript's offset, as JSON. For a line that records no call, parse
// returns the zero Call.
func readUsage(paths []string, cursor string, parse func(line []byte) Call) (calls []Call, next string, err error) {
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
	keep := func(line []byte) {
		call := parse(line)
		if i, repeated := index[call.ID]; repeated {
			calls[i] = call // the later record is the more complete
		} else if call.ID != "" && call.Input+call.Output+call.CacheRead+call.CacheWrite > 0 {
			index[call.ID] = len(calls)
			calls = append(calls, call)
		}
	}
	for _, path := range slices.Sorted(maps.Keys(offsets)) {
		offsets[path], err = readLines(path, offsets[path], keep)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, cursor, fmt.Errorf("read usage: %w", err)
		}
	}
	data, err := json.Marshal(offsets)
	return calls, string(data), err
}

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

// findTranscript returns the file of a conversation under dir, whose path has
// the glob prefix before the id, or "" if it was never written or has expired.
func findTranscript(dir, prefix, conversation string) string {
	found, _ := fs.Glob(os.DirFS(dir), prefix+conversation+".jsonl") // a malformed id finds nothing
	if conversation == "" || len(found) == 0 {
		return ""
	}
	return filepath.Join(dir, found[0])
}
