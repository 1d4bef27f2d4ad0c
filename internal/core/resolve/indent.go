package resolve

import (
	"slices"
	"strings"
)

// shareIndentation gives all three versions the indentation that either side has changed.
// Then a side that wraps some lines in a block has only added that block's ends, and what
// the other does among those lines is in the block too.
func (p program) shareIndentation() (program, bool) {
	for _, mover := range []side{ours, theirs} {
		base, other, ok := p.followIndentation(mover)
		if !ok {
			return p, false
		}
		if slices.Equal(base, p.base.lines) {
			continue
		}
		var baseOK, otherOK bool
		p.base, baseOK = p.base.read(base)
		p.sides[mover.other()], otherOK = p.base.read(other)
		if !baseOK || !otherOK {
			return p, false
		}
	}
	return p, true
}

// shift is a change of indentation: what is taken from the start of a line, and put there.
type shift struct{ from, to string }

func (s shift) width() int { return len(s.to) - len(s.from) }

func shiftBetween(old, now string) shift {
	s := shift{indentation(old), indentation(now)}
	for s.from != "" && s.to != "" && s.from[len(s.from)-1] == s.to[len(s.to)-1] {
		s = shift{s.from[:len(s.from)-1], s.to[:len(s.to)-1]}
	}
	return s
}

func indentation(line string) string { return line[:len(line)-len(strings.TrimLeft(line, " \t"))] }
func blank(line string) bool         { return strings.TrimSpace(line) == "" }

// followIndentation returns the lines of the base and of the other side, indented as mover
// has. It fails where it cannot tell which block a line belongs in.
func (p program) followIndentation(mover side) (baseLines, otherLines []string, ok bool) {
	base, moved, other := p.base, p.sides[mover], p.sides[mover.other()]
	shifts, inMoved := map[int]shift{}, map[int]int{}
	for _, pair := range p.pairs[mover] {
		if !blank(base.lines[pair[0]]) && !base.inString(pair[0]) {
			shifts[pair[0]], inMoved[pair[0]] = shiftBetween(base.lines[pair[0]], moved.lines[pair[1]]), pair[1]
		}
	}
	base.inferShifts(shifts)

	otherShifts := map[int]shift{}
	movedHeads, otherHeads := headLines(moved.lines), headLines(other.lines)
	for _, pair := range p.pairs[mover.other()] {
		b, o := pair[0], pair[1]
		switch at, kept := inMoved[b]; {
		case blank(base.lines[b]) || base.inString(b):
		case shifts[b] == shift{} || shiftBetween(base.lines[b], other.lines[o]) == shift{}:
			otherShifts[o] = shifts[b]
		case kept && moved.trimmedLine(movedHeads[at]) == other.trimmedLine(otherHeads[o]):
			otherShifts[o], shifts[b] = shift{}, shift{}
		default: // the sides have put it in different blocks
			return nil, nil, false
		}
	}
	other.inferShifts(otherShifts)

	b, o := 0, 0
	for _, pair := range append(slices.Clip(p.pairs[mover.other()]), [2]int{len(base.lines), len(other.lines)}) {
		old, now := base.between(b, pair[0]), other.between(o, pair[1])
		if len(now) > 0 && (len(old) > 0 && shifts[old[0].line] != otherShifts[now[0].line] || other.takesIn(pair[1], otherShifts)) {
			return nil, nil, false
		}
		b, o = pair[0]+1, pair[1]+1
	}
	return base.shifted(shifts), other.shifted(otherShifts), true
}

// takesIn reports whether shifts would move a line into the block that ends before it,
// where no bracket says that it ends.
func (s source) takesIn(line int, shifts map[int]shift) bool {
	next := s.first[line]
	if !s.indented || next == len(s.tokens) {
		return false
	}
	before, after := s.tokens[next-1], s.tokens[next]
	head := before.line
	if before.closes() {
		head = s.tokens[before.partner].line
	}
	return shifts[after.line].width() > shifts[head].width() && (before.is(":") || len(indentation(s.lines[head])) > after.indent())
}

// headLines returns, for each line, the last one before it that is indented less, or -1.
func headLines(lines []string) []int {
	heads, last := make([]int, len(lines)), -1
	for i, line := range lines {
		heads[i] = last
		if blank(line) {
			continue
		}
		for heads[i] >= 0 && len(indentation(lines[heads[i]])) >= len(indentation(line)) {
			heads[i] = heads[heads[i]]
		}
		last = i
	}
	return heads
}

// inferShifts gives each line that has no shift that of its neighbours in its block if
// they agree, and otherwise that of the line which heads the block.
func (s source) inferShifts(shifts map[int]shift) {
	code := slices.Clone(s.lines)
	for i := range code {
		if s.inString(i) {
			code[i] = ""
		}
	}
	heads := headLines(code)
	previous := map[int]int{} // the last line so far under each head
	next := 0                 // the next line that has a shift
	for i, line := range code {
		if blank(line) {
			continue
		}
		sibling, follows := previous[heads[i]]
		previous[heads[i]] = i
		if _, known := shifts[i]; known {
			continue
		}
		if s.beginsWithCloser(i) {
			shifts[i] = shifts[s.tokens[s.tokens[s.first[i]].partner].line]
			continue
		}
		for ; next < len(code); next++ {
			if _, known := shifts[next]; known && next > i {
				break
			}
		}
		shifts[i] = shifts[heads[i]]
		if follows && next < len(code) && len(indentation(code[next])) >= len(indentation(line)) && shifts[sibling] == shifts[next] {
			shifts[i] = shifts[sibling]
		}
	}
}

func (s source) shifted(shifts map[int]shift) []string {
	lines := slices.Clone(s.lines)
	for i, by := range shifts {
		if rest, ok := strings.CutPrefix(lines[i], by.from); ok && !blank(rest) {
			lines[i] = by.to + rest
		}
	}
	return lines
}
