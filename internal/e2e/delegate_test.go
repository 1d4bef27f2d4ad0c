package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/overstory-go/overstory/internal/sys/proc"
	"github.com/overstory-go/overstory/internal/testkit"
	"github.com/overstory-go/overstory/internal/testkit/model"
)

// ownHook is a hook call of a session whose CLI is this test, as it is for Tools.
func (w *world) ownHook(event, session, prompt string) string {
	w.T.Helper()
	return w.ownHookWith(event, fmt.Sprintf(`{"session_id": %q, "prompt": %q}`, session, prompt))
}

func (w *world) ownHookWith(event, input string) string {
	w.T.Helper()
	out, err := proc.Cmd{Args: []string{programPath(w.T), "hook", event}, Dir: w.Dir, Env: w.Env, Stdin: strings.NewReader(input)}.Output(w.T.Context())
	testkit.Must(w.T, err)
	return string(out)
}

// awaitKnown waits until text is in an agent's conversation or its instructions. One that reads in
// another's checkout has its assignment in those.
func awaitKnown(t *testing.T, server *model.Server, agent, text string) {
	t.Helper()
	testkit.Eventually(t, agent+" knows "+text, func() bool { return knows(server, agent, text) })
}

func TestANoticeReachesOnlyTheSessionThatAskedAndOnlyOnce(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.Run("init", "--gate", "true")
	w.ownHook("session-start", "s1", "")
	c := w.Tools()
	c.Call("sling", args{"task": w.Task("Write a"), "name": "b1", "run": "overstory mail wait > a"})
	c.Kill()
	w.ownHook("session-end", "s1", "")
	w.Run("mail", "send", "--to", "b1", "--subject", "Go", "--body", "now")
	w.Await("b1", "completed")

	equal(t, w.ownHook("stop", "s2", ""), "")
	contains(t, w.ownHook("stop", "s1", ""), `"decision":"block"`, "Write a")
	equal(t, w.ownHook("stop", "s1", ""), "")
}

func TestDelegatedTasks(t *testing.T) {
	t.Parallel()
	release := make(chan struct{})
	w, server := newModelWorld(t, model.Team(map[string]model.Script{
		"explore-1": model.Steps(model.Bash("echo hi"), model.Read("README.md"), model.Say("It is in README.md")),
		"builder":   model.Steps(model.Write("a.txt", "a\n"), finish("Wrote a")),
		"subagent":  model.Steps(model.Say("Looks fine").After(release)),
	}), "true", "claude")
	w.Write("plan.md", "## TODOs\n- [ ] 1. Write a\n")
	w.Run("boulder", "start", "plan.md", "--session", "s1")
	c := w.Tools()
	c.Refused("task", args{"prompt": "Judge", "subagent_type": "momus"}, "has not asked for a planning session")
	w.ownHook("user-prompt-submit", "s1", "ulw-plan this")
	c.Refused("task", args{"prompt": "Judge", "subagent_type": "momus"}, "has no plan")
	c.Refused("task", args{"prompt": "Look", "category": "quick", "subagent_type": "explore"}, "exactly one")

	c.Call("task", args{"prompt": "Where is the title?", "subagent_type": "explore", "load_skills": []string{"init-deep"}},
		`"status":"completed","output":"It is in README.md"`)
	for _, text := range []string{"Where is the title?", "does not have the tool Bash", "# A project", "AGENTS.md"} {
		awaitKnown(t, server, "explore-1", text)
	}
	equal(t, c.Call("mail_check", nil), "[]") // the answer is not repeated as a notice
	testkit.Eventually(t, "its worktree is gone", func() bool { return !strings.Contains(w.Git("worktree", "list"), "explore-1") })

	branch := field(t, c.Call("task", args{"prompt": "Write a", "category": "quick"}, `"output":"Wrote a"`), "branch")
	contains(t, w.Run("boulder", "status"), "task 1    completed, claude:")
	c.Call("merge", args{"branches": []string{branch}}, `"outcome":"landed"`)
	c.Call("mail_check", nil)

	c.Call("task", args{"category": "review", "run_in_background": true, "tasks": []args{
		{"prompt": "Review", "name": "kept"}, {"prompt": "Review", "name": "dropped"},
	}}, `"name":"kept","status":"running"`)
	c.Call("task_output", args{"name": "kept", "block": false, "mode": "status"}, `"status":"running"}`)
	c.Call("task_cancel", args{"name": "dropped"}, `"status":"cancelled"`)
	c.Refused("task_send", args{"to": "dropped", "message": "Hello?"}, "is cancelled")

	// The notice outlives the server that started the task, and comes once.
	c.Kill()
	close(release)
	c = w.Tools()
	c.Call("task_output", args{"name": "kept", "mode": "status"}, `"status":"completed"`)
	equal(t, strings.Count(c.Call("mail_check", nil), "Looks fine"), 1)
	equal(t, c.Call("mail_check", nil), "[]")
}

