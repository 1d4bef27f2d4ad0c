package plan

import (
	"context"
	"fmt"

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
		marked, err := Marked(data, Checklist, choose(ParseAs(data, Checklist)))
		if err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		return marked, nil
	})
}
