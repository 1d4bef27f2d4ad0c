package pane

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/overstory-go/overstory/internal/sys/proc"
)

// ErrHungUp says that the pane was closed under the program.
var ErrHungUp = errors.New("its tmux session was closed")

// Run runs the program on our terminal and returns its exit status, once all
// that it started has ended too.
func (l Launch) Run(ctx context.Context) (int, error) {
	// Ctrl-C is for the program. It is caught here, not ignored, because the
	// program would inherit being deaf to it.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGINT, syscall.SIGQUIT)
	live, stop := signal.NotifyContext(ctx, syscall.SIGHUP, syscall.SIGTERM)
	defer stop()

	kept, err := openLog(l.Output)
	if err != nil {
		return 0, err
	}
	log := l.Env.Secrets().Redactor(kept)
	defer func() { _, _ = log.Flush(), kept.file.Close() }() // the status matters more

	cmd := proc.Cmd{Args: l.Args, Dir: l.Dir, Env: l.Env, Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr, Foreground: true}
	if l.Confined != nil {
		cmd.Via = l.runConfined
	}
	keepOutput := func() {
		screen, _ := l.Server.Pane(l.Session).History(ctx) // the server may be gone
		fmt.Fprintln(log, strings.TrimSpace(screen))
	}
	if !l.Interactive {
		if keepOutput, err = tee(&cmd, log); err != nil {
			return 0, err
		}
	}

	err = cmd.Run(live)
	ended := proc.EndMarked(ctx, EnvMark+"="+l.Env.Get(EnvMark), os.Getpid())
	keepOutput()
	switch status := proc.ExitCode(err); {
	case live.Err() != nil, status == 128+int(syscall.SIGHUP):
		return status, ErrHungUp
	case status < 0 && l.Confined != nil: // the sandbox's trouble, and not the task's
		fmt.Fprintln(log, err)
		return 127, errors.Join(err, ended)
	case status < 0:
		fmt.Fprintln(log, err)
		return 127, ended
	default:
		return status, ended
	}
}

// tee sends the command's output to log as well as to the terminal. The
// function that it returns waits for the rest of it.
func tee(cmd *proc.Cmd, log io.Writer) (func(), error) {
	r, w, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	cmd.Stdout, cmd.Stderr = w, w
	copied := make(chan struct{})
	go func() {
		defer close(copied)
		_, _ = io.Copy(io.MultiWriter(log, os.Stdout), r)
		_, _ = io.Copy(io.Discard, r) // a full disk must not block the command
	}()
	return func() {
		_ = w.Close()
		_ = r.SetReadDeadline(time.Now().Add(2 * time.Second)) // something that escaped may still hold the pipe
		<-copied
		_ = r.Close()
	}, nil
}

// MaxOutput is how much of an agent's output is kept: between half of it and all.
const MaxOutput = 2 << 20

// cappedLog appends to a file, and drops its older half when it is full.
type cappedLog struct {
	file *os.File
	size int64
}

func openLog(path string) (*cappedLog, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return nil, err
	}
	file, err := os.OpenFile(path, os.O_CREATE|os.O_TRUNC|os.O_RDWR|os.O_APPEND, 0o600)
	return &cappedLog{file: file}, err
}

func (l *cappedLog) Write(p []byte) (int, error) {
	n, err := l.file.Write(p)
	l.size += int64(n)
	if err != nil || l.size <= MaxOutput {
		return n, err
	}
	newer := make([]byte, MaxOutput/2)
	if _, err = l.file.ReadAt(newer, l.size-int64(len(newer))); err == nil {
		err = l.file.Truncate(0)
	}
	if err == nil {
		l.size = int64(len(newer))
		_, err = l.file.Write(newer)
	}
	return n, err
}

// LastOutput returns the last lines that the agent with the folder dir printed.
func LastOutput(dir string, lines int) string {
	data, _ := os.ReadFile(filepath.Join(dir, OutputFile)) // it may have printed nothing
	tail := proc.NewTail(8 << 10)
	_, _ = tail.Write(data)
	return proc.LastLines(tail.String(), lines)
}
