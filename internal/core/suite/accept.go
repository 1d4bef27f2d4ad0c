package suite

import (
	"path"
	"slices"
	"strings"
	"unicode"

	"mvdan.cc/sh/v3/syntax"
)

// A task may be to add a test, a make target or a script, with an accept command that runs
// it. That cannot pass with the target's suite, and its failure would say nothing of the code.

// acceptFor returns the accept commands, with true for each step that asks for what r undoes.
func (c comparison) acceptFor(r Restoration) (commands []string) {
	for _, command := range c.Accept {
		parsed, err := syntax.NewParser().Parse(strings.NewReader(command), "")
		if err != nil {
			commands = append(commands, command)
			continue
		}
		for _, step := range slices.Backward(stepsOf(parsed.Stmts)) {
			start, end := step.Pos().Offset(), step.End().Offset()
			if step.Semicolon.IsValid() {
				end = step.Semicolon.Offset()
			}
			if c.asksForChange(command[start:end], r) {
				command = command[:start] + "true" + command[end:]
			}
		}
		commands = append(commands, command)
	}
	return commands
}

// stepsOf returns the parts of a list that are joined by && or stand in parentheses.
func stepsOf(list []*syntax.Stmt) (steps []*syntax.Stmt) {
	for _, stmt := range list {
		both, isBinary := stmt.Cmd.(*syntax.BinaryCmd)
		inner, isSubshell := stmt.Cmd.(*syntax.Subshell)
		switch {
		case isBinary && both.Op == syntax.AndStmt:
			steps = append(steps, stepsOf([]*syntax.Stmt{both.X, both.Y})...)
		case isSubshell && !stmt.Negated:
			steps = append(steps, stepsOf(inner.Stmts)...)
		default:
			steps = append(steps, stmt)
		}
	}
	return steps
}

// asksForChange reports whether a step searches a file that r puts back, or names a test, a
// target or a script that it takes away.
func (c comparison) asksForChange(step string, r Restoration) bool {
	words := strings.FieldsFunc(step, func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(`"'!`, r) })
	if len(words) == 0 {
		return false
	}
	program, args := path.Base(words[0]), words[1:]
	for _, file := range slices.Concat(r.Touched, r.Whole) {
		restored, isMixed := r.Mixed[file]
		if !isMixed {
			restored = c.target.Read(file)
		}
		own := c.result.Read(file)
		isNew := func(text string) bool {
			return strings.Contains(string(own), text) && !strings.Contains(string(restored), text)
		}
		var asks bool
		switch {
		case slices.Contains([]string{"grep", "rg", "jq", "test", "["}, program):
			asks = names(wordsOf(step), file)
		case c.kindOf(file) == test:
			asks = slices.ContainsFunc(testsNamed(args), isNew) || slices.ContainsFunc(args, func(arg string) bool { return c.picksNewFile(arg, file) })
		case slices.Contains(strings.Fields("make just task npm pnpm yarn bun deno composer"), program):
			asks = slices.ContainsFunc(args, func(arg string) bool { return arg != "run" && (isNew("\n"+arg+":") || isNew(`"`+arg+`":`)) })
		}
		if asks {
			return true
		}
	}
	return false
}

// testsNamed returns the names by which a runner's arguments pick single tests.
func testsNamed(args []string) (tests []string) {
	for i, arg := range args {
		if i > 0 && args[i-1] == "-k" {
			tests = append(tests, arg)
		}
		for part := range strings.FieldsFuncSeq(arg, func(r rune) bool { return strings.ContainsRune(":.[=^$", r) }) {
			if strings.HasPrefix(part, "test_") || strings.HasPrefix(part, "Test") {
				tests = append(tests, part)
			}
		}
	}
	return tests
}

// picksNewFile reports whether an argument is a folder or a name of a test file, and of
// none that the target has.
func (c comparison) picksNewFile(arg, file string) bool {
	if slices.Contains(strings.Fields("run exec test tests pytest unittest jest vitest mocha"), arg) { // these belong to the runner
		return false
	}
	picks := func(file string) bool {
		parts := "/" + strings.ReplaceAll(file, ".", "/") + "/"
		return c.Tests.Covers(file) && strings.Contains(parts, path.Clean("/"+strings.ReplaceAll(arg, ".", "/"))+"/")
	}
	return picks(file) && !slices.ContainsFunc(c.target.Paths, picks)
}
