// Package broker is how an agent in the sandbox reaches its project: its hooks and commands
// call its pane, which is outside.
//
// The socket exists only in that one sandbox, so it is the agent's token. Who is calling
// is never said, and cannot be changed from inside.
package broker

import (
	"context"
	"encoding/json"
	"errors"
	"net"
	"os"

	"golang.org/x/sys/unix"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/exec/runtime"
	"github.com/overstory-go/overstory/internal/exec/sandbox"
	"github.com/overstory-go/overstory/internal/sys/proc"
)

// A call is one byte, which carries a command's stdout and stderr, and then a request. It
// is answered with a response. To a hook's reply the caller says whether it was passed on.

type request struct {
	Hook    *hookCall
	Command *Command
}

type hookCall struct {
	Event runtime.Event
	Reply runtime.Reply
}

// Command is a command line, without the program's name.
type Command struct {
	Args  []string
	Dir   string
	Input []byte // what it is to read from stdin
	// NeedsWork has it refused unless the repository has all the agent's commits.
	NeedsWork bool
}

type response struct {
	Reply   *runtime.Reply // of a hook; the last response has none
	Status  int
	Problem string
}

// Inside reports whether env is that of an agent in the sandbox.
func Inside(env proc.Env) bool { return env.Get(sandbox.EnvBroker) != "" }

// Hook has the pane answer a hook call. reply is what others have to say to it already.
func Hook(ctx context.Context, env proc.Env, ev runtime.Event, reply runtime.Reply, respond func(runtime.Reply) error) error {
	_, err := call(ctx, env, request{Hook: &hookCall{ev, reply}}, nil, respond)
	return err
}

// Run has the pane run a command, and returns its exit status.
func Run(ctx context.Context, env proc.Env, c Command, stdout, stderr *os.File) (int, error) {
	return call(ctx, env, request{Command: &c}, unix.UnixRights(int(stdout.Fd()), int(stderr.Fd())), nil)
}

func call(ctx context.Context, env proc.Env, req request, files []byte, respond func(runtime.Reply) error) (status int, err error) {
	unreached := func(err error) error {
		return fault.New(fault.Unavailable, "cannot reach the project from the sandbox: %w", err)
	}
	conn, err := net.DialUnix("unix", nil, &net.UnixAddr{Name: env.Get(sandbox.EnvBroker)})
	if err != nil {
		return 0, unreached(err)
	}
	defer func() { _ = conn.Close() }() // all was answered by then
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	out, in := json.NewEncoder(conn), json.NewDecoder(conn)
	if _, _, err := conn.WriteMsgUnix([]byte{1}, files, nil); err != nil {
		return 0, unreached(err)
	}
	if err := out.Encode(req); err != nil {
		return 0, unreached(err)
	}
	for {
		var answer response
		switch err := in.Decode(&answer); {
		case err != nil:
			return 0, unreached(err)
		case answer.Problem != "":
			return 0, errors.New(answer.Problem)
		case answer.Reply == nil:
			return answer.Status, nil
		}
		if err := respond(*answer.Reply); err != nil {
			return 0, err
		}
		if err := out.Encode(true); err != nil {
			return 0, unreached(err)
		}
	}
}
