package resolve

import (
	"slices"
	"strings"
)

// addsFaults reports whether merged looks wrong in more places than the sides account
// for. Since it compares, a rule may also count what some language allows.
func (p program) addsFaults(merged source) bool {
	return len(surplus(p.base.faults(), p.sides[ours].faults(), p.sides[theirs].faults(), merged.faults())) > 0
}

// surplus returns what merged has more of than the sides account for.
func surplus[K comparable](base, our, their, merged map[K]int) (keys []K) {
	for key, n := range merged {
		if n > max(our[key], their[key], our[key]+their[key]-base[key]) {
			keys = append(keys, key)
		}
	}
	return keys
}

type fault int

const (
	missingComma fault = iota
	strayClause        // such as a second else
	badIndent
	argumentOrder
	lostTuple
	unreachable
	misplacedBracket
	repeatedItem
	notAlone // an item beside one that must be the only one, or a statement
)

// code returns the tokens but for comments, and with a string as one.
func (s source) code() []token {
	tokens := slices.DeleteFunc(slices.Clone(s.tokens), func(t token) bool { return t.kind == comment || t.goesOn })
	pairBrackets(tokens)
	return tokens
}

// faults counts the mistakes in syntax that joining two correct programs can make.
func (s source) faults() map[fault]int {
	faults := map[fault]int{}
	tokens := s.code()
	for i, t := range tokens {
		if i == 0 {
			continue
		}
		previous := tokens[i-1]
		if t.beginsLine() && previous.endsValue() && (t.kind != symbol || t.opens()) && s.isList(tokens, t.parent) {
			faults[missingComma]++
		}
		if t.is("else") && previous.is("}") && previous.partner > 0 && tokens[previous.partner-1].is("else") {
			faults[strayClause]++
		}
		if s.indented && t.parent < 0 && (previous.is("*") && t.is(",") || previous.is(",") && t.is("*")) { // import *, a
			faults[notAlone]++
		}
		if t.is("(") && (s.indented || s.listsParameters(tokens, i)) {
			s.countInParentheses(tokens, i, faults)
		}
		if t.opens() {
			s.countInList(tokens, i, faults)
		}
	}
	if s.indented {
		countInIndentation(tokens, faults)
	} else {
		countInBraces(tokens, faults)
	}
	return faults
}

// isList reports whether commas part what is in the bracket at open.
func (s source) isList(tokens []token, open int) bool {
	if open < 1 {
		return false
	}
	before := tokens[open-1]
	if tokens[open].is("{") {
		return s.indented || before.is("=", "(", "[", ",", ":", "return", "import", "export", "default")
	}
	return !s.groupsDeclarations(tokens, open)
}

// groupsDeclarations reports whether the bracket at open is like that of Go's var ( ).
func (l language) groupsDeclarations(tokens []token, open int) bool {
	return l.golang && open > 0 && tokens[open-1].is("import", "const", "var", "type")
}

// items returns what the commas part in the bracket at open.
func items(tokens []token, open int) (all [][]token) {
	from, end := open+1, tokens[open].partner
	for i := from; i <= end; i++ {
		if i == end || tokens[i].is(",") {
			if from < i {
				all = append(all, tokens[from:i])
			}
			from = i + 1
		} else if tokens[i].opens() {
			i = tokens[i].partner
		}
	}
	return all
}

// countInList counts the items in the bracket at open that are there twice, that stand
// beside a comprehension or Rust's [0; n], or that follow Rust's ..rest.
func (s source) countInList(tokens []token, open int, faults map[fault]int) {
	all, seen := items(tokens, open), map[string]bool{}
	if len(all) < 2 {
		return
	}
	for i, item := range all {
		if slices.ContainsFunc(item, func(t token) bool {
			return t.parent == open && (t.is("for") && s.indented || t.is(";") && tokens[open].is("["))
		}) {
			faults[notAlone] += len(all) - 1
		}
		if len(item) > 2 && item[0].is(".") && item[1].is(".") {
			faults[argumentOrder] += len(all) - 1 - i
		}
		if text := joinTexts(item); !seen[text] {
			seen[text] = true
		} else if !tokens[open].is("(") { // two arguments may well be the same
			faults[repeatedItem]++
		}
	}
}

