package resolve

import "slices"

// An argument without a name means what its place says. If both sides add one to a call,
// they may have filled one place in two ways, as in round(x, 2) and round(x, 3), or each
// have given the function a parameter. Only its declaration can tell.

// arity is a function, and a number of arguments or of parameters.
type arity struct {
	function string
	count    int
}

// guessesAtArguments reports whether merged passes a function a number of unnamed arguments
// that neither side does, although its parameters have not been merged too.
func (p program) guessesAtArguments(merged source) bool {
	var calls, declarations [4]map[arity]int
	for i, version := range []source{p.base, p.sides[ours], p.sides[theirs], merged} {
		calls[i], declarations[i] = version.arities()
	}
	explained := map[string]bool{}
	for _, declaration := range surplus(declarations[0], declarations[1], declarations[2], declarations[3]) {
		explained[declaration.function] = true
	}
	calledByBoth := func(function string) bool { // or else one side has renamed it
		return callsAny(calls[1], function) && callsAny(calls[2], function)
	}
	return slices.ContainsFunc(surplus(calls[0], calls[1], calls[2], calls[3]), func(call arity) bool {
		return !explained[call.function] && calledByBoth(call.function)
	})
}

func callsAny(calls map[arity]int, function string) bool {
	for call := range calls {
		if call.function == function {
			return true
		}
	}
	return false
}

// arities counts the calls by their unnamed arguments, and the declarations by their
// parameters. What is returned or asserted has its places too, as have the parameters of a
// callback, and so they count as calls.
func (s source) arities() (calls, declarations map[arity]int) {
	calls, declarations = map[arity]int{}, map[arity]int{}
	tokens, class := s.code(), ""
	for i := 1; i < len(tokens); i++ {
		t, previous := tokens[i], tokens[i-1]
		if previous.is("class") {
			class = t.text
		}
		if previous.is("return", "assert") && !t.beginsLine() {
			calls[arity{previous.text, countValues(tokens[i:])}]++
		}
		if !t.is("(") || previous.is("import", "const", "var", "type") {
			continue
		}
		function, all := functionAt(tokens, i), items(tokens, i)
		if s.listsParameters(tokens, i) && (function != "" || !s.script) {
			declarations[arity{function, len(all)}]++
			if previous.is("__init__", "constructor") {
				declarations[arity{class, len(all)}]++
			}
		} else if function != "" || s.listsParameters(tokens, i) {
			calls[arity{function, len(slices.DeleteFunc(all, isNamed))}]++
		}
	}
	return calls, declarations
}

// countValues returns how many values the commas part in the rest of a statement, which
// may be in parentheses.
func countValues(rest []token) int {
	count, depth := 1, 0
	if rest[0].is("(") {
		depth = -1
	}
	for i, t := range rest {
		if depth <= 0 && t.is(",") {
			count++
		}
		depth += t.step()
		if i+1 < len(rest) && rest[i+1].parent == rest[0].parent && !t.is(",") && (rest[i+1].beginsLine() || rest[i+1].is(";")) ||
			t.closes() && t.parent == rest[0].parent {
			break
		}
	}
	return count
}

// functionAt returns the name of what the parenthesis at open calls or declares, or "".
func functionAt(tokens []token, open int) string {
	before := open - 1
	if tokens[before].is("async") && before > 0 {
		before--
	}
	switch t := tokens[before]; {
	case before > 0 && (t.is("!") && t.gap == "" || t.is("=", ":") && isArrow(tokens, open)): // a macro, or f = () =>
		before--
	case t.is("]") && t.partner > 0: // type arguments
		before = t.partner - 1
	case t.is(">") && t.gap == "":
		for depth := 0; before > 0 && tokens[before].line == t.line; {
			if tokens[before].is(">") {
				depth++
			} else if tokens[before].is("<") {
				depth--
			}
			if before--; depth == 0 {
				break
			}
		}
	}
	if t := tokens[before]; t.kind == name && !t.isControlWord() && !t.is("in", "not", "and", "or", "except", "with") {
		return t.text
	}
	return ""
}

func isArrow(tokens []token, open int) bool {
	after := tokens[open].partner + 1
	return after < len(tokens) && (tokens[after].is("=>") || tokens[after].is(":") && slices.ContainsFunc(items(tokens, open), isNamed))
}

// listsParameters reports whether the parenthesis at open plainly has a function's parameters.
func (s source) listsParameters(tokens []token, open int) bool {
	keyword := func(i int) bool { return i >= 0 && tokens[i].is("def", "func", "function", "fn", "fun") }
	typed := func(item []token) bool {
		return len(item) > 1 && item[0].kind == name && !item[0].is("new", "await", "ref", "out", "try") && !item[1].is("as", "is") &&
			(item[1].kind == name || item[1].is("*", "[", "...") && item[1].gap != "" && len(item) > 2 && item[2].gap == "")
	}
	switch after := tokens[open].partner + 1; {
	case keyword(open-1) || keyword(open-2) && tokens[open-1].kind == name:
		return true
	case s.indented:
		return false
	case s.script:
		return isArrow(tokens, open) || after < len(tokens) && tokens[after].is("{") && !tokens[open-1].isControlWord()
	}
	return slices.ContainsFunc(items(tokens, open), typed)
}

// isNamed reports whether an argument has a name, or a parameter a type or a value.
func isNamed(item []token) bool {
	return item[0].is("**") || len(item) > 1 && item[0].kind == name && (item[1].is("=", ":") || isOptional(item))
}

func isOptional(item []token) bool { return len(item) > 2 && item[1].is("?") && item[2].is(":") }
