package runtime

import (
	"bytes"
	"io"
	"os"
	"slices"
)

// CurrentModel returns the model that a session is on, or "". Claude Code names
// it only when it starts, so afterwards it is the last one in the transcript.
func CurrentModel(ev Event) string {
	if ev.Model != "" {
		return ev.Model
	}
	file, err := os.Open(ev.Transcript)
	if err != nil {
		return ""
	}
	defer func() { _ = file.Close() }()    // it was only read
	_, _ = file.Seek(-256<<10, io.SeekEnd) // a shorter file is read whole
	tail, _ := io.ReadAll(file)
	for _, line := range slices.Backward(bytes.Split(tail, []byte("\n"))) {
		if call := claudeCall(line, func() Call { return Call{} }); call.Output > 0 && call.Model != "" {
			return call.Model
		}
	}
	return ""
}
