package suite

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

// restoreRustTests puts back the tests that stand in a source file: its outermost
// items that are marked #[cfg(test)] or #[test]. Each goes where one is now, since
// the gate may check the file's layout.
func restoreRustTests(target, result []byte) ([]byte, error) {
	isCode := func(item rustItem) bool { return !item.isTest }
	wanted, items := slices.DeleteFunc(rustItems(string(target)), isCode), rustItems(string(result))
	have := slices.DeleteFunc(slices.Clone(items), isCode)
	same := func(a, b rustItem) bool { return strings.TrimSpace(a.text) == strings.TrimSpace(b.text) }
	if len(wanted) == 0 || slices.EqualFunc(wanted, have, same) {
		return nil, nil
	}
	var mixed strings.Builder
	for i, item := range items {
		if i == len(items)-1 { // what follows the last real item
			for _, left := range wanted {
				mixed.WriteString(left.text)
			}
		}
		if !item.isTest {
			mixed.WriteString(item.text)
		} else if len(wanted) > 0 {
			mixed.WriteString(wanted[0].text)
			wanted = wanted[1:]
		}
	}
	return []byte(mixed.String()), nil
}

// rustItem is an outermost item, with the space and the comments before it.
type rustItem struct {
	text   string
	isTest bool
}

var rustGrammar = sync.OnceValue(func() (g struct{ opaque, rawString, testMark *regexp.Regexp }) {
	g.opaque = regexp.MustCompile(`^(?s)(//[^\n]*|"(\\.|[^"\\])*"|'(\\.[^']*|[^'\\])')`)
	g.rawString = regexp.MustCompile(`^r(#*)"`)
	g.testMark = regexp.MustCompile(`^(#!?\[[^\]]*\])*#\[(cfg\((all\()?test\b|(\w+::)*test\b)`)
	return g
})

// rustItems cuts source into pieces that add up to it. The last is never a test.
func rustItems(source string) (items []rustItem) {
	var bare strings.Builder // the item without space, comments and literals
	depth, start := 0, 0
	for i := 0; i < len(source); {
		if size := opaqueSize(source[i:]); size > 0 {
			i += size
			continue
		}
		char := source[i]
		i++
		switch char {
		case ' ', '\t', '\r', '\n':
			continue
		case '{', '(', '[':
			depth++
		case '}', ')', ']':
			depth--
		}
		bare.WriteByte(char)
		if depth == 0 && (char == ';' || char == '}' && !strings.HasPrefix(source[i:], ";")) {
			items, start = append(items, rustItem{source[start:i], rustGrammar().testMark.MatchString(bare.String())}), i
			bare.Reset()
		}
	}
	return append(items, rustItem{text: source[start:]})
}

// opaqueSize returns the length of the comment or the literal that source begins
// with, or 0.
func opaqueSize(source string) int {
	switch {
	case strings.HasPrefix(source, "/*"):
		return blockCommentSize(source)
	case strings.HasPrefix(source, `r"`), strings.HasPrefix(source, "r#"):
		open := rustGrammar().rawString.FindStringSubmatch(source)
		if open == nil {
			return 0
		}
		_, rest, _ := strings.Cut(source[len(open[0]):], `"`+open[1])
		return len(source) - len(rest)
	case strings.IndexByte(`/"'`, source[0]) >= 0:
		return len(rustGrammar().opaque.FindString(source))
	}
	return 0
}

func blockCommentSize(source string) int {
	for i, depth := 0, 0; i < len(source); i++ {
		if strings.HasPrefix(source[i:], "/*") {
			i, depth = i+1, depth+1
		} else if strings.HasPrefix(source[i:], "*/") {
			i, depth = i+1, depth-1
		}
		if depth == 0 {
			return i + 1
		}
	}
	return len(source)
}
