package tracker_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/overstory-go/overstory/internal/fault"
	"github.com/overstory-go/overstory/internal/proc"
	"github.com/overstory-go/overstory/internal/testkit"
	"github.com/overstory-go/overstory/internal/tracker"
)

// project is a repository whose user has a fresh home and the tools in bin.
type project struct {
	testkit.Repo
	env proc.Env
}

func newProject(t *testing.T, bin string) project {
	return project{testkit.NewRepo(t), proc.Env{
		"HOME=" + t.TempDir(), "PATH=" + bin + ":" + os.Getenv("PATH"), "DO_NOT_TRACK=1", "BEADS_NO_DAEMON=1",
	}.With(testkit.GitEnv...)}
}

func (p project) sh(script string) []byte {
	p.T.Helper()
	cmd := proc.Shell(p.Dir, script)
	cmd.Env = p.env
	out, err := cmd.Output(p.T.Context())
	testkit.Must(p.T, err)
	return out
}

// installed returns a cached folder that script has filled, in one piece or not at all.
func installed(t *testing.T, installer, packages, script string) string {
	t.Helper()
	cache, err := os.UserCacheDir()
	testkit.Must(t, err)
	dir := filepath.Join(cache, "overstory-test", strings.NewReplacer("/", "+", " ", "_").Replace(packages))
	if _, err := os.Stat(dir); err == nil {
		return dir
	}
	if !proc.Installed(installer) {
		t.Skipf("%s is needed to install %s", installer, packages)
	}
	testkit.Must(t, os.MkdirAll(filepath.Dir(dir), 0o755))
	fresh, err := os.MkdirTemp(filepath.Dir(dir), "installing")
	testkit.Must(t, err)
	defer func() { _ = os.RemoveAll(fresh) }()
	_, err = proc.Shell(fresh, script+" "+packages).Output(t.Context())
	testkit.Must(t, err)
	if err := os.Rename(fresh, dir); !os.IsExist(err) { // another test may have been first
		testkit.Must(t, err)
	}
	return dir
}

// seedsAndMulch returns the folder with both, and with bun, which runs them.
func seedsAndMulch(t *testing.T) string {
	const packages = "bun@1.5.0 @os-eco/seeds-cli@0.5.13 @os-eco/mulch-cli@0.10.7"
	return filepath.Join(installed(t, "npm", packages, "npm install --prefix . --no-audit --no-fund"), "node_modules", ".bin")
}

func TestSeeds(t *testing.T) {
	t.Parallel()
	p := newProject(t, seedsAndMulch(t))
	p.sh("sd init")
	followAnIssue(t, p, "seeds")
}

// Later releases of beads need a Dolt server. This one keeps to SQLite.
func TestBeads(t *testing.T) {
	t.Parallel()
	if os.Getenv("CI") != "true" && os.Getenv("TEST_BEADS") == "" {
		t.Skip("building bd takes a minute or two: set TEST_BEADS=1")
	}
	p := newProject(t, installed(t, "go", "github.com/steveyegge/beads/cmd/bd@v0.47.1", `GOBIN="$PWD" go install`))
	p.sh("bd init --quiet --prefix p --skip-hooks")
	followAnIssue(t, p, "beads")
}

func followAnIssue(t *testing.T, p project, name string) {
	ctx := t.Context()
	issues, err := tracker.Detect(p.Dir, "auto", p.env)
	if err != nil || issues == nil || issues.Name() != name {
		t.Fatalf("detected %v (%v), want %s", issues, err, name)
	}
	want := tracker.Issue{Title: "TITLE", Description: "DESCRIPTION"}
	testkit.Must(t, json.Unmarshal(p.sh(issues.CreateCommand()), &struct{ ID *string }{&want.ID}))

	closeIt := func(id string) error { return issues.Close(ctx, id, "--landed, it's done") }
	for _, step := range []struct {
		act    func(id string) error
		status string
	}{
		{func(id string) error { _, err := issues.Show(ctx, id); return err }, tracker.Open},
		{func(id string) error { return issues.Claim(ctx, id) }, tracker.InProgress},
		{closeIt, tracker.Closed},
		{closeIt, tracker.Closed},
		{func(id string) error { return issues.Reopen(ctx, id) }, tracker.Open},
	} {
		testkit.Must(t, step.act(want.ID))
		want.Status = step.status
		if got, err := issues.Show(ctx, want.ID); err != nil || got != want {
			t.Fatalf("got %+v (%v), want %+v", got, err, want)
		}
		for _, unknown := range []string{"p-nosuch", "--help", ""} {
			if err := step.act(unknown); fault.CodeOf(err) != fault.NotFound {
				t.Errorf("on the way to %s, the id %q gives %v", step.status, unknown, err)
			}
		}
	}
}

func TestDetect(t *testing.T) {
	root, bin := t.TempDir(), t.TempDir()
	env := proc.Env{"PATH=" + bin}
	expect := func(backend, want string) {
		t.Helper()
		got, err := tracker.Detect(root, backend, env)
		testkit.Must(t, err)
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
	expect("beads", "bd")

	for backend, want := range map[string]string{"beads": "bd is not installed", "seeds": "sd update p-1: the disk is full"} {
		issues, _ := tracker.Detect(root, backend, env)
		if err := issues.Claim(t.Context(), "p-1"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", backend, err, want)
		}
	}
	if _, err := tracker.Detect(root, "jira", env); fault.CodeOf(err) != fault.Invalid {
		t.Errorf("an unknown backend gives %v", err)
	}
}

func TestExpertise(t *testing.T) {
	t.Parallel()
	p := newProject(t, seedsAndMulch(t))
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
