package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/overstory-go/overstory/internal/sys/proc"
	"github.com/overstory-go/overstory/internal/testkit"
	"github.com/overstory-go/overstory/internal/testkit/agentcli"
	"github.com/overstory-go/overstory/internal/testkit/mention"
	"github.com/overstory-go/overstory/internal/testkit/model"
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

// A newcomer has run no init, and their Claude Code has never seen the repository.
func TestTheReadmesFirstRunWorksAsItIsWritten(t *testing.T) {
	t.Parallel()
	readme, err := os.ReadFile("../../README.md")
	testkit.Must(t, err)
	blocks := regexp.MustCompile("(?s)```markdown\n(.*?)```\\s*```sh\n(.*?)```").FindStringSubmatch(string(readme))
	if blocks == nil {
		t.Fatal("the README has no plan that is followed by commands")
	}
	write := func(file string) model.Script { return model.Steps(model.Write(file, "text\n"), finish("Write")) }
	server := model.Start(t, model.Team(map[string]model.Script{
		"builder-2": write("limit/bucket"), "builder-3": write("docs/limits"), "builder-4": write("server/http"),
	}))
	w := worldIn(t, agentcli.NewHome(t, server, "claude").Env)
	w.Write("Makefile", "test:\n\ttest ! -e server || test -e limit/bucket\n")
	w.Commit("Tests")
	w.Write("plan.md", blocks[1])

	win := w.openWindow(120, 60, "set -e\n"+blocks[2]+"true")
	win.shows("make test", "Trust it")
	win.press("y", "Enter")
	win.shows("3 of 3 tasks landed on main", "exit 0")
	equal(t, w.Git("ls-tree", "-r", "--name-only", "main"), "Makefile\nREADME.md\ndocs/limits\nlimit/bucket\nserver/http")
	equal(t, w.Read("plan.md"), strings.ReplaceAll(blocks[1], "[ ]", "[x]"))
}

func TestHelpAndSuggestions(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	contains(t, w.Run(), "Running a plan:\n  run ")
	equal(t, w.Run("--help"), w.Run())
	equal(t, w.Run("--help", "mail"), w.Run("mail"))
	contains(t, w.Run("--version"), "overstory ")
	equal(t, w.Run("help", "task", "close"), w.Run("task", "close", "t-1", "-h"))
	contains(t, w.Run("mail", "read", "--help"), "Usage: overstory mail read MESSAGE", "Examples:")
	contains(t, w.Try("stauts").Err, "did you mean: overstory status")
	contains(t, w.Try("help", "mail", "sned").Err, "did you mean: overstory mail send")
	contains(t, w.Try("deploy").Err, "see: overstory --help")
	equal(t, w.Try("deploy", "--help").Status, 2)
	w.Run("init")
	contains(t, w.Run("config", "get"), "parallel: 4")
}

func TestCompletionInEachShell(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.Run("init")
	w.Run("sling", w.Task("Parse dates"), "--name", "parser", "--run", "true")
	w.Write("todo.md", "- [x] 1. One\n- [x] 21. Two\n")
	w.Run("run", "todo.md", "--gate", "true")
	for shell, script := range map[string]string{
		"bash": `eval "$(ov completion bash)"; read -ra COMP_WORDS <<<"${LINE//:/ : }"; COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); _overstory; echo "${COMPREPLY[@]}"`,
		"zsh":  `compdef() { :; }; _describe() { print -rl -- $offers; }; eval "$(ov completion zsh)"; words=(${=LINE}); CURRENT=$#words; _overstory`,
		"fish": `ov completion fish | source; complete -C "$LINE"`,
	} {
		t.Run(shell, func(t *testing.T) {
			if _, err := exec.LookPath(shell); err != nil && os.Getenv("CI") == "" {
				t.Skip(err)
			}
			for line, want := range map[string]string{
				"ov insp": "inspect", "overstory inspect p": "parser", "ov task show t": "t-1",
				"ov mail send --to p": "parser", "ov logs --si": "--since", "ov merge --branch o": "overstory/parser/t-1",
				"ov diff t": "t-1", "ov revert pa": "parser",
				"ov retry to":       map[string]string{"bash": "todo.md:1 todo.md:21", "zsh": `todo.md\:21:t-4 Two`, "fish": "todo.md:21\tt-4 Two"}[shell],
				"ov skip todo.md:2": "21",
			} {
				out, err := proc.Cmd{Args: []string{shell, "-c", script}, Dir: w.Dir, Env: w.Env.With("LINE=" + line)}.Output(t.Context())
				testkit.Must(t, err)
				contains(t, string(out), want)
			}
		})
	}
}
