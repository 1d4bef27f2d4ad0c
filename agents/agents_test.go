package agents_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/testkit"
)

func TestAProjectsRoles(t *testing.T) {
	for _, c := range []struct{ name, file, want string }{
		{"builder", "Be brief.", `files [] "Be brief.\n"`},
		{"lead", "\ufeff---\r\nspawns: [scout]\r\n---\r\nLead.\r\n", `specs [scout] "Lead.\n"`},
		{"poet", "Rhyme.", `nothing [] "Rhyme.\n"`},
		{"poet", "---\nwrites: files\n---\nRhyme.", `files [] "Rhyme.\n"`},
		{"poet", "---\nwrites: all\n---\n", "writes must be"},
		{"poet", "---\nwrite: files\n---\n", "field write not found"},
		{"poet", "---\nwrites: files\n", "no closing ---"},
	} {
		dir := testkit.Repo{T: t, Dir: t.TempDir()}
		dir.Write(c.name+".md", c.file)
		role, err := agents.LoadRole(dir.Dir, c.name)
		got := fmt.Sprintf("%s %v %q", role.Writes, role.Spawns, role.Prompt)
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, c.want) {
			t.Errorf("%q: got %s, want %s", c.file, got, c.want)
		}
	}
	if _, err := agents.LoadRole(t.TempDir(), "poet"); err == nil || !strings.Contains(err.Error(), "builder, coordinator") {
		t.Errorf("an unknown role: %v", err)
	}
}

func TestACheckpointKeepsWhatOthersWrote(t *testing.T) {
	dir := testkit.Repo{T: t, Dir: t.TempDir()}
	dir.Write("b1/checkpoint.json", `{"agentName": "b1", "beadId": "x-1", "mood": "calm"}`)
	c, err := agents.LoadCheckpoint(dir.Dir, "b1")
	testkit.Must(t, err)
	testkit.Must(t, agents.SaveCheckpoint(t.Context(), dir.Dir, *c))
	for _, want := range []string{`"taskId": "x-1"`, `"beadId": "x-1"`, `"mood": "calm"`, `"filesModified": []`} {
		if file := dir.Read("b1/checkpoint.json"); !strings.Contains(file, want) {
			t.Errorf("no %s in %s", want, file)
		}
	}

	dir.Write("b1/checkpoint.json", `{"agentName":`)
	if _, err := agents.LoadCheckpoint(dir.Dir, "b1"); fault.CodeOf(err) != fault.Invalid {
		t.Errorf("a damaged file: %v", err)
	}
	if err := agents.ClearCheckpoint(filepath.Join(dir.Dir, "sub"), "../b1"); fault.CodeOf(err) != fault.Invalid {
		t.Errorf("a path for a name: %v", err)
	}
	testkit.Must(t, errors.Join(agents.ClearCheckpoint(dir.Dir, "b1"), agents.ClearCheckpoint(dir.Dir, "b1")))
	if c, err := agents.LoadCheckpoint(dir.Dir, "b1"); c != nil || err != nil {
		t.Errorf("after clearing: %v, %v", c, err)
	}
}

func TestANameIsFreeOnceItsAgentHasEnded(t *testing.T) {
	ctx := t.Context()
	r, err := agents.Open(ctx, filepath.Join(t.TempDir(), "board.db"))
	testkit.Must(t, err)
	defer func() { _ = r.Close() }()
	a := agents.Agent{Name: "b1", Phase: agents.Busy, Files: []string{"a"}, Guarded: true}
	testkit.Must(t, r.Add(ctx, a))
	if err := r.Add(ctx, a); fault.CodeOf(err) != fault.Duplicate {
		t.Errorf("a second b1: %v", err)
	}
	end := func(err error) func(*agents.Agent) error {
		return func(a *agents.Agent) error { a.Phase = agents.Dead; return err }
	}
	_, _ = r.Update(ctx, "b1", end(errors.New("refused")))
	if running, _ := r.List(ctx, agents.Filter{Running: true}); !reflect.DeepEqual(running, []agents.Agent{a}) {
		t.Errorf("after a change that failed: %+v", running)
	}
	_, err = r.Update(ctx, "b1", end(nil))
	testkit.Must(t, errors.Join(err, r.Add(ctx, a)))
}

func TestState(t *testing.T) {
	early, late := time.Unix(1, 0), time.Unix(2, 0)
	for want, team := range map[string][]agents.Agent{
		"booting":   {{Phase: agents.Starting}},
		"working":   {{Phase: agents.Idle}, {Phase: agents.Idle, Done: true, Persistent: true}, {Phase: agents.Busy, Nudges: 1, NudgedAt: early, ActiveAt: late}},
		"stalled":   {{Phase: agents.Busy, Nudges: 1, NudgedAt: late, ActiveAt: early}},
		"completed": {{Phase: agents.Finished}, {Phase: agents.Stopped}, {Phase: agents.Idle, Done: true}},
		"zombie":    {{Phase: agents.Exited}, {Phase: agents.Dead}},
	} {
		for _, a := range team {
			if a.State() != want {
				t.Errorf("%+v is %s, want %s", a, a.State(), want)
			}
		}
	}
}

func TestARoleThatIsNotTextIsRefused(t *testing.T) {
	for _, file := range []string{"defs/builder.md", "agent-manifest.json"} {
		dir := testkit.Repo{T: t, Dir: t.TempDir()}
		dir.Write(file, "{\x00}\x00")
		_, err := agents.LoadRole(filepath.Join(dir.Dir, "defs"), "builder")
		if err == nil || !strings.Contains(err.Error(), file+": it has zero bytes") {
			t.Errorf("%s: got %v", file, err)
		}
	}
}

func TestFrontMatterIsFoundHoweverItWasSaved(t *testing.T) {
	for _, text := range []string{
		"--- \nwrites: files \n---\t\nWork.\n", "---\rwrites: files\r---\rWork.\r", "\n---\r\nwrites: files\r\n---\r\nWork.",
	} {
		dir := t.TempDir()
		if err := os.WriteFile(filepath.Join(dir, "docs.md"), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		if role, err := agents.LoadRole(dir, "docs"); err != nil || role.Writes != agents.WritesFiles || role.Prompt != "Work.\n" {
			t.Errorf("%q: got %+v, %v", text, role, err)
		}
	}
}
