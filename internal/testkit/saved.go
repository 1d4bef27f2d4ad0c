package testkit

import (
	"encoding/binary"
	"strings"
	"unicode/utf16"
)

// Editors returns ways in which editors save a text, by name.
func Editors() map[string]func(text string) []byte {
	crlf := strings.NewReplacer("\n", "\r\n").Replace
	wide := func(order binary.ByteOrder, text string) []byte {
		data, _ := binary.Append(nil, order, utf16.Encode([]rune(text))) // numbers always encode
		return data
	}
	return map[string]func(string) []byte{
		"plain":             func(text string) []byte { return []byte(text) },
		"CRLF":              func(text string) []byte { return []byte(crlf(text)) },
		"byte-order mark":   func(text string) []byte { return []byte("\ufeff" + text) },
		"no final newline":  func(text string) []byte { return []byte(strings.TrimRight(text, "\n")) },
		"UTF-16":            func(text string) []byte { return wide(binary.LittleEndian, "\ufeff"+crlf(text)) },
		"UTF-16 big-endian": func(text string) []byte { return wide(binary.BigEndian, "\ufeff"+text) },
	}
}
