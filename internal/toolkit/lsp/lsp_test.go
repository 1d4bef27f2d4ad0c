package lsp_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/sys/proc"
	"github.com/overstory-go/overstory/internal/testkit"
	"github.com/overstory-go/overstory/internal/toolkit/lsp"
	"github.com/overstory-go/overstory/internal/toolkit/omo"
)

const use = "\uFEFFpackage shop\r\n\r\nvar face, sum = \"😀\", Total(1)\r\n"

// TestMain lets the test binary be the host of a server.
func TestMain(m *testing.M) {
	if len(os.Args) != 3 || os.Args[1] != "lsp" {
		os.Exit(m.Run())
	}
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	if err := lsp.Host(ctx, os.Args[2]); err != nil {
		panic(err)
	}
}

// clientIn returns a client whose servers end with the test.
func clientIn(t testing.TB, repo testkit.Repo, env proc.Env, bin string) lsp.Client {
	sockets, err := os.MkdirTemp("/tmp", "ov") // the path of a socket must be short
	testkit.Must(t, err)
	c := lsp.Client{Root: repo.Dir, Exe: os.Args[0], LSP: omo.LSP{IdleMs: 600_000}}
	c.Env = env.With("XDG_RUNTIME_DIR="+sockets, "PATH="+bin+":"+os.Getenv("PATH"))
	t.Cleanup(func() {
		testkit.Must(t, errors.Join(proc.EndMarked(context.Background(), markOf(c)), os.RemoveAll(sockets)))
	})
	return c
}

func markOf(c lsp.Client) string { return "XDG_RUNTIME_DIR=" + c.Env.Get("XDG_RUNTIME_DIR") }

func goProject(t *testing.T) (testkit.Repo, lsp.Client) {
	repo := testkit.NewRepo(t)
	repo.Write("go.mod", "module shop\n\ngo 1.22\n")
	repo.Write("total.go", "package shop\n\nfunc Total(n int) int { return n }\n\ntype Cart struct{ Items int }\n")
	repo.Write("use.go", use)
	return repo, clientIn(t, repo, testkit.GoplsEnv(t), filepath.Dir(testkit.Gopls(t)))
}

func expecting(t testing.TB) func(want string) func(any, error) {
	return func(want string) func(any, error) {
		return func(got any, err error) {
			t.Helper()
			if err != nil || fmt.Sprint(got) != want {
				t.Fatalf("got %v, %v; want %s", got, err, want)
			}
		}
	}
}

func anyFile(string) error { return nil }

func TestAgainstGopls(t *testing.T) {
	t.Parallel()
	repo, c := goProject(t)
	ctx, total := t.Context(), lsp.Place{Path: "total.go", Line: 3, Character: 6}
	expect := expecting(t)
	expect("[]")(c.Diagnostics(ctx, "use.go"))
	expect("[total.go:3:5]")(c.Definition(ctx, lsp.Place{Path: "use.go", Line: 3, Character: 23}))
	expect("[use.go:3:22]")(c.References(ctx, total, false))
	expect("[total.go:3:5: function: Total total.go:5:5: struct: Cart total.go:5:18: field: Items]")(c.Symbols(ctx, "total.go", ""))
	expect("[total.go:5:18: field: Cart.Items]")(c.Symbols(ctx, "use.go", "'Cart.Items"))
	expect("total.go:3:5: can be renamed: Total")(c.PrepareRename(ctx, total))

	// The server has to learn of a file and a package that it was never asked about.
	repo.Write("late.go", "package shop\n\nvar late = Total(2)\n")
	repo.Write("target/goal.go", "package target\n\nimport \"shop\"\n\nvar goal = shop.Total(3)\n")
	notOurs := errors.New("not ours")
	_, err := c.Rename(ctx, total, "Sum", func(path string) error {
		return map[string]error{"use.go": notOurs}[filepath.Base(path)]
	})
	if !errors.Is(err, notOurs) || strings.Contains(repo.Read("late.go")+repo.Read("total.go"), "Sum") {
		t.Fatalf("a refused rename gave %v, or changed a file", err)
	}
	expect("[late.go target/goal.go total.go use.go]")(c.Rename(ctx, total, "Sum", anyFile))
	expect(strings.Replace(use, "Total", "Sum", 1))(repo.Read("use.go"), nil)

	testkit.Must(t, os.Remove(filepath.Join(repo.Dir, "total.go")))
	expect("[late.go:3:11: error: undefined: Sum]")(c.Diagnostics(ctx, "late.go"))
}

func TestDiagnosticsFromAServerThatOnlyPublishes(t *testing.T) {
	t.Parallel()
	repo, c := goProject(t)
	c.Servers = map[string]omo.Server{"gopls": {Command: []string{"gopls"}, Extensions: []string{".go"}, Options: map[string]any{"pullDiagnostics": false}}}
	repo.Write("bad.go", "package shop\n\nvar bad = missing\n")
	found, err := c.Diagnostics(t.Context(), "bad.go")
	if err != nil || fmt.Sprint(found) != "[bad.go:3:10: error: undefined: missing]" {
		t.Errorf("got %v, %v", found, err)
	}
}

func TestMissingAndBrokenServers(t *testing.T) {
	repo := testkit.NewRepo(t)
	c := clientIn(t, repo, nil, "/bin")
	c.Servers = map[string]omo.Server{
		"absent": {Command: []string{"no-such-server"}, Extensions: []string{".a"}},
		"broken": {Command: []string{"sh", "-c", "echo out of memory >&2"}, Extensions: []string{".b"}},
	}
	for file, want := range map[string]string{"x.a": "not installed", "x.b": "out of memory", "x.txt": "no language server"} {
		repo.Write(file, "")
		if _, err := c.Diagnostics(t.Context(), file); fault.CodeOf(err) != fault.Unavailable || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", file, err)
		}
	}
}

func TestCallersShareOneServerWhichEndsWhenIdle(t *testing.T) {
	t.Parallel()
	repo, c := goProject(t)
	// The first host is ended in the middle of a question, as when its agent finishes.
	counting := `[ -e ended ] || { touch ended; kill $PPID; exec sleep 600; }; echo $$ > pid; echo >> starts; exec gopls`
	c.Servers = map[string]omo.Server{"gopls": {Command: []string{"sh", "-c", counting}, Extensions: []string{".go"}}}
	define := func() {
		if places, err := c.Definition(t.Context(), lsp.Place{Path: "use.go", Line: 3, Character: 23}); err != nil || len(places) != 1 {
			t.Errorf("got %v, %v", places, err)
		}
	}
	var callers sync.WaitGroup
	for range 4 {
		callers.Go(define)
	}
	callers.Wait()
	expect := expecting(t)
	expect("1")(len(repo.Read("starts")), nil)

	_, err := proc.Shell(repo.Dir, "kill -9 $(cat pid)").Output(t.Context())
	testkit.Must(t, err)
	c.IdleMs = 1
	define()
	expect("2")(len(repo.Read("starts")), nil)
	testkit.Eventually(t, "the server and its host have ended", func() bool {
		left, err := proc.Marked(markOf(c))
		return err == nil && len(left) == 0
	})
}
