package sandbox

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"os/signal"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/overstory-go/overstory/internal/sys/proc"
)

// Only a process inside can listen on the sandbox's loopback. So the first one makes the
// listeners, hands them out through a socket, and then becomes the command. This file is
// both ends of that.

// The descriptors that the first process is started with.
const (
	doorFD   = 3
	stderrFD = 4
)

// request says what to listen on.
type request struct {
	Ports  []int
	Broker bool
}

// Enter is the first process in a sandbox. It returns only if args cannot be run.
func Enter(args []string, env proc.Env) error {
	// A signal that is caught here has its usual effect on the command.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM)
	door := os.NewFile(doorFD, "door")
	answers := bufio.NewReader(door)
	line, err := answers.ReadBytes('\n')
	if err != nil {
		return err
	}
	var wanted request
	if err := json.Unmarshal(line, &wanted); err != nil {
		return err
	}
	fds, err := openHandles(wanted)
	if err != nil {
		return err
	}
	if err := unix.Sendmsg(doorFD, []byte{1}, unix.UnixRights(fds...), nil, 0); err != nil {
		return err
	}
	if _, err := answers.ReadByte(); err != nil {
		return err
	}
	for _, fd := range fds {
		_ = unix.Close(fd) // they are the other side's now
	}
	if err := errors.Join(unix.Dup2(stderrFD, 2), unix.Close(stderrFD), door.Close()); err != nil {
		return err
	}
	return proc.Replace(args, env)
}

// openHandles returns the network, the root folder, the broker's socket if that is wanted,
// and the listeners on the ports.
func openHandles(wanted request) (fds []int, err error) {
	for _, path := range []string{"/proc/self/ns/net", "/"} {
		fd, err := unix.Open(path, unix.O_RDONLY, 0)
		if err != nil {
			return nil, fmt.Errorf("open %s: %w", path, err)
		}
		fds = append(fds, fd)
	}
	listen := func(domain int, address unix.Sockaddr) error {
		fd, err := unix.Socket(domain, unix.SOCK_STREAM, 0)
		if err == nil {
			err = errors.Join(unix.Bind(fd, address), unix.Listen(fd, unix.SOMAXCONN))
		}
		if err == nil {
			fds = append(fds, fd)
		}
		return err
	}
	if wanted.Broker {
		if err := listen(unix.AF_UNIX, &unix.SockaddrUnix{Name: BrokerSocket}); err != nil {
			return nil, fmt.Errorf("listen on %s: %w", BrokerSocket, err)
		}
	}
	for _, port := range wanted.Ports {
		if err := listen(unix.AF_INET, &unix.SockaddrInet4{Port: port, Addr: [4]byte{127, 0, 0, 1}}); err != nil {
			return nil, fmt.Errorf("listen on port %d: %w", port, err)
		}
		_ = listen(unix.AF_INET6, &unix.SockaddrInet6{Port: port, Addr: [16]byte{15: 1}}) // the kernel may have no IPv6
	}
	return fds, nil
}

// handles is what openHandles has opened.
type handles struct {
	network, root *os.File
	broker        net.Listener
	ports         []net.Listener
}

func (h handles) close() {
	_, _ = h.network.Close(), h.root.Close() // none was written
	for _, listener := range append(h.ports, h.broker) {
		if listener != nil {
			_ = listener.Close()
		}
	}
}

// errNoWord says that the sandbox ended before its first process had spoken.
var errNoWord = errors.New("the sandbox did not come up")

// greet is the outer end of Enter.
func greet(door *net.UnixConn, wanted request) (h handles, err error) {
	if err := json.NewEncoder(door).Encode(wanted); err != nil {
		return h, errNoWord
	}
	control := make([]byte, unix.CmsgSpace(4*(3+2*len(wanted.Ports))))
	_, n, _, _, err := door.ReadMsgUnix(make([]byte, 1), control)
	if err != nil || n == 0 {
		return h, errNoWord
	}
	messages, err := unix.ParseSocketControlMessage(control[:n])
	if err != nil {
		return h, err
	}
	fds, err := unix.ParseUnixRights(&messages[0])
	if err != nil {
		return h, err
	}
	h.network, h.root = os.NewFile(uintptr(fds[0]), "network"), os.NewFile(uintptr(fds[1]), "root")
	for i, fd := range fds[2:] {
		file := os.NewFile(uintptr(fd), "listener "+strconv.Itoa(i))
		listener, err := net.FileListener(file)
		if err := errors.Join(err, file.Close()); err != nil {
			h.close()
			return handles{}, err
		}
		if i == 0 && wanted.Broker {
			h.broker = listener
		} else {
			h.ports = append(h.ports, listener)
		}
	}
	return h, nil
}

// socketPair returns the two ends of a connection, the second for a child.
func socketPair() (*net.UnixConn, *os.File, error) {
	syscall.ForkLock.RLock() // so that no other child inherits them
	fds, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM, 0)
	if err == nil {
		unix.CloseOnExec(fds[0])
		unix.CloseOnExec(fds[1])
	}
	syscall.ForkLock.RUnlock()
	if err != nil {
		return nil, nil, err
	}
	ours, theirs := os.NewFile(uintptr(fds[0]), "door"), os.NewFile(uintptr(fds[1]), "door")
	conn, err := net.FileConn(ours)
	if err := errors.Join(err, ours.Close()); err != nil {
		return nil, nil, errors.Join(err, theirs.Close())
	}
	return conn.(*net.UnixConn), theirs, nil
}
