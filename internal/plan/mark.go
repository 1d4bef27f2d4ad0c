package plan

import (
	"context"
	"strings"

	"github.com/overstory-go/overstory/internal/safefile"
)

// Mark ticks the tasks whose key is true in done, and unticks those whose key
// is false. It skips keys that the plan no longer has, and a [~] stays unless
// it is ticked. Only what is between the brackets changes.
func Mark(ctx context.Context, path string, done map[string]bool) error {
	// Update would read a file of any size, and make a folder for a missing one.
	if _, err := Read(path); err != nil {
		return err
	}
	return safefile.Update(ctx, path, 0o644, func(data []byte) ([]byte, error) {
		lines, _ := scan(safefile.Decode(data))
		var edits []safefile.Edit
		for _, task := range Parse(data).Tasks {
			if tick, named := done[task.Key]; named && tick != (task.Mark == Done) {
				edits = append(edits, lines[task.Line-1].setBox(tick))
			}
		}
		return safefile.Patch(data, edits...), nil
	})
}

// setBox replaces the box's mark or else its first blank. An empty box grows.
func (l line) setBox(tick bool) safefile.Edit {
	inside := l.text[l.row.box[0]:l.row.box[1]]
	start := l.offset + l.row.box[0] + max(strings.IndexAny(inside, "xX~"), 0)
	edit := safefile.Edit{Start: start, End: start + min(len(inside), 1), ASCII: " "}
	if tick {
		edit.ASCII = "x"
	}
	return edit
}
