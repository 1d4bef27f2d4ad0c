package lsp_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/testkit"
	"github.com/overstory-go/overstory/internal/toolkit/lsp"
	"github.com/overstory-go/overstory/internal/toolkit/omo"
)

const use = "package shop\r\n\r\nvar face, sum = \"😀\", Total(1)\r\n"

func workspace(t *testing.T, options map[string]any) (testkit.Repo, *lsp.Pool) {
	repo := testkit.NewRepo(t)
	repo.Write("go.mod", "module shop\n\ngo 1.22\n")
	repo.Write("total.go", "package shop\n\nfunc Total(n int) int { return n }\n\ntype Cart struct{ Items int }\n")
	repo.Write("use.go", use)
	pool := &lsp.Pool{
		Root: repo.Dir, Env: testkit.GoplsEnv(t),
		Servers: map[string]omo.Server{"gopls": {Command: []string{testkit.Gopls(t)}, Extensions: []string{".go"}, Options: options}},
	}
	t.Cleanup(pool.Close)
	return repo, pool
}

func TestAgainstGopls(t *testing.T) {
	t.Parallel()
	repo, pool := workspace(t, map[string]any{"pullDiagnostics": true})
	ctx, total := t.Context(), lsp.Place{Path: "total.go", Line: 3, Character: 6}
	expect := func(want string) func(any, error) {
		return func(got any, err error) {
			t.Helper()
			if err != nil || fmt.Sprint(got) != want {
				t.Fatalf("got %v, %v; want %s", got, err, want)
			}
		}
	}
	expect("[]")(pool.Diagnostics(ctx, "use.go"))
	expect("[total.go:3:5]")(pool.Definition(ctx, lsp.Place{Path: "use.go", Line: 3, Character: 23}))
	expect("[use.go:3:22]")(pool.References(ctx, total, false))
	expect("[total.go:3:5: function: Total total.go:5:5: struct: Cart total.go:5:18: field: Items]")(pool.Symbols(ctx, "total.go", ""))
	expect("[total.go:5:18: field: Cart.Items]")(pool.Symbols(ctx, "use.go", "'Cart.Items"))
	expect("total.go:3:5: can be renamed: Total")(pool.PrepareRename(ctx, total))

	// The server has to learn of a file that it was never asked about.
	repo.Write("late.go", "package shop\n\nvar late = Total(2)\n")
	notOurs := errors.New("not ours")
	_, err := pool.Rename(ctx, total, "Sum", func(path string) error {
		return map[string]error{"use.go": notOurs}[filepath.Base(path)]
	})
	if !errors.Is(err, notOurs) || strings.Contains(repo.Read("late.go")+repo.Read("total.go"), "Sum") {
		t.Fatalf("a refused rename gave %v, or changed a file", err)
	}
	expect("[late.go total.go use.go]")(pool.Rename(ctx, total, "Sum", func(string) error { return nil }))
	expect(strings.Replace(use, "Total", "Sum", 1))(repo.Read("use.go"), nil)

	testkit.Must(t, os.Remove(filepath.Join(repo.Dir, "total.go")))
	expect("[late.go:3:11: error: undefined: Sum]")(pool.Diagnostics(ctx, "late.go"))
}

func TestDiagnosticsFromAServerThatOnlyPublishes(t *testing.T) {
	t.Parallel()
	repo, pool := workspace(t, nil)
	repo.Write("bad.go", "package shop\n\nvar bad = missing\n")
	found, err := pool.Diagnostics(t.Context(), "bad.go")
	if err != nil || fmt.Sprint(found) != "[bad.go:3:10: error: undefined: missing]" {
		t.Errorf("got %v, %v", found, err)
	}
}

func TestMissingAndBrokenServers(t *testing.T) {
	repo := testkit.NewRepo(t)
	pool := &lsp.Pool{Root: repo.Dir, Servers: map[string]omo.Server{
		"absent": {Command: []string{"no-such-server"}, Extensions: []string{".a"}},
		"broken": {Command: []string{"sh", "-c", "echo out of memory >&2"}, Extensions: []string{".b"}},
	}}
	defer pool.Close()
	for file, want := range map[string]string{"x.a": "not installed", "x.b": "out of memory", "x.txt": "no language server"} {
		repo.Write(file, "")
		if _, err := pool.Diagnostics(t.Context(), file); fault.CodeOf(err) != fault.Unavailable || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", file, err)
		}
	}
}
