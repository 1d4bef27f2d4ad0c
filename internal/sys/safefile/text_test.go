package safefile_test

import (
	"bytes"
	"strings"
	"testing"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/sys/safefile"
	"github.com/overstory-go/overstory/internal/testkit"
)

func TestTextIsReadAndPatchedAsItWasSaved(t *testing.T) {
	check := func(editor, text string, save func(string) []byte) {
		t.Helper()
		decoded, err := safefile.Decode(save(text))
		if err != nil || strings.ReplaceAll(decoded, "\r", "") != text {
			t.Fatalf("%s: decoded %q (%v)", editor, decoded, err)
		}
		got := safefile.Patch(save(text),
			safefile.Edit{Offset: strings.Index(decoded, "?"), ASCII: "x"}, safefile.Edit{Offset: strings.Index(decoded, "!"), ASCII: "yz"})
		if want := save(strings.NewReplacer("?", "x", "!", "yz").Replace(text)); !bytes.Equal(got, want) {
			t.Errorf("%s: patched to %q, want %q", editor, got, want)
		}
	}
	late := strings.Repeat("plain\n", 20_000) + "? ! é"
	for editor, save := range testkit.Editors() {
		for _, text := range []string{"# Café 🚀\n[?] one — [!] two", "?!", "🚀?🚀!🚀", late} {
			check(editor, text, save)
		}
	}
	check("UTF-8", "\ufffd is a character too?!", func(text string) []byte { return []byte(text) })
	windows := strings.NewReplacer("é", "\xe9", "—", "\x97", "€", "\x80")
	for _, text := range []string{"café? — €!", late} {
		check("Windows-1252", text, func(text string) []byte { return []byte(windows.Replace(text)) })
	}
}

func TestWhatCannotBeReadIsRefused(t *testing.T) {
	for data, cause := range map[string]string{
		"a\x00b\x00":                       "UTF-16 without a byte-order mark",
		"\x00a\x00\xe9":                    "UTF-16 without a byte-order mark",
		"\xff\xfe\x00\x00a\x00\x00\x00":    "UTF-32",
		"café\ncaf\xe9 noir":               "line 2",
		"\xef\xbb\xbfa\nb\ncaf\xe9 noir":   "line 3",
		"not in Windows-1252: \x81":        "line 1",
		"\xff\xfea\x00\n\x00\x00\xd8b\x00": "line 2", // half of a pair
		"\xff\xfea\x00b":                   "line 1", // cut short
	} {
		_, err := safefile.Decode([]byte(data))
		if fault.CodeOf(err) != fault.Invalid || !strings.Contains(err.Error(), cause) || !strings.Contains(err.Error(), "as UTF-8") {
			t.Errorf("%q: got %v, want an error about %s", data, err, cause)
		}
	}
}
