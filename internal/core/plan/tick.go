package plan

import (
	"slices"
	"strings"

	"github.com/overstory-go/overstory/internal/sys/safefile"
)

// cell is a place in a plan's text that shows whether something is done: the
// inside of a box, or the value of a field. It holds only ASCII.
type cell struct {
	offset, size int
	done         bool
	on, off      string // what it says when it is done, and when it is not
}

// boxCell is a box's mark or else its first blank. An empty box grows. inside
// holds the offsets in the line of what is between the brackets.
func boxCell(l line, inside [2]int) cell {
	mark := l.text[inside[0]:inside[1]]
	c := cell{offset: l.offset + inside[0] + max(strings.IndexAny(mark, "xX~-"), 0), size: 1, done: strings.ContainsAny(mark, "xX"), on: "x", off: " "}
	if mark == "" {
		c.on, c.off = "x]", " ]" // the bracket is the character that it replaces
	}
	return c
}

// set returns the edits that make the cell say done, or not.
func (c cell) set(done bool) []safefile.Edit {
	if c.done == done {
		return nil
	}
	edits := make([]safefile.Edit, c.size)
	for i := range edits {
		edits[i].Offset = c.offset + i
	}
	edits[0].ASCII = c.off
	if done {
		edits[0].ASCII = c.on
	}
	return edits
}

// group is a row that stands for the tasks under it.
type group struct {
	label string
	cell  cell
	tasks []int
}

// Marked returns a plan's bytes with the tasks ticked whose key is true in done,
// and those unticked whose key is false. A blocked task stays so unless it is
// ticked. A task's steps go with it, and a group's box with its tasks. No other
// byte changes.
func Marked(data []byte, form Form, done map[string]bool) ([]byte, error) {
	p := parseAs(data, form)
	if p.unreadable != nil {
		return nil, p.unreadable
	}
	var edits []safefile.Edit
	ticked, unticked := map[int]bool{}, map[int]bool{}
	for i, task := range p.Tasks {
		if tick, named := done[task.Key]; named && tick != (task.Mark == Done) {
			ticked[i], unticked[i] = tick, !tick
			for _, c := range p.cells[i] {
				edits = append(edits, c.set(tick)...)
			}
		}
	}
	remains := func(i int) bool { return p.Tasks[i].Mark != Done && !ticked[i] && p.Tasks[i].LeftOut == "" }
	for _, g := range p.groups {
		switch {
		case slices.ContainsFunc(g.tasks, func(i int) bool { return unticked[i] }):
			edits = append(edits, g.cell.set(false)...)
		case slices.ContainsFunc(g.tasks, func(i int) bool { return ticked[i] }) && !slices.ContainsFunc(g.tasks, remains):
			edits = append(edits, g.cell.set(true)...)
		}
	}
	slices.SortFunc(edits, func(a, b safefile.Edit) int { return a.Offset - b.Offset })
	return safefile.Patch(data, edits...), nil
}
