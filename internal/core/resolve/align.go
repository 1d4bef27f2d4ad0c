package resolve

import (
	"slices"
	"strings"
)

// passage returns the tokens of some lines, to be merged. The last is an empty one, for
// the space at the end. A comma before a closing bracket counts as space, since it comes
// and goes with the layout.
func (s source) passage(start, end int) []token {
	var tokens []token
	size := 0
	text := "\n" + strings.Join(s.lines[start:end], "")
	for i, t := range s.between(start, end) {
		if i == 0 {
			t.gap = "\n" + strings.Join(s.lines[start:t.line], "") + t.gap[len(t.gap)-t.indent():]
		}
		size += len(t.gap) + len(t.text)
		if last := len(tokens) - 1; t.closes() && last >= 0 && tokens[last].is(",") {
			t.gap, tokens = tokens[last].gap+","+t.gap, tokens[:last]
		}
		tokens = append(tokens, t)
	}
	tokens = append(tokens, token{gap: text[size:]})
	pairBrackets(tokens)
	return tokens
}

func sameToken(a, b token) bool { return a.text == b.text && a.kind == b.kind && a.goesOn == b.goesOn }

// maxPairs bounds the time and memory of an alignment.
const maxPairs = 1 << 21

// align returns the index pairs of the tokens that two passages share. Each run of
// them has a cost, so a stray comma or name in new code is not taken for the old one.
func align(a, b []token) [][2]int {
	if len(a)*len(b) > maxPairs {
		return [][2]int{{len(a) - 1, len(b) - 1}}
	}
	const runCost = 6
	// The best scores from a[i] and b[j] on: inside a run, and outside of one.
	width := len(b) + 1
	inside, outside := make([]int32, (len(a)+1)*width), make([]int32, (len(a)+1)*width)
	matched := func(i, j int) int32 {
		if !sameToken(a[i], b[j]) {
			return -1
		}
		score := 4 + inside[(i+1)*width+j+1]
		if a[i].kind != symbol {
			score += 2
		}
		if a[i].beginsLine() == b[j].beginsLine() {
			score++
		}
		if i == len(a)-1 { // the ends always match
			score += 4 * runCost
		}
		return score
	}
	for i := len(a) - 1; i >= 0; i-- {
		for j := len(b) - 1; j >= 0; j-- {
			at, score := i*width+j, matched(i, j)
			skipped := max(outside[at+width], outside[at+1])
			inside[at], outside[at] = max(skipped, score), max(skipped, score-runCost)
		}
	}
	var pairs [][2]int
	for i, j, inRun := 0, 0, true; i < len(a) && j < len(b); {
		at, score := i*width+j, matched(i, j)
		inRun = inRun && inside[at] == score || outside[at] == score-runCost
		switch {
		case inRun:
			pairs = append(pairs, [2]int{i, j})
			i, j = i+1, j+1
		case outside[at+width] >= outside[at+1]:
			i++
		default:
			j++
		}
	}
	return matchBrackets(a, b, pairs)
}

// matchBrackets has closing brackets match just where their opening ones do. From f(x)
// to f(g(x)), the new one is the inner.
func matchBrackets(a, b []token, pairs [][2]int) [][2]int {
	var closers [][2]int
	for _, p := range pairs {
		closer := [2]int{a[p[0]].partner, b[p[1]].partner}
		if a[p[0]].opens() && min(closer[0], closer[1]) >= 0 {
			closers = append(closers, closer)
		}
	}
	pairs = slices.DeleteFunc(pairs, func(p [2]int) bool {
		return a[p[0]].closes() && max(a[p[0]].partner, b[p[1]].partner) >= 0
	})
	for _, c := range closers {
		pairs = insertInOrder(pairs, c)
	}
	return pairs
}

// change replaces the base's tokens from start up to end.
type change struct {
	start, end int
	tokens     []token
	next       token // what follows it on its side
	side       side
}

func (c change) inserts() bool { return c.start == c.end }

// changes returns what turns one passage into another, and the space that this has before
// each token that it keeps.
func changes(base, changed []token, by side) ([]change, map[int]string) {
	var all []change
	gaps := map[int]string{}
	pairs := align(base, changed)
	for i := 1; i < len(pairs); i++ {
		slide(base, changed, pairs, i)
	}
	b, c := 0, 0
	for _, p := range pairs {
		if p != [2]int{b, c} {
			all = append(all, change{b, p[0], changed[c:p[1]], changed[p[1]], by})
		}
		gaps[p[0]] = changed[p[1]].gap
		b, c = p[0]+1, p[1]+1
	}
	return all, gaps
}

// slide moves the insertion or deletion before pairs[at] to the best of the places where
// it has the same effect, so that both sides name one place alike. Alignment has left
// it as late as it can be. The best has a comma first, or else begins a line or a list.
func slide(base, changed []token, pairs [][2]int, at int) {
	axis, tokens := 1, changed
	if pairs[at][1] == pairs[at-1][1]+1 {
		axis, tokens = 0, base
	}
	start, end := pairs[at-1][axis]+1, pairs[at][axis]
	if start == end || pairs[at][1-axis] != pairs[at-1][1-axis]+1 {
		return
	}
	best, bestRank := 0, 0
	for by := 0; ; by++ {
		first, rank := start-by, 0
		switch {
		case !selfContained(tokens[first : end-by]):
		case tokens[first].is(",", "|"):
			rank = 3
		case tokens[first].beginsLine() && tokens[end-by].beginsLine():
			rank = 2
		case tokens[end-by-1].is(",") && first > 0 && tokens[first-1].opens():
			rank = 1
		}
		if rank > bestRank {
			best, bestRank = by, rank
		}
		i := at - by - 1
		if i < 0 || pairs[i] != [2]int{pairs[at-1][0] - by, pairs[at-1][1] - by} || !sameToken(tokens[first-1], tokens[end-by-1]) {
			break
		}
	}
	for i := at - best; i < at; i++ {
		pairs[i][axis] += end - start
	}
}
