package broker

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/overstory-go/overstory/internal/exec/runtime"
	"github.com/overstory-go/overstory/internal/exec/sandbox"
	"github.com/overstory-go/overstory/internal/sys/proc"
	"github.com/overstory-go/overstory/internal/sys/safefile"
)

// HookFunc answers an agent's hook call. It calls respond at most once.
type HookFunc func(ctx context.Context, ev runtime.Event, reply runtime.Reply, respond func(runtime.Reply) error) error

// Server is the pane's end.
type Server struct {
	Hook HookFunc
	// Program is what a command's arguments are added to, in the agent's worktree and with
	// its environment. It refuses the commands that are not for the sandbox.
	Program proc.Cmd
}

// maxRequest is above the largest hook call.
const maxRequest = 64 << 20

// Serve answers calls until the sandbox ends. It does not wait for those under way: one
// may itself be waiting for the agent to end.
func (s Server) Serve(ctx context.Context, inside sandbox.Inside) {
	for {
		conn, err := inside.Calls.Accept()
		if err != nil {
			return
		}
		go func() {
			defer func() { _ = conn.Close() }() // the caller sees whatever went wrong
			status, err := s.answer(ctx, inside, conn.(*net.UnixConn))
			last := response{Status: status}
			if err != nil {
				last.Problem = err.Error()
			}
			_ = json.NewEncoder(conn).Encode(last)
		}()
	}
}

func (s Server) answer(ctx context.Context, inside sandbox.Inside, conn *net.UnixConn) (status int, err error) {
	defer func() {
		if cause := recover(); cause != nil { // or it would end the agent
			err = fmt.Errorf("panic: %v", cause)
		}
	}()
	files, err := receiveFiles(conn)
	for _, file := range files {
		defer func() { _ = file.Close() }() // we write nothing to them
	}
	if err != nil {
		return 0, err
	}
	in := json.NewDecoder(io.LimitReader(conn, maxRequest))
	var req request
	switch err := in.Decode(&req); {
	case err != nil:
		return 0, err
	case req.Hook != nil:
		return 0, s.hook(ctx, inside, *req.Hook, func(reply runtime.Reply) error {
			if err := json.NewEncoder(conn).Encode(response{Reply: &reply}); err != nil {
				return err
			}
			return in.Decode(new(bool))
		})
	case req.Command == nil || len(files) != 2:
		return 0, errors.New("that is no call")
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		defer cancel()
		_, _ = io.Copy(io.Discard, conn) // until the caller has gone
	}()
	return s.command(ctx, inside, *req.Command, files[0], files[1])
}

func receiveFiles(conn *net.UnixConn) (files []*os.File, err error) {
	control := make([]byte, unix.CmsgSpace(2*4))
	_, n, _, _, err := conn.ReadMsgUnix(make([]byte, 1), control)
	if err != nil || n == 0 {
		return nil, err
	}
	messages, err := unix.ParseSocketControlMessage(control[:n])
	if err != nil {
		return nil, err
	}
	fds, err := unix.ParseUnixRights(&messages[0])
	for _, fd := range fds {
		files = append(files, os.NewFile(uintptr(fd), "output"))
	}
	return files, err
}

// hook has git agree on both sides where a turn begins or ends, since the project may then
// look at the branch, or move it. A tool call is not held up for that.
func (s Server) hook(ctx context.Context, inside sandbox.Inside, call hookCall, respond func(runtime.Reply) error) error {
	var unsynced error
	if call.Event.Tool.Name == "" {
		unsynced = inside.Sync(ctx)
	}
	if call.Event.Endpoint != "" {
		call.Event.Endpoint = filepath.Join(inside.Root, filepath.Clean("/"+call.Event.Endpoint))
	}
	return errors.Join(s.Hook(context.WithoutCancel(ctx), call.Event, call.Reply, respond), unsynced)
}

func (s Server) command(ctx context.Context, inside sandbox.Inside, c Command, stdout, stderr *os.File) (int, error) {
	if err := inside.Sync(ctx); err != nil && c.NeedsWork {
		return 0, fmt.Errorf("the repository cannot take your commits: %w", err)
	} else if err != nil {
		fmt.Fprintln(stderr, "warning: the repository does not have your latest commits:", err)
	}
	cmd := s.Program
	cmd.Args = append(cmd.Args[:len(cmd.Args):len(cmd.Args)], c.Args...)
	if rel, err := filepath.Rel(cmd.Dir, c.Dir); err == nil && filepath.IsLocal(rel) && safefile.Exists(c.Dir) {
		cmd.Dir = c.Dir
	}
	cmd.Stdin, cmd.Stdout, cmd.Stderr = bytes.NewReader(c.Input), stdout, stderr
	err := cmd.Run(ctx)
	_ = inside.Sync(ctx) // it may have committed; the next call says what still fails
	if status := proc.ExitCode(err); status >= 0 {
		return status, nil
	}
	return 0, err
}
