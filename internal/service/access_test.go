package service_test

import (
	"fmt"
	"reflect"
	"slices"
	"testing"

	"github.com/overstory-go/overstory/internal/app"
	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/core/access"
	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/core/event"
	"github.com/overstory-go/overstory/internal/exec/runtime"
	"github.com/overstory-go/overstory/internal/exec/wire"
	"github.com/overstory-go/overstory/internal/service/delegation"
	"github.com/overstory-go/overstory/internal/service/importer"
	"github.com/overstory-go/overstory/internal/service/landing"
	"github.com/overstory-go/overstory/internal/service/planner"
	"github.com/overstory-go/overstory/internal/service/revert"
	"github.com/overstory-go/overstory/internal/service/review"
	"github.com/overstory-go/overstory/internal/service/runs"
	"github.com/overstory-go/overstory/internal/service/tasks"
	"github.com/overstory-go/overstory/internal/service/team"
	"github.com/overstory-go/overstory/internal/testkit"
	"github.com/overstory-go/overstory/internal/testkit/rig"
	"github.com/overstory-go/overstory/mail"
	"github.com/overstory-go/overstory/sling"
)

// onlyLook are the methods that take a caller and change nothing.
var onlyLook = []string{"Sessions.MayUse", "Sessions.Prime", "Status.Inspection", "Status.Overview", "History.OwnCosts"}

