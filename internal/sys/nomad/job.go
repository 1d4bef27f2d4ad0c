package nomad

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"
	"time"

	"github.com/hashicorp/nomad/api"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/sys/config"
)

// Job is one run of a program on some node.
type Job struct {
	ID       string
	Args     []string // after the program, which is Settings.Program
	Settings config.Cluster

	// Secret, a single word, reaches the program in EnvSecret. It is kept in a Nomad
	// variable, and is no part of the job.
	Secret string
}

// The variables that a job's program is given.
const (
	EnvNode       = "OVERSTORY_NODE"
	EnvSecret     = "OVERSTORY_JOB_SECRET"
	EnvAllocation = "NOMAD_ALLOC_ID"
)

// task names a job's one group and its one task.
const task = "worker"

// Grace is how long a program has between SIGTERM and SIGKILL. A client allows
// no more, unless its max_kill_timeout is raised.
const Grace = 30 * time.Second

// noMemoryLimit makes a job's memory a reservation. A cluster that does not allow
// oversubscription ignores it, and kills a job that uses more than it has reserved.
const noMemoryLimit = -1

// secretPath is where a job may read without any policy, by its own identity.
func secretPath(job string) string { return "nomad/jobs/" + job }

func (j Job) definition() (*api.Job, error) {
	s := j.Settings
	run := api.NewTask(task, "raw_exec").SetConfig("command", s.Program).SetConfig("args", j.Args)
	run.User, run.KillSignal, run.KillTimeout = s.User, "SIGTERM", new(Grace)
	run.Resources = &api.Resources{CPU: &s.CPU, MemoryMB: &s.Memory, MemoryMaxMB: new(noMemoryLimit)}
	run.LogConfig = &api.LogConfig{MaxFiles: new(1), MaxFileSizeMB: new(1)}
	run.Env = map[string]string{EnvNode: "${node.unique.name}"}
	if s.User != "" {
		run.Env["HOME"] = "" // Nomad would pass on its own
	}
	maps.Copy(run.Env, s.Env)
	// A file would not do. It belongs to the client, in a folder that is open to all,
	// so either every user of the node could read it or the task's could not.
	run.Templates = []*api.Template{{
		EmbeddedTmpl: new(fmt.Sprintf(`%s={{ with nomadVar %q }}{{ .secret }}{{ end }}`, EnvSecret, secretPath(j.ID))),
		DestPath:     new("secrets/env"), Perms: new("0600"), Envvars: new(true), ChangeMode: new("noop"),
	}}

	// What is tried again, and from where, is for the caller to say.
	group := api.NewTaskGroup(task, 1).AddTask(run)
	group.RestartPolicy = &api.RestartPolicy{Attempts: new(0), Mode: new("fail")}
	group.ReschedulePolicy = &api.ReschedulePolicy{Attempts: new(0), Unlimited: new(false)}
	group.Disconnect = &api.DisconnectStrategy{LostAfter: &s.LostAfter, Replace: new(false)}

	job := api.NewBatchJob(j.ID, j.ID, "", 0).AddTaskGroup(group)
	job.Region, job.Priority, job.Datacenters = nil, nil, s.Datacenters // nil leaves each to the cluster
	if s.NodePool != "" {
		job.NodePool = &s.NodePool
	}
	for _, text := range s.Constraints {
		words := strings.Fields(text)
		if len(words) < 2 {
			return nil, fault.New(fault.Invalid, "cluster.constraints has %q, which is not ATTRIBUTE OPERATOR VALUE", text).
				Hint("write it as: ${attr.kernel.name} = linux")
		}
		job.Constrain(api.NewConstraint(words[0], words[1], strings.Join(words[2:], " ")))
	}
	return job, nil
}

// Submit hands a job to the cluster, which starts it when a node has room.
func (c Client) Submit(ctx context.Context, j Job) error {
	job, err := j.definition()
	if err != nil {
		return err
	}
	return c.request(ctx, "submit a job", func(ctx context.Context) error {
		_, err := c.register(ctx, job, j.Secret)
		return err
	})
}

func (c Client) register(ctx context.Context, job *api.Job, secret string) (*api.JobRegisterResponse, error) {
	variable := &api.Variable{Path: secretPath(*job.ID), Items: api.VariableItems{"secret": secret}}
	if _, _, err := c.api.Variables().Create(variable, writeOptions(ctx)); err != nil {
		return nil, err
	}
	registered, _, err := c.api.Jobs().Register(job, writeOptions(ctx))
	if err != nil {
		_, _ = c.api.Variables().Delete(variable.Path, writeOptions(ctx)) // the caller revokes what it holds
	}
	return registered, err
}

// Outlook is what would become of a job.
type Outlook struct {
	Wait string // why it would have to, or "" if it would start at once
	// MemoryLimited says that it would be killed for using more memory than it reserves.
	MemoryLimited bool
}

// Rehearse refuses a job that the cluster would refuse. It changes nothing.
func (c Client) Rehearse(ctx context.Context, j Job) (outlook Outlook, err error) {
	job, err := j.definition()
	if err != nil {
		return outlook, err
	}
	err = c.request(ctx, "plan a job", func(ctx context.Context) error {
		plan, _, err := c.api.Jobs().Plan(job, false, writeOptions(ctx))
		if err == nil {
			outlook = Outlook{whyUnplaced(plan.FailedTGAllocs[task]), strings.Contains(plan.Warnings, "memory_max")}
		}
		return err
	})
	return outlook, err
}

// Stop has a job's program sent SIGTERM, and SIGKILL after Grace.
func (c Client) Stop(ctx context.Context, job string) error {
	return c.request(ctx, "stop a job", func(ctx context.Context) error {
		_, _, err := c.api.Jobs().Deregister(job, false, writeOptions(ctx))
		return err
	})
}

// Forget stops a job, and removes it and its secret from the cluster.
func (c Client) Forget(ctx context.Context, job string) error {
	return c.request(ctx, "remove a job", func(ctx context.Context) error {
		_, secretErr := c.api.Variables().Delete(secretPath(job), writeOptions(ctx))
		_, _, err := c.api.Jobs().Deregister(job, true, writeOptions(ctx))
		return errors.Join(secretErr, err)
	})
}
