package resolve

import (
	"go/parser"
	gotoken "go/token"
	"path"
	"slices"
	"strings"

	basetext "github.com/overstory-go/overstory/internal/base/text"
)

// declaration is a name that a scope may have once.
type declaration struct {
	scope int // the token that opens it, or the line; -1 for the file
	name  string
	key   bool // of an object, a call or a switch, so that no other code refers to it
}

// repeats counts, for each name, the declarations that are not the first in their scope.
func repeats(declarations []declaration) map[string]int {
	seen, counts := map[declaration]bool{}, map[string]int{}
	for _, d := range declarations {
		if seen[d] {
			counts[d.name]++
		}
		seen[d] = true
	}
	return counts
}

// declaresTwice reports whether merged repeats a name more often than a side does. One
// side may well, as with overloads.
func declaresTwice(our, their, merged []declaration) bool {
	ourRepeats, theirRepeats := repeats(our), repeats(their)
	for name, n := range repeats(merged) {
		if n > max(ourRepeats[name], theirRepeats[name]) && name != "_" {
			return true
		}
	}
	return false
}

// clashesInNames reports whether merged declares a name twice, or uses one that a side
// has removed or renamed.
func (p program) clashesInNames(merged source) bool {
	declared := merged.declarations()
	if declaresTwice(p.sides[ours].declarations(), p.sides[theirs].declarations(), declared) {
		return true
	}
	if merged.indented && p.assignsOneNewName(merged) {
		return true
	}
	before, undeclared := countNames(p.base.tokens), countNames(merged.tokens)
	for _, d := range declared {
		if !d.key {
			delete(undeclared, d.name)
		}
	}
	ownNames := wordSet{}
	for _, d := range p.base.declarations() {
		ownNames[d.name] = ownNames[d.name] || !d.key
	}
	for _, version := range p.sides {
		// A name from elsewhere was renamed if a new one now stands as often as it did.
		now, newCounts := countNames(version.tokens), map[int]bool{}
		for name, n := range now {
			newCounts[n] = newCounts[n] || before[name] == 0
		}
		for name := range undeclared {
			if n := before[name]; now[name] == 0 && (ownNames[name] || n > 1 && newCounts[n]) {
				return true
			}
		}
	}
	return false
}

// assignsOneNewName reports whether both sides bring one variable into a function, where
// an assignment is all the declaration that there is.
func (p program) assignsOneNewName(merged source) bool {
	base, our, their := p.base.assignments(), p.sides[ours].assignments(), p.sides[theirs].assignments()
	for variable, n := range merged.assignments() {
		if base[variable] == 0 && min(our[variable], their[variable]) > 0 && n > max(our[variable], their[variable]) {
			return true
		}
	}
	return false
}

// assignments counts the assignments to each variable, by its function's name and its own.
func (s source) assignments() map[[2]string]int {
	counts, function := map[[2]string]int{}, ""
	tokens := s.code()
	for i := 1; i < len(tokens); i++ {
		if previous := tokens[i-1]; previous.is("def") {
			function = tokens[i].text
		} else if previous.beginsLine() && previous.parent < 0 && previous.kind == name && tokens[i].is("=") {
			counts[[2]string{function, previous.text}]++
		}
	}
	return counts
}

// redeclaresInGo asks Go's own parser, which also knows its variables and fields.
func (f File) redeclaresInGo(merged []byte) bool {
	sound := func(data []byte) bool {
		_, err := parser.ParseFile(gotoken.NewFileSet(), f.Path, data, parser.DeclarationErrors)
		return err == nil
	}
	return path.Ext(f.Path) == ".go" && !sound(merged) && sound(f.Ours) && sound(f.Theirs)
}

func countNames(tokens []token) map[string]int {
	names := map[string]int{}
	for _, t := range tokens {
		if t.kind == name {
			names[t.text]++
		}
	}
	return names
}

// declarations finds what each statement, and each item of a list, declares.
func (s source) declarations() (all []declaration) {
	tokens := s.code()
	var blocks []int // the statements that head the open blocks, where indentation makes them
	for i, t := range tokens {
		if i > 0 && !t.beginsLine() && !tokens[i-1].opens() && !tokens[i-1].is(";") && (t.parent < 0 || !tokens[i-1].is(",")) {
			continue
		}
		scope := t.parent
		if s.indented && scope < 0 {
			for len(blocks) > 0 && tokens[blocks[len(blocks)-1]].indent() >= t.indent() {
				blocks = blocks[:len(blocks)-1]
			}
			if len(blocks) > 0 {
				scope = blocks[len(blocks)-1]
			}
			blocks = append(blocks, i)
		}
		for _, name := range slices.Concat(s.imported(tokens, i), s.destructured(tokens, i), s.furtherVariables(tokens, i)) {
			all = append(all, declaration{scope: scope, name: name})
		}
		if d := s.declaredAt(tokens, i, scope); d.name != "" {
			d.scope = scope
			all = append(all, d)
		}
	}
	return all
}

