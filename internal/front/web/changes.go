package web

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/bluekeyes/go-gitdiff/gitdiff"

	"github.com/overstory-go/overstory/internal/sys/proc"
)

// change is what a patch does to one file.
type change struct {
	Path    string   `json:"path"`
	Notes   []string `json:"notes"` // what its lines do not show, such as that it is new
	Added   int64    `json:"added"`
	Removed int64    `json:"removed"`
	Hunks   []hunk   `json:"hunks"`
}

type hunk struct {
	Header string   `json:"header"`
	Old    int64    `json:"old"` // the number of its first line before the change
	New    int64    `json:"new"`
	Lines  []string `json:"lines"` // each begins with a space, + or -
}

// changesOf splits a patch by file. It takes the results of the call that made the patch.
func changesOf(patch string, err error) ([]change, error) {
	if err != nil {
		return nil, err
	}
	parsed, _, err := gitdiff.Parse(strings.NewReader(proc.Redact(patch) + "\n"))
	changes := []change{}
	for _, file := range parsed {
		c := change{Path: cmp.Or(file.NewName, file.OldName), Notes: notesOn(file), Hunks: []hunk{}}
		for _, fragment := range file.TextFragments {
			h := hunk{Header: strings.TrimSpace(fragment.Header()), Old: fragment.OldPosition, New: fragment.NewPosition}
			for _, line := range fragment.Lines {
				h.Lines = append(h.Lines, strings.TrimSuffix(line.String(), "\n"))
				if line.NoEOL() && line.Op == gitdiff.OpAdd {
					c.Notes = append(c.Notes, "no newline at the end")
				}
			}
			c.Hunks, c.Added, c.Removed = append(c.Hunks, h), c.Added+fragment.LinesAdded, c.Removed+fragment.LinesDeleted
		}
		changes = append(changes, c)
	}
	return changes, err
}

func notesOn(file *gitdiff.File) []string {
	notes := []string{}
	switch {
	case file.IsNew:
		notes = append(notes, "new")
	case file.IsDelete:
		notes = append(notes, "deleted")
	case file.IsRename:
		notes = append(notes, "renamed from "+file.OldName)
	}
	if file.IsBinary {
		notes = append(notes, "binary")
	}
	const plainFile = 0o100644
	if file.NewMode != 0 && file.NewMode != cmp.Or(file.OldMode, plainFile) {
		kind := map[uint32]string{plainFile: "no longer executable", 0o100755: "executable", 0o120000: "symbolic link", 0o160000: "submodule"}
		notes = append(notes, cmp.Or(kind[uint32(file.NewMode)], fmt.Sprintf("mode %o", uint32(file.NewMode))))
	}
	return notes
}
