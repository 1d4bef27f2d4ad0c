package wire_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/exec/wire"
	"github.com/overstory-go/overstory/internal/testkit"
)

// line is a hub's listener, whose connections a test can cut.
type line struct {
	net.Listener
	mu    sync.Mutex
	conns []net.Conn
}

func (l *line) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	l.mu.Lock()
	defer l.mu.Unlock()
	if err == nil {
		l.conns = append(l.conns, conn)
	}
	return conn, err
}

func (l *line) cut() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, conn := range l.conns {
		_ = conn.Close()
	}
}

// serve starts a hub with the routes that setUp gives it, and returns a ticket to it.
func serve(t *testing.T, setUp func(*wire.Server, *line)) wire.Ticket {
	dir := t.TempDir()
	identity, err := wire.LoadIdentity(t.Context(), filepath.Join(dir, "hub.pem"))
	testkit.Must(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	testkit.Must(t, err)
	server := &wire.Server{Identity: identity, Log: log.New(io.Discard, "", 0), Admit: func(_, token string) error {
		if token != "good" {
			return fault.New(wire.CodeRevoked, "no")
		}
		return nil
	}}
	l := &line{Listener: listener}
	setUp(server, l)
	served := make(chan error)
	go func() { served <- server.Serve(t.Context(), l) }()
	t.Cleanup(func() { testkit.Must(t, <-served) })
	return wire.Ticket{Hub: listener.Addr().String(), Pin: identity.Pin(), Agent: "ann", Token: "good"}
}

func dial(t *testing.T, ticket wire.Ticket) *wire.Client {
	client := wire.Dial(ticket)
	t.Cleanup(client.Close)
	return client
}

// relayed returns the ticket with a relay of its own.
func relayed(t *testing.T, ticket wire.Ticket) wire.Ticket {
	dir, err := os.MkdirTemp("/tmp", "ov") // a socket's path must be short
	testkit.Must(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	socket := filepath.Join(dir, "hub")
	stop, err := dial(t, ticket).Relay(socket)
	testkit.Must(t, err)
	t.Cleanup(stop)
	ticket.Relay = socket
	return ticket
}

// bothWays runs a test with clients that call the hub, and with ones that call a relay.
func bothWays(t *testing.T, test func(*testing.T, func(wire.Ticket) *wire.Client)) {
	t.Run("direct", func(t *testing.T) {
		test(t, func(ticket wire.Ticket) *wire.Client { return dial(t, ticket) })
	})
	t.Run("relayed", func(t *testing.T) {
		test(t, func(ticket wire.Ticket) *wire.Client { return dial(t, relayed(t, ticket)) })
	})
}

func TestTheCallersOfARelayShareOneConnectionAndOutliveIt(t *testing.T) {
	var hub *line
	ticket := relayed(t, serve(t, func(s *wire.Server, l *line) {
		hub = l
		wire.Ask.Handle(s, func(context.Context, wire.Call, wire.None) (wire.Rules, error) { return wire.Rules{}, nil })
	}))
	connectionsAfter := func(calls int) int {
		for range calls {
			_, err := wire.Ask.Call(t.Context(), dial(t, ticket), wire.None{})
			testkit.Must(t, err)
		}
		hub.mu.Lock()
		defer hub.mu.Unlock()
		return len(hub.conns)
	}
	if got := connectionsAfter(5); got != 1 {
		t.Errorf("five callers made %d connections", got)
	}
	testkit.Must(t, os.Remove(ticket.Relay))
	if got := connectionsAfter(1); got != 2 {
		t.Errorf("without the relay there are %d connections", got)
	}
}

func TestACallWhoseAnswerIsLostTakesEffectOnce(t *testing.T) { bothWays(t, testLostAnswer) }

func testLostAnswer(t *testing.T, dial func(wire.Ticket) *wire.Client) {
	var effects, arrivals atomic.Int32
	ticket := serve(t, func(s *wire.Server, l *line) {
		repeated, admit := make(chan struct{}), s.Admit
		s.Admit = func(agent, token string) error {
			if arrivals.Add(1) == 2 {
				close(repeated)
			}
			return admit(agent, token)
		}
		wire.Run.Handle(s, func(context.Context, wire.Call, wire.Command) (wire.Outcome, error) {
			if effects.Add(1) == 1 { // it is still at work when the repeat comes
				l.cut()
				<-repeated
			}
			return wire.Outcome{Status: int(effects.Load())}, nil
		})
	})
	client := dial(ticket)
	for want := 1; want <= 2; want++ {
		if got, err := wire.Run.Call(t.Context(), client, wire.Command{}); err != nil || got.Status != want {
			t.Errorf("call %d was answered as call %d, with %v", want, got.Status, err)
		}
	}
}

func TestAHubThatWasRestartedKnowsWhichCallsMayHaveRun(t *testing.T) { bothWays(t, testRestartedHub) }

func testRestartedHub(t *testing.T, dial func(wire.Ticket) *wire.Client) {
	identity, err := wire.LoadIdentity(t.Context(), filepath.Join(t.TempDir(), "hub.pem"))
	testkit.Must(t, err)
	// start starts a hub. One that is doomed is killed in its first call.
	start := func(address string, doomed bool) string {
		listener, err := net.Listen("tcp", address)
		testkit.Must(t, err)
		l, server := &line{Listener: listener}, &wire.Server{Identity: identity, Admit: func(_, _ string) error { return nil }}
		wire.Run.Handle(server, func(_ context.Context, call wire.Call, _ wire.Command) (wire.Outcome, error) {
			if doomed {
				_ = l.Close()
				l.cut()
			}
			return wire.Outcome{Stdout: fmt.Append(nil, "interrupted: ", call.Interrupted)}, nil
		})
		go func() { _ = server.Serve(t.Context(), l) }()
		if !doomed {
			t.Cleanup(func() { _ = l.Close() })
		}
		return listener.Addr().String()
	}
	unused, err := net.Listen("tcp", "127.0.0.1:0")
	testkit.Must(t, errors.Join(err, unused.Close()))

	for address, want := range map[string]string{start("127.0.0.1:0", true): "interrupted: true", unused.Addr().String(): "interrupted: false"} {
		client := dial(wire.Ticket{Hub: address, Pin: identity.Pin()})
		client.Waiting = func(error) { start(address, false) }
		if got, err := wire.Run.Call(t.Context(), client, wire.Command{}); err != nil || string(got.Stdout) != want {
			t.Errorf("got %q and %v, want %q", got.Stdout, err, want)
		}
	}
}

func TestAnAttachmentArrivesWholeWhenItIsSentAgain(t *testing.T) { bothWays(t, testResentAttachment) }

func testResentAttachment(t *testing.T, dial func(wire.Ticket) *wire.Client) {
	content := strings.Repeat("\x00{\n", 1<<20)
	var got []byte
	ticket := serve(t, func(s *wire.Server, _ *line) {
		wire.Push.Handle(s, func(_ context.Context, call wire.Call, d wire.Delivery) (_ wire.None, err error) {
			if !call.Interrupted {
				runtime.Goexit()
			}
			got, err = io.ReadAll(d.Reader())
			return wire.None{}, err
		})
	})
	pack, err := wire.Attach(func(w io.Writer) error {
		_, err := io.WriteString(w, content)
		return err
	})
	testkit.Must(t, err)
	defer pack.Close()
	if _, err := wire.Push.Call(t.Context(), dial(ticket), wire.Delivery{Attachment: pack}); err != nil || string(got) != content {
		t.Errorf("%d of %d bytes arrived, with %v", len(got), len(content), err)
	}
}

func TestAHubThatCannotCheckATokenHasNotRefusedIt(t *testing.T) {
	ticket := serve(t, func(s *wire.Server, _ *line) {
		admit := s.Admit
		s.Admit = func(string, string) error {
			s.Admit = admit
			return syscall.EMFILE
		}
		wire.Ask.Handle(s, func(context.Context, wire.Call, wire.None) (wire.Rules, error) { return wire.Rules{}, nil })
	})
	_, err := wire.Ask.Call(t.Context(), dial(t, ticket), wire.None{})
	testkit.Must(t, err)
}

func TestEachEndRefusesAStranger(t *testing.T) { bothWays(t, testStrangers) }

func testStrangers(t *testing.T, dial func(wire.Ticket) *wire.Client) {
	var admissions atomic.Int32
	ticket := serve(t, func(s *wire.Server, _ *line) {
		admit := s.Admit
		s.Admit = func(agent, token string) error {
			admissions.Add(1)
			return admit(agent, token)
		}
		wire.Ask.Handle(s, func(context.Context, wire.Call, wire.None) (wire.Rules, error) { return wire.Rules{}, nil })
	})

	misled := ticket
	misled.Pin = "another"
	ctx, giveUp := context.WithCancel(t.Context())
	client := dial(misled)
	client.Waiting = func(error) { giveUp() }
	if _, err := wire.Ask.Call(ctx, client, wire.None{}); fault.CodeOf(err) != wire.CodeOutOfReach || admissions.Load() != 0 {
		t.Errorf("another hub was shown the token %d times: %v", admissions.Load(), err)
	}

	ticket.Token = "bad"
	if _, err := wire.Ask.Call(t.Context(), dial(ticket), wire.None{}); fault.CodeOf(err) != wire.CodeRevoked {
		t.Errorf("a wrong token: %v", err)
	}
}
