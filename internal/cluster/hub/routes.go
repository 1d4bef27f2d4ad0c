package hub

import (
	"context"

	"github.com/overstory-go/overstory/internal/exec/wire"
	"github.com/overstory-go/overstory/internal/project"
)

func (h Hub) route(s *wire.Server) {
	handle(h, s, wire.Run, h.Command)
	handle(h, s, wire.Begin, func(ctx context.Context, r *project.Remote, _ wire.Call, worker wire.Arrival) (wire.Assignment, error) {
		if err := wire.CheckVersion(h.Project.Version, worker.Version); err != nil {
			return wire.Assignment{}, err
		}
		return r.Begin(ctx, worker)
	})
	handle(h, s, wire.Ask, func(ctx context.Context, r *project.Remote, _ wire.Call, _ wire.None) (wire.Rules, error) {
		return r.Rules(ctx)
	})
	handle(h, s, wire.Fetch, func(ctx context.Context, r *project.Remote, _ wire.Call, w wire.Wants) (wire.Pack, error) {
		return r.Pack(ctx, w)
	})
	handle(h, s, wire.Push, func(ctx context.Context, r *project.Remote, _ wire.Call, d wire.Delivery) (wire.None, error) {
		return wire.None{}, r.Receive(ctx, d)
	})
	handle(h, s, wire.Tell, func(ctx context.Context, r *project.Remote, _ wire.Call, news wire.Report) (wire.None, error) {
		return wire.None{}, r.Note(ctx, news)
	})
	handle(h, s, wire.Hook, func(ctx context.Context, r *project.Remote, _ wire.Call, hook wire.HookCall) (wire.HookReply, error) {
		return r.Hook(ctx, hook)
	})
	handle(h, s, wire.Confirm, func(ctx context.Context, r *project.Remote, _ wire.Call, ids wire.Handed) (wire.None, error) {
		return wire.None{}, r.Confirm(ctx, ids)
	})
}

// handle answers a route on the project. That is opened for each call, as it is
// for each command, so both see the same configuration and rights. The token is
// checked again, since a call may have been long in arriving.
func handle[In, Out any](h Hub, s *wire.Server, route wire.Route[In, Out], do func(context.Context, *project.Remote, wire.Call, In) (Out, error)) {
	route.Handle(s, func(ctx context.Context, call wire.Call, in In) (out Out, err error) {
		err = project.AsRemote(ctx, h.Project, call.Agent, call.Token, func(r *project.Remote) error {
			out, err = do(ctx, r, call, in)
			return err
		})
		return out, err
	})
}