func TestWhichCuratedAgentsMayBeAsked(t *testing.T) {
	t.Parallel()
	w, server := newModelWorld(t, model.Steps(model.Say("Answered")), "true", "claude")
	w.Write(".omo/omo.jsonc", `{"agents": {"explore": {"disable": true}}}`)
	c := w.Tools()
	c.Refused("task", args{"prompt": "Look", "subagent_type": "explore", "model": "claude-haiku-4-5"}, `"code":"not_found"`)
	c.Call("task", args{"prompt": "Look it up", "subagent_type": "librarian"}, `"output":"Answered"`)
	awaitKnown(t, server, "librarian-1", "Quote what you rely on")

	metis := args{"prompt": "Find the gaps", "subagent_type": "metis"}
	c.Refused("task", metis, "has not asked for a planning session")
	w.ownHook("user-prompt-submit", "s1", "ulw-plan this")
	c.Refused("task", metis, "has no plan")
	w.ownHookWith("post-tool-use", fmt.Sprintf(`{"session_id": "s1", "tool_name": "Write", "tool_input": {"file_path": %q}}`, w.Dir+"/.omo/plans/a.md"))
	c.Call("task", metis, `"output":"Answered"`)
	w.ownHook("user-prompt-submit", "s1", "/start-work")
	c.Refused("task", metis, "work on the plan has begun")
}

func TestARunningTaskTakesAMessage(t *testing.T) {
	t.Parallel()
	release := make(chan struct{})
	w, server := newModelWorld(t, model.Steps(model.Say("Looks fine").After(release)).On("the tests too", model.Say("So do the tests")), "true", "claude")
	c := w.Tools()
	c.Call("task", args{"prompt": "Review the parser", "category": "review", "name": "ada", "run_in_background": true})
	awaitKnown(t, server, "ada-1", "Review the parser")
	c.Call("task_send", args{"to": "ada", "message": "Read the tests too"})
	close(release)
	c.Call("task_output", args{"name": "ada"}, `"status":"completed","output":"So do the tests"`)
}

func TestDelegatedTasksTakeTurnsUnderTheirLimit(t *testing.T) {
	t.Parallel()
	release := make(chan struct{})
	w, _ := newModelWorld(t, model.Steps(model.Say("Looks fine").After(release)), "true", "claude")
	w.Write(".omo/omo.jsonc", `{"task": {"default_concurrency": 1}}`)
	c := w.Tools()
	batch := []args{{"prompt": "Review"}, {"prompt": "Review"}}
	started := c.Call("task", args{"category": "review", "run_in_background": true, "tasks": batch}, "task.default_concurrency in omo.jsonc allows 1")
	equal(t, strings.Count(started, `"status":"running"`), 1)

	close(release)
	equal(t, strings.Count(c.Call("task", args{"category": "review", "tasks": batch}), `"status":"completed"`), 2)
}

