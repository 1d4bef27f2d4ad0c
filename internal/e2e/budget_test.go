package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/overstory-go/overstory/internal/core/spend"
	"github.com/overstory-go/overstory/internal/testkit"
	"github.com/overstory-go/overstory/internal/testkit/agentcli"
	"github.com/overstory-go/overstory/internal/testkit/model"
)

// dollarACall prices every model so that a scripted call, with its 70 tokens of
// output, costs one dollar.
func dollarACall(w *world) {
	w.T.Helper()
	for _, name := range []string{agentcli.ClaudeModel, agentcli.CodexModel, agentcli.PiModel} {
		w.Run("config", "set", "prices."+name+".output", "14285.72")
	}
}

// spender makes a number of calls that achieve nothing, and then finishes.
func spender(calls int) model.Script {
	var steps []model.Step
	for i := range calls {
		steps = append(steps, model.Bash(fmt.Sprint("echo step ", i)))
	}
	work := model.Bash(`echo done > "$OVERSTORY_AGENT_NAME.txt"`)
	return model.Steps(append(steps, work, finish("Work"))...)
}

type costs struct {
	Rows            []spend.Total
	Total           spend.Total
	UnmeteredAgents []string
}

func reported(w *world, args ...string) model.Usage {
	t := ask[costs](w, append([]string{"costs"}, args...)...).Total
	return model.Usage{Input: t.Input, Output: t.Output, CacheRead: t.CacheRead, CacheWrite: t.CacheWrite}
}

// awaitReported waits until costs gives the tokens that the model has served. A
// CLI records its last call a little after its turn has ended.
func awaitReported(w *world, server *model.Server, args ...string) {
	w.T.Helper()
	testkit.Eventually(w.T, fmt.Sprint("costs reports ", server.Served()), func() bool { return reported(w, args...) == server.Served() })
}

func TestFourAgentsOverrunARunsBudgetByAtMostACallEach(t *testing.T) {
	t.Parallel()
	const budget, team = 14, 4
	// Nobody is answered until all four have asked, so that they spend side by side.
	var asked atomic.Int32
	all, script := make(chan struct{}), spender(6)
	w, server := newModelWorld(t, func(c model.Conversation) model.Step {
		if asked.Add(1) == team {
			close(all)
		}
		return script(c).After(all)
	}, "true", "claude", "codex", "pi")
	dollarACall(w)
	plan := ""
	for i, cli := range []string{"claude", "claude", "codex", "pi", "claude"} {
		plan += fmt.Sprintf("- [ ] Task %d\n  - runtime: %s\n  - files: builder-%d.txt\n", i, cli, i+2)
	}
	w.Write("plan.md", plan)
	w.Commit("Plan")

	o := w.Refused("of its budget of $14.00", "run", "plan.md", "--budget", fmt.Sprint(budget))
	contains(t, o.Out, "Spent: $", "held by the budget", "overstory run --resume --budget USD")
	equal(t, strings.Count(o.Err, "Budget past 80%") <= 1, true) // four calls at once can step over it
	if calls := len(server.Requests()); calls < budget || calls > budget+team {
		t.Errorf("%d calls of a dollar each under a budget of %d", calls, budget)
	}
	awaitReported(w, server)
	testkit.Eventually(t, "no process is left", func() bool { return len(w.Processes()) == 0 })

	before := len(server.Requests())
	w.Refused("of its budget of $14.00", "run", "--resume")
	equal(t, len(server.Requests()), before)

	contains(t, w.Run("run", "--resume", "--budget", "200"), "5 of 5 tasks landed")
	awaitReported(w, server, "--run", "1")
	equal(t, len(ask[costs](w, "costs", "--by", "task").Rows), 5)
}

func TestEveryRuntimeStopsAtTheLimitAndGoesOnWhenItIsRaised(t *testing.T) {
	t.Parallel()
	for cli, key := range map[string]string{"claude": "budget.maxUsd", "codex": "budget.maxUsd", "pi": "budget.agentMaxUsd"} {
		t.Run(cli, func(t *testing.T) {
			t.Parallel()
			w, server := newModelWorld(t, spender(8), "true", cli)
			dollarACall(w)
			w.Run("config", "set", key, "5")
			w.Run("sling", w.Task("Work"), "--name", "ann")
			w.Await("ann", "suspended")
			testkit.Eventually(t, "only the loop is left", func() bool { return len(w.Processes()) == 1 })
			equal(t, len(server.Requests()), 5)
			if server.Heard("step 4\n") {
				t.Error("the call that reached the limit was carried out")
			}
			_, err := os.Stat(filepath.Join(w.Dir, ".overstory/agents/ann/checkpoint.json"))
			testkit.Must(t, err)
			contains(t, w.Run("status", "--json"), `"kind":"budget"`, "config set "+key)
			contains(t, w.Run("mail", "list", "--to", "orchestrator"), "Budget past 80%", "Budget used up")

			w.Refused("config set "+key, "resume", "ann")
			if key == "budget.maxUsd" {
				w.Refused("has spent $5.00", "sling", w.Task("More"), "--name", "bob")
			}
			w.Run("mail", "send", "--to", "ann", "--subject", "While you were out", "--body", "News")

			w.Run("config", "set", key, "50")
			w.Await("ann", "completed")
			if !server.Heard("While you were out") || server.Requests()[5].Turns() == 0 {
				t.Error("it did not come back with its conversation and its mail")
			}
			awaitReported(w, server)
		})
	}
}

func TestABudgetHoldsWhenAPriceIsUnknown(t *testing.T) {
	t.Parallel()
	w, server := newModelWorld(t, spender(3), "true", "codex")
	w.Write("plan.md", "- [ ] Work\n")
	o := w.Try("run", "plan.md", "--budget", "0.01")
	equal(t, o.Status, 1)
	equal(t, len(server.Requests()), 1)
	contains(t, o.String(), "scripted-model at the highest known rate", "Spent: price unknown")
	contains(t, w.Run("costs"), "price unknown")
}
