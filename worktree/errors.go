package worktree

import "github.com/overstory-go/overstory/internal/base/fault"

// The kinds of this package's errors, for errors.Is.
var (
	ErrHasWork     = fault.Sentinel(CodeHasWork)       // removing it would drop work
	ErrInvalid     = fault.Sentinel(fault.Invalid)     // a name, a branch, a path or the worktree's state is wrong
	ErrNotFound    = fault.Sentinel(fault.NotFound)    // there is no such worktree, branch or commit
	ErrDuplicate   = fault.Sentinel(fault.Duplicate)   // the folder or the branch exists already
	ErrFailed      = fault.Sentinel(fault.Failed)      // the set-up command failed
	ErrUnavailable = fault.Sentinel(fault.Unavailable) // the folder is in no repository
)