func TestTeamToolsAreOnlyForTheLead(t *testing.T) {
	t.Parallel()
	w, _ := newModelWorld(t, model.Steps(model.Say("Ready")), "true", "claude")
	lead, spec := w.Tools(), args{"inline_spec": args{"members": []args{{"name": "ada", "category": "quick", "prompt": "Build"}}}}
	team := field(t, lead.Call("team_create", spec), "team_run_id")
	create := args{"team_run_id": team, "subject": "Parse", "description": "d"}
	task := field(t, lead.Call("task_create", create), "task_id")

	ada := w.As("ada-2").Tools()
	offered := ada.Names()
	for name, in := range map[string]args{
		"team_create": spec,
		"team_delete": {"team_run_id": team, "force": true},
		"task_create": create,
		"task_list":   {"team_run_id": team},
		"task_get":    {"team_run_id": team, "task_id": task},
		"task_update": {"team_run_id": team, "task_id": task, "status": "completed"},
	} {
		ada.Refused(name, in, `"code":"forbidden"`)
		if slices.Contains(offered, name) {
			t.Errorf("a member is offered %s", name)
		}
	}
}

func TestATeamSendSurvivesAKilledServerAndArrivesOnce(t *testing.T) {
	t.Parallel()
	release := make(chan struct{})
	w, server := newModelWorld(t, model.Team(map[string]model.Script{
		"ada-2": model.Steps(model.Say("Ready").After(release)).On("the parser", model.Say("On it")),
		"bob-3": model.Steps(model.Say("Ready")).On("Yours: Print", model.Say("Printed")),
	}), "true", "claude")
	w.Write(".omo/omo.jsonc", `{"teams": {"pair": {"members": [
		{"name": "ada", "kind": "category", "category": "quick", "prompt": "Build"},
		{"name": "bob", "kind": "category", "category": "review", "prompt": "Check"}]}}}`)
	c := w.Tools()
	c.Refused("team_create", args{"inline_spec": args{"members": []args{{"name": "e", "subagent_type": "explore"}}}}, "cannot join a team")
	team := field(t, c.Call("team_create", args{"team_name": "pair"}), "team_run_id")
	server.Await("Build", "ada-2")

	// The model's answer is held back, so ada cannot have taken it yet.
	c.Call("task_send", args{"to": "ada", "team_run_id": team, "message": "Take the parser"})
	c.Kill()
	c = w.Tools()
	c.Refused("team_delete", args{"team_run_id": team}, "still at work")
	equal(t, server.Heard("Take the parser"), false)
	close(release)
	testkit.Eventually(t, "ada has answered", func() bool { return strings.Contains(c.Call("mail_list", args{"from": "ada-2"}), "On it") })

	parse := field(t, c.Call("task_create", args{"team_run_id": team, "subject": "Parse", "description": "d"}), "task_id")
	show := field(t, c.Call("task_create", args{"team_run_id": team, "subject": "Print", "description": "d", "blocked_by": []string{parse}}), "task_id")
	claim := args{"team_run_id": team, "task_id": show, "status": "claimed", "owner": "bob"}
	c.Refused("task_update", claim, "waits for "+parse)
	c.Call("task_update", args{"team_run_id": team, "task_id": parse, "status": "completed"})
	c.Call("task_update", claim)
	server.Await("Yours: Print", "bob-3")
	claim["owner"] = "ada"
	c.Refused("task_update", claim, "belongs to bob")
	c.Call("task_get", args{"team_run_id": team, "task_id": show}, `"status":"claimed","owner":"bob"`)
	equal(t, strings.Count(c.Call("task_list", args{"team_run_id": team, "status": "completed"}), "task_id"), 1)

	c.Call("task_send", args{"to": "*", "team_run_id": team, "message": args{"type": "shutdown_request"}})
	server.Await("shutdown_request", "ada-2")
	ada := w.As("ada-2").Tools()
	ada.Refused("task_send", args{"to": "lead", "message": args{"type": "shutdown_response", "approve": false}}, "reason")
	ada.Call("task_send", args{"to": "lead", "message": args{"type": "shutdown_response", "approve": true}})
	w.Await("ada-2", "finished")
	c.Call("team_delete", args{"team_run_id": team, "force": true})
	equal(t, w.Run("task", "list", "--json"), "[]\n")

	requests := server.Requests("ada-2")
	deliveries := 0
	for _, text := range requests[len(requests)-1].Texts(model.User, model.Result) {
		if strings.Contains(text, "Take the parser") {
			deliveries++
		}
	}
	equal(t, deliveries, 1)
}
