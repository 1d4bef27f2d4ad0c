package cli

import (
	"bytes"
	"context"
	"slices"

	"github.com/urfave/cli/v3"

	"github.com/overstory-go/overstory/internal/app"
	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/cluster/worker"
	"github.com/overstory-go/overstory/internal/exec/broker"
	"github.com/overstory-go/overstory/internal/exec/pane"
	"github.com/overstory-go/overstory/internal/exec/wire"
	"github.com/overstory-go/overstory/internal/service/remote"
	"github.com/overstory-go/overstory/mail"
)

// An agent on a node types the same commands as any other. Each is parsed there,
// and then parsed again and run on the hub. This file is both ends of that.

// reach is where a command of such an agent runs.
type reach int

const (
	nowhere    reach = iota // it would use the hub's files or processes
	onNode                  // it needs no project
	once                    // on the hub, and never again if that was killed in the middle
	repeatable              // on the hub, where a second run adds nothing to the first
)

func reachOf(c *cli.Command) reach {
	if c.IsSet("project") || c.Bool("follow") || c.Bool("watch") {
		return nowhere
	}
	switch {
	case isAmong(c, needsNoProject+",worker *"):
		return onNode
	case isAmong(c, "mail send,mail check,mail wait,mail list,mail read,task show,task list,task ready,task close,checkpoint *,prime,scope request,"+
		"status,agents *,board,diff,inspect,logs,feed,errors,trace,group status,group list,merge"):
		return repeatable
	case isAmong(c, "mail reply,task *"):
		return once
	}
	return nowhere
}

// relayed is a command that the hub runs for a worker.
type relayed struct {
	wire.Call
	attempt   *remote.Call
	shared    *app.Shared
	body      []byte
	handed    wire.Handed
	abandoned bool // it was under way when the worker hung up, or its attempt ended
}

// dispatch runs a command where it belongs.
func (a *program) dispatch(ctx context.Context, c *cli.Command, do cli.ActionFunc) error {
	if a.brokered || broker.Inside(a.Env) {
		return a.dispatchConfined(ctx, c, do)
	}
	return a.dispatchToHub(ctx, c, do)
}

// dispatchToHub is dispatch outside the sandbox.
func (a *program) dispatchToHub(ctx context.Context, c *cli.Command, do cli.ActionFunc) error {
	if a.relayed == nil && !worker.OnNode(a.Env) {
		return do(ctx, c)
	}
	switch reach := reachOf(c); {
	case reach == onNode && a.relayed == nil:
		return do(ctx, c)
	case reach == nowhere || reach == onNode:
		return app.ErrOnNode
	case a.relayed == nil:
		return a.asWorker(a.relay)(ctx, c)
	case a.relayed.Interrupted && reach == once:
		return fault.New(fault.Unavailable, "the hub was restarted in the middle of this command").
			Hint("look whether it took effect before you run it again")
	case c.Name == "wait", c.Name == "merge": // too long to hold the end of its attempt up
		ctx, stop := a.relayed.attempt.UntilAttemptEnds(a.relayed.Gone)
		defer stop()
		defer func() { a.relayed.abandoned = ctx.Err() != nil }()
		return do(ctx, c)
	}
	return a.relayed.attempt.WithAttemptLock(ctx, func() error { return do(ctx, c) })
}

// relay is the node's end.
func (a *program) relay(ctx context.Context, c *cli.Command, w *worker.Worker) error {
	command := wire.Command{Args: slices.Clone(a.Args[1:])}
	if takesBody(c) {
		body, err := a.body(c)
		if err != nil {
			return err
		}
		command.Body = []byte(body)
	}
	w.OnWaiting(func(err error) { a.warn(err.Error() + "; waiting for it") })
	// The hub judges work by its mirror. An agent that cannot update that can still say so.
	if err := w.Push(ctx); err != nil && handsIn(c) {
		return err
	} else if err != nil {
		a.warn("the hub does not have your latest work: " + err.Error())
	}
	status, err := w.Command(ctx, command, a.Stdout, a.Stderr)
	if err != nil || status == 0 {
		return err
	}
	return shown(status)
}

func takesBody(c *cli.Command) bool {
	return slices.ContainsFunc(c.Flags, func(f cli.Flag) bool { return f.Names()[0] == "body-file" })
}

// handsIn reports whether a command says that the agent's work is ready.
func handsIn(c *cli.Command) bool {
	return c.Name == "close" && !c.IsSet("fail") || slices.Contains([]mail.Type{mail.WorkerDone, mail.MergeReady}, mail.Type(c.String("type")))
}

// answer is the hub's end.
func (a *program) answer(ctx context.Context, r *relayed, args []string) (wire.Outcome, error) {
	var out, errOut bytes.Buffer
	run := &program{relayed: r, out: &out, errOut: &errOut, System: System{
		Args: append([]string{"overstory"}, args...), Env: a.Env.With(pane.EnvAgent + "=" + r.Agent),
	}}
	status := run.main(ctx)
	if r.abandoned {
		return wire.Outcome{}, fault.New(wire.CodeRevoked, "the command was cut short") // no answer is kept, so a repeat runs anew
	}
	return wire.Outcome{Status: status, Stdout: out.Bytes(), Stderr: errOut.Bytes(), Handed: r.handed}, nil
}
