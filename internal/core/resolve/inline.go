package resolve

import (
	"cmp"
	"slices"
	"strings"
)

// passages are the three versions of some lines that both sides changed.
type passages struct {
	language
	base []token
	gaps [2]map[int]string // each side's space before the tokens of base that it keeps
}

// mergeInline merges within lines. The sides may change different parts of a statement,
// and add to one list, but they may not both change one expression.
func mergeInline(l language, base, ourTokens, theirTokens []token) ([]string, bool) {
	p := passages{language: l, base: base}
	var all []change
	for by, tokens := range [][]token{ourTokens, theirTokens} {
		var own []change
		own, p.gaps[by] = changes(base, tokens, side(by))
		all = append(all, own...)
	}
	slices.SortStableFunc(all, func(a, b change) int {
		return cmp.Or(a.start-b.start, a.end-b.end, int(p.role(a)-p.role(b)))
	})
	var agreed []change
	for _, c := range all {
		for len(agreed) > 0 {
			both, ok := p.combine(agreed[len(agreed)-1], c)
			if !ok {
				break
			}
			c, agreed = both, agreed[:len(agreed)-1]
		}
		for _, earlier := range slices.Backward(agreed) {
			if c.start < earlier.end || earlier.side.other() == c.side && !p.independent(earlier, c) {
				return nil, false
			}
		}
		agreed = append(agreed, c)
	}
	hasOwn := func(by side) bool { return slices.ContainsFunc(agreed, func(c change) bool { return c.side == by }) }
	if hasOwn(ours) && hasOwn(theirs) && (p.rewrites(ours) || p.rewrites(theirs)) {
		return nil, false
	}
	text, ok := p.write(agreed)
	text, startsLine := strings.CutPrefix(text, "\n")
	return slices.Collect(strings.Lines(text)), ok && startsLine
}

// rewrites reports whether a side keeps so little that what it has is other code, which
// the other side's changes were not meant for.
func (p passages) rewrites(by side) bool {
	names, kept := 0, 0
	for i, t := range p.base {
		if t.kind == name {
			names++
			if _, ok := p.gaps[by][i]; ok {
				kept++
			}
		}
	}
	return names > 3 && 3*kept < names
}

// role is what an insertion is to the code around it. Those at one place go in this order.
type role int

const (
	suffix     role = iota // more of what comes before
	nextItems              // ", x"
	wholeLines             // statements, or items that end their lines
	firstItems             // "x, "
	prefix                 // more of what comes after
	unclear
)

func (p passages) role(c change) role {
	if len(c.tokens) == 0 {
		return unclear
	}
	first, last, after := c.tokens[0], c.tokens[len(c.tokens)-1], p.base[c.end]
	atStart := p.base[c.start].beginsLine() || c.start > 0 && (p.base[c.start-1].opens() || p.base[c.start-1].is(","))
	atEnd := after.beginsLine() || after.closes() || after.is(",", ";")
	switch {
	case first.is(",") && atEnd && selfContained(c.tokens):
		return nextItems
	case first.beginsLine() && c.next.beginsLine() && after.beginsLine():
		return wholeLines
	case last.is(",") && atStart && selfContained(c.tokens):
		return firstItems
	case atEnd && !first.beginsLine():
		return suffix
	case atStart:
		return prefix
	}
	return unclear
}

