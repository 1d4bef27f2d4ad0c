// Package recap tells what was done for a task: its agent's summary, the size of its change,
// what is worth a look, and why it failed. A run's report and a pull request's text are made
// of it. It changes nothing.
package recap

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/base/scope"
	"github.com/overstory-go/overstory/internal/base/text"
	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/core/flaky"
	"github.com/overstory-go/overstory/internal/core/pull"
	"github.com/overstory-go/overstory/internal/service/landing"
	"github.com/overstory-go/overstory/internal/sys/git"
	"github.com/overstory-go/overstory/internal/sys/safefile"
	"github.com/overstory-go/overstory/merge"
	"github.com/overstory-go/overstory/sling"
)

// Reader reads the tasks of one project.
type Reader struct {
	Repo      git.Repo
	TestFiles scope.Scope

	Agents  *agents.Registry
	Board   *board.Store
	Flakes  flaky.Store
	Pulls   pull.Store
	Queue   *merge.Queue
	Slinger *sling.Slinger
}

// Recap is what was done for a task. It is empty if nobody has worked on it.
type Recap struct {
	Summary string  `json:"summary,omitempty"` // its agent's
	Change  *Change `json:"change,omitempty"`  // that landed, or was last handed in
	Tries   int     `json:"tries,omitempty"`
	PullURL string  `json:"pullUrl,omitempty"` // of its own pull request, even once that is merged
	Notes   []Note  `json:"worthALook,omitempty"`
	Marks
	Granted []Grant `json:"granted,omitempty"`

	// Only a parked task has these.
	Failure   *Failure `json:"failure,omitempty"`
	LastWords string   `json:"lastWords,omitempty"`
}

// Marks are some of the facts behind a task's notes, for programs.
type Marks struct {
	NoChange  bool     `json:"noChange,omitempty"`  // its role writes files, and nothing of it landed
	Untouched []string `json:"untouched,omitempty"` // the entries of its files that it changed nothing in
	Warnings  []string `json:"warnings,omitempty"`  // of its landing
	// FailedWith are the tasks together with which its work failed the gate, before it was mended.
	FailedWith []string `json:"failedWith,omitempty"`
}

// Grant is files that a task was given beyond those that it began with.
type Grant struct {
	Files []string `json:"files"`
	Why   string   `json:"why"`
}

// Change is the size of a task's work. Its lines are 0 if git no longer has its commit.
type Change struct {
	Files   int `json:"files"`
	Added   int `json:"added"`
	Removed int `json:"removed"`
}

// String returns it as "2 files +10 -2".
func (c Change) String() string {
	if c.Added+c.Removed == 0 {
		return text.Count(c.Files, "file")
	}
	return fmt.Sprintf("%s +%d -%d", text.Count(c.Files, "file"), c.Added, c.Removed)
}

// Facts returns the size of the change and the number of tries, in words.
func (r Recap) Facts() (facts []string) {
	if r.Change != nil {
		facts = append(facts, r.Change.String())
	}
	if r.Tries == 1 {
		facts = append(facts, "1 try")
	} else if r.Tries > 1 {
		facts = append(facts, fmt.Sprint(r.Tries, " tries"))
	}
	return facts
}

// Of returns the recap of a task.
func (s *Reader) Of(ctx context.Context, card board.Card) (Recap, error) {
	recaps, err := s.OfAll(ctx, []board.Card{card})
	return recaps[0], err
}

// OfAll returns a recap for each task, even with an error. It starts one git for all of them.
func (s *Reader) OfAll(ctx context.Context, cards []board.Card) ([]Recap, error) {
	recaps, records := make([]Recap, len(cards)), make([]record, len(cards))
	var ranges []git.Range
	for i, card := range cards {
		if card.WorkedBy == "" || card.Ticked() {
			continue
		}
		var err error
		if records[i], err = s.read(ctx, card); err != nil {
			return recaps, err
		}
		if records[i].commits.To != "" {
			ranges = append(ranges, records[i].commits)
		}
	}
	lines, _ := s.Repo.LinesIn(ctx, ranges) // git may have pruned old work, whose files are still known
	for i, r := range records {
		if r.Card.ID != 0 {
			r.count(lines[r.commits.To])
			recaps[i] = r.recap(s.TestFiles)
		}
	}
	return recaps, nil
}

// record is all that is known of the work on a task.
type record struct {
	board.Detail
	agent    agents.Agent
	readOnly bool           // its role has nothing to land
	results  []merge.Result // of its latest attempt
	passed   merge.Result   // the last of them to pass, unless the work has changed since
	pull     pull.Pull
	flakes   []flaky.Flake

	commits git.Range // its change
	files   []string
	lines   []git.Lines
}

