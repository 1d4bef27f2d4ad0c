package service_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/exec/runtime"
	"github.com/overstory-go/overstory/internal/service/tasks"
	"github.com/overstory-go/overstory/internal/testkit"
	"github.com/overstory-go/overstory/internal/testkit/rig"
	"github.com/overstory-go/overstory/sling"
)

// overlay returns the assignment that an agent was last given.
func overlay(r *rig.Rig, a rig.Agent) string {
	return string(rig.Must(os.ReadFile(r.Layout.Overlay(a.Name))))
}

func lacks(t testing.TB, text string, unwanted ...string) {
	t.Helper()
	for _, part := range unwanted {
		if strings.Contains(text, part) {
			t.Fatalf("do not want %q in:\n%s", part, text)
		}
	}
}

// told returns all that the agent that was launched last is told on every turn.
func told(r *rig.Rig) string {
	launches := r.Site.Launches()
	last := launches[len(launches)-1]
	return last.Instructions + overlay(r, r.Agent(last.Agent.Name))
}

func closeWith(r *rig.Rig, a rig.Agent, file, summary string) {
	a.Commit(file, summary)
	testkit.Must(r.T, a.Close(tasks.Closing{Reason: summary}))
	a.EndTurn()
	r.Settle()
}

func TestAnAgentIsToldWhatItBuildsOnAndWhoIsBesideIt(t *testing.T) {
	r := beginRun(t, "- [ ] 1. Store\n  files: store, bad\n- [ ] 2. Parse\n  files: parse\n- [ ] 3. Serve\n  files: serve\n  after: 1, 2\n")
	storer, parser := r.Holder("t-2"), r.Holder("t-3")
	contains(t, overlay(r.Rig, storer), "## Beside you", "t-3, Parse (parse)")
	contains(t, overlay(r.Rig, parser), "t-2, Store (store, bad)")
	lacks(t, overlay(r.Rig, storer), "Serve", "builds on")

	closeWith(r.Rig, storer, "bad", "Keys are UUIDs.")
	returned := storer.BeginTurn()
	contains(t, returned, "Merge failed")
	lacks(t, returned, "mail reply")
	storer.Tree().Git("rm", "-q", "bad")
	closeWith(r.Rig, storer, "store", "Mended the test.")
	closeWith(r.Rig, parser, "parse", "Dates are in UTC. "+longText)

	got := overlay(r.Rig, r.Holder("t-4"))
	contains(t, got, fmt.Sprintf("t-2, Store (commit %.7s)", r.Card("t-2").Lane.LandedSHA), "Keys are UUIDs.", "Later: Mended the test.")
	contains(t, got, "Dates are in UTC.", "`overstory task show t-3`")
	lacks(t, got, "Beside you")
	equal(t, len(got) < 3000, true)
}

func TestInABareChecklistAnAgentIsToldOfTheTaskBeforeIts(t *testing.T) {
	r := beginRun(t, "- [ ] Store\n- [ ] Serve\n")
	lacks(t, told(r.Rig), "Beside you")
	closeWith(r.Rig, r.Holder("t-2"), "store", "Keys are UUIDs.")
	contains(t, told(r.Rig), "Title: Serve", "Keys are UUIDs.")
}

func TestPromptsAndDenialsHaveTheRealValues(t *testing.T) {
	t.Parallel()
	r, sup := newTeam(t)
	placeholder := regexp.MustCompile(`PARENT|TARGET|close ID|\{\{|\{task|\{parent`)
	for _, role := range []string{agents.Builder, "scout", "reviewer", "merger"} {
		task := r.Task("Work of a " + role)
		a := sup.Sling(sling.Request{Name: role, Role: role, Task: task})
		said := told(r)
		contains(t, said, "task close "+task, "--to sup ")
		for command, want := range map[string]string{"git push": "task close " + task, "sudo true": "--to sup "} {
			denial := a.Hook(runtime.Event{Kind: runtime.PreToolUse, Dir: a.Record().Worktree, Tool: runtime.Tool{Name: "Bash", Command: command}}).Reason
			contains(t, denial, want)
			said += denial
		}
		equal(t, placeholder.FindString(said), "")
	}
}

func TestEachAgentIsToldOneWayToFinish(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	for _, role := range []string{agents.Planner, agents.Subagent} {
		r.Sling(sling.Request{Name: role, Role: role, Task: r.Task("Work of a " + role)})
		lacks(t, told(r), "task close")
	}
	for _, role := range []string{"merger", agents.Builder} {
		r.Sling(sling.Request{Name: role, Role: role, Task: r.Task("Work of a " + role), Dir: r.Dir, MergeMark: "MARK=" + role})
		contains(t, told(r), "takes the files as you leave them")
		lacks(t, told(r), "task close", "mail send")
	}
}

func TestAnAssignmentHasItsSpecAndOnlyTheSharedFilesThatAreThere(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	for _, file := range []string{"go.mod", "web/package.json", "other/Cargo.toml"} {
		r.Write(file, "")
	}
	r.Commit("Manifests")
	spec := filepath.Join(t.TempDir(), "spec.md")
	testkit.Must(t, os.WriteFile(spec, []byte("Paint it green. "+longText), 0o600))
	r.Sling(sling.Request{Name: "b", Task: r.Task("Paint"), Files: []string{"web/src/**"}, Spec: spec})
	contains(t, told(r), "like every agent, go.mod, web/package.json.", "Paint it green.", "more bytes are left out. Read them in /")
}

func TestAGatesOutputNamesFilesAsItsAgentHasThem(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Register("- [ ] Think\n", board.RunSettings{Gate: []string{`test ! -e bad || { echo "at $PWD/bad:1"; false; }`}})
	r.Settle()
	a := r.Holder("t-2")
	closeWith(r, a, "bad", "Done")
	equal(t, strings.Count(a.BeginTurn(), "\nat bad:1\n"), 1)
}
