package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/charmbracelet/x/ansi"

	"github.com/overstory-go/overstory/internal/service/status"
	"github.com/overstory-go/overstory/internal/sys/proc"
	"github.com/overstory-go/overstory/internal/testkit"
)

// unruly is a subject that a terminal, a browser, a shell and tmux would each act
// on. What it would do is to make the file "acted", or to set a title.
const unruly = "Which port? \x1b]2;acted\x07\x1b[2J<img src=x onerror=document.title='acted'> $(touch acted) #(touch acted); touch acted"

// liveRun starts a plan under review. Its first task asks the owner a question and
// saves the answer, and its second saves a line that is typed into its terminal.
func liveRun(t *testing.T) (*world, running) {
	t.Helper()
	w := newWorld(t)
	w.Write("subject", unruly)
	w.Write("plan.md", `# Server

## TODOs
- [ ] 1. Choose a port
  - files: port.txt
  - run: overstory mail send --to orchestrator --type question --subject "$(cat subject)" --body "Either will do." && overstory mail wait > port.txt
- [ ] 2. Name the host
  - files: host.txt
  - run: echo draft > host.txt; echo "type the host"; read host; echo "$host" > host.txt
- [ ] 3. Write the address
  - after: 1, 2
  - files: address.txt
  - run: cat host.txt port.txt > address.txt
`)
	w.Commit("Plan")
	w.Run("init", "--gate", "true")
	run := w.Start("run", "plan.md", "--review")
	w.Await("builder-2", "awaits-mail")
	w.Await("builder-3", "busy")
	return w, run
}

// nothingActed fails the test if unruly has been taken for a command.
func (w *world) nothingActed() {
	w.T.Helper()
	testkit.Must(w.T, filepath.WalkDir(w.Dir, func(path string, entry os.DirEntry, _ error) error {
		if entry != nil && entry.Name() == "acted" {
			return fmt.Errorf("a subject was run, and made %s", path)
		}
		return nil
	}))
}

// awaitNeeds waits until the needs are of exactly these kinds.
func (w *world) awaitNeeds(kinds ...status.NeedKind) (needs []status.Need) {
	w.T.Helper()
	testkit.Eventually(w.T, fmt.Sprint("the needs are ", kinds), func() bool {
		needs = ask[struct{ Needs []status.Need }](w, "status").Needs
		return slices.EqualFunc(needs, kinds, func(n status.Need, kind status.NeedKind) bool { return n.Kind == kind })
	})
	return needs
}

// dealWith runs a need's command as a person would, by pasting it into a shell.
func (w *world) dealWith(n status.Need) {
	w.T.Helper()
	cmd := proc.Shell(w.Dir, n.Command)
	cmd.Env = w.Env
	_, err := cmd.Output(w.T.Context())
	testkit.Must(w.T, err)
}

func TestEachNeedGoesAwayByItsOwnCommand(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.Run("init", "--gate", "test ! -e red")
	contains(t, w.Run("status"), "Nothing needs you")

	// A question, but not one that a running agent will answer.
	w.Run("sling", w.Task("Sleep"), "--name", "sleeper", "--files", "z", "--run", "sleep 600")
	w.Run("mail", "send", "--from", "asker", "--to", "sleeper", "--type", "question", "--subject", "Awake?", "--body", "?")
	w.As("sleeper").Run("mail", "send", "--to", "orchestrator", "--type", "question", "--subject", unruly, "--body", "?")
	shown := w.Run("status")
	if !strings.HasPrefix(shown, "1 thing needs you") || strings.ContainsAny(shown, "\x1b\x07") {
		t.Fatalf("got %q", shown)
	}
	equal(t, w.As("other").Run("status"), "1 running, 0 queued to merge, 0 unread\nsleeper working t-1 owns z\n")
	w.dealWith(w.awaitNeeds(status.NeedQuestion)[0])
	w.awaitNeeds()

	// Once its recipient has died, the other question is the owner's too.
	w.Tmux("kill-session", "-t", w.Agent("sleeper").TmuxSession)
	w.dealWith(w.awaitNeeds(status.NeedQuestion, status.NeedDead)[1])
	w.awaitNeeds()

	// A parked task, then finished work, then a landing that the owner is in the way of.
	marker := filepath.Join(t.TempDir(), "tried")
	w.Run("sling", w.Task("Flaky"), "--name", "flaky", "--files", "a", "--run", fmt.Sprintf("! mkdir %q && echo a > a", marker))
	w.dealWith(w.awaitNeeds(status.NeedParked)[0])
	waiting := w.awaitNeeds(status.NeedMerge)[0]
	w.Write("a", "mine")
	w.Refused("Still queued", strings.Fields(waiting.Command)[1:]...)
	blocked := w.awaitNeeds(status.NeedLanding)[0]
	testkit.Must(t, os.Remove(filepath.Join(w.Dir, "a")))
	w.dealWith(blocked)
	w.awaitNeeds()

	// A branch that failed the gate is a need until it changes.
	w.Git("switch", "-qc", "it's")
	w.Write("red", "")
	w.Git("add", "red")
	w.Git("commit", "-qm", "Red")
	w.Git("switch", "-q", "main")
	w.Refused("Not landed", "merge", "--branch", "it's")
	equal(t, w.awaitNeeds(status.NeedLanding)[0].Command, "overstory merge --branch "+proc.Quote("it's"))
	w.Git("branch", "-D", "it's")
	w.awaitNeeds()
	w.nothingActed()
}

