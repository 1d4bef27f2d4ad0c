package runtime_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/core/guard"
	"github.com/overstory-go/overstory/internal/exec/runtime"
	"github.com/overstory-go/overstory/internal/testkit"
	"github.com/overstory-go/overstory/internal/testkit/agentcli"
	"github.com/overstory-go/overstory/internal/testkit/model"
)

// eachCLI runs test for every CLI that has hooks.
func eachCLI(t *testing.T, test func(t *testing.T, name string)) {
	t.Parallel()
	for _, name := range []string{"claude", "codex", "pi"} {
		t.Run(name, func(t *testing.T) { test(t, name) })
	}
}

func TestCheckAndVersion(t *testing.T) {
	eachCLI(t, func(t *testing.T, name string) {
		a := newAgent(t, name, model.Steps())
		version, err := a.rt.Version(t.Context(), a.spec.Env)
		if err != nil || version != a.rt.Traits().Tested {
			t.Errorf("Version = %q, %v; want %q", version, err, a.rt.Traits().Tested)
		}
		err = a.rt.Check(t.Context(), a.spec.Root, a.spec.Env.With("PATH=/nowhere"))
		if err == nil || !strings.Contains(err.Error(), "npm install -g") {
			t.Errorf("without the CLI: %v", err)
		}
		asks := name != "pi" // it does only where the repository has settings for it
		if err := a.rt.Check(t.Context(), a.spec.Root, a.spec.Env); asks != (fault.CodeOf(err) == runtime.CodeUntrusted) {
			t.Errorf("before trust: %v", err)
		}
	})
}

func TestToolCallsPassTheGuard(t *testing.T) {
	eachCLI(t, func(t *testing.T, name string) {
		a := newSubscriber(t, name, model.Steps(
			model.Write("allowed.txt", "one\n"),
			model.Write("denied.txt", "two\n"),
			model.Bash("touch crashed.txt"),
			model.Bash("git add allowed.txt && git commit -m Allowed"),
			model.Bash(`echo state > "$(dirname "$OVERSTORY_EXE")/agents/b1/note"; exit 3`),
			model.Say("All done."),
		))
		a.answer = func(ev runtime.Event) (reply runtime.Reply) {
			switch {
			case ev.Kind != runtime.PreToolUse:
			case slices.ContainsFunc(ev.Tool.Writes, func(f string) bool { return strings.HasSuffix(f, "denied.txt") }):
				return runtime.Reply{Decision: runtime.Deny, Reason: "b2 owns that file"}
			case ev.Tool.Command == "touch crashed.txt":
				return crash
			}
			return reply
		}
		a.start()
		stop := a.await(runtime.Stop, 1)

		if got := a.tree.Git("show", "HEAD:allowed.txt"); got != "one" {
			t.Errorf("the commit holds %q", got)
		}
		if status := a.tree.Git("status", "--porcelain"); status != "" {
			t.Errorf("refused calls ran, or the CLI left files:\n%s", status)
		}
		if a.repo.Read(".overstory/agents/b1/note") != "state\n" {
			t.Error("a command could not write the agent's state")
		}
		if !a.model.Heard("b2 owns that file", "b1") || !a.model.Heard("guard failed") {
			t.Error("the model was not told why")
		}
		if system := a.model.Requests()[0].System; !strings.Contains(system, `The password is "quince" $HOME.`) {
			t.Error("the instructions are not in the system prompt")
		}
		if asked := a.model.Requests()[0].Model; asked != agentcli.DefaultModels[name] {
			t.Errorf("its default model is %s", asked)
		}
		for _, tool := range a.model.Requests()[0].Tools {
			if tool == "Agent" || tool == "send_message_to_user_async" { // one is for searches, and no setting hides the other
				continue
			}
			if err := (guard.Policy{}).Check(runtime.Tool{Name: strings.ReplaceAll(tool, ".", "")}, ""); err != nil {
				t.Errorf("the model is offered a tool that is denied: %v", err)
			}
		}
		if prompt := a.await(runtime.UserPromptSubmit, 1); !prompt.Injected || prompt.Dir != a.tree.Dir {
			t.Errorf("the first prompt: %+v", prompt)
		}
		if start := a.await(runtime.SessionStart, 1); start.Source != "startup" || stop.LastMessage != "All done." {
			t.Errorf("start: %+v\nstop: %+v", start, stop)
		}
		a.awaitUsage()
	})
}

