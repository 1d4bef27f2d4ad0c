package agents

import "github.com/overstory-go/overstory/internal/base/fault"

// The kinds of this package's errors, for errors.Is.
var (
	ErrInvalid     = fault.Sentinel(fault.Invalid)     // a name, a role or a checkpoint is wrong, or there is no such role
	ErrNotFound    = fault.Sentinel(fault.NotFound)    // there is no such agent
	ErrDuplicate   = fault.Sentinel(fault.Duplicate)   // an agent of that name is running
	ErrUnavailable = fault.Sentinel(fault.Unavailable) // the database cannot be used, or is from a newer release
)
