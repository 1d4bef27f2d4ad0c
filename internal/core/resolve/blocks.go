package resolve

import (
	"maps"
	"math"
	"slices"
	"strings"
)

// joinInsertions returns the lines that the two sides added at one place. What goes on
// with the block above comes before what ends it, so that one side's statement does not
// end up in the other's new function.
func (p program) joinInsertions(our, their hunk) ([]string, bool) {
	a, b := p.tokens(our), p.tokens(their)
	if len(a) == 0 || len(b) == 0 || a[0].goesOn || b[0].goesOn {
		return slices.Concat(our.lines, their.lines), true
	}
	if allImports(our.lines) && allImports(their.lines) {
		return joinBlocks(our.lines, their.lines), true
	}
	ourDepth, _ := nesting(a)
	theirDepth, _ := nesting(b)
	if ourDepth != 0 && theirDepth != 0 {
		return nil, false
	}
	if parent := a[0].parent; parent >= 0 && (p.base.indented || !p.sides[ours].tokens[parent].is("{")) {
		return slices.Concat(our.lines, their.lines), true
	}
	parts := append(p.cutAtOutdents(our), p.cutAtOutdents(their)...)
	slices.SortStableFunc(parts, func(a, b part) int { return b.indent - a.indent })
	if last := len(parts) - 1; parts[last-1].leadsOn && !parts[last].leadsOn {
		parts[last-1], parts[last] = parts[last], parts[last-1]
	}
	var lines []string
	for _, part := range parts {
		lines = append(lines, part.lines...)
	}
	return lines, true
}

// part is some of an insertion's lines, none of which is further out than the first.
type part struct {
	lines   []string
	indent  int
	leadsOn bool
}

// cutAtOutdents cuts an insertion wherever it leaves a block.
func (p program) cutAtOutdents(h hunk) []part {
	version, end := p.sides[h.side], h.from+len(h.lines)
	var parts []part
	from, indent := h.from, math.MaxInt
	after, depth := h.from, 0 // the line after the last code, and the brackets open there
	for _, t := range p.tokens(h) {
		if t.kind == comment {
			continue
		}
		if t.beginsLine() && !t.goesOn && depth == 0 && t.indent() < indent {
			if indent != math.MaxInt {
				parts, from = append(parts, part{lines: version.lines[from:after], indent: indent}), after
			}
			indent = t.indent()
		}
		after, depth = t.line+1, max(0, depth+t.step())
	}
	if indent == math.MaxInt {
		indent = p.tokens(h)[0].indent()
	}
	return append(parts, part{version.lines[from:end], indent, !blank(version.lines[end-1]) && leadsOn(p.tokens(h))})
}

// leadsOn reports whether tokens end with something that belongs to the next line: a
// comment, a decorator, or the head of a block.
func leadsOn(tokens []token) bool {
	last := len(tokens) - 1
	if depth, _ := nesting(tokens); depth > 0 || tokens[last].is(":") {
		return true
	}
	for last > 0 && (!tokens[last].beginsLine() || !selfContained(tokens[last:])) {
		last--
	}
	return tokens[last].kind == comment || tokens[last].is("@", "#")
}

// repeatsItself reports whether the sides added the same nearby, in ways that did not add
// up to one change: merged has it twice.
func (p program) repeatsItself(hunks []hunk, merged []string) bool {
	const nearby = 30
	tally := func(lines []string) map[string]int {
		counts := map[string]int{}
		for _, line := range lines {
			counts[strings.Join(strings.FieldsFunc(line, func(r rune) bool { return !isWordRune(r) }), " ")]++
		}
		delete(counts, "")
		return counts
	}
	base, our, their, got := tally(p.base.lines), tally(p.sides[ours].lines), tally(p.sides[theirs].lines), tally(merged)
	for _, h := range hunks {
		added := slices.DeleteFunc(slices.Collect(maps.Keys(tally(h.lines))), func(line string) bool { return base[line] > 0 })
		if len(added) == 0 || p.sides[h.side].imports(h.from) ||
			slices.ContainsFunc(added, func(line string) bool { return got[line] <= max(our[line], their[line]) }) {
			continue
		}
		for _, other := range hunks {
			if other.side == h.side || other.start > h.end+nearby || h.start > other.end+nearby {
				continue
			}
			if has := tally(other.lines); !slices.ContainsFunc(added, func(line string) bool { return has[line] == 0 }) {
				return true
			}
		}
	}
	return false
}

// strandsAny reports whether one side adds to lines that the other has taken away.
func (p program) strandsAny(hunks []hunk) bool {
	for _, insertion := range hunks {
		added := p.tokens(insertion)
		if !insertion.inserts() || len(added) == 0 {
			continue
		}
		for _, h := range hunks {
			old, now := p.base.between(h.start, h.end), p.tokens(h)
			if h.side == insertion.side || len(old) == 0 {
				continue
			}
			if h.start == insertion.start && intrudes(added, old, now) || h.end == insertion.start && strands(old, now, added) {
				return true
			}
		}
	}
	return false
}

// intrudes reports whether lines that were added before old are out of place before now.
func intrudes(added, old, now []token) bool {
	if len(now) == 0 {
		return leadsOn(added)
	}
	return now[0].indent() > max(old[0].indent(), outermost(added))
}

// strands reports whether lines that were added after old are in another block after now.
func strands(old, now, added []token) bool {
	depth := added[0].indent()
	if min(depth, outermost(old)) != min(depth, outermost(now)) {
		return true
	}
	// A block that keeps few of its names is another one.
	before, after, kept := countNames(old), countNames(now), 0
	for name := range before {
		kept += min(1, after[name])
	}
	return depth > outermost(old) && 2*kept < len(before)
}

// outermost returns the least indentation of the lines of tokens.
func outermost(tokens []token) int {
	least := math.MaxInt
	for _, t := range tokens {
		if t.beginsLine() && !t.goesOn && t.kind != comment {
			least = min(least, t.indent())
		}
	}
	return least
}
