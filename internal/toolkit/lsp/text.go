package lsp

import (
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

// offset returns the byte at a position, whose characters are UTF-16 units.
func offset(text string, at position) (i int) {
	for range at.Line {
		next := strings.IndexByte(text[i:], '\n')
		if next < 0 {
			return len(text)
		}
		i += next + 1
	}
	for units := 0; units < at.Character && i < len(text) && text[i] != '\n'; {
		r, size := utf8.DecodeRuneInString(text[i:])
		i, units = i+size, units+utf16.RuneLen(r)
	}
	return i
}

func isOfName(r rune) bool {
	return r == '_' || r == '$' || unicode.In(r, unicode.L, unicode.N, unicode.M)
}

// nameAt returns the name that has the byte i, or that ends just before it.
func nameAt(text string, i int) string {
	if strings.HasPrefix(text[i:], "#") { // of a private member in JavaScript
		i++
	}
	return text[len(strings.TrimRightFunc(text[:i], isOfName)) : len(text)-len(strings.TrimLeftFunc(text[i:], isOfName))]
}

// occurrences returns each byte at which name stands as a whole name.
func occurrences(text, name string) (starts []int) {
	for at := 0; name != ""; at += len(name) {
		next := strings.Index(text[at:], name)
		if next < 0 {
			break
		}
		if at += next; nameAt(text, at) == name {
			starts = append(starts, at)
		}
	}
	return starts
}
