package failure

import (
	"slices"
	"strings"
)

// readPytest joins the summary, which names each failure in full, with the sections
// before it, which have the messages.
func readPytest(lines []string) (tests []Test) {
	var sections []Test
	var part string
	for i, line := range lines {
		if title := framedBy(line, "="); title != "" {
			part = title
		} else if title := framedBy(line, "_"); title != "" && (part == "FAILURES" || part == "ERRORS") {
			sections = append(sections, pytestSection(title, lines[i+1:]))
		} else if part == "short test summary info" && hasAnyPrefix(line, "FAILED ", "ERROR ") {
			t := pytestSummary(line)
			j := slices.IndexFunc(sections, func(s Test) bool { return s.Name == t.Name && (t.Name != "" || s.File == t.File) })
			if j >= 0 {
				t.Message = sections[j].Message
				sections = slices.Delete(sections, j, j+1)
			}
			tests = append(tests, t)
		}
	}
	if len(tests) == 0 { // -r can turn the summary off
		return sections
	}
	return tests
}

// framedBy returns the title of a line such as "=== FAILURES ===", or "".
func framedBy(line, mark string) string {
	title := strings.Trim(line, mark)
	if !strings.HasPrefix(line, mark) || !strings.HasPrefix(title, " ") || !strings.HasSuffix(title, " ") || strings.Trim(title, mark+" ") == "" {
		return ""
	}
	return strings.TrimSpace(title)
}

// pytestSummary reads "FAILED FILE::NAME[PARAMETERS] - MESSAGE".
func pytestSummary(line string) Test {
	_, rest, _ := strings.Cut(line, " ")
	id, said, _ := strings.Cut(rest, " - ")
	if strings.Contains(id, "[") && !strings.HasSuffix(id, "]") { // the dash is a parameter's
		id, said, _ = strings.Cut(rest, "] - ")
		id = strings.TrimSuffix(id, "]") + "]"
	}
	file, name, _ := strings.Cut(id, "::")
	return Test{Pytest, file, name, said}
}

// pytestSection keeps, of a traceback, the lines that failed, their places and the error.
func pytestSection(title string, rest []string) Test {
	t := Test{Tool: Pytest}
	var said []string
	for _, line := range upTo(rest, func(line string) bool { return framedBy(line, "_")+framedBy(line, "=")+framedBy(line, "-") != "" }) {
		file, _, isPlace := strings.Cut(line, ".py:")
		isPlace = isPlace && !strings.Contains(file, " ") && !strings.HasPrefix(file, "/") && !strings.HasPrefix(file, "..")
		if isPlace && t.File == "" {
			t.File = file + ".py"
		}
		if isPlace || hasAnyPrefix(line, "E ", "> ") {
			said = append(said, line)
		}
	}
	t.Message = message(said)
	if file, collecting := strings.CutPrefix(title, "ERROR collecting "); collecting {
		t.File = file
		return t
	}
	title = strings.TrimPrefix(strings.TrimPrefix(title, "ERROR at setup of "), "ERROR at teardown of ")
	name, _, _ := strings.Cut(title, "[")
	t.Name = strings.ReplaceAll(name, ".", "::") + title[len(name):]
	return t
}
