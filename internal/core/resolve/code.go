package resolve

import (
	"cmp"
	"slices"
	"strings"
)

type side int

const (
	ours side = iota
	theirs
	both
)

func (s side) other() side { return 1 - s }

// program is the three versions of a file in a language that we can read.
type program struct {
	base  source
	sides [2]source
	pairs [2][][2]int // the base's lines, with those of each side
}

func readProgram(l language, base, ourLines, theirLines []string) (p program, ok bool) {
	var baseOK, ourOK, theirOK bool
	p.base, baseOK = l.read(base)
	p.sides[ours], ourOK = l.read(ourLines)
	p.sides[theirs], theirOK = l.read(theirLines)
	return p, baseOK && ourOK && theirOK
}

// hunk is an edit by one side, whose lines begin at from in that side's version.
type hunk struct {
	edit
	side side
	from int
}

func (p program) tokens(h hunk) []token {
	return p.sides[h.side].between(h.from, h.from+len(h.lines))
}

// merge merges by lines where it can, and within them where both sides changed the same.
func (p program) merge() ([]string, bool) {
	for by, version := range p.sides {
		p.pairs[by] = p.base.pairLines(version)
	}
	aligned, ok := p.shareIndentation()
	if !ok {
		return nil, false
	}
	lines, ok := aligned.mergeHunks()
	if !ok {
		return nil, false
	}
	merged, ok := p.base.read(lines)
	if !ok {
		return nil, false
	}
	if lines = p.importOnce(merged); len(lines) < len(merged.lines) {
		merged, ok = p.base.read(lines)
	}
	return lines, ok && p.keepsTokens(merged) && !p.addsFaults(merged) && !p.clashesInNames(merged) && !p.guessesAtArguments(merged)
}

func (p program) mergeHunks() ([]string, bool) {
	var hunks []hunk
	for by, version := range p.sides {
		staying := slices.DeleteFunc(slices.Clone(p.pairs[by]), func(pair [2]int) bool { return p.base.lines[pair[0]] != version.lines[pair[1]] })
		shift := 0
		for _, e := range editsAround(staying, p.base.lines, version.lines) {
			hunks = append(hunks, hunk{e, side(by), e.start + shift})
			shift += len(e.lines) - (e.end - e.start)
		}
	}
	var peeled []hunk
	for _, group := range groupHunks(hunks, func(last, next hunk) bool { return next.start <= last.end }) {
		for _, h := range group {
			if len(group) > 1 {
				peeled = append(peeled, p.peel(h)...)
			} else {
				peeled = append(peeled, h)
			}
		}
	}
	if p.strandsAny(peeled) {
		return nil, false
	}
	var merged []string
	rewritten := map[string]bool{}
	next := 0
	for _, group := range groupHunks(peeled, p.meets) {
		start, end := extent(group)
		lines, ok := p.mergeWholeLines(group)
		if !ok {
			lines, ok = mergeInline(p.base.language, p.base.passage(start, end), p.passage(group, ours), p.passage(group, theirs))
			if !ok {
				return nil, false
			}
			for _, h := range append(group, hunk{edit: edit{lines: lines}}) {
				for _, line := range h.lines {
					rewritten[line] = true
				}
			}
		}
		merged = append(append(merged, p.base.lines[next:start]...), lines...)
		next = end
	}
	merged = append(merged, p.base.lines[next:]...)
	whole := func(lines []string) []string {
		return slices.DeleteFunc(slices.Clone(lines), func(line string) bool { return rewritten[line] })
	}
	return merged, balanced(whole(p.base.lines), whole(p.sides[ours].lines), whole(p.sides[theirs].lines), whole(merged)) &&
		!p.repeatsItself(peeled, merged)
}

// groupHunks sorts hunks and cuts them into groups. joins is given the hunk that reaches
// furthest so far.
func groupHunks(hunks []hunk, joins func(last, next hunk) bool) (groups [][]hunk) {
	slices.SortStableFunc(hunks, func(a, b hunk) int { return cmp.Or(a.start-b.start, a.end-b.end, int(a.side-b.side)) })
	var last hunk
	for _, h := range hunks {
		if n := len(groups); n > 0 && joins(last, h) {
			groups[n-1] = append(groups[n-1], h)
		} else {
			groups = append(groups, []hunk{h})
		}
		if h.end >= last.end {
			last = h
		}
	}
	return groups
}

func extent(group []hunk) (start, end int) {
	return group[0].start, slices.MaxFunc(group, func(a, b hunk) int { return a.end - b.end }).end
}

// meets reports whether two hunks have to be merged as one: they overlap, add at one
// place, or touch in a list, where the order of the items is at stake.
func (p program) meets(last, next hunk) bool {
	if next.start != last.end || last.side == next.side {
		return next.start < last.end
	}
	if last.inserts() == next.inserts() {
		return last.inserts()
	}
	insertion, replacement := last, next
	if next.inserts() {
		insertion, replacement = next, last
	}
	if p.inParentheses(next.start) && addsItems(p.base.between(replacement.start, replacement.end), p.tokens(replacement)) {
		return true
	}
	// The replacement may have the same lines at that end.
	n, extra := len(insertion.lines), len(replacement.lines)-len(insertion.lines)
	if extra < 0 || !hasWords(insertion.lines) {
		return false
	}
	if last.inserts() {
		return slices.Equal(replacement.lines[:n], insertion.lines)
	}
	return slices.Equal(replacement.lines[extra:], insertion.lines)
}