func TestStatusFollowsARunUntilItIsPaused(t *testing.T) {
	t.Parallel()
	w, run := liveRun(t)
	watch := w.Start("status", "--watch")
	testkit.Eventually(t, "the question shows", func() bool { return strings.Contains(watch.Output(), "Which port?") })
	testkit.Eventually(t, "the run shows it too", func() bool { return strings.Contains(run.Output(), "overstory mail reply") })
	w.Run("stop", "--all")
	equal(t, strings.Count(run.Finish().Err, "Which port? <img"), 1)
	testkit.Eventually(t, "the pause shows", func() bool { return strings.Contains(watch.Output(), "overstory run plan.md") })
	for l := range strings.Lines(watch.Output()) {
		if ansi.StringWidth(l) > 80 {
			t.Errorf("wider than 80 columns: %s", l)
		}
	}
	details := ask[struct {
		VerboseDetails map[string]struct{ LastMailSent *string }
	}](w, "status", "--verbose").VerboseDetails
	equal(t, details["builder-2"].LastMailSent != nil, true)
	equal(t, details["builder-3"].LastMailSent, nil)
}

func TestNotifyIsToldEachThingOnceAndAsData(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	log := filepath.Join(t.TempDir(), "log")
	told := func() string {
		data, _ := os.ReadFile(log)
		return string(data)
	}
	w.Write("subject", unruly)
	w.Write("plan.md", `## TODOs
- [ ] 1. Ask
  - run: overstory mail send --to orchestrator --type question --subject "$(cat subject)" --body Well && overstory mail wait && exit 3
`)
	w.Commit("Plan")
	w.Run("init", "--gate", "true")
	w.Run("config", "set", "notify.command", fmt.Sprintf(`cat >> %[1]q.json; echo "$OVERSTORY_NOTIFY_KIND: $OVERSTORY_NOTIFY_TEXT" >> %[1]q`, log))

	run := w.Start("run", "plan.md")
	testkit.Eventually(t, "the question is told", func() bool { return told() != "" })
	data, err := os.ReadFile(log + ".json")
	testkit.Must(t, err)
	var question status.Need
	testkit.Must(t, json.Unmarshal(data, &question))
	equal(t, question.Text, unruly)
	w.dealWith(question)
	equal(t, run.Finish().Status, 1)

	w.Run("watch") // a new loop has nothing to add
	printable := strings.NewReplacer("\x1b", "", "\x07", "").Replace(unruly)
	equal(t, told(), "question: "+printable+"\nparked: its command exited with status 3\nfinished: 0 of 1 landed on main\n")
	w.nothingActed()
}

func TestAFailingNotifyCommandFailsNoRun(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.Write("plan.md", "## TODOs\n- [ ] 1. Touch\n  - run: touch a\n")
	w.Commit("Plan")
	w.Run("init", "--gate", "true")
	w.Run("config", "set", "notify.command", "echo no network >&2; exit 1")
	o := w.Try("run", "plan.md")
	equal(t, o.Status, 0)
	contains(t, o.Err, "notify.command failed", "no network")
}
