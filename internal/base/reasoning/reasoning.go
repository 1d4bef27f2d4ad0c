// Package reasoning names how hard a model may be asked to think.
package reasoning

import (
	"slices"
	"strings"

	"github.com/overstory-go/overstory/internal/base/fault"
)

// Levels are the efforts, the least first.
const Levels = "minimal, low, medium, high, xhigh, max"

// IsLevel reports whether word is one of Levels.
func IsLevel(word string) bool { return slices.Contains(strings.Split(Levels, ", "), word) }

// Check refuses what is neither a level nor "", which leaves the choice to the agent CLI.
func Check(level string) error {
	if level == "" || IsLevel(level) {
		return nil
	}
	return fault.New(fault.Invalid, "there is no reasoning effort %q", level).Hint("use one of %s", Levels)
}
