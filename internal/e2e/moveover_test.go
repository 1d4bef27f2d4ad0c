package e2e

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/overstory-go/overstory/internal/sys/proc"
	"github.com/overstory-go/overstory/internal/testkit"
	"github.com/overstory-go/overstory/internal/testkit/model"
	"github.com/overstory-go/overstory/merge"
)

func TestSampleFoldersGiveWhatIsExpected(t *testing.T) {
	t.Parallel()
	for _, sample := range []string{"overstory-0.6.1", "overstory-0.11.0"} {
		t.Run(sample, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t)
			testkit.Must(t, os.CopyFS(filepath.Join(w.Dir, ".overstory"), os.DirFS(testkit.Reference(t, sample))))
			var want summary
			testkit.Must(t, json.Unmarshal([]byte(w.Read(".overstory/expected.json")), &want))
			holds(w, want)
		})
	}
}

// holds fails the test unless the commands show want.
func holds(w *world, want summary) {
	w.T.Helper()
	got := summary{
		UnreadPerAgent: map[string]int{}, MessagesPerType: map[string]int{},
		SessionStates: map[string]string{}, GroupStatus: map[string]string{}, QueueStatus: map[string]string{},
	}
	messages := ask[[]message](w, "mail", "list")
	for _, m := range messages {
		if got.MessagesPerType[m.Type]++; !m.Read {
			got.Unread++
			got.UnreadPerAgent[m.To]++
		}
	}
	for _, m := range slices.Backward(messages) {
		if slices.ContainsFunc(want.SampleMessages, func(sample message) bool { return sample.ID == m.ID }) {
			got.SampleMessages = append(got.SampleMessages, m)
		}
	}
	maps.DeleteFunc(want.UnreadPerAgent, func(_ string, n int) bool { return n == 0 })
	for _, a := range ask[struct{ Agents []agent }](w, "status", "--all").Agents {
		if got.SessionStates[a.AgentName] = a.State; strings.Contains(w.Try("checkpoint", "show", "--agent", a.AgentName, "--json").Out, "pendingWork") {
			got.Checkpoints = append(got.Checkpoints, a.AgentName)
		}
	}
	slices.Sort(got.Checkpoints)
	for _, g := range ask[[]struct{ ID, Status string }](w, "group", "list") {
		got.GroupStatus[g.ID] = g.Status
	}
	queue, err := merge.Open(w.T.Context(), w.Dir, merge.Options{}) // no command lists what has been merged
	testkit.Must(w.T, err)
	entries, err := queue.List(w.T.Context(), merge.Filter{})
	testkit.Must(w.T, err)
	testkit.Must(w.T, queue.Close())
	for _, e := range entries {
		got.QueueStatus[e.Branch] = string(e.Status)
	}
	equal(w.T, len(ask[[]any](w, "merge", "--all", "--dry-run")), 1)

	got.Messages, got.Sessions, got.Groups, got.QueueEntries = len(messages), len(got.SessionStates), len(got.GroupStatus), len(entries)
	got.Runs = len(ask[struct{ Runs []any }](w, "run", "list").Runs)
	got.Events = len(ask[[]any](w, "replay"))
	got.MetricsSessions = ask[struct{ TotalSessions int }](w, "metrics").TotalSessions
	if !reflect.DeepEqual(got, want) {
		w.T.Fatalf("got  %+v\nwant %+v", got, want)
	}
}

func backups(w *world) []string {
	found, err := filepath.Glob(filepath.Join(w.Dir, ".overstory", "backup-*"))
	testkit.Must(w.T, err)
	return found
}

func TestEightFirstCommandsImportOnce(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	want := writeOldFolder(w, "bead_id")
	log := w.Read(".overstory/mail.db-wal")
	outcomes := make([]outcome, 8)
	var racing sync.WaitGroup
	for i := range outcomes {
		racing.Go(func() { outcomes[i] = w.Try("mail", "list") })
	}
	racing.Wait()
	notices := 0
	for _, o := range outcomes {
		contains(t, o.Out, "Re: Währung?")
		notices += strings.Count(o.Err, "Imported")
	}
	equal(t, notices, 1)
	holds(w, want)
	equal(t, len(backups(w)), 1)
	equal(t, w.At(backups(w)[0]).Read("mail.db-wal"), log)
	equal(t, w.Git("status", "--porcelain"), "")
	equal(t, len(ask[[]any](w, "replay", "--run", "run-1")), 1)

	// The tracked groups.json is still there, and is not news a second time.
	w.Git("clean", "-xdfq")
	equal(t, w.Try("group", "list").Err, "")
}

