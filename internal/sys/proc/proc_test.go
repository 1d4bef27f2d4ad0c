package proc

import (
	"bufio"
	"context"
	"crypto/rand"
	"errors"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
)

func TestAFailureCarriesStatusAndStderr(t *testing.T) {
	out, err := Shell("", "echo result; echo reason >&2; exit 7").Output(t.Context())
	if string(out) != "result\n" || ExitCode(err) != 7 || !strings.HasSuffix(err.Error(), ": reason") {
		t.Errorf("got %q, status %d, %v", out, ExitCode(err), err)
	}
	if got := ExitCode(Shell("", "kill -9 $$").Run(t.Context())); got != 137 {
		t.Errorf("a killed program has status %d", got)
	}
	if got := ExitCode(Cmd{Args: []string{"/no/such/program"}}.Run(t.Context())); got != -1 {
		t.Errorf("a missing program has status %d", got)
	}
}

// startMarked starts a script under a mark of its own, and returns when it has
// printed a line.
func startMarked(ctx context.Context, t *testing.T, script string) (*Process, string) {
	t.Helper()
	r, w, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _, _ = r.Close(), w.Close() }()
	mark := "TEST_MARK=" + rand.Text()
	cmd := Shell("", script)
	cmd.Env, cmd.Stdout = Env(os.Environ()).With(mark), w
	p, err := cmd.Start(ctx)
	if err == nil {
		_, err = bufio.NewReader(r).ReadString('\n')
	}
	if err != nil {
		t.Fatal(err)
	}
	return p, mark
}

func TestCancellingEndsChildrenToo(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	p, mark := startMarked(ctx, t, "(trap '' TERM; echo up; exec sleep 600) & wait")
	cancel()
	if err := p.Wait(); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(time.Millisecond) {
		if left, _ := Marked(mark); len(left) == 0 {
			break
		} else if time.Now().After(deadline) {
			t.Fatalf("%v are left", left)
		}
	}
}

func TestEndMarkedEndsItsOwnAndNoOthers(t *testing.T) {
	p, mark := startMarked(t.Context(), t, "(sleep 600 &); env -i /bin/sh -c 'echo up; exec sleep 600' & wait")
	other, otherMark := startMarked(t.Context(), t, "echo up; exec sleep 600")
	found, err := Marked(mark)
	if err != nil || len(found) != 3 {
		t.Fatalf("want the shell, its orphan and its unmarked child, got %v, %v", found, err)
	}
	if err := EndMarked(t.Context(), mark); err != nil {
		t.Fatal(err)
	}
	if alive := slices.DeleteFunc(found, func(pid int) bool { return parentOf(pid) < 0 }); len(alive) > 0 {
		t.Errorf("%v are left", alive)
	}
	if left, _ := Marked(otherMark); !slices.Equal(left, []int{other.PID()}) {
		t.Errorf("another mark's processes are %v", left)
	}
	_ = p.Wait()
}

func TestTheShellReadsBackWhatIsQuoted(t *testing.T) {
	words := []string{"", "plain", "two words", "it's", `"$HOME" \ *`, "a\nb", "~", "x=y", "#", "é;"}
	out, err := Shell("", `printf '%s\0' `+Quote(words...)).Output(t.Context())
	if got := strings.Split(string(out), "\x00"); err != nil || !slices.Equal(got[:len(got)-1], words) {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestTailKeepsTheEnd(t *testing.T) {
	tail, all := NewTail(10), ""
	for i := range 50 {
		part := strings.Repeat(string(rune('a'+i%26)), i%23)
		_, _ = tail.Write([]byte(part))
		if all += part; tail.String() != all[max(0, len(all)-10):] {
			t.Fatalf("after %q it holds %q", all, tail)
		}
	}
}

func TestEnvSetsAndRemovesWholeNames(t *testing.T) {
	env := Env{"A=1", "AB=2", "B_X=3", "B_Y=4"}.With("A=5").Without("B_*")
	if !slices.Equal(env, Env{"AB=2", "A=5"}) || env.Get("A") != "5" || env.Only("NONE") == nil {
		t.Errorf("got %q", env)
	}
}

// On macOS a shell's environment cannot be read. An emptied one stands in for that.
func TestAnOrphanThatShowsNoMarkIsFoundByItsSession(t *testing.T) {
	const orphan = "(env -i /bin/sh -c 'echo up; exec sleep 600' &); "
	marked, mark := startMarked(t.Context(), t, orphan+"exec sleep 600")
	host, _ := startMarked(t.Context(), t, orphan+"exec sleep 600")
	defer func() { _, _ = marked.Wait(), host.signal(syscall.SIGKILL) }()
	count := func(mark string, hosts ...int) int {
		found, err := Marked(mark, hosts...)
		if err != nil {
			t.Fatal(err)
		}
		return len(found)
	}
	if !Until(t.Context(), time.Minute, func() bool { return count(mark) == 2 && count(mark, host.PID()) == 3 }) {
		t.Errorf("found %d by the mark, and %d with the host", count(mark), count(mark, host.PID()))
	}
	if err := EndMarked(t.Context(), mark, host.PID()); err != nil {
		t.Fatal(err)
	}
	if left := count(mark, marked.PID(), host.PID()); left > 0 || parentOf(host.PID()) < 0 {
		t.Errorf("%d are left, or the host was ended", left)
	}
}
