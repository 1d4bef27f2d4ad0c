package text

import (
	"regexp"
	"sync"
)

// Pattern returns a regular expression that is compiled at its first use, so that it costs
// nothing at the start of a hook.
func Pattern(expression string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
}
