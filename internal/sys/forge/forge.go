// Package forge says what overstory needs of GitHub, Gitea and Forgejo, and holds the
// rules that their clients share. Package connect finds a remote's forge.
package forge

import (
	"context"
	"time"
)

// Forge is one repository on a forge. It is safe for concurrent use.
//
// A write that fails with Down may have happened, so every write is safe to repeat.
type Forge interface {
	// Repository says what the token may do there.
	Repository(ctx context.Context) (Repository, error)
	// Protection returns what a pull request into the branch must meet.
	Protection(ctx context.Context, branch string) (Protection, error)

	// FindPull returns the open pull request from a branch into base, or else the newest
	// closed one.
	FindPull(ctx context.Context, branch, base string) (Pull, error)
	// OpenPull opens a pull request, or returns the one that is open already.
	OpenPull(ctx context.Context, branch, base string, text Text) (Pull, error)
	// EditPull sets the title, the body and whether it is a draft.
	EditPull(ctx context.Context, number int, text Text) error
	// ClosePull closes a pull request if it is open.
	ClosePull(ctx context.Context, number int) error
	// Pulls returns the pull requests in the order asked for, without those that do not
	// exist. It is the call to poll with: GitHub answers for fifty at once.
	Pulls(ctx context.Context, numbers ...int) ([]Pull, error)
	// Merge merges a pull request, or puts it in the branch's merge queue, if its head is
	// that commit and has the tip of its base. It never overrides the branch's protection.
	// The method is "merge" or "squash"; another is taken if the repository forbids it.
	// But it never rebases, which drops merge commits, and so may make an untested tree.
	Merge(ctx context.Context, number int, head, method string, message Message) error

	// Checks returns the check runs and statuses of a commit, without those that have
	// been run again.
	Checks(ctx context.Context, commit string) ([]Check, error)
	// Log returns the end of a check's log or, if the forge has none, what the check says.
	Log(ctx context.Context, check Check) (string, error)
	// Comments returns a pull request's comments and submitted reviews, oldest first. An
	// approval that has been dismissed is left out.
	Comments(ctx context.Context, number int) ([]Comment, error)
	// Reply writes on a comment's thread, or on the main one for the zero Comment, unless
	// the pull request has a reply with that key already.
	Reply(ctx context.Context, number int, to Comment, key, body string) error

	// Issues returns the open issues that have all the labels, oldest first.
	Issues(ctx context.Context, labels ...string) ([]Issue, error)
	// Issue returns an issue. A pull request is none.
	Issue(ctx context.Context, number int) (Issue, error)
	// IssueComments returns an issue's comments, oldest first.
	IssueComments(ctx context.Context, number int) ([]Comment, error)
	// Blockers returns the open issues of this repository that the forge has on record
	// as blocking an issue.
	Blockers(ctx context.Context, number int) ([]int, error)
	// CloseIssue closes an issue if it is open, with a comment unless that is "".
	CloseIssue(ctx context.Context, number int, comment string) error
}

// Repository is a repository as the token sees it.
type Repository struct {
	Name, URL     string // the name is OWNER/NAME
	DefaultBranch string
	Private       bool
	CanPush       bool
	Login         string // whose token it is, if the token may ask
	// HiddenRights is true if the token cannot tell of everyone whether they may write.
	HiddenRights bool
}

// Protection is what a branch demands of a pull request.
type Protection struct {
	Protected  bool
	Approvals  int
	Checks     []string
	UpToDate   bool // its head must have the branch's tip
	MergeQueue bool
	Partial    bool // the token may not read every rule, so UpToDate may be false in error
}

// Text is what a pull request says.
type Text struct {
	Title, Body string
	Draft       bool
}

// PullState is where a pull request stands.
type PullState string

// The states of a pull request.
const (
	Open   PullState = "open"
	Merged PullState = "merged"
	Closed PullState = "closed" // without a merge
)

// Pull is a pull request. The fields from BaseTip on mean something only while it is open.
type Pull struct {
	Number int
	URL    string
	Text
	State       PullState
	Branch      string
	Head        string // the commit
	Base        string // the branch
	MergeCommit string // what the base got, once it is merged

	BaseTip string
	// Mergeable is false for a conflict, and while the forge is still finding out. It says
	// nothing of checks and reviews.
	Mergeable bool
	Queued    bool       // in a merge queue
	CI        CheckState // of all checks together; "" if there is none yet
	Review    Verdict    // "" if none is needed and none was given
	// Activity changes when a comment or a review is added.
	Activity string
}

// CheckState is how a check stands.
type CheckState string

// The states of a check. One that was skipped has passed.
const (
	Pending CheckState = "pending"
	Passed  CheckState = "passed"
	Failed  CheckState = "failed"
)

// Check is one run of a check on a commit.
type Check struct {
	ID           string // differs for each run
	Name, Commit string
	State        CheckState
	Summary, URL string
}

// Verdict is what reviews say of a pull request.
type Verdict string

// The verdicts. Only a pull request as a whole can be ReviewRequired.
const (
	ReviewRequired   Verdict = "review required"
	Approved         Verdict = "approved"
	ChangesRequested Verdict = "changes requested"
)

// Comment is a comment, on a line or not, or the text of a review.
type Comment struct {
	ID      string // unique in the repository
	URL     string
	Created time.Time
	Author  string
	// Trusted is true if the author may write to the repository, or is one of forge.bots.
	// What anyone else has written is left out, so that it cannot reach an agent by mistake.
	Trusted bool
	// Key is not "" for what Reply has written. The author does not tell: the token is
	// often the reviewer's own.
	Key     string
	Body    string
	Verdict Verdict

	File   string
	Line   int    // 0 for a whole file
	Diff   string // the hunk that ends at the line
	Thread string // the same for all comments of a thread on a line; otherwise ""
}

// Issue is an issue.
type Issue struct {
	Number      int
	URL         string
	Title, Body string
	Author      string
	Labels      []string
	Open        bool
	Comments    int
}
