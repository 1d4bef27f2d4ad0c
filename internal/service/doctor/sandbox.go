package doctor

import (
	"context"

	"github.com/overstory-go/overstory/internal/exec/sandbox"
)

// sandbox tries the sandbox. That it would not work is a fault only where it is wanted.
func (d *doctor) sandbox(ctx context.Context) error {
	on := sandbox.On(d.Layout)
	if !on && d.category == "" {
		return nil
	}
	switch err := d.Sandbox.Check(ctx, d.env); {
	case err != nil:
		d.fault(Fail, err)
	case !on:
		d.note(Pass, "the sandbox would work; turn it on with --sandbox, or with sandbox.enabled")
	case d.Sandbox.Wrapped():
		d.note(Pass, "the sandbox is on, and %s runs a command and refuses a write", d.Sandbox.Settings.Command[0])
	default:
		d.note(Pass, "the sandbox is on, and works")
	}
	return nil
}
