package scope

import (
	"slices"
	"sort"
	"strings"
	"sync"
)

// Overlaps returns, for each scope, the places of those that it overlaps, in order.
//
// It does not compare every pair. Two entries can meet only if the fixed start of
// one begins the other's. And two that end in files can meet only if the last
// segment of one meets a segment of the other, which tells **/a*.go from **/b*.go.
// Each entry is compared with those that the stricter of these rules leaves.
func Overlaps(scopes []Scope) [][]int {
	var patterns []pattern
	var byStart prefixIndex
	for i, files := range scopes {
		for _, entry := range files {
			for _, text := range expandBraces(entry) {
				p := pattern{i, fixedStart(text + "/"), strings.Split(text, "/")}
				byStart.add(p.start, len(patterns))
				patterns = append(patterns, p)
			}
		}
	}
	byStart.sort()
	byName := sync.OnceValue(func() nameIndex { return indexNames(patterns) })

	const few = 8 // to compare with, which is not worth a second index
	overlaps := make([][]int, len(scopes))
	for i, p := range patterns {
		candidates := byStart.related(p.start)
		if count(candidates) > few && p.endsInFile() {
			if named := byName().candidates(p); count(named) < count(candidates) {
				candidates = named
			}
		}
		overlaps[p.scope] = append(overlaps[p.scope], p.scope)
		for _, list := range candidates {
			for _, c := range list {
				if q := patterns[c.pattern]; c.pattern > i && q.scope != p.scope && pathsMeet(p.segments, q.segments, false, false) {
					overlaps[p.scope], overlaps[q.scope] = append(overlaps[p.scope], q.scope), append(overlaps[q.scope], p.scope)
				}
			}
		}
	}
	for i := range overlaps {
		slices.Sort(overlaps[i])
		overlaps[i] = slices.Compact(overlaps[i])
	}
	return overlaps
}

// pattern is one alternative of an entry.
type pattern struct {
	scope    int
	start    string
	segments []string
}

func (p pattern) last() string { return p.segments[len(p.segments)-1] }

func (p pattern) endsInFile() bool { return looksLikeFile(p.last()) }

// fixedStart returns a pattern up to its first wildcard.
func fixedStart(text string) string {
	if i := strings.IndexAny(text, wildcards+"{}"); i >= 0 {
		return text[:i]
	}
	return text
}

// nameIndex finds patterns by their segments.
type nameIndex struct {
	open           []indexed   // those that do not end in a file
	files, folders prefixIndex // the others, by their last segment and by each before it
}

func indexNames(patterns []pattern) (x nameIndex) {
	for i, p := range patterns {
		if !p.endsInFile() {
			x.open = append(x.open, indexed{pattern: i})
			continue
		}
		x.files.add(fixedStart(p.last()), i)
		for _, folder := range p.segments[:len(p.segments)-1] {
			if folder != Everything {
				x.folders.add(fixedStart(folder), i)
			}
		}
	}
	x.files.sort()
	x.folders.sort()
	return x
}

// candidates returns the patterns that may meet p, which ends in a file.
func (x nameIndex) candidates(p pattern) [][]indexed {
	found := append(x.folders.related(fixedStart(p.last())), x.open)
	for _, segment := range p.segments {
		if segment != Everything {
			found = append(found, x.files.related(fixedStart(segment))...)
		}
	}
	return found
}

// prefixIndex is patterns in the order of a key.
type prefixIndex []indexed

type indexed struct {
	key     string
	pattern int
}

func (x *prefixIndex) add(key string, pattern int) { *x = append(*x, indexed{key, pattern}) }

func (x prefixIndex) sort() {
	slices.SortFunc(x, func(a, b indexed) int { return strings.Compare(a.key, b.key) })
}

// related returns the stretches of x whose keys begin key, or begin with it.
func (x prefixIndex) related(key string) (found [][]indexed) {
	for n := 0; n < len(key) && len(x) > 0; n++ { // the keys of x begin with key[:n]
		firstFrom := func(b int) int {
			return sort.Search(len(x), func(i int) bool { return len(x[i].key) > n && int(x[i].key[n]) >= b })
		}
		if len(x[0].key) == n {
			found = append(found, x[:firstFrom(0)])
		}
		x = x[firstFrom(int(key[n])):firstFrom(int(key[n])+1)]
	}
	return append(found, x)
}

func count(lists [][]indexed) (n int) {
	for _, list := range lists {
		n += len(list)
	}
	return n
}
