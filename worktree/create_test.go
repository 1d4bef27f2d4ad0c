package worktree_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/testkit"
	"github.com/overstory-go/overstory/worktree"
)

func TestMain(m *testing.M) {
	testkit.Isolate()
	os.Exit(m.Run())
}

// project is a repository and the manager of its worktrees.
type project struct {
	testkit.Repo
	trees *worktree.Manager
}

func newProject(t *testing.T, options worktree.Options) project {
	t.Parallel()
	repo := testkit.NewRepo(t)
	trees, err := worktree.Open(repo.Dir, options)
	testkit.Must(t, err)
	return project{repo, trees}
}

func (p project) tryCreate(name string) error {
	_, err := p.trees.Create(p.T.Context(), worktree.Spec{Name: name, Branch: "work/" + name, From: "main"})
	return err
}

func (p project) create(name string) testkit.Repo {
	p.T.Helper()
	testkit.Must(p.T, p.tryCreate(name))
	return p.At(p.trees.Path(name))
}

func (p project) hook(path, script string) {
	p.Write(path, "#!/bin/sh\n"+script+"\n")
	testkit.Must(p.T, os.Chmod(filepath.Join(p.Dir, path), 0o755))
}

// wantNoTrace checks that nothing is left of the worktree b.
func (p project) wantNoTrace() {
	const name = "b"
	p.T.Helper()
	_, err := os.Lstat(p.trees.Path(name))
	want(p.T, "the folder is gone", os.IsNotExist(err), true)
	want(p.T, "branches", p.Git("branch", "--list", "work/"+name), "")
	want(p.T, "git has a record", strings.Contains(p.Git("worktree", "list"), "worktrees/"+name), false)
}

func want[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %#v, want %#v", what, got, want)
	}
}

func wantError(t testing.TB, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Fatalf("got %v, want an error with %q", err, text)
	}
}

func TestManyAreMadeAndRemovedAtOnceFromARemoteBranch(t *testing.T) {
	p := newProject(t, worktree.Options{Copy: []string{".env"}})
	p.Write(".env", "KEY=1\n")
	p.Git("remote", "add", "origin", p.Dir)
	p.Git("fetch", "-q", "origin")
	head := p.Git("rev-parse", "HEAD")
	var wg sync.WaitGroup
	for i := range 16 {
		wg.Go(func() {
			name := fmt.Sprint("b", i)
			tree, err := p.trees.Create(t.Context(), worktree.Spec{Name: name, Branch: "work/" + name, From: "origin/main"})
			if err == nil && i%2 == 1 {
				_, err = p.trees.Remove(t.Context(), worktree.Removal{Name: name})
			}
			if err != nil || tree.Head != head {
				t.Errorf("%s: %+v, %v", name, tree, err)
			}
		})
	}
	wg.Wait()
	trees, err := p.trees.List(t.Context())
	testkit.Must(t, err)
	want(t, "worktrees", len(trees), 8)
	for _, tree := range trees {
		want(t, "status of "+tree.Name, p.At(tree.Path).Git("status", "--porcelain"), "")
	}
}

func TestOneOfManyGetsAName(t *testing.T) {
	p := newProject(t, worktree.Options{})
	errs := make([]error, 8)
	var wg sync.WaitGroup
	for i := range errs {
		wg.Go(func() { errs[i] = p.tryCreate("b") })
	}
	wg.Wait()
	refused := slices.DeleteFunc(errs, func(err error) bool { return fault.CodeOf(err) != fault.Duplicate })
	want(t, "refused", len(refused), 7)
	want(t, "branch", p.At(p.trees.Path("b")).Git("branch", "--show-current"), "work/b")
}

func TestWhatWasThereBeforeIsLeftAlone(t *testing.T) {
	p := newProject(t, worktree.Options{})
	first := p.Git("rev-parse", "HEAD")
	p.Git("branch", "work/old")
	p.Commit("Second")
	wantError(t, p.tryCreate("old"), "the branch work/old exists already")
	want(t, "the branch", p.Git("rev-parse", "work/old"), first)

	p.Write(".overstory/worktrees/mine/notes", "keep")
	wantError(t, p.tryCreate("mine"), "exists already")
	_, err := p.trees.Remove(t.Context(), worktree.Removal{Name: "mine", Force: true})
	wantError(t, err, "git does not know")
	_, err = p.trees.Reset(t.Context(), "mine", first)
	wantError(t, err, "there is no worktree")
	want(t, "the folder", p.Read(".overstory/worktrees/mine/notes"), "keep")
}

