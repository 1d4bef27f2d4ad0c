package service_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/core/event"
	"github.com/overstory-go/overstory/internal/exec/runtime"
	"github.com/overstory-go/overstory/internal/service/progress"
	"github.com/overstory-go/overstory/internal/service/tasks"
	"github.com/overstory-go/overstory/internal/testkit"
	"github.com/overstory-go/overstory/internal/testkit/rig"
	"github.com/overstory-go/overstory/mail"
	"github.com/overstory-go/overstory/sling"
)

func TestWhatARunningAgentWillSeeToIsNoNeed(t *testing.T) {
	t.Parallel()
	r, sup := newTeam(t)
	rig.Must(sup.Sling(sling.Request{Name: "asker"}).Send(draft("sup", mail.Question, "Which?")))
	sup.Sling(sling.Request{Name: "finisher"}).Finish("a", "")
	testkit.Must(t, sup.Sling(sling.Request{Name: "quitter"}).Close(tasks.Closing{Fail: true, Reason: "too hard"}))
	sup.Sling(sling.Request{Name: "victim"})
	r.Site.Kill("victim")
	equal(t, needs(r), "")

	r.Site.Kill("sup")
	equal(t, needs(r), "question asker, parked t-4, dead sup, dead victim, merge queue")
	rig.Must(r.Team.Resume(r.Ctx, r.Caller, "sup"))
	equal(t, needs(r), "")
}

func TestADialogAndMailThatIsNotTakenNeedTheOwner(t *testing.T) {
	t.Parallel()
	r, sup := newTeam(t)
	sup.EndTurn()
	testkit.Must(t, send(r, draft("sup", mail.Status, "News")))
	r.Wait(20 * time.Second)
	equal(t, needs(r), "")
	r.Wait(20 * time.Second)
	equal(t, needs(r), "delivery sup")
	sup.BeginTurn()
	sup.Hook(runtime.Event{Kind: runtime.Notification, Notification: "permission_prompt"})
	equal(t, needs(r), "permission sup")
	sup.UseTool()
	equal(t, needs(r), "")
}

func TestNotifyIsToldEachThingOnceUntilItComesBack(t *testing.T) {
	t.Parallel()
	r := rig.New(t, "notify.command", `echo "$OVERSTORY_NOTIFY_KIND: $OVERSTORY_NOTIFY_TEXT" >> .git/told`)
	const told = "parked: its command exited with status 3\nfinished: 0 of 1 landed on main\n"
	r.Register("- [ ] Fail\n  run: exit 3\n", board.RunSettings{})
	r.Settle()
	r.Restart()
	testkit.Must(t, r.Notifier.Notify(r.Ctx))
	equal(t, r.Read(".git/told"), told)
	r.Register("", board.RunSettings{})
	r.Settle()
	equal(t, r.Read(".git/told"), told+told)
}

func TestANotifyCommandThatFailsIsOnlyLogged(t *testing.T) {
	t.Parallel()
	r := rig.New(t, "notify.command", "echo no network >&2; exit 1")
	rig.Must(r.Sling(sling.Request{Name: "ann"}).Send(draft(mail.Owner, mail.Question, "Which?")))
	testkit.Must(t, r.Notifier.Notify(r.Ctx))
	r.Settle()
	logged := rig.Must(r.Events.List(r.Ctx, event.Filter{Level: event.Error}))
	equal(t, len(logged), 1)
	contains(t, logged[0].Text, "notify.command failed", "no network")
}

func TestWhatIsOutstandingCountsWhatItLeavesOut(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	epic := r.Register(`## TODOs
- [x] 1. Done before
- [ ] 2. First
  - run: touch a
- [ ] 3. Second
  - run: touch b
- [ ] 4. Broken
  - run: exit 1
- [ ] 5. Behind it
  - after: 2, 4
  - run: touch c
`, board.RunSettings{})
	r.Settle()
	equal(t, r.Stages(epic), "landed landed landed parked held")

	s := rig.Must(r.Status.Outstanding(r.Ctx, mail.Owner))
	run := s.Runs[0]
	equal(t, fmt.Sprint(run.Count(progress.Landed), " of ", run.Total()), "3 of 5")
	equal(t, len(run.Tasks), 3)
	equal(t, run.Tasks[2].Stage, progress.Held)
	equal(t, len(s.Agents), 1)
	equal(t, len(rig.Must(r.Status.Snapshot(r.Ctx, mail.Owner)).Agents), 3)
}
