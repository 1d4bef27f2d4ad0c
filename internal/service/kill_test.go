package service_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/core/event"
	"github.com/overstory-go/overstory/internal/core/plan"
	"github.com/overstory-go/overstory/internal/service/landing"
	"github.com/overstory-go/overstory/internal/service/tasks"
	"github.com/overstory-go/overstory/internal/service/team"
	"github.com/overstory-go/overstory/internal/sys/layout"
	"github.com/overstory-go/overstory/internal/testkit"
	"github.com/overstory-go/overstory/internal/testkit/rig"
	"github.com/overstory-go/overstory/mail"
	"github.com/overstory-go/overstory/merge"
	"github.com/overstory-go/overstory/sling"
)

func TestNoKillPartsAChangeFromItsMail(t *testing.T) {
	t.Parallel()
	count := func(r *rig.Rig, kind mail.Type) int { return len(r.Messages(mail.Filter{Type: kind})) }
	both := func(t *testing.T, changed bool, messages int) {
		t.Helper()
		if changed != (messages == 1) || messages > 1 {
			t.Errorf("the change was made: %v, and there are %d messages", changed, messages)
		}
	}

	t.Run("worker_died, told by its pane", func(t *testing.T) {
		r := rig.New(t)
		ann := r.Sling(sling.Request{Name: "ann"})
		r.AtEachCommit(func() { testkit.Must(t, r.Sessions.Exited(r.Ctx, "ann", 1, nil)) },
			func() { both(t, !ann.Record().Running(), count(r, mail.WorkerDied)) })
		equal(t, count(r, mail.WorkerDied), 1)
	})

	t.Run("worker_died, found gone", func(t *testing.T) {
		r := rig.New(t)
		ann := r.Sling(sling.Request{Name: "ann"})
		r.Site.Kill("ann")
		r.AtEachCommit(func() { r.Needs() }, func() {
			equal(t, ann.Record().Phase, agents.Dead)
			equal(t, count(r, mail.WorkerDied), 1)
		})
	})

	t.Run("worker_done", func(t *testing.T) {
		r := rig.New(t)
		ann := r.Sling(sling.Request{Name: "ann"})
		ann.Commit("a", "")
		r.AtEachCommit(func() {
			rig.Must(ann.Send(mail.Draft{To: mail.Owner, Type: mail.WorkerDone, Subject: "Done", Body: "In my own words"}))
		}, func() { both(t, ann.Record().Done, count(r, mail.WorkerDone)) })
		equal(t, r.Messages(mail.Filter{Type: mail.WorkerDone})[0].Body, "In my own words")
		equal(t, len(rig.Must(r.Events.List(r.Ctx, event.Filter{Kinds: []event.Kind{event.MailSent}}))), 1)
	})

	t.Run("dispatch", func(t *testing.T) {
		r := rig.New(t)
		boss := r.Sling(sling.Request{Name: "boss", Role: agents.Supervisor})
		testkit.Must(t, boss.Close(tasks.Closing{}))
		next := r.Task("The next")
		r.AtEachCommit(func() {
			rig.Must(r.Messaging.Send(r.Ctx, r.Caller, mail.Draft{To: "boss", Type: mail.Dispatch, Subject: "Do " + next, Body: "Now"}))
		}, func() { both(t, boss.Record().Task == next, count(r, mail.Dispatch)) })
		contains(t, boss.Tree().Read(layout.OverlayPath), "The next")
	})

	t.Run("merge_ready", func(t *testing.T) {
		r := rig.New(t)
		r.Git("switch", "-qc", "mine")
		r.Write("a", "")
		r.Git("add", "a")
		r.Git("commit", "-qm", "Write a")
		r.Git("switch", "-q", "main")
		r.AtEachCommit(func() {
			rig.Must(r.Messaging.Send(r.Ctx, r.Caller, mail.Draft{To: "merger", Type: mail.MergeReady, Subject: "Merge ready: mine", Body: "Go"}))
		}, func() {
			both(t, len(rig.Must(r.Queue.List(r.Ctx, merge.Filter{Open: true}))) == 1, count(r, mail.MergeReady))
		})
		equal(t, count(r, mail.MergeReady), 1)
	})
}

var (
	walkSeeds = flag.Int("walks", 1, "how many seeded walks to take")
	firstSeed = flag.Uint64("walk-seed", 1, "the seed of the first walk")
)

// A walk makes moves at random until it has made every kind. Each is killed after
// each of its commits in turn. The walk goes on from its end, or from one of the kills.
func TestNoKillBreaksAPromise(t *testing.T) {
	t.Parallel()
	for i := range uint64(*walkSeeds) {
		seed := *firstSeed + i
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			w := &walk{Rig: rig.New(t, "merge.auto", "true"), random: rand.New(rand.NewPCG(seed, 0)), made: map[string]int{}}
			w.Register("- [ ] One\n  files: builder-*, bad\n- [ ] Two\n  files: two\n  run: touch two\n", board.RunSettings{})
			kills := 0
			for moves := 0; len(w.made) < kindsOfMove && !t.Failed(); moves++ {
				if moves == 150 {
					t.Fatalf("the walk has only made %v", w.made)
				}
				kills += w.move()
			}
			t.Logf("%d kills in %v", kills, w.made)
		})
	}
}