func TestBadSpecsAreRefused(t *testing.T) {
	p := newProject(t, worktree.Options{})
	for spec, text := range map[worktree.Spec]string{
		{Name: "../b", Branch: "work/b"}:            "cannot name a worktree",
		{Name: "", Branch: "work/b"}:                "cannot name a worktree",
		{Name: "b"}:                                 "needs a branch",
		{Name: "b", Branch: "work/a b"}:             "cannot make the branch",
		{Name: "b", Branch: "main/b"}:               "cannot make the branch",
		{Name: "b", Branch: "work/b", From: "nope"}: `no branch or commit "nope"`,
	} {
		_, err := p.trees.Create(t.Context(), spec)
		wantError(t, err, text)
		p.wantNoTrace()
	}
}

func TestAFailureLeavesNothing(t *testing.T) {
	t.Run("set-up", func(t *testing.T) {
		p := newProject(t, worktree.Options{Setup: "touch half; git commit -qm x --allow-empty; echo no compiler >&2; exit 3"})
		wantError(t, p.tryCreate("b"), "exited with 3: no compiler")
		p.wantNoTrace()
	})
	t.Run("a set-up that hangs", func(t *testing.T) {
		p := newProject(t, worktree.Options{Setup: "sleep 600", SetupTimeout: time.Second})
		wantError(t, p.tryCreate("b"), "was not ready in 1s")
		p.wantNoTrace()
	})
	t.Run("a branch in the way", func(t *testing.T) {
		p := newProject(t, worktree.Options{})
		p.Git("branch", "work")
		wantError(t, p.tryCreate("b"), "git branch -m work")
		_, err := p.trees.Remove(t.Context(), worktree.Removal{Name: "b", Branch: "work/b", Target: "main", Force: true})
		testkit.Must(t, err)
		p.Git("branch", "-d", "work")
		p.wantNoTrace()
	})
	t.Run("filter", func(t *testing.T) {
		p := newProject(t, worktree.Options{})
		p.Write(".gitattributes", "*.md filter=big\n")
		p.Commit("Filter")
		p.Git("config", "filter.big.process", "git-big-files filter")
		p.Git("config", "filter.big.required", "true")
		wantError(t, p.tryCreate("b"), "git-big-files")
		p.wantNoTrace()
	})
	t.Run("hook", func(t *testing.T) {
		p := newProject(t, worktree.Options{})
		p.hook(".git/hooks/post-checkout", "echo hook says no; exit 1")
		wantError(t, p.tryCreate("b"), "hook says no")
		p.wantNoTrace()
	})
	t.Run("copy", func(t *testing.T) {
		p := newProject(t, worktree.Options{Copy: []string{"../secrets"}})
		wantError(t, p.tryCreate("b"), "worktrees.copy")
		p.wantNoTrace()
	})
	t.Run("cancelled", func(t *testing.T) {
		p := newProject(t, worktree.Options{Setup: "touch started; sleep 600"})
		ctx, cancel := context.WithCancel(t.Context())
		done := make(chan error)
		go func() {
			_, err := p.trees.Create(ctx, worktree.Spec{Name: "b", Branch: "work/b"})
			done <- err
		}()
		testkit.Eventually(t, "the set-up starts", func() bool {
			_, err := os.Stat(filepath.Join(p.trees.Path("b"), "started"))
			return err == nil
		})
		cancel()
		wantError(t, <-done, "canceled")
		p.wantNoTrace()
	})
}

