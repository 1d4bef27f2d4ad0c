package e2e

import (
	"context"
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/overstory-go/overstory/internal/sys/proc"
	"github.com/overstory-go/overstory/internal/testkit"
)

// window is a person's terminal: a tmux of its own, which is not the project's.
type window struct {
	*world
	socket string
}

// openWindow runs a shell command in a window of that size.
func (w *world) openWindow(width, height int, command string) window {
	w.T.Helper()
	win := window{w, socketDir(w.T) + "/window"}
	win.tmux("new-session", "-d", "-x", strconv.Itoa(width), "-y", strconv.Itoa(height), "-c", w.Dir, "sh", "-c", command+`; echo "exit $?"; read _`)
	w.T.Cleanup(func() { _, _ = win.command("kill-server").Output(context.Background()) })
	return win
}

func (win window) command(args ...string) proc.Cmd {
	return proc.Cmd{Args: append([]string{"tmux", "-u", "-S", win.socket, "-f", "/dev/null"}, args...), Env: win.Env}
}

func (win window) tmux(args ...string) string {
	win.T.Helper()
	out, err := win.command(args...).Output(win.T.Context())
	testkit.Must(win.T, err)
	return string(out)
}

// press presses keys by their names, and types what is no key's name.
func (win window) press(keys ...string) { win.tmux(append([]string{"send-keys"}, keys...)...) }

// shows waits until the screen holds each of want.
func (win window) shows(want ...string) (screen string) {
	win.T.Helper()
	seen := false
	defer func() {
		if !seen {
			win.T.Log("the screen:\n" + screen)
		}
	}()
	for _, text := range want {
		testkit.Eventually(win.T, "the screen shows "+text, func() bool {
			screen = win.tmux("capture-pane", "-p")
			return strings.Contains(screen, text)
		})
	}
	seen = true
	return screen
}

func TestDashboardSeesARunThrough(t *testing.T) {
	t.Parallel()
	sizes := [][2]int{{80, 24}, {200, 50}}
	for i, size := range sizes {
		t.Run(fmt.Sprintf("%dx%d", size[0], size[1]), func(t *testing.T) {
			t.Parallel()
			w, run := liveRun(t)
			win := w.openWindow(size[0], size[1], "overstory dashboard")
			win.shows("1 thing needs you", "Which port? <img", "Either will do.", "0/3 landed")
			win.press("?")
			win.shows("Ctrl-Q comes back")
			win.press("q")
			win.shows("Either will do.")

			// Its terminal and its diff, from outside and from inside.
			win.press("2")
			win.shows("› builder-")
			if !strings.Contains(win.tmux("capture-pane", "-p"), "› builder-3") {
				win.press("j")
			}
			win.shows("builder-3 · builder on shell", "type the host")
			win.press("d")
			win.shows("+draft")
			win.press("d", "Enter")
			win.shows("Ctrl-Q leaves")
			win.press("example")
			win.shows("example")
			win.press("C-q")
			win.shows("1 thing needs you", "example")

			// Another size is another layout, with the same selection.
			other := sizes[1-i]
			for _, to := range [][2]int{{20, 5}, other} {
				win.tmux("resize-window", "-x", strconv.Itoa(to[0]), "-y", strconv.Itoa(to[1]))
			}
			testkit.Eventually(t, "the footer is on the last line", func() bool {
				lines := strings.Split(win.tmux("capture-pane", "-p"), "\n")
				return len(lines) > other[1] && strings.Contains(lines[other[1]-1], "q quit")
			})
			equal(t, strings.Contains(win.shows("› builder-3"), " │ "), other[0] == 200)
			win.tmux("resize-window", "-x", strconv.Itoa(size[0]), "-y", strconv.Itoa(size[1]))

			win.press("1", "r", "Use 8081", "BSpace", "0 #(touch acted)", "Enter")
			win.shows("request  t-2")
			win.press("1", "a", "y")
			win.shows("1/3 landed", "Nothing needs you")
			contains(t, w.Read("port.txt"), "Use 8080 #(touch acted)")

			w.Tmux("send-keys", "-t", w.Agent("builder-3").TmuxSession, "Enter")
			for _, task := range []string{"t-3", "t-4"} {
				win.shows("request  " + task)
				win.press("1", "a", "y")
			}
			win.shows("3/3 landed")
			equal(t, run.Finish().Status, 0)
			contains(t, w.Read("address.txt"), "example\n")

			equal(t, strings.Contains(win.tmux("display", "-p", "#{pane_title}"), "acted"), false)
			w.nothingActed()
			win.press("q")
			win.shows("exit 0")
		})
	}
}

func TestDashboardDirectsAnAgent(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.Run("init", "--gate", "true")
	w.Refused("needs a terminal", "dashboard")
	win := w.openWindow(80, 24, "overstory dashboard")
	win.shows("Nothing yet")
	win.press("j", "k", "Tab", "BTab", "Space", "Enter", "r", "5") // none has anything to act on

	task := w.Task("Listen")
	w.Run("sling", task, "--name", "ear", "--run", "overstory mail wait; overstory mail wait; read _; touch heard")
	w.Await("ear", "awaits-mail")
	win.shows("› ear")
	win.press("n", "Anyone there?", "Enter")
	win.shows("Delivered.", "Anyone there?")

	win.press("s", "n", "d") // anything but y is no
	win.shows("changed nothing yet")
	equal(t, w.Agent("ear").State, "working")
	win.press("d", "s", "y")
	win.shows("Stopped ear.")
	win.press("c", "y")
	win.shows("Resumed ear.")
	w.Await("ear", "awaits-mail")
	w.Run("nudge", "ear")

	w.As("ear").Run("task", "request", task, "cancel", "--reason", "Nothing to hear")
	win.shows("1 thing needs you")
	win.press("1", "x", "Keep listening", "Enter")
	win.shows("Nothing needs you", "Keep listening")

	w.Tmux("send-keys", "-t", w.Agent("ear").TmuxSession, "Enter")
	win.shows("waits to land")
	win.press("1", "m", "y")
	win.shows("Landed 1 task.")
	equal(t, w.Read("heard"), "")
}

func TestViewsSayWhenTheyAreStale(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.Run("init", "--gate", "true")
	views := []window{w.openWindow(100, 24, "overstory dashboard --interval 50"), w.openWindow(100, 24, "overstory status --watch --interval 50")}
	for _, win := range views {
		win.shows("Nothing needs you", "as of ")
	}
	testkit.Must(t, os.Rename(w.Dir, w.Dir+".moved"))
	for _, win := range views {
		win.shows("STALE since ")
	}
	testkit.Must(t, os.Rename(w.Dir+".moved", w.Dir))
	for _, win := range views {
		equal(t, strings.Contains(win.shows("as of "), "STALE"), false)
	}
}
