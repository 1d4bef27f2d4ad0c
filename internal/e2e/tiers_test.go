package e2e

import (
	"fmt"
	"strings"
	"syscall"
	"testing"

	"github.com/overstory-go/overstory/internal/testkit"
	"github.com/overstory-go/overstory/internal/testkit/model"
)

const menuBranch = "overstory/cook/t-1"

func menuOf(dish string) string {
	return "Monday soup and bread\nTuesday " + dish + "\nWednesday stew\n"
}

// clashing returns a world in which Claude Code has put chips on the menu and
// waits to land, while the person has put fish in the same place.
func clashing(t *testing.T, scripts map[string]model.Script) (*world, *model.Server) {
	t.Helper()
	scripts["cook"] = model.Steps(model.Bash("printf '"+menuOf("chips")+"' > menu"), finish("Chips"))
	w, server := newModelWorld(t, model.Team(scripts), "test -f menu", "claude")
	w.Write("menu", menuOf("rice"))
	w.Commit("Menu")
	w.Run("sling", w.Task("Serve chips"), "--name", "cook", "--files", "menu")
	w.Await("cook", "completed")
	w.Write("menu", menuOf("fish"))
	w.Commit("Serve fish\n\nThe boat comes in on Tuesdays.")
	return w, server
}

func rewriteMenu(content string, then ...model.Step) model.Script {
	return model.Steps(append([]model.Step{model.Read("menu"), model.Write("menu", content)}, then...)...)
}

// landing is what merge --branch --json prints.
type landing struct {
	Success bool
	Tier    string
	Entry   struct{ TaskID, BeadID string }
}

func TestClaudeResolvesAConflict(t *testing.T) {
	t.Parallel()
	w, server := clashing(t, map[string]model.Script{
		"merger": rewriteMenu(menuOf("fish and chips"), model.Bash("echo x > other"), model.Bash("git show :1:menu"), finish("Both")),
	})
	contains(t, w.Run("merge", "--dry-run"), "ai-resolve")
	got := ask[landing](w, "merge", "--branch", menuBranch)
	equal(t, fmt.Sprint(got), "{true ai-resolve {t-1 t-1}}")
	equal(t, w.Read("menu"), menuOf("fish and chips"))
	for _, text := range []string{"Serve chips", "The boat comes in on Tuesdays.", "-Tuesday rice"} {
		if !strings.Contains(server.Requests("merger-1")[0].System, text) {
			t.Errorf("the merger was never told %q", text)
		}
	}
	if mail := w.Run("mail", "list"); strings.Contains(mail, "merger-1") {
		t.Errorf("the merger was reported as a worker:\n%s", mail)
	}
	testkit.Eventually(t, "no process is left", func() bool { return len(w.Processes()) == 0 })
}

func TestClaudeRedoesWhatItCouldNotResolve(t *testing.T) {
	t.Parallel()
	w, _ := clashing(t, map[string]model.Script{
		"merger": model.Steps(model.Bash("overstory task close t-1 --fail 'They contradict'")),
		"redo-1": rewriteMenu(menuOf("fish with chips")),
	})
	w.Run("config", "set", "merge.reimagineEnabled", "true")
	equal(t, ask[landing](w, "merge", "--branch", menuBranch).Tier, "reimagine")
	equal(t, w.Read("menu"), menuOf("fish with chips"))
	contains(t, w.Run("task", "show", "t-1", "--json"), `"landed":true`)
}

