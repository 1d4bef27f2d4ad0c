package cluster_test

import (
	"context"
	"encoding/json"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"syscall"
	"testing"

	"github.com/hashicorp/nomad/api"

	"github.com/overstory-go/overstory/internal/sys/nomad"
	"github.com/overstory-go/overstory/internal/sys/proc"
)

// fakeNomad is as much of Nomad's HTTP API as it takes to start and stop a job. Its one
// node is this machine, and it reports each job as running until that is removed.
type fakeNomad struct {
	t       *testing.T
	node    node
	workers sync.WaitGroup

	mu      sync.Mutex
	secrets map[string]string             // by job
	stops   map[string]context.CancelFunc // by job
}

// startNomad points NOMAD_ADDR at a new fakeNomad, whose jobs end with the test.
func startNomad(t *testing.T, on node) *fakeNomad {
	n := &fakeNomad{t: t, node: on, secrets: map[string]string{}, stops: map[string]context.CancelFunc{}}
	mux := http.NewServeMux()
	for pattern, answer := range map[string]func(*http.Request) (any, error){
		"PUT /v1/job/{job}/plan":          acknowledge,
		"PUT /v1/var/nomad/jobs/{job}":    n.keepSecret,
		"DELETE /v1/var/nomad/jobs/{job}": acknowledge,
		"PUT /v1/jobs":                    n.register,
		"DELETE /v1/job/{job}":            n.deregister,
		"GET /v1/jobs":                    n.list,
		"GET /v1/allocations":             n.list,
	} {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			n.mu.Lock()
			defer n.mu.Unlock()
			reply, err := answer(r)
			if err != nil {
				http.Error(w, err.Error(), http.StatusBadRequest)
				return
			}
			w.Header().Set("X-Nomad-Index", "1")
			w.Header().Set("X-Nomad-LastContact", "0")
			_ = json.NewEncoder(w).Encode(reply) // a hub that is ending hangs up
		})
	}
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	t.Setenv("NOMAD_ADDR", server.URL)
	return n
}

func acknowledge(*http.Request) (any, error) { return struct{}{}, nil }

func (n *fakeNomad) keepSecret(r *http.Request) (any, error) {
	var variable api.Variable
	err := json.NewDecoder(r.Body).Decode(&variable)
	n.secrets[r.PathValue("job")] = variable.Items["secret"]
	return variable, err
}

func (n *fakeNomad) register(r *http.Request) (any, error) {
	var request api.JobRegisterRequest
	if err := json.NewDecoder(r.Body).Decode(&request); err != nil {
		return nil, err
	}
	id := *request.Job.ID
	cmd := proc.Cmd{
		Args: []string{program, "worker"}, Dir: n.node.home, Stderr: n.t.Output(),
		Env: n.node.env.With(nomad.EnvSecret+"="+n.secrets[id], nomad.EnvNode+"=node-1", nomad.EnvAllocation+"="+id),
	}
	// A worker that is stopped gets SIGTERM, and all the time that it needs to clear up.
	worker, err := cmd.Start(context.WithoutCancel(n.t.Context()))
	if err != nil {
		return nil, err
	}
	ctx, stop := context.WithCancel(n.t.Context())
	n.stops[id] = stop
	spare := context.AfterFunc(ctx, func() { _ = syscall.Kill(worker.PID(), syscall.SIGTERM) })
	n.workers.Go(func() {
		defer spare()
		_ = worker.Wait() // the tests judge it by what the hub hears of it
	})
	return struct{}{}, nil
}

func (n *fakeNomad) deregister(r *http.Request) (any, error) {
	id := r.PathValue("job")
	if stop := n.stops[id]; stop != nil {
		stop()
	}
	if r.FormValue("purge") == "true" {
		delete(n.stops, id)
	}
	return struct{}{}, nil
}

// list answers for jobs and for allocations, since a job's one allocation has its id.
func (n *fakeNomad) list(*http.Request) (any, error) {
	stubs := []map[string]string{}
	for _, id := range slices.Sorted(maps.Keys(n.stops)) {
		stubs = append(stubs, map[string]string{"ID": id, "JobID": id, "ClientStatus": api.AllocClientStatusRunning})
	}
	return stubs, nil
}
