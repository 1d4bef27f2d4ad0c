package failure

import (
	"path"
	"slices"
	"strings"
)

// MayBeIn reports whether a file, named from the top of the repository, could hold the test.
func (t Test) MayBeIn(file string) bool {
	switch t.Tool {
	case Go: // its module may begin in any folder, and need not be named after that
		dir := path.Dir(file)
		return strings.HasSuffix(file, "_test.go") &&
			(dir == "." || path.Base(dir) == path.Base(t.File) || strings.Contains(t.Message, path.Base(file)+":"))
	case Cargo:
		return strings.HasSuffix(file, ".rs")
	}
	return strings.HasSuffix("/"+file, "/"+t.File) // the runner may have been started in a folder
}

// ChangedBetween reports whether the test was added or changed between two versions of a
// file that it MayBeIn. One whose name is put together as it runs stands for its whole file.
func (t Test) ChangedBetween(before, after string) bool {
	source := t.sourceIn(after)
	if source == "" {
		return t.Tool != Go && t.Tool != Cargo && before != after
	}
	return source != t.sourceIn(before)
}

// declaredName returns the part of the test's name that stands in its source.
func (t Test) declaredName() string {
	name, separator := t.Name, "::"
	switch t.Tool {
	case Go:
		name, _, _ = strings.Cut(name, "/")
	case Pytest:
		name, _, _ = strings.Cut(name, "[")
	case Jest:
		separator = jestSeparator
	case Vitest:
		separator = vitestSeparator
	}
	parts := strings.Split(name, separator)
	return parts[len(parts)-1]
}

func (t Test) isDeclaredBy(line string) bool {
	name := t.declaredName()
	switch {
	case name == "":
		return false
	case t.Tool == Jest || t.Tool == Vitest:
		return strings.Contains(line, "'"+name+"'") || strings.Contains(line, `"`+name+`"`) || strings.Contains(line, "`"+name+"`")
	}
	if _, sub, _ := strings.Cut(t.Name, "/"); t.Tool == Go && strings.HasPrefix(line, "func (") { // a suite runs its methods as subtests
		method, _, _ := strings.Cut(sub, "/")
		return strings.HasPrefix(method, "Test") && strings.Contains(line, ") "+method+"(")
	}
	keyword := map[Tool]string{Go: "func ", Pytest: "def ", Cargo: "fn "}[t.Tool]
	return strings.Contains(line, keyword+name+"(")
}

// sourceIn returns the lines that declare the test, with its decorators and what is
// indented under them.
func (t Test) sourceIn(file string) string {
	var source []string
	lines := strings.Split(file, "\n")
	for i, first := range lines {
		if !t.isDeclaredBy(first) {
			continue
		}
		source = append(append(source, decorators(lines[:i], indentOf(first))...), first)
		source = append(source, upTo(lines[i+1:], func(line string) bool {
			code := strings.TrimSpace(line)
			closes := indentOf(line) == indentOf(first) && hasAnyPrefix(code, ")", "]", "}")
			return code != "" && indentOf(line) <= indentOf(first) && !closes
		})...)
	}
	return strings.Join(strings.Fields(strings.Join(source, " ")), " ") // to format it anew is no change
}

// decorators returns those that lines end with, such as pytest's lists of parameters.
func decorators(lines []string, indent int) []string {
	start := len(lines)
	for i, line := range slices.Backward(lines) {
		code := strings.TrimSpace(line)
		if indentOf(line) == indent && strings.HasPrefix(code, "@") {
			start = i
		} else if code != "" && indentOf(line) <= indent && !hasAnyPrefix(code, ")", "]") {
			break
		}
	}
	return lines[start:]
}
