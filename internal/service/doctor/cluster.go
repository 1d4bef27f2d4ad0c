package doctor

import (
	"context"
	"crypto/rand"
	"reflect"
	"strings"

	"github.com/overstory-go/overstory/internal/exec/wire"
	"github.com/overstory-go/overstory/internal/sys/config"
	"github.com/overstory-go/overstory/internal/sys/nomad"
)

// cluster checks that a job would be placed, and then runs a check on each node
// that could take one. A project that has nothing to do with a cluster is not
// checked unless that is asked for.
func (d *doctor) cluster(ctx context.Context) error {
	members, err := d.Remote.Team(ctx)
	if err != nil || d.category == "" && len(members) == 0 && reflect.DeepEqual(d.Config.Cluster, config.Default().Cluster) {
		return err
	}
	cluster := d.Cluster
	if err := cluster.Check(ctx, d.Config.Runtime.Default); err != nil {
		return err
	}
	return cluster.Nomad(func(client nomad.Client) error {
		id := "overstory-check-" + strings.ToLower(rand.Text()[:8])
		outlook, err := client.Rehearse(ctx, cluster.Job(id, wire.Ticket{}))
		switch {
		case err != nil:
			return err
		case outlook.Wait != "":
			d.note(Warn, "Nomad at %s has no room for a worker: %s", client.Address(), outlook.Wait).
				advise("see cluster.cpu, cluster.memory and cluster.constraints, and that raw_exec is enabled on the nodes")
		default:
			d.note(Pass, "Nomad at %s has room for a worker", client.Address())
		}
		if outlook.MemoryLimited {
			d.note(Warn, "Nomad kills a worker, with its builds and tests, if it uses more than the %d MB of cluster.memory", d.Config.Cluster.Memory).
				advise("raise cluster.memory, or let workers use what is free with: nomad operator scheduler set-config -memory-oversubscription=true")
		}
		return cluster.Examine(ctx, func(ticket wire.Ticket) error {
			verdicts, err := client.Probe(ctx, cluster.Job(id, ticket, "check", d.version))
			for _, v := range verdicts {
				if v.Complaint == "" {
					d.note(Pass, "%s has overstory %s, git and tmux, and reaches the hub at %s", v.Node, d.version, ticket.Hub).Name = "node"
				} else {
					d.note(Fail, "%s: %s", v.Node, strings.TrimPrefix(v.Complaint, "overstory: ")).Name = "node"
				}
			}
			return err
		})
	})
}
