package group

import "github.com/overstory-go/overstory/internal/base/fault"

// The kinds of this package's errors, for errors.Is.
var (
	ErrInvalid     = fault.Sentinel(fault.Invalid)     // a group would have no name or no member
	ErrNotFound    = fault.Sentinel(fault.NotFound)    // there is no such group, or the task is not in it
	ErrDuplicate   = fault.Sentinel(fault.Duplicate)   // the task is in the group already
	ErrUnavailable = fault.Sentinel(fault.Unavailable) // the database cannot be used, or is from a newer release
)
