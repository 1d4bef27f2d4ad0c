package cluster_test

import (
	"fmt"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/exec/runtime"
	"github.com/overstory-go/overstory/internal/exec/wire"
	"github.com/overstory-go/overstory/internal/service/landing"
	"github.com/overstory-go/overstory/internal/sys/git"
	"github.com/overstory-go/overstory/internal/testkit"
	"github.com/overstory-go/overstory/internal/testkit/rig"
	"github.com/overstory-go/overstory/mail"
	"github.com/overstory-go/overstory/sling"
)

func TestWorkTravelsToTheMirrorWithEachCommand(t *testing.T) {
	c := newCluster(t)
	ann := c.startAnn()
	ann.onNode.Write("done.txt", "committed")
	commit := ann.onNode.Commit("Write done.txt")
	ann.onNode.Write("draft.txt", "not committed")

	testkit.Must(t, ann.run(io.Discard, "mail", "check"))
	mirror := ann.Tree()
	if head := mirror.Git("rev-parse", "HEAD"); head != commit {
		t.Errorf("the mirror is at %s, and the node at %s", head, commit)
	}
	if changes := mirror.Git("status", "--porcelain"); changes != "?? draft.txt" || mirror.Read("draft.txt") != "not committed" {
		t.Errorf("the mirror has %q uncommitted", changes)
	}
}

func TestTheWorkOfAJobLands(t *testing.T) {
	c := newCluster(t)
	ann := c.Sling(sling.Request{Name: "ann", On: agents.Nomad, Command: `cat README.md > made.txt && echo "$OVERSTORY_NODE" >> made.txt`})
	task := ann.Record().Task
	c.nomad.workers.Wait()
	rig.Must(c.Landing.Merge(c.Ctx, c.Caller, landing.Request{}))
	if !c.OnMain("made.txt") {
		t.Fatalf("nothing has landed: %+v", c.Card(task))
	}
	if got := c.Git("show", "main:made.txt"); got != "# A project\nnode-1" {
		t.Errorf("main has %q", got)
	}
}

func TestAWrongOrRevokedTokenChangesNothing(t *testing.T) {
	c := newCluster(t)
	ann := c.startAnn()
	c.Sling(sling.Request{Name: "bob"})
	letter := c.write("ann", "Unread")
	branch := ann.Record().Branch
	delivery := c.delivery(branch)
	state := func() string {
		return fmt.Sprintf("branch at %s, %d unread, %d sent", c.Git("rev-parse", branch),
			len(c.Messages(mail.Filter{To: "ann", Unread: true})), len(c.Messages(mail.Filter{Type: mail.Question})))
	}
	before := state()

	try := func(what, agent, token string) {
		ticket := ann.ticket
		ticket.Agent, ticket.Token = agent, token
		hub := dial(t, ticket)
		for route, err := range map[string]error{
			"begin":   refusal(t, hub, wire.Begin, wire.Arrival{}),
			"rules":   refusal(t, hub, wire.Ask, wire.None{}),
			"fetch":   refusal(t, hub, wire.Fetch, wire.Wants{Want: []string{delivery.Work.Head}}),
			"push":    refusal(t, hub, wire.Push, delivery),
			"command": refusal(t, hub, wire.Run, wire.Command{Args: question, Body: []byte("Why?")}),
			"hook":    refusal(t, hub, wire.Hook, wire.HookCall{Event: runtime.Event{Kind: runtime.UserPromptSubmit}}),
			"confirm": refusal(t, hub, wire.Confirm, wire.Handed{letter}),
			"report":  refusal(t, hub, wire.Tell, wire.Report{Output: []byte("output")}),
		} {
			if fault.CodeOf(err) != wire.CodeRevoked {
				t.Errorf("%s with %s: %v", route, what, err)
			}
		}
		if after := state(); after != before {
			t.Fatalf("%s changed %q to %q", what, before, after)
		}
	}
	try("a wrong token", "ann", "wrong")
	try("no token", "ann", "")
	try("the token of another agent", "bob", ann.ticket.Token)
	try("the owner's name", mail.Owner, ann.ticket.Token)

	site := c.Remote.Cluster
	testkit.Must(t, site.Revoke(c.Ctx, rig.Must(site.Attempt("ann")), "it was stopped"))
	try("a revoked token", "ann", ann.ticket.Token)
}

