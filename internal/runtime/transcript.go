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
	"slices"
)

// bookmark is how far one transcript has been read. A cursor is the bookmarks
// of a session's transcripts, as JSON.
type bookmark struct {
	Offset int64  `json:"offset"`
	Model  string `json:"model,omitempty"` // for a CLI that names it apart from the tokens
}

// lineReader returns the call that a line of a transcript records, or one
// without an ID.
type lineReader func(line []byte, at *bookmark) Call

// readUsage reads what is new in paths, and in the transcripts that cursor
// knows: a conversation that was cleared may have left calls unread.
func readUsage(paths []string, cursor string, read lineReader) (calls []Call, next string, err error) {
	marks := map[string]bookmark{}
	if json.Unmarshal([]byte(cursor), &marks) != nil || marks == nil {
		marks = map[string]bookmark{} // reading again is safe, since calls have ids
	}
	for _, path := range paths {
		if _, known := marks[path]; !known && path != "" {
			marks[path] = bookmark{}
		}
	}
	index := map[string]int{}
	for _, path := range slices.Sorted(maps.Keys(marks)) {
		at := marks[path]
		err := readLines(path, &at, func(line []byte) {
			call := read(line, &at)
			if i, repeated := index[call.ID]; repeated {
				calls[i] = call // the later record is the more complete
			} else if call.ID != "" && call.Input+call.Output+call.CacheRead+call.CacheWrite > 0 {
				index[call.ID] = len(calls)
				calls = append(calls, call)
			}
		})
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, cursor, fmt.Errorf("read usage: %w", err)
		}
		marks[path] = at
	}
	data, err := json.Marshal(marks)
	return calls, string(data), err
}

// readLines visits the whole lines after at, and moves it past them.
func readLines(path string, at *bookmark, visit func(line []byte)) error {
	info, err := os.Stat(path)
	if err != nil || info.Size() == at.Offset {
		return err
	}
	if info.Size() < at.Offset { // it was rewritten
		*at = bookmark{}
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }() // only read
	lines := bufio.NewReader(io.NewSectionReader(file, at.Offset, info.Size()-at.Offset))
	for {
		line, err := lines.ReadBytes('\n')
		if errors.Is(err, io.EOF) {
			return nil // the rest is still being written
		} else if err != nil {
			return err
		}
		visit(line)
		at.Offset += int64(len(line))
	}
}
