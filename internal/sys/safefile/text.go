package safefile

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/overstory-go/overstory/internal/base/fault"
)

// ReadLimited returns the bytes of the file at path, or refuses one that holds
// more than limit of them without reading the rest.
func ReadLimited(path string, limit int) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }() // it was only read
	data, err := io.ReadAll(io.LimitReader(file, int64(limit)+1))
	if len(data) > limit {
		return nil, fault.New(fault.Limit, "%s is larger than the limit of %d KiB", path, limit>>10).
			Hint("check that it is the right file, or make it smaller").About(path)
	}
	return data, err
}

// ReadText is ReadLimited and then Decode. Its errors name the file.
func ReadText(path string, limit int) (string, error) {
	data, err := ReadLimited(path, limit)
	if err != nil {
		return "", err
	}
	text, err := Decode(data)
	if err != nil {
		return text, fmt.Errorf("%s: %w", path, err)
	}
	return text, nil
}

// Decode returns the text in data, which is in the encoding that its byte-order
// mark names or, without one, in UTF-8 or Windows-1252. Line ends stay as they
// are. Anything else is an error, which comes with as much as could be read.
func Decode(data []byte) (string, error) {
	decoded, _, err := transform.Bytes(newDecoder(data), data)
	text := string(decoded)
	if strings.Contains(text, "\x00") {
		return text, fault.New(fault.Invalid, "it has zero bytes, so it is UTF-16 without a byte-order mark, UTF-32 or not text").
			Hint("save it as UTF-8")
	}
	// A decoder writes U+FFFD for what it cannot read. UTF-8 may hold one by right.
	if at := strings.IndexRune(text, utf8.RuneError); at >= 0 && !utf8.Valid(data) {
		return text, fault.New(fault.Invalid, "line %d has a character that is damaged, or in another encoding than the rest", 1+strings.Count(text[:at], "\n")).
			Hint("type it again, and save the file as UTF-8")
	}
	return text, err
}

// newDecoder takes data without a mark for Windows-1252 only if nothing in it,
// ASCII aside, is UTF-8. So a stray byte is reported, and garbles no other letter.
func newDecoder(data []byte) transform.Transformer {
	if valid := bytes.ToValidUTF8(data, nil); utf8.RuneCount(valid) < len(valid) {
		return unicode.BOMOverride(unicode.UTF8.NewDecoder())
	}
	return unicode.BOMOverride(charmap.Windows1252.NewDecoder())
}

// Edit replaces one ASCII character of what Decode returned.
type Edit struct {
	Offset int // in bytes
	ASCII  string
}

// Patch makes the edits, which must be in order, in data's own encoding. Every
// other byte stays as it is.
func Patch(data []byte, edits ...Edit) (patched []byte) {
	decoder := newDecoder(data)
	// next takes from data the bytes that decode to the next size bytes of text.
	next := func(size int) (saved, text []byte) {
		text = make([]byte, size)
		_, used, _ := decoder.Transform(text, data, true) // it stops when text is full
		saved, data = data[:used], data[used:]
		return saved, text
	}
	done := 0
	for _, edit := range edits {
		kept, _ := next(edit.Offset - done)
		patched = append(patched, kept...)
		// In each encoding, two ASCII characters differ only in the byte of their code.
		saved, old := next(1)
		for _, char := range []byte(edit.ASCII) {
			patched = append(patched, bytes.Replace(saved, old, []byte{char}, 1)...)
		}
		done = edit.Offset + 1
	}
	return append(patched, data...)
}
