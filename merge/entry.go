package merge

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
)

// Status says where an entry stands.
type Status string

// An entry is open while it is pending or merging.
const (
	StatusPending  Status = "pending"
	StatusMerging  Status = "merging" // with a resolver, in review, or about to be on the target
	StatusMerged   Status = "merged"
	StatusConflict Status = "conflict"
	StatusFailed   Status = "failed"
)

// Tier is a way of combining a branch with its target.
type Tier string

// The tiers, in the order in which they are tried.
const (
	TierClean     Tier = "clean-merge"  // git's own merge
	TierAuto      Tier = "auto-resolve" // a resolution by rule that keeps both sides
	TierAI        Tier = "ai-resolve"   // Resolver.Resolve
	TierReimagine Tier = "reimagine"    // Resolver.Redo
)

// Entry is a branch that is to land.
type Entry struct {
	ID     int64  `json:"id"`
	Branch string `json:"branchName"`
	// Head is the commit that lands, even if the branch has moved on. If it is
	// empty, it is taken from the branch.
	Head string `json:"head"`
	// Target is a local branch, or a remote's such as remotes/origin/main, which is fetched
	// and pushed to.
	Target string `json:"target"`
	// Start is the commit of the target that the work began on. With it, only what was
	// done since lands, and not what the target has dropped or another branch has.
	Start string `json:"start,omitempty"`

	Task        string `json:"taskId"`
	Agent       string `json:"agentName"`
	Title       string `json:"title,omitempty"` // what the commit's subject is made of
	Description string `json:"description,omitempty"`
	Request     string `json:"request,omitempty"` // the caller's own reference
	Auto        bool   `json:"auto"`              // for the caller: nobody need ask for this landing
	Via         string `json:"via,omitempty"`     // for the caller: it is to reach Target by a pull request

	// Scripted says that a command made the change. What it writes when it is run
	// again is what it would have written had it come last, whatever that replaces.
	Scripted bool `json:"scripted,omitempty"`
	// Script is that command. What it names counts as named by the task.
	Script string `json:"script,omitempty"`

	Files     []string `json:"filesModified"`
	Scope     []string `json:"scope,omitzero"`      // files, folders and globs that it may change; nil is anything
	Forbidden []string `json:"forbidden,omitempty"` // that it may not change
	Denied    []string `json:"denied,omitempty"`    // the same, even if they are among Options.SharedFiles
	Omit      []string `json:"omit,omitempty"`      // whose changes are left out

	Gate   []string `json:"gate,omitempty"`   // shell commands that the new tip must pass
	Accept string   `json:"accept,omitempty"` // one that this entry's own commit must pass

	// The queue sets the rest.
	Status     Status    `json:"status"`
	Base       string    `json:"base,omitempty"` // the commit that its own change is made on
	Tier       Tier      `json:"resolvedTier,omitempty"`
	Commit     string    `json:"commit,omitempty"`  // its commit on the target
	Dropped    bool      `json:"dropped,omitempty"` // it landed, and Trace has found its work gone since
	Conflicts  []string  `json:"conflictFiles,omitempty"`
	Problem    string    `json:"problem,omitempty"`   // why it failed, or what it waits for
	FailsWith  string    `json:"failsWith,omitempty"` // the landed task, or branch, without which it passes the gate
	Log        string    `json:"log,omitempty"`       // the file with the gate's output
	RedTarget  bool      `json:"redTarget,omitempty"` // what it waits for is a target that passes the gate
	EnqueuedAt time.Time `json:"enqueuedAt"`
	SettledAt  time.Time `json:"settledAt,omitzero"`
	// NeedsRepair says that what it waits for is a person to mend the repository's hooks
	// or signing, or whatever refuses a push. Until then, trying again would only make another commit.
	NeedsRepair bool `json:"needsRepair,omitempty"`

	work work
}

// work is what the queue knows of an entry and keeps to itself.
type work struct {
	Revision int      // counts the times it was queued, so that work on an earlier one is discarded
	Scratch  string   // the worktree in which a resolver or a review has it
	Resolved string   // a resolver's commit, which is merged in place of Head
	Rounds   int      // how often it went to a resolver
	Warnings []string // for its result
	Change   string   `json:",omitempty"` // the commit that it landed as, once Commit has more or less than that
	LastOn   string   `json:",omitempty"` // the last tip that had its work, once it is Dropped
}

// Outcome is what became of an entry.
type Outcome string

// Every outcome but Blocked is final.
const (
	Landed     Outcome = "landed"
	Unchanged  Outcome = "unchanged" // the target already has all of it
	Conflicted Outcome = "conflicted"
	GateFailed Outcome = "gate_failed" // or its accept command, or a commit hook
	Refused    Outcome = "refused"
	Blocked    Outcome = "blocked" // through no fault of its own; it stays pending
)

func (o Outcome) status() Status {
	switch o {
	case Landed, Unchanged:
		return StatusMerged
	case Conflicted:
		return StatusConflict
	case Blocked:
		return StatusPending
	}
	return StatusFailed
}

// Result is an entry and its outcome. An entry is settled once and its ID is
// never used again, so the ID can key a message about it.
type Result struct {
	Entry    `json:"entry"`
	Outcome  Outcome  `json:"outcome"`
	Output   string   `json:"output,omitempty"` // as in GateResult
	Warnings []string `json:"warnings,omitempty"`

	// With RedTarget: the tip that was red, and how the entry fared on it.
	tip string
	own GateResult
}

// ends returns the result of e with an outcome and its reason.
func (e Entry) ends(outcome Outcome, problem string) Result {
	e.Status, e.Problem, e.RedTarget, e.NeedsRepair = outcome.status(), problem, false, false
	return Result{Entry: e, Outcome: outcome, Warnings: e.work.Warnings}
}

// fails is ends for a command that failed.
func (e Entry) fails(outcome Outcome, problem string, gate GateResult) Result {
	e.Log = gate.Log
	result := e.ends(outcome, problem)
	result.Output = gate.Output
	return result
}

func (e *Entry) warn(format string, args ...any) {
	e.work.Warnings = append(slices.Clip(e.work.Warnings), fmt.Sprintf(format, args...))
}

// name returns what a person knows the entry by.
func (e Entry) name() string { return cmp.Or(e.Task, e.Branch) }

// subject returns the entry's title, on one line.
func (e Entry) subject() string { return cmp.Or(oneLine(e.Title), "Merge "+e.Branch) }

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

// namesShown keeps a list in a message from growing past a line or two.
const namesShown = 10
