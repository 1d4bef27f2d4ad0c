package resolve_test

import (
	"strings"
	"testing"
)

type mergeCase struct{ path, base, ours, theirs, want string }

// checkMerges adds each version's last line ending, and Go's first line. Whatever is
// declined must be so whichever side came first.
func checkMerges(t *testing.T, cases map[string]mergeCase) {
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			for _, ending := range []string{"\n", "\r\n"} {
				if ending != "\n" && strings.HasSuffix(c.path, ".go") {
					continue // that is not gofmt's way, so the result is not formatted
				}
				whole := func(text string) string {
					if strings.HasSuffix(c.path, ".go") {
						text = "package p\n\n" + text
					}
					return strings.ReplaceAll(text+"\n", "\n", ending)
				}
				merged, ok := file(c.path, whole(c.base), whole(c.ours), whole(c.theirs)).Merge()
				if c.want == declined && !ok {
					merged, ok = file(c.path, whole(c.base), whole(c.theirs), whole(c.ours)).Merge()
				}
				if ok != (c.want != declined) || ok && string(merged) != whole(c.want) {
					t.Fatalf("merged: %v\n%s\nwant:\n%s", ok, merged, c.want)
				}
			}
		})
	}
}

func TestMergeWithinLines(t *testing.T) {
	checkMerges(t, map[string]mergeCase{
		"arguments":          {"f.py", "f(a)", "f(a, b=1)", "f(a, c=2)", "f(a, b=1, c=2)"},
		"the first ones":     {"f.py", "f()", "f(b=1)", "f(c=2)", "f(b=1, c=2)"},
		"at the front":       {"f.py", "x = [a]", "x = [b, a]", "x = [c, a]", "x = [b, c, a]"},
		"in the middle":      {"f.js", "x = [a, z]", "x = [a, b, z]", "x = [a, c, z]", "x = [a, b, c, z]"},
		"one of them shared": {"f.js", "x = [a]", "x = [a, b, c]", "x = [a, b, d]", "x = [a, b, c, d]"},
		"one added, one cut": {"f.js", "x = [a, b, c]", "x = [a, c]", "x = [a, b, c, d]", "x = [a, c, d]"},
		"both spread a call": {"f.py", "ed = Editor(a, b)", "ed = Editor(\n    a,\n    b,\n    c=1,\n)", "ed = Editor(\n    a,\n    b,\n    d=2,\n)",
			"ed = Editor(\n    a,\n    b,\n    c=1,\n    d=2,\n)"},
		"one spreads it":    {"f.py", "f(a)", "f(a, b=1)", "f(\n    a,\n    c=2,\n)", "f(\n    a,\n    b=1,\n    c=2,\n)"},
		"one joins it":      {"f.ts", "f(\n  a,\n  b,\n)", "f(a, b)", "f(\n  a,\n  b,\n  c,\n)", "f(a, b, c)"},
		"no trailing comma": {"f.py", "x = [\n    'a'\n]", "x = [\n    'a',\n    'b'\n]", "x = [\n    'a',\n    'c'\n]", "x = [\n    'a',\n    'b',\n    'c'\n]"},
		"parameters, and their calls": {"f.go", "func f(a int) { f(1) }", "func f(a int, z bool) { f(1, true) }", "func f(a int, b string) { f(1, \"\") }",
			"func f(a int, z bool, b string) { f(1, true, \"\") }"},
		"fields":                  {"f.go", "var v = T{}", "var v = T{A: 1}", "var v = T{B: 2}", "var v = T{A: 1, B: 2}"},
		"fields that realign":     {"f.go", "type T struct {\n\tA int\n}", "type T struct {\n\tA  int\n\tBb int\n}", "type T struct {\n\tA   int\n\tCcc int\n}", "type T struct {\n\tA   int\n\tBb  int\n\tCcc int\n}"},
		"imported names":          {"f.ts", `import { a } from "m"`, `import { a, b } from "m"`, `import { a, c } from "m"`, `import { a, b, c } from "m"`},
		"with no brackets":        {"f.py", "from m import a", "from m import a, b", "from m import a, c", "from m import a, b, c"},
		"a union":                 {"f.ts", "type T =\n  | A;", "type T =\n  | A\n  | B;", "type T =\n  | A\n  | C;", "type T =\n  | A\n  | B\n  | C;"},
		"dependencies":            {"f.toml", `uses = ["a"]`, `uses = ["a", "b"]`, `uses = ["a", "c"]`, `uses = ["a", "b", "c"]`},
		"lifetimes":               {"f.rs", "fn f<'a>(x: &'a str) {}", "fn f<'a>(x: &'a str, y: u8) {}", "fn f<'a>(x: &'a str, z: u8) {}", "fn f<'a>(x: &'a str, y: u8, z: u8) {}"},
		"brackets in literals":    {"f.js", "[/[(]/, `${g(/'/)}(`] // )", "[/[(]/, `${g(/'/)}(`, a] // )", "[/[(]/, `${g(/'/)}(`, b] // )", "[/[(]/, `${g(/'/)}(`, a, b] // )"},
		"different arguments":     {"f.js", "f(1, 2)", "f(3, 2)", "f(1, 4)", "f(3, 4)"},
		"a default, and the rest": {"f.py", "def f(a): pass", "def f(a, b=1): pass", "def f(a, **c): pass", "def f(a, b=1, **c): pass"},
		"a new name":              {"f.js", "old(a)", "fresh(a)", "old(a, b)", "fresh(a, b)"},
		"an argument is wrapped":  {"f.js", "f(x)", "f(g(x))", "f(x, y)", "f(g(x), y)"},

		"one value, two ways":          {"f.py", "x = f(1)", "x = f(2)", "x = f(3)", declined},
		"one bound, mended twice":      {"f.js", "while (i < n) go()", "while (i <= n) go()", "while (i < n + 1) go()", declined},
		"one condition":                {"f.js", "if (a) go()", "if (a && b) go()", "if (a || c) go()", declined},
		"one string":                   {"f.js", `f("a, b")`, `f("a, b, c")`, `f("a, b, d")`, declined},
		"one comment":                  {"f.js", "// a, b", "// a, b, c", "// a, b, d", declined},
		"more of what was cut":         {"f.js", "f(a, b)", "f(a)", "f(a, b.c)", declined},
		"a parameter after the rest":   {"f.py", "def f(a): pass", "def f(a, **b): pass", "def f(a, **c): pass", declined},
		"no longer a tuple":            {"f.py", "x = (a, b, c)", "x = (b, c)", "x = (a, b)", declined},
		"a comma would be missing":     {"f.py", "x = [\n]", "x = [\n    'a'\n]", "x = [\n    'b'\n]", declined},
		"an item twice":                {"f.js", "x = [a]", "x = [a, b, c]", "x = [a, d, c]", declined},
		"beside a comprehension":       {"f.py", "x = []", "x = [a for a in b]", "x = [c]", declined},
		"beside a length":              {"f.rs", "let v = vec![];", "let v = vec![0; 3];", "let v = vec![1];", declined},
		"beside all names":             {"f.py", "from m import a", "from m import *", "from m import a, b", declined},
		"two stars":                    {"f.py", "def f(a): pass", "def f(a, *b): pass", "def f(a, *, c=1): pass", declined},
		"negated, and replaced":        {"f.js", "if (a) go()", "if (!a) go()", "if (b) go()", declined},
		"prose":                        {"f.md", "Use (a)", "Use (a, b)", "Use (a, c)", declined},
		"a language that is not known": {"f.lua", "f(a)", "f(\n  a, b\n)", "f(\n  a, c\n)", declined},
	})
}

