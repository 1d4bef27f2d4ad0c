package pull

import (
	"slices"
	"time"

	"github.com/overstory-go/overstory/internal/base/text"
	"github.com/overstory-go/overstory/internal/sys/forge"
)

// patience is how long checks may run, or a forge be down, before a person is asked to look.
const patience = time.Hour

// moment is how long checks take to begin, and a failure to be tried again.
const moment = 30 * time.Second

// Standing is where a pull stands, as people are shown it.
type Standing struct {
	Number   int    `json:"number,omitempty"`
	URL      string `json:"url,omitempty"`
	Branch   string `json:"branch"`
	Base     string `json:"base"`
	Task     string `json:"taskId,omitempty"`
	Text     string `json:"text"`
	NeedsYou bool   `json:"needsYou"`
}

// String returns its text with its link.
func (s Standing) String() string {
	if s.URL == "" {
		return s.Text
	}
	return s.Text + ": " + s.URL
}

// Standing returns where it stands. auto says that we merge it, and not a person.
func (p Pull) Standing(auto bool, now time.Time) Standing {
	words, needsYou := p.describe(auto, now)
	return Standing{Number: p.Number, URL: p.URL, Branch: p.Branch, Base: p.Base, Task: p.Task, Text: p.Name() + " " + words, NeedsYou: needsYou}
}

func (p Pull) describe(auto bool, now time.Time) (words string, needsYou bool) {
	unsent := p.Unsent()
	switch {
	case p.State == forge.Merged:
		return "is merged", false
	case p.State == forge.Closed:
		return "was closed without a merge", false
	case p.Problem.Outage:
		return "waits for the forge (" + text.Summary(p.Problem.Why) + ")", now.Sub(p.Problem.Since) > patience
	case p.Problem.Why != "":
		return "cannot go on (" + text.Summary(p.Problem.Why) + ")", now.Sub(p.Problem.Since) > moment
	case p.Number == 0:
		return "is being opened", false
	case len(unsent) > 0 && !p.Shared && p.Task == "":
		return "has no agent to go back to, and " + Headline(unsent), true
	case p.Shared && p.Exhausted() != "":
		return "gets no more follow-up tasks, and " + Headline(unsent), true
	case len(p.Notes) > 0:
		return "is being worked on, since " + Headline(p.Notes), false
	case p.Busy():
		return "is getting a new commit", false
	case p.Shared && !p.Complete:
		return "waits until every task is in", false
	case p.Draft:
		return "is a draft", true
	}
	return p.describeAtForge(auto, now)
}

// describeAtForge is describe for a pull that has nothing left for us to do, but to merge it.
func (p Pull) describeAtForge(auto bool, now time.Time) (words string, needsYou bool) {
	switch {
	case p.Queued:
		return "is in the merge queue", false
	case p.CI == forge.Failed:
		return "has a check that fails", true
	case p.CI == "" && now.Sub(p.HeadAt) < moment:
		return "has just been pushed", false
	case p.Review == forge.ChangesRequested:
		return "waits for another review", true
	case p.Review == forge.ReviewRequired:
		return "waits for approval", true
	case p.CI == forge.Pending:
		return "waits for its checks", now.Sub(p.HeadAt) > patience
	case !auto && p.Behind:
		return "waits to be merged, but is behind its base: update it at the forge first", true
	case !auto:
		return "waits to be merged", true
	case p.Refusal.Why != "":
		return "may not be merged yet (" + text.Summary(p.Refusal.Why) + ")", p.Refusal.Times > 2
	}
	return "waits for its turn to be merged", false
}

// Step is what is done next to get a pull merged.
type Step int

// The steps.
const (
	Wait   Step = iota
	Update      // gate it on the base's tip, and push that
	Merge
)

// mergeDoubt is how long a merge whose answer was lost may still happen.
const mergeDoubt = time.Minute

// mayMoveBase reports whether the forge may be about to merge it, as it was asked to.
func (p Pull) mayMoveBase(now time.Time) bool {
	since := now.Sub(p.MergeAsked).Abs()
	return since < mergeDoubt || p.Queued && since < patience
}

// Next picks which of the pulls for a base at tip is moved on towards its merge. They go one
// at a time, since each merge puts all others behind. So n pulls cost n runs of the gate and
// of the forge's checks, and not n². grace is how long checks have to report that they began.
func Next(pulls []Pull, tip string, grace time.Duration, now time.Time) (Pull, Step) {
	if i := slices.IndexFunc(pulls, func(p Pull) bool { return p.mayMoveBase(now) }); i >= 0 {
		pulls = pulls[i : i+1]
	}
	var behind []Pull
	waiting := false
	for _, p := range pulls {
		switch {
		case !p.mayMerge(now):
		case p.Busy():
			waiting = true
		case p.Tested != p.Head || p.TestedOn != tip:
			behind = append(behind, p)
		case p.checksAreOver(grace, now):
			return p, Merge
		default:
			waiting = waiting || now.Sub(p.HeadAt) < patience
		}
	}
	if waiting || len(behind) == 0 {
		return Pull{}, Wait
	}
	return behind[0], Update
}

func (p Pull) mayMerge(now time.Time) bool {
	reviewed := p.Review == "" || p.Review == forge.Approved
	return reviewed && p.CI != forge.Failed && !p.Draft && !p.Queued && len(p.Notes) == 0 && !now.Before(p.Refusal.Until)
}

// checksAreOver takes a repository to have no checks if none has reported in time.
func (p Pull) checksAreOver(grace time.Duration, now time.Time) bool {
	if p.HadCI {
		grace = patience
	}
	return p.CI == forge.Passed || p.CI == "" && now.Sub(p.HeadAt) >= grace
}

// IsReadyAs reports whether what the forge says now still allows the merge that Next has
// chosen. A head that has the base's tip cannot conflict, so a forge that calls a new one
// not mergeable is still finding out.
func (p Pull) IsReadyAs(seen forge.Pull, now time.Time) bool {
	const findingOut = 5 * time.Minute
	same := seen.Head == p.Tested && seen.BaseTip == p.TestedOn && seen.Activity == p.Activity && seen.CI == p.CI
	return seen.State == forge.Open && same && (seen.Mergeable || now.Sub(p.HeadAt) > findingOut)
}

// Refused records a forge's no to its merge.
func (p *Pull) Refused(why string, first time.Duration, now time.Time) {
	p.MergeAsked = time.Time{}
	p.PutOff(why, first, now)
}

// PutOff records a try at its merge that has failed, so that others get their turn. The
// wait before the next try begins at first, and doubles.
func (p *Pull) PutOff(why string, first time.Duration, now time.Time) {
	const longest = 30 * time.Minute
	p.Refusal = Refusal{why, p.Refusal.Times + 1, now.Add(min(first<<min(p.Refusal.Times, 20), longest))}
}

// See takes in what the forge says of its head.
func (p *Pull) See(seen forge.Pull) {
	if seen.Head != p.Head { // the forge has yet to see a push
		seen.CI = ""
	}
	if seen.CI != p.CI || seen.Review != p.Review {
		p.Refusal.Until = time.Time{}
	}
	if seen.CI != p.CI {
		p.ChecksAt = time.Time{}
	}
	if seen.CI != forge.Failed { // it has been run again
		p.DropUnsent(Check)
	}
	p.CI, p.HadCI, p.Review, p.Queued, p.Draft = seen.CI, p.HadCI || seen.CI != "", seen.Review, seen.Queued, seen.Draft
	p.Behind = seen.Head == p.Tested && seen.BaseTip != p.TestedOn
}