// countInParentheses counts what is not allowed of parameters, and of Python's arguments: a
// plain one after an optional one, a second *rest, or any after **rest or ...rest.
func (s source) countInParentheses(tokens []token, open int, faults map[fault]int) {
	all := items(tokens, open)
	if s.indented && len(all) == 1 && !tokens[open-1].endsValue() && !tokens[tokens[open].partner-1].is(",") {
		faults[lostTuple]++
	}
	defines := !s.indented || open > 1 && tokens[open-2].is("def")
	var valued, starred, ended bool
	for _, item := range all {
		optional := isOptional(item) || slices.ContainsFunc(item, func(t token) bool { return t.is("=") && t.parent == open })
		switch {
		case ended && (defines || !optional && !item[0].is("**")),
			valued && !optional && !item[0].is("*", "**", "/", "...") && (!defines || !starred),
			defines && starred && item[0].is("*"):
			faults[argumentOrder]++
		}
		valued, starred, ended = valued || optional, starred || item[0].is("*"), ended || item[0].is("**", "...")
	}
}

// countInIndentation counts lines that fit no block, and clauses that fit no statement.
func countInIndentation(tokens []token, faults map[fault]int) {
	heads := []token{{gap: "\n"}} // the last statement of each open block
	caughtAll := map[int]bool{}   // by indentation, whether that statement is a bare except
	for i, t := range tokens {
		if !t.beginsLine() || t.parent >= 0 || i > 0 && tokens[i-1].is(`\`) {
			continue
		}
		deeper := t.indent() > heads[len(heads)-1].indent()
		if deeper != (i > 0 && tokens[i-1].is(":")) {
			faults[badIndent]++
		}
		for t.indent() < heads[len(heads)-1].indent() {
			heads = heads[:len(heads)-1]
		}
		var sibling token
		if last := len(heads) - 1; t.indent() == heads[last].indent() {
			sibling, heads = heads[last], heads[:last]
		} else if !deeper {
			faults[badIndent]++
		}
		switch {
		case t.is("elif") && !sibling.is("if", "elif"),
			t.is("else") && !sibling.is("if", "elif", "for", "while", "async", "except"),
			t.is("except") && (!sibling.is("try", "except") || caughtAll[t.indent()]),
			t.is("finally") && !sibling.is("try", "except", "else"),
			sibling.is("try") && !t.is("except", "finally"),
			sibling.is("@") && !t.is("@", "def", "class", "async"):
			faults[strayClause]++
		case sibling.leavesBlock():
			faults[unreachable]++
		}
		heads, caughtAll[t.indent()] = append(heads, t), t.is("except") && i+1 < len(tokens) && tokens[i+1].is(":")
	}
}

func (t token) leavesBlock() bool { return t.is("return", "raise", "throw", "break", "continue") }

// countInBraces counts closing braces that are not under the start of their block,
// statements after one that leaves it, and second statements in a body without braces.
func countInBraces(tokens []token, faults map[fault]int) {
	heads := map[int]token{} // the token that last began a line, in each bracket
	bodies := map[int]bool{} // whether that token began such a body
	indents := make([]int, len(tokens))
	for i, t := range tokens {
		if !t.beginsLine() {
			indents[i] = indents[max(0, i-1)]
			if t.closes() {
				indents[i] = indents[t.partner]
			}
			continue
		}
		indents[i] = t.indent()
		if t.is("}") && t.indent() != indents[t.partner] {
			faults[misplacedBracket]++
		}
		head := heads[t.parent]
		if head.leavesBlock() && t.indent() == head.indent() && t.kind == name && !t.is("case", "default", "else", "function") {
			faults[unreachable]++
		}
		if bodies[t.parent] && t.indent() == head.indent() && t.kind == name {
			faults[notAlone]++
		}
		bodies[t.parent] = head.isControlWord() && t.indent() > head.indent() && tokens[i-1].is(")", "else")
		if !head.leavesBlock() || t.indent() <= head.indent() {
			heads[t.parent] = t
		}
	}
}

// keepsBrackets reports whether merged has its brackets in balance, or as far out of it
// as they were before. It is for text that we cannot cut into tokens.
func keepsBrackets(base, ourLines, theirLines, merged []string) bool {
	for _, pair := range []string{"()", "[]", "{}"} {
		excess := func(lines []string) int {
			text := strings.Join(lines, "")
			return strings.Count(text, pair[:1]) - strings.Count(text, pair[1:])
		}
		if want := excess(ourLines); want == excess(theirLines) && (want == 0 || want == excess(base)) && want != excess(merged) {
			return false
		}
	}
	return true
}
