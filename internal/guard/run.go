package guard

import (
	"cmp"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/overstory-go/overstory/internal/safefile"
)

// invocation is one simple command, with its words expanded.
type invocation struct {
	*shell
	name string // without its folder
	args []string
	in   string
}

// run follows a simple command, and returns what it prints.
func (s *shell) run(words []string, in string) string {
	if len(words) == 0 || !s.step() {
		return ""
	}
	if s.depth++; s.depth > maxDepth {
		s.deny("write it more simply", "this command is nested too deeply for the guard to follow")
		return ""
	}
	defer func() { s.depth-- }()

	c := invocation{s, path.Base(words[0]), words[1:], in}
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
	c.checkConduct()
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
	if clean := filepath.Clean(dir); !strings.Contains(dir, unknown) {
		if dir = safefile.Resolve(dir); isDir(clean) {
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

// agentPrograms are the agent CLIs, and the packages that npx knows them by.
const agentPrograms = `claude claude-code codex pi senpi pi-coding-agent opencode opencode-ai gemini gemini-cli
	aider amp copilot cursor-agent`

// checkConduct denies the programs that no agent has a use for.
func (c invocation) checkConduct() {
	asksForHelp := len(c.args) == 1 && oneOf(c.args[0], "--version -v -V --help -h")
	switch o := parse(c.args, ""); {
	case oneOf(c.name, "overstory ov"):
		if name := c.changedIdentity(); name != "" {
			c.deny("run it with the environment that you were given", "overstory knows you by %s, which this changes", name)
		}
	case asksForHelp:
	case oneOf(c.name, agentPrograms):
		c.deny(slingInstead, "%s starts an agent that overstory cannot see", c.name)
	case oneOf(c.name, "sudo doas su pkexec"):
		c.deny("do without it, or "+askInstead, "agents do not use %s", c.name)
	case oneOf(c.name, "vi vim nvim nano emacs"):
		c.deny("use your own tools for files", "%s waits for a person, and none is here", c.name)
	case oneOf(c.name, "shutdown reboot halt poweroff"), oneOf(c.name, "crontab at batch") && !o.has("-l"):
		c.deny(askInstead, "%s reaches beyond your task, to the whole machine", c.name)
	case oneOf(c.name, "pkill killall killall5"), c.name == "fuser" && o.has("-k --kill"), c.name == "kill" && killsOthers(c.args):
		c.deny("end only what you started, by its id, as in: COMMAND & pid=$!; kill $pid", "this could end other agents' processes")
	case c.name == "tmux":
		c.tmux()
	case c.publishes():
		c.deny(closeInstead+", and publishing is the owner's to do", "agents do not push or publish")
	}
}

func killsOthers(args []string) bool {
	if first(args) == "-0" {
		return false // it only asks whether they live
	}
	if strings.HasPrefix(first(args), "-") {
		args = args[1:]
	}
	return slices.ContainsFunc(args, func(id string) bool { return oneOf(id, "0 -1") || strings.Contains(id, foundByName) })
}

func (c invocation) publishes() bool {
	o := parse(c.args, "-R --repo -X --method -f -F --field --raw-field --input -C --prefix --filter -w --workspace")
	switch c.name {
	case "npm", "pnpm", "yarn", "bun", "cargo", "poetry", "uv", "gem", "twine", "docker", "podman", "hub":
		return oneOf(o.operand(0), "publish unpublish push upload") && !o.has("--dry-run")
	case "gh", "glab":
		if o.operand(0) == "api" {
			method := strings.ToUpper(o.value("-X --method"))
			return method != "GET" && (method != "" || o.has("-f -F --field --raw-field --input"))
		}
		return oneOf(o.operand(0), "pr mr repo release") && oneOf(o.operand(1), "create merge sync delete upload update-branch checkout")
	}
	return oneOf(c.name, "git-push git-send-pack")
}

// tmux allows only a server of the agent's own. In a pane, a plain tmux talks
// to the one that runs the team.
func (c invocation) tmux() {
	o := parseLeading(c.args, "-L -S -f -c -T")
	socket := path.Base(o.value("-L -S"))
	if socket == "." || socket == "default" || strings.Contains(socket, "overstory") || strings.Contains(socket, unknown) {
		c.deny("use overstory inspect NAME, overstory nudge NAME or overstory stop NAME, or a server of your own: tmux -L NAME",
			"that tmux server is not yours to drive")
	}
	if oneOf(o.operand(0), "new new-session new-window neww split-window splitw") {
		c.fork().script(strings.Join(parseLeading(o.operands[1:], "-c -e -F -l -n -s -t -x -y").operands, " "))
	}
}
