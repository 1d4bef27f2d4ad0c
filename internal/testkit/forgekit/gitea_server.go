package forgekit

import (
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/overstory-go/overstory/internal/sys/proc"
	"github.com/overstory-go/overstory/internal/testkit"
)

// giteaSettings keep Gitea on loopback, and from asking the world for anything.
const giteaSettings = `
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = %[1]d
ROOT_URL = http://127.0.0.1:%[1]d/
DISABLE_SSH = true
OFFLINE_MODE = true
GRACEFUL_HAMMER_TIME = 1s
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 20000
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2$1$16
[oauth2]
ENABLED = false
[indexer]
ISSUE_INDEXER_TYPE = db
[cron.update_checker]
ENABLED = false
[log]
LEVEL = Error
logger.router.MODE =
`

// giteaServer is a Gitea's process and its folder.
type giteaServer struct {
	t       testing.TB
	dir     string
	address string
	running *exec.Cmd
	ended   chan struct{}
}

// nobody runs Gitea when the tests run as root, which Gitea refuses to be.
const nobody = 65534

func startGitea(t testing.TB, more []string) *giteaServer {
	t.Helper()
	program := filepath.Join(testkit.Conda(t, "gitea=1.25.5"), "gitea")
	dir, err := os.MkdirTemp("/tmp", "gitea") // unlike t.TempDir, it lies where anyone can reach it
	testkit.Must(t, err)
	free, err := net.Listen("tcp", "127.0.0.1:0")
	testkit.Must(t, err)
	s := &giteaServer{t: t, dir: dir, address: free.Addr().String()}
	t.Cleanup(func() {
		s.end(syscall.SIGKILL)
		if t.Failed() {
			t.Logf("Gitea's log:\n%s", s.log())
		}
		_ = os.RemoveAll(dir) // it is a temporary folder
	})

	// The cache may be in a home that only root can enter.
	_, err = proc.Shell(dir, fmt.Sprintf("ln %[1]s gitea 2>/dev/null || cp %[1]s gitea", proc.Quote(program))).Output(t.Context())
	testkit.Must(t, err)
	settings := filepath.Join(dir, "app.ini")
	testkit.Must(t, os.WriteFile(settings, fmt.Appendf(nil, giteaSettings+strings.Join(more, "\n"), free.Addr().(*net.TCPAddr).Port), 0o600))
	if os.Geteuid() == 0 {
		testkit.Must(t, os.Chown(dir, nobody, nobody))
		testkit.Must(t, os.Chown(settings, nobody, nobody))
	}
	testkit.Must(t, free.Close())
	s.Start()
	return s
}

func (s *giteaServer) command(args ...string) *exec.Cmd {
	cmd := exec.Command(filepath.Join(s.dir, "gitea"), append([]string{"--work-path", s.dir, "--config", filepath.Join(s.dir, "app.ini")}, args...)...)
	// Most of what a push costs is the start of this program for each hook, and much of that is collecting.
	cmd.Dir, cmd.Env = s.dir, []string{"HOME=" + s.dir, "USER=git", "GOGC=400", "PATH=" + os.Getenv("PATH")}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if os.Geteuid() == 0 {
		cmd.SysProcAttr.Credential = &syscall.Credential{Uid: nobody, Gid: nobody}
	}
	return cmd
}

func (s *giteaServer) log() string {
	log, _ := os.ReadFile(filepath.Join(s.dir, "output")) // it may never have started
	return proc.LastLines(string(log), 10)
}

// Start starts the server and waits until it answers.
func (s *giteaServer) Start() {
	s.t.Helper()
	output, err := os.OpenFile(filepath.Join(s.dir, "output"), os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o644)
	testkit.Must(s.t, err)
	cmd, ended := s.command("web"), make(chan struct{})
	cmd.Stdout, cmd.Stderr = output, output
	testkit.Must(s.t, cmd.Start())
	testkit.Must(s.t, output.Close())
	s.running, s.ended = cmd, ended
	go func() {
		_ = cmd.Wait() // its log says why
		close(ended)
	}()
	testkit.Eventually(s.t, "Gitea answers", func() bool {
		select {
		case <-ended:
			s.t.Fatal("Gitea has ended")
		default:
		}
		resp, err := http.Get("http://" + s.address + "/api/v1/version")
		return err == nil && resp.Body.Close() == nil && resp.StatusCode == http.StatusOK
	})
}

// Stop shuts the server down.
func (s *giteaServer) Stop() { s.end(syscall.SIGTERM) }

func (s *giteaServer) end(signal syscall.Signal) {
	if s.running == nil {
		return
	}
	_ = s.running.Process.Signal(signal) // it may have ended by itself
	<-s.ended
	_ = syscall.Kill(-s.running.Process.Pid, syscall.SIGKILL) // any git that it has left
	s.running = nil
}