func (s *Reader) read(ctx context.Context, card board.Card) (r record, err error) {
	if r.Detail, err = s.Board.Detail(ctx, card.ID.String()); err != nil {
		return r, err
	}
	if card.Parked != "" {
		if r.agent, _, err = fault.Found(s.Agents.Get(ctx, card.WorkedBy)); err != nil {
			return r, err
		}
	}
	if card.Lane == nil {
		return r, nil
	}
	if card.Status == board.StatusDone && !card.Landed() {
		role, err := s.Slinger.Role(cmp.Or(card.Job.Role, agents.Builder))
		r.readOnly = err == nil && role.ReadOnly() // the role may be gone
		return r, nil
	}
	if r.pull, err = s.Pulls.Find(ctx, card.TaskID(), false); err != nil {
		return r, err
	}
	if r.results, err = s.Queue.Results(ctx, card.Lane.Branch); err != nil {
		return r, err
	}
	for _, result := range r.results {
		if result.Commit != "" && (card.Landed() || r.pull.Begun()) {
			r.passed = result
		}
		flakes, err := s.Flakes.Of(ctx, result.ID)
		if err != nil {
			return r, err
		}
		for _, f := range flakes {
			r.flakes = append(slices.DeleteFunc(r.flakes, func(earlier flaky.Flake) bool { return earlier.What == f.What }), f)
		}
	}
	return r, s.findChange(ctx, &r)
}

// findChange finds the commit that has landed or, before that, the work as it was last
// handed in. A forge may have landed it as several commits, so its merge is not used.
func (s *Reader) findChange(ctx context.Context, r *record) error {
	var handedIn landing.Evidence
	for _, request := range r.Requests {
		if request.Kind == board.RequestDone && request.Agent == r.Card.WorkedBy {
			handedIn = landing.EvidenceOf(request)
		}
	}
	if r.files = r.passed.Files; len(r.files) == 0 {
		r.files = handedIn.Files
	}
	if r.Card.Landed() && r.passed.Via == "" {
		r.commits.To = r.Card.Lane.LandedSHA
		return nil
	}
	entries, err := s.Queue.List(ctx, merge.Filter{Branch: r.Card.Lane.Branch})
	r.commits.To = handedIn.Head
	if len(r.Holds) > 0 { // an entry that is withdrawn is forgotten
		r.commits.From = r.Holds[len(r.Holds)-1].Baseline.Head
	}
	for _, e := range entries {
		if e.Head == handedIn.Head && e.Base != "" {
			r.commits.From = e.Base
		}
	}
	return err
}

// count takes in the lines of its commits. Those may hold more than the task's work, such as
// the plan's tick, or other tasks that a person has squashed it with. Only a model that
// resolves a conflict adds files of its own.
func (r *record) count(lines []git.Lines) {
	own := map[string]bool{}
	for _, file := range r.files {
		own[file] = true
	}
	for _, file := range lines {
		if own[file.Path] || r.resolvedByModel() {
			r.lines = append(r.lines, file)
		}
	}
}

func (r record) resolvedByModel() bool {
	return r.passed.Tier == merge.TierAI || r.passed.Tier == merge.TierReimagine
}

func (r record) recap(testFiles scope.Scope) Recap {
	recap := Recap{Change: r.change(), Tries: r.tries(), PullURL: r.pull.URL, Marks: r.marks(), Granted: r.grants()}
	if summary := r.Summary(); summary != r.Card.Title { // which stands in for none
		recap.Summary = summary
	}
	if r.Card.Parked != "" {
		recap.Failure, recap.LastWords = new(r.failure()), strings.TrimSpace(r.agent.LastWords)
		if !safefile.Exists(recap.Failure.Log) { // the logs may have been cleaned
			recap.Failure.Log = ""
		}
	}
	recap.Notes = r.notes(recap, testFiles)
	return recap
}

func (r record) change() *Change {
	if len(r.files)+len(r.lines) == 0 {
		return nil
	}
	change := Change{Files: cmp.Or(len(r.lines), len(r.files))}
	for _, file := range r.lines {
		change.Added += file.Added
		change.Removed += file.Removed
	}
	return &change
}

// tries counts each time that work was handed in, and each attempt that has not got so far.
func (r record) tries() (n int) {
	for _, hold := range r.Holds {
		handedIn := 0
		for _, request := range r.Requests {
			during := !request.CreatedAt.Before(hold.StartedAt) && (hold.EndedAt == nil || !request.CreatedAt.After(*hold.EndedAt))
			if request.Kind == board.RequestDone && request.Agent == hold.Agent && during {
				handedIn++
			}
		}
		if hold.EndReason != board.ReleaseAborted {
			n += max(1, handedIn)
		}
	}
	return n
}

func (r record) marks() (m Marks) {
	if r.Card.Status == board.StatusDone && !r.Card.Landed() {
		return Marks{NoChange: r.Card.Lane != nil && !r.readOnly}
	}
	if r.passed.Commit == "" {
		return m
	}
	for _, result := range r.results {
		if result.FailsWith != "" && !slices.Contains(m.FailedWith, result.FailsWith) {
			m.FailedWith = append(m.FailedWith, result.FailsWith)
		}
	}
	if m.Warnings = r.passed.Warnings; r.passed.Via != "" { // it has more, of what happened at the forge
		m.Warnings = r.pull.Warnings
	}
	m.Untouched = slices.DeleteFunc(slices.Clone(r.Card.Paths), func(entry string) bool {
		return slices.ContainsFunc(r.files, scope.Scope{entry}.Covers)
	})
	return m
}

func (r record) grants() (grants []Grant) {
	for _, asked := range r.Requests {
		if asked.Kind == board.RequestScope && asked.Status == board.RequestAccepted {
			grants = append(grants, Grant{asked.Wanted().Files, asked.Comment})
		}
	}
	return grants
}
