package nomad

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/nomad/api"
)

// Stage is how far a job has come.
type Stage int

// The stages.
const (
	Waiting    Stage = iota // no node has taken it
	Placed                  // it is starting or running on a node
	OutOfReach              // its node has gone quiet, and may come back
	Lost                    // its node has been quiet for too long
	Exited
)

// State is what has become of a job.
type State struct {
	Stage Stage
	Node  string
	Why   string // why it waits, or how it exited

	allocation string
}

// States returns the state of each job whose id starts with prefix, which may
// hold only letters, digits and dashes.
//
// Nomad replaces an allocation that was lost, whatever the job says. Only the
// first one counts here.
func (c Client) States(ctx context.Context, prefix string) (states map[string]State, err error) {
	states = map[string]State{}
	ours := fmt.Sprintf(`JobID matches "^%s"`, prefix)
	err = c.request(ctx, "list jobs", func(ctx context.Context) error {
		jobs, _, err := c.api.Jobs().List((&api.QueryOptions{Prefix: prefix}).WithContext(ctx))
		if err != nil || len(jobs) == 0 {
			return err
		}
		allocations, _, err := c.api.Allocations().List(queryOptions(ctx, ours))
		if err != nil {
			return err
		}
		slices.SortFunc(allocations, func(a, b *api.AllocationListStub) int { return cmp.Compare(b.CreateIndex, a.CreateIndex) })
		first := map[string]*api.AllocationListStub{}
		for _, a := range allocations {
			first[a.JobID] = a
		}
		waiting := false
		for _, job := range jobs {
			switch a := first[job.ID]; {
			case a != nil:
				states[job.ID] = stateOf(a)
			case job.Stop:
				states[job.ID] = State{Stage: Exited, Why: "it was stopped before a node took it"}
			default:
				states[job.ID], waiting = State{}, true
			}
		}
		if !waiting {
			return nil
		}
		evaluations, _, err := c.api.Evaluations().List(queryOptions(ctx, ours))
		for _, e := range evaluations { // newest first
			if state, listed := states[e.JobID]; listed && state == (State{}) {
				states[e.JobID] = State{Why: whyUnplaced(e.FailedTGAllocs[task])}
			}
		}
		return err
	})
	return states, err
}

func stateOf(a *api.AllocationListStub) State {
	s := State{Stage: Placed, Node: a.NodeName, allocation: a.ID}
	switch a.ClientStatus {
	case api.AllocClientStatusUnknown:
		s.Stage = OutOfReach
	case api.AllocClientStatusLost:
		s.Stage = Lost
	case api.AllocClientStatusComplete, api.AllocClientStatusFailed:
		s.Stage, s.Why = Exited, a.ClientDescription
		if state := a.TaskStates[task]; state != nil {
			for _, e := range state.Events {
				if slices.Contains([]string{api.TaskDriverFailure, api.TaskSetupFailure, api.TaskFailedValidation, api.TaskTerminated}, e.Type) {
					s.Why = e.DisplayMessage
				}
			}
		}
	}
	return s
}

// whyUnplaced puts the scheduler's findings into words.
func whyUnplaced(m *api.AllocationMetric) string {
	if m == nil {
		return ""
	}
	var reasons []string
	add := func(format string, counts map[string]int) {
		for _, name := range slices.Sorted(maps.Keys(counts)) {
			reasons = append(reasons, fmt.Sprintf(format, name, counts[name], m.NodesEvaluated))
		}
	}
	add("%s exhausted on %d of %d nodes", m.DimensionExhausted)
	add("%s excludes %d of %d nodes", m.ConstraintFiltered)
	reasons = append(reasons, m.QuotaExhausted...)
	if len(reasons) == 0 {
		return "no node in its datacenters and node pool is ready"
	}
	return strings.Join(reasons, ", ")
}

// Complaint returns what the program of a job that has exited wrote to stderr,
// or else what Nomad says of its end.
func (c Client) Complaint(ctx context.Context, s State) string {
	var said []byte
	_ = c.request(ctx, "read a log", func(ctx context.Context) error { // Nomad's own word will do
		a, _, err := c.api.Allocations().Info(s.allocation, queryOptions(ctx, ""))
		if err != nil {
			return err
		}
		frames, failure := c.api.AllocFS().Logs(a, false, task, "stderr", api.OriginEnd, 4<<10, ctx.Done(), queryOptions(ctx, ""))
		if frames == nil {
			return <-failure
		}
		said, err = io.ReadAll(api.NewFrameReader(frames, failure, make(chan struct{})))
		return err
	})
	return cmp.Or(strings.TrimSpace(string(said)), s.Why)
}