func TestCopiesAndSetUpAreThereAndNeverCommitted(t *testing.T) {
	p := newProject(t, worktree.Options{
		Copy:  []string{".env", "**/*.local", "certs/", "README.md", "absent"},
		Setup: `mkdir deps && cat .env > deps/seen && echo "$GREETING" > ready`,
		Env:   append(os.Environ(), "GREETING=hello"),
	})
	p.Write(".gitignore", ".env\n*.local\ncerts/\n")
	p.Write("app/main.go", "package main\n")
	p.Commit("Ignore secrets")
	for _, file := range []string{".env", "app/db.local", "certs/dev/key.pem", "README.md"} {
		p.Write(file, "private")
	}
	status, exclude := p.Git("status", "--porcelain"), p.Read(".git/info/exclude")

	p.create("first")
	tree := p.create("b")
	for _, file := range []string{".env", "app/db.local", "certs/dev/key.pem", "deps/seen"} {
		want(t, file, tree.Read(file), "private")
	}
	want(t, "the set-up's environment", tree.Read("ready"), "hello\n")
	want(t, "a tracked file", tree.Read("README.md"), "# A project\n")
	tree.Commit("Everything")
	want(t, "committed", tree.Git("diff", "--name-only", "main"), "")
	want(t, "the user's status", p.Git("status", "--porcelain"), status)
	want(t, "generated", fmt.Sprint(p.trees.Generated(t.Context(), p.trees.Path("first"))),
		"[.env .overstory/.gitignore .overstory/agents .overstory/specs app/db.local certs deps ready]")

	for _, name := range []string{"first", "b"} {
		want(t, "status", tree.Git("status", "--porcelain"), "")
		_, err := p.trees.Remove(t.Context(), worktree.Removal{Name: name, Force: true})
		testkit.Must(t, err)
	}
	want(t, "info/exclude afterwards", p.Read(".git/info/exclude"), exclude)
}

func TestPreparingAgainRefreshesCopies(t *testing.T) {
	p := newProject(t, worktree.Options{Copy: []string{"**"}})
	p.Write(".env", "old")
	tree := p.create("b")
	p.Write(".env", "new")
	p.Write("README.md", "uncommitted")
	testkit.Must(t, p.trees.Prepare(t.Context(), tree.Dir))
	want(t, "the copy", tree.Read(".env"), "new")
	want(t, "status", tree.Git("status", "--porcelain", "--ignored"), "!! .env\n!! .overstory/")
	wantError(t, p.trees.Prepare(t.Context(), p.Dir), "there is no worktree")
}

func TestGeneratedFilesStayOutOfCommits(t *testing.T) {
	for name, tracked := range map[string][]string{
		"bare":         {"CLAUDE.md", "AGENTS.md"},
		"own folders":  {".claude/settings.json", ".overstory/config.yaml"},
		"own ignores":  {".claude/.gitignore", ".overstory/.gitignore"},
		"own overlay":  {".claude/CLAUDE.md"},
		"shared specs": {".overstory/specs/old.md"},
	} {
		t.Run(name, func(t *testing.T) {
			p := newProject(t, worktree.Options{})
			for _, file := range tracked {
				p.Write(file, "theirs\n")
			}
			p.Commit("Instructions")
			tree := p.create("b")
			for _, content := range []string{"first", "ours"} {
				placed, err := p.trees.Place(t.Context(), tree.Dir, ".claude/CLAUDE.md", []byte(content))
				testkit.Must(t, err)
				want(t, "placed", placed, name != "own overlay")
				want(t, "it is there", tree.Read(".claude/CLAUDE.md") == content, placed)
			}
			want(t, "the user's status", p.Git("status", "--porcelain"), "")
			p.Write(".overstory/agents/b/checkpoint.json", "{}")
			want(t, "through the link", tree.Read(".overstory/agents/b/checkpoint.json"), "{}")
			tree.Write(".claude/commands/fix.md", "the agent's work")
			tree.Commit("Everything")
			want(t, "committed", tree.Git("diff", "--name-only", "main"), ".claude/commands/fix.md")
		})
	}
}

