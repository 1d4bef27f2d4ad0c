package e2e

import (
	"strings"
	"testing"

	"github.com/overstory-go/overstory/internal/sys/proc"
	"github.com/overstory-go/overstory/internal/testkit"
	"github.com/overstory-go/overstory/internal/testkit/model"
)

func TestTheTeamComesBackAfterItsTmuxServerDies(t *testing.T) {
	t.Parallel()
	w, server := newModelWorld(t, model.Team(map[string]model.Script{
		"b1": model.Steps(model.Write("a", "committed\n"), model.Bash("git add a && git commit -qm A && echo edit > b"),
			model.Bash(`overstory mail send --to orchestrator --type question --subject "Which name?" --body "For b"`)).
			On("Call it b", finish("B")),
	}), "true", "claude")
	w.Run("coordinator", "start")
	w.Run("sling", w.Task("Write"), "--name", "b1", "--parent", "coordinator")
	w.Sling("failed", "exit 1")
	question := w.AwaitLetters(1, "--type", "question")[0]
	w.Await("b1", "idle")
	w.Await("coordinator", "idle")

	w.Tmux("kill-server")
	w.Await("b1", "zombie")
	w.Await("coordinator", "zombie")
	w.Run("mail", "reply", question.ID, "--body", "Call it b")
	contains(t, w.Run("resume", "--all", "--json"), `"resumed":["b1","coordinator"]`)

	server.Await("Files changed: a, b", "b1")
	server.Await("From: b1 (worker_done)", "coordinator")
	equal(t, server.Heard("has stopped before finishing", "coordinator"), false)
	w.Run("merge", "--all")
	equal(t, w.Read("a")+w.Read("b"), "committed\nedit\n")

	w.Run("coordinator", "stop")
	contains(t, w.Run("coordinator", "status", "--json"), `"running":false`)
	contains(t, w.Run("coordinator", "start", "The next goal"), "Resumed")
	server.Await("The next goal", "coordinator")
	requests := server.Requests("coordinator")
	equal(t, requests[len(requests)-1].Heard("From: b1 (worker_done)"), true)
}

func TestLongInstructionsArriveByteForByte(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.Run("init", "--gate", "true")
	text := strings.Repeat("\"double\" 'single' $HOME `id` #{pane} \\n; \n", 2500)
	w.Write("text", text)
	w.Run("spec", "write", "t-1", "--body-file", "text")
	w.Sling("b1", "cp .overstory/specs/t-1.md spec; cat > inline <<'END'\n"+text+"END", "--files", "spec,inline")
	w.Await("b1", "completed")
	w.Run("merge", "--all")
	equal(t, w.Read("spec") == text && w.Read("inline") == text, true)
}

func TestAnAgentNeverInheritsAnothersIdentity(t *testing.T) {
	t.Parallel()
	w, sup := newTeam(t)
	for _, name := range []string{"OVERSTORY_AGENT_NAME", "OVERSTORY_CAPABILITY", "OVERSTORY_TASK_ID"} {
		w.Tmux("set-environment", "-g", name, "stale")
	}
	sup.Env = sup.Env.With("OVERSTORY_CAPABILITY=supervisor", "OVERSTORY_TASK_ID=t-1")
	sup.Sling("s1", `overstory mail send --to orchestrator --subject Me --body "$OVERSTORY_AGENT_NAME $OVERSTORY_CAPABILITY $OVERSTORY_TASK_ID"`, "--capability", "scout")
	m := w.AwaitLetters(1, "--to", "orchestrator")[0]
	equal(t, m.From+": "+m.Body, "s1: s1 scout t-2")
}

func TestAClearedAgentIsToldItsProgressAndItsFiles(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.Run("init", "--gate", "true")
	w.Sling("b1", "exec sleep 600")
	hook := func(event, input string) string {
		out, err := proc.Cmd{Args: []string{"overstory", "hook", event}, Dir: w.Dir, Env: w.As("b1").Env, Stdin: strings.NewReader(input)}.Output(t.Context())
		testkit.Must(t, err)
		return string(out)
	}
	w.At(w.Agent("b1").WorktreePath).Write("fence.txt", "white\n")
	hook("stop", `{"last_assistant_message": "One fence is painted."}`)
	contains(t, hook("session-start", `{"source": "clear"}`), "Progress: One fence is painted.", "Files changed: fence.txt")
}

func TestACheckpointCarriesAnAgentOverACompaction(t *testing.T) {
	t.Parallel()
	w, server := newModelWorld(t, model.Steps(model.Bash(`overstory checkpoint save --pending "Paint the $((6*7)) fences"`)), "true", "claude")
	w.Run("coordinator", "start")
	w.Await("coordinator", "idle")
	before := w.Read(".overstory/agents/coordinator/checkpoint.json")
	terminal := w.Pane("coordinator")
	terminal.Press("/compact")
	terminal.Await("/compact")
	terminal.Press("Enter")
	terminal.Await("Compacted")
	equal(t, w.Read(".overstory/agents/coordinator/checkpoint.json") == before, false)
	w.Run("nudge", "coordinator")
	server.Await("Still to do: Paint the 42 fences")
}
