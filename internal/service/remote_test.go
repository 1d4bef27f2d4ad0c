package service_test

import (
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/app"
	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/cluster/hub"
	"github.com/overstory-go/overstory/internal/exec/runtime"
	"github.com/overstory-go/overstory/internal/exec/site"
	"github.com/overstory-go/overstory/internal/exec/wire"
	"github.com/overstory-go/overstory/internal/sys/git"
	"github.com/overstory-go/overstory/internal/sys/safefile"
	"github.com/overstory-go/overstory/internal/testkit"
	"github.com/overstory-go/overstory/internal/testkit/rig"
	"github.com/overstory-go/overstory/mail"
	"github.com/overstory-go/overstory/sling"
)

// startHub moves an agent to the cluster, and returns the ticket of its worker. The
// hub listens on loopback. Its Nomad is a server of the test's that answers nothing,
// which leaves every attempt alive.
func startHub(t *testing.T, r *rig.Rig, a rig.Agent) wire.Ticket {
	t.Helper()
	nomad := httptest.NewServer(http.NotFoundHandler())
	t.Cleanup(nomad.Close)
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "NOMAD_") {
			t.Setenv(name, "")
		}
	}
	t.Setenv("NOMAD_ADDR", nomad.URL)

	moved := rig.Must(r.Agents.Update(r.Ctx, a.Name, func(a *agents.Agent) error {
		a.On = agents.Nomad
		return nil
	}))
	opts := r.Options("")
	opts.Shared, opts.Version = new(app.Shared), "1.0"
	var serving sync.WaitGroup
	serving.Go(func() {
		if err := (hub.Hub{Project: opts, Log: log.New(t.Output(), "", 0)}).Run(t.Context(), r.App); err != nil {
			t.Errorf("the hub: %v", err)
		}
	})
	t.Cleanup(func() {
		serving.Wait()
		testkit.Must(t, opts.Shared.Close())
	})
	testkit.Eventually(t, "the hub listens", func() bool { return safefile.Held(r.Layout.Lock("hub-listening")) })
	_, ticket, err := r.Remote.Cluster.Issue(r.Ctx, site.Launch{Agent: moved, Prompt: "Begin."})
	testkit.Must(t, err)
	r.Site.Kill(a.Name)
	return ticket
}

func dial(t *testing.T, ticket wire.Ticket) *wire.Client {
	client := wire.Dial(ticket)
	t.Cleanup(client.Close)
	return client
}

func TestTheHubBelievesOneWorkerOfAnAttemptUntilThatEnds(t *testing.T) {
	r := rig.New(t)
	ann := r.Sling(sling.Request{Name: "ann"})
	r.Sling(sling.Request{Name: "bob"})
	ticket := startHub(t, r, ann)
	worker := dial(t, ticket)
	begin := func(version, allocation string) (wire.Assignment, error) {
		return wire.Begin.Call(r.Ctx, worker, wire.Arrival{Version: version, Node: "north", Allocation: allocation})
	}
	refused(t, failure(begin("0.9", "first")), wire.CodeVersion)
	for range 2 {
		assignment := rig.Must(begin("1.0", "first"))
		equal(t, assignment.Title+": "+assignment.Prompt, "The task of ann: Begin.")
	}
	equal(t, ann.Record().Node, "north")
	refused(t, failure(begin("1.0", "second")), wire.CodeRevoked)

	wrongToken, wrongAgent := ticket, ticket
	wrongToken.Token, wrongAgent.Agent = "made-up", "bob"
	for _, wrong := range []wire.Ticket{wrongToken, wrongAgent} {
		refused(t, failure(wire.Ask.Call(r.Ctx, dial(t, wrong), wire.None{})), wire.CodeRevoked)
	}

	rig.Must(wire.Tell.Call(r.Ctx, worker, wire.Report{Exit: &wire.Exit{Evicted: true}}))
	equal(t, ann.Record().Phase, agents.Dead)
	refused(t, failure(r.Remote.Admit(r.Ctx, ann.Caller(), ticket.Token)), wire.CodeRevoked)
}

func TestAWorkersMailSpendAndWorkGoThroughTheHub(t *testing.T) {
	r := newPricedRig(t, "budget.maxUsd", "2")
	ann := r.Sling(sling.Request{Name: "ann"})
	worker, branch := dial(t, startHub(t, r, ann)), ann.Record().Branch
	hook := func() wire.HookReply {
		return rig.Must(wire.Hook.Call(r.Ctx, worker, wire.HookCall{Event: runtime.Event{Kind: runtime.PostToolUse}}))
	}

	// Mail is offered until the worker says that it has passed it on.
	testkit.Must(t, send(r, draft("ann", mail.Status, "Use tabs")))
	contains(t, hook().Reply.Context, "Use tabs")
	again := hook()
	contains(t, again.Reply.Context, "Use tabs")
	rig.Must(wire.Confirm.Call(r.Ctx, worker, again.Handed))
	equal(t, hook().Reply.Context, "")

	// Its mirror follows its own branch, and never goes back.
	node := r.At(t.TempDir())
	node.Git("clone", "-q", "-b", branch, "-c", "user.name=Test", "-c", "user.email=test@example.com", r.Dir, ".")
	push := func(number int, to string) error {
		clone := git.Repo{Dir: node.Dir}
		work := rig.Must(clone.Work(r.Ctx, branch))
		pack := rig.Must(wire.Attach(func(out io.Writer) error { return clone.Pack(r.Ctx, out, []string{work.Files}, nil) }))
		defer pack.Close()
		return failure(wire.Push.Call(r.Ctx, worker, wire.Delivery{Number: number, Branch: to, Work: work, Attachment: pack}))
	}
	node.Write("done", "")
	head := node.Commit("Write")
	node.Write("draft", "newer")
	refused(t, push(2, "main"), fault.Forbidden)
	testkit.Must(t, push(2, branch))
	node.Write("draft", "older")
	testkit.Must(t, push(1, branch))
	equal(t, r.Git("rev-parse", branch), head)
	equal(t, ann.Tree().Read("draft"), "newer")
	equal(t, r.OnMain("done"), false)

	// What it spends counts against the budget.
	equal(t, rig.Must(wire.Ask.Call(r.Ctx, worker, wire.None{})).Budgeted, true)
	rig.Must(wire.Tell.Call(r.Ctx, worker, wire.Report{Usage: []runtime.Call{{ID: "call", Model: "dear", Output: 2}}}))
	equal(t, hook().Reply.Halt, true)
	equal(t, rig.Must(wire.Ask.Call(r.Ctx, worker, wire.None{})).Stop, true)
}
