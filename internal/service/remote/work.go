package remote

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/overstory-go/overstory/internal/base/fault"
	nomadsite "github.com/overstory-go/overstory/internal/exec/site/nomad"
	"github.com/overstory-go/overstory/internal/exec/wire"
	"github.com/overstory-go/overstory/internal/sys/git"
	"github.com/overstory-go/overstory/internal/sys/stray"
	"github.com/overstory-go/overstory/mail"
)

// Pack returns the commits that the worker lacks.
func (c *Call) Pack(ctx context.Context, w wire.Wants) (pack wire.Pack, err error) {
	pack.Attachment, err = wire.Attach(func(out io.Writer) error { return c.service.Repo.Pack(ctx, out, w.Want, w.Have) })
	return pack, err
}

// Receive brings the agent's branch and its mirror to the state of its worktree.
func (c *Call) Receive(ctx context.Context, d wire.Delivery) error {
	a := c.agent
	if d.Branch != a.Branch {
		return fault.New(fault.Forbidden, "%s may write only its own branch, %s, and not %.100q", a.Name, a.Branch, d.Branch).
			Hint("work lands through: overstory task close %s", a.Task)
	}
	if err := c.service.Repo.Unpack(ctx, d.Reader()); err != nil {
		return errors.Join(err, c.service.Outbox.Post(ctx, mail.Draft{
			To: mail.Owner, Priority: mail.High, Key: "unpack:" + a.Session,
			Subject: "The hub cannot take the work of " + a.Name, Body: fmt.Sprintf("Until it can, that is only on %s: %v", a.Node, err),
		}))
	}
	return c.during(ctx, func(attempt *nomadsite.Attempt) error {
		if d.Number < attempt.Deliveries {
			return nil
		}
		attempt.Deliveries = d.Number
		return c.mirror(ctx, d.Work)
	})
}

// tree returns the agent's mirror.
func (c *Call) tree(ctx context.Context) stray.Tree {
	a := c.agent
	return stray.Tree{Dir: a.Worktree, Branch: a.Branch, Generated: c.service.Trees.Generated(ctx, a.Worktree), Scope: a.Files}
}

// mirror makes the agent's worktree here hold work. If it cannot show all of that,
// such as a repository inside it, the whole is saved to a ref of the attempt's.
func (c *Call) mirror(ctx context.Context, work git.Work) error {
	a, tree := c.agent, git.Repo{Dir: c.agent.Worktree}
	if _, err := c.service.Trees.WithSetup("").Restore(ctx, a.Name, a.Branch); err != nil {
		return err
	}
	if err := c.tree(ctx).Mirror(ctx, work); err != nil {
		return err
	}
	shown, err := c.tree(ctx).State(ctx)
	if err != nil {
		return err
	}
	got, err := tree.Fingerprint(ctx, shown)
	if err != nil {
		return err
	}
	want, err := tree.Fingerprint(ctx, work)
	if err != nil {
		return err
	}
	ref := "refs/overstory/saved/nodes/" + a.Name + "/" + a.Session
	switch _, absent := tree.Resolve(ctx, ref); {
	case got != want && absent != nil:
		if err := tree.Point(ctx, ref, work.Files); err != nil {
			return err
		}
		return c.service.Lifecycle.LogSaved(ctx, a, ref)
	case got != want:
		return tree.Point(ctx, ref, work.Files)
	case absent == nil:
		return tree.Point(ctx, ref, "")
	}
	return nil
}