func TestPlaceWritesNothingThatIsNotOurs(t *testing.T) {
	p := newProject(t, worktree.Options{})
	outside := t.TempDir()
	testkit.Must(t, os.Symlink(outside, filepath.Join(p.Dir, ".claude")))
	p.Commit("Link")
	tree := p.create("b")
	tree.Write("notes.md", "the agent's")
	testkit.Must(t, os.Remove(filepath.Join(tree.Dir, "README.md")))
	for _, rel := range []string{".claude/CLAUDE.md", "notes.md", "README.md"} {
		placed, err := p.trees.Place(t.Context(), tree.Dir, rel, []byte("ours"))
		testkit.Must(t, err)
		want(t, "placed "+rel, placed, false)
	}
}

func TestTrackedHooksRunAndTheirSettingStays(t *testing.T) {
	p := newProject(t, worktree.Options{})
	p.hook(".githooks/commit-msg", `echo "Checked: yes" >> "$1"`)
	p.Commit("Hooks")
	p.Git("config", "core.hooksPath", ".githooks")
	config := p.Read(".git/config")

	tree := p.create("b")
	for _, edits := range []bool{false, true} {
		if edits {
			tree.Write("new.go", "package x\n")
		}
		committed, err := p.trees.Commit(t.Context(), "b", "Add a file\n")
		testkit.Must(t, err)
		want(t, "committed", committed, edits)
	}
	want(t, "the message", tree.Git("log", "-1", "--format=%B"), "Add a file\nChecked: yes")
	tree.Git("switch", "-q", "--detach")
	_, err := p.trees.Commit(t.Context(), "b", "Astray")
	wantError(t, err, "git switch work/b")
	_, err = p.trees.Remove(t.Context(), worktree.Removal{Name: "b", Force: true})
	testkit.Must(t, err)
	want(t, "the configuration", p.Read(".git/config"), config)
}

func TestLFSFilesAreFilledIn(t *testing.T) {
	testkit.Need(t, "git-lfs")
	p := newProject(t, worktree.Options{})
	p.Git("lfs", "install", "--local", "--skip-smudge")
	p.Git("lfs", "track", "*.bin")
	p.Write("model.bin", "weights")
	p.Commit("Add a large file")
	tree := p.create("b")
	want(t, "the file", tree.Read("model.bin"), "weights")
	want(t, "status", tree.Git("status", "--porcelain"), "")
}

func TestABaseFolderElsewhere(t *testing.T) {
	base := t.TempDir()
	p := newProject(t, worktree.Options{BaseDir: base})
	tree := p.create("b")
	fromInside, err := worktree.Open(tree.Dir, worktree.Options{BaseDir: base})
	testkit.Must(t, err)
	trees, err := fromInside.List(t.Context())
	testkit.Must(t, err)
	want(t, "listed", fmt.Sprint(trees), fmt.Sprint([]worktree.Tree{{Name: "b", Path: tree.Dir, Branch: "work/b", Head: p.Git("rev-parse", "HEAD")}}))
	entries, _ := os.ReadDir(base)
	want(t, "entries in the user's folder", len(entries), 1)
}

// BenchmarkCreate reports the cost of Create and Place as a multiple of git's
// own for a worktree.
func BenchmarkCreate(b *testing.B) {
	repo := testkit.NewRepo(b)
	for i := range 200 {
		repo.Write(fmt.Sprint("src/", i), fmt.Sprint(i))
	}
	repo.Commit("Add files")
	trees, err := worktree.Open(repo.Dir, worktree.Options{})
	testkit.Must(b, err)
	bare := b.TempDir()
	var ours, gits float64
	for i := 0; b.Loop(); i++ {
		name, start := fmt.Sprint("b", i), b.Elapsed()
		tree, err := trees.Create(b.Context(), worktree.Spec{Name: name, Branch: name})
		testkit.Must(b, err)
		_, err = trees.Place(b.Context(), tree.Path, ".claude/CLAUDE.md", []byte("# Task\n"))
		testkit.Must(b, err)
		middle := b.Elapsed()
		repo.Git("worktree", "add", "-q", "-b", "bare-"+name, filepath.Join(bare, "bare-"+name))
		ours, gits = ours+float64(middle-start), gits+float64(b.Elapsed()-middle)
	}
	b.ReportMetric(ours/gits, "x-git")
}
