package guard

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

const (
	// maxText bounds a value, which a script could double with every line.
	maxText = 256 << 10
	// bytesPerStep makes long values count towards maxSteps.
	bytesPerStep = 1 << 10
	// maxBraces is how much of a range such as {1..9999} is followed.
	maxBraces = 256
	// itemSeparator lies between the items of an array or of "$@".
	itemSeparator = "\x00"
)

func bounded(text string) string {
	if len(text) > maxText {
		return unknown
	}
	return text
}

// fields expands words into arguments, but leaves globs as they are.
func (s *shell) fields(words ...*syntax.Word) (fields []string) {
	for _, word := range words {
		if word == nil {
			continue
		}
		braces := countBraces(word)
		s.steps += braces * braces // they cost that much to pair up
		if !s.step() {
			break
		}
		braced := &syntax.Word{Parts: slices.Clone(word.Parts)}
		syntax.SplitBraces(braced)
		count := 0
		for word, err := range expand.BracesSeq(nil, braced) {
			count++
			if err != nil || count > maxBraces || !s.step() {
				break
			}
			fields = append(fields, s.split(word)...)
		}
	}
	return fields
}

func countBraces(word *syntax.Word) (count int) {
	for _, part := range word.Parts {
		if literal, ok := part.(*syntax.Lit); ok {
			count += strings.Count(literal.Value, "{")
		}
	}
	return count
}

// split expands one word, which breaks where an unquoted value has a space.
func (s *shell) split(word *syntax.Word) []string {
	text, quoted := s.expand(word, func(value string) string {
		return strings.NewReplacer(" ", itemSeparator, "\t", itemSeparator, "\n", itemSeparator).Replace(value)
	})
	fields := strings.FieldsFunc(text, func(r rune) bool { return r == 0 })
	if len(fields) == 0 && quoted {
		return []string{""}
	}
	s.steps += len(fields)
	return fields
}

// text expands a word that is not split, as on the right of an assignment.
func (s *shell) text(word *syntax.Word) string {
	if word == nil {
		return ""
	}
	text, _ := s.expand(word, func(value string) string { return value })
	return strings.ReplaceAll(text, itemSeparator, " ")
}

func (s *shell) expand(word *syntax.Word, unquoted func(value string) string) (text string, quoted bool) {
	for i, part := range word.Parts {
		var piece string
		switch part := part.(type) {
		case *syntax.Lit:
			piece = unescape(part.Value, "")
			if i == 0 && strings.HasPrefix(part.Value, "~") {
				piece = s.expandTilde(piece)
			}
		case *syntax.SglQuoted:
			piece, _ = expand.Literal(nil, &syntax.Word{Parts: []syntax.WordPart{part}}) // quotes cannot fail
			quoted = true
		case *syntax.DblQuoted:
			piece, quoted = s.quotedText(part.Parts), true
		default:
			piece = unquoted(s.expansion(part))
		}
		text = bounded(text + piece)
		s.steps += len(text) / bytesPerStep
	}
	return text, quoted
}

func (s *shell) quotedText(parts []syntax.WordPart) string {
	var text strings.Builder
	for _, part := range parts {
		if literal, ok := part.(*syntax.Lit); ok {
			text.WriteString(unescape(literal.Value, "$`\"\\"))
			continue
		}
		value := s.expansion(part) // even if the text is full, since it may run a command
		if text.Len() <= maxText {
			text.WriteString(value)
		}
	}
	return bounded(text.String())
}

func (s *shell) hereDocument(r *syntax.Redirect) string {
	switch delimiter := r.Word.Lit(); {
	case r.Hdoc == nil:
		return ""
	case delimiter == "" || strings.Contains(delimiter, `\`):
		return r.Hdoc.Lit()
	}
	return s.quotedText(r.Hdoc.Parts)
}

// unescape drops the backslash before each of special, or before anything.
func unescape(text, special string) string {
	var out strings.Builder
	for i := 0; i < len(text); i++ {
		if text[i] == '\\' && i+1 < len(text) && (special == "" || strings.IndexByte(special, text[i+1]) >= 0) {
			i++
		}
		out.WriteByte(text[i])
	}
	return out.String()
}

func (s *shell) expandTilde(word string) string {
	first, _, _ := strings.Cut(word, "/")
	switch rest := word[len(first):]; {
	case first == "~":
		return s.variable("HOME") + rest
	case first == "~+":
		return s.dir + rest
	case strings.HasPrefix(first, "~"):
		return unknown + rest
	}
	return word
}

// expansion returns what a substitution or a variable gives.
func (s *shell) expansion(part syntax.WordPart) string {
	switch part := part.(type) {
	case *syntax.CmdSubst:
		return strings.TrimRight(s.fork().list(part.Stmts, ""), "\n")
	case *syntax.ProcSubst:
		s.fork().list(part.Stmts, unknown)
		return "/dev/fd/63"
	case *syntax.ParamExp:
		return s.parameter(part)
	case *syntax.ArithmExp:
		s.substitutions(part)
		return "1"
	}
	return unknown
}

func (s *shell) parameter(p *syntax.ParamExp) string {
	if p.Param == nil || p.Excl || p.Slice != nil || p.Length || p.Index != nil && !isEveryItem(p.Index) {
		s.substitutions(p)
		return unknown
	}
	value := s.variable(p.Param.Value)
	switch {
	case p.Repl != nil:
		from, to := s.text(p.Repl.Orig), s.text(p.Repl.With)
		if from == "" || strings.ContainsAny(from, "*?[#%"+unknown) || len(value)*len(to) > maxText {
			return unknown
		}
		if p.Repl.All {
			return strings.ReplaceAll(value, from, to)
		}
		return strings.Replace(value, from, to, 1)
	case p.Exp != nil:
		return applyOperator(value, p.Exp.Op, s.text(p.Exp.Word))
	}
	return value
}

func isEveryItem(index syntax.ArithmExpr) bool {
	word, ok := index.(*syntax.Word)
	return ok && (word.Lit() == "@" || word.Lit() == "*")
}

// applyOperator carries out ${NAME<op>operand}. A variable that is not known is taken
// to have its default.
func applyOperator(value string, op syntax.ParExpOperator, operand string) string {
	switch op {
	case syntax.DefaultUnset, syntax.DefaultUnsetOrNull, syntax.AssignUnset, syntax.AssignUnsetOrNull:
		if value == "" || value == unknown && operand != "" {
			return operand
		}
		return value
	case syntax.ErrorUnset, syntax.ErrorUnsetOrNull:
		return value
	case syntax.RemSmallSuffix, syntax.RemLargeSuffix, syntax.RemSmallPrefix, syntax.RemLargePrefix:
		if len(value)+len(operand) > 1024 || strings.Contains(operand, unknown) {
			return unknown
		}
		trim := &syntax.ParamExp{Param: &syntax.Lit{Value: "v"}, Exp: &syntax.Expansion{
			Op: op, Word: &syntax.Word{Parts: []syntax.WordPart{&syntax.Lit{Value: operand}}},
		}}
		if text, err := expand.Literal(&expand.Config{Env: expand.ListEnviron("v=" + value)}, &syntax.Word{Parts: []syntax.WordPart{trim}}); err == nil {
			return text
		}
	}
	return unknown
}
