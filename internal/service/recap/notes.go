package recap

import (
	"fmt"
	"slices"
	"strings"

	"github.com/overstory-go/overstory/internal/base/scope"
	"github.com/overstory-go/overstory/internal/base/text"
	"github.com/overstory-go/overstory/internal/core/flaky"
	"github.com/overstory-go/overstory/internal/sys/proc"
	"github.com/overstory-go/overstory/internal/sys/safefile"
	"github.com/overstory-go/overstory/merge"
)

// Note is something about a task's work that is worth a look, although it holds nothing up.
type Note struct {
	Kind  NoteKind `json:"kind"`
	Text  string   `json:"text"`
	Steps []Step   `json:"steps,omitempty"`
}

// Step is something that the person can do, with the command for it.
type Step struct {
	Text    string `json:"text"`
	Command string `json:"command"`
}

// NoteKind is a word for a sort of note.
type NoteKind string

// The kinds.
const (
	ChangedTests   NoteKind = "tests"
	NoChange       NoteKind = "no-change"
	ExtraFiles     NoteKind = "extra-files"
	Untouched      NoteKind = "untouched"
	Conflict       NoteKind = "conflict"
	Flake          NoteKind = "flake"
	FailedTogether NoteKind = "failed-together"
	Warning        NoteKind = "warning"
)

// filesNamed keeps a note to a line or two.
const filesNamed = 5

// notes returns what is worth a look, the gravest first.
func (r record) notes(recap Recap, testFiles scope.Scope) []Note {
	notes := slices.Concat(r.changedTests(testFiles), r.resolvedConflict(), r.warnings(recap.Warnings), r.extraFiles(recap.Granted))
	if recap.NoChange {
		notes = append(notes, Note{NoChange, "closed with no change", []Step{
			{"If it did need one", proc.Quote("overstory", "task", "reopen", r.Card.TaskID())},
		}})
	}
	if len(recap.Untouched) > 0 {
		notes = append(notes, Note{Kind: Untouched, Text: "left untouched: " + strings.Join(recap.Untouched, ", ")})
	}
	if len(recap.FailedWith) > 0 {
		notes = append(notes, Note{Kind: FailedTogether, Text: "went back, since it passed alone but failed together with " + strings.Join(recap.FailedWith, ", ")})
	}
	for _, f := range r.flakes {
		said := "met a flake: " + f.What + " failed, and then passed on the same commit"
		if f.Count > 1 {
			said += "; that has happened " + f.Times()
		}
		if f.Suspect {
			said += "; " + f.Onset()
		}
		note := Note{Kind: Flake, Text: said}
		if safefile.Exists(f.FailedLog) {
			note.Steps = []Step{{"To fix the test, start from its failure", proc.Quote("less", f.FailedLog)}}
		}
		notes = append(notes, note)
	}
	return notes
}

// changedTests leaves out tests that are new or were only added to, as most work has those.
func (r record) changedTests(testFiles scope.Scope) []Note {
	var paths, described []string
	for _, file := range r.lines {
		if file.Removed > 0 && testFiles.Covers(file.Path) {
			paths, described = append(paths, file.Path), append(described, fmt.Sprintf("%s (+%d -%d)", file.Path, file.Added, file.Removed))
		}
	}
	if len(paths) == 0 {
		return nil
	}
	if len(paths) > filesNamed {
		paths = nil
	}
	return []Note{{ChangedTests, "changed existing tests: " + text.SomeOf(described, filesNamed), r.readOrRevert(paths)}}
}

func (r record) resolvedConflict() []Note {
	if !r.resolvedByModel() || r.passed.Scripted { // a command is only run again
		return nil
	}
	said := "a model resolved its conflict"
	if r.passed.Tier == merge.TierReimagine {
		said = "a model did the task anew, after a conflict"
	}
	if len(r.passed.Conflicts) > 0 {
		said += " in " + text.SomeOf(r.passed.Conflicts, filesNamed)
	}
	return []Note{{Conflict, said, r.readOrRevert(nil)}}
}

// readOrRevert returns how to read what has landed in some files, or in all, and how to undo it.
func (r record) readOrRevert(files []string) []Step {
	if !r.Card.Landed() {
		return nil
	}
	commit := fmt.Sprintf("%.7s", r.Card.Lane.LandedSHA)
	read := []string{"git", "show", "--first-parent", commit}
	if len(files) > 0 {
		read = slices.Concat(read, []string{"--"}, files)
	}
	return []Step{{"Read it", proc.Quote(read...)}, {"If it is wrong", proc.Quote("overstory", "revert", r.Card.TaskID())}}
}

// warnings leaves out those of flakes, which have notes of their own.
func (r record) warnings(all []string) (notes []Note) {
	for _, warning := range all {
		if !slices.ContainsFunc(r.flakes, func(f flaky.Flake) bool { return f.IsIn(warning) }) {
			notes = append(notes, Note{Kind: Warning, Text: warning})
		}
	}
	return notes
}

func (r record) extraFiles(grants []Grant) (notes []Note) {
	allowed := scope.Scope(r.Card.Paths)
	for _, grant := range grants {
		allowed = slices.Concat(allowed, grant.Files)
		notes = append(notes, Note{Kind: ExtraFiles, Text: "was granted " + strings.Join(grant.Files, ", ") + ": " + grant.Why})
	}
	if outside := allowed.Outside(r.files); len(r.Card.Paths) > 0 && len(outside) > 0 {
		notes = append(notes, Note{Kind: ExtraFiles, Text: "changed files beyond its own: " + text.SomeOf(outside, filesNamed)})
	}
	return notes
}
