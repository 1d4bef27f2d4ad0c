package mail_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/overstory-go/overstory/internal/sys/proc"
	"github.com/overstory-go/overstory/internal/testkit"
	"github.com/overstory-go/overstory/mail"
)

// TestMain lets the test binary stand in for other processes that use a store.
func TestMain(m *testing.M) {
	if act := os.Getenv("MAIL_TEST_ACT"); act == "" {
		m.Run()
	} else if err := perform(act, os.Args[1]); err != nil {
		log.Fatal(err)
	}
}

func perform(act, path string) error {
	ctx := context.Background()
	store, err := mail.Open(ctx, path, mail.Options{})
	for more := true; more && err == nil; {
		more = false
		if act == "send" {
			_, err = store.Send(ctx, mail.Draft{From: "a", To: "b"})
			continue
		}
		err = store.Check(ctx, "b", func(unread []mail.Message) (int, error) {
			fmt.Println(unread[0].ID)
			if more = true; act == "hang" {
				_, _ = os.Stdin.Read(make([]byte, 1))
			}
			return 1, nil
		})
	}
	return err
}

func actor(act, path string) proc.Cmd {
	return proc.Cmd{Args: []string{os.Args[0], path}, Env: proc.Env(os.Environ()).With("MAIL_TEST_ACT=" + act)}
}

// together runs processes at once and returns the words that they print.
func together(t *testing.T, count int, cmd proc.Cmd) []string {
	printed := make([]string, count)
	var all sync.WaitGroup
	for i := range count {
		all.Go(func() {
			out, err := cmd.Output(t.Context())
			if printed[i] = string(out); err != nil {
				t.Error(err)
			}
		})
	}
	all.Wait()
	return strings.Fields(strings.Join(printed, ""))
}

func TestManySendersToANewFileAndManyReadersOfOneInbox(t *testing.T) {
	path := filepath.Join(t.TempDir(), "mail.db")
	together(t, 32, actor("send", path))
	link := filepath.Join(t.TempDir(), "link.db")
	testkit.Must(t, os.Symlink(path, link))

	viaLink := make(chan []string)
	go func() { viaLink <- together(t, 4, actor("read", link)) }()
	read := append(together(t, 4, actor("read", path)), <-viaLink...)
	slices.Sort(read)
	if total := len(read); total != 32 || len(slices.Compact(read)) != 32 {
		t.Errorf("8 readers took %d messages: %v", total, read)
	}
}

func TestAReaderThatIsKilledLosesNothing(t *testing.T) {
	t.Parallel()
	o := newOffice(t)
	o.send("a", "b", mail.Status)
	o.send("a", "c", mail.Status)

	silence, never, err := os.Pipe()
	testkit.Must(t, err)
	offered, stdout, err := os.Pipe()
	testkit.Must(t, err)
	cmd := actor("hang", o.path)
	cmd.Stdin, cmd.Stdout = silence, stdout
	reader, err := cmd.Start(t.Context())
	testkit.Must(t, errors.Join(err, silence.Close(), stdout.Close()))
	_, err = bufio.NewReader(offered).ReadString('\n')
	testkit.Must(t, err)

	expect(t, "another inbox", o.check("c", 1), "2")
	expect(t, "while the reader hangs", o.check("b", 1), "")
	testkit.Must(t, syscall.Kill(reader.PID(), syscall.SIGKILL))
	_ = reader.Wait()
	expect(t, "once it is dead", o.check("b", 1), "1")
	testkit.Must(t, errors.Join(never.Close(), offered.Close()))
}

func TestWaitWakesForMailFromAnotherProcess(t *testing.T) {
	o := newOffice(t)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	addressed, other := make(chan error), make(chan error)
	go func() { addressed <- o.Wait(ctx, "b") }()
	go func() { other <- o.Wait(ctx, "c") }()

	together(t, 1, actor("send", o.path))
	testkit.Must(t, <-addressed)
	testkit.Must(t, o.Wait(ctx, "b")) // it is still unread
	cancel()
	if err := <-other; !errors.Is(err, context.Canceled) {
		t.Errorf("waiting on an empty inbox ended with %v", err)
	}
}
