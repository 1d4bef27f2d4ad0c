package service_test

import (
	"fmt"
	"os"
	"testing"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/app"
	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/service/delegation"
	"github.com/overstory-go/overstory/internal/service/tasks"
	"github.com/overstory-go/overstory/internal/testkit"
	"github.com/overstory-go/overstory/internal/testkit/rig"
	"github.com/overstory-go/overstory/mail"
	"github.com/overstory-go/overstory/sling"
)

func TestNoDispatchIsSentWithoutItsOverlay(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	boss := r.Sling(sling.Request{Name: "boss", Role: agents.Supervisor})
	testkit.Must(t, boss.Close(tasks.Closing{}))
	next := r.Task("Next")
	dispatch := func() error {
		_, err := r.Messaging.Send(r.Ctx, r.Caller, mail.Draft{To: "boss", Type: mail.Dispatch, Subject: "Do " + next, Body: "Now"})
		return err
	}
	overlay := r.Layout.Overlay("boss")
	testkit.Must(t, os.Remove(overlay))
	testkit.Must(t, os.Mkdir(overlay, 0o755))
	contains(t, fmt.Sprint(dispatch()), overlay)
	equal(t, len(r.Messages(mail.Filter{Type: mail.Dispatch})), 0)
	equal(t, r.Card(next).HeldBy, "")

	testkit.Must(t, os.Remove(overlay))
	testkit.Must(t, dispatch())
	contains(t, string(rig.Must(os.ReadFile(overlay))), next)
}

func TestClosingTheFormerTaskIsNotTakenForClosingTheNext(t *testing.T) {
	t.Parallel()
	r, sup := newTeam(t)
	testkit.Must(t, sup.Close(tasks.Closing{}))
	closeFirst := func(p *app.App) error { return failure(p.Work.Close(r.Ctx, p.Caller, "t-1", tasks.Closing{})) }
	testkit.Must(t, r.As("sup", closeFirst))
	testkit.Must(t, send(r, draft("sup", mail.Dispatch, "Do "+r.Task("Next"))))
	says(t, r.As("sup", closeFirst), "overstory task close t-2")
}

func TestALeadIsNotToldOfWhatItHasCancelled(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	delegate := rig.Must(r.Delegation.Delegate(r.Ctx, r.Caller, delegation.Delegation{Lead: mail.Owner, Prompt: "Look around", Name: "look"}))
	rig.Must(r.Delegation.Cancel(r.Ctx, r.Caller, mail.Owner, delegate.Name, "enough"))
	equal(t, r.Card(delegate.Task).Status, board.StatusCancelled)
	equal(t, len(r.Messages(mail.Filter{})), 0)
}
