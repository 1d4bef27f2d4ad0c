package resolve

import (
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	basetext "github.com/overstory-go/overstory/internal/base/text"
)

// language is what it takes to cut a program into tokens. That is enough to find its
// brackets, lists and declarations, which most languages write alike.
type language struct {
	comment  string   // begins a comment that ends with its line; with "//" goes "/* */"
	quotes   []string // of strings that end on their line
	long     []string // of strings that may go on
	raw      string   // the one of those in which a backslash escapes nothing
	script   bool     // it has /regular expressions/ and `${templates}`
	golang   bool
	indented bool // indentation makes blocks
}

func languageOf(name string) (language, bool) {
	quotes := []string{`"`, `'`}
	switch strings.TrimPrefix(path.Ext(name), ".") {
	case "go":
		return language{comment: "//", quotes: quotes, long: []string{"`"}, raw: "`", golang: true}, true
	case "js", "jsx", "mjs", "cjs", "ts", "tsx", "mts", "cts":
		return language{comment: "//", quotes: quotes, long: []string{"`"}, script: true}, true
	case "py", "pyi":
		return language{comment: "#", quotes: quotes, long: []string{`"""`, `'''`}, indented: true}, true
	case "toml":
		return language{comment: "#", quotes: quotes, long: []string{`"""`, `'''`}, raw: `'''`}, true
	case "rs":
		return language{comment: "//", long: []string{`"`}}, true // a lone ' begins a lifetime
	case "c", "h", "cc", "cpp", "hpp", "cs", "java", "kt", "swift":
		return language{comment: "//", quotes: quotes, long: []string{`"""`}}, true
	}
	return language{}, false
}

const space = " \t\r\n\f"

type kind int

const (
	symbol kind = iota
	name
	literal // a number, or one line of a string
	comment // one line of one
)

type token struct {
	gap     string // the space before it
	text    string
	kind    kind
	line    int
	goesOn  bool // it continues a string or a comment
	parent  int  // the index of the bracket that it is in, or -1
	partner int  // of a bracket, the index of the other one
	listed  bool // what is in its bracket begins on a new line
}

func (t token) is(texts ...string) bool { return !t.goesOn && slices.Contains(texts, t.text) }
func (t token) opens() bool             { return t.is("(", "[", "{") }
func (t token) closes() bool            { return t.is(")", "]", "}") }
func (t token) beginsLine() bool        { return strings.Contains(t.gap, "\n") }
func (t token) indent() int             { return len(t.gap) - strings.LastIndex(t.gap, "\n") - 1 }

// step returns what t adds to the count of open brackets.
func (t token) step() int {
	switch {
	case t.opens():
		return 1
	case t.closes():
		return -1
	}
	return 0
}

// endsValue reports whether an expression can end with t.
func (t token) endsValue() bool { return t.kind == name || t.kind == literal || t.closes() }

// nesting returns how many more brackets tokens open than close, and the lowest that
// this count gets on the way.
func nesting(tokens []token) (depth, lowest int) {
	for _, t := range tokens {
		depth += t.step()
		lowest = min(lowest, depth)
	}
	return depth, lowest
}

func selfContained(tokens []token) bool {
	depth, lowest := nesting(tokens)
	return depth == 0 && lowest == 0
}

// source is one version of a program.
type source struct {
	language
	lines  []string
	tokens []token
	first  []int // for each line, and for the end, the index of the first token from there on
}

// between returns the tokens of the lines from start up to end.
func (s source) between(start, end int) []token { return s.tokens[s.first[start]:s.first[end]] }

// read cuts lines into tokens. It fails if a bracket, string or comment is left open.
func (l language) read(lines []string) (source, bool) {
	s := source{language: l, lines: lines}
	text := "\n" + strings.Join(lines, "")
	line, previous := -1, token{}
	for {
		rest := strings.TrimLeft(text, space)
		if rest == "" {
			break
		}
		size, kind := l.scan(rest, previous)
		if size < 0 {
			return s, false
		}
		gap := text[:len(text)-len(rest)]
		for i, part := range strings.Split(rest[:size], "\n") {
			content := strings.TrimSuffix(part, "\r")
			t := token{gap: gap, text: content, kind: kind, goesOn: i > 0}
			if kind == comment {
				t.text = strings.TrimLeft(content, " \t")
				t.gap += content[:len(content)-len(t.text)]
			} else {
				previous = t
			}
			line += strings.Count(gap, "\n")
			t.line, gap = line, part[len(content):]+"\n"
			s.tokens = append(s.tokens, t)
		}
		text = rest[size:]
	}
	for i, t := range s.tokens {
		for len(s.first) <= t.line {
			s.first = append(s.first, i)
		}
	}
	for len(s.first) <= len(lines) {
		s.first = append(s.first, len(s.tokens))
	}
	ok := pairBrackets(s.tokens)
	for i, t := range s.tokens {
		s.tokens[i].listed = t.parent >= 0 && t.parent+1 < len(s.tokens) && s.tokens[t.parent+1].beginsLine()
	}
	return s, ok
}

