package service_test

import (
	"strings"
	"testing"

	"github.com/overstory-go/overstory/internal/service/landing"
	"github.com/overstory-go/overstory/internal/service/tasks"
	"github.com/overstory-go/overstory/internal/testkit"
	"github.com/overstory-go/overstory/internal/testkit/rig"
	"github.com/overstory-go/overstory/sling"
)

func TestALandingHasTheSummaryAndASaveSaysWhatItHolds(t *testing.T) {
	t.Parallel()
	r := rig.New(t, "merge.auto", "true")
	task := r.Task("Parse quotes")
	r.Sling(sling.Request{Name: "ann", Task: task}).Tree().Write("parser.go", "half")
	bob := r.Sling(sling.Request{Name: "bob", Takeover: "ann"})
	bob.Commit("parser_test.go", "whole")
	testkit.Must(t, bob.Close(tasks.Closing{Reason: "A quote no longer ends a field."}))
	r.Settle()
	contains(t, r.Git("log", "-1", "--format=%B", "main"), "Parse quotes\n\nA quote no longer ends a field.\n\nOverstory-Task: "+task)
	equal(t, r.Git("log", "--format=%s", "main^..main^2"), "Write parser_test.go\nChange parser.go")
}

func TestWorkThatItsAgentHasNotClosedHasNoSummary(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	ann := r.Sling(sling.Request{Name: "ann"})
	ann.Commit("a", "a")
	rig.Must(r.Landing.Merge(r.Ctx, r.Caller, landing.Request{Branches: []string{ann.Record().Branch}}))
	equal(t, strings.HasPrefix(r.Git("log", "-1", "--format=%b", "main"), "Overstory-Task: "), true)
}
