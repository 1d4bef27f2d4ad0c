package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/overstory-go/overstory/internal/testkit"
	"github.com/overstory-go/overstory/internal/testkit/model"
)

// pane is an agent's terminal, as a person uses it.
type pane struct {
	w      *world
	target string
}

func (w *world) Pane(name string) pane { return pane{w, "=" + w.Agent(name).TmuxSession + ":"} }

func (p pane) Press(keys ...string) {
	p.w.Tmux(append([]string{"send-keys", "-t", p.target}, keys...)...)
}

func (p pane) Screen() string { return p.w.Tmux("capture-pane", "-p", "-t", p.target) }

func (p pane) Await(text string) {
	p.w.T.Helper()
	testkit.Eventually(p.w.T, "the screen shows "+text, func() bool { return strings.Contains(p.Screen(), text) })
}

func TestAHundredMessagesReachClaudeInEveryState(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	w, server := newModelWorld(t, model.Steps().On("Get busy", model.Bash("until [ -e "+dir+"/go ]; do sleep 0.1; done")), "true", "claude")
	w.Run("coordinator", "start")
	terminal, sent := w.Pane("coordinator"), 0
	say := func(text string) { w.Run("mail", "send", "--to", "coordinator", "--subject", "Note", "--body", text) }
	send := func(between func()) {
		for range 25 {
			sent++
			say(fmt.Sprintf("letter %d.", sent))
			between()
		}
	}
	settle := func() {
		server.Await(fmt.Sprintf("letter %d.", sent))
		w.Await("coordinator", "idle")
	}

	w.Await("coordinator", "idle")
	send(func() {})
	settle()

	say("Get busy")
	testkit.Eventually(t, "it is in a tool call", func() bool { return strings.Contains(w.Agent("coordinator").Detail, "until") })
	send(func() {})
	w.At(dir).Write("go", "")
	settle()

	terminal.Press("/model")
	terminal.Await("/model")
	terminal.Press("Enter")
	terminal.Await("Select model")
	send(func() {})
	contains(t, terminal.Screen(), "Select model") // no key has answered the dialog
	terminal.Press("Escape")                       // which fires no hook
	settle()

	const draft = "abcdefghijklmnopqrstuvwxy"
	send(func() { terminal.Press(string(draft[(sent-1)%25])) })
	settle()
	terminal.Await(draft)
	equal(t, server.Heard(draft[:7]), false)
	terminal.Press("Enter")
	server.Await(draft)

	requests := server.Requests()
	for n := 1; n <= 100; n++ {
		if heard := requests[len(requests)-1].Count(fmt.Sprintf("letter %d.", n)); heard != 1 {
			t.Errorf("letter %d reached the model %d times", n, heard)
		}
	}
	contains(t, w.Run("nudge", "coordinator", "Still", "there?", "--json"), `"delivered":true`)
	server.Await("Still there?")
}

func TestMailReachesATurnThatWasInterrupted(t *testing.T) {
	t.Parallel()
	w, server := newModelWorld(t, model.Steps().On("Think hard", model.Hang()), "true", "claude")
	w.Run("coordinator", "start", "Think hard")
	server.Await("Think hard")
	w.Pane("coordinator").Press("Escape")
	w.Run("mail", "send", "--to", "coordinator", "--subject", "After the interruption", "--body", "Hello")
	server.Await("After the interruption")
}

// keyboardAgent starts b1 on a CLI without hooks. It shows a prompt, logs each
// line that it is given and then its mail, and drops as many Enters as told.
func keyboardAgent(t *testing.T, dropped int) (w *world, log func() string) {
	w = newWorld(t)
	w.Run("init", "--gate", "true")
	home := w.At(w.Env.Get("HOME"))
	home.Write("log", "")
	home.Write("cli", fmt.Sprintf(`stty -icanon -echo; drop=%d; printf '> '
while IFS= read -r -n1 key; do
	if [ -n "$key" ]; then line=$line$key; printf %%s "$key"
	elif [ $((drop--)) -le 0 ]; then
		{ echo "line: $line"; overstory mail check --inject; } >> ~/log; line=; printf '\033[2J\033[H> '
	fi
done`, dropped))
	w.Run("config", "set", "runtime.keys.command", `["bash", "`+home.Dir+`/cli", "{prompt}"]`)
	w.Run("sling", w.Task("Listen"), "--name", "b1", "--runtime", "keys")
	w.Pane("b1").Await(">")
	return w, func() string { return home.Read("log") }
}

func TestNudgesArriveOnceThoughAnEnterIsDropped(t *testing.T) {
	t.Parallel()
	w, log := keyboardAgent(t, 1)
	contains(t, w.Run("nudge", "b1", "the first", "--json"), `"delivered":false`, "unconfirmed")
	testkit.Eventually(t, "the first has arrived", func() bool { return len(w.Letters("--unread")) == 0 })
	w.Run("nudge", "b1", "the second")
	testkit.Eventually(t, "the second has arrived", func() bool { return strings.Contains(log(), "the second") })
	equal(t, strings.Count(log(), "the first"), 1)
	equal(t, strings.Count(log(), "line: [OVERSTORY]"), 2)
	equal(t, strings.Count(log(), "[OVERSTORY]"), 2)
}

func TestANudgeWaitsForAPersonsHalfLine(t *testing.T) {
	t.Parallel()
	w, log := keyboardAgent(t, 0)
	terminal := w.Pane("b1")
	terminal.Press("half a")
	terminal.Await("half a")
	contains(t, w.Run("nudge", "b1", "the nudge"), "unconfirmed")
	equal(t, strings.TrimSpace(terminal.Screen()), "> half a")
	terminal.Press(" line", "Enter")
	testkit.Eventually(t, "it has arrived", func() bool { return strings.Contains(log(), "the nudge") })
	contains(t, log(), "line: half a line\n")
}

func TestAnIdleTeamCallsNoModel(t *testing.T) {
	t.Parallel()
	w, server := newModelWorld(t, model.Steps(), "true", "claude")
	w.Run("config", "set", "watchdog.silence", "1h")
	w.Run("coordinator", "start", "--monitor")
	w.Await("coordinator", "idle")
	w.Await("monitor", "idle")
	before := len(server.Requests())

	// A silent command of someone else's is the clock: the watchdog climbs its whole ladder.
	w.Run("config", "set", "watchdog.silence", "200ms")
	w.Run("sling", w.Task("Sleep"), "--name", "b1", "--parent", "elsewhere", "--run", "sleep 600")
	w.AwaitLetters(2, "--type", "escalation")
	equal(t, len(server.Requests()), before)
}
