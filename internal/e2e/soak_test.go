package e2e

import (
	"flag"
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/overstory-go/overstory/internal/testkit"
	"github.com/overstory-go/overstory/internal/testkit/model"
)

var fullSoak = flag.Bool("soak", false, "give the night 30 tasks and troubles that last minutes, and the sandbox its full-size tests")

var nightCLIs = []string{"claude", "codex", "pi"}

// trouble is a time in which the model fails everyone. It begins when one agent on each
// CLI has come to it, in the middle of its task.
type trouble struct {
	name   string
	length time.Duration // 0 lasts until the person has mended it
	answer func(end time.Time) model.Step

	arrived map[string]bool
	begun   chan struct{}
	end     time.Time
	refused map[string]int           // by agent, its requests meanwhile
	resumed map[string]time.Duration // by agent, how long after the end it asked again
}

// chore is what the model does for one task.
type chore struct {
	troubles                    []*trouble
	background, asks, needsFile bool
}

// night is the model of a soak.
type night struct {
	mu       sync.Mutex
	chores   []chore
	troubles []*trouble
}

func newNight(full bool) *night {
	limit, outage, failure := 20*time.Second, 45*time.Second, model.Fail(http.StatusServiceUnavailable).ForGood()
	n := &night{chores: make([]chore, 3)}
	if full {
		limit, outage, failure = 3*time.Minute, 5*time.Minute, model.Fail(http.StatusServiceUnavailable)
		n.chores = make([]chore, 30)
	}
	n.troubles = []*trouble{
		{name: "five-hour limit", length: limit, answer: func(end time.Time) model.Step { return model.AtLimit(false, end) }},
		{name: "weekly limit", length: limit, answer: func(end time.Time) model.Step { return model.AtLimit(true, end) }},
		{name: "outage", length: outage, answer: func(time.Time) model.Step { return failure }},
		{name: "refused login", answer: func(time.Time) model.Step { return model.Fail(http.StatusUnauthorized) }},
	}
	trio := func(i int) []chore { return n.chores[3*i%len(n.chores):][:3] }
	for i, t := range n.troubles {
		t.arrived, t.begun, t.refused, t.resumed = map[string]bool{}, make(chan struct{}), map[string]int{}, map[string]time.Duration{}
		for j := range nightCLIs {
			trio(2*i + 1)[j].troubles = append(trio(2*i + 1)[j].troubles, t)
		}
	}
	trio(0)[0].background, trio(8)[0].background = true, true // only Claude Code has such commands
	for j := range nightCLIs {
		trio(2)[j].needsFile, trio(9)[j].asks = true, true
	}
	return n
}

func (n *night) plan() string {
	var plan strings.Builder
	for i := range n.chores {
		fmt.Fprintf(&plan, "- [ ] Write file %d\n  files: file-%[1]d\n  runtime: %s\n", i, nightCLIs[i%3])
	}
	return plan.String()
}

// step goes by what the conversation holds, so an agent that has lost that starts over,
// and writes its line twice.
func (n *night) step(c model.Conversation) model.Step {
	var card int
	_, _ = fmt.Sscanf(c.Agent, "builder-%d", &card)
	i := card - 2 // the plan is card 1
	task := n.chores[i]
	if failure, fails := n.failure(c.Agent); fails {
		return failure
	}
	if !c.Heard("has written") {
		return model.Bash(fmt.Sprintf("echo once >> file-%d && echo has written", i))
	}
	for _, t := range task.troubles {
		if !c.Heard("past the " + t.name) {
			if failure, fails := n.meet(t, c.Agent); fails {
				return failure
			}
			return model.Bash("echo past the " + t.name)
		}
	}
	switch {
	case task.background && !c.Heard("running in background"):
		return model.Tool("Bash", map[string]any{"command": "sleep 10", "run_in_background": true})
	case task.background && !c.Heard("<task-notification>"):
		return model.Say("The tests are running.")
	case task.needsFile && !c.Heard("has asked"):
		return model.Bash(fmt.Sprintf("overstory scope request extra-%d --why 'It is needed' && echo has asked", i))
	case task.needsFile && !c.Heard("has the extra"):
		return model.Bash(fmt.Sprintf("echo once >> extra-%d && echo has the extra", i))
	case task.asks && !c.Heard("Take blue"):
		return model.Say("Two colours would do.\n\nWhich do you want, red or blue?")
	case !c.Heard("has closed"):
		return model.Bash(fmt.Sprintf("git add -A && git commit -qm 'Write it' && overstory task close t-%d --reason Written && echo has closed", card))
	}
	return model.Step{}
}

