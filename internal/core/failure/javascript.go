package failure

import (
	"path"
	"slices"
	"strings"
)

// What stands between the titles of a test's groups, and its own.
const (
	jestSeparator   = " › "
	vitestSeparator = " > "
)

// readJest reads each "● TITLE" under a "FAIL FILE".
func readJest(lines []string) (tests []Test) {
	const bullet = "  ● "
	var file string
	for i, line := range lines {
		title, isFailure := strings.CutPrefix(line, bullet)
		switch heading := strings.TrimSpace(line); {
		case strings.HasPrefix(heading, "FAIL "):
			heading, _, _ = strings.Cut(heading, " (") // the time that it took
			file = path.Clean(lastWord(heading))
		case strings.HasPrefix(heading, "PASS "):
			file = ""
		case isFailure && file != "" && title != "Console":
			if title == "Test suite failed to run" {
				title = ""
			}
			body := upTo(lines[i+1:], func(line string) bool { return line != "" && indentOf(line) <= indentOf(bullet) })
			tests = append(tests, Test{Jest, file, title, message(withoutListing(body))})
		}
	}
	return tests
}

// readVitest reads each "FAIL FILE > TITLE" and "FAIL FILE [ FILE ]". Several in a row
// share the message below them.
func readVitest(lines []string) (tests []Test) {
	const failed = " FAIL  "
	explained := 0 // the tests before this one have their message
	for i, line := range lines {
		heading, isHeading := strings.CutPrefix(line, failed)
		file, title, named := strings.Cut(heading, vitestSeparator)
		if !named {
			file, _, named = strings.Cut(heading, " [ ")
		}
		if isHeading && named {
			tests = append(tests, Test{Tool: Vitest, File: lastWord(file), Name: title})
			continue
		}
		if explained < len(tests) {
			said := message(withoutListing(upTo(lines[i:], func(line string) bool { return hasAnyPrefix(line, "⎯", failed) })))
			for ; explained < len(tests); explained++ {
				tests[explained].Message = said
			}
		}
	}
	return tests
}

// lastWord passes over the name of a project, which may come before a file's.
func lastWord(text string) string { return text[strings.LastIndex(text, " ")+1:] }

// withoutListing drops the source that is shown around a failure, and the places in libraries.
func withoutListing(lines []string) []string {
	return slices.DeleteFunc(slices.Clone(lines), func(line string) bool {
		line = strings.TrimSpace(line)
		inLibrary := hasAnyPrefix(line, "at ", "❯ ") && (strings.Contains(line, "node_modules") || strings.Contains(line, "node:"))
		return inLibrary || strings.HasPrefix(strings.TrimLeft(line, "0123456789 "), "|")
	})
}
