package scope

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func TestParse(t *testing.T) {
	got, err := Parse(" ./a.go, dir/ ,,src/{x,y}.go", "a.go", ".")
	if want := (Scope{"a.go", "dir", "src/{x,y}.go", Everything}); err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v", got, err)
	}
	nested := func(depth int) string { return strings.Repeat("{", depth) + "a" + strings.Repeat("}", depth) }
	for _, refused := range []string{
		"/etc", "..", "a/../../b", strings.Repeat("{a,b}", 9), strings.Repeat("**/a/", 40), nested(33), nested(100_000), strings.Repeat("a/", 3000),
	} {
		if _, err := Parse(refused); err == nil {
			t.Errorf("%.80s was accepted", refused)
		}
	}
}

func TestCovers(t *testing.T) {
	scope := Scope{"src", "docs/*.md", "**/go.mod", "app/[id]/page.tsx"}
	inside := []string{"src", "src/a/b.go", "docs/a.md", "go.mod", "x/y/go.mod", "app/[id]/page.tsx"}
	outside := []string{"src2/a.go", "docs/a/b.md", "go.sum", "app/page.tsx"}
	if all := slices.Concat(inside, outside); !slices.Equal(scope.Inside(all), inside) || !slices.Equal(scope.Outside(all), outside) {
		t.Errorf("covers %q", scope.Inside(all))
	}
}

func TestWhatKeepsApart(t *testing.T) {
	for _, pair := range [][2]string{
		{"a.go", "b.go"}, {"src", "src2"}, {"src/*.go", "src/*.md"}, {"src/a*", "src/b*"},
		{"**/*.md", "main.go"}, {"**/*.md", "**/*.go"}, {"a/**", "b/**"}, {"{a,b}/x", "c/x"}, {"*.go", "cmd/main.go"},
	} {
		if a, b := (Scope{pair[0]}), (Scope{pair[1]}); len(a.Overlap(b))+len(b.Overlap(a)) > 0 {
			t.Errorf("%s overlaps %s", a, b)
		}
	}
}

// Two entries that cover one file must overlap, or that file would have two owners.
func TestEntriesThatShareAFileOverlap(t *testing.T) {
	paths := func(folders, leaves []string) (all []string) {
		prefixes := []string{""}
		for _, outer := range folders {
			prefixes = append(prefixes, outer+"/")
			for _, inner := range folders {
				prefixes = append(prefixes, outer+"/"+inner+"/")
			}
		}
		for _, prefix := range prefixes {
			for _, leaf := range leaves {
				all = append(all, prefix+leaf)
			}
		}
		return all
	}
	files := paths([]string{"a", "b"}, []string{"x.go", "ax.md", "Makefile"})
	entries := paths([]string{"a", "*", "**", "{a,b}"}, []string{"a", "x.go", "*.go", "a*", "?x.md", "**", "Makefile"})
	covered := map[string][]string{}
	for _, entry := range entries {
		covered[entry] = Scope{entry}.Inside(files)
	}
	for _, a := range entries {
		for _, b := range entries {
			shared := slices.IndexFunc(covered[a], func(file string) bool { return slices.Contains(covered[b], file) })
			if shared >= 0 && len(Scope{a}.Overlap(Scope{b})) == 0 {
				t.Fatalf("%s and %s both cover %s, and do not overlap", a, b, covered[a][shared])
			}
		}
	}
}

func TestOverlapsFindsWhatComparingEveryPairDoes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	for round := range 20 {
		scopes := make([]Scope, 60)
		for i := range scopes {
			for range random.IntN(3) {
				leaf := pick("a*.go", "ab*.go", "b?.go", "*.md", "ab.go", "a.d", "{a,b}x.go", "[ab].go", `a\b.go`, "c.go")
				if round%2 == 0 && random.IntN(8) == 0 {
					leaf = pick("a", "**", "Makefile", "{a,b/c.go}")
				}
				scopes[i] = append(scopes[i], pick("**/", "**/", "*/", "a/", "{a,b}/", "")+pick("", "", "**/", "a.d/", "ab.go/", "b*/")+leaf)
			}
		}
		for i, got := range Overlaps(scopes) {
			var want []int
			for j, other := range scopes {
				if len(scopes[i].Overlap(other)) > 0 {
					want = append(want, j)
				}
			}
			if !slices.Equal(got, want) {
				t.Fatalf("%q overlaps %v, want %v, of %q", scopes[i], got, want, scopes)
			}
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add("src/{a,b}/**/*.go, ./docs/", "src/a/x")
	f.Add("app/[id]/page.tsx", "app")
	f.Fuzz(func(t *testing.T, list, other string) {
		a, _ := Parse(list)
		b, _ := Parse(other)
		if (len(a.Overlap(b)) == 0) != (len(b.Overlap(a)) == 0) {
			t.Errorf("of %q and %q, only one overlaps the other", a, b)
		}
		if len(a.Inside(a)) != len(a) || len(a.Overlap(a)) != len(a) {
			t.Errorf("%q does not cover or overlap itself", a)
		}
	})
}