// failure returns the answer of the trouble that lasts, if one does.
func (n *night) failure(agent string) (model.Step, bool) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, t := range n.troubles {
		if time.Now().Before(t.end) {
			t.refused[agent]++
			return t.answer(t.end), true
		}
		if _, known := t.resumed[agent]; !known && t.refused[agent] > 0 {
			t.resumed[agent] = time.Since(t.end)
		}
	}
	return model.Step{}, false
}

// meet holds an agent until its trouble has begun.
func (n *night) meet(t *trouble, agent string) (model.Step, bool) {
	n.mu.Lock()
	t.arrived[agent] = true
	if len(t.arrived) == len(nightCLIs) && t.end.IsZero() {
		t.end = time.Now().Add(t.length).Truncate(time.Second)
		if t.length == 0 {
			t.end = t.end.AddDate(1, 0, 0)
		}
		close(t.begun)
	}
	n.mu.Unlock()
	select {
	case <-t.begun:
	case <-time.After(10 * time.Minute): // only to end a test that hangs
	}
	return n.failure(agent)
}

// logIn is the person logging in again with each CLI.
func (n *night) logIn(w *world) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.troubles[len(n.troubles)-1].end = time.Now()
	for _, file := range []string{".claude/.credentials.json", ".codex/auth.json", ".pi/agent/auth.json"} {
		testkit.Must(w.T, os.Chtimes(filepath.Join(w.Env.Get("HOME"), file), time.Now(), time.Now()))
	}
}

// attend is the person, who looks at the status until the run is over and does what it
// asks. It returns what that has said it waits for, and how often each kind of need came.
func (n *night) attend(w *world, over <-chan struct{}) (waits string, needs map[string]int) {
	seen, needs := map[string]bool{}, map[string]int{}
	for looks := time.Tick(2 * time.Second); ; {
		select {
		case <-over:
			return waits, needs
		case <-looks:
		}
		status := ask[struct {
			Needs []struct{ Kind, Subject, Text, MessageID string }
			Waits []struct{ Text string }
		}](w, "status")
		for _, wait := range status.Waits {
			if !strings.Contains(waits, wait.Text) {
				waits += wait.Text + "\n"
			}
		}
		for _, need := range status.Needs {
			key := need.Kind + need.Subject + need.MessageID
			if seen[key] {
				continue
			}
			seen[key] = true
			needs[need.Kind]++
			switch {
			case need.Kind == "question":
				contains(w.T, need.Text, "red or blue?")
				w.Run("mail", "reply", need.MessageID, "--body", "Take blue")
			case need.Kind != "login":
				w.T.Fatalf("the person is asked for %+v\n%s", need, w.Try("inspect", need.Subject))
			case needs["login"] == len(nightCLIs):
				n.logIn(w)
			}
		}
	}
}

