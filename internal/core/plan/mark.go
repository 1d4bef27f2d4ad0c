package plan

import (
	"context"
	"fmt"
	"strings"

	"github.com/overstory-go/overstory/internal/sys/safefile"
)

// Mark ticks the tasks whose key is true in what choose makes of the plan as
// it is now, and unticks those whose key is false. A [~] stays unless it is
// ticked. Only what is between the brackets changes.
func Mark(ctx context.Context, path string, choose func(Plan) (done map[string]bool)) error {
	// Update would read a file of any size, and make a folder for a missing one.
	if _, err := safefile.ReadLimited(path, MaxSize); err != nil {
		return err
	}
	return safefile.Update(ctx, path, 0o644, func(data []byte) ([]byte, error) {
		text, err := safefile.Decode(data)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		lines, unclosed := scan(text)
		current := parse(lines, unclosed)
		done := choose(current)
		var edits []safefile.Edit
		for _, task := range current.Tasks {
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
	edit := safefile.Edit{Offset: l.offset + l.row.box[0] + max(strings.IndexAny(inside, "xX~"), 0), ASCII: " "}
	if tick {
		edit.ASCII = "x"
	}
	if inside == "" {
		edit.ASCII += "]" // which is the character that it replaces
	}
	return edit
}
