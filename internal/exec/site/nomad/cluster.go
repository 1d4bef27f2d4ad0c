// Package nomad runs each agent as a job on a Nomad cluster.
package nomad

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"time"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/exec/runtime"
	"github.com/overstory-go/overstory/internal/exec/site"
	"github.com/overstory-go/overstory/internal/exec/wire"
	"github.com/overstory-go/overstory/internal/sys/git"
	api "github.com/overstory-go/overstory/internal/sys/nomad"
	"github.com/overstory-go/overstory/internal/sys/proc"
)

// Cluster runs each attempt of an agent as a Nomad job, which calls back to the
// project's hub.
type Cluster struct{ site.Project }

// Nomad runs fn with a connection to the cluster.
func (Cluster) Nomad(fn func(api.Client) error) error {
	client, err := api.Connect()
	if err != nil {
		return err
	}
	defer client.Close()
	return fn(client)
}

// Job returns the job that runs overstory worker with a ticket and args.
func (c Cluster) Job(id string, ticket wire.Ticket, args ...string) api.Job {
	return api.Job{ID: id, Args: append([]string{"worker"}, args...), Settings: c.Config.Cluster, Secret: ticket.Encode()}
}

// Check refuses when the cluster would refuse the job. Only a worker can tell
// whether its node has the agent CLI.
func (c Cluster) Check(ctx context.Context, name string) error {
	if _, err := runtime.Configured(c.Config, name); err != nil {
		return err
	}
	if (git.Repo{Dir: c.Layout.Root}).UsesLFS() {
		return fault.New(fault.Unavailable, "this repository uses Git LFS, whose files do not travel to a node or back").Hint("run it on this machine")
	}
	if (git.Repo{Dir: c.Layout.Root}).UsesCrypt() {
		return fault.New(fault.Unavailable, "this repository uses git-crypt, whose key does not travel to a node").Hint("run it on this machine")
	}
	if _, err := c.advertised("0"); err != nil {
		return err
	}
	return c.Nomad(func(client api.Client) error {
		_, err := client.Rehearse(ctx, c.Job("overstory-check", wire.Ticket{}))
		return err
	})
}

// Start submits the job of a new attempt.
func (c Cluster) Start(ctx context.Context, l site.Launch) error {
	if err := c.EnsureHub(ctx); err != nil {
		return err
	}
	attempt, ticket, err := c.Issue(ctx, l)
	if err != nil {
		return err
	}
	if err = c.Nomad(func(client api.Client) error { return client.Submit(ctx, c.Job(attempt.Job, ticket)) }); err != nil {
		err = errors.Join(err, c.Revoke(context.WithoutCancel(ctx), attempt, err.Error()))
	}
	return err
}

// Alive reports whether the agent has an attempt that is not over. That its node
// is out of reach does not make it so.
func (c Cluster) Alive(name string) bool {
	_, err := os.Stat(c.attemptFile(name))
	return !errors.Is(err, fs.ErrNotExist)
}

// End gives the worker time to send its last work, and then revokes its attempt.
func (c Cluster) End(ctx context.Context, a agents.Agent) error {
	attempt, err := c.Attempt(a.Name)
	if !attempt.Live() {
		return err
	}
	// Without Nomad, the worker hears it from the hub, which then removes the job.
	if c.EnsureHub(ctx) == nil && attempt.Allocation != "" {
		_ = c.Nomad(func(client api.Client) error { return client.Stop(ctx, attempt.Job) })
		proc.Until(ctx, api.Grace, func() bool { return !c.Alive(a.Name) })
	}
	return c.Revoke(ctx, attempt, "it was stopped")
}

// RemoveClones has each node that could take a worker remove its clone of the project.
func (c Cluster) RemoveClones(ctx context.Context) error {
	ticket, err := c.blankTicket(ctx)
	if err != nil {
		return err
	}
	return c.Nomad(func(client api.Client) error {
		verdicts, err := client.Probe(ctx, c.Job("overstory-tidy-"+strings.ToLower(rand.Text()[:10]), ticket, "remove-clone"))
		for _, v := range verdicts {
			if v.Complaint != "" {
				err = errors.Join(err, fmt.Errorf("the clone on %s stays: %s", v.Node, strings.TrimPrefix(v.Complaint, "overstory: ")))
			}
		}
		return err
	})
}

// Wake has the worker's own site wake the agent.
func (c Cluster) Wake(ctx context.Context, a agents.Agent, line string) error {
	_, err := c.ask(ctx, a, "wake", line)
	return err
}

// Screen has the worker's own site capture the pane.
func (c Cluster) Screen(ctx context.Context, a agents.Agent, history bool) (string, error) {
	if history {
		return c.ask(ctx, a, "screen", "--history")
	}
	return c.ask(ctx, a, "screen")
}

// Attach attaches to the session on the worker's node.
func (c Cluster) Attach(ctx context.Context, a agents.Agent, in io.Reader, out, errOut io.Writer) error {
	return c.exec(ctx, a, []string{"attach", "--term", c.Env.Get("TERM")}, in, out, errOut)
}

// ask runs a command of the worker's that takes no input, and returns its output.
func (c Cluster) ask(ctx context.Context, a agents.Agent, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	var out, complaint strings.Builder
	err := c.exec(ctx, a, args, strings.NewReader(""), &out, &complaint)
	if err != nil && complaint.Len() > 0 {
		err = fault.New(fault.Unavailable, "%w: %s", err, strings.TrimSpace(complaint.String()))
	}
	return out.String(), err
}

// exec runs a command of the worker's on its node.
func (c Cluster) exec(ctx context.Context, a agents.Agent, args []string, in io.Reader, out, errOut io.Writer) error {
	attempt, err := c.Attempt(a.Name)
	if err != nil {
		return err
	}
	if !attempt.Live() || attempt.Allocation == "" {
		return fault.New(fault.Unavailable, "%s is not on a node", a.Name).Hint("see why with: overstory status")
	}
	return c.Nomad(func(client api.Client) error {
		status, err := client.Exec(ctx, attempt.Allocation, append([]string{attempt.Program, "worker"}, args...), in, out, errOut)
		if err == nil && status != 0 {
			return fault.New(fault.Unavailable, "%s failed on the node %s", args[0], a.Node)
		}
		return err
	})
}
