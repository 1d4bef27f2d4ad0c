package boulder_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/sys/proc"
	"github.com/overstory-go/overstory/internal/testkit"
	"github.com/overstory-go/overstory/internal/toolkit/boulder"
)

type fixture struct {
	testkit.Repo
	boulder.Store
	now *time.Time
}

func setUp(t *testing.T) fixture {
	repo, now := testkit.NewRepo(t), time.Now().Truncate(time.Second)
	return fixture{repo, boulder.Store{Root: repo.Dir, Now: func() time.Time { return now }}, &now}
}

func (f fixture) pass(d time.Duration) { *f.now = f.now.Add(d) }

func (f fixture) ok(w boulder.Work, err error) boulder.Work {
	f.T.Helper()
	testkit.Must(f.T, err)
	return w
}

func (f fixture) start(plan, session string) boulder.Work {
	return f.ok(f.Start(f.T.Context(), boulder.Start{Plan: plan, Session: session}))
}

func (f fixture) json() (root map[string]any) {
	testkit.Must(f.T, json.Unmarshal([]byte(f.Repo.Read(".omo/boulder.json")), &root))
	return root
}

func TestTheRootMirrorsTheCurrentWork(t *testing.T) {
	f, ctx := setUp(t), t.Context()
	first := f.start("plans/Billing Split (v2).md", "codex:a")
	f.pass(time.Minute)
	second := f.start("plans/---.md", "b")
	if !regexp.MustCompile(`^billing-split-v2-[0-9a-f]{8} work-[0-9a-f]{8}$`).MatchString(first.ID + " " + second.ID) {
		t.Errorf("ids: %s, %s", first.ID, second.ID)
	}
	if again := f.start(filepath.Join(f.Dir, "plans/---.md"), "b"); again.ID != second.ID || !slices.Equal(again.Sessions, []string{"opencode:b"}) {
		t.Errorf("starting again: %+v", again)
	}

	f.pass(time.Minute)
	resumed := f.ok(f.Resume(ctx, "Billing Split (v2)", "b"))
	if owner, _ := f.Store.Read().ForSession("b"); owner.ID != first.ID || resumed.Origins["opencode:b"] != boulder.Appended || resumed.Origins["codex:a"] != boulder.Direct {
		t.Errorf("the session belongs to %s, with %v", owner.ID, resumed.Origins)
	}
	f.ok(f.Complete(ctx, ""))
	f.pass(time.Hour)
	done := f.ok(f.Complete(ctx, first.ID))
	if _, err := f.Resume(ctx, first.ID, ""); *done.ElapsedMs != 120_000 || len(f.Store.Read().Open()) != 1 || fault.CodeOf(err) != fault.Invalid {
		t.Errorf("completed after %d ms; resuming it: %v", *done.ElapsedMs, err)
	}

	root := f.json()
	work := root["works"].(map[string]any)[root["active_work_id"].(string)].(map[string]any)
	work["schema_version"] = 2.0
	delete(work, "work_id")
	delete(root, "works")
	delete(root, "active_work_id")
	if !reflect.DeepEqual(root, work) || root["status"] != "completed" {
		t.Errorf("root %v\nwork %v", root, work)
	}
	testkit.Must(t, f.Clear(ctx))
	if _, err := f.Complete(ctx, ""); fault.CodeOf(err) != fault.NotFound {
		t.Errorf("after Clear: %v", err)
	}
}

func TestWithoutAnActiveIDTheLatestWorkIsCurrent(t *testing.T) {
	f := setUp(t)
	for active, want := range map[string]string{``: "b", `"active_work_id": "gone",`: "b", `"active_work_id": "a",`: "a"} {
		f.Write(".omo/boulder.json", `{`+active+`"works": {"a": {"started_at": "2030-01-02T00:00:00Z"}, "c": {},
			"b": {"started_at": "2030-01-01T00:00:00Z", "updated_at": "2030-01-03T00:00:00Z"}}}`)
		if w, _ := f.Store.Read().Current(); w.ID != want {
			t.Errorf("with %q, the current work is %s", active, w.ID)
		}
	}
}