func (t token) isModifier() bool {
	return t.is("export", "default", "declare", "async", "pub", "public", "private", "protected", "internal",
		"static", "abstract", "final", "readonly", "override", "unsafe")
}

func (t token) isControlWord() bool {
	return t.is("if", "else", "for", "foreach", "while", "switch", "catch", "try", "using", "return", "go", "defer",
		"func", "function", "match", "when", "synchronized", "lock")
}

func (t token) declaresType() bool { return t.is("class", "interface", "enum", "struct", "trait") }

func (t token) declares() bool {
	return t.declaresType() || t.is("func", "function", "def", "fn", "fun", "type", "const", "let", "var", "val", "mod")
}

// declaredAt returns what the statement or item at i declares, if anything.
func (s source) declaredAt(tokens []token, i, scope int) declaration {
	at := func(i int) token {
		if i < 0 || i >= len(tokens) {
			return token{}
		}
		return tokens[i]
	}
	if at(i).is("export") && at(i+1).is("default") && !at(i+2).declares() {
		return declaration{name: "default", key: true}
	}
	for at(i).isModifier() && at(i+1).kind == name {
		i++
	}
	t, next := at(i), at(i+1)
	switch {
	case t.is("func") && next.is("(") && scope < 0: // a method
		receiver := tokens[i+2 : next.partner]
		if generic := slices.IndexFunc(receiver, token.opens); generic >= 0 {
			receiver = receiver[:generic]
		}
		return declaration{name: joinTexts(receiver[max(0, len(receiver)-1):]) + "." + at(next.partner+1).text}
	case t.is("func") && next.is("init"):
		return declaration{}
	case t.declares() && next.kind == name && !next.beginsLine():
		for at(i+1).declares() && at(i+2).kind == name && !at(i+2).beginsLine() || at(i+1).is("mut") {
			i++
		}
		return declaration{name: at(i + 1).text}
	case t.is("case"):
		label := tokens[i:]
		end := slices.IndexFunc(label[1:], func(t token) bool { return t.is(":", "->", "=>") || t.beginsLine() })
		return declaration{name: joinTexts(label[:end+1]), key: true}
	case t.kind != name && t.kind != literal:
		return declaration{}
	case t.parent < 0 && s.indented: // a constant or a field, but not a variable
		if next.is("=", ":") && !t.is("else", "try", "except", "finally") && (scope < 0 || at(scope).is("class")) {
			return declaration{name: t.text}
		}
		return declaration{}
	case t.parent >= 0 && (next.is(":") || next.is("?") && at(i+2).is(":") || next.is("=") && at(scope).is("(")):
		return declaration{name: t.text, key: true}
	case at(scope).is("(") && at(scope-2).is("def", "function") || at(scope).is("{") && at(scope-1).is("export"),
		s.script && at(scope).is("{") && s.isList(tokens, scope) && next.is(",", "}"): // { a } is { a: a }
		return declaration{name: t.text, key: true}
	}
	// A function or a member without a keyword: its name is the last word before a symbol.
	for at(i+1).kind == name && !at(i+1).beginsLine() || at(i+1).is("*") && scope < 0 {
		i++
	}
	next = at(i + 1)
	isFunction := next.is("(") && at(next.partner+1).is("{") && !t.isControlWord()
	isMember := s.holdsMembers(tokens, scope) && next.is("(", "<", "=", ";", ",", "?", "!")
	if at(i).kind == name && !at(i).is("func", "function", "struct") && (isFunction || isMember) {
		return declaration{name: accessor(t) + at(i).text, key: true}
	}
	return declaration{}
}

// accessor tells a getter from the setter of the same name.
func accessor(t token) string {
	if t.is("get", "set") {
		return t.text + " "
	}
	return ""
}

// holdsMembers reports whether the bracket at open is the body of a class or the like, in
// which a member's name comes after its type. Go's fields are left to its parser.
func (s source) holdsMembers(tokens []token, open int) bool {
	if open < 1 || !tokens[open].is("{") || s.golang {
		return false
	}
	for i := open - 1; i >= 0 && !tokens[i].is(";", "{", "}", "(", ")", "="); i-- {
		if tokens[i].declaresType() {
			return true
		}
	}
	return false
}

