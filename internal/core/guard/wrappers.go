package guard

import (
	"cmp"
	"slices"
	"strings"
)

// wrapper is a program that runs the rest of its arguments as a command.
type wrapper struct {
	names  string
	verbs  string // if any, one must come first
	valued string // its flags that take a value
	skip   int    // its own operands, before the command
	dir    string // its flags that name the folder to run in
}

func wrappers() []wrapper {
	return []wrapper{
		{names: "nohup setsid busybox chronic unbuffer caffeinate noglob"},
		{names: "exec", valued: "-a"},
		{names: "nice ionice", valued: "-n -c --adjustment --class"},
		{names: "stdbuf", valued: "-i -o -e"},
		{names: "time", valued: "-f -o --format --output"},
		{names: "strace ltrace", valued: "-e -o -p -s"},
		{names: "timeout gtimeout", valued: "-k -s --kill-after --signal", skip: 1},
		{names: "taskset chrt", skip: 1},
		{names: "npx bunx pnpx uvx", valued: "-p --package --from --with"},
		{names: "npm pnpm yarn bun bundle", verbs: "exec dlx x", valued: "-p --package --filter -C --dir", dir: "-C --dir"},
		{names: "uv poetry pipenv pipx pdm hatch", verbs: "run", valued: "--with --python -p --directory --group --extra", dir: "--directory"},
		{names: "direnv", verbs: "exec", skip: 1},
	}
}

func (c invocation) wrapper() (out string, ok bool) {
	for _, w := range wrappers() {
		if !oneOf(c.name, w.names) {
			continue
		}
		o := parseLeading(c.args, w.valued)
		dir := o.value(w.dir)
		if w.verbs != "" {
			if !oneOf(o.operand(0), w.verbs) {
				continue
			}
			o = parseLeading(o.operands[1:], w.valued)
		}
		command := slices.Clone(from(o.operands, w.skip))
		if i := strings.LastIndex(first(command), "@"); i > 0 {
			command[0] = command[0][:i] // a package's version
		}
		sub := c.fork()
		sub.chdir(cmp.Or(o.value(w.dir), dir, "."))
		return sub.run(command, c.in), true
	}
	return "", false
}

// launcher follows the programs that run a command in a way of their own.
func (c invocation) launcher() (out string, ok bool) {
	switch c.name {
	case "command", "builtin":
		o := parseLeading(c.args, "")
		if o.has("-v -V") {
			return "/usr/bin/" + o.operand(0) + "\n", true
		}
		// It passes over a function of that name, such as the one that calls it.
		if body, ok := c.funcs[o.operand(0)]; ok {
			delete(c.funcs, o.operand(0))
			defer func() { c.funcs[o.operand(0)] = body }()
		}
		return c.run(o.operands, c.in), true
	case "sh", "bash", "dash", "zsh", "ksh", "ash", "fish":
		return c.subshell(), true
	case "env":
		return c.env(), true
	case "xargs":
		return c.xargs(), true
	case "parallel":
		return c.parallel(), true
	case "watch":
		return c.fork().code(strings.Join(parseLeading(c.args, "-n --interval").operands, " ")), true
	case "script":
		return c.fork().code(parse(c.args, "-c --command").value("-c --command")), true
	case "flock":
		command := from(parseLeading(c.args, "-w -E --timeout").operands, 1)
		if oneOf(first(command), "-c --command") {
			return c.fork().code(last(command)), true
		}
		return c.fork().run(command, c.in), true
	case "python", "python3":
		if first(c.args) == "-m" {
			return c.fork().run(c.args[1:], c.in), true
		}
	}
	return "", false
}

func (c invocation) subshell() string {
	args := slices.Clone(c.args)
	for i, arg := range args {
		if strings.HasPrefix(arg, "+") {
			args[i] = "-" + arg[1:] // an option that is turned off
		}
	}
	o := parseLeading(args, "-o -O --rcfile")
	c.shell = c.fork()
	switch {
	case o.has("-n --version"):
		return ""
	case o.has("-c"):
		c.shell.args = from(o.operands, 2)
		return c.code(o.operand(0))
	case o.has("-s"):
		c.shell.args = o.operands
		return c.code(c.in)
	}
	return c.sourceFile(o.operand(0))
}

func (c invocation) env() string {
	o := parseLeading(c.args, "-u --unset -C --chdir -S --split-string")
	sub, command := c.fork(), o.operands
	if first(command) == "-" || o.has("-i --ignore-environment") {
		for name := range sub.vars {
			sub.vars[name] = ""
		}
	}
	for _, name := range o.values("-u --unset") {
		sub.vars[name] = ""
	}
	for len(command) > 0 && (command[0] == "-" || sub.setFromWord(command[0])) {
		command = command[1:]
	}
	sub.chdir(cmp.Or(o.value("-C --chdir"), "."))
	if line := o.value("-S --split-string"); line != "" {
		return sub.code(line + " " + strings.Join(command, " "))
	}
	if len(command) == 0 {
		return unknown
	}
	return sub.run(command, c.in)
}

func (c invocation) xargs() (out string) {
	o := parseLeading(c.args, "-a -d -E -I -J -L -n -P -s --arg-file --delimiter --max-args --max-procs")
	if o.has("-a --arg-file") {
		c.in = unknown
	}
	placeholder := o.value("-I -J --replace")
	if o.has("-i --replace") {
		placeholder = cmp.Or(placeholder, "{}")
	}
	items := strings.Fields(c.in)
	if placeholder != "" || o.has("-0 --null -d --delimiter") {
		items = lines(c.in)
	}
	if len(o.operands) == 0 {
		return c.in
	}
	if placeholder == "" {
		return c.fork().run(slices.Concat(o.operands, items), "")
	}
	return c.runForEach(o.operands, placeholder, items)
}

// parallel follows GNU parallel, which joins its words into a script.
func (c invocation) parallel() (out string) {
	command := parseLeading(c.args, "-j -P -n -N --jobs").operands
	items := lines(c.in)
	if i := slices.Index(command, ":::"); i >= 0 {
		command, items = command[:i], command[i+1:]
	}
	script := strings.Join(command, " ")
	if !strings.Contains(script, "{}") {
		script += " {}"
	}
	return c.runForEach([]string{"sh", "-c", script}, "{}", items)
}

// runForEach follows command once for each item, put where placeholder is.
func (s *shell) runForEach(command []string, placeholder string, items []string) (out string) {
	if len(items) == 0 {
		items = []string{"./" + unknown} // the command itself may be forbidden
	}
	for _, item := range items {
		s.steps += len(item) * len(strings.Join(command, "")) / (maxText / 4)
		if !s.step() {
			break
		}
		words := make([]string, len(command))
		for i, word := range command {
			words[i] = strings.ReplaceAll(word, placeholder, item)
		}
		out = bounded(out + s.fork().run(words, ""))
	}
	return out
}

func lines(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == '\n' || r == 0 })
}
