package lsp

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/sys/safefile"
	"github.com/overstory-go/overstory/internal/testkit"
)

func TestARenameChangesOnlyTheOldName(t *testing.T) {
	at := func(start, end int, text string) edit { return edit{span{position{0, start}, position{0, end}}, text} }
	for name, c := range map[string]struct {
		text  string
		edits []edit
		want  string // "" if it is refused
	}{
		"a mark that was not counted": {bom + "f(total)", []edit{at(2, 7, "sum")}, bom + "f(sum)"},
		"a mark that was":             {bom + "f(total)", []edit{at(3, 8, "sum")}, bom + "f(sum)"},
		"the same edit twice":         {"f(total)", []edit{at(2, 7, "sum"), at(2, 7, "sum")}, "f(sum)"},
		"a part of the name":          {"f(total)", []edit{at(7, 7, "s")}, "f(totals)"},
		"more than the name":          {"{total as a}", []edit{at(1, 11, "a")}, "{a}"},
		"text that has moved":         {"f( total)", []edit{at(2, 7, "sum")}, ""},
		"a longer name":               {"f(totals)", []edit{at(2, 7, "sum")}, ""},
		"a file that has shrunk":      {"f", []edit{at(2, 7, "sum")}, ""},
	} {
		if got, fits := edited(c.text, c.edits, "total"); got != c.want || fits != (c.want != "") {
			t.Errorf("%s: got %q, %v", name, got, fits)
		}
	}
}

func TestANewNameMustBeAName(t *testing.T) {
	for c, valid := range map[[2]string]bool{
		{"größe_2", "a.py"}: true, {"#own", "a.ts"}: true, {"'a", "a.rs"}: true, {"is-empty?", "a.clj"}: true,
		{"", "a.ts"}: false, {"a b", "a.ts"}: false, {"a-b", "a.py"}: false, {"2a", "a.ts"}: false, {"a b", "a.clj"}: false,
	} {
		if err := checkName(c[0], c[1]); valid != (err == nil) {
			t.Errorf("%q: got %v", c, err)
		}
	}
}

func TestARenameChangesEveryFileOrNone(t *testing.T) {
	repo := testkit.Repo{T: t, Dir: safefile.Resolve(t.TempDir())}
	repo.Write("tree/a", "total")
	repo.Write("outside", "total")
	root := filepath.Join(repo.Dir, "tree")
	a, link := filepath.Join(root, "a"), filepath.Join(root, "link")
	testkit.Must(t, os.Symlink("../outside", link))

	rename := []edit{{span{End: position{0, 5}}, "sum"}}
	_, err := Client{Root: root}.apply(map[string][]edit{a: rename, link: rename}, "total", func(string) error { return nil })
	if fault.CodeOf(err) != fault.Forbidden {
		t.Errorf("a link that leads out of the tree gave %v", err)
	}
	if writeAll(map[string]string{a: "total"}, map[string]string{a: "sum", filepath.Join(a, "in a file"): "sum"}) == nil {
		t.Error("what cannot be written gave no error")
	}
	if got := repo.Read("tree/a") + repo.Read("outside"); got != "totaltotal" {
		t.Errorf("the files hold %q", got)
	}
}