func TestAnAbandonedWorkIsLeftAlone(t *testing.T) {
	f, ctx := setUp(t), t.Context()
	f.Write(".omo/boulder.json", `{"works": {"w": {"active_plan": "p.md", "status": "abandoned"}}}`)
	f.PauseStale(ctx, time.Hour, boulder.Transcripts{})
	if _, err := f.Resume(ctx, "w", "s"); fault.CodeOf(err) != fault.Invalid {
		t.Errorf("resuming it: %v", err)
	}
	again, state := f.start("p.md", "s"), f.Store.Read()
	if w, _ := state.Find("w"); w.Status != boulder.Abandoned || again.ID == "w" || len(state.Open()) != 1 {
		t.Errorf("after starting its plan again: %+v", state.Works())
	}
}

func TestTaskTimers(t *testing.T) {
	f, ctx := setUp(t), t.Context()
	f.Write("p.md", "## TODOs\n- [x] 1. One\n- [ ] T2.1 Two\n## Final Verification Wave\n- [ ] F1. Check\n")
	progress, err := f.Progress(f.start("p.md", "s"))
	testkit.Must(t, err)
	task, _ := progress.Task("")
	if last, _ := progress.Task("f1"); task.Key != "todo:t2.1" || task.Title != "Two" || last.Key != "final-wave:f1" {
		t.Fatalf("tasks: %+v, %+v", task, last)
	}
	for _, record := range []func() (boulder.Work, error){
		func() (boulder.Work, error) { return f.StartTask(ctx, "", task) },
		func() (boulder.Work, error) {
			return f.AssignTask(ctx, "", boulder.Task{Key: task.Key, Session: "pi:x"})
		},
		func() (boulder.Work, error) { return f.StartTask(ctx, "", task) },
	} {
		if got := f.ok(record()).Tasks[task.Key]; got.Status != boulder.Running {
			t.Errorf("the timer stopped: %+v", got)
		}
		f.pass(time.Second)
	}
	if got := f.ok(f.EndTask(ctx, "", task.Key)).Tasks[task.Key]; *got.ElapsedMs != 3000 || got.Status != boulder.Completed || got.Session != "senpi:x" {
		t.Errorf("ended: %+v", got)
	}
	for _, key := range []string{"__proto__", "prototype", "constructor"} {
		if _, err := f.AssignTask(ctx, "", boulder.Task{Key: key}); fault.CodeOf(err) != fault.Invalid {
			t.Errorf("%s: %v", key, err)
		}
	}
}

// missing returns the paths at which after lacks or has changed something of before.
func missing(before, after any, path string) (paths []string) {
	object, ok := before.(map[string]any)
	if !ok && !reflect.DeepEqual(before, after) {
		return []string{path}
	}
	inner, _ := after.(map[string]any)
	for key, value := range object {
		if _, kept := inner[key]; !kept {
			paths = append(paths, path+"/"+key)
		}
		paths = append(paths, missing(value, inner[key], path+"/"+key)...)
	}
	return paths
}

// rewrite adds a work and goes back to the current one, which must leave all as
// it was but for that work's time and its sessions' prefixes.
func (f fixture) rewrite() {
	before := f.json()
	current, _ := f.Store.Read().Current()
	f.start("other.md", "claude:new")
	after := f.ok(f.Resume(f.T.Context(), current.ID, ""))
	if after.UpdatedAt = current.UpdatedAt; !reflect.DeepEqual(after, current) {
		f.T.Errorf("the work was %+v\nand is %+v", current, after)
	}
	for _, path := range missing(before, f.json(), "") {
		if !slices.Contains([]string{"/updated_at", "/works/" + current.ID + "/updated_at", "/session_ids"}, path) {
			f.T.Errorf("lost %s", path)
		}
	}
}

func TestARewriteKeepsWhatItDoesNotKnow(t *testing.T) {
	for id, text := range map[string]string{
		"p-legacy": `{"active_plan": "p.md", "plan_name": "p", "started_at": "then", "session_ids": ["s"], "mine": [1]}`,
		"w": `{"schema_version": 2, "active_work_id": "w", "mine": {"a": null}, "works": {"gone": null, "w": {
			"active_plan": "p.md", "agent": null, "elapsed_ms": "soon", "x": 1, "session_ids": ["opencode:s"],
			"task_sessions": {"todo:1": {"task_key": "todo:1", "y": 12345678901234567890}}}}}`,
	} {
		f := setUp(t)
		f.Write(".omo/boulder.json", text)
		if w, _ := f.Store.Read().ForSession("opencode:s"); w.ID != id || !w.Open() {
			t.Errorf("read %+v", w)
		}
		f.rewrite()
		if id == "w" && !strings.Contains(f.Repo.Read(".omo/boulder.json"), "12345678901234567890") {
			t.Error("a number was rounded")
		}
	}
}

