package text_test

import (
	"testing"

	"github.com/overstory-go/overstory/internal/base/text"
)

func TestClippingSaysWhatIsLeftOut(t *testing.T) {
	for whole, want := range map[string]string{
		"tea":        "tea",
		"café crème": "caf… [9 more bytes are left out. Ask.]",
	} {
		if got := text.ClipTo(whole, 4, "Ask."); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
