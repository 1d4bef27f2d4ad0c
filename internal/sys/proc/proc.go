// Package proc is the only place that starts, finds and ends processes.
package proc

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"
)

// Cmd is a program to run. No shell is involved unless Args names one.
type Cmd struct {
	Args []string
	Dir  string
	Env  Env // nil inherits ours

	Stdin          io.Reader
	Stdout, Stderr io.Writer
	Files          []*os.File // its descriptors from 3 on

	// Foreground keeps the program in our process group, so that it can use
	// the terminal. Otherwise it gets a session of its own: a Ctrl-C meant for
	// us does not reach it, and cancelling ends its children too.
	Foreground bool

	// Via, if not nil, is given the command to run in Run's place, as in a sandbox.
	// Such a command cannot be started and left running.
	Via func(context.Context, Cmd) error
}

// Shell returns a Cmd that runs script under sh in dir.
func Shell(dir, script string) Cmd {
	return Cmd{Args: []string{"/bin/sh", "-c", script}, Dir: dir}
}

// Error is a program that could not start or did not exit with 0.
type Error struct {
	Name   string
	Stderr string
	Err    error
}

func (e *Error) Error() string {
	if e.Stderr == "" {
		return fmt.Sprintf("%s: %v", e.Name, e.Err)
	}
	return e.Name + ": " + e.Stderr
}

func (e *Error) Unwrap() error { return e.Err }

// ExitCode returns the status behind err as a shell would report it: 0 for
// nil, 128+N for signal N, and -1 if the program never ran.
func ExitCode(err error) int {
	if err == nil {
		return 0
	}
	exit, ok := errors.AsType[*exec.ExitError](err)
	if !ok {
		return -1
	}
	if status, ok := exit.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return 128 + int(status.Signal())
	}
	return exit.ExitCode()
}

// grace is how long a process has to clean up after SIGTERM, and how long a
// grandchild may hold a pipe open after its parent has exited.
const grace = 2 * time.Second

// Process is a program that was started.
type Process struct {
	ctx context.Context
	cmd *exec.Cmd
}

// Start starts the program. The caller must Wait for it.
func (c Cmd) Start(ctx context.Context) (*Process, error) {
	if c.Via != nil {
		return nil, &Error{Name: c.Args[0], Err: errors.ErrUnsupported}
	}
	cmd := exec.CommandContext(ctx, c.Args[0], c.Args[1:]...)
	cmd.Dir, cmd.Env, cmd.ExtraFiles = c.Dir, c.Env, c.Files
	if mark, ok := ctx.Value(markKey{}).(string); ok {
		cmd.Env = append(cmd.Environ(), mark)
	}
	cmd.Stdin, cmd.Stdout, cmd.Stderr = c.Stdin, c.Stdout, c.Stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: !c.Foreground}
	cmd.WaitDelay = grace
	p := &Process{ctx, cmd}
	cmd.Cancel = func() error { return p.signal(syscall.SIGTERM) }
	if err := cmd.Start(); err != nil {
		return nil, &Error{Name: c.Args[0], Err: err}
	}
	return p, nil
}

// PID returns the process id.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Wait waits for the program to exit. If its context ended first, the error
// wraps the context's, and nothing is left of its process group.
func (p *Process) Wait() error {
	err := p.cmd.Wait()
	if err == nil || errors.Is(err, exec.ErrWaitDelay) {
		return nil
	}
	if p.ctx.Err() != nil {
		_ = p.signal(syscall.SIGKILL) // usually all are gone already
		err = p.ctx.Err()
	}
	return &Error{Name: p.cmd.Args[0], Err: err}
}

func (p *Process) signal(sig syscall.Signal) error {
	if p.cmd.SysProcAttr.Setsid {
		return syscall.Kill(-p.PID(), sig)
	}
	return p.cmd.Process.Signal(sig)
}

// Run starts the program and waits for it.
func (c Cmd) Run(ctx context.Context) error {
	if via := c.Via; via != nil {
		c.Via = nil
		return via(ctx, c)
	}
	p, err := c.Start(ctx)
	if err != nil {
		return err
	}
	return p.Wait()
}

// Output runs the program and returns its stdout, unless Stdout takes that. Its
// stderr goes into the error.
func (c Cmd) Output(ctx context.Context) ([]byte, error) {
	var stdout bytes.Buffer
	stderr := NewTail(16 << 10)
	c.Stdout, c.Stderr = cmp.Or(c.Stdout, io.Writer(&stdout)), stderr
	err := c.Run(ctx)
	if e, ok := errors.AsType[*Error](err); ok {
		e.Stderr = strings.TrimSpace(Redact(stderr.String()))
	}
	return stdout.Bytes(), err
}

// Log runs the program, and writes all that it prints to out, without the secrets
// of its environment.
func (c Cmd) Log(ctx context.Context, out io.Writer) error {
	redactor := c.Env.Secrets().Redactor(out)
	c.Stdout, c.Stderr = redactor, redactor
	return cmp.Or(c.Run(ctx), redactor.Flush())
}

// Detach starts a program that outlives us.
func (c Cmd) Detach() error {
	p, err := c.Start(context.Background())
	if err != nil {
		return err
	}
	go func() { _ = p.Wait() }() // reaps it, should it exit before we do
	return nil
}

// Replace makes this process the program that args name. It returns only if it cannot.
func Replace(args []string, env Env) error {
	path, err := exec.LookPath(args[0])
	if err == nil {
		err = syscall.Exec(path, args, env)
	}
	return &Error{Name: args[0], Err: err}
}

// Installed reports whether name is an executable, or one on our PATH.
func Installed(name string) bool {
	_, err := exec.LookPath(name)
	return err == nil
}

// Quote returns args as one line that sh splits into the same words.
func Quote(args ...string) string {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-./:,@%+"
	words := make([]string, len(args))
	for i, arg := range args {
		if arg == "" || strings.Trim(arg, plain) != "" {
			arg = "'" + strings.ReplaceAll(arg, "'", `'\''`) + "'"
		}
		words[i] = arg
	}
	return strings.Join(words, " ")
}
