package e2e

import (
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/overstory-go/overstory/internal/testkit"
	"github.com/overstory-go/overstory/internal/testkit/model"
)

func (cli ownCLI) task(in args) model.Step {
	in["prompt"] = "Look into it"
	return model.Tool(cli.toolPrefix+"task", in)
}

func TestASessionSeesAndStopsItsTasksWhichEndWithIt(t *testing.T) {
	t.Parallel()
	eachOwnCLI(t, func(t *testing.T, cli ownCLI) {
		second, third := make(chan struct{}), make(chan struct{})
		s := cli.install(t, model.Team(map[string]model.Script{
			"": model.Steps(
				cli.task(args{"subagent_type": "explore", "run_in_background": true}),
				cli.task(args{"category": "quick", "name": "writer", "run_in_background": true}),
				cli.task(args{"subagent_type": "explore", "name": "lasting", "run_in_background": true, "outlive_session": true}),
				cli.task(args{"subagent_type": "explore", "name": "doomed", "run_in_background": true}),
				model.Say("I will wait"),
			),
			"explore-1": model.Steps(model.Read("notes.txt"), model.Say("The first answer").After(second)),
			"writer-2":  model.Steps(model.Write("draft.txt", "half done\n"), model.Hang()),
			"lasting-3": model.Steps(model.Say("The late answer").After(third)),
			"doomed-4":  model.Steps(model.Hang()),
		}))
		s.Write("notes.txt", "not committed\n")
		s.open(cli, "look around")
		s.awaitScreen("I will wait")

		// Those that only read do so in the person's checkout.
		s.model.Await("not committed", "explore-1")
		equal(t, s.Git("branch", "--format=%(refname:short)"), "main\noverstory/writer-2/t-2")
		equal(t, strings.Count(s.Run("status", "--json"), `"runtime":"`+cli.name+`"`), 4)

		// The footer and the commands cost no call of the model.
		calls := len(s.model.Requests(""))
		s.awaitScreen("4 tasks: explore-1, writer, lasting")
		s.enter("/tasks")
		s.awaitScreen("t-2  writer     running  $0.0")
		if cli.name == "pi" {
			s.enter("/task-kill")
			s.awaitScreen("Stop which task?")
			s.tmux("send-keys", "Down", "Down", "Down", "Enter")
		} else {
			s.enter("/task-kill doomed")
		}
		s.awaitScreen("Stopped doomed (t-4)")
		s.awaitScreen("3 tasks: explore-1, writer, lasting · $0.0")
		equal(t, len(s.model.Requests("")), calls)

		// The idle session is woken for an answer that it did not wait for.
		close(second)
		s.model.Await("The first answer", "")
		s.awaitScreen(map[string]string{"claude": "explore-1 (t-1) completed", "pi": "✓ explore-1 completed · t-1 · $0.0"}[cli.name])
		s.awaitScreen("Done.")

		writer := s.Agent("writer-2")
		testkit.Eventually(t, "the writer has written", func() bool { return len(s.model.Requests("writer-2")) > 1 })
		if cli.name == "pi" { // a CLI that is killed fires no hook
			pid, err := strconv.Atoi(strings.TrimSpace(s.tmux("display", "-p", "#{pane_pid}")))
			testkit.Must(t, err)
			testkit.Must(t, syscall.Kill(pid, syscall.SIGKILL))
		} else {
			s.enter("/exit")
		}
		s.Await("writer-2", "stopped")
		equal(t, s.At(writer.WorktreePath).Read("draft.txt"), "half done\n")
		close(third)
		s.Await("lasting-3", "finished")

		s.open(cli, "what is new", "--continue")
		s.model.Await("The late answer", "")
		s.model.Await("its work is on overstory/writer-2/t-2", "")
		requests := s.model.Requests("")
		equal(t, requests[len(requests)-1].Count("The first answer"), 1)
	})
}

func TestADelegateAsksAnotherAboutItsUncommittedWork(t *testing.T) {
	t.Parallel()
	eachOwnCLI(t, func(t *testing.T, cli ownCLI) {
		s := cli.install(t, model.Team(map[string]model.Script{
			"":          model.Steps(cli.task(args{"category": "quick"}), model.Say("All is answered")),
			"quick-1":   model.Steps(model.Write("a.txt", "a draft\n"), cli.task(args{"subagent_type": "explore"}), finish("Wrote a")),
			"explore-2": model.Steps(model.Read("a.txt"), model.Say("It reads well")),
		}))
		s.Write(".omo/omo.jsonc", `{"task": {"max_depth": 2}, "categories": {"quick": {"temperature": 0}}}`)
		s.open(cli, "write a")
		s.awaitScreen("no effect here: categories.quick.temperature")
		s.awaitScreen("All is answered")
		s.model.Await("a draft", "explore-2")
		s.model.Await("It reads well", "quick-1")
		asked := s.model.Requests("explore-2")[0]
		equal(t, strings.Contains(asked.System+asked.News(), "Agent: quick-1"), false) // that overlay lies where it reads
		if cli.name == "pi" {
			s.awaitScreen("✓ quick-1 completed · t-1 · overstory/quick-1/t-1")
		}
	})
}
