package runtime

import (
	"bytes"
	"encoding/json"
	"io"
	"os"
	"slices"
	"strings"
)

// CurrentModel returns the model that a session is on, or "". Claude Code names
// it only when it starts, so afterwards it is the last one in the transcript.
func CurrentModel(ev Event) string {
	if ev.Model != "" {
		return ev.Model
	}
	for _, line := range slices.Backward(lastLines(ev.Transcript)) {
		if call := claudeCall(line, func() Call { return Call{} }); call.Output > 0 && call.Model != "" {
			return call.Model
		}
	}
	return ""
}

// SwitchedAtRefusal reports whether Claude Code has lately gone over to a model by itself, because
// another refused. No turn fails then, so no hook says so.
func SwitchedAtRefusal(ev Event, to string) bool {
	return slices.ContainsFunc(lastLines(ev.Transcript), func(line []byte) bool {
		var entry struct{ Subtype, FallbackModel string }
		return json.Unmarshal(line, &entry) == nil && entry.Subtype == "model_refusal_fallback" && strings.HasPrefix(entry.FallbackModel, to)
	})
}

// lastLines returns the end of a transcript, or nothing if there is none.
func lastLines(transcript string) [][]byte {
	file, err := os.Open(transcript)
	if err != nil {
		return nil
	}
	defer func() { _ = file.Close() }()    // it was only read
	_, _ = file.Seek(-256<<10, io.SeekEnd) // a shorter file is read whole
	tail, _ := io.ReadAll(file)
	return bytes.Split(tail, []byte("\n"))
}