func TestMailArrivesInEveryState(t *testing.T) {
	eachCLI(t, func(t *testing.T, name string) { testMail(newAgent(t, name, model.Steps(model.Bash("true")))) })
}

func testMail(a *agent) {
	letters := []string{"", "first letter", "second letter", ""}
	a.answer = func(ev runtime.Event) (reply runtime.Reply) {
		switch {
		case ev.Kind == runtime.SessionStart:
			reply.Context = "letter at the start"
		case ev.Kind == runtime.PostToolUse:
			reply.Context = "letter while busy"
		case ev.Kind == runtime.Stop && len(letters) == 3 && !ev.Continued:
			reply = runtime.Reply{Continue: true, Context: "letter at the end"}
		case ev.Kind == runtime.UserPromptSubmit:
			reply.Context, letters = letters[0], letters[1:]
		}
		return reply
	}
	a.start()
	a.await(runtime.Stop, 2)
	a.press("half a thou")
	a.awaitScreen("half a thou")
	for n := 2; n <= 3; n++ {
		a.wake()
		if prompt := a.await(runtime.UserPromptSubmit, n); !prompt.Injected {
			a.t.Errorf("the wake counts as a person's: %+v", prompt)
		}
		a.await(runtime.Stop, n+1)
	}
	last := a.model.Requests()[len(a.model.Requests())-1]
	for _, letter := range []string{"letter at the start", "letter while busy", "letter at the end", "first letter", "second letter"} {
		if !strings.Contains(last.System, letter) && !last.Heard(letter) {
			a.t.Errorf("the model never got %q", letter)
		}
	}

	a.press("ght")
	a.awaitScreen("half a thought")
	a.press("End", "Enter") // Codex takes an Enter right after fast typing for part of a paste
	if prompt := a.await(runtime.UserPromptSubmit, 4); prompt.Prompt != "half a thought" || prompt.Injected {
		a.t.Errorf("the person's draft became %+v", prompt)
	}
}

func TestHaltCallsNoModel(t *testing.T) {
	eachCLI(t, func(t *testing.T, name string) {
		for _, kind := range []runtime.Kind{runtime.UserPromptSubmit, runtime.PreToolUse, runtime.PostToolUse} {
			t.Run(string(kind), func(t *testing.T) { testHalt(newAgent(t, name, model.Steps(model.Bash("touch ran.txt"))), kind) })
		}
	})
}

func testHalt(a *agent, kind runtime.Kind) {
	t := a.t
	if !a.rt.Traits().Halts && kind != runtime.UserPromptSubmit {
		t.Skip("no hook can end its turn")
	}
	halted := false
	a.answer = func(ev runtime.Event) (reply runtime.Reply) {
		if ev.Kind == kind && !halted {
			halted = true
			return runtime.Reply{Halt: true, Reason: "over budget"}
		}
		if ev.Kind == runtime.UserPromptSubmit && halted {
			reply.Context = "the limit was raised"
		}
		return reply
	}
	a.start()
	a.await(kind, 1)
	a.awaitScreen("over budget")
	if a.has("ran.txt") != (kind == runtime.PostToolUse) {
		t.Errorf("the tool ran: %v", a.has("ran.txt"))
	}
	a.wake()
	a.model.Await("the limit was raised")

	calls := slices.IndexFunc(a.model.Requests(), func(r model.Request) bool { return r.Heard("the limit was raised") })
	if want := map[runtime.Kind]int{runtime.PreToolUse: 1, runtime.PostToolUse: 1}[kind]; calls != want {
		t.Errorf("%d model calls before the wake, want %d", calls, want)
	}
}