type walk struct {
	*rig.Rig
	random  *rand.Rand
	made    map[string]int
	serial  int
	commits []string // all that agents have made
}

// move is a transition that is possible now.
type move struct {
	kind    string
	prepare func() // what comes before it, and is not killed
	do      func()
}

const kindsOfMove = 17

func (w *walk) move() (kills int) {
	moves := w.possible()
	w.random.Shuffle(len(moves), func(i, j int) { moves[i], moves[j] = moves[j], moves[i] })
	m := moves[0]
	if w.random.IntN(5) > 0 { // mostly, of the kind that has been made least
		m = slices.MinFunc(moves, func(a, b move) int { return w.made[a.kind] - w.made[b.kind] })
	}
	w.made[m.kind]++
	if m.prepare != nil {
		m.prepare()
	}
	restore := w.Save()
	kills = w.AtEachCommit(m.do, func() { w.checkPromises(m.kind) })
	if kills > 0 && w.random.IntN(5) == 0 {
		restore()
		w.KillAfter(1+w.random.IntN(kills), m.do)
		testkit.Must(w.T, w.Status.Lifecycle.Recover(w.Ctx))
	}
	w.Clock.Advance(time.Second)
	return kills
}

func (w *walk) possible() []move {
	w.serial++
	all := rig.Must(w.Agents.List(w.Ctx, agents.Filter{Present: true}))
	moves := []move{{kind: "pass", do: func() {
		w.Step()
		w.Site.RunCommands()
	}}}
	if len(slices.DeleteFunc(slices.Clone(all), func(a agents.Agent) bool { return !a.TakesSlot() || a.Run != "" })) < 2 {
		name, task := fmt.Sprint("worker-", w.serial), ""
		moves = append(moves, move{"sling", func() { task = w.Task(name) }, func() { w.Sling(sling.Request{Name: name, Task: task, Parent: "boss"}) }})
	}
	for _, a := range all {
		if card := w.Card(a.Task); card.HeldBy == a.Name && a.Command == "" {
			moves = append(moves, w.movesOf(a, card)...)
		}
	}
	for _, card := range rig.Must(w.Board.List(w.Ctx, board.Filter{})) {
		if card.Landed() {
			moves = append(moves, move{kind: "revert", do: func() {
				rig.Must(w.Reverts.Revert(w.Ctx, w.Caller, rig.Must(w.Reverts.Plan(w.Ctx, w.Caller, card.TaskID())), "unwanted"))
			}})
		}
	}
	return moves
}

// movesOf returns what can happen to an agent that holds its task.
func (w *walk) movesOf(a agents.Agent, card board.Card) []move {
	agent, must := w.Agent(a.Name), func(err error) { testkit.Must(w.T, err) }
	write := func(file string) func() {
		return func() {
			agent.Tree().Git("rm", "-q", "--ignore-unmatch", "bad")
			w.commits = append(w.commits, agent.Commit(file, fmt.Sprintln(w.serial)))
		}
	}
	closeTask := func() { must(agent.Close(tasks.Closing{})) }
	switch {
	case card.Pending == board.RequestDone:
		kind := "land"
		if w.Git("ls-tree", a.Branch, "bad") != "" {
			kind = "fail the gate"
		}
		return []move{
			{kind: kind, do: func() { rig.Must(w.Landing.Merge(w.Ctx, w.Caller, landing.Request{Branches: []string{a.Branch}})) }},
			{kind: "reject", do: func() { rig.Must(w.Review.Reject(w.Ctx, w.Caller, a.Task, "not so")) }},
			{kind: "cancel", do: func() { rig.Must(w.Editor.Cancel(w.Ctx, w.Caller, a.Task, "unwanted")) }},
		}
	case !a.Running():
		return []move{
			{kind: "resume", do: func() { rig.Must(w.Team.Resume(w.Ctx, w.Caller, a.Name)) }},
			{kind: "clean", do: func() { rig.Must(w.Team.Clean(w.Ctx, w.Caller, team.Cleaning{Agent: a.Name, Force: true})) }},
		}
	}
	return []move{
		{"close", write(a.Name), closeTask},
		{"close with bad work", write("bad"), closeTask},
		{"worker_done", write(a.Name), func() {
			rig.Must(agent.Send(mail.Draft{To: "boss", Type: mail.WorkerDone, Subject: "Done", Body: "All of it"}))
		}},
		{"give up", write(a.Name), func() { must(agent.Close(tasks.Closing{Fail: true, Reason: "too hard"})) }},
		{"vanish", func() { w.Site.Kill(a.Name) }, func() { must(w.Status.Lifecycle.Recover(w.Ctx)) }},
		{"exit", write(a.Name), func() {
			defer w.Site.Kill(a.Name)
			must(w.Sessions.Exited(w.Ctx, a.Name, 1, nil))
		}},
		{"stop", write(a.Name), func() {
			_, _, err := w.Team.Stop(w.Ctx, w.Caller, a.Name)
			must(err)
		}},
		{"take over", write(a.Name), func() {
			w.Sling(sling.Request{Name: fmt.Sprint("builder-heir-", w.serial), Takeover: a.Name})
		}},
	}
}