// The settings and the models are the defaults, and the logins are subscriptions.
func TestANightFinishes(t *testing.T) {
	t.Parallel()
	n := newNight(*fullSoak)
	w, _ := newSubscribedWorld(t, n.step, "true", nightCLIs...)
	w.Write("plan.md", n.plan())
	run, over := w.Start("run", "plan.md"), make(chan struct{})
	defer func() { t.Log(run.Output()) }()
	var outcome outcome
	go func() {
		defer close(over)
		outcome = run.Finish()
	}()
	hung := time.AfterFunc(map[bool]time.Duration{false: 15 * time.Minute, true: time.Hour}[*fullSoak], func() { run.Signal(syscall.SIGINT) })
	defer hung.Stop()
	waits, needs := n.attend(w, over)

	equal(t, outcome.Status, 0)
	equal(t, fmt.Sprint(needs), "map[login:3 question:3]")
	contains(t, waits, "waits for sleep 10")
	for _, name := range []string{"Claude", "Codex", "Pi"} {
		contains(t, waits, name+"'s limit is reached; resumes at", name+" is failing; tries again at")
	}
	for i, task := range n.chores {
		equal(t, w.Git("show", fmt.Sprint("main:file-", i)), "once")
		if task.needsFile {
			equal(t, w.Git("show", fmt.Sprint("main:extra-", i)), "once")
		}
	}
	equal(t, len(ask[struct{ Agents []agent }](w, "status").Agents), len(n.chores))
	for _, word := range []string{" parked ", " nudged "} {
		equal(t, strings.Contains(outcome.String(), word), false)
	}

	n.mu.Lock()
	defer n.mu.Unlock()
	for _, trouble := range n.troubles {
		slowest := slices.Max(slices.Collect(maps.Values(trouble.resumed)))
		t.Logf("%s: requests refused %v; the last agent went on %s after its end", trouble.name, trouble.refused, slowest.Round(time.Second))
		if !strings.HasSuffix(trouble.name, "limit") {
			continue
		}
		equal(t, slices.Max(slices.Collect(maps.Values(trouble.refused))), 1) // a fleet that waits calls no model
		if *fullSoak && slowest > 30*time.Second {
			t.Errorf("work resumed %s after the %s", slowest, trouble.name)
		}
	}
}

// Three minutes after a person has left its terminal, Claude Code would send its whole conversation for a recap.
func TestAFleetThatWaitsCallsNoModel(t *testing.T) {
	if !*fullSoak {
		t.Skip("it watches for five minutes: run make soak")
	}
	t.Parallel()
	w, server := newSubscribedWorld(t, func(model.Conversation) model.Step { return model.Say("Which colour?") }, "true", nightCLIs...)
	w.Write("plan.md", newNight(false).plan())
	w.Start("run", "plan.md")
	for _, name := range []string{"builder-2", "builder-3", "builder-4"} {
		w.Await(name, "idle")
	}
	claude := w.Pane("builder-2")
	for i := range 3 { // only a conversation with a person gets a recap
		answer := fmt.Sprint("Think again ", i)
		claude.Press(answer)
		claude.Await(answer)
		claude.Press("Enter")
		server.Await(answer)
		w.Await("builder-2", "idle")
	}
	claude.Press("-H", "1b", "5b", "4f") // the terminal says that they have left
	calls := func() int { return len(server.Requests()) + len(server.Errands()) }
	before := calls()
	<-time.After(5 * time.Minute)
	equal(t, calls(), before)
}

// With a reset that is days away Claude Code opens a menu, of which one choice costs money.
func TestAWeeklyLimitIsWaitedOutOrHandedOverWithoutAKey(t *testing.T) {
	t.Parallel()
	reset := time.Now().Add(72 * time.Hour)
	w, server := newSubscribedWorld(t, func(c model.Conversation) model.Step {
		switch {
		case !strings.HasPrefix(c.Model, "claude") && !c.Heard("has closed"):
			return model.Bash("echo second >> notes && git add -A && git commit -qm Notes && overstory task close t-2 --reason Written && echo has closed")
		case !strings.HasPrefix(c.Model, "claude"):
			return model.Step{}
		case !c.Heard("has written"):
			return model.Bash("echo first > notes && echo has written")
		}
		return model.AtLimit(true, reset)
	}, "true", "claude", "codex")
	w.Write("plan.md", "- [ ] Write notes\n  files: notes\n")
	w.Env = w.Env.With("TZ=UTC")
	run := w.Start("run", "plan.md")
	w.Await("builder-2", "rate-limited")
	const said = "Claude's limit is reached; resumes at "
	contains(t, w.Run("status"), "Nothing needs you", said+reset.UTC().Format("15:04 on Mon 2 Jan"))
	testkit.Eventually(t, "the menu opens", func() bool { return strings.Contains(w.Run("inspect", "builder-2"), "Stop and wait") })

	w.Run("resume", "builder-2")
	server.Await("Carry on where you were")
	w.Run("config", "set", "failover.runtimes", "codex")
	outcome := run.Finish()
	contains(t, outcome.String(), said, "from claude to codex")
	equal(t, outcome.Status, 0)
	equal(t, w.Git("show", "main:notes"), "first\nsecond")
	equal(t, server.Heard("weekly limit"), true) // in the hand-off
}
