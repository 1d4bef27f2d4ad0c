package merge

import "github.com/overstory-go/overstory/internal/base/fault"

// The kinds of this package's errors, for errors.Is. What becomes of an entry
// in Land is no error, but its Result's Outcome.
var (
	ErrNoCommits   = fault.Sentinel(CodeNoCommits)     // the branch has nothing to land
	ErrOutOfScope  = fault.Sentinel(CodeOutOfScope)    // it changes files that it may not
	ErrUndoes      = fault.Sentinel(CodeUndoes)        // it takes back what reached the target after it started
	ErrUnfit       = fault.Sentinel(CodeUnfit)         // it has conflict markers, a huge file, or what only this machine has
	ErrConflict    = fault.Sentinel(CodeConflict)      // two changes could not be combined
	ErrGateFailed  = fault.Sentinel(CodeGateFailed)    // the result did not pass the gate
	ErrBlocked     = fault.Sentinel(CodeBlocked)       // something in a person's checkout is in the way
	ErrInvalid     = fault.Sentinel(fault.Invalid)     // an entry or an option is wrong
	ErrNotFound    = fault.Sentinel(fault.NotFound)    // there is no such branch or commit
	ErrUnavailable = fault.Sentinel(fault.Unavailable) // the repository or the database cannot be used, or the entry is landing
)