func TestFilesThatOtherProgramsWrote(t *testing.T) {
	for file, want := range map[string]string{
		"legacy.json":      "rate-limiting-legacy: 1 works, 1 open, [opencode:ses_4f2a91], 0 tasks",
		"stale-work.json":  "backups-e55bb94a: 2 works, 2 open, [opencode:ses_e90b42], 0 tasks",
		"three-works.json": "billing-split-v2-edf34cda: 3 works, 2 open, [senpi:0199a1c2-7d10-7e55-9b3e-5c1f20aa6b01 codex:0199a1d4-55be-70c3-a7f2-19b08e6d3c44], 1 tasks",
	} {
		data, err := os.ReadFile(testkit.Reference(t, "boulder/"+file))
		testkit.Must(t, err)
		f := setUp(t)
		f.Write(".omo/boulder.json", string(data))
		state := f.Store.Read()
		w, _ := state.Current()
		if got := fmt.Sprintf("%s: %d works, %d open, %v, %d tasks", w.ID, len(state.Works()), len(state.Open()), w.Sessions, len(w.Tasks)); got != want {
			t.Errorf("%s reads as %s", file, got)
		}
		f.rewrite()
	}
}

func TestValuesAsOthersSpellThem(t *testing.T) {
	f, want := setUp(t), time.Date(2030, 1, 2, 9, 30, 0, 0, time.UTC)
	for _, fields := range []string{
		`"status": "completed", "started_at": "2030-01-02T09:30:00.000Z", "elapsed_ms": 1500`,
		`"status": "Completed", "started_at": "2030-01-02 09:30:00+00:00", "elapsed_ms": 1500.25`,
		`"status": "completed ", "started_at": "2030-01-02T15:00:00+0530", "elapsed_ms": "1500"`,
		`"status": "COMPLETED", "started_at": "` + want.Local().Format("2006-01-02T15:04:05.000000") + `", "elapsed_ms": 1.5e3`,
	} {
		for editor, save := range testkit.Editors() {
			f.Write(".omo/boulder.json", string(save(`{"works": {"w": {`+fields+"}}}\n")))
			if w, _ := f.Store.Read().Find("w"); w.Open() || !w.StartedAt.Time().Equal(want) || *w.ElapsedMs != 1500 {
				t.Errorf("%s, saved as %s, reads as %+v", fields, editor, w)
			}
		}
	}
}

func TestADamagedFileIsSetAside(t *testing.T) {
	for _, text := range []string{`{"works": {"w": `, `{}`, `[]`, `7`, `{"active_plan": "p.md"}`} {
		f := setUp(t)
		f.Write(".omo/boulder.json", text)
		if works := f.Store.Read().Works(); len(works) > 0 || !f.Damaged() {
			t.Errorf("%s reads as %v", text, works)
		}
		f.start("p.md", "s")
		aside, _ := filepath.Glob(f.Path() + ".damaged-*")
		if len(aside) != 1 || f.Repo.Read(".omo/"+filepath.Base(aside[0])) != text {
			t.Errorf("%s was set aside as %v", text, aside)
		}
	}
}

func TestSixteenProcessesLoseNoUpdate(t *testing.T) {
	if root := os.Getenv("BOULDER_ROOT"); root != "" {
		for i := range 5 {
			_, err := boulder.Store{Root: root}.Start(t.Context(), boulder.Start{Plan: "p.md", Session: fmt.Sprint(os.Getpid(), "-", i)})
			testkit.Must(t, err)
		}
		return
	}
	f := setUp(t)
	var writers sync.WaitGroup
	for range 16 {
		writers.Go(func() {
			writer := proc.Cmd{Args: []string{os.Args[0], "-test.run=" + t.Name()}, Env: proc.Env{"BOULDER_ROOT=" + f.Dir}}
			if out, err := writer.Output(t.Context()); err != nil {
				t.Errorf("%v: %s", err, out)
			}
		})
	}
	writers.Wait()
	if works := f.Store.Read().Works(); len(works) != 1 || len(works[0].Sessions) != 80 {
		t.Errorf("works: %+v", works)
	}
}