// destructured returns the names that the statement at i takes out of a value, as in
// const { a, b: [c] } = d, or in Python's a, b = c at the top of a file.
func (s source) destructured(tokens []token, i int) (names []string) {
	if s.indented && tokens[i].parent < 0 && tokens[i].indent() == 0 {
		for ; i+1 < len(tokens) && tokens[i].kind == name && tokens[i+1].is(","); i += 2 {
			names = append(names, tokens[i].text)
		}
		if len(names) == 0 || i+1 >= len(tokens) || !tokens[i+1].is("=") {
			return nil
		}
		return append(names, tokens[i].text)
	}
	if tokens[i].is("export") {
		i++
	}
	if s.script && i+1 < len(tokens) && tokens[i].is("const", "let", "var") && tokens[i+1].is("{", "[") {
		return boundIn(tokens, i+1)
	}
	return nil
}

// furtherVariables returns all but the first name that the statement at i declares, as in
// let a = 1, b = 2.
func (s source) furtherVariables(tokens []token, i int) (names []string) {
	if tokens[i].is("export") {
		i++
	}
	if !s.script || i >= len(tokens) || !tokens[i].is("const", "let", "var") {
		return nil
	}
	generic := false // then a comma may be between types, as in Map<K, V>
	for j := i + 1; j+1 < len(tokens) && !tokens[j].is(";") && !tokens[j].closes(); j++ {
		t, next, follows := tokens[j], tokens[j+1], tokens[j-1].is(",")
		generic = generic || t.is("<")
		switch {
		case t.beginsLine() && !follows && !tokens[j-1].is("="):
			return names
		case t.opens():
			if follows && !generic {
				names = append(names, boundIn(tokens, j)...)
			}
			j = t.partner
		case follows && t.kind == name && (!generic || next.is("=", ":", ";")):
			names = append(names, t.text)
		}
	}
	return names
}

// boundIn returns the variables of the pattern in the bracket at open.
func boundIn(tokens []token, open int) (names []string) {
	for i, end := open+1, tokens[open].partner; i < end; i++ {
		t, begins := tokens[i], tokens[i-1].is("{", "[", ",", ":", "...")
		switch {
		case t.opens():
			if begins && !tokens[t.partner+1].is(":") {
				names = append(names, boundIn(tokens, i)...)
			}
			i = t.partner
		case begins && t.kind == name && !tokens[i+1].is(":"):
			names = append(names, t.text)
		}
	}
	return names
}

// imported returns the names that the statement at i imports.
func (s source) imported(tokens []token, i int) (names []string) {
	t := tokens[i]
	if s.golang && t.parent > 0 && tokens[t.parent-1].is("import") && t.kind == literal {
		return []string{path.Base(strings.Trim(t.text, `"`))} // if it is not renamed
	}
	if !t.is("import") && (!t.is("from") || !s.indented) || !s.script && !s.indented {
		return nil
	}
	listing := t.is("import")
	for j := i + 1; j < len(tokens) && (!tokens[j].beginsLine() || tokens[j].parent != t.parent) && !tokens[j].is("from", ";", "="); j++ {
		last := j+1 == len(tokens) || tokens[j+1].beginsLine() || tokens[j+1].is(",", "}", ")", "from", "=")
		if listing && last && tokens[j].kind == name && !tokens[j-1].is(".") {
			names = append(names, tokens[j].text)
		}
		listing = listing || tokens[j].is("import")
	}
	return names
}

func joinTexts(tokens []token) string {
	var text strings.Builder
	for _, t := range tokens {
		text.WriteString(t.text)
	}
	return text.String()
}

var definition = basetext.Pattern(`^\s*(?:(?:(?:local|export|public|private|protected|static) )*(?:def|function|func|fn|sub|class) ([\w.:?!]+)\s*(?:[({<]|$)|([\w-]+)\(\)\s*\{)`)

// declaredInLines finds the functions and classes of a program that we cannot cut into
// tokens, such as a shell script. Indentation tells their scope.
func declaredInLines(lines []string) (all []declaration) {
	for i, head := range headLines(lines) {
		if m := definition().FindStringSubmatch(lines[i]); m != nil {
			all = append(all, declaration{scope: head, name: m[1] + m[2]})
		}
	}
	return all
}
