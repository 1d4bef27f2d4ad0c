package legacy

import (
	"cmp"
	"encoding/json"
	"fmt"
	"time"
)

// record is a row or a JSON object. Releases differ in which fields they have
// and in what they call them, so each getter takes every name that one has had.
type record map[string]any

func (r record) text(names ...string) string {
	for _, name := range names {
		if r[name] != nil {
			return fmt.Sprintf("%s", r[name])
		}
	}
	return ""
}

func (r record) task() string { return r.text("task_id", "bead_id", "taskId", "beadId") }

func (r record) number(name string) int64 {
	whole, _ := r[name].(int64)
	fraction, _ := r[name].(float64)
	return cmp.Or(whole, int64(fraction))
}

// time reads the three forms that the tool writes. All are UTC.
func (r record) time(names ...string) time.Time {
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05", time.DateTime} {
		if t, err := time.Parse(layout, r.text(names...)); err == nil {
			return t
		}
	}
	return time.Time{}
}

// json returns a field that holds JSON. Any other text becomes a JSON string.
func (r record) json(name string) json.RawMessage {
	text := []byte(r.text(name))
	switch {
	case len(text) == 0:
		return nil
	case !json.Valid(text):
		text, _ = json.Marshal(string(text)) // a string always marshals
	}
	return text
}

// list returns a field that is a list of strings, or the JSON of one.
func (r record) list(name string) []string {
	data, list := r.json(name), []string{}
	if items, ok := r[name].([]any); ok {
		data, _ = json.Marshal(items) // they came from JSON
	}
	_ = json.Unmarshal(data, &list) // anything else is an empty list
	return list
}
