package resolve_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/overstory-go/overstory/internal/core/resolve"
)

const (
	absent   = "\x00absent"
	declined = "\x00declined"
)

func content(text string) []byte {
	if text == absent {
		return nil
	}
	return append([]byte{}, text...)
}

func file(path, base, ours, theirs string) resolve.File {
	return resolve.File{Path: path, Base: content(base), Ours: content(ours), Theirs: content(theirs)}
}

func goFunc(name string) string {
	return "\nfunc " + name + "() error {\n\tif err := try(\"" + name + "\"); err != nil {\n\t\treturn err\n\t}\n\treturn nil\n}\n"
}

func goImports(paths ...string) string {
	return "package p\n\nimport (\n\t\"" + strings.Join(paths, "\"\n\t\"") + "\"\n)\n"
}

func TestMerge(t *testing.T) {
	old := "package p\n" + goFunc("Old")
	renamed := strings.Replace(old, "package p", "package q", 1)
	for name, c := range map[string]struct{ path, base, ours, theirs, want string }{
		"both append":          {"f", "a\n", "a\nb\n", "a\nc\n", "a\nb\nc\n"},
		"both fill a file":     {"f", "", "b\n", "c\n", "b\nc\n"},
		"changelog":            {"f.md", "# Log\n\n- old\n", "# Log\n\n- b\n- old\n", "# Log\n\n- c\n- old\n", "# Log\n\n- b\n- c\n- old\n"},
		"sections alike":       {"f.ini", "", "[a]\non=1\n", "[b]\non=1\n", "[a]\non=1\n[b]\non=1\n"},
		"neighbouring edits":   {"f", "a\nb\n", "A\nb\n", "a\nB\n", "A\nB\n"},
		"edit beside deletion": {"f", "a\nb\nc\n", "a\nc\n", "a\nb\nC\n", "a\nC\n"},
		"deletions overlap":    {"f", "a\nb\nc\nd\n", "c\nd\n", "a\nd\n", "d\n"},
		"same edit and more":   {"f", "a\nb\n", "A\nB\n", "a\nB\n", "A\nB\n"},
		"same line and more":   {"f", "a\n", "a\nb\n", "a\nb\nc\n", "a\nb\nc\n"},
		"same edit, own lines": {"f", "a\n", "A\nb\n", "A\nc\n", "A\nb\nc\n"},
		"CRLF":                 {"f", "a\r\n", "a\r\nb\r\n", "a\r\nc\r\n", "a\r\nb\r\nc\r\n"},
		"endings changed":      {"f", "a\n", "a\r\n", "a\nb\n", "a\r\nb\r\n"},
		"endings mixed":        {"f", "a\r\nb\n", "a\r\nb\nc\r\n", "a\r\nb\nd\n", "a\r\nb\nc\r\nd\n"},
		"byte order mark":      {"f", "\ufeffa\n", "\ufeffb\na\n", "\ufeffc\na\n", "\ufeffb\nc\na\n"},
		"no final newline":     {"f", "a", "a\r\nb", "a\r\nc", "a\r\nb\r\nc"},
		"final newline added":  {"f", "a", "a\nb", "a\nc\n", "a\nb\nc\n"},
		"functions at the end": {"f.go", old, old + goFunc("A"), old + goFunc("B"), old + goFunc("A") + goFunc("B")},
		"functions, and more":  {"f.go", old, renamed + goFunc("A"), old + goFunc("B"), renamed + goFunc("A") + goFunc("B")},
		"functions at the top": {"f.go", old, "package p\n" + goFunc("A") + goFunc("Old"), "package p\n" + goFunc("B") + goFunc("Old"), "package p\n" + goFunc("A") + goFunc("B") + goFunc("Old")},
		"Go imports":           {"f.go", goImports("a"), goImports("a", "fmt", "os"), goImports("a", "fmt", "io"), goImports("a", "fmt", "io", "os")},
		"Python imports":       {"f.py", "x\n", "import os\nimport re\nx\n", "import io\nimport re\nx\n", "import io\nimport os\nimport re\nx\n"},
		"YAML keys":            {"f.yml", "a: 1\n", "a: 1\nb: 2\n", "a: 1\nc: 3\n", "a: 1\nb: 2\nc: 3\n"},
		"JSON keys": {"f.json", "{\n  \"z\": {\n    \"a\": 1\n  }\n}\n", "{\n  \"z\": {\n    \"a\": 1,\n    \"c\": 1.50\n  }\n}\n",
			"{\n  \"z\": {\n    \"a\": 1,\n    \"b\": \"\\u00e9\"\n  }\n}\n", "{\n  \"z\": {\n    \"a\": 1,\n    \"b\": \"\\u00e9\",\n    \"c\": 1.50\n  }\n}\n"},
		"JSON in its own order": {"f.json", `{"z":1}`, `{"z":1,"y":2}`, `{"z":1,"x":3}`, `{"z":1,"y":2,"x":3}`},
		"JSON from empty":       {"f.json", "{}\r\n", "{\r\n\t\"a\": 1\r\n}\r\n", "{\r\n\t\"b\": 2\r\n}\r\n", "{\r\n\t\"a\": 1,\r\n\t\"b\": 2\r\n}\r\n"},
		"JSON last key removed": {"f.json", `{"a":1,"b":2}`, `{"a":1}`, `{"a":1,"b":2,"c":3}`, `{"a":1,"c":3}`},
		"JSON list":             {"f.json", "[\n 1\n]", "[\n 1,\n 2\n]", "[\n 1,\n 3\n]", "[\n 1,\n 2,\n 3\n]"},
		"JSON made by both":     {"f.json", absent, `{"a":1}`, `{"b":2}`, `{"a":1,"b":2}`},

		"one line, two ways":     {"f", "a\n", "b\n", "c\n", declined},
		"edit of a deleted line": {"f", "a\nb\n", "a\n", "a\nB\n", declined},
		"the same, and an edit":  {"f", "a\nb\n", "A\n", "A\nB\n", declined},
		"inside a deleted block": {"f", "a\nb\nc\n", "c\n", "a\nx\nb\nc\n", declined},
		"moved and deleted":      {"f", "a\nb\nc\n", "b\nc\na\n", "b\nc\n", declined},
		"edit of a deleted file": {"f", "a\n", absent, "a\nb\n", declined},
		"made by both":           {"f", absent, "a\n", "b\n", declined},
		"binary":                 {"f", "\x00\n", "\x00\nb\n", "\x00\nc\n", declined},
		"endings, two ways":      {"f", "", "a\r\n", "b\n", declined},
		"endings, some changed":  {"f", "a\nb\n", "a\r\nb\n", "a\nb\nc\n", declined},
		"Go that does not parse": {"f.go", "", "package a\n", "package b\n", declined},
		"YAML key twice":         {"f.yaml", "a: 1\n", "a: 1\nb: 2\n", "a: 1\nb: 3\n", declined},
		"JSON key, two ways":     {"f.json", `{}`, `{"a":1}`, `{"a":2}`, declined},
		"JSON edit and removal":  {"f.json", `{"a":1}`, `{}`, `{"a":2}`, declined},
		"JSON key twice":         {"f.json", `{}`, `{"a":1,"a":2}`, `{"b":2}`, declined},
		"not JSON":               {"f.json", `{}`, `{"a":1,}`, `{"b":2}`, declined},
	} {
		t.Run(name, func(t *testing.T) {
			merged, ok := file(c.path, c.base, c.ours, c.theirs).Merge()
			got := string(merged)
			if !ok {
				got = declined
			}
			if got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}

// mutate deletes, replaces and inserts lines. New lines come from line.
func mutate(random *rand.Rand, base []string, line func() string) []string {
	side := slices.Clone(base)
	for range 1 + random.IntN(3) {
		at := random.IntN(len(side) + 1)
		var added []string
		for range random.IntN(3) {
			added = append(added, line())
		}
		side = slices.Replace(side, at, min(len(side), at+random.IntN(3)), added...)
	}
	return side
}

func count(lines []string, line string) int {
	return len(slices.DeleteFunc(slices.Clone(lines), func(l string) bool { return l != line }))
}

func TestMergeKeepsWhatWasAddedAndNothingThatWasDeleted(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	const pairs = 20000
	resolved := 0
	for range pairs {
		// A small vocabulary gives repeated lines, moves and identical changes.
		vocabulary := []int{4, 12, 1000}[random.IntN(3)]
		ending := []string{"\n", "\r\n"}[random.IntN(2)]
		line := func() string {
			if random.IntN(5) == 0 {
				return []string{"}", ""}[random.IntN(2)] + ending
			}
			return fmt.Sprint("line", random.IntN(vocabulary), ending)
		}
		base := make([]string, random.IntN(10))
		for i := range base {
			base[i] = line()
		}
		ours, theirs := mutate(random, base, line), mutate(random, base, line)
		data, ok := file("f", strings.Join(base, ""), strings.Join(ours, ""), strings.Join(theirs, "")).Merge()
		if !ok {
			continue
		}
		resolved++
		merged := slices.Collect(strings.Lines(string(data)))
		for _, line := range slices.Concat(base, ours, theirs, merged) {
			b, o, th, m := count(base, line), count(ours, line), count(theirs, line), count(merged, line)
			lost := o >= b && th >= b && m < max(o, th)
			// A brace that one side deleted here and added there nets out in a count.
			revived := o <= b && th <= b && m > min(o, th) && strings.HasPrefix(line, "line")
			if lost || revived || m > o+th {
				t.Fatalf("%q is there %d times\nbase   %q\nours   %q\ntheirs %q\nmerged %q", line, m, base, ours, theirs, merged)
			}
		}
	}
	t.Logf("resolved %d of %d", resolved, pairs)
	if resolved < pairs/3 {
		t.Errorf("only %d of %d pairs were resolved", resolved, pairs)
	}
}

func TestMergeKeepsNewFunctionsWhole(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 2000 {
		base := []string{goFunc("A"), goFunc("B"), goFunc("C")}[:random.IntN(4)]
		all := slices.Clone(base)
		side := func(name string) string {
			funcs := slices.Clone(base)
			for i := range 1 + random.IntN(3) {
				added := goFunc(fmt.Sprint(name, i))
				funcs, all = slices.Insert(funcs, random.IntN(len(funcs)+1), added), append(all, added)
			}
			return "top\n" + strings.Join(funcs, "")
		}
		f := file([]string{"f", "f.ts"}[random.IntN(2)], "top\n"+strings.Join(base, ""), side("Ours"), side("Theirs"))
		merged, ok := f.Merge()
		rest := string(merged)
		for _, fn := range all {
			rest = strings.Replace(rest, fn, "", 1)
		}
		if !ok || rest != "top\n" {
			t.Fatalf("resolved: %v\nours:\n%s\ntheirs:\n%s\nmerged:\n%s", ok, f.Ours, f.Theirs, merged)
		}
	}
}

func TestMergeOfJSONAgreesWithMaps(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	change := func(from map[string]int) (map[string]int, string) {
		to := maps.Clone(from)
		for range random.IntN(4) {
			key := fmt.Sprint("k,", random.IntN(8))
			if to[key] = random.IntN(3); to[key] == 0 {
				delete(to, key)
			}
		}
		text, _ := json.MarshalIndent(to, "", "  ")
		return to, string(text)
	}
	for range 3000 {
		base, baseText := change(map[string]int{"k,1": 1, "k,5": 1})
		ours, oursText := change(base)
		theirs, theirsText := change(base)
		want, possible := maps.Clone(ours), true
		for i := range 8 {
			if key := fmt.Sprint("k,", i); theirs[key] != base[key] {
				possible = possible && (ours[key] == base[key] || ours[key] == theirs[key])
				want[key] = theirs[key]
			}
		}
		maps.DeleteFunc(want, func(_ string, value int) bool { return value == 0 })
		merged, ok := file("f.json", baseText, oursText, theirsText).Merge()
		var got map[string]int
		if ok != possible || ok && (json.Unmarshal(merged, &got) != nil || !maps.Equal(got, want)) {
			t.Fatalf("%v + %v + %v gave %s, %v", base, ours, theirs, merged, ok)
		}
	}
}

func TestKeeps(t *testing.T) {
	headings := strings.Repeat("Title\n=======\n", 5)
	for name, c := range map[string]struct{ path, base, ours, theirs, result, want string }{
		"both":                 {"f", "x = old", "x = a", "x = b", "x = a + b", ""},
		"one includes other":   {"f", "x = old", "x = a", "x = a + b", "x = a + b", ""},
		"the lesser of two":    {"f", "x = old", "x = a", "x = a + b", "x = a", "drops the branch"},
		"undoes a removal":     {"f", "x y z", "x z", "x y z w", "x y z w", "drops the target"},
		"one hunk of two":      {"f", "x\ny\n", "a\nx\ny\nuse a\n", "x\ny\nb\n", "a\nx\ny\nb\n", `drops the target's change: "use a"`},
		"one line of two":      {"f", "x\n", "x\na\n", "x\nb\nc\n", "x\na\nb\n", `drops the branch's change: "c"`},
		"nested and reworded":  {"f", "x\n", "x\nf(a)\ng(a)\n", "if b {\nx\n}\n", "if b {\n\tx\n\tf(a)\n\tg(a, b)\n}\n", ""},
		"headings":             {"f", headings, headings + "a\n", headings + "b\n", headings + "a\nb\n", ""},
		"marker among them":    {"f", headings, headings + "a\n", headings + "b\n", headings + "a\n=======\nb\n", "markers"},
		"broken Go":            {"f.go", "package p", "package p; var a int", "package p; var b int", "package p; var a, b int }", "does not parse"},
		"fenced JSON":          {"f.json", `{}`, `{"a":1}`, `{"b":2}`, "```json\n{\"a\":1,\"b\":2}\n```", "does not parse"},
		"JSON with comments":   {"f.json", `{} // c`, `{"a":1} // c`, `{"b":2} // c`, `{"a":1,"b":2} // c`, ""},
		"deletion is followed": {"f", "a", absent, "b", absent, ""},
	} {
		t.Run(name, func(t *testing.T) {
			err := file(c.path, c.base, c.ours, c.theirs).Keeps(content(c.result))
			if (err == nil) != (c.want == "") || !strings.Contains(fmt.Sprint(err), c.want) {
				t.Errorf("got %v, want %q", err, c.want)
			}
		})
	}
}

func FuzzMerge(f *testing.F) {
	f.Add("f.json", `{"a": [1]}`, `{"a": [1, 2]}`, `{"a": [1], "b": {}}`)
	f.Add("f.go", "package f\n", "package f\n\nfunc A() {}\n", "package f\n\nfunc B() {}\n")
	f.Add("f.py", "f(a)\n", "if x:\n    f(a, b)\n", "f(\n    a,\n    c,\n)\n")
	f.Add("f", "a\r\nb", "a\r\nc\r\nb", "a\r\nb\r\nd")
	f.Fuzz(func(t *testing.T, path, base, ours, theirs string) {
		merged, ok := file(path, base, ours, theirs).Merge()
		if ok && strings.HasSuffix(path, ".json") && !json.Valid(bytes.TrimPrefix(merged, []byte("\ufeff"))) {
			t.Errorf("the result is no JSON: %q", merged)
		}
		if merged, ok := file("f", base, base, theirs).Merge(); ok && string(merged) != theirs {
			t.Errorf("with no change of ours, the result is %q", merged)
		}
	})
}
