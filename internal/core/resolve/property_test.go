package resolve_test

import (
	"cmp"
	"flag"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var rounds = flag.Int("rounds", 1000, "how many pairs of programs each property is tried on")

// node is a name, a call or a block of a made-up program. No two have the same id, so a
// merge shows what became of each.
type node struct {
	id, mark      string // the name is both; a side that renames it sets the mark
	block, spread bool
	inside        []node // nil for a name
}

// author makes up and changes programs.
type author struct {
	*rand.Rand
	initial string
	made    int
}

func (a *author) make(depth int, statement bool) node {
	a.made++
	n := node{id: fmt.Sprint(a.initial, a.made), block: statement && depth > 0 && a.IntN(3) == 0, spread: a.IntN(5) == 0}
	if statement || depth > 0 && a.IntN(4) == 0 {
		for range 1 + a.IntN(3) {
			n.inside = append(n.inside, a.make(depth-1, n.block))
		}
	}
	return n
}

// change returns n with one change somewhere in it.
func (a *author) change(n node) node {
	n.inside = slices.Clone(n.inside)
	at := a.IntN(len(n.inside))
	switch choice := a.IntN(12); {
	case choice > 6 && n.inside[at].inside != nil:
		n.inside[at] = a.change(n.inside[at])
	case choice == 0 && len(n.inside) > 1:
		n.inside = slices.Delete(n.inside, at, at+1)
	case choice == 1:
		n.inside[at].mark = "_" + a.initial
	case choice == 2:
		n.inside[at].spread = !n.inside[at].spread
	case choice == 3:
		end := at + 1 + a.IntN(len(n.inside)-at)
		wrapper := a.make(0, false)
		wrapper.block, wrapper.inside = n.block, slices.Clone(n.inside[at:end])
		n.inside = slices.Replace(n.inside, at, end, wrapper)
	default:
		n.inside = slices.Insert(n.inside, at+a.IntN(2), a.make(1, n.block))
	}
	return n
}

// write returns n as Python, or as JavaScript with no trailing commas.
func (n node) write(python bool, indent string) string {
	var parts []string
	deeper := indent
	if n.block || n.spread {
		deeper += "    "
	}
	for _, child := range n.inside {
		parts = append(parts, child.write(python, deeper))
	}
	name, line := n.id+n.mark, "\n"+deeper
	switch {
	case n.inside == nil:
		return name
	case n.block && python:
		return "if " + name + ":" + line + strings.Join(parts, line)
	case n.block:
		return "if (" + name + ") {" + line + strings.Join(parts, line) + "\n" + indent + "}"
	case n.spread && python:
		return name + "(" + line + strings.Join(parts, ","+line) + ",\n" + indent + ")"
	case n.spread:
		return name + "(" + line + strings.Join(parts, ","+line) + "\n" + indent + ")"
	}
	return name + "(" + strings.Join(parts, ", ") + ")"
}

// outline is a program as Go's parser finds it.
type outline struct {
	order  []string
	names  map[string]string   // by id
	within map[string][]string // the ids of the calls and blocks around each
}

var beforeBracket = regexp.MustCompile(`\s+\)`)

func readOutline(text string, python bool) (outline, error) {
	if python {
		text = withBraces(text)
	}
	o := outline{names: map[string]string{}, within: map[string][]string{}}
	parsed, err := parser.ParseFile(token.NewFileSet(), "", "package p\nfunc f() {\n"+beforeBracket.ReplaceAllString(text, ")")+"\n}", parser.SkipObjectResolution)
	if err != nil {
		return o, err
	}
	ast.PreorderStack(parsed.Decls[0].(*ast.FuncDecl).Body, nil, func(n ast.Node, stack []ast.Node) bool {
		name, ok := n.(*ast.Ident)
		if !ok {
			return true
		}
		id := idOf(name)
		o.order, o.names[id] = append(o.order, id), name.Name
		for _, outer := range stack {
			switch outer := outer.(type) {
			case *ast.CallExpr:
				o.within[id] = append(o.within[id], idOf(outer.Fun))
			case *ast.IfStmt:
				o.within[id] = append(o.within[id], idOf(outer.Cond))
			}
		}
		return true
	})
	return o, nil
}

func idOf(e ast.Expr) string {
	id, _, _ := strings.Cut(fmt.Sprint(ast.Unparen(e)), "_")
	return id
}

// withBraces turns Python's blocks into Go's. A line that is not where its block is
// becomes an error.
func withBraces(text string) string {
	var out strings.Builder
	blocks, brackets := 0, 0
	for line := range strings.Lines(text) {
		if brackets == 0 {
			indent := len(line) - len(strings.TrimLeft(line, " "))
			for ; indent < 4*blocks; blocks-- {
				out.WriteString("}\n")
			}
			if indent != 4*blocks {
				out.WriteString("?")
			}
		}
		brackets += strings.Count(line, "(") - strings.Count(line, ")")
		blocks += strings.Count(line, ":")
		out.WriteString(strings.ReplaceAll(line, ":", " {"))
	}
	return out.String() + strings.Repeat("}\n", blocks)
}

// lostFrom returns what merged lacks of the change that side made to base.
func (merged outline) lostFrom(base, side, other outline) error {
	var order []string
	for _, id := range side.order {
		name, old := side.names[id], base.names[id]
		if name == old && other.names[id] == "" {
			continue // the other side deleted it
		}
		order = append(order, id)
		if got := merged.names[id]; got != name && (name != old || got != other.names[id]) {
			return fmt.Errorf("%s became %q", name, got)
		}
		// It is inside all that it was, and what else is around it is a wrapper by the other.
		around := slices.DeleteFunc(slices.Clone(merged.within[id]), func(outer string) bool {
			return side.names[outer] == "" && slices.ContainsFunc(base.order, func(id string) bool { return slices.Contains(other.within[id], outer) })
		})
		if !slices.Equal(around, side.within[id]) {
			return fmt.Errorf("%s is in %v, and was in %v", name, merged.within[id], side.within[id])
		}
	}
	for _, id := range base.order {
		if side.names[id] == "" && merged.names[id] != "" {
			return fmt.Errorf("%s is back", id)
		}
	}
	if got := slices.DeleteFunc(slices.Clone(merged.order), func(id string) bool { return side.names[id] == "" }); !slices.Equal(got, order) {
		return fmt.Errorf("the order is %v, and was %v", got, order)
	}
	return nil
}

// versions returns a program, and two that were made from it.
func versions(random *rand.Rand, python bool) (texts [3]string) {
	first := author{Rand: random, initial: "b"}
	base := node{id: "b0", block: true, inside: []node{first.make(2, true), first.make(1, true)}}
	texts[0] = base.write(python, "") + "\n"
	for i, initial := range []string{"o", "t"} {
		a, changed := author{Rand: random, initial: initial}, base
		for range 1 + random.IntN(3) {
			changed = a.change(changed)
		}
		texts[i+1] = changed.write(python, "") + "\n"
	}
	return texts
}

func TestMergeOfProgramsLosesNoTokenAndMovesNone(t *testing.T) {
	resolved := 0
	for seed := range uint64(*rounds) {
		python := seed%2 == 0
		texts := versions(rand.New(rand.NewPCG(seed, 7)), python)
		data, ok := file(map[bool]string{true: "f.py", false: "f.js"}[python], texts[0], texts[1], texts[2]).Merge()
		if !ok {
			continue
		}
		resolved++
		base, baseErr := readOutline(texts[0], python)
		ours, oursErr := readOutline(texts[1], python)
		theirs, theirsErr := readOutline(texts[2], python)
		merged, err := readOutline(string(data), python)
		if err = cmp.Or(baseErr, oursErr, theirsErr, err, merged.lostFrom(base, ours, theirs), merged.lostFrom(base, theirs, ours)); err != nil {
			t.Errorf("seed %d: %v\nbase:\n%sours:\n%stheirs:\n%smerged:\n%s", seed, err, texts[0], texts[1], texts[2], data)
		}
	}
	t.Logf("resolved %d of %d", resolved, *rounds)
	if resolved < *rounds/2 {
		t.Errorf("only %d of %d pairs were resolved", resolved, *rounds)
	}
}

// Work in progress need not be a program at all.
func TestMergeOfBrokenProgramsLosesNoWord(t *testing.T) {
	litter := []string{"\n", " ", ",", ":", "=", "'", "\"\"\"", "`", "/", "// ", "# ", "/*\n*/", "()", "{\n}", "[]", "(", "}", "@", "\\", "\r", "|",
		" func ", " import ", " case ", " def ", " else ", " class "}
	for seed := range uint64(*rounds) {
		random := rand.New(rand.NewPCG(seed, 8))
		texts := versions(random, seed%2 == 0)
		for i := range texts {
			for range random.IntN(3) {
				at := random.IntN(len(texts[i]) + 1)
				texts[i] = texts[i][:at] + litter[random.IntN(len(litter))] + texts[i][at:]
			}
		}
		merged, ok := file([]string{"f.py", "f.ts", "f.rs", "f.c"}[seed%4], texts[0], texts[1], texts[2]).Merge()
		for _, word := range newWord.FindAllString(texts[1]+texts[2], -1) {
			if ok && !strings.Contains(string(merged), word) {
				t.Fatalf("seed %d: %s is lost\n%q\nmerged: %q", seed, word, texts, merged)
			}
		}
	}
}

var newWord = regexp.MustCompile(`\b[ot]\d+`)