// The other way round, each of these is sound.
func TestMergePutsNothingAfterWhatMustComeLast(t *testing.T) {
	for _, c := range []mergeCase{
		{path: "f.py", base: "def f(a): pass", ours: "def f(a, b=1): pass", theirs: "def f(a, c): pass"},
		{path: "f.ts", base: "function f(a) {}", ours: "function f(a, b?: B) {}", theirs: "function f(a, c: C) {}"},
		{path: "f.js", base: "function f(a) {}", ours: "function f(a, ...rest) {}", theirs: "function f(a, b) {}"},
		{path: "f.rs", base: "let v = T { a };", ours: "let v = T { a, ..rest };", theirs: "let v = T { a, b };"},
		{path: "f.py", base: "try:\n  a()\nexcept A:\n  b()\n", ours: "try:\n  a()\nexcept A:\n  b()\nexcept:\n  c()\n", theirs: "try:\n  a()\nexcept A:\n  b()\nexcept B:\n  d()\n"},
	} {
		if merged, ok := file(c.path, c.base, c.ours, c.theirs).Merge(); ok {
			t.Errorf("got %s", merged)
		}
		if _, ok := file(c.path, c.base, c.theirs, c.ours).Merge(); !ok {
			t.Errorf("%q after %q is declined", c.ours, c.theirs)
		}
	}
}

