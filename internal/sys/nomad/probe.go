package nomad

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/nomad/api"
)

// Verdict is how a probe ended on one node.
type Verdict struct {
	Node      string
	Complaint string // "" if it passed
}

// Probe runs a short job once on every node that could take it, and removes it.
func (c Client) Probe(ctx context.Context, j Job) (verdicts []Verdict, err error) {
	j.Settings.CPU, j.Settings.Memory = 1, 64 // so that it fits beside the work
	job, err := j.definition()
	if err != nil {
		return nil, err
	}
	job.Type = new(api.JobTypeSysbatch)
	job.TaskGroups[0].ReschedulePolicy, job.TaskGroups[0].Disconnect = nil, nil

	var allocations []*api.AllocationListStub
	defer func() { err = errors.Join(err, c.Forget(context.WithoutCancel(ctx), j.ID)) }()
	err = c.request(ctx, "run a check on every node", func(ctx context.Context) error {
		registered, err := c.register(ctx, job, j.Secret)
		for over := false; err == nil && !over; time.Sleep(100 * time.Millisecond) {
			var e *api.Evaluation
			e, _, err = c.api.Evaluations().Info(registered.EvalID, queryOptions(ctx, ""))
			if err == nil && e.Status != api.EvalStatusPending {
				var now []*api.AllocationListStub
				if now, _, err = c.api.Jobs().Allocations(j.ID, false, queryOptions(ctx, "")); err == nil {
					allocations = now
					over = !slices.ContainsFunc(now, func(a *api.AllocationListStub) bool { return stateOf(a).Stage == Placed })
				}
			}
		}
		if len(allocations) > 0 && errors.Is(err, context.DeadlineExceeded) {
			return nil // the verdicts say which node was slow
		}
		return err
	})
	for _, a := range allocations {
		v := Verdict{Node: a.NodeName}
		if state := stateOf(a); state.Stage != Exited {
			v.Complaint = fmt.Sprintf("it did not answer within %s", requestTimeout)
		} else if a.ClientStatus != api.AllocClientStatusComplete {
			v.Complaint = c.Complaint(ctx, state)
		}
		verdicts = append(verdicts, v)
	}
	slices.SortFunc(verdicts, func(a, b Verdict) int { return strings.Compare(a.Node, b.Node) })
	return verdicts, err
}