// combine returns one change that does what two do, if they have something in common.
func (p passages) combine(a, b change) (change, bool) {
	if a.side == b.side {
		return a, false
	}
	if a.side == theirs {
		a, b = b, a
	}
	for _, pair := range [][2]change{{a, b}, {b, a}} {
		if whole, part := pair[0], pair[1]; p.includes(whole, part) {
			if p.includes(part, whole) {
				whole.side = both
			}
			return whole, true
		}
	}
	if a.start != b.start || a.end != b.end {
		return a, false
	}
	if a.inserts() && a.start > 0 && p.base[a.start-1].opens() && p.base[a.end].closes() {
		return p.fill(a, b)
	}
	// After what they share, each has its own items.
	for shared := range min(len(a.tokens), len(b.tokens)) {
		if shared > 0 && !sameToken(a.tokens[shared-1], b.tokens[shared-1]) {
			break
		}
		restA, restB := a, b
		restA.tokens, restB.tokens = a.tokens[shared:], b.tokens[shared:]
		if shared == 0 && !a.inserts() {
			continue
		}
		r := p.role(restA)
		if r == p.role(restB) && (r == nextItems || r == firstItems && shared == 0) || isAlternative(restA.tokens) && isAlternative(restB.tokens) {
			a.tokens, a.side = slices.Concat(a.tokens[:shared], joinItems(restA.tokens, restB.tokens)), both
			return a, true
		}
	}
	return a, false
}

// includes reports whether whole does all that part does.
func (p passages) includes(whole, part change) bool {
	n, extra := len(part.tokens), len(whole.tokens)-len(part.tokens)
	if extra < 0 || part.start < whole.start || part.end > whole.end {
		return false
	}
	if n == 0 {
		return extra == 0
	}
	// A value is not included in an expression that begins with it.
	leads := part.start == whole.start && slices.EqualFunc(whole.tokens[:n], part.tokens, sameToken)
	trails := part.end == whole.end && slices.EqualFunc(whole.tokens[extra:], part.tokens, sameToken)
	if extra == 0 {
		return leads && trails || (leads || trails) && !part.inserts()
	}
	// And what whole has besides may be an edit of an item or a line that part deleted.
	if old := p.base[part.start:part.end]; len(old) > 1 && part.end-part.start == whole.end-whole.start &&
		slices.ContainsFunc(old[1:], func(t token) bool { return t.is(",") || t.beginsLine() }) {
		return false
	}
	if leads && part.inserts() && part.tokens[0].is(",") && whole.tokens[n].is(":", "=") {
		return false // the item a is not a part of a: 1
	}
	return leads && (separates(whole.tokens[n]) || whole.tokens[n].beginsLine() || separates(whole.tokens[n-1]) || part.end < whole.end) ||
		trails && (separates(whole.tokens[extra-1]) || whole.tokens[extra].beginsLine() || separates(whole.tokens[extra]) || part.start > whole.start)
}

// fill joins what both sides put between two brackets that were empty.
func (p passages) fill(a, b change) (change, bool) {
	keyed := func(c change) bool { return len(c.tokens) > 2 && c.tokens[1].is(":") }
	bracket := p.base[a.start-1]
	indexes := bracket.is("[") && a.start > 1 && p.base[a.start-2].endsValue()
	if !selfContained(a.tokens) || !selfContained(b.tokens) || indexes || bracket.is("{") && (!keyed(a) || !keyed(b)) {
		return a, false
	}
	comma := []token{{text: ","}}
	a.tokens, a.side = joinItems(slices.Concat(comma, a.tokens), slices.Concat(comma, b.tokens))[1:], both
	return a, true
}

// joinItems returns our items and then theirs, but for those that both begin with. The
// order is never another, since parameters and arguments must get the same one.
func joinItems(ourItems, theirItems []token) []token {
	shared := 0
	for i := 0; i < min(len(ourItems), len(theirItems)) && sameToken(ourItems[i], theirItems[i]); i++ {
		if ourItems[i].is(",") && selfContained(ourItems[:i]) {
			shared = i
		}
	}
	if shared > 0 && !theirItems[0].is(",") {
		shared++
	}
	joined := slices.Concat(ourItems, theirItems[shared:])
	for i := max(1, len(ourItems)); i < min(len(joined), len(ourItems)+2); i++ {
		if joined[i-1].is(",") && joined[i].gap == "" {
			joined[i].gap = " "
		}
	}
	return joined
}