// pairBrackets sets each token's parent and partner, which is -1 where tokens do not
// have it, and reports whether all brackets match.
func pairBrackets(tokens []token) bool {
	open, ok := -1, true
	for i := range tokens {
		t := &tokens[i]
		t.parent, t.partner = open, -1
		switch {
		case t.opens():
			open = i
		case t.closes() && open < 0:
			ok = false
		case t.closes():
			ok = ok && slices.Contains([]string{"()", "[]", "{}"}, tokens[open].text+t.text)
			t.partner, tokens[open].partner = open, i
			open = tokens[open].parent
		}
	}
	return ok && open < 0
}

// scan returns the size and the kind of the token that text begins with. The size is
// negative if it has no end.
func (l language) scan(text string, previous token) (int, kind) {
	if strings.HasPrefix(text, l.comment) {
		line, _, _ := strings.Cut(text, "\n")
		return len(strings.TrimRight(line, "\r")), comment
	}
	if l.comment == "//" && strings.HasPrefix(text, "/*") {
		body, _, closed := strings.Cut(text[2:], "*/")
		if !closed {
			return -1, comment
		}
		return len(body) + 4, comment
	}
	for _, quote := range l.long {
		if strings.HasPrefix(text, quote) {
			return l.scanString(text, quote), literal
		}
	}
	// A quote that is not closed on its line is an apostrophe, as in JSX.
	if slices.Contains(l.quotes, text[:1]) {
		if size := l.scanString(text, text[:1]); size > 0 {
			return size, literal
		}
	}
	if text[0] == '\'' {
		if size := len(character().FindString(text)); size > 0 {
			return size, literal
		}
	}
	if l.script && text[0] == '/' && !previous.is("<") && (!previous.endsValue() || previous.is("return")) {
		if size := len(regularExpression().FindString(text)); size > 0 {
			return size, literal
		}
	}
	number := '0' <= text[0] && text[0] <= '9'
	rest := strings.TrimLeftFunc(text, func(r rune) bool { return isWordRune(r) || r == '_' || r == '$' || number && r == '.' })
	if size := len(text) - len(rest); number {
		return size, literal
	} else if size > 0 {
		return size, name
	}
	for _, operator := range operators {
		if strings.HasPrefix(text, operator) {
			return len(operator), symbol
		}
	}
	_, size := utf8.DecodeRuneInString(text)
	return size, symbol
}

var operators = []string{"===", "!==", "...", "==", "!=", "<=", ">=", ":=", "=>", "->", "::", "&&", "||", "??", "?.", "++", "--", "+=", "-=", "*=", "/=", "|=", "&=", "**"}

var (
	character         = basetext.Pattern(`^'(\\.[^'\n]{0,8}|[^'\\\n])'`)
	regularExpression = basetext.Pattern(`^/(\\.|\[(\\.|[^\]\\\n])*\]|[^/\\\[\n])+/`)
)

// scanString returns the size of the string that text begins with, or -1.
func (l language) scanString(text, quote string) int {
	for i := len(quote); i < len(text); i++ {
		switch rest := text[i:]; {
		case rest[0] == '\\' && quote != l.raw:
			i++
		case rest[0] == '\n' && !slices.Contains(l.long, quote):
			return -1
		case strings.HasPrefix(rest, quote):
			return i + len(quote)
		case l.script && quote == "`" && strings.HasPrefix(rest, "${"):
			size := l.scanBraces(rest[1:])
			if size < 0 {
				return -1
			}
			i += size
		}
	}
	return -1
}

// scanBraces returns the size of the code in braces that text begins with, or -1.
func (l language) scanBraces(text string) int {
	var previous token
	for rest, depth := text, 0; rest != ""; rest = strings.TrimLeft(rest, space) {
		size, kind := l.scan(rest, previous)
		if size < 0 {
			break
		}
		previous, rest = token{text: rest[:size], kind: kind}, rest[size:]
		if depth += previous.step(); depth == 0 {
			return len(text) - len(rest)
		}
	}
	return -1
}
