//go:build linux

package e2e

import (
	"cmp"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/overstory-go/overstory/internal/testkit"
)

// TestChaos kills processes at random moments of a plan, a sling and a merge,
// types each command again until it succeeds, and checks the five promises.
// CHAOS_KILLS and CHAOS_SEED set how many kills there are, and which.
// It runs alone, since its kills are timed for a machine that is not busy.
func TestChaos(t *testing.T) {
	setting := func(name, otherwise string) int {
		n, err := strconv.Atoi(cmp.Or(os.Getenv(name), otherwise))
		testkit.Must(t, err)
		return n
	}
	killed, total := map[string]int{}, 0
	for seed := setting("CHAOS_SEED", "1"); total < setting("CHAOS_KILLS", "20"); seed++ {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			c := &chaos{world: newWorld(t), random: rand.New(rand.NewPCG(uint64(seed), 0)), diary: t.TempDir()}
			defer func() {
				for _, kind := range c.killed {
					killed[kind]++
				}
				if total += max(len(c.killed), 1); t.Failed() {
					t.Logf("killed %v\n%s", c.killed, c.transcript)
				}
			}()
			c.play()
			c.check()
		})
	}
	t.Logf("%d kills: %v", total, killed)
}

// chaos is one round.
type chaos struct {
	*world
	random     *rand.Rand
	diary      string // a folder where the workers note what they have done
	killed     []string
	transcript string
}

// chaosGate fails on a task that landed twice, without what it needs, or with
// conflict markers.
const chaosGate = `! grep -q '^[<=>]' list && [ -z "$(sort list | uniq -d)" ] && { ! grep -qx c list || grep -qx a list; }`

// work returns the command of a task. It makes an edit that no other attempt
// makes, and sends a message, and notes each once that is done.
func (c *chaos) work(name string) string {
	return fmt.Sprintf(`edit=%[1]s-$$; echo $edit > edit-%[1]s && echo $edit >> %[2]s/edits && echo %[1]s >> list && `+
		`id=$(overstory mail send --to orchestrator --subject %[1]s --body $edit) && echo $id >> %[2]s/mail && sleep 0.1`, name, "'"+c.diary+"'")
}

func (c *chaos) play() {
	c.Write("list", "start\n")
	plan := "## TODOs\n"
	for i, task := range []struct{ name, after string }{{"a", ""}, {"b", ""}, {"c", "1"}, {"d", ""}, {"e", "2, 3"}, {"f", "4"}} {
		plan += fmt.Sprintf("- [ ] %d. Add %s\n  - run: %s\n", i+1, task.name, c.work(task.name))
		if task.after != "" {
			plan += "  - after: " + task.after + "\n"
		}
	}
	c.Write("plan.md", plan)
	c.Commit("Plan")
	c.Run("init", "--gate", chaosGate)

	// All six append to one file, so those that run side by side conflict.
	succeeded := func(o outcome) bool { return o.Status == 0 }
	c.insist(6, 400*time.Millisecond, []string{"loop", "git", "git and parent", "pane", "agent", "tmux"}, succeeded, "run", "plan.md", "--optimistic")

	task := c.Task("Add g")
	c.insist(2, 80*time.Millisecond, []string{"sling"}, func(o outcome) bool { return succeeded(o) || strings.Contains(o.Err, "is taken") },
		"sling", task, "--name", "slung", "--run", c.work("g"))
	c.Await("slung", "finished")
	c.insist(2, 120*time.Millisecond, []string{"merge", "git", "git and parent"}, succeeded, "merge", "--all")
	c.Run("worktree", "clean")
}

// insist types a command until it has done its job. Meanwhile it kills, at most
// so often and within pause of the last time, a process of one of the kinds.
func (c *chaos) insist(kills int, pause time.Duration, kinds []string, done func(outcome) bool, args ...string) {
	for spare := kills + 2; ; spare-- {
		ended := make(chan outcome, 1)
		go func() { ended <- c.Try(args...) }()
		var o *outcome
		for o == nil {
			select {
			case result := <-ended:
				o = &result
			case <-time.After(time.Duration(c.random.Int64N(int64(pause)))):
				if kills > 0 && c.kill(kinds[c.random.IntN(len(kinds))], pause) {
					kills--
				}
			}
		}
		if c.transcript += fmt.Sprintf("$ overstory %s\n%s(status %d)\n", args[0], o, o.Status); done(*o) {
			return
		}
		if spare == 0 {
			c.T.Fatalf("overstory %s does not get there", args[0])
		}
	}
}

