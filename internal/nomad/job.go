package nomad

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"
	"time"

	"github.com/hashicorp/nomad/api"

	"github.com/overstory-go/overstory/internal/config"
	"github.com/overstory-go/overstory/internal/fault"
)

// Job is one run of a program on some node.
type Job struct {
	ID       string
	Args     []string // after the program, which is Settings.Program
	Settings config.Cluster

	// Secret reaches the program in a file, whose path is in the variable that
	// SecretEnv names. It is kept in a Nomad variable, and is no part of the job.
	Secret, SecretEnv string
}

// The variables that tell a job's program where it is.
const (
	EnvNode       = "OVERSTORY_NODE"
	EnvAllocation = "NOMAD_ALLOC_ID"
)

// task names a job's one group and its one task.
const task = "worker"

// Grace is how long a program has between SIGTERM and SIGKILL. A client allows
// no more, unless its max_kill_timeout is raised.
const Grace = 30 * time.Second

// secretPath is where a job may read without any policy, by its own identity.
func secretPath(job string) string { return "nomad/jobs/" + job }

func (j Job) definition() (*api.Job, error) {
	s := j.Settings
	run := api.NewTask(task, "raw_exec").SetConfig("command", s.Program).SetConfig("args", j.Args)
	run.User, run.KillSignal, run.KillTimeout = s.User, "SIGTERM", new(Grace)
	run.Resources = &api.Resources{CPU: &s.CPU, MemoryMB: &s.Memory}
	run.LogConfig = &api.LogConfig{MaxFiles: new(1), MaxFileSizeMB: new(1)}
	run.Env = map[string]string{EnvNode: "${node.unique.name}"}
	if maps.Copy(run.Env, s.Env); j.Secret != "" {
		run.Env[j.SecretEnv] = "${NOMAD_SECRETS_DIR}/secret"
		run.Templates = []*api.Template{{
			EmbeddedTmpl: new(fmt.Sprintf(`{{ with nomadVar %q }}{{ .secret }}{{ end }}`, secretPath(j.ID))),
			DestPath:     new("secrets/secret"), Perms: new("0600"), ChangeMode: new("noop"),
		}}
	}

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
	return c.try(ctx, "submit a job", func(ctx context.Context) error {
		secret := &api.Variable{Path: secretPath(j.ID), Items: api.VariableItems{"secret": j.Secret}}
		if _, _, err := c.api.Variables().Create(secret, write(ctx)); err != nil {
			return err
		}
		_, _, err := c.api.Jobs().Register(job, write(ctx))
		return err
	})
}

// Rehearse refuses a job that the cluster would refuse, and otherwise says why it
// would have to wait, or "" if it would start at once. It changes nothing.
func (c Client) Rehearse(ctx context.Context, j Job) (wait string, err error) {
	job, err := j.definition()
	if err != nil {
		return "", err
	}
	err = c.try(ctx, "plan a job", func(ctx context.Context) error {
		plan, _, err := c.api.Jobs().Plan(job, false, write(ctx))
		if err == nil {
			wait = whyUnplaced(plan.FailedTGAllocs[task])
		}
		return err
	})
	return wait, err
}

// Stop has a job's program sent SIGTERM, and SIGKILL after Grace.
func (c Client) Stop(ctx context.Context, job string) error {
	return c.try(ctx, "stop a job", func(ctx context.Context) error {
		_, _, err := c.api.Jobs().Deregister(job, false, write(ctx))
		return err
	})
}

// Forget stops a job, and removes it and its secret from the cluster.
func (c Client) Forget(ctx context.Context, job string) error {
	return c.try(ctx, "remove a job", func(ctx context.Context) error {
		_, secretErr := c.api.Variables().Delete(secretPath(job), write(ctx))
		_, _, err := c.api.Jobs().Deregister(job, true, write(ctx))
		return errors.Join(secretErr, err)
	})
}
