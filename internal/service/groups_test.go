package service_test

import (
	"fmt"
	"testing"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/core/access"
	"github.com/overstory-go/overstory/internal/service/landing"
	"github.com/overstory-go/overstory/internal/service/tasks"
	"github.com/overstory-go/overstory/internal/service/team"
	"github.com/overstory-go/overstory/internal/sys/layout"
	"github.com/overstory-go/overstory/internal/testkit"
	"github.com/overstory-go/overstory/internal/testkit/rig"
	"github.com/overstory-go/overstory/mail"
	"github.com/overstory-go/overstory/sling"
)

func TestAWorkerCannotBeOrphaned(t *testing.T) {
	t.Parallel()
	r, sup := newTeam(t)
	sup.Sling(sling.Request{Name: "b1"})
	sup.Sling(sling.Request{Name: "b2"})
	members := func() string {
		var lists [][]string
		for _, g := range rig.Must(r.Groups.List(r.Ctx)) {
			if g.Owner == "sup" {
				lists = append(lists, g.Members)
			}
		}
		return fmt.Sprint(lists)
	}
	equal(t, members(), "[[t-2 t-3]]")
	rig.Must(r.Groups.Create(r.Ctx, sup.Caller(), "batch", []string{"t-2", "t-3"}, false))
	equal(t, members(), "[[t-2 t-3]]")
	rig.Must(r.Groups.Remove(r.Ctx, sup.Caller(), "batch", []string{"t-3"}))
	equal(t, members(), "[[t-2] [t-3]]")
}

func TestAGroupTakesOnlyKnownTasksAndOnlyFromThoseWhoMay(t *testing.T) {
	t.Parallel()
	r, sup := newTeam(t)
	b1, task := sup.Sling(sling.Request{Name: "b1"}), []string{r.Task("More")}
	rig.Must(r.Groups.Create(r.Ctx, r.Caller, "mine", []string{r.Task("Mine")}, false))
	refused(t, failure(r.Groups.Create(r.Ctx, b1.Caller(), "theirs", task, false)), fault.Forbidden)
	refused(t, failure(r.Groups.Add(r.Ctx, sup.Caller(), "mine", task, false)), fault.Forbidden)
	refused(t, failure(r.Groups.Add(r.Ctx, r.Caller, "mine", []string{"x-1"}, false)), fault.NotFound)
	equal(t, fmt.Sprint(rig.Must(r.Groups.Add(r.Ctx, r.Caller, "mine", []string{"x-1"}, true)).Members), "[t-4 x-1]")
}

func TestABatchCannotCloseIncomplete(t *testing.T) {
	t.Parallel()
	r, sup := newTeam(t)
	sup.Sling(sling.Request{Name: "b1"}).Finish("a", "")
	next := r.Task("The next batch")
	dispatch := draft("sup", mail.Dispatch, next+": more")
	says(t, sup.Close(tasks.Closing{}), "is open") // finished is not landed
	says(t, send(r, withPayload(dispatch, `{"taskId":"`+next+`"}`)), "still on t-1")

	rig.Must(r.Landing.Merge(r.Ctx, sup.Caller(), landing.Request{}))
	testkit.Must(t, sup.Close(tasks.Closing{}))
	for _, who := range []access.Caller{sup.Caller(), r.Caller} {
		rig.Must(r.Team.Clean(r.Ctx, who, team.Cleaning{All: true, Force: true}))
	}
	equal(t, subjects(r, mail.Filter{To: "sup", Type: mail.Result}), "Group complete: workers of sup")

	// It outlives its batch, and starts the next on what has landed.
	testkit.Must(t, send(r, dispatch))
	equal(t, r.Card(next).HeldBy, "sup")
	contains(t, sup.Tree().Read(layout.OverlayPath), "The next batch")
	r.Step()
	equal(t, sup.Tree().Git("rev-parse", "HEAD"), r.Git("rev-parse", "main"))
	testkit.Must(t, sup.Close(tasks.Closing{}))
}