// checkPromises looks at a project that has been recovered.
func (w *walk) checkPromises(after string) {
	check := func(kept bool, promise string, about any) {
		if !kept {
			w.T.Errorf("after %q, broken: %s: %+v", after, promise, about)
		}
	}
	all := w.Messages(mail.Filter{})
	mails := func(kind mail.Type, is func(mail.Message, mail.Payload) bool) (n int) {
		for _, m := range all {
			if payload, _ := mail.ParsePayload(m.Payload); m.Type == kind && is(m, payload) {
				n++
			}
		}
		return n
	}
	history := w.Git("rev-list", "main")
	check(!w.OnMain("bad"), "main passes the gate", history)
	reachable := w.Git("rev-list", "--all")
	for _, commit := range w.commits {
		check(strings.Contains(reachable, commit), "no work is lost", commit)
	}
	check(len(rig.Must(w.Messaging.Outbox.Parties(w.Ctx))) == 0, "all mail has been sent", nil)

	open := rig.Must(w.Queue.List(w.Ctx, merge.Filter{Open: true}))
	for _, e := range open {
		check(w.Card(e.Task).Request == e.Request && e.Status == merge.StatusPending, "an open entry waits, and has its request", e)
	}
	rows := plan.Parse([]byte(w.Read("plan.md"))).Tasks
	trailers := w.Git("log", "--first-parent", "--format=%(trailers:only)", "main") + "\n"
	for _, card := range rig.Must(w.Board.List(w.Ctx, board.Filter{Kind: board.KindSubtask})) {
		id, done := card.TaskID(), card.Status == board.StatusDone
		landings, reverts := strings.Count(trailers, "Overstory-Task: "+id+"\n"), strings.Count(trailers, "Overstory-Reverts: "+id+"\n")
		check(done == (landings > reverts), "done means landed, and landed means done", card)
		check(!done || strings.Contains(history, card.Lane.LandedSHA), "main has a done card's commit", card)
		queued := slices.ContainsFunc(open, func(e merge.Entry) bool { return e.Task == id })
		check(queued == (card.Pending == board.RequestDone), "finished work is in the queue", card)
		if card.HeldBy != "" {
			holder, err := w.Agents.Get(w.Ctx, card.HeldBy)
			check(err == nil && !holder.Cleared && holder.Done == queued, "a held card has its agent, which knows how it stands", holder)
		}
		if card.Row != "" {
			ticked := slices.ContainsFunc(rows, func(row plan.Task) bool { return row.Key == card.PlanKey() && row.Mark == plan.Done })
			check(done || !ticked, "a tick is true", card)
			continue
		}

		aboutTask := func(m mail.Message, p mail.Payload) bool { return m.To == "boss" && p.TaskID == id }
		detail := rig.Must(w.Board.Detail(w.Ctx, id))
		failures := 0
		for _, hold := range detail.Holds {
			failures += hold.Failures
		}
		check(mails(mail.WorkerDone, aboutTask) == len(detail.Requests), "each claim has one worker_done", detail.Requests)
		check(mails(mail.Merged, aboutTask) == landings, "each landing has one merged", card)
		check(mails(mail.MergeFailed, aboutTask) == failures, "each failed landing has one merge_failed", detail.Holds)
	}

	for _, a := range rig.Must(w.Agents.List(w.Ctx, agents.Filter{})) {
		check(!a.Running() || w.Site.Alive(a.Name), "an agent that runs has a process", a)
		if (a.Phase == agents.Dead || a.Phase == agents.Exited) && !a.Done && a.Run == "" {
			notices := mails(mail.WorkerDied, func(m mail.Message, p mail.Payload) bool {
				return p.AgentName == a.Name && m.CreatedAt.After(a.LaunchedAt)
			})
			check(notices == 1, "a death has one notice", a)
		}
	}
	for _, g := range rig.Must(w.History.Groups.List(w.Ctx, true)) {
		check(slices.ContainsFunc(g.Members, func(task string) bool { return !w.Card(task).Status.Finished() }), "a group closes with its last task", g)
	}
}