// It runs alone, or it would miss its moments.
func TestAnImportThatIsKilledIsFinishedByTheNextCommand(t *testing.T) {
	exists := func(pattern string) func(*world) bool {
		return func(w *world) bool {
			found, _ := filepath.Glob(filepath.Join(w.Dir, pattern))
			return len(found) > 0
		}
	}
	for moment, reached := range map[string]func(*world) bool{
		"backing up": exists(".overstory/backup-*"),
		"importing":  exists(".git/worktrees/bob/overstory-project"),
		"tidying":    func(w *world) bool { return !exists(".overstory/sessions.db-wal")(w) },
	} {
		t.Run(moment, func(t *testing.T) {
			w := newWorld(t)
			want := writeOldFolder(w, "task_id")
			first := w.Start("status")
			for deadline := time.Now().Add(time.Minute); !reached(w); { // any pause would miss the moment
				if time.Now().After(deadline) {
					t.Fatal(first.Output())
				}
			}
			first.Signal(syscall.SIGKILL)
			first.Finish()
			holds(w, want)
			equal(t, len(backups(w)), 1)
		})
	}
}

func TestADamagedFileStopsTheImportAndLosesNothing(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	want := writeOldFolder(w, "task_id")
	groups := w.Read(".overstory/groups.json")
	w.Write(".overstory/groups.json", "<<<<<<< HEAD\n"+groups)
	w.Refused(filepath.Join(".overstory", "groups.json"), "status")
	equal(t, len(backups(w)), 0)
	w.Write(".overstory/groups.json", groups)
	holds(w, want)
}

func TestAnInheritedAgentIsLeftAloneUntilItsProcessHasEnded(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	writeOldFolder(w, "task_id")
	bob := w.In(".overstory/worktrees/bob")
	theirs, err := proc.Cmd{Args: []string{"sleep", "600"}, Env: proc.Env{"OVERSTORY_WORKTREE_PATH=" + bob.Dir}}.Start(t.Context())
	testkit.Must(t, err)

	contains(t, bob.Run("mail", "list"), "Währung") // the worktree has a tracked config.yaml, and is no project for that
	w.Run("watch")
	w.Try("doctor", "--fix") // whatever it finds of this machine, the queue must keep bob's entry
	w.Run("stop", "--all")
	w.Refused("still runs", "stop", "bob")
	w.Refused("still runs", "resume", "bob")
	w.Refused("still runs", "worktree", "clean", "--all", "--force")
	equal(t, syscall.Kill(theirs.PID(), 0), nil)
	equal(t, w.Agent("bob").State, "working")
	equal(t, bob.Read("prices.txt"), "half written\n")
	equal(t, w.Git("branch", "--show-current"), "main") // which the coordinator had on record

	bob.As("bob").Run("log", "tool-start", "--agent", "bob", "--tool-name", "Grep")
	contains(t, w.Run("trace", "bob", "--json"), "Grep")
	bob.As("bob").Run("log", "session-end", "--agent", "bob", "--stdin")
	equal(t, w.Agent("bob").State, "completed")
	testkit.Must(t, syscall.Kill(theirs.PID(), syscall.SIGKILL))
	_ = theirs.Wait()

	w.Run("merge", "--all")
	equal(t, w.Read("list.txt"), "apples\n")
	contains(t, w.Run("group", "status", "group-00000002"), "completed")
	cleaned := ask[struct{ Details []struct{ SavedRef string } }](w, "worktree", "clean", "--force").Details
	equal(t, w.Git("show", cleaned[0].SavedRef+":prices.txt"), "half written")
}

func TestAnInheritedAgentResumesWithOurPromptAndItsOwnWork(t *testing.T) {
	t.Parallel()
	w, server := newModelWorld(t, model.Team(map[string]model.Script{
		"bob":    model.Steps(finish("Add the prices")),
		"scribe": model.Steps(model.Write("manual.txt", "read me\n"), finish("Write the manual")),
	}), "true", "claude")
	for _, made := range []string{".overstory", ".git/overstory"} { // only the trust is to stay
		testkit.Must(t, os.RemoveAll(filepath.Join(w.Dir, made)))
	}
	writeOldFolder(w, "task_id")

	w.Run("resume", "bob")
	w.Run("sling", w.Task("Manual"), "--name", "scribe", "--capability", "docs")
	w.Await("bob", "completed")
	w.Await("scribe", "completed")
	w.Run("merge", "--all")
	equal(t, w.Git("diff", "--name-only", "main~2", "main"), "list.txt\nmanual.txt\nprices.txt")
	for text, heard := range map[string]bool{"Add the prices": true, "Re: Währung?": true, "long gone": false, "The old overlay": false} {
		if knows(server, "bob", text) != heard {
			t.Errorf("bob heard %q: %t", text, !heard)
		}
	}
	equal(t, knows(server, "scribe", "You write the manual."), true)
}
