// Package suite knows which files of a repository judge its code: the tests, and
// what the gate runs. Given a change, it says how to put the target's versions of
// those back, so that the new code can be held to the old tests. It is pure.
package suite

import (
	"bytes"
	"path"
	"slices"
	"strings"

	"github.com/overstory-go/overstory/internal/base/scope"
)

// Suite is what judges a project's code.
type Suite struct {
	Tests  scope.Scope // merge.testFiles
	Gate   []string    // shell commands
	Accept []string    // those of single tasks
}

// Tree is the files of a commit.
type Tree struct {
	Paths []string // sorted
	// Read returns a file's content, which is empty if it is no regular file.
	Read func(path string) []byte
}

func (t Tree) has(file string) bool {
	_, found := slices.BinarySearch(t.Paths, file)
	return found
}

// Restoration turns a changed tree into one with the target's suite.
type Restoration struct {
	// Touched are the files whose change could make the gate pass where it would
	// have failed. If there are none, the rest is empty too.
	Touched []string
	// Whole are the files to take from the target, or to remove if it has none. New
	// tests are among them, since they may need what the old files lack.
	Whole []string
	// Mixed holds the files that are only in part the suite's, with that part put back.
	Mixed map[string][]byte
	// Accept is what can be asked of that tree: Suite.Accept, less the parts that ask
	// for what was put back.
	Accept []string
}

// Restore returns what undoes the changes to the suite among the files that
// differ between target and result.
func (s Suite) Restore(changed []string, target, result Tree) Restoration {
	c := comparison{Suite: s, target: target, result: result}
	r := Restoration{Mixed: map[string][]byte{}}
	for _, file := range changed {
		switch effect, mixed := c.effectOf(file); {
		case effect == addsTest:
			r.Whole = append(r.Whole, file)
		case effect == altersSuite && mixed == nil:
			r.Touched, r.Whole = append(r.Touched, file), append(r.Whole, file)
		case effect == altersSuite:
			r.Touched, r.Mixed[file] = append(r.Touched, file), mixed
		}
	}
	if len(r.Touched) == 0 {
		return Restoration{}
	}
	r.Accept = c.acceptFor(r)
	return r
}

// effect is what the change of one file does to the suite.
type effect int

const (
	leavesSuite effect = iota
	addsTest           // which cannot help the others to pass
	altersSuite
)

// comparison is one call of Restore.
type comparison struct {
	Suite
	target, result Tree
}

// effectOf also returns the content to put in the file's place, unless that is the
// target's.
func (c comparison) effectOf(file string) (effect, []byte) {
	existed, kind := c.target.has(file), c.kindOf(file)
	switch {
	case kind == dependencies:
		// A new module takes its folder out of "go test ./...".
		return altersIf(!existed && path.Base(file) == "go.mod" && c.targetHasSuiteIn(path.Dir(file))), nil
	case kind == manifest && (existed || c.targetHasSuiteIn(path.Dir(file))):
		return c.effectOnPart(file, manifests[path.Base(file)])
	case kind == runner, c.configuresVitest(file):
		return altersIf(existed || c.targetHasSuiteIn(reachOf(file))), nil
	case kind == test && !existed:
		return c.effectOfNewTest(file), nil
	case kind == test:
		return altersSuite, nil
	case existed && path.Ext(file) == ".rs" && c.result.has(file):
		return c.effectOnPart(file, restoreRustTests)
	}
	return altersIf(existed && c.runsScript(file)), nil
}

// configuresVitest reports whether a file is Vite's settings, with some for tests.
func (c comparison) configuresVitest(file string) bool {
	return strings.HasPrefix(path.Base(file), "vite.config.") && bytes.Contains(slices.Concat(c.target.Read(file), c.result.Read(file)), []byte("test"))
}

func altersIf(alters bool) effect {
	if alters {
		return altersSuite
	}
	return leavesSuite
}

// splice returns result with the suite's part as it is in target, or nil if it
// already is. Either may be empty.
type splice func(target, result []byte) ([]byte, error)

func (c comparison) effectOnPart(file string, restore splice) (effect, []byte) {
	const byteOrderMark = "\ufeff"
	read := func(t Tree) []byte { return bytes.TrimPrefix(t.Read(file), []byte(byteOrderMark)) }
	mixed, err := restore(read(c.target), read(c.result))
	if err != nil || !c.result.has(file) { // it has no parts to tell apart
		return altersSuite, nil
	}
	return altersIf(mixed != nil), mixed
}

func (c comparison) effectOfNewTest(file string) effect {
	switch {
	case c.namedByCommand(file): // the command would fail for want of it
		return leavesSuite
	case c.targetHasSuiteIn(reachOf(file)) && affectsOtherTests(file, c.result.Read(file)):
		return altersSuite
	case c.inNewPackage(file): // whose own runner may insist on finding tests
		return leavesSuite
	}
	return addsTest
}

// targetHasSuiteIn reports whether a new file could have anything in a folder to bend.
func (c comparison) targetHasSuiteIn(folder string) bool {
	return slices.ContainsFunc(c.target.Paths, func(file string) bool {
		return within(folder, file) && (path.Ext(file) == ".rs" || c.Tests.Covers(file) || path.Dir(file) == folder && runnerFiles.Covers(file))
	})
}

func (c comparison) inNewPackage(file string) bool {
	for folder := path.Dir(file); folder != "."; folder = path.Dir(folder) {
		for name := range manifests {
			if c.result.has(path.Join(folder, name)) {
				return !c.targetHasSuiteIn(folder)
			}
		}
	}
	return false
}

func within(folder, file string) bool { return folder == "." || strings.HasPrefix(file, folder+"/") }
