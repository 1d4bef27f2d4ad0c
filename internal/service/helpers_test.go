package service_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/service/landing"
	"github.com/overstory-go/overstory/internal/testkit"
	"github.com/overstory-go/overstory/internal/testkit/rig"
	"github.com/overstory-go/overstory/mail"
	"github.com/overstory-go/overstory/merge"
	"github.com/overstory-go/overstory/sling"
)

// newTeam returns a project in which sup supervises t-1.
func newTeam(t *testing.T, settings ...string) (*rig.Rig, rig.Agent) {
	t.Helper()
	r := rig.New(t, settings...)
	return r, r.Sling(sling.Request{Name: "sup", Role: agents.Supervisor})
}

// says fails the test unless err is a refusal whose text holds each of want.
func says(t testing.TB, err error, want ...string) {
	t.Helper()
	if !fault.Refused(err) {
		t.Fatalf("got %v, want a refusal that says %q", err, want)
	}
	contains(t, err.Error(), want...)
}

// draft returns a message whose body does not matter.
func draft(to string, kind mail.Type, subject string) mail.Draft {
	return mail.Draft{To: to, Type: kind, Subject: subject, Body: "So it is"}
}

// withPayload returns a message with a payload.
func withPayload(d mail.Draft, payload string) mail.Draft {
	d.Payload = []byte(payload)
	return d
}

// send sends mail for the owner.
func send(r *rig.Rig, d mail.Draft) error { return failure(r.Messaging.Send(r.Ctx, r.Caller, d)) }

// reply answers a message for the owner.
func reply(r *rig.Rig, id string) { rig.Must(r.Messaging.Reply(r.Ctx, r.Caller, id, "", "Go on")) }

// subjects returns the subjects of the mail that matches, oldest first, a line each.
func subjects(r *rig.Rig, f mail.Filter) string {
	var lines []string
	for _, m := range slices.Backward(r.Messages(f)) {
		lines = append(lines, m.Subject)
	}
	return strings.Join(lines, "\n")
}

// mergeAll lands all that is queued, for the owner.
func mergeAll(r *rig.Rig) []merge.Result {
	return rig.Must(r.Landing.Merge(r.Ctx, r.Caller, landing.Request{}))
}

// stop stops an agent for the owner.
func stop(r *rig.Rig, name string) {
	r.T.Helper()
	_, _, err := r.Team.Stop(r.Ctx, r.Caller, name)
	testkit.Must(r.T, err)
}

// commitFile commits an empty file in the owner's checkout.
func commitFile(r *rig.Rig, file string) {
	r.Write(file, "")
	r.Git("add", file)
	r.Git("commit", "-qm", "Write "+file)
}

// needs returns what needs the owner, such as "parked t-2, merge queue".
func needs(r *rig.Rig) string { return strings.Join(r.Needs(), ", ") }

// quiet is a progress function that tells nobody.
func quiet(string, ...any) {}
