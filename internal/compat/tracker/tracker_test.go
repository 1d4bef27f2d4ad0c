package tracker_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/compat/tracker"
	"github.com/overstory-go/overstory/internal/sys/config"
	"github.com/overstory-go/overstory/internal/sys/proc"
	"github.com/overstory-go/overstory/internal/testkit"
)

// project is a repository whose user has a fresh home and the tools in bin.
type project struct {
	testkit.Repo
	env proc.Env
}

func newProject(t *testing.T, bin string) project {
	return project{testkit.NewRepo(t), proc.Env{
		"HOME=" + t.TempDir(), "PATH=" + bin + ":" + os.Getenv("PATH"),
	}.With(testkit.Env...).With(testkit.TrackerEnv...)}
}

func (p project) sh(script string) []byte {
	p.T.Helper()
	cmd := proc.Shell(p.Dir, script)
	cmd.Env = p.env
	out, err := cmd.Output(p.T.Context())
	testkit.Must(p.T, err)
	return out
}

func TestSeeds(t *testing.T) {
	t.Parallel()
	p := newProject(t, testkit.SeedsAndMulch(t))
	p.sh("sd init")
	followAnIssue(t, p, "seeds")
}

func TestBeads(t *testing.T) {
	t.Parallel()
	p := newProject(t, testkit.Beads(t))
	p.sh("bd init --quiet --prefix p --skip-hooks")
	followAnIssue(t, p, "beads")
	p.env = p.env.With("BD_JSON_ENVELOPE=1")
	followAnIssue(t, p, "beads")
}

// The answers are in the shapes of beads 1.3, which CI does not build.
func TestTheAnswersOfBeads1(t *testing.T) {
	root, bin := t.TempDir(), t.TempDir()
	testkit.Must(t, os.Mkdir(filepath.Join(root, ".beads"), 0o755))
	answering := func(stdout, stderr string, status int) tracker.Tracker {
		script := fmt.Appendf(nil, "#!/bin/sh\necho '%s'; echo '%s' >&2; exit %d", stdout, stderr, status)
		testkit.Must(t, os.WriteFile(filepath.Join(bin, "bd"), script, 0o755))
		return tracker.Of(root, config.Default(), proc.Env{"PATH=" + bin})
	}
	for _, around := range []string{`%s`, `{"schema_version": 1, "data": %s}`} {
		issues := answering(fmt.Sprintf(around, `[{"id": "p-1", "status": "open"}]`), "", 0)
		if ids, err := issues.Unclosed(t.Context()); err != nil || !slices.Equal(ids, []string{"p-1"}) {
			t.Errorf("%s: listed %v, %v", around, ids, err)
		}
		if issue, err := issues.Show(t.Context(), "p-1"); err != nil || issue.Status != tracker.Open {
			t.Errorf("%s: showed %v, %v", around, issue, err)
		}
		for stderr, want := range map[string]fault.Code{
			"Issue p-1 not found":                         fault.NotFound,
			"Error fetching p-1: no issue found matching": fault.NotFound,
			"Error fetching p-1: database is locked":      fault.Failed,
		} {
			issues = answering(fmt.Sprintf(around, `{"error": "no issues found matching the provided IDs"}`), stderr, 1)
			if _, err := issues.Show(t.Context(), "p-1"); fault.CodeOf(err) != want {
				t.Errorf("%s, with %q: got %v", around, stderr, err)
			}
		}
	}
	if ids, err := answering(`{"items": []}`, "", 0).Unclosed(t.Context()); err == nil {
		t.Errorf("an unknown shape was read as %v", ids)
	}
}

