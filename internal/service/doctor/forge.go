package doctor

import (
	"context"

	"github.com/overstory-go/overstory/internal/exec/pane"
	"github.com/overstory-go/overstory/internal/sys/forge"
)

// forge makes the check that comes before any work by pull request. A project that lands
// in another way is not checked unless that is asked for, and an agent has no token.
func (d *doctor) forge(ctx context.Context) error {
	if d.category == "" && (d.Config.PullWay("") == "" || d.env.Get(pane.EnvAgent) != "") {
		return nil
	}
	f, base, err := d.Forge(ctx)
	var warnings []string
	if err == nil {
		warnings, err = forge.Preflight(ctx, f, base)
	}
	if err != nil {
		d.fault(Fail, err).Name = "access"
		return nil
	}
	d.note(Pass, "the token may open pull requests into %s", base).Name = "access"
	for _, warning := range warnings {
		d.note(Warn, "%s", warning)
	}
	if len(warnings) == 0 {
		d.note(Pass, "%s takes only pull requests that were tested with its tip", base)
	}
	return nil
}
