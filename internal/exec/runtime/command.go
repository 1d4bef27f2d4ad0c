package runtime

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/sys/proc"
)

// command is any CLI that a template can start. It has no hooks, so nothing
// guards or meters it, it is woken by keys, and it fetches its own mail.
type command struct {
	program
	unmetered
	keyboard
	template []string // without the program
	yolo     []string // the flags that bypass its permissions
}

// preset is a command runtime that needs no configuration.
type preset struct {
	name, pkg, tested string
	template, yolo    []string
	ready             string
}

func (p preset) build(settings Settings) command {
	return command{
		program: program{
			traits: Traits{Name: p.name, Tested: p.tested, Model: true},
			binary: p.template[0], pkg: p.pkg, settings: settings,
		},
		keyboard: keyboard{cmp.Or(settings.Ready, p.ready, emptyPrompt)},
		template: p.template[1:], yolo: p.yolo,
	}
}

func newCommand(name string, settings Settings) (Runtime, error) {
	if name == "shell" || Kinds(name) != nil {
		return nil, fault.New(fault.Invalid, "%s is built in, and takes no runtime.%[1]s.command", name).
			Hint("use runtime.%s.path and runtime.%[1]s.args, or give your command another name", name)
	}
	if !strings.Contains(strings.Join(settings.Command[1:], " "), "{prompt}") {
		return nil, fault.New(fault.Invalid, "runtime.%s.command has no {prompt}, so its agents would get no task", name).
			Hint("put {prompt} where %s takes its first message", settings.Command[0])
	}
	if _, err := regexp.Compile(settings.Ready); err != nil {
		return nil, fault.New(fault.Invalid, "runtime.%s.ready is not a regular expression: %w", name, err)
	}
	return preset{name: name, template: settings.Command}.build(settings), nil
}

func (c command) Check(_ context.Context, root string, env proc.Env) error {
	_, err := c.locate(root, env)
	return err
}

func (c command) Version(ctx context.Context, env proc.Env) (string, error) {
	if c.traits.Tested == "" {
		return "", nil // an unknown program might take --version for a prompt
	}
	return c.program.Version(ctx, env)
}

// mailAdvice stands in for the hooks that would deliver mail.
const mailAdvice = "Read your mail with `overstory mail check`"

func (c command) Launch(spec Spec) (proc.Cmd, error) {
	prompt := spec.Prompt + "\n\n" + mailAdvice + " between steps, and before you finish."
	if !strings.Contains(strings.Join(c.template, " "), "{instructions}") {
		// Not their path: most CLIs ask before they read outside the worktree.
		instructions, err := readInstructions(spec)
		if err != nil {
			return proc.Cmd{}, err
		}
		prompt += "\n\n" + instructions
	}
	fill := strings.NewReplacer("{prompt}", prompt, "{instructions}", spec.Instructions, "{model}", spec.Model, "{dir}", spec.Dir)
	var args []string
	for i, word := range c.template {
		switch {
		case spec.Model != "" || !strings.Contains(word, "{model}"):
			args = append(args, fill.Replace(word))
		case !strings.HasPrefix(word, "-") && i > 0 && strings.HasPrefix(c.template[i-1], "-") && len(args) > 0:
			args = args[:len(args)-1] // the flag goes with its value
		}
	}
	if spec.Yolo {
		args = slices.Concat(c.yolo, args)
	}
	return c.launch(spec, args)
}