func followAnIssue(t *testing.T, p project, name string) {
	ctx := t.Context()
	issues := tracker.Of(p.Dir, config.Default(), p.env)
	if issues == nil || issues.Name() != name {
		t.Fatalf("detected %v, want %s", issues, name)
	}
	want := tracker.Issue{Title: "TITLE", Description: "DESCRIPTION"}
	testkit.Must(t, json.Unmarshal(p.sh("BD_JSON_ENVELOPE= "+issues.CreateCommand()+" TITLE --description DESCRIPTION --json"), &struct{ ID *string }{&want.ID}))

	closeIt := func(id string) error { return issues.Close(ctx, id, "--landed, it's done") }
	for _, step := range []struct {
		act    func(id string) error
		status string
	}{
		{func(id string) error { _, err := issues.Show(ctx, id); return err }, tracker.Open},
		{func(id string) error { return issues.Claim(ctx, id) }, tracker.InProgress},
		{closeIt, tracker.Closed},
		{closeIt, tracker.Closed},
		{func(id string) error { return issues.Claim(ctx, id) }, tracker.InProgress},
		{func(id string) error { return issues.Reopen(ctx, id) }, tracker.Open},
		{closeIt, tracker.Closed},
		{func(id string) error { return issues.Reopen(ctx, id) }, tracker.Open},
	} {
		testkit.Must(t, step.act(want.ID))
		want.Status = step.status
		if got, err := issues.Show(ctx, want.ID); err != nil || got != want {
			t.Fatalf("got %+v (%v), want %+v", got, err, want)
		}
		if ids, err := issues.Unclosed(ctx); err != nil || slices.Contains(ids, want.ID) == (step.status == tracker.Closed) {
			t.Fatalf("while it is %s, the unclosed are %v (%v)", step.status, ids, err)
		}
		for _, unknown := range []string{"p-nosuch", "--help", ""} {
			if err := step.act(unknown); fault.CodeOf(err) != fault.NotFound {
				t.Errorf("on the way to %s, the id %q gives %v", step.status, unknown, err)
			}
		}
	}
}

func TestOf(t *testing.T) {
	root, bin := t.TempDir(), t.TempDir()
	env := proc.Env{"PATH=" + bin}
	of := func(backend string) tracker.Tracker {
		return tracker.Of(root, config.Config{TaskTracker: config.TaskTracker{Backend: backend, Enabled: backend != "off"}}, env)
	}
	expect := func(backend, want string) {
		t.Helper()
		got := of(backend)
		if (got == nil) != (want == "") || got != nil && got.CLI() != want {
			t.Errorf("%s: got %v, want %q", backend, got, want)
		}
	}
	testkit.Must(t, os.WriteFile(filepath.Join(bin, "sd"), []byte("#!/bin/sh\necho 'the disk\nis full' >&2; exit 1"), 0o755))
	expect("auto", "")
	testkit.Must(t, os.Mkdir(filepath.Join(root, ".beads"), 0o755))
	expect("auto", "")
	testkit.Must(t, os.Mkdir(filepath.Join(root, ".seeds"), 0o755))
	expect("auto", "sd")
	expect("board", "")
	expect("off", "")
	expect("beads", "bd")

	for backend, want := range map[string]string{"beads": "bd is not installed", "seeds": "sd update p-1: the disk is full"} {
		if err := of(backend).Claim(t.Context(), "p-1"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", backend, err, want)
		}
	}
}

func TestExpertise(t *testing.T) {
	t.Parallel()
	p := newProject(t, testkit.SeedsAndMulch(t))
	expect := func(domains, files, want string) {
		t.Helper()
		text := tracker.Expertise(t.Context(), p.Dir, p.env, strings.Fields(domains), strings.Fields(files))
		var found []string
		for _, record := range []string{"routes", "tables", "colours", "sync"} {
			if strings.Contains(text, record) {
				found = append(found, record)
			}
		}
		if strings.Join(found, " ") != want || want == "" && text != "" {
			t.Errorf("domains %q, files %q: want %q, got:\n%s", domains, files, want, text)
		}
	}
	expect("", "", "")
	p.sh("mulch init && mulch add api && mulch add web")
	expect("", "", "")
	p.sh(`mulch record api --type pattern --name routes --description x --files api/a.go &&
		mulch record api --type pattern --name tables --description x --files api/b.go &&
		mulch record web --type pattern --name colours --description x --files web/c.css`)
	expect("", "", "routes tables colours")
	expect("api", "api", "routes tables")
	expect("api web", "api/a.go web/c.css", "routes colours")
	expect("unknown", "", "")

	p.env = proc.Env{"PATH=" + t.TempDir()}
	expect("", "", "")
}
