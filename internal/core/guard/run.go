package guard

import (
	"cmp"
	"path"
	"path/filepath"
	"strings"

	"github.com/overstory-go/overstory/internal/sys/safefile"
)

// invocation is one simple command, with its words expanded.
type invocation struct {
	*shell
	name string // without its folder
	args []string
	in   string

	byPath bool // it was named with a folder, and not looked for on PATH
}

// run follows a simple command, and returns what it prints.
func (s *shell) run(words []string, in string) string {
	if len(words) == 0 || !s.step() {
		return ""
	}
	s.depth++
	if s.depth > maxDepth {
		s.deny("write it more simply", "this command is nested too deeply for the guard to follow")
		return ""
	}
	defer func() { s.depth-- }()

	c := invocation{s, path.Base(words[0]), words[1:], in, strings.Contains(words[0], "/")}
	if strings.Contains(c.name, unknown) {
		s.deny("name the program in the command itself", "the guard cannot tell which program %s is", words[0])
	}
	if body, ok := s.funcs[words[0]]; ok {
		defer func(outer []string) { s.args = outer }(s.args)
		s.args = c.args
		return s.statement(body, in)
	}
	s.checkCommandRules(c.name, c.args)
	for _, follow := range []func() (string, bool){c.builtin, c.wrapper, c.launcher} {
		if out, ok := follow(); ok {
			return out
		}
	}
	switch c.name {
	case "git":
		return c.git()
	case "find":
		return c.find()
	}
	c.checkForbiddenPrograms()
	c.checkWrites()
	return c.output()
}

// builtin follows the commands that change the shell itself.
func (c invocation) builtin() (out string, ok bool) {
	switch o := parseLeading(c.args, ""); c.name {
	case "pushd":
		c.dirs = append(c.dirs, c.dir)
		c.chdir(cmp.Or(o.operand(0), unknown))
	case "popd":
		c.chdir(cmp.Or(last(c.dirs), unknown))
		c.dirs = c.dirs[:max(len(c.dirs)-1, 0)]
	case "cd":
		if o.operand(0) == "-" {
			c.chdir(c.variable("OLDPWD"))
		} else {
			c.chdir(cmp.Or(o.operand(0), c.variable("HOME")))
		}
	case "unset":
		for _, name := range o.operands {
			c.vars[name] = ""
		}
	case "read", "mapfile", "readarray":
		c.read(parse(c.args, "-d -n -N -p -u").operands)
	case "set":
		if o.dashes >= 0 {
			c.shell.args = o.operands
		}
	case "shift":
		c.shell.args = from(c.shell.args, 1)
	case "eval":
		return c.code(strings.Join(c.args, " ")), true
	case "trap":
		if len(o.operands) > 1 {
			c.fork().script(o.operand(0))
		}
	case "alias":
		for _, definition := range o.operands {
			_, command, _ := strings.Cut(definition, "=")
			c.fork().script(command)
		}
	case "source", ".":
		c.sourceFile(o.operand(0))
	default:
		return "", false
	}
	return "", true
}

func (s *shell) chdir(word string) {
	dir := s.absolute(first(s.globs([]string{word})))
	// The shell takes .. by the name, and asks the kernel only if that fails.
	if !strings.Contains(dir, unknown) {
		clean := filepath.Clean(dir)
		dir = safefile.Resolve(dir)
		if isDir(clean) {
			dir = clean
		}
	}
	s.vars["OLDPWD"], s.dir = s.dir, bounded(dir)
}

func (c invocation) read(names []string) {
	for _, name := range names {
		c.vars[name] = unknown
	}
	if line, _, _ := strings.Cut(c.in, "\n"); len(names) == 1 && line != "" && c.name == "read" {
		c.vars[names[0]] = line
	}
}

// code follows text that is run as a script.
func (s *shell) code(source string) string {
	if strings.TrimSpace(strings.ReplaceAll(source, unknown, "")) == "" && strings.Contains(source, unknown) {
		s.deny("write the commands out", "the guard cannot see the script that this would run")
	}
	return s.script(source)
}

// sourceFile follows a script that comes from a pipe. One in a file is a
// program like any other, which the guard does not read.
func (c invocation) sourceFile(file string) string {
	switch {
	case oneOf(file, "- /dev/stdin") || file == "":
		return c.code(c.in)
	case strings.HasPrefix(file, "/dev/fd/"):
		return c.code(unknown)
	}
	return unknown
}
