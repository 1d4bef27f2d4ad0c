package failure

import (
	"slices"
	"strings"
)

// readCargo reads the list under "failures:", each with the "---- NAME stdout ----" before
// it, and the compiler's errors.
func readCargo(lines []string) (tests []Test) {
	said := map[string]string{}
	for i, line := range lines {
		rest := lines[i+1:]
		switch {
		case strings.HasPrefix(line, "---- ") && strings.HasSuffix(line, " stdout ----"):
			said[strings.TrimSuffix(strings.TrimPrefix(line, "---- "), " stdout ----")] = cargoMessage(rest)
		case line == "failures:":
			for _, listed := range upTo(rest, func(line string) bool { return indentOf(line) != 4 }) {
				name := strings.TrimSpace(listed)
				tests = append(tests, Test{Tool: Cargo, Name: name, Message: said[name]})
			}
		case hasAnyPrefix(line, "error[", "error: ") && len(rest) > 0 && strings.HasPrefix(strings.TrimSpace(rest[0]), "--> "):
			if file, _, isRust := strings.Cut(lastWord(rest[0]), ".rs:"); isRust {
				tests = append(tests, Test{Tool: Cargo, File: file + ".rs", Message: message(upTo(lines[i:], func(line string) bool { return line == "" }))})
			}
		}
	}
	return tests
}

// cargoMessage returns a test's panic, or else all that it printed.
func cargoMessage(rest []string) string {
	body := upTo(rest, func(line string) bool {
		return hasAnyPrefix(line, "---- ", "failures:", "stack backtrace:", "note: run with `RUST_BACKTRACE")
	})
	panicked := slices.IndexFunc(body, func(line string) bool { return strings.HasPrefix(line, "thread '") })
	return message(body[max(0, panicked):])
}