func TestMergeGuessesAtNoArgument(t *testing.T) {
	// Each side adds its own name at every @.
	cases := map[string]mergeCase{}
	for name, c := range map[string]struct {
		path, around string
		merges       bool
	}{
		"a call":                 {"f.py", "round(x@)", false},
		"a method's":             {"f.js", "window.setTimeout(f@)", false},
		"one over several lines": {"f.js", "wait(\n  f@\n)", false},
		"a builtin's":            {"f.go", "var s = make([]int, 0@)", false},
		"a generic's":            {"f.ts", "load<Map<K, V>>(x@)", false},
		"a macro's":              {"f.rs", "fn f() { assert!(x@); }", false},
		"an assertion":           {"f.py", "assert x@", false},
		"results":                {"f.py", "def f():\n    return x@", false},
		"those in parentheses":   {"f.py", "def f():\n    return (x, y@)", false},
		"a callback's":           {"f.js", "each((x@) => {})", false},
		"another is declared":    {"f.py", "def f(x@): pass\ng(x@)", false},
		"it was declared so":     {"f.py", "def f(x, y=0): pass\nf(x@)", false},

		"a function, declared": {"f.py", "def f(x@): pass\nf(x@)", true},
		"an arrow":             {"f.js", "const f = async (x@) => {}\nf(x@)", true},
		"a method":             {"f.js", "class C {\n  f(x@) {}\n}\nc.f(x@)", true},
		"a constructor":        {"f.py", "class C:\n    def __init__(self@): pass\nC(x@)", true},
		"a tuple":              {"f.py", "NAMES = (x, y@)", true},
		"imported names":       {"f.py", "from m import (x, y@)", true},
	} {
		put := func(text string) string { return strings.ReplaceAll(c.around, "@", text) }
		cases[name] = mergeCase{c.path, put(""), put(", a"), put(", b"), map[bool]string{true: put(", a, b"), false: declined}[c.merges]}
	}
	checkMerges(t, cases)
}

func TestMergeKeepsLinesInTheirBlocks(t *testing.T) {
	const class = "class C:\n    def f(self):\n        a()"
	checkMerges(t, map[string]mergeCase{
		"a method and a statement": {"f.py", class, class + "\n        b()\n\n    def g(self):\n        c()", class + "\n        d()",
			class + "\n        b()\n        d()\n\n    def g(self):\n        c()"},
		"a decorator and a function": {"f.py", "def f(): pass", "@cached\ndef f(): pass", "def g(): pass\ndef f(): pass", "def g(): pass\n@cached\ndef f(): pass"},
		"a line among wrapped ones":  {"f.py", "a()\nb()", "with lock:\n    a()\n    b()", "a()\nx()\nb(1)", "with lock:\n    a()\n    x()\n    b(1)"},
		"the same, with braces":      {"f.js", "a()\nb()", "a()\nx()\nb(1)", "if (c) {\n  a()\n  b()\n}", "if (c) {\n  a()\n  x()\n  b(1)\n}"},
		"a string is not indented":   {"f.js", "a()\nb()", "a()\nx(`\ntext\n`)\nb()", "if (c) {\n  a()\n  b()\n}", "if (c) {\n  a()\n  x(`\ntext\n`)\n  b()\n}"},
		"lines around a changed one": {"f.py", "run(cmd, env)", "check()\nrun(cmd, env, a=1)", "run(cmd, env, b=2)\nlog()", "check()\nrun(cmd, env, a=1, b=2)\nlog()"},
		"clauses": {"f.js", "if (a) {\n  b()\n}", "if (a) {\n  b()\n} else if (c) {\n  d()\n}", "if (a) {\n  b()\n} else if (e) {\n  f()\n}",
			"if (a) {\n  b()\n} else if (c) {\n  d()\n} else if (e) {\n  f()\n}"},
		"an import at two places": {"f.py", "import b\nimport c", "import a\nimport b\nimport c", "import b\nimport c\nimport a", "import a\nimport b\nimport c"},

		"the end of a deleted function": {"f.py", "def f():\n    a()\ndef g():\n    b()", "def f():\n    a()", "def f():\n    a()\ndef g():\n    b()\n    c()", declined},
		"the decorator of one":          {"f.py", "def f(): a()\ndef g(): b()", "def g(): b()", "@cached\ndef f(): a()\ndef g(): b()", declined},
		"else twice":                    {"f.py", "if a:\n    b()", "if a:\n    b()\nelse:\n    c()", "if a:\n    b()\nelse:\n    d()", declined},
		"else twice, with braces":       {"f.js", "if (a) {\n  b()\n}", "if (a) {\n  b()\n} else {\n  c()\n}", "if (a) {\n  b()\n} else {\n  d()\n}", declined},
		"two ways to return":            {"f.js", "{\n  a()\n}", "{\n  a()\n  return b\n}", "{\n  a()\n  return c\n}", declined},
		"a body without braces":         {"f.js", "if (a)\n  b()", "if (a)\n  c()\nb()", "if (a)\n  d()\nb()", declined},
		"both wrap a line":              {"f.js", "a()", "if (b) {\n  a()\n}", "for (;;) {\n  a()\n}", declined},
		"one statement at two places":   {"f.js", "a()\nb()", "count++\na()\nb()", "a()\nb()\ncount++", declined},
	})
}

