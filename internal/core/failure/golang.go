package failure

import (
	"slices"
	"strings"
)

// goReader follows the output of go test. A package's name comes after its tests, and
// with -v a test's messages come before its verdict.
type goReader struct {
	tests []Test

	failed  []string            // in the current package
	said    map[string][]string // by test; "" has what belongs to none
	speaker string
}

func readGo(lines []string) []Test {
	r := goReader{said: map[string][]string{}}
	built := 0 // the lines before this one have been searched for the compiler's errors
	for i, line := range lines {
		fields := strings.Fields(line)
		switch {
		case len(fields) == 0:
		case len(fields) > 2 && fields[0] == "===":
			r.speaker = fields[2]
		case len(fields) == 4 && fields[0] == "---" && fields[1] == "FAIL:":
			r.speaker, r.failed = fields[2], append(r.failed, fields[2])
		case strings.HasPrefix(line, "panic: test timed out"):
			r.addTimedOut(line, lines[i+1:])
		case strings.HasPrefix(line, "FAIL\t") && strings.HasSuffix(line, " failed]"):
			r.tests, built = append(r.tests, goBuildErrors(lines[built:i])...), i
		case strings.HasPrefix(line, "FAIL\t") && len(fields) > 1:
			r.endPackage(fields[1])
		case hasAnyPrefix(line, "ok  \t", "?   \t"):
			r.forgetPackage()
		case line == "FAIL", hasAnyPrefix(strings.TrimSpace(line), "--- PASS:", "--- SKIP:", "exit status "):
			r.speaker = ""
		default:
			r.said[r.speaker] = append(r.said[r.speaker], line)
		}
	}
	return r.tests
}

// addTimedOut takes the tests that are listed after the panic of a timeout.
func (r *goReader) addTimedOut(panicked string, rest []string) {
	for _, line := range upTo(rest, func(line string) bool { return line == "" }) {
		if running, listed := strings.CutPrefix(line, "\t\t"); listed {
			name, _, _ := strings.Cut(running, " ")
			r.failed, r.said[name] = append(r.failed, name), append(r.said[name], panicked)
		}
	}
	r.speaker, r.said[""] = "", []string{panicked}
}

func (r *goReader) endPackage(pkg string) {
	if len(r.failed) == 0 { // it crashed, or exited by itself
		r.failed = []string{""}
	}
	parents := map[string]bool{}
	for _, name := range r.failed {
		if i := strings.LastIndex(name, "/"); i >= 0 {
			parents[name[:i]] = true
		}
	}
	for _, name := range r.failed {
		if said := r.said[name]; len(said) > 0 || !parents[name] {
			r.tests = append(r.tests, Test{Go, pkg, name, message(withShortStack(said))})
		}
	}
	r.forgetPackage()
}

func (r *goReader) forgetPackage() { r.failed, r.said, r.speaker = nil, map[string][]string{}, "" }

// withShortStack keeps, of a panic's stack, the places that are not Go's own.
func withShortStack(lines []string) []string {
	said := upTo(lines, func(line string) bool { return strings.HasPrefix(line, "goroutine ") })
	places := slices.DeleteFunc(slices.Clone(lines[len(said):]), func(line string) bool {
		return !strings.HasPrefix(line, "\t") || strings.Contains(line, "runtime/") || strings.Contains(line, "testing/testing.go")
	})
	return slices.Concat(said, places)
}

// goBuildErrors returns what the compiler or vet has said under each "# PACKAGE".
func goBuildErrors(lines []string) (tests []Test) {
	for i, line := range lines {
		heading, isHeading := strings.CutPrefix(line, "# ")
		if !isHeading {
			continue
		}
		errs := upTo(lines[i+1:], func(line string) bool { return indentOf(line) == 0 && !strings.Contains(line, ".go:") })
		if pkg, _, _ := strings.Cut(heading, " "); len(errs) > 0 {
			tests = append(tests, Test{Tool: Go, File: strings.Trim(pkg, "[]"), Message: message(errs)})
		}
	}
	return tests
}