func TestStaleWorks(t *testing.T) {
	f, ctx, transcripts := setUp(t), t.Context(), testkit.Repo{T: t, Dir: t.TempDir()}
	f.Write(".omo/boulder.json", `{"works": {
		"silent": {"status": "active"}, "no-status": {}, "parked": {"status": "paused"}, "done": {"status": "completed"},
		"talking": {"status": "active", "session_ids": ["senpi:a"]},
		"elsewhere": {"status": "active", "session_ids": ["claude:b"]}}}`)
	transcripts.Write("--"+strings.ReplaceAll(f.Dir, "/", "-")+"--/2026_a.jsonl", "")
	transcripts.Write("-another-project/b.jsonl", "")
	f.start("recent.md", "c")
	expect := func(want string) {
		t.Helper()
		var stale []string
		for _, w := range f.Store.Read().Works() {
			if w.StaleSince != "" && w.Status == boulder.Paused {
				stale = append(stale, strings.Split(w.ID, "-")[0])
			}
		}
		if slices.Sort(stale); strings.Join(stale, " ") != want {
			t.Errorf("stale: %v, want %s", stale, want)
		}
	}
	where := boulder.Transcripts{Of: func(string) string { return "" }, Dir: transcripts.Dir}
	after := boulder.StaleAfter(proc.Env{"OMO_BOULDER_STALE_WORK_THRESHOLD_MS=-1"})
	f.PauseStale(ctx, after, where)
	expect("elsewhere silent")

	before := f.Repo.Read(".omo/boulder.json") + " "
	f.Write(".omo/boulder.json", before)
	f.pass(5 * time.Hour)
	if f.PauseStale(ctx, after, where); f.Repo.Read(".omo/boulder.json") != before {
		t.Error("the file was written though nothing was stale")
	}
	f.PauseStale(ctx, boulder.StaleAfter(proc.Env{"OMO_BOULDER_STALE_WORK_THRESHOLD_MS=60000"}), where)
	expect("elsewhere recent silent talking")

	if f.ok(f.Resume(ctx, "silent", "")).Status != boulder.Active || f.ok(f.Resume(ctx, "parked", "s")).Status != boulder.Paused {
		t.Error("only the stale work should have become active")
	}
	expect("elsewhere recent talking")
}

func TestNothingOfOursShowsInGit(t *testing.T) {
	f := setUp(t)
	f.start("p.md", "s")
	f.Write(".omo/rules/go.md", "")
	if got := f.Git("status", "--porcelain", "-uall"); got != "?? .omo/rules/go.md" {
		t.Errorf("in a new folder: %s", got)
	}
	f = setUp(t)
	f.Write(".omo/plans/p.md", "")
	f.start(".omo/plans/p.md", "s")
	if got := f.Git("status", "--porcelain", "-uall"); got != "?? .omo/plans/p.md" {
		t.Errorf("in the person's folder: %s", got)
	}
}

func TestFindingPlans(t *testing.T) {
	f := setUp(t)
	for _, name := range []string{".omo/plans/old.md", ".omo/plans/notes.txt", ".omo/plans/deep/x.md", ".sisyphus/plans/new.md", "tree/.omo/plans/old.md"} {
		f.Write(name, "- [ ] A task\n")
	}
	old := filepath.Join(f.Dir, ".omo/plans/old.md")
	testkit.Must(t, os.Chtimes(old, time.Time{}, time.Unix(1, 0)))
	if got := f.Plans(); len(got) != 2 || got[1] != old {
		t.Errorf("plans: %v", got)
	}
	for worktree, want := range map[string]string{"": old, "gone": old, "tree": filepath.Join(f.Dir, "tree/.omo/plans/old.md")} {
		if got := f.PlanPath(boulder.Work{Plan: old, Worktree: worktree}); got != want {
			t.Errorf("with worktree %q: %s", worktree, got)
		}
	}
	if p, err := f.Progress(boulder.Work{Plan: "missing.md"}); err != nil || p.Total != 0 {
		t.Errorf("a missing plan: %+v, %v", p, err)
	}
}