func TestARelayedCommandHasTheRightsOfItsAgent(t *testing.T) {
	c := newCluster(t)
	ann, bob := c.startAnn(), c.Sling(sling.Request{Name: "bob"})
	bob.Commit("bob.txt", "not handed in")
	c.write("bob", "For bob alone")
	main := c.Git("rev-parse", "main")

	testkit.Must(t, ann.run(io.Discard, question...))
	hub := dial(t, ann.ticket)
	for line, want := range map[string]string{
		"mail send --from bob --to bob --type question --subject Forged --body Why": "ann may not act as bob",
		"mail check --agent bob":                "ann may not act as bob",
		"task close " + bob.Record().Task:       "ann may not close the task of bob",
		"merge --branch " + bob.Record().Branch: "ann may not",
		"config set cluster.trust true":         "cannot be done from a node",
		"status --project .":                    "cannot be done from a node",
		"state list-active":                     "cannot be done from a node",
	} {
		got := rig.Must(wire.Run.Call(c.Ctx, hub, wire.Command{Args: strings.Fields(line), Body: []byte("Why")}))
		if got.Status != 1 || !strings.Contains(string(got.Stderr), want) {
			t.Errorf("%s: status %d, %s%s", line, got.Status, got.Stdout, got.Stderr)
		}
	}
	if err := refusal(t, hub, wire.Push, c.delivery("main")); fault.CodeOf(err) != fault.Forbidden {
		t.Errorf("a push to main: %v", err)
	}

	if sent := c.Messages(mail.Filter{Type: mail.Question}); len(sent) != 1 || sent[0].From != "ann" {
		t.Errorf("want ann's one question, got %+v", sent)
	}
	if now := c.Git("rev-parse", "main"); now != main {
		t.Errorf("main has moved to %s", now)
	}
}

func TestAnAgentOnANodeWaitsForAFile(t *testing.T) {
	c := newCluster(t)
	bob := c.Sling(sling.Request{Name: "bob", Files: []string{"b"}})
	ann := c.startAnn()
	var said strings.Builder
	testkit.Must(t, ann.run(&said, "scope", "request", "b", "--why", "It calls that"))
	bob.Finish("b", "by bob")
	rig.Must(c.Landing.Merge(c.Ctx, c.Caller, landing.Request{}))
	for _, due := range rig.Must(c.Scopes.Due(c.Ctx)) {
		testkit.Must(t, c.Scopes.Settle(c.Ctx, due))
	}
	testkit.Must(t, ann.run(&said, "hook", "user-prompt-submit"))
	for _, want := range []string{"when the work of bob has landed", "You may now change b", "git merge main"} {
		if !strings.Contains(said.String(), want) {
			t.Errorf("ann was not told %q, but:\n%s", want, &said)
		}
	}
	ann.onNode.Git("merge", "main")
	if got := ann.onNode.Read("b"); got != "by bob" {
		t.Errorf("the node has %q", got)
	}
}

func TestMailIsReadOnlyOnceTheWorkerConfirmsIt(t *testing.T) {
	c := newCluster(t)
	ann := c.startAnn()
	unwritable := rig.Must(os.Open(os.DevNull))
	t.Cleanup(func() { testkit.Must(t, unwritable.Close()) })
	read := func(id string) bool { return rig.Must(c.Mail.Get(c.Ctx, id)).Read }

	for _, line := range []string{"mail check", "hook user-prompt-submit"} {
		args, subject := strings.Fields(line), "Taken by "+line
		id := c.write("ann", subject)
		_ = ann.run(unwritable, args...) // a hook exits with 0 whatever happens
		if read(id) {
			t.Errorf("%s: mail that the agent never got is read", line)
		}
		var shown strings.Builder
		testkit.Must(t, ann.run(&shown, args...))
		if !strings.Contains(shown.String(), subject) || !read(id) {
			t.Errorf("%s: read is %t after it printed %q", line, read(id), &shown)
		}
	}

	others := c.write(mail.Owner, "Not for ann")
	rig.Must(wire.Confirm.Call(c.Ctx, dial(t, ann.ticket), wire.Handed{others}))
	if read(others) {
		t.Error("ann has confirmed the owner's mail")
	}
}

// question is a command that any agent may run.
var question = []string{"mail", "send", "--to", mail.Owner, "--type", "question", "--subject", "A question", "--body", "Why?"}

// write sends mail from the owner, and returns its id.
func (c *cluster) write(to, subject string) string {
	return rig.Must(c.Messaging.Send(c.Ctx, c.Caller, mail.Draft{To: to, Subject: subject, Body: "Some news."})).Messages[0].ID
}

// delivery returns a push that would move a branch to a new commit on top of main.
func (c *cluster) delivery(branch string) wire.Delivery {
	commit := c.Git("commit-tree", "-p", "main", "-m", "Pushed", "main^{tree}")
	pack := rig.Must(wire.Attach(func(w io.Writer) error { return git.Repo{Dir: c.Dir}.Pack(c.Ctx, w, []string{commit}, nil) }))
	c.T.Cleanup(pack.Close)
	return wire.Delivery{Number: 100, Branch: branch, Work: git.Work{Head: commit, Files: commit}, Attachment: pack}
}

// refusal makes a call, and returns only its error.
func refusal[In, Out any](t *testing.T, hub *wire.Client, route wire.Route[In, Out], in In) error {
	_, err := route.Call(t.Context(), hub, in)
	return err
}
