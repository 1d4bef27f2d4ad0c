package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/overstory-go/overstory/internal/proc"
	"github.com/overstory-go/overstory/internal/testkit"
	"github.com/overstory-go/overstory/internal/testkit/mention"
)

// docs/commands.md holds the examples of help, so they are checked here too.
func TestTheManualNamesOnlyCommandsThatParse(t *testing.T) {
	total := 0
	for _, pattern := range []string{"../../*.md", "../../docs/*.md"} {
		pages, err := filepath.Glob(pattern)
		testkit.Must(t, err)
		for _, page := range pages {
			text, err := os.ReadFile(page)
			testkit.Must(t, err)
			commands, problems := mention.Check(t.Context(), string(text))
			for _, problem := range problems {
				t.Errorf("%s: %v", filepath.Base(page), problem)
			}
			total += commands
		}
	}
	if total < 100 {
		t.Errorf("found only %d commands", total)
	}
}

func TestHelpAndSuggestions(t *testing.T) {
	w := newWorld(t)
	contains(t, w.Run(), "Running a plan:\n  run ")
	equal(t, w.Run("--help"), w.Run())
	equal(t, w.Run("--help", "mail"), w.Run("mail"))
	contains(t, w.Run("--version"), "overstory ")
	equal(t, w.Run("help", "task", "close"), w.Run("task", "close", "t-1", "-h"))
	contains(t, w.Run("mail", "read", "--help"), "Usage: overstory mail read ID", "Examples:")
	contains(t, w.Try("stauts").Err, "did you mean: overstory status")
	contains(t, w.Try("help", "mail", "sned").Err, "did you mean: overstory mail send")
	contains(t, w.Try("deploy").Err, "see: overstory --help")
	equal(t, w.Try("deploy", "--help").Status, 2)
	w.Run("init")
	contains(t, w.Run("config", "get"), "parallel: 4")
}

func TestCompletionInEachShell(t *testing.T) {
	w := newWorld(t)
	w.Run("init")
	w.Run("sling", w.Task("Parse dates"), "--name", "parser", "--run", "true")
	for shell, script := range map[string]string{
		"bash": `eval "$(ov completion bash)"; read -ra COMP_WORDS <<<"$LINE"; COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); _overstory; echo "${COMPREPLY[@]}"`,
		"zsh":  `compdef() { :; }; _describe() { print -l -- $offers; }; eval "$(ov completion zsh)"; words=(${=LINE}); CURRENT=$#words; _overstory`,
		"fish": `ov completion fish | source; complete -C "$LINE"`,
	} {
		t.Run(shell, func(t *testing.T) {
			if _, err := exec.LookPath(shell); err != nil && os.Getenv("CI") == "" {
				t.Skip(err)
			}
			for line, want := range map[string]string{
				"ov insp": "inspect", "overstory inspect p": "parser", "ov task show t": "t-1",
				"ov mail send --to p": "parser", "ov logs --si": "--since", "ov merge --branch o": "overstory/parser/t-1",
			} {
				out, err := proc.Cmd{Args: []string{shell, "-c", script}, Dir: w.Dir, Env: w.Env.With("LINE=" + line)}.Output(t.Context())
				testkit.Must(t, err)
				contains(t, string(out), want)
			}
		})
	}
}