func TestMergeDeclaresNoNameTwice(t *testing.T) {
	// Each side puts its own text in place of the @, or the second at the end instead.
	cases := map[string]mergeCase{}
	for name, c := range map[string]struct{ path, around, ours, theirs string }{
		"Go function":       {"f.go", "@var x int\n", "func f() { a() }\n", "func f() { b() }\n"},
		"Go method":         {"f.go", "@var x int\n", "func (a T) f() {}\n", "func (b *T[K]) f() {}\n"},
		"Go variable":       {"f.go", "func f() {\n@\tg()\n}\n", "\tv := a()\n", "\tv := b()\n"},
		"Go field":          {"f.go", "type T struct {\n@\tx int\n}\n", "\tv int\n", "\tv bool\n"},
		"Go key":            {"f.go", "var m = M{\n@\t\"x\": 1,\n}\n", "\t\"v\": 2,\n", "\t\"v\": 3,\n"},
		"Go import":         {"f.go", "import (\n@\t\"os\"\n)\n", "\t\"math/rand\"\n", "\t\"crypto/rand\"\n"},
		"Python function":   {"f.py", "@x = 1\n", "def f():\n    a()\n", "async def f():\n    b()\n"},
		"Python method":     {"f.py", "class C:\n@    x = 1\n", "    def f(self): a()\n", "    def f(self): b()\n"},
		"Python constant":   {"f.py", "@x = 1\n", "LIMIT = 2\n", "LIMIT: int = 3\n"},
		"Python variable":   {"f.py", "def f():\n@    g()\n", "    v = a()\n", "    v = b()\n"},
		"Python parameter":  {"f.py", "def f(a@): pass\n", ", v=1", ", v=2"},
		"Python argument":   {"f.py", "f(a@)\n", ", v=1", ", v=2"},
		"Python import":     {"f.py", "@x = 1\n", "from a import v\n", "from b import w as v\n"},
		"script function":   {"f.ts", "@let x\n", "export function f() { a() }\n", "const f = () => b()\n"},
		"script method":     {"f.ts", "class C {\n@  x = 1\n}\n", "  f(): A { a() }\n", "  private async f() { b() }\n"},
		"script member":     {"f.ts", "interface I {\n@  x: X\n}\n", "  v?: A\n", "  v: B\n"},
		"script key":        {"f.ts", "f({ a: 1@ })\n", ", v: 2", ", v: 3"},
		"script case":       {"f.ts", "switch (x) {\n@  default:\n}\n", "  case K.V: a()\n", "  case K.V: b()\n"},
		"script import":     {"f.ts", "@let x\n", "import { v } from 'a'\n", "import v from 'b'\n"},
		"script pattern":    {"f.ts", "@let x\n", "const { a: [v], b = c } = d\n", "export const [, ... v] = e\n"},
		"script variables":  {"f.ts", "@let x\n", "let a = f(1, 2),\n  v = 2\n", "const m: Map<K, V> = n, v = 3\n"},
		"script shorthand":  {"f.ts", "f({ a: 1@ })\n", ", v: 2", ", v"},
		"Python pattern":    {"f.py", "@x = 1\n", "a, v = b()\n", "c, v = d()\n"},
		"Rust function":     {"f.rs", "@mod x;\n", "pub fn f() { a() }\n", "fn f() { b() }\n"},
		"C function":        {"f.c", "@int x;\n", "static int f(void) { a(); }\n", "char *f(void) { b(); }\n"},
		"Java method":       {"F.java", "class C {\n@  int x;\n}\n", "  void f() { a(); }\n", "  public int f() { b(); }\n"},
		"shell function":    {"f.sh", "@x=1\n", "f() {\n  a\n}\n", "function f {\n  b\n}\n"},
		"Ruby method":       {"f.rb", "class C\n@  x\nend\n", "  def f\n    a\n  end\n", "  def f(n)\n    b\n  end\n"},
		"a key of a config": {"f.toml", "@x = 1\n", "v = 2\n", "v = 3\n"},
	} {
		put := func(text string) string { return strings.Replace(c.around, "@", text, 1) }
		cases[name] = mergeCase{c.path, put(""), put(c.ours), put(c.theirs), declined}
		if strings.HasPrefix(c.around, "@") {
			cases[name+", elsewhere"] = mergeCase{c.path, put(""), put(c.ours), put("") + c.theirs, declined}
			cases[name+", the same elsewhere"] = mergeCase{c.path, put(""), put(c.ours), put("") + c.ours, declined}
		}
		// It is the name that is declined, and nothing else.
		other := strings.NewReplacer("f(", "h(", "f ", "h ", " v", " u", "\tv", "\tu", "v =", "u =", `"v"`, `"u"`, "K.V", "K.U", "LIMIT", "MOST", "/rand", "/aes").Replace(c.theirs)
		other = strings.Replace(strings.Replace(other, "deh ", "def ", 1), "selh", "self", 1)
		header := map[bool]string{true: "package p\n"}[c.path == "f.go"]
		if _, ok := file(c.path, header+put(""), header+put(c.ours), header+put(other)).Merge(); !ok {
			t.Errorf("%s: declined with %q too", name, other)
		}
	}
	delete(cases, "Python import, the same elsewhere")
	delete(cases, "script import, the same elsewhere")
	checkMerges(t, cases)

	checkMerges(t, map[string]mergeCase{
		"in two classes": {"f.py", "x = 1", "x = 1\nclass A:\n    def f(s): a()", "x = 1\nclass B:\n    def f(s): b()", "x = 1\nclass A:\n    def f(s): a()\nclass B:\n    def f(s): b()"},
		"on two types":   {"f.go", "var x int", "var x int\n\nfunc (A) f() {}", "var x int\n\nfunc (B) f() {}", "var x int\n\nfunc (A) f() {}\n\nfunc (B) f() {}"},
		"init":           {"f.go", "var x int", "var x int\n\nfunc init() { a() }", "var x int\n\nfunc init() { b() }", "var x int\n\nfunc init() { a() }\n\nfunc init() { b() }"},
		"overloads":      {"f.ts", "let x", "let x\nfunction f(a: A)\nfunction f(a) {}", "let x\nlet y", "let x\nfunction f(a: A)\nfunction f(a) {}\nlet y"},

		"lists of types":   {"f.ts", "let x", "let x\nlet a: M<K, V>", "let x\nlet b: M<K, V>", "let x\nlet a: M<K, V>\nlet b: M<K, V>"},
		"keys of patterns": {"f.js", "let x", "let x\nconst { k: a } = b", "let x\nconst { k: c } = d", "let x\nconst { k: a } = b\nconst { k: c } = d"},

		"two default exports":       {"f.js", "let x", "let x\nexport default a", "let x\nexport default b", declined},
		"a use of what was renamed": {"f.py", "def old(): pass\nold()", "def fresh(): pass\nfresh()", "def old(): pass\nold()\nold(1)", declined},
		"of an import that was cut": {"f.ts", "import a from 'a'\nb()", "b()", "import a from 'a'\nb()\na()", declined},
	})
}
