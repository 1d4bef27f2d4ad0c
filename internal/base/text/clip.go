package text

import (
	"fmt"
	"strings"
)

// ClipLimit is what Clip keeps, in bytes. A card's comment can hold it.
const ClipLimit = 16 << 10

// Clip shortens text to ClipLimit, and says so at its end.
func Clip(text string) string { return ClipTo(text, ClipLimit, "") }

// ClipTo keeps the first limit bytes of a longer text. It adds how many more
// there are, and rest, a sentence on how to read them.
func ClipTo(text string, limit int, rest string) string {
	if len(text) <= limit {
		return strings.ToValidUTF8(text, "")
	}
	kept := strings.ToValidUTF8(text[:limit], "")
	return kept + "… [" + strings.TrimSpace(fmt.Sprintf("%d more bytes are left out. %s", len(text)-len(kept), rest)) + "]"
}
