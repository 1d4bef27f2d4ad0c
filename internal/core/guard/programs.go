package guard

import (
	"path"
	"slices"
	"strings"
)

// agentPrograms are the agent CLIs, and the packages that npx knows them by.
const agentPrograms = `claude claude-code codex pi senpi pi-coding-agent opencode opencode-ai gemini gemini-cli
	aider amp copilot cursor-agent`

// checkForbiddenPrograms denies the programs that no agent has a use for.
func (c invocation) checkForbiddenPrograms() {
	asksForHelp := len(c.args) == 1 && oneOf(c.args[0], "--version -v -V --help -h")
	switch o := parse(c.args, ""); {
	case oneOf(c.name, "overstory ov"):
		c.callsOverstory = true
		if name := c.changedIdentity(); name != "" {
			c.deny("run it with the environment that you were given", "overstory knows you by %s, which this changes", name)
		}
		if oneOf(o.operand(0), "state boulder") && oneOf(o.operand(1), "write clear start resume task complete") {
			c.checkSessionState(o.operand(0) + " " + o.operand(1))
		}
	case asksForHelp:
	case oneOf(c.name, agentPrograms):
		c.deny(slingInstead, "%s starts an agent that overstory cannot see", c.name)
	case oneOf(c.name, "node nodejs bun deno") && slices.ContainsFunc(o.operands[:min(len(o.operands), 2)], isAgentScript):
		c.deny(slingInstead, "this starts an agent that overstory cannot see")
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

// isAgentScript reports whether a script is part of an installed agent CLI.
func isAgentScript(script string) bool {
	_, inPackage, _ := strings.Cut(script, "node_modules/")
	parts := strings.Split(inPackage, "/")
	if strings.HasPrefix(inPackage, "@") || parts[0] == ".bin" {
		parts = parts[1:]
	}
	return oneOf(first(parts), agentPrograms) || path.IsAbs(script) && oneOf(path.Base(script), agentPrograms)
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

// tmux lets an agent drive only a server of its own. In a pane, a plain tmux
// talks to the one that runs the team.
func (c invocation) tmux() {
	o := parseLeading(c.args, "-L -S -f -c -T")
	if oneOf(o.operand(0), "ls list-sessions list-windows list-panes has-session capture-pane") && !strings.Contains(strings.Join(o.operands, ""), ";") {
		return
	}
	socket := path.Base(o.value("-L -S"))
	if socket == "." || socket == "default" || strings.Contains(socket, "overstory") || strings.Contains(socket, unknown) {
		c.deny("use overstory inspect NAME, overstory nudge NAME or overstory stop NAME, or a server of your own: tmux -L NAME",
			"that tmux server is not yours to drive")
	}
	if oneOf(o.operand(0), "new new-session new-window neww split-window splitw") {
		c.fork().script(strings.Join(parseLeading(o.operands[1:], "-c -e -F -l -n -s -t -x -y").operands, " "))
	}
}
