package modestate

import (
	"encoding/json"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/overstory-go/overstory/internal/base/fault"
)

// Modes returns the names of all modes.
func Modes() []string {
	return []string{
		"autopilot", "autoresearch", "team", "ralph", "ultrawork", "ultraqa", "deep-interview",
		"self-improve", "ralplan", "omc-teams", "skill-active", "merge-readiness", "ultragoal",
	}
}

func checkMode(mode string) error {
	if !slices.Contains(Modes(), mode) {
		return fault.New(fault.Invalid, "there is no mode %q", mode).Hint("use one of: %s", strings.Join(Modes(), ", "))
	}
	return nil
}

func checkWritable(mode string) error {
	if mode == "merge-readiness" || mode == "ultragoal" {
		return fault.New(fault.Forbidden, "the state of %s belongs to the program that runs it, and can only be read or cleared", mode)
	}
	return nil
}

func checkSession(id string) error {
	if len(id) > 256 || safeName(id) != id || id[0] == '_' || id[0] == '-' {
		return fault.New(fault.Invalid, "%q is not a session id", id).Hint("use up to 256 letters, digits, _ and -, the first a letter or digit")
	}
	return nil
}

func safeName(name string) string {
	return strings.Map(func(r rune) rune {
		if 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' || r == '-' {
			return r
		}
		return '_'
	}, name)
}

func checkSize(state State) error {
	data, err := json.Marshal(state)
	switch {
	case err != nil:
		return err
	case len(data) > 1<<20:
		return fault.New(fault.Limit, "the state is larger than 1 MiB")
	case len(state) > 100:
		return fault.New(fault.Limit, "the state has more than 100 keys")
	case depth(map[string]any(state)) > 10:
		return fault.New(fault.Limit, "the state is nested more than 10 deep")
	}
	for key, limit := range map[string]int{
		"current_phase": 200, "task_description": 2000, "error": 2000, "plan_path": 500, "started_at": 100, "completed_at": 100,
	} {
		if text, _ := state[key].(string); utf8.RuneCountInString(text) > limit {
			return fault.New(fault.Limit, "%s is longer than %d characters", key, limit)
		}
	}
	return nil
}

func depth(value any) (deepest int) {
	switch v := value.(type) {
	case map[string]any:
		for _, inner := range v {
			deepest = max(deepest, depth(inner))
		}
	case []any:
		for _, inner := range v {
			deepest = max(deepest, depth(inner))
		}
	default:
		return 0
	}
	return deepest + 1
}
