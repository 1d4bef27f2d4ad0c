package mail

import "github.com/overstory-go/overstory/internal/base/fault"

// The kinds of this package's errors, for errors.Is.
var (
	ErrInvalid     = fault.Sentinel(fault.Invalid)     // a draft, a payload or a filter is wrong
	ErrNotFound    = fault.Sentinel(fault.NotFound)    // there is no such message
	ErrLimit       = fault.Sentinel(fault.Limit)       // a part of the message is too large
	ErrUnavailable = fault.Sentinel(fault.Unavailable) // the database cannot be used, or is from a newer release
)
