package resolve

import "strings"

// write returns the base with the changes made, in the layout that the sides gave it. If
// one has put a list's items on lines of their own, the other's get theirs too.
func (p passages) write(agreed []change) (string, bool) {
	var out []token
	next, last := 0, change{end: -1}
	keep := func(end int) bool {
		for ; next < end; next++ {
			t := p.base[next]
			var ok bool
			if t.gap, ok = p.gapBefore(next, last); !ok {
				return false
			}
			t.line = kept
			out = append(out, t)
		}
		return true
	}
	for _, c := range agreed {
		if !keep(c.start) {
			return "", false
		}
		out = append(out, c.tokens...)
		// A change that takes a token's place goes where the other side has moved that.
		if len(c.tokens) > 0 && c.side != both && c.tokens[0].gap == p.base[c.start].gap && (!c.inserts() || p.role(c) >= firstItems) {
			if gap, ok := p.gaps[c.side.other()][c.start]; ok && !p.base[c.start].closes() && !c.tokens[0].closes() {
				out[len(out)-len(c.tokens)].gap = gap
			}
		}
		next, last = c.end, c
	}
	if !keep(len(p.base)) {
		return "", false
	}
	pairBrackets(out)
	var text strings.Builder
	for i, t := range out {
		if i > 0 && out[i-1].is(",") && t.parent >= 0 && out[t.parent].partner >= 0 && t.kind != comment && t.line != kept {
			if first := out[t.parent+1]; first.beginsLine() && !t.listed && !t.beginsLine() {
				t.gap = first.gap
			} else if !first.beginsLine() && t.listed && !out[out[t.parent].partner].beginsLine() {
				t.gap = " "
			}
		}
		if i > 0 && !p.mayFollow(out[i-1], t) {
			return "", false
		}
		text.WriteString(t.gap + t.text)
	}
	return text.String(), true
}

// kept is the line of a token that comes from the base.
const kept = -1

// gapBefore returns the space before a token of the base that both sides keep.
func (p passages) gapBefore(i int, last change) (string, bool) {
	t, ourGap, theirGap := p.base[i], p.gaps[ours][i], p.gaps[theirs][i]
	gap, ok := choose(t.gap, ourGap, theirGap)
	afterChange := last.end == i && last.side != both && !t.closes()
	if afterChange && (!ok || last.next.beginsLine() && !strings.Contains(gap, "\n")) {
		return last.next.gap, true
	}
	if ok {
		return gap, true
	}
	our, their := token{gap: ourGap}, token{gap: theirGap}
	if p.indented && t.parent < 0 && our.indent() != their.indent() {
		return "", false
	}
	if their.beginsLine() && !our.beginsLine() {
		return theirGap, true
	}
	return ourGap, true
}

// mayFollow reports whether t, with its space, is still itself after previous.
func (p passages) mayFollow(previous, t token) bool {
	rest := strings.TrimLeft(t.gap, " \t\r")
	switch {
	case previous.kind == comment && !previous.goesOn && strings.HasPrefix(previous.text, p.comment):
		return strings.HasPrefix(rest, "\n")
	case t.is(",") || strings.HasPrefix(rest, ","):
		return !previous.is(",") && !previous.opens()
	}
	return t.gap != "" || t.kind != name || previous.kind != name
}