// isAlternative reports whether tokens add to a union of types or of flags.
func isAlternative(tokens []token) bool {
	return tokens[0].is("|") && selfContained(tokens) && !slices.ContainsFunc(tokens, func(t token) bool { return t.is(";", "=") })
}

func separates(t token) bool { return t.is(",", ";", "=", ":=", ":", "=>") }

// independent reports whether two changes, of which a comes first, are to different
// expressions. Two ways to mend one, such as i <= n and i < n+1, would add up to a fault.
func (p passages) independent(a, b change) bool {
	if a.end == b.start {
		return p.mayTouch(a, b)
	}
	between := p.base[a.end:b.start]
	if !selfContained(between) || p.renames(a, b) || p.renames(b, a) || p.standsAlone(a) || p.standsAlone(b) {
		return true
	}
	for i := a.end; i <= b.start; i++ {
		if p.base[i].beginsLine() || i < b.start && separates(p.base[i]) {
			if selfContained(p.base[a.end:i]) {
				return true
			}
		}
	}
	return false
}

// mayTouch is independent for two changes with nothing between them.
func (p passages) mayTouch(a, b change) bool {
	first, second := p.role(a), p.role(b)
	// The line or the item ends here, in the base and on both sides.
	boundary := p.base[b.start].beginsLine() && a.next.beginsLine() && (len(b.tokens) == 0 || b.tokens[0].beginsLine()) ||
		p.base[b.start].is(",") && (len(b.tokens) == 0 || b.tokens[0].is(",")) ||
		a.end > 0 && p.base[a.end-1].is(",") && (len(a.tokens) == 0 || a.tokens[len(a.tokens)-1].is(","))
	switch {
	case a.inserts() && b.inserts():
		flat := func(c change) bool {
			return selfContained(c.tokens) && c.tokens[0].indent() == outermost(slices.Concat(a.tokens, b.tokens)) && !leadsOn(c.tokens)
		}
		return first < second && second != unclear && (first != suffix || second != prefix || p.base[a.end].beginsLine()) ||
			first == wholeLines && second == wholeLines && flat(a) && flat(b)
	case a.inserts():
		beforeOurItems := a.side == theirs && addsItems(p.base[b.start:b.end], b.tokens)
		return first == firstItems && !beforeOurItems ||
			first == wholeLines && (len(b.tokens) > 0 || !leadsOn(a.tokens)) ||
			first == nextItems || first == suffix && boundary
	case b.inserts():
		afterTheirItems := b.side == ours && addsItems(p.base[a.start:a.end], a.tokens)
		return second == nextItems && !afterTheirItems ||
			second == wholeLines && boundary && !strands(p.base[a.start:a.end], a.tokens, b.tokens) ||
			second == prefix && boundary || second == firstItems
	}
	return boundary
}

// addsItems reports whether a replacement makes its list longer. Then it is not known
// where in it the other side's item would belong.
func addsItems(old, replacement []token) bool {
	commas := func(tokens []token) (n int) {
		depth := 0
		for _, t := range tokens {
			if depth = max(0, depth+t.step()); depth == 0 && t.is(",") {
				n++
			}
		}
		return n
	}
	return commas(replacement) > commas(old)
}

// renames reports whether c only puts one name for another, of which the other side's
// change has neither.
func (p passages) renames(c, other change) bool {
	plain := func(t token) bool {
		return t.kind == name && !slices.ContainsFunc(other.tokens, func(o token) bool { return sameToken(o, t) }) &&
			!t.is("true", "false", "True", "False", "and", "or", "not", "in", "is", "nil", "null", "None")
	}
	return c.end == c.start+1 && len(c.tokens) == 1 && plain(p.base[c.start]) && plain(c.tokens[0])
}

// standsAlone reports whether c adds items or lines, and so changes no expression.
func (p passages) standsAlone(c change) bool {
	return c.inserts() && slices.Contains([]role{nextItems, wholeLines, firstItems}, p.role(c))
}