func TestTheZeroCallerMayChangeNothing(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	ann := r.Sling(sling.Request{Name: "ann"})
	ann.Commit("a", "")
	crew := rig.Must(r.Delegation.CreateCrew(r.Ctx, r.Caller, lead, "pair", []delegation.Delegation{inquiry("ada")})).ID
	free, letter := r.Task("Free"), rig.Must(ann.Send(draft(mail.Owner, mail.Question, "Which?"))).Messages[0].ID
	entry, _, err := r.Landing.EntryOfBranch(r.Ctx, ann.Record().Branch)
	testkit.Must(t, err)
	verified := rig.Must(r.Landing.VerifyEntry(r.Ctx, entry))

	var nobody access.Caller
	ctx, req, start := r.Ctx, sling.Request{Name: "bob", Task: free}, runtime.Event{Kind: runtime.SessionStart}
	respond := func(runtime.Reply) error { return nil }
	_, _, stopErr := r.Team.Stop(ctx, nobody, "ann")
	_, _, summonErr := r.Messaging.Summon(ctx, nobody, req)
	tried := map[string]error{
		"Checkpoints.Clear": r.Checkpoints.Clear(nobody, "ann"),
		"Checkpoints.Save":  failure(r.Checkpoints.Save(ctx, nobody, "ann", "Done", "")),

		"Delegation.AddCrewTask":  failure(r.Delegation.AddCrewTask(ctx, nobody, crew, "Parse", "", nil)),
		"Delegation.Assign":       failure(r.Delegation.Assign(ctx, nobody, lead, req)),
		"Delegation.Cancel":       failure(r.Delegation.Cancel(ctx, nobody, lead, "ada", "")),
		"Delegation.CreateCrew":   failure(r.Delegation.CreateCrew(ctx, nobody, lead, "other", nil)),
		"Delegation.CrewTasks":    failure(r.Delegation.CrewTasks(ctx, nobody, crew, "")),
		"Delegation.Delegate":     failure(r.Delegation.Delegate(ctx, nobody, inquiry("bob"))),
		"Delegation.DeleteCrew":   r.Delegation.DeleteCrew(ctx, nobody, crew, true),
		"Delegation.LeadHook":     r.Delegation.LeadHook(ctx, nobody, start, runtime.Reply{}, respond),
		"Delegation.MoveCrewTask": failure(r.Delegation.MoveCrewTask(ctx, nobody, lead, crew, free, "deleted", "")),
		"Delegation.SendLetter":   failure(r.Delegation.SendLetter(ctx, nobody, lead, delegation.Letter{To: "ada", Text: "Hello"})),
		"Delegation.WakeLead":     r.Delegation.WakeLead(ctx, nobody, "claude", runtime.Session{Conversation: "mine"}),

		"Disk.Discard":     failure(r.Disk.Discard(ctx, nobody, []string{"saved"})),
		"Disk.FreeLogs":    failure(r.Disk.FreeLogs(nobody)),
		"Disk.FreeScratch": failure(r.Disk.FreeScratch(ctx, nobody)),
		"Disk.PruneLanded": failure(r.Disk.PruneLanded(ctx, nobody)),

		"Doctor.Reset": failure(r.Doctor.Reset(ctx, nobody, []string{"mail"}, nil)),

		"Editor.Cancel":           failure(r.Editor.Cancel(ctx, nobody, free, "why")),
		"Editor.Check":            failure(r.Editor.Check(ctx, nobody, free, board.ChecklistEdit{})),
		"Editor.Comment":          failure(r.Editor.Comment(ctx, nobody, free, "Hello")),
		"Editor.Configure":        failure(r.Editor.Configure(ctx, nobody, tasks.Settings{Accept: new("true")})),
		"Editor.Confirm":          failure(r.Editor.Confirm(ctx, nobody, free)),
		"Editor.Create":           failure(r.Editor.Create(ctx, nobody, board.NewCard{Title: "New"})),
		"Editor.Delete":           failure(r.Editor.Delete(ctx, nobody, free)),
		"Editor.Dismiss":          failure(r.Editor.Dismiss(ctx, nobody, free)),
		"Editor.Edit":             failure(r.Editor.Edit(ctx, nobody, free, board.Patch{Title: new("Edited")})),
		"Editor.ImportKB":         failure(r.Editor.ImportKB(ctx, nobody, t.TempDir(), nil)),
		"Editor.Link":             r.Editor.Link(ctx, nobody, "t-1", free),
		"Editor.Pause":            r.Editor.Pause(ctx, nobody, free),
		"Editor.Purge":            failure(r.Editor.Purge(ctx, nobody)),
		"Editor.Release":          failure(r.Editor.Release(ctx, nobody, "t-1", "why")),
		"Delegation.EndSession":   r.Delegation.EndSession(ctx, nobody, "mine"),
		"Delegation.CheckHandsOn": r.Delegation.CheckHandsOn(ctx, nobody),
		"Editor.Open":             failure(r.Editor.Open(ctx, nobody, "t-1", "why")),
		"Editor.Reopen":           failure(r.Editor.Reopen(ctx, nobody, "t-1", "why")),
		"Editor.Restore":          failure(r.Editor.Restore(ctx, nobody, free, "why")),
		"Editor.Sync":             r.Editor.Sync(ctx, nobody),

		"Editor.SetChangesTests": r.Editor.SetChangesTests(nobody, true)(ctx, ann.Record()),
		"Editor.Unassign":        failure(r.Editor.Unassign(ctx, nobody)),
		"Editor.Unlink":          r.Editor.Unlink(ctx, nobody, "t-1", free),
		"Editor.Unpause":         r.Editor.Unpause(ctx, nobody, free),
		"Editor.WriteSpec":       failure(r.Editor.WriteSpec(nobody, free, "A spec")),

		"Groups.Add":    failure(r.Groups.Add(ctx, nobody, "pair", []string{free}, false)),
		"Groups.Create": failure(r.Groups.Create(ctx, nobody, "batch", []string{free}, false)),
		"Groups.Remove": failure(r.Groups.Remove(ctx, nobody, "pair", []string{"t-3"})),

		"Importer.Import": failure(r.Importer.Import(ctx, nobody, importer.Request{})),

		"Isolation.Choose": failure(r.Isolation.Choose(ctx, nobody, new(true))),

		"Landing.PrepareTarget": failure(r.Landing.PrepareTarget(ctx, nobody, landing.Destination{Target: "main"}, quiet)),
		"Landing.Enqueue":       failure(r.Landing.Enqueue(ctx, nobody, verified)),
		"Landing.Merge":         failure(r.Landing.Merge(ctx, nobody, landing.Request{})),
		"Landing.Predict":       failure(r.Landing.Predict(ctx, nobody, landing.Request{})),

		"Messaging.Check":   r.Messaging.Check(ctx, nobody, mail.Owner, func([]mail.Message) (int, error) { return 1, nil }),
		"Messaging.Confirm": r.Messaging.Confirm(ctx, nobody, []string{letter}),
		"Messaging.Deliver": r.Messaging.Deliver(ctx, nobody, mail.Owner, 1000, func(string, []mail.Message) error { return nil }),
		"Messaging.Nudge":   failure(r.Messaging.Nudge(ctx, nobody, "ann", "", "")),
		"Messaging.Purge":   failure(r.Messaging.Purge(ctx, nobody, mail.PurgeFilter{})),
		"Messaging.Read":    failure(r.Messaging.Read(ctx, nobody, letter)),
		"Messaging.Reply":   failure(r.Messaging.Reply(ctx, nobody, letter, "", "That one")),
		"Messaging.Send":    failure(r.Messaging.Send(ctx, nobody, draft("ann", mail.Status, "Hello"))),
		"Messaging.Summon":  summonErr,
		"Messaging.Wait":    r.Messaging.Wait(ctx, nobody, mail.Owner),

		"MoveOver.LogOldHook": r.MoveOver.LogOldHook(ctx, nobody, "old", "", event.Event{Kind: event.SessionEnd}),

		"Planner.Submit": failure(r.Planner.Submit(ctx, nobody, []byte("- [ ] Greet\n  files: hello\n"))),
		"Planner.Write":  failure(r.Planner.Write(ctx, nobody, planner.Commission{Goal: "Greet"}, nil)),

		"Pulls.Merge": failure(r.Pulls.Merge(ctx, nobody, landing.Request{})),

		"Remote.Admit": failure(r.Remote.Admit(ctx, nobody, "")),

		"Reverts.Plan":   failure(r.Reverts.Plan(ctx, nobody, "t-1")),
		"Reverts.Revert": failure(r.Reverts.Revert(ctx, nobody, revert.Reversal{}, "why")),

		"Review.Accept": failure(r.Review.Accept(ctx, nobody, "t-1", "")),
		"Review.Grant":  failure(r.Review.Grant(ctx, nobody, review.Answer{Ref: "t-1"})),
		"Review.Refuse": failure(r.Review.Refuse(ctx, nobody, review.Answer{Ref: "t-1", Text: "why"})),
		"Review.Reject": failure(r.Review.Reject(ctx, nobody, "t-1", "why")),

		"Runs.Approve":       r.Runs.Approve(ctx, nobody, runs.Approval{}, quiet),
		"Runs.Complete":      failure(r.Runs.Complete(ctx, nobody)),
		"Runs.Hand":          failure(r.Runs.Hand(ctx, nobody, runs.Handed{})),
		"Messaging.GiveGoal": r.Messaging.GiveGoal(ctx, nobody, "ann", "Win"),
		"Runs.Preview":       failure(r.Runs.Preview(ctx, nobody, crew, board.RunSettings{})),
		"Runs.Retry":         failure(r.Runs.Retry(ctx, nobody, free, "")),
		"Runs.RetrySeen":     failure(r.Runs.RetrySeen(ctx, nobody, free, "", "")),
		"Runs.Skip":          failure(r.Runs.Skip(ctx, nobody, free)),
		"Runs.SkipSeen":      failure(r.Runs.SkipSeen(ctx, nobody, free, "")),
		"Runs.Register":      failure(r.Runs.Register(ctx, nobody, runs.Order{}, quiet)),

		"LivePlans.Accept": failure(r.LivePlans.Accept(ctx, nobody, "plan.md", "")),
		"Runs.StopAll":     failure(r.Runs.StopAll(ctx, nobody)),

		"Scopes.Allow":   r.Scopes.Allow(ctx, nobody, board.Request{Agent: "ann"}, ""),
		"Scopes.Refuse":  r.Scopes.Refuse(ctx, nobody, board.Request{Agent: "ann"}, "why"),
		"Scopes.Request": failure(r.Scopes.Request(ctx, nobody, []string{"b"}, "why")),

		"Sessions.Hook": r.Sessions.Hook(ctx, nobody, start, runtime.Reply{}, respond),

		"Team.CheckStart": r.Team.CheckStart(ctx, nobody, req),
		"Team.Clean":      failure(r.Team.Clean(ctx, nobody, team.Cleaning{All: true, Force: true})),
		"Team.Directed":   failure(r.Team.Directed(ctx, nobody, "ann", "stop")),
		"Team.Resume":     failure(r.Team.Resume(ctx, nobody, "ann")),
		"Team.ResumeAll":  failure(r.Team.ResumeAll(ctx, nobody)),
		"Team.Start":      failure(r.Team.Start(ctx, nobody, req)),
		"Team.Stop":       stopErr,
		"Team.Widen":      failure(r.Team.Widen(ctx, nobody, "ann", []string{"b"})),

		"Work.Ask":    failure(r.Work.Ask(ctx, nobody, "t-1", board.RequestInput{Kind: board.RequestCancel, Comment: "why"})),
		"Work.Assign": failure(r.Work.Assign(ctx, nobody, req, true)),
		"Work.Claim":  failure(r.Work.Claim(ctx, nobody, free, "")),
		"Work.Close":  failure(r.Work.Close(ctx, nobody, free, tasks.Closing{})),
		"Work.Split":  failure(r.Work.Split(ctx, nobody, free, nil)),
	}
	for _, name := range methodsWithACaller() {
		err, listed := tried[name]
		want := fault.Forbidden
		if name == "Remote.Admit" { // a token decides there
			want = wire.CodeRevoked
		}
		switch {
		case slices.Contains(onlyLook, name):
		case !listed:
			t.Errorf("%s takes a caller, and is not tried here", name)
		case fault.CodeOf(err) != want:
			t.Errorf("%s is not refused: %v", name, err)
		}
		delete(tried, name)
	}
	equal(t, fmt.Sprint(tried), "map[]")
}

// methodsWithACaller returns those of every service, such as "Team.Stop".
func methodsWithACaller() (names []string) {
	for service := range reflect.TypeFor[app.App]().Fields() {
		if !service.IsExported() {
			continue
		}
		for method := range service.Type.Methods() {
			takesCaller := slices.Contains(slices.Collect(method.Type.Ins())[1:], reflect.TypeFor[access.Caller]())
			if takesCaller {
				names = append(names, service.Name+"."+method.Name)
			}
		}
	}
	return names
}
