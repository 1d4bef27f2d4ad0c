package sandbox

import (
	"context"
	"errors"
	"io"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/overstory-go/overstory/internal/exec/runtime"
	"github.com/overstory-go/overstory/internal/sys/proc"
)

// online reports whether the command may make outbound connections.
func (r *run) online() bool { return r.Purpose != Gate || r.Settings.Network != "none" }

// connect has slirp4netns give a sandbox's network a way out, but none to the host's
// loopback. That exits when we close a pipe, or die.
func (r *run) connect(ctx context.Context, network *os.File) (disconnect func(), err error) {
	// Bubblewrap's processes are in a user namespace below the one that owns their network.
	const getUserNamespace = 0xb701 // NS_GET_USERNS
	fd, _, errno := syscall.Syscall(syscall.SYS_IOCTL, network.Fd(), getUserNamespace, 0)
	if errno != 0 {
		return nil, unavailable("find the owner of its network: %w", errno)
	}
	owner := os.NewFile(fd, "user namespace")
	pipe, theirs, err := socketPair()
	if err != nil {
		return nil, unavailable("%w", errors.Join(err, owner.Close()))
	}
	program, _ := r.outside.LookPath("slirp4netns")
	said := proc.NewTail(4 << 10)
	helper, err := proc.Cmd{
		Args: []string{
			program, "--configure", "--mtu=65520", "--disable-host-loopback", "--ready-fd=3", "--exit-fd=4",
			"--netns-type=path", "--userns-path=/proc/self/fd/5", "/proc/self/fd/6", "tap0",
		},
		Dir: r.Project.Root, Env: proc.Env{}, Stderr: said, Files: []*os.File{theirs, theirs, owner, network},
	}.Start(context.WithoutCancel(ctx))
	_, _ = owner.Close(), theirs.Close() // it has its own
	if err != nil {
		return nil, unavailable("%w", errors.Join(err, pipe.Close()))
	}
	if _, err := pipe.Read(make([]byte, 1)); err != nil {
		_, _ = pipe.Close(), helper.Wait()
		return nil, explainFailure("slirp4netns", said.String())
	}
	return func() {
		_ = pipe.Close()
		go func() { _ = helper.Wait() }() // the kernel takes its time over a network device
	}, nil
}

// resolverSettings returns the host's resolv.conf with slirp4netns as the server. The
// host's own may well be on its loopback.
func resolverSettings() []byte {
	own, _ := os.ReadFile("/etc/resolv.conf") // without one, there is nothing else to keep
	settings := "nameserver 10.0.2.3\n"
	for line := range strings.Lines(string(own)) {
		if !strings.HasPrefix(line, "nameserver") {
			settings += line
		}
	}
	return []byte(settings)
}

// lowestPort is the first that an ordinary user can listen on.
const lowestPort = 1024

// hostPorts returns the ports of the host's loopback that the command reaches as its own:
// those that the settings name, its proxies and package mirrors, and an agent's model.
func (r *run) hostPorts() []int {
	var addresses []string
	if r.online() {
		for _, entry := range r.env {
			name, value, _ := strings.Cut(entry, "=")
			if name = strings.ToUpper(name); isMirrorVariable(name) || r.Purpose == Agent && isModelVariable(name) {
				addresses = append(addresses, value)
			}
		}
	}
	if home, known := runtime.Homes(r.env, r.tree.Top)[r.Runtime]; known {
		setting := regexp.MustCompile(`(?i)(?:base_?url|proxy)"?\s*[:=]\s*["'][^"']*`)
		for _, name := range []string{"settings.json", "config.toml", "models.json"} {
			text, _ := os.ReadFile(filepath.Join(home.Dir, name)) // each CLI has some of them
			addresses = append(addresses, setting.FindAllString(string(text), -1)...)
		}
	}
	ports := slices.Clone(r.Settings.HostPorts)
	loopback := regexp.MustCompile(`(?:\blocalhost|\b127\.0\.0\.1|\[::1\]):(\d+)`)
	for _, match := range loopback.FindAllStringSubmatch(strings.Join(addresses, " "), -1) {
		if port, _ := strconv.Atoi(match[1]); port >= lowestPort && port <= 65535 {
			ports = append(ports, port)
		}
	}
	slices.Sort(ports)
	return slices.Compact(ports)
}

func isMirrorVariable(name string) bool {
	return name != "NO_PROXY" && slices.ContainsFunc([]string{"PROXY", "_REGISTRY", "_INDEX_URL"}, func(end string) bool { return strings.HasSuffix(name, end) })
}

func isModelVariable(name string) bool {
	return slices.ContainsFunc([]string{"ANTHROPIC_", "OPENAI_", "CODEX_", "GOOGLE_GEMINI_", "OLLAMA_", "OTEL_"}, func(start string) bool { return strings.HasPrefix(name, start) })
}

// forward passes each connection to a port inside on to the same port outside.
func forward(ctx context.Context, listener net.Listener) {
	_, port, _ := net.SplitHostPort(listener.Addr().String())
	for {
		inner, err := listener.Accept()
		if err != nil {
			return
		}
		go func() {
			defer func() { _ = inner.Close() }() // the other end sees whatever went wrong
			outer, err := new(net.Dialer).DialContext(ctx, "tcp", "127.0.0.1:"+port)
			if err != nil {
				outer, err = new(net.Dialer).DialContext(ctx, "tcp", "[::1]:"+port)
			}
			if err != nil {
				return
			}
			defer func() { _ = outer.Close() }()
			defer context.AfterFunc(ctx, func() { _ = outer.Close() })()
			sent := make(chan struct{})
			go func() {
				defer close(sent)
				pass(outer, inner)
			}()
			pass(inner, outer)
			<-sent
		}()
	}
}

// pass copies one direction of a connection, and then its end.
func pass(to, from net.Conn) {
	_, _ = io.Copy(to, from)
	_ = to.(*net.TCPConn).CloseWrite()
}
