package runtime

import (
	"bytes"
	"cmp"
	"context"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/sys/git"
	"github.com/overstory-go/overstory/internal/sys/proc"
)

// program is what every CLI has: a binary to find, ask and start.
type program struct {
	traits   Traits
	binary   string
	pkg      string // its name on npm
	settings Settings
}

func (p program) Traits() Traits { return p.traits }

// locate returns the binary. It searches env's PATH, which need not be ours.
func (p program) locate(root string, env proc.Env) (string, error) {
	name := cmp.Or(p.settings.Path, p.binary)
	if rest, ok := strings.CutPrefix(name, "~/"); ok {
		name = filepath.Join(env.Get("HOME"), rest)
	}
	wanted := name
	if strings.Contains(name, "/") && !filepath.IsAbs(name) {
		wanted = filepath.Join(root, name)
	}
	if path, found := env.LookPath(wanted); found {
		return path, nil
	}
	missing := fault.New(fault.Unavailable, "%s is not installed", name)
	if p.pkg == "" || p.settings.Path != "" {
		return "", missing.Hint("install it, or correct runtime.%s in the configuration", p.traits.Name)
	}
	return "", missing.Hint("install it with: npm install -g %s", p.pkg)
}

// command returns the CLI with args, cut off from the session that calls us.
func (p program) command(root string, env proc.Env, args ...string) (proc.Cmd, error) {
	path, err := p.locate(root, env)
	return proc.Cmd{Args: append([]string{path}, args...), Dir: root, Env: env.Without(sessionVariables()...)}, err
}

// launch returns the command for a pane: flags, the project's own, then last.
func (p program) launch(spec Spec, flags []string, last ...string) (proc.Cmd, error) {
	cmd, err := p.command(spec.Root, spec.Env, slices.Concat(flags, p.settings.Args, last)...)
	cmd.Dir, cmd.Env = spec.Dir, cmd.Env.With(exeVariable+"="+spec.Exe)
	return cmd, err
}

// exeVariable holds Spec.Exe in an agent's environment.
const exeVariable = "OVERSTORY_EXE"

// readInstructions is for a CLI that takes them as an argument.
func readInstructions(spec Spec) (string, error) {
	const longestArgument = 120 << 10 // Linux allows 128 KiB
	if spec.Instructions == "" {
		return "", nil
	}
	text, err := os.ReadFile(spec.Instructions)
	if len(text) > longestArgument {
		return "", fault.New(fault.Limit, "%s is over %d KiB, more than a command line holds", spec.Instructions, longestArgument>>10).
			Hint("move some of it to a file that the agent is told to read")
	}
	return string(text), err
}

// queryTimeout is how long a CLI may take over a question that involves no model.
const queryTimeout = time.Minute

// query runs a command of the CLI that answers and exits.
func (p program) query(ctx context.Context, root string, env proc.Env, args ...string) ([]byte, error) {
	cmd, err := p.command(root, env, args...)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	var out bytes.Buffer
	cmd.Stdout, cmd.Stderr = &out, &out // Pi answers on stderr
	if err := cmd.Run(ctx); err != nil {
		return out.Bytes(), fault.New(fault.Unavailable, "%w: %.300s", err, strings.Join(strings.Fields(out.String()), " "))
	}
	return out.Bytes(), nil
}

func (p program) Version(ctx context.Context, env proc.Env) (string, error) {
	out, err := p.query(ctx, "", env, "--version")
	if err != nil {
		return "", err
	}
	version := regexp.MustCompile(`\d+\.\d+\.\d+\S*`).Find(out)
	if version == nil {
		return "", fault.New(fault.Failed, "%s --version printed no version", p.traits.Name)
	}
	return string(version), nil
}

func (p program) untrusted(root string) error {
	return fault.New(CodeUntrusted, "%s does not trust %s yet", p.traits.Name, root).
		Hint("if you do, run: overstory init --trust")
}

// sessionVariables are what a CLI sets for the commands that it runs. An agent
// that inherited them would take itself for a part of its caller's session.
func sessionVariables() []string {
	return []string{
		"AI_AGENT", "CLAUDECODE", "CLAUDE_PID", "CLAUDE_EFFORT", "CLAUDE_ENV_FILE", "CLAUDE_PROJECT_DIR",
		"CLAUDE_JOB_DIR", "CLAUDE_PLUGIN_*", "CLAUDE_CODE_CHILD_*", "CLAUDE_CODE_ENTRYPOINT", "CLAUDE_CODE_EXECPATH",
		"CLAUDE_CODE_MESSAGING_*", "CLAUDE_CODE_SESSION_*", "CLAUDE_CODE_SSE_PORT",
		"CLAUDE_CODE_STARTER_*", "CLAUDE_CODE_PERSONS_*",
		"CODEX_THREAD_ID", "CODEX_SESSION_ID", "CODEX_TOOL_CALL_ID", "CODEX_CI", "CODEX_SANDBOX*",
		"PI_CODING_AGENT", "PI_SESSION_ID", "PI_SESSION_FILE", "PI_PROVIDER", "PI_MODEL", "PI_REASONING_LEVEL",
		"OPENCODE", "OPENCODE_PID", "GEMINI_CLI",
	}
}

// trustRoot returns the folder whose trust covers the worktrees of root: the
// repository's main checkout, even when root is a linked one.
func trustRoot(root string) string {
	if checkout, err := git.Find(root); err == nil && filepath.Base(checkout.CommonDir) == ".git" {
		root = filepath.Dir(checkout.CommonDir)
	}
	if resolved, err := filepath.EvalSymlinks(root); err == nil {
		return resolved
	}
	return root
}

// flag returns name and value, or nothing if there is no value.
func flag(name, value string) []string {
	if value == "" {
		return nil
	}
	return []string{name, value}
}

// tokens returns a context size as a flag's value, raised to least, or "" for none.
func tokens(size, least int) string {
	if size == 0 {
		return ""
	}
	return strconv.Itoa(max(size, least))
}
