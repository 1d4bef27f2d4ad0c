package sling

import (
	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/exec/runtime"
)

// The kinds of this package's errors, for errors.Is. Clear also returns
// worktree.ErrHasWork.
var (
	ErrOwned        = fault.Sentinel(CodeOwned)             // another agent has that file or that task
	ErrHierarchy    = fault.Sentinel(CodeHierarchy)         // that parent cannot have that child
	ErrRunSpent     = fault.Sentinel(CodeRunSpent)          // the run has started all the agents that it may
	ErrDiedAtLaunch = fault.Sentinel(CodeDiedAtLaunch)      // the agent CLI exited before its first turn
	ErrUntrusted    = fault.Sentinel(runtime.CodeUntrusted) // the agent CLI would ask whether to trust the repository
	ErrNotReady     = fault.Sentinel(board.CodeNotReady)    // something holds the task back
	ErrRunOwned     = fault.Sentinel(board.CodeRunOwned)    // the task belongs to a run, which starts it
	ErrReadOnly     = fault.Sentinel(board.CodeReadOnly)    // the task was imported from another project
	ErrInvalid      = fault.Sentinel(fault.Invalid)         // an option, the request or the configuration is wrong
	ErrNotFound     = fault.Sentinel(fault.NotFound)        // there is no such agent, task, spec or branch
	ErrDuplicate    = fault.Sentinel(fault.Duplicate)       // the name is taken
	ErrForbidden    = fault.Sentinel(fault.Forbidden)       // the caller may not do this
	ErrLimit        = fault.Sentinel(fault.Limit)           // no slot is free, or something is too large
	ErrUnavailable  = fault.Sentinel(fault.Unavailable)     // the project is not set up, or a program or the database is missing or in the way
	ErrFailed       = fault.Sentinel(fault.Failed)          // the set-up command failed, or the pane did not start
)