// kill sends SIGKILL to a process of this world and of that kind, if there is one
// within patience. Most gits live for a few milliseconds.
func (c *chaos) kill(kind string, patience time.Duration) bool {
	sought, withParent := strings.CutSuffix(kind, " and parent")
	pid := 0
	for deadline := time.Now().Add(patience); pid == 0; {
		if time.Now().After(deadline) {
			return false
		}
		entries, _ := os.ReadDir("/proc")
		for _, i := range c.random.Perm(len(entries)) {
			if n, err := strconv.Atoi(entries[i].Name()); err == nil && kindOf(n) == sought && c.started(n) {
				pid = n
				break
			}
		}
	}
	command, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid))
	parent := parentOf(pid)
	if syscall.Kill(pid, syscall.SIGKILL) != nil {
		return false
	}
	if !withParent || !c.started(parent) || syscall.Kill(parent, syscall.SIGKILL) != nil {
		kind = sought
	}
	c.killed = append(c.killed, kind)
	c.transcript += fmt.Sprintf("%s killed %s: %.120q\n", time.Now().Format("15:04:05.000"), kind, strings.ReplaceAll(string(command), "\x00", " "))
	return true
}

// started reports whether a process is of this world.
func (c *chaos) started(pid int) bool {
	env, _ := os.ReadFile(fmt.Sprintf("/proc/%d/environ", pid)) // it may have just ended
	return strings.Contains("\x00"+string(env), "\x00TMUX_TMPDIR="+c.Env.Get("TMUX_TMPDIR")+"\x00")
}

func parentOf(pid int) (parent int) {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	_, rest, _ := strings.Cut(string(status), "\nPPid:")
	_, _ = fmt.Sscan(rest, &parent) // 0 is nobody's
	return parent
}

func kindOf(pid int) string {
	command, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid)) // it may have just ended
	args := append(strings.Split(string(command), "\x00"), "", "")
	switch program := filepath.Base(args[0]); {
	case program == "overstory" && (args[1] == "run" || args[1] == "watch"):
		return "loop"
	case program == "overstory":
		return args[1]
	case program == "sh" && strings.HasPrefix(args[2], "edit="):
		return "agent"
	default:
		return program
	}
}

func (c *chaos) check() {
	t := c.T.(*testing.T)
	lines := strings.Fields(c.Read("list"))
	slices.Sort(lines)
	equal(t, strings.Join(lines, " "), "a b c d e f g start")
	equal(t, len(strings.Fields(c.Git("log", "--first-parent", "--format=%(trailers:key=Overstory-Task,valueonly)"))), 7)
	equal(t, strings.Count(c.Read("plan.md"), "[x]"), 6)
	equal(t, c.Git("status", "--porcelain", "--untracked-files=all"), "M plan.md\n?? .overstory/config.yaml")
	everyTipPassed(t, c.world, "main", chaosGate)

	diary := c.At(c.diary)
	history := c.Git("log", "--all", "--patch", "--format=", "-m")
	for edit := range strings.FieldsSeq(diary.Read("edits")) {
		if !strings.Contains(history, "+"+edit+"\n") && !strings.HasSuffix(history, "+"+edit) {
			t.Errorf("no ref holds the edit %s", edit)
		}
	}
	mailbox := c.Run("mail", "list")
	for sent := range strings.Lines(diary.Read("mail")) {
		contains(t, mailbox, strings.Fields(sent)[1])
	}

	c.awaitNoProcess()
	if trees := c.Git("worktree", "list") + c.Git("branch"); strings.Contains(trees, c.trees().Worktrees()) || strings.Contains(trees, " overstory/") {
		t.Errorf("worktrees or branches are left:\n%s", trees)
	}
	testkit.Must(t, filepath.WalkDir(filepath.Join(c.Dir, ".git"), func(path string, _ fs.DirEntry, err error) error {
		if strings.HasSuffix(path, ".lock") && !strings.Contains(path, ".git/overstory/") {
			t.Errorf("%s is left", path)
		}
		return err
	}))
}
