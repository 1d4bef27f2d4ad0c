package runtime_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/overstory-go/overstory/internal/exec/runtime"
	"github.com/overstory-go/overstory/internal/testkit"
)

func TestNewRefuses(t *testing.T) {
	for _, c := range []struct {
		name    string
		command []string
		want    string
	}{
		{"clause", nil, "claude, codex, gemini, opencode, pi, senpi, shell"},
		{"mine", []string{"mine", "--go"}, "has no {prompt}"},
		{"claude", []string{"claude", "{prompt}"}, "is built in"},
	} {
		if _, err := runtime.New(c.name, runtime.Settings{Command: c.command}); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s %q: %v, want %q", c.name, c.command, err, c.want)
		}
	}
}

func TestShellRunsItsCommandInTheWorktree(t *testing.T) {
	repo := testkit.NewRepo(t)
	shell, err := runtime.New("shell", runtime.Settings{})
	testkit.Must(t, err)
	cmd, err := shell.Launch(runtime.Spec{Dir: repo.Dir, Command: `echo "$WORD" README.*`, Env: []string{"WORD=hello"}})
	testkit.Must(t, err)
	if out, err := cmd.Output(t.Context()); string(out) != "hello README.md\n" {
		t.Errorf("it printed %q, %v", out, err)
	}
	if _, err := shell.Launch(runtime.Spec{Dir: repo.Dir}); err == nil {
		t.Error("it launched without a command")
	}
}

func TestCommandFillsItsTemplate(t *testing.T) {
	dir := t.TempDir()
	instructions := strings.Repeat("It's \"$HOME\" {model}\n", 5000)
	spec := runtime.Spec{Dir: dir, Env: os.Environ(), Prompt: greeting, Instructions: filepath.Join(dir, "role.md")}
	testkit.Must(t, os.WriteFile(spec.Instructions, []byte(instructions), 0o644))
	mine, err := runtime.New("mine", runtime.Settings{Command: []string{"printf", "%s|", "-m", "{model}", "--also={model}", "{prompt}"}})
	testkit.Must(t, err)

	for model, want := range map[string]string{"": greeting, "big": "-m|big|--also=big|" + greeting} {
		spec.Model = model
		cmd, err := mine.Launch(spec)
		testkit.Must(t, err)
		out, err := cmd.Output(t.Context())
		if got := string(out); !strings.HasPrefix(got, want) || !strings.HasSuffix(got, instructions+"|") || !strings.Contains(got, "overstory mail check") {
			t.Errorf("with the model %q it got %.200q, %v", model, got, err)
		}
	}
}

// stillPane shows one screen.
type stillPane struct {
	screen, typed string
	attended      bool
}

func (p *stillPane) Screen(context.Context) (string, error) { return p.screen, nil }
func (p *stillPane) Attended(context.Context) (bool, error) { return p.attended, nil }
func (p *stillPane) Type(_ context.Context, line string, _ time.Duration) error {
	p.typed = line
	return nil
}

func TestCommandTypesOnlyAtAnEmptyPrompt(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		screen, ready   string
		attended, typed bool
	}{
		{screen: "Done.\n> \n\n\n", typed: true},
		{screen: "╭────╮\n│ ❯  │\n╰────╯\nmodel: big\n", typed: true},
		{screen: "Ask me anything\n", ready: "anything$", typed: true},
		{screen: "> \n", attended: true},
		{screen: "> \n> half a thought\n"},
		{screen: "Run it? (y/n)\n> \n"},
		{screen: "❯ 1. Approve\n  2. Refuse\n"},
		{screen: "me@host:~$ \n"},
	} {
		mine, err := runtime.New("mine", runtime.Settings{Command: []string{"mine", "{prompt}"}, Ready: c.ready})
		testkit.Must(t, err)
		pane := &stillPane{screen: c.screen, attended: c.attended}
		err = mine.Wake(t.Context(), runtime.Session{Pane: pane}, wakeLine)
		if strings.HasPrefix(pane.typed, wakeLine) != c.typed || (err == nil) != c.typed {
			t.Errorf("on %q it typed %q, %v", c.screen, pane.typed, err)
		}
	}
}
