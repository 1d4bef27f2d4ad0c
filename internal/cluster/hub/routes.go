package hub

import (
	"context"
	"errors"

	"github.com/overstory-go/overstory/internal/app"
	"github.com/overstory-go/overstory/internal/exec/pane"
	"github.com/overstory-go/overstory/internal/exec/wire"
	"github.com/overstory-go/overstory/internal/service/remote"
)

func (h Hub) route(s *wire.Server) {
	handle(h, s, wire.Run, func(ctx context.Context, c caller, command wire.Command) (wire.Outcome, error) {
		return h.Command(ctx, c.Call, c.wire, command)
	})
	handle(h, s, wire.Begin, func(ctx context.Context, c caller, worker wire.Arrival) (wire.Assignment, error) {
		if err := wire.CheckVersion(h.Project.Version, worker.Version); err != nil {
			return wire.Assignment{}, err
		}
		return c.Begin(ctx, worker)
	})
	handle(h, s, wire.Ask, func(ctx context.Context, c caller, _ wire.None) (wire.Rules, error) {
		return c.Rules(ctx)
	})
	handle(h, s, wire.Fetch, func(ctx context.Context, c caller, w wire.Wants) (wire.Pack, error) {
		return c.Pack(ctx, w)
	})
	handle(h, s, wire.Push, func(ctx context.Context, c caller, d wire.Delivery) (wire.None, error) {
		return wire.None{}, c.Receive(ctx, d)
	})
	handle(h, s, wire.Tell, func(ctx context.Context, c caller, news wire.Report) (wire.None, error) {
		return wire.None{}, c.Report(ctx, news)
	})
	handle(h, s, wire.Hook, func(ctx context.Context, c caller, hook wire.HookCall) (wire.HookReply, error) {
		reply, err := c.Hook(ctx, hook)
		return wire.HookReply{Reply: reply, Handed: *c.handed}, err
	})
	handle(h, s, wire.Confirm, func(ctx context.Context, c caller, ids wire.Handed) (wire.None, error) {
		return wire.None{}, c.Confirm(ctx, ids)
	})
}

// handle answers a route on the project. That is opened for each call, as it is for
// each command, so both see the same configuration and rights. The token is checked
// again, since a call may have been long in arriving.
func handle[In, Out any](h Hub, s *wire.Server, route wire.Route[In, Out], do func(context.Context, caller, In) (Out, error)) {
	route.Handle(s, func(ctx context.Context, call wire.Call, in In) (out Out, err error) {
		c := caller{wire: call, handed: new(wire.Handed)}
		opts := h.Project
		opts.Env, opts.Lenient = opts.Env.With(pane.EnvAgent+"="+call.Agent), true
		opts.Handed = func(id string) { *c.handed = append(*c.handed, id) }
		p, err := app.Open(ctx, opts)
		if err != nil {
			return out, err
		}
		defer func() { err = errors.Join(err, p.Close()) }()
		if c.Call, err = p.Remote.Admit(ctx, p.Caller, call.Token); err != nil {
			return out, err
		}
		return do(ctx, c, in)
	})
}

// caller is a worker whose call has been admitted.
type caller struct {
	*remote.Call
	wire   wire.Call
	handed *wire.Handed // the mail that this call passes on to it
}