func TestClaudesBadResolutionsLandNothingAndLoseNothing(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		name, limit, why string
		script           model.Script
	}{
		{"prose", "5m", "menu", rewriteMenu("I have resolved the conflict by keeping both sides.\n")},
		{"an empty file", "5m", "empty", rewriteMenu("")},
		{"markers", "5m", "marker", rewriteMenu(menuOf("\n<<<<<<< HEAD\nfish\n=======\nchips\n>>>>>>> cook"))},
		{"a 400", "5m", "failed: API Error: 400", func(model.Conversation) model.Step { return model.Fail(400) }},
		{"a hang", "3s", "did not finish in 3s", model.Steps(model.Hang())},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			w, _ := clashing(t, map[string]model.Script{"merger": c.script, "redo-1": c.script})
			w.Run("config", "set", "merge.reimagineEnabled", "true")
			w.Run("config", "set", "merge.resolveTimeout", c.limit)
			w.Run("config", "set", "merge.reimagineTimeout", c.limit)
			before := w.Git("rev-parse", "main", menuBranch)

			o := w.Refused("ai-resolve was rejected: ", "merge", "--all")
			_, reasons, _ := strings.Cut(o.Out, "ai-resolve was rejected: ")
			third, fourth, _ := strings.Cut(reasons, "reimagine was rejected: ")
			contains(t, third, c.why)
			contains(t, fourth, c.why)
			equal(t, w.Git("rev-parse", "main", menuBranch), before)
			equal(t, w.Read("menu"), menuOf("fish"))
			contains(t, w.Run("task", "show", "t-1", "--json"), `"status":"in_progress"`)
			contains(t, w.Run("mail", "list", "--to", "cook"), "Merge failed")
		})
	}
}

func TestAResolverWaitsForItsProvider(t *testing.T) {
	t.Parallel()
	resolve := rewriteMenu(menuOf("fish and chips"))
	w, _ := clashing(t, map[string]model.Script{"merger": func(c model.Conversation) model.Step {
		if !c.Heard("Carry on where you were") {
			return model.Fail(429)
		}
		return resolve(c)
	}})
	w.Run("config", "set", "watchdog.backoff", "2s")
	o := w.Try("merge", "--all")
	contains(t, o.String(), "merger-1 waits for its provider", "(ai-resolve)")
	equal(t, w.Read("menu"), menuOf("fish and chips"))
}

func TestAResolverEndsWithTheMergeThatStartedIt(t *testing.T) {
	t.Parallel()
	w, server := clashing(t, map[string]model.Script{
		"merger-1":   model.Steps(model.Hang()),
		"merger-1-2": model.Steps(model.Hang()),
		"merger":     rewriteMenu(menuOf("fish and chips")),
	})
	merging := w.Start("merge", "--all")
	server.Await("Begin.", "merger-1")
	merging.Signal(syscall.SIGKILL)
	merging.Finish()
	w.Await("merger-1", "exited") // the loop has ended it
	testkit.Eventually(t, "its entry is queued again", func() bool {
		return ask[[]struct{ Status string }](w, "merge", "--dry-run")[0].Status == "pending"
	})

	merging = w.Start("merge", "--all")
	server.Await("Begin.", "merger-1-2")
	testkit.Must(t, syscall.Kill(w.Agent("merger-1-2").PID, syscall.SIGKILL))
	contains(t, merging.Finish().String(), "resolving t-1: conflict in menu", "ai-resolve was rejected: merger-1-2 dead")

	contains(t, w.Run("merge", "--branch", menuBranch), "(ai-resolve)")
}

func TestWithoutAnAgentCLIAConflictIsOnlyReported(t *testing.T) {
	t.Parallel()
	w, server := clashing(t, map[string]model.Script{})
	w.Run("config", "set", "runtime.claude.path", "/nowhere/claude")
	w.Refused("conflicts with main in menu\n", "merge", "--all")
	equal(t, len(server.Requests("merger-1")), 0)
}

func TestARunWithNoSlotToSpareResolvesItsConflict(t *testing.T) {
	t.Parallel()
	started := make(chan struct{})
	w, server := newModelWorld(t, model.Team(map[string]model.Script{
		"builder": model.Steps(model.Bash("printf '"+menuOf("chips")+"' > menu"), finish("Chips").After(started)),
		"merger":  rewriteMenu(menuOf("fish and chips")),
	}), "test -f menu", "claude")
	w.Run("config", "set", "agents.maxConcurrent", "1")
	w.Write("menu", menuOf("rice"))
	w.Write("plan.md", "- [ ] Serve chips\n")
	w.Commit("Menu")
	run := w.Start("run", "plan.md")
	server.Await("Begin.", "builder-2")
	w.Write("menu", menuOf("fish"))
	w.Commit("Serve fish")
	close(started)

	contains(t, run.Finish().String(), "merging ", "conflict in menu", "by ai-resolve", "1 of 1 task landed")
	equal(t, w.Read("menu"), menuOf("fish and chips"))
	testkit.Eventually(t, "no process is left", func() bool { return len(w.Processes()) == 0 })
}
