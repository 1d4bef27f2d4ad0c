package plan

import (
	"strings"

	"github.com/overstory-go/overstory/internal/sys/safefile"
)

// Marked returns a plan's bytes with the tasks ticked whose key is true in done,
// and those unticked whose key is false. A blocked task stays so unless it is
// ticked. No other byte changes.
func Marked(data []byte, _ Form, done map[string]bool) ([]byte, error) {
	text, err := safefile.Decode(data)
	if err != nil {
		return nil, err
	}
	lines, unclosed := scan(text)
	var edits []safefile.Edit
	for _, task := range parse(lines, unclosed).Tasks {
		if tick, named := done[task.Key]; named && tick != (task.Mark == Done) {
			edits = append(edits, lines[task.Line-1].setBox(tick))
		}
	}
	return safefile.Patch(data, edits...), nil
}

// setBox replaces the box's mark or else its first blank. An empty box grows.
func (l line) setBox(tick bool) safefile.Edit {
	inside := l.text[l.row.box[0]:l.row.box[1]]
	edit := safefile.Edit{Offset: l.offset + l.row.box[0] + max(strings.IndexAny(inside, "xX~"), 0), ASCII: " "}
	if tick {
		edit.ASCII = "x"
	}
	if inside == "" {
		edit.ASCII += "]" // which is the character that it replaces
	}
	return edit
}
