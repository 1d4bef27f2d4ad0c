package resolve

import "slices"

// pairLines returns the index pairs, in order, of the lines of s and what side has made of
// them: the same line, however it is indented, or one that is much like it.
func (s source) pairLines(side source) (pairs [][2]int) {
	b, o := 0, 0
	for _, m := range append(matches(s.trimmed(), side.trimmed()), [2]int{len(s.lines), len(side.lines)}) {
		if m[0] < len(s.lines) && s.beginsWithCloser(m[0]) {
			continue
		}
		if b < m[0] && o < m[1] {
			pairs = append(pairs, s.pairChangedLines(side, [2]int{b, o}, m)...)
		}
		pairs, b, o = append(pairs, m), m[0]+1, m[1]+1
	}
	// A block with another head, and none of the same lines, is another block.
	for i := len(pairs) - 2; i >= 0; i-- {
		head, next := pairs[i][0], i+1
		for next < len(pairs)-1 && blank(s.lines[pairs[next][0]]) {
			next++
		}
		if end := s.lineThatCloses(head); end > head+1 && pairs[next][0] > end && s.trimmedLine(head) != side.trimmedLine(pairs[i][1]) && side.lineThatCloses(pairs[i][1]) >= 0 {
			pairs = slices.Delete(pairs, i, i+1)
		}
	}
	// Closing brackets all look alike, so they go by their opening ones.
	for i := 0; i < len(pairs)-1; i++ {
		closers := [2]int{s.lineThatCloses(pairs[i][0]), side.lineThatCloses(pairs[i][1])}
		if min(closers[0], closers[1]) < 0 {
			continue
		}
		// New clauses, such as "} else if {", may have come before it.
		for line := closers[1]; line >= 0; line = side.lineThatCloses(line) {
			if side.trimmedLine(line) == s.trimmedLine(closers[0]) {
				closers[1] = line
				break
			}
		}
		pairs = insertInOrder(pairs, closers)
	}
	return pairs[:len(pairs)-1]
}

// insertInOrder adds a pair between two others, unless it would cross one.
func insertInOrder(pairs [][2]int, pair [2]int) [][2]int {
	at, taken := slices.BinarySearchFunc(pairs, pair[0], func(p [2]int, i int) int { return p[0] - i })
	if taken || pairs[at-1][1] >= pair[1] || pair[1] >= pairs[at][1] {
		return pairs
	}
	return slices.Insert(pairs, at, pair)
}

// pairChangedLines pairs lines that have at least half of the shorter one in common.
func (s source) pairChangedLines(side source, start, end [2]int) (pairs [][2]int) {
	a, b := s.passage(start[0], end[0]), side.passage(start[1], end[1])
	aligned := align(a, b)
	shared, last := map[[2]int]int{}, [2]int{-1, -1}
	for _, p := range aligned[:len(aligned)-1] {
		lines := [2]int{a[p[0]].line, b[p[1]].line}
		shared[lines]++
		shorter := min(len(s.between(lines[0], lines[0]+1)), len(side.between(lines[1], lines[1]+1)))
		if 2*shared[lines] >= shorter && lines[0] > last[0] && lines[1] > last[1] && !s.beginsWithCloser(lines[0]) && !side.beginsWithCloser(lines[1]) {
			pairs, last = append(pairs, lines), lines
		}
	}
	return pairs
}

func (s source) beginsWithCloser(line int) bool {
	tokens := s.between(line, line+1)
	return len(tokens) > 0 && tokens[0].closes()
}

// lineThatCloses returns the line that begins by closing the last bracket which a line
// leaves open, or -1.
func (s source) lineThatCloses(line int) int {
	for _, t := range slices.Backward(s.between(line, line+1)) {
		if !t.opens() {
			continue
		}
		if closer := s.tokens[t.partner]; closer.line > line && closer.beginsLine() {
			return closer.line
		}
	}
	return -1
}

// trimmed returns the lines without their indentation, unless it is part of a string.
func (s source) trimmed() []string {
	lines := make([]string, len(s.lines))
	for i := range lines {
		lines[i] = s.trimmedLine(i)
	}
	return lines
}

func (s source) trimmedLine(line int) string {
	switch {
	case line < 0:
		return ""
	case s.inString(line) || blank(s.lines[line]):
		return s.lines[line]
	}
	return s.lines[line][len(indentation(s.lines[line])):]
}

func (s source) inString(line int) bool {
	tokens := s.between(line, line+1)
	return len(tokens) > 0 && tokens[0].goesOn && tokens[0].kind == literal
}
