package failure

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/overstory-go/overstory/internal/base/text"
	"github.com/overstory-go/overstory/internal/sys/proc"
)

// How much a Report holds.
const (
	testsShown   = 10
	messageLines = 12
	messageBytes = 700
	endLines     = 15
)

const (
	heading    = "What failed:\n"
	endHeading = "\nThe output ends with:\n"
)

// Report returns the tests with their messages, and then the last lines of end, the end of
// the output that they were read from. Without tests it is all of end.
func Report(tests []Test, end string) string {
	if len(tests) == 0 {
		return end
	}
	var report strings.Builder
	report.WriteString(heading)
	shown := min(len(tests), testsShown)
	for _, t := range tests[:shown] {
		fmt.Fprintln(&report, text.Summary(t.String()))
		for line := range strings.Lines(text.ClipTo(firstLines(t.Message, messageLines), messageBytes, "")) {
			fmt.Fprintln(&report, "    "+strings.TrimSuffix(line, "\n"))
		}
	}
	if rest := tests[shown:]; len(rest) > 0 {
		fmt.Fprintln(&report, "Also:", text.ClipTo(text.SomeOf(Names(rest), testsShown), messageBytes, ""))
	}
	return report.String() + endHeading + proc.LastLines(ansi.Strip(end), endLines)
}

// Shorten returns the n lines of a Report that say most: the first of its tests, or else
// the last of the output.
func Shorten(report string, n int) string {
	tests, isList := strings.CutPrefix(report, heading)
	if !isList {
		return proc.LastLines(report, n)
	}
	tests, _, _ = strings.Cut(tests, endHeading)
	return firstLines(tests, n)
}

// Listed returns the names of the tests that a Report shows with their messages.
func Listed(report string) (names []string) {
	tests, isList := strings.CutPrefix(report, heading)
	if !isList {
		return nil
	}
	tests, _, _ = strings.Cut(tests, endHeading)
	for line := range strings.Lines(tests) {
		if name := strings.TrimSpace(line); name != "" && !hasAnyPrefix(line, " ", "Also: ") {
			names = append(names, name)
		}
	}
	return names
}

func firstLines(whole string, n int) string {
	lines := strings.SplitN(strings.TrimRight(whole, "\n"), "\n", n+1)
	if len(lines) > n {
		lines = append(lines[:n-1], "…")
	}
	return strings.Join(lines, "\n")
}

// SkipOption returns what their runner has to be given to leave tests out, as sh reads it.
// It is "" unless they are a few tests of one runner, and all could be run.
func SkipOption(tests []Test) string {
	if len(tests) == 0 || len(tests) > testsShown || slices.ContainsFunc(tests, func(t Test) bool { return t.Name == "" || t.Tool != tests[0].Tool }) {
		return ""
	}
	var args, patterns []string
	for _, t := range tests {
		switch t.Tool {
		case Pytest:
			args = append(args, "--deselect", t.String())
		case Cargo:
			args = append(args, "--skip", t.Name)
		default:
			patterns = append(patterns, regexp.QuoteMeta(t.declaredName()))
		}
	}
	anyOfThem := "(" + strings.Join(slices.Compact(patterns), "|") + ")$"
	switch tests[0].Tool {
	case Go:
		args = []string{"-skip", "^" + anyOfThem}
	case Jest, Vitest: // they match the titles of a test's groups and its own, with spaces between
		args = []string{"-t", "^(?!(.* )?" + anyOfThem + ")"}
	case Cargo:
		args = append([]string{"--", "--exact"}, args...)
	}
	return proc.Quote(args...)
}
