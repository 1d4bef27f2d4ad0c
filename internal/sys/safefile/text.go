package safefile

import (
	"bytes"
	"encoding/binary"
	"io"
	"os"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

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

// Decode returns the text in data, however an editor saved it: as UTF-8 or
// UTF-16, with or without a byte-order mark, or as Windows-1252. Line ends
// stay as they are.
func Decode(data []byte) string {
	enc := detect(data)
	return enc.decode(data[enc.mark:])
}

// Edit replaces the text between two byte offsets of what Decode returned.
type Edit struct {
	Start, End int
	ASCII      string
}

// Patch makes the edits, which must be in order, in data's own encoding. Every
// other byte stays as it is, valid or not.
func Patch(data []byte, edits ...Edit) []byte {
	enc := detect(data)
	text := enc.decode(data[enc.mark:])
	patched := bytes.Clone(data[:enc.mark])
	rest, done := data[enc.mark:], 0
	for _, edit := range edits {
		kept := enc.size(text[done:edit.Start])
		patched = enc.appendASCII(append(patched, rest[:kept]...), edit.ASCII)
		rest, done = rest[kept+enc.size(text[edit.Start:edit.End]):], edit.End
	}
	return append(patched, rest...)
}

type byteOrder interface {
	binary.ByteOrder
	binary.AppendByteOrder
}

// encoding is UTF-8 unless a field says otherwise.
type encoding struct {
	mark    int       // the length of the byte-order mark
	utf16   byteOrder // not nil for UTF-16
	windows bool
}

func detect(data []byte) encoding {
	switch {
	case bytes.HasPrefix(data, []byte("\xef\xbb\xbf")):
		return encoding{mark: 3}
	case bytes.HasPrefix(data, []byte("\xff\xfe")):
		return encoding{mark: 2, utf16: binary.LittleEndian}
	case bytes.HasPrefix(data, []byte("\xfe\xff")):
		return encoding{mark: 2, utf16: binary.BigEndian}
	// Without a mark, UTF-16 shows in the zero halves of its first characters.
	case len(data) >= 4 && data[0] != 0 && data[1] == 0 && data[3] == 0:
		return encoding{utf16: binary.LittleEndian}
	case len(data) >= 4 && data[0] == 0 && data[1] != 0 && data[2] == 0:
		return encoding{utf16: binary.BigEndian}
	}
	// One stray byte among real UTF-8 does not make a file Windows-1252.
	multibyte := func(r rune) bool { return r >= utf8.RuneSelf && r != utf8.RuneError }
	return encoding{windows: !utf8.Valid(data) && !bytes.ContainsFunc(data, multibyte)}
}

// windowsExtras are the characters 0x80 to 0x9f, where Windows-1252 differs
// from Unicode.
const windowsExtras = "€\u0081‚ƒ„…†‡ˆ‰Š‹Œ\u008dŽ\u008f\u0090‘’“”•–—˜™š›œ\u009džŸ"

func (e encoding) decode(data []byte) string {
	switch {
	case e.utf16 != nil:
		units := make([]uint16, len(data)/2)
		for i := range units {
			units[i] = e.utf16.Uint16(data[2*i:])
		}
		return string(utf16.Decode(units))
	case e.windows:
		var text strings.Builder
		extras := []rune(windowsExtras)
		for _, b := range data {
			if b >= 0x80 && b < 0xa0 {
				text.WriteRune(extras[b-0x80])
			} else {
				text.WriteRune(rune(b))
			}
		}
		return text.String()
	}
	return string(data)
}

// size returns how many bytes text was decoded from.
func (e encoding) size(text string) int {
	switch {
	case e.utf16 != nil:
		return 2 * len(utf16.Encode([]rune(text)))
	case e.windows:
		return utf8.RuneCountInString(text)
	}
	return len(text)
}

func (e encoding) appendASCII(data []byte, text string) []byte {
	if e.utf16 == nil {
		return append(data, text...)
	}
	for _, r := range text {
		data = e.utf16.AppendUint16(data, uint16(r))
	}
	return data
}