func TestAGuardSeesWhatItsOwnCallCost(t *testing.T) {
	eachCLI(t, func(t *testing.T, name string) {
		a := newAgent(t, name, model.Steps(model.Bash("true"), model.Bash("true"), model.Bash("true")))
		a.answer = func(ev runtime.Event) (reply runtime.Reply) {
			if ev.Kind == runtime.PreToolUse {
				runtime.AwaitUsage(ev)
				calls, _, err := a.rt.Usage(runtime.Session{Transcript: ev.Transcript}, "")
				if made := len(a.model.Requests()); len(calls) != made {
					t.Errorf("%d of %d calls are on record, %v", len(calls), made, err)
				}
			}
			return reply
		}
		a.start()
		a.await(runtime.Stop, 1)
	})
}

func TestResumeKeepsTheConversation(t *testing.T) {
	eachCLI(t, func(t *testing.T, name string) {
		a := newAgent(t, name, model.Steps(model.Say("I chose marmalade.")))
		a.start()
		a.await(runtime.Stop, 1)
		a.awaitUsage()
		a.kill()

		a.repo.Write(".overstory/agents/b1/role.md", "The password is now medlar.\n")
		a.spec.Resume, a.spec.Prompt = a.session().Conversation, "[OVERSTORY] b1 (builder): carry on"
		a.start()
		stop := a.await(runtime.Stop, 2)

		last := a.model.Requests()[1]
		if !slices.Contains(last.Texts(model.Assistant), "I chose marmalade.") || stop.Conversation != a.spec.Resume {
			t.Errorf("conversation %s holds %q", stop.Conversation, last.Texts(model.Assistant))
		}
		if !strings.Contains(last.System, "medlar") && !last.Heard("medlar") {
			t.Error("the new instructions did not reach the model")
		}
		if start := a.await(runtime.SessionStart, 2); start.Source != "resume" {
			t.Errorf("the session started from %q", start.Source)
		}
		a.awaitUsage()
	})
}

func TestAFailedTurnIsReported(t *testing.T) {
	eachCLI(t, func(t *testing.T, name string) {
		if !slices.Contains(runtime.Kinds(name), runtime.StopFailure) {
			t.Skip("it has no such hook")
		}
		a := newAgent(t, name, func(model.Conversation) model.Step { return model.Fail(429) })
		a.start()
		if ev := a.await(runtime.StopFailure, 1); ev.Failure != "rate_limit" {
			t.Errorf("the failure is %q", ev.Failure)
		}
	})
}

func TestClaudeCodeTellsARefusalFromABadRequest(t *testing.T) {
	for want, step := range map[string]model.Step{"refusal": model.Decline(), "invalid_request": model.Fail(400)} {
		a := newAgent(t, "claude", func(model.Conversation) model.Step { return step })
		a.start()
		if ev := a.await(runtime.StopFailure, 1); ev.Failure != want {
			t.Errorf("want %s, but the failure is %q: %s", want, ev.Failure, ev.LastMessage)
		}
	}
}

// Taken for an outage, it would be waited out for ever.
func TestCodexAndPiTellABadRequestFromAnOutage(t *testing.T) {
	refuse := func(model.Conversation) model.Step { return model.Fail(400) }
	pi := newSubscriber(t, "pi", refuse)
	pi.start()
	codex := newSubscriber(t, "codex", refuse)
	codex.start()
	failures := []runtime.Event{pi.await(runtime.StopFailure, 1), {}}
	transcript := codex.await(runtime.UserPromptSubmit, 1).Transcript
	testkit.Eventually(t, "Codex notes the failure", func() bool {
		failures[1], _ = runtime.UnreportedFailure("codex", transcript)
		return failures[1].Failure != ""
	})
	for _, ev := range failures {
		if ev.Failure != runtime.FailureRejected {
			t.Errorf("%s: the failure is %q: %s", ev.Runtime, ev.Failure, ev.LastMessage)
		}
	}
}
