package safefile_test

import (
	"bytes"
	"strings"
	"testing"

	"github.com/overstory-go/overstory/internal/sys/safefile"
	"github.com/overstory-go/overstory/internal/testkit"
)

func TestTextIsReadAndPatchedAsItWasSaved(t *testing.T) {
	const text = "# Café 🚀\n[ ] one — [ ] two"
	for editor, save := range testkit.Editors() {
		decoded := safefile.Decode(save(text))
		if strings.ReplaceAll(decoded, "\r", "") != text {
			t.Errorf("%s: decoded %q", editor, decoded)
		}
		first, second := strings.Index(decoded, "[")+1, strings.LastIndex(decoded, "[")+1
		got := safefile.Patch(save(text), safefile.Edit{Start: first, End: first + 1, ASCII: "x"}, safefile.Edit{Start: second, End: second, ASCII: "~~"})
		if want := save("# Café 🚀\n[x] one — [~~ ] two"); !bytes.Equal(got, want) {
			t.Errorf("%s: patched to %q, want %q", editor, got, want)
		}
	}
}

func TestInvalidBytesSurviveAPatch(t *testing.T) {
	for data, text := range map[string]string{
		"caf\xe9 \x97 \x80 ?":            "café — € ?",
		"café \xff ?":                    "café \xff ?",
		"\xff\xfe\x00\xd8 \x00?\x00\x07": "\ufffd ?",
	} {
		if got := safefile.Decode([]byte(data)); got != text {
			t.Errorf("%q decodes to %q, want %q", data, got, text)
		}
		got := safefile.Patch([]byte(data), safefile.Edit{Start: len(text) - 1, End: len(text), ASCII: "!"})
		if want := strings.Replace(data, "?", "!", 1); string(got) != want {
			t.Errorf("patched to %q, want %q", got, want)
		}
	}
}
