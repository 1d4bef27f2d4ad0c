// Package pull is the record of the pull requests that work is in, and the rules for
// them: where one stands, which is merged next, and what is written on it.
package pull

import (
	"crypto/rand"
	"fmt"
	"path"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/overstory-go/overstory/internal/sys/forge"
)

// Pull is a remote's branch whose work is to reach a base by a pull request. It is on
// record before either the branch or the request is there.
type Pull struct {
	ID     int64
	Branch string // such as remotes/origin/overstory/parser-k3f9
	Base   string // such as remotes/origin/main
	// Shared says that it is the target of many tasks, as under --via pr. Otherwise it
	// is the work of one branch.
	Shared bool
	// Subject is what it is found by: a shared one's plan or epic, and else its task or,
	// without one, its local branch.
	Subject string
	Task    string   // of one that is not shared, if it has any
	Source  string   // and the local branch of its latest work
	Run     string   // the run that Task is of
	Reverts []string // the tasks that it takes back, the one that was named first

	State    forge.PullState
	Number   int // 0 until it has been opened
	URL      string
	Draft    bool
	Complete bool   // of a shared one: every task is in
	Previous int    // the number of an earlier request of the branch
	Finished string // and the head with which that was merged

	Head     string    // of the branch, when it was last fetched or pushed
	HeadAt   time.Time // since when that is
	Tested   string    // the last head that has passed the gate
	TestedOn string    // the base's tip that it has
	Own      string    // the last commit of Source whose work the branch has
	Touched  bool      // someone else has pushed to the branch
	Warnings []string  // of the gate and the checks
	Message  string    // of the commit that Own was gated as

	Staged   string // the commit of Source that is in the queue
	Updating string // or the head that is, to be gated on the base's tip
	Gated    *Gated // what waits to be pushed
	Empty    bool   // the base turned out to have all of it
	Compared string // the head and the base's tip that were last tried for a conflict

	CI       forge.CheckState
	HadCI    bool
	ChecksAt time.Time // when its failed checks were last read
	Review   forge.Verdict
	Queued   bool   // in the forge's merge queue
	Behind   bool   // the base has moved since its head was tested
	Activity string // up to which its comments have been read

	Notes    []Note   // what has yet to be answered
	Heard    []string // the ids of all the comments and checks that have become notes
	Failures int      // returns for a check, the gate or a conflict
	Rounds   int      // returns of any kind

	MergeAsked time.Time // when the forge was asked to merge it, until it has answered
	Refusal    Refusal

	Due     int  // counts what has happened here that the forge has yet to hear of
	Resting bool // its task is parked, so nothing is done for it
	Problem Problem
}

// Problem is why the last look at a pull failed, if it did.
type Problem struct {
	Why    string
	Since  time.Time
	Outage bool // it is the forge's, and passes by itself
}

// Gated is work that has passed the gate on top of its base.
type Gated struct {
	Commit string // whose first parent was the base's tip
	From   string // the head that it was made of
	Own    string // the head of Source that is in From; "" if the branch was only brought up to date
}

// Refusal is why the tries to merge a pull have failed.
type Refusal struct {
	Why   string
	Times int
	Until time.Time // it is not asked again before, unless its checks or reviews change
}

// Open reports whether it has been neither merged nor closed.
func (p Pull) Open() bool { return p.State == forge.Open }

// Begun reports whether there is anything for the forge to have.
func (p Pull) Begun() bool { return p.Number != 0 || p.Due > 0 || p.Gated != nil || p.Tested != "" }

// InUse reports whether further work of its task or its branch belongs in it.
func (p Pull) InUse() bool { return p.Open() && (p.Begun() || p.Staged != "") }

// Name returns what people call it.
func (p Pull) Name() string {
	if p.Number == 0 {
		return "its pull request"
	}
	return "#" + strconv.Itoa(p.Number)
}

// Busy reports whether a new head is on its way to it.
func (p Pull) Busy() bool { return p.Gated != nil || p.Updating != "" }

// MoveTo records the head that the branch is at. What was wrong with an earlier one, and
// has not gone to an agent, is dropped.
func (p *Pull) MoveTo(head string, now time.Time) {
	if head == p.Head {
		return
	}
	p.Head, p.HeadAt, p.CI, p.ChecksAt = head, now, "", time.Time{}
	p.DropUnsent(Check, Gate)
}

// Reopen has the branch's further work go into a new request.
func (p *Pull) Reopen() {
	if p.Open() {
		return
	}
	*p = Pull{
		ID: p.ID, Branch: p.Branch, Base: p.Base, Shared: p.Shared, Subject: p.Subject, Task: p.Task, Source: p.Source, Run: p.Run,
		Head: p.Head, HeadAt: p.HeadAt, Own: p.Own, Touched: p.Touched, Finished: p.Finished, Previous: max(p.Previous, p.Number), State: forge.Open,
	}
}

// stages is the folder of the local branches that Stage names.
const stages = "overstory-stage/"

// Stage returns the local branch on which its next head is gated. That is made at the
// base's tip, so that the queue lands there what the forge's merge would make of the base.
func (p Pull) Stage() string { return fmt.Sprintf("%s%d/%s", stages, p.ID, p.Base) }

// OfStage returns the id and the base of the pull whose Stage a target is. The id is 0
// for any other target, which is then returned itself.
func OfStage(target string) (id int64, base string) {
	rest, staged := strings.CutPrefix(target, stages)
	digits, base, _ := strings.Cut(rest, "/")
	id, err := strconv.ParseInt(digits, 10, 64)
	if !staged || err != nil {
		return 0, target
	}
	return id, base
}

// Lane returns the branch that its entries in the queue have. A shared one's is only a name.
func (p Pull) Lane() string {
	if p.Shared {
		return fmt.Sprint("overstory/pull-request/", p.ID)
	}
	return p.Source
}

// BranchName returns a new name for the branch of some work. Its end is random, since
// colleagues push to the same remote, and their tasks and plans have the same names.
func BranchName(about string) string {
	const longest = 40
	words := strings.FieldsFunc(strings.ToLower(about), func(r rune) bool {
		return r > unicode.MaxASCII || !unicode.IsLetter(r) && !unicode.IsDigit(r)
	})
	slug := strings.Trim(fmt.Sprintf("%.*s", longest, strings.Join(words, "-")), "-")
	return path.Join("overstory", strings.TrimPrefix(slug+"-"+strings.ToLower(rand.Text()[:5]), "-"))
}