func hasWords(lines []string) bool {
	return slices.ContainsFunc(lines, func(line string) bool { return strings.ContainsFunc(line, isWordRune) })
}

func (p program) inParentheses(line int) bool {
	rest := p.base.tokens[p.base.first[line]:]
	return len(rest) > 0 && rest[0].parent >= 0 && p.base.tokens[rest[0].parent].is("(")
}

// passage returns what one side has in place of a group's lines.
func (p program) passage(group []hunk, by side) []token {
	start, end := extent(group)
	own := slices.DeleteFunc(slices.Clone(group), func(h hunk) bool { return h.side != by })
	first, last := own[0], own[len(own)-1]
	return p.sides[by].passage(first.from-(first.start-start), last.from+len(last.lines)+end-last.end)
}

// peel parts the statements that a hunk adds at its start and its end from those that it
// changes.
func (p program) peel(h hunk) []hunk {
	if h.inserts() || len(h.lines) < 2 {
		return []hunk{h}
	}
	version, end := p.sides[h.side], h.from+len(h.lines)
	old, changed := p.base.passage(h.start, h.end), version.passage(h.from, end)
	pairs := align(old, changed)
	pairs = pairs[:len(pairs)-1]
	if 2*len(pairs) < len(old) {
		return []hunk{h}
	}
	first, last := pairs[0], pairs[len(pairs)-1]
	from, to := changed[first[1]].line, changed[last[1]].line+1
	if old[first[0]].line != h.start || !version.beginsStatement(from) && !version.followsComma(from) {
		from = h.from
	}
	items := p.base.followsComma(h.end) && version.followsComma(to) && version.followsComma(end)
	if old[last[0]].line != h.end-1 || !version.beginsStatement(to) && !items {
		to = end
	}
	return slices.DeleteFunc([]hunk{
		{edit{h.start, h.start, version.lines[h.from:from]}, h.side, h.from},
		{edit{h.start, h.end, version.lines[from:to]}, h.side, from},
		{edit{h.end, h.end, version.lines[to:end]}, h.side, to},
	}, func(h hunk) bool { return h.inserts() && len(h.lines) == 0 })
}

// beginsStatement reports whether a line is not the rest of the one before it.
func (s source) beginsStatement(line int) bool {
	i := s.first[line]
	if i == 0 || i == len(s.tokens) {
		return true
	}
	t, previous := s.tokens[i], s.tokens[i-1]
	inBlock := t.parent < 0 || !s.indented && (s.tokens[t.parent].is("{") || s.groupsDeclarations(s.tokens, t.parent))
	return inBlock && !t.goesOn && (t.kind != symbol || t.is("}", "@")) &&
		(previous.kind != symbol || previous.closes() || previous.is(";", "{", ":"))
}

func (s source) followsComma(line int) bool {
	return s.first[line] > 0 && s.tokens[s.first[line]-1].is(",")
}

// mergeWholeLines merges a group without looking into its lines, if it can.
func (p program) mergeWholeLines(group []hunk) ([]string, bool) {
	if len(group) != 2 {
		return group[0].lines, len(group) == 1
	}
	a, b := group[0], group[1]
	switch {
	case len(a.lines) == 0 && len(b.lines) == 0:
		return nil, true
	case a.start == b.start && a.end == b.end && slices.Equal(a.lines, b.lines), b.inserts() && includes(a.edit, b.edit):
		return a.lines, true
	case a.inserts() && includes(b.edit, a.edit):
		return b.lines, true
	case a.inserts() && b.inserts():
		return p.joinInsertions(a, b)
	}
	return nil, false
}

// keepsTokens checks a merge by counting, as balanced does, but whatever the layout: each
// word, string and comment is there as often as a side has added or deleted it.
func (p program) keepsTokens(merged source) bool {
	counts := map[string][4]int{}
	for i, version := range []source{p.base, p.sides[ours], p.sides[theirs], merged} {
		for _, t := range version.tokens {
			if t.kind == name || t.kind != symbol && !t.goesOn {
				count := counts[t.text]
				count[i]++
				counts[t.text] = count
			}
		}
	}
	for _, count := range counts {
		a, b, got := count[1]-count[0], count[2]-count[0], count[3]-count[0]
		if got < min(a, b, a+b) || min(a, b) >= 0 && got < max(a, b) || max(a, b) <= 0 && got > min(a, b) {
			return false
		}
	}
	return true
}

// imports reports whether a line is one whole import of the file.
func (s source) imports(line int) bool {
	tokens := s.between(line, line+1)
	if len(tokens) == 0 || tokens[0].goesOn {
		return false
	}
	open := tokens[0].parent
	return isImport(s.lines[line]) || open > 0 && s.tokens[open-1].is("import") && tokens[len(tokens)-1].kind == literal
}

// importOnce drops the second of two imports that the sides added at different places.
func (p program) importOnce(merged source) (lines []string) {
	for i, line := range merged.lines {
		repeats := merged.imports(i) && slices.Contains(lines, line) &&
			!slices.Contains(p.base.lines, line) && slices.Contains(p.sides[ours].lines, line) && slices.Contains(p.sides[theirs].lines, line)
		if !repeats {
			lines = append(lines, line)
		}
	}
	return lines
}
