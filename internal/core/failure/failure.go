// Package failure finds the tests that failed, and what they said, in the output of
// go test, pytest, Jest, Vitest and cargo test.
package failure

import (
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"
)

// Tool is a test runner.
type Tool string

// The runners whose output is understood.
const (
	Go     Tool = "go test"
	Pytest Tool = "pytest"
	Jest   Tool = "jest"
	Vitest Tool = "vitest"
	Cargo  Tool = "cargo test"
)

// Test is a test that failed, or a file that could not be built or loaded.
type Test struct {
	Tool    Tool
	File    string // for Go, the package; "" if the runner does not say
	Name    string // "" for a whole file
	Message string
}

// String names the test as its runner does.
func (t Test) String() string {
	switch {
	case t.Name == "" || t.File == "":
		return t.Name + t.File
	case t.Tool == Pytest:
		return t.File + "::" + t.Name
	}
	return t.Name + " (" + t.File + ")"
}

// Names returns the name of each test.
func Names(tests []Test) []string {
	names := make([]string, len(tests))
	for i, t := range tests {
		names[i] = t.String()
	}
	return names
}

// Read returns the failures in a command's output, each once. The command may have
// started several runners, or none.
func Read(output string) (tests []Test) {
	lines := strings.Split(ansi.Strip(output), "\n")
	for i, line := range lines {
		lines[i] = strings.TrimRight(line, " \t\r")
	}
	seen := map[Test]bool{}
	for _, t := range slices.Concat(readGo(lines), readPytest(lines), readJest(lines), readVitest(lines), readCargo(lines)) {
		if !seen[t] {
			seen[t], tests = true, append(tests, t)
		}
	}
	return tests
}

// PortTaken reports whether output says that something else was listening on a port.
func PortTaken(output string) bool {
	return strings.Contains(output, "EADDRINUSE") || strings.Contains(strings.ToLower(output), "address already in use")
}

// message joins lines without the blank ones, and without the indentation that they share.
func message(lines []string) string {
	lines = slices.DeleteFunc(slices.Clone(lines), func(line string) bool { return strings.TrimSpace(line) == "" })
	if len(lines) == 0 {
		return ""
	}
	shared := indentOf(slices.MinFunc(lines, func(a, b string) int { return indentOf(a) - indentOf(b) }))
	for i, line := range lines {
		lines[i] = line[shared:]
	}
	return strings.Join(lines, "\n")
}

func indentOf(line string) int { return len(line) - len(strings.TrimLeft(line, " \t")) }

// upTo returns the lines before the first that ends them.
func upTo(lines []string, ends func(string) bool) []string {
	if i := slices.IndexFunc(lines, ends); i >= 0 {
		return lines[:i]
	}
	return lines
}

func hasAnyPrefix(line string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(line, prefix) })
}
